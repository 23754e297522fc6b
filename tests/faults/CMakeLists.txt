add_executable(faults_node node.cpp)
target_link_libraries(faults_node PRIVATE layby::layby layby_checker)

add_executable(faults deployment.cpp kafka_cluster.cpp main.cpp nemesis.cpp operator.cpp small_disk.cpp traffic.cpp)
target_link_libraries(faults PRIVATE layby_test_support layby_checker layby_http)
target_compile_definitions(faults PRIVATE
  LAYBY_FAULTS_NODE="$<TARGET_FILE:faults_node>" LAYBY_FAULTS_LOGS="${CMAKE_CURRENT_BINARY_DIR}/logs")
add_dependencies(faults layby faults_node)
set_target_properties(faults faults_node PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# As many faults as there are kinds.
add_test(NAME faults.kafka COMMAND faults kafka 22 11)
add_test(NAME faults.embedded COMMAND faults embedded 12 6)
