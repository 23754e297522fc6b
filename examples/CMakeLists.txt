add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE layby::layby)
add_executable(leader leader.cpp)
target_link_libraries(leader PRIVATE layby::election)
set_target_properties(consumer leader PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_test(NAME examples.consumer COMMAND sh -c "rm -f consumer.db* && ./consumer consumer.db")
set_tests_properties(examples.consumer PROPERTIES PASS_REGULAR_EXPRESSION "charged 1, parked 1, held 2")

add_test(NAME examples.leader COMMAND sh -c "rm -f leader.db* && ./leader leader.db")
set_tests_properties(examples.leader PROPERTIES PASS_REGULAR_EXPRESSION
  "ann: committed\nann: reported\nbob: committed\nbob: reported\nann: commit refused\nann: report refused\n")
