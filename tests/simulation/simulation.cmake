find_package(Boost CONFIG REQUIRED COMPONENTS context)
layby_harness(simulation layby_checker layby_subscription layby_ops Boost::context)

# Each __wrap_X of the simulator takes the place of X in the programs that link it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS simulation/system.cpp)
file(READ simulation/system.cpp text)
string(REGEX MATCHALL "__wrap_[A-Za-z0-9_]+" wrappers "${text}")
list(TRANSFORM wrappers REPLACE "^__wrap_(.*)" "LINKER:--wrap=\\1")
target_link_options(layby_simulation INTERFACE ${wrappers})
# It redeclares symbols of the C and C++ runtimes with other signatures.
set_source_files_properties(simulation/system.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(simulate simulation/main.cpp)
target_link_libraries(simulate PRIVATE layby_simulation)

add_executable(simulated_broker_test simulation/contract/main.cpp broker/contract_test.cpp)
target_compile_definitions(simulated_broker_test PRIVATE LAYBY_SIMULATED)
target_link_libraries(simulated_broker_test PRIVATE layby_simulation layby_test_support)
add_test(NAME simulation.BrokerKeepsTheContract COMMAND simulated_broker_test)

set_target_properties(simulate simulated_broker_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
