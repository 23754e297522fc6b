find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Tests spend their time in the library and in waiting; optimising them only slows the build.
add_compile_options(-O0)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(layby_test_support STATIC ${support})
target_include_directories(layby_test_support PUBLIC .)
target_link_libraries(layby_test_support PUBLIC layby_broker GTest::gmock)
target_compile_definitions(layby_test_support PUBLIC
  LAYBY_BINARY="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/layby" LAYBY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# Makes tests/<directory> the program <directory>_test. A directory that also has a library sets `only` to its tests' pattern.
function(layby_test directory)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${directory}/*${only}.cpp)
  add_executable(${directory}_test ${files})
  target_link_libraries(${directory}_test PRIVATE layby_test_support GTest::gmock_main ${ARGN})
  set_target_properties(${directory}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  gtest_discover_tests(${directory}_test TEST_PREFIX ${directory}. DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
    PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

foreach(module core broker election ledger subscription importer http handlers ops cli)
  layby_test(${module} layby_${module})
endforeach()
layby_test(system layby_cli)
add_dependencies(cli_test layby)
add_subdirectory(replicated)
add_subdirectory(secured)
add_subdirectory(sidecar)
if(LAYBY_INSTALL)
  add_subdirectory(install)
endif()

# Makes tests/<directory> the library layby_<directory>, and its *_test.cpp files the program <directory>_test.
function(layby_harness directory)
  file(GLOB files CONFIGURE_DEPENDS ${directory}/*.cpp)
  list(FILTER files EXCLUDE REGEX "(_test|/main)\\.cpp$")
  add_library(layby_${directory} STATIC ${files})
  target_include_directories(layby_${directory} PUBLIC .)
  target_link_libraries(layby_${directory} PUBLIC ${ARGN})
  # These go through millions of events.
  target_compile_options(layby_${directory} PRIVATE -O2)
  set(only _test)
  layby_test(${directory} layby_${directory})
endfunction()

layby_harness(checker layby_ledger)
# The simulation switches stacks and replaces operator new, as the sanitizers cannot allow.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  include(simulation/simulation.cmake)
endif()

add_subdirectory(faults)
add_subdirectory(fuzz)

find_package(rapidcheck CONFIG REQUIRED)
layby_test(properties layby_cli rapidcheck)
# rapidcheck instantiates std::aligned_storage, which C++23 deprecates.
target_compile_options(properties_test PRIVATE -Wno-deprecated-declarations)

add_executable(crashing_node programs/crashing_node.cpp)
target_link_libraries(crashing_node PRIVATE layby::layby)
set_target_properties(crashing_node PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(system_test PRIVATE LAYBY_CRASHING_NODE="$<TARGET_FILE:crashing_node>")
add_dependencies(system_test layby crashing_node)

add_executable(election_vectors vectors/main.cpp vectors/sections.cpp)
target_include_directories(election_vectors PRIVATE .)
target_link_libraries(election_vectors PRIVATE layby_election)
set_target_properties(election_vectors PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME vectors.CountsWrongCasesAndUnknownSections
  COMMAND election_vectors ${CMAKE_CURRENT_SOURCE_DIR}/vectors/faulty.json)
set_tests_properties(vectors.CountsWrongCasesAndUnknownSections PROPERTIES PASS_REGULAR_EXPRESSION "\n1 passed, 2 failed")
