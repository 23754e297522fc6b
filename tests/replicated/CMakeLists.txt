# These share three brokers, which are slow to start, so together they are one test.
add_executable(replicated_test durability_test.cpp unavailable_output_test.cpp ../secured/cluster.cpp)
target_link_libraries(replicated_test PRIVATE layby_subscription layby_test_support GTest::gmock_main)
set_target_properties(replicated_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(replicated_test layby)

add_test(NAME replicated.Durability COMMAND ${PROJECT_SOURCE_DIR}/tests/kafka/replicated $<TARGET_FILE:replicated_test>)
set_tests_properties(replicated.Durability PROPERTIES COST 100 TIMEOUT 600 PROCESSORS 2)
