add_executable(sidecar_app app.cpp)
target_link_libraries(sidecar_app PRIVATE layby_http)

add_executable(sidecar_test sidecar_test.cpp)
target_link_libraries(sidecar_test PRIVATE layby_test_support layby_http GTest::gmock_main)
target_compile_definitions(sidecar_test PRIVATE LAYBY_SIDECAR_APP="$<TARGET_FILE:sidecar_app>")
add_dependencies(sidecar_test layby sidecar_app)
set_target_properties(sidecar_app sidecar_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
gtest_discover_tests(sidecar_test TEST_PREFIX sidecar. DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
