# These share a broker of their own, which is slow to start, so each release of Kafka is one test.
file(GLOB files CONFIGURE_DEPENDS *.cpp)
add_executable(secured_test ${files})
target_link_libraries(secured_test PRIVATE layby_subscription layby_test_support GTest::gmock_main)
set_target_properties(secured_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(secured_test layby)

set(with_broker ${PROJECT_SOURCE_DIR}/tests/kafka/secured with $<TARGET_FILE:secured_test>)
add_test(NAME secured.OnKafka4 COMMAND ${with_broker})
add_test(NAME secured.OnKafka3 COMMAND ${with_broker} --gtest_filter=*EveryLoginWorks:*ExactlyThePlan*)
set_tests_properties(secured.OnKafka3 PROPERTIES ENVIRONMENT KAFKA_VERSION=3.9.1)
# The longest start first.
set_tests_properties(secured.OnKafka4 secured.OnKafka3 PROPERTIES COST 100 TIMEOUT 600)
