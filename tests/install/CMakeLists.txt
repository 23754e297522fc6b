set(here ${CMAKE_CURRENT_BINARY_DIR})

add_library(other_machine MODULE other_machine.cpp)
target_link_libraries(other_machine PRIVATE ${CMAKE_DL_LIBS})

add_executable(package_test package_test.cpp ../secured/cluster.cpp)
target_link_libraries(package_test PRIVATE layby_test_support layby_http GTest::gmock_main)
target_compile_definitions(package_test PRIVATE LAYBY_CPACK_CONFIG="${PROJECT_BINARY_DIR}/CPackConfig.cmake"
  LAYBY_OTHER_MACHINE="$<TARGET_FILE:other_machine>" LAYBY_TOOLCHAIN="${rdkafka_PREFIX}")
add_dependencies(package_test layby other_machine)
set_target_properties(package_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${here})
add_test(NAME install.Package COMMAND ${PROJECT_SOURCE_DIR}/tests/kafka/secured with $<TARGET_FILE:package_test>)

set(depend ${CMAKE_CURRENT_SOURCE_DIR}/depend)
add_test(NAME install.FindPackage COMMAND ${depend} installed ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER} ${rdkafka_PREFIX})
add_test(NAME install.FetchContent COMMAND ${depend} fetched ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER} ${rdkafka_PREFIX})
set_tests_properties(install.FetchContent PROPERTIES COST 200 TIMEOUT 1200 PROCESSORS 2)

add_test(NAME install.RefusesOldSqlite
  COMMAND ${CMAKE_COMMAND} --fresh -S ${PROJECT_SOURCE_DIR} -B ${here}/old_sqlite -G ${CMAKE_GENERATOR}
    -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DCMAKE_PREFIX_PATH=${rdkafka_PREFIX})
set_tests_properties(install.RefusesOldSqlite PROPERTIES
  ENVIRONMENT PKG_CONFIG_PATH=${CMAKE_CURRENT_SOURCE_DIR}/old_sqlite PASS_REGULAR_EXPRESSION "- sqlite3>=3.51.3")
