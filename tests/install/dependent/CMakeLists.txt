cmake_minimum_required(VERSION 4.4)
project(dependent LANGUAGES CXX)
enable_testing()

if(LAYBY_URL)
  include(FetchContent)
  FetchContent_Declare(layby GIT_REPOSITORY ${LAYBY_URL} GIT_TAG main)
  FetchContent_MakeAvailable(layby)
else()
  find_package(layby 0.1 REQUIRED)
endif()

add_executable(consumer ../consumer.cpp)
target_link_libraries(consumer PRIVATE layby::layby)
add_executable(leader ../leader.cpp)
target_link_libraries(leader PRIVATE layby::election)

file(CONFIGURE OUTPUT only_public.cpp CONTENT [[
#include <layby/node.hpp>
#if __has_include("core/text.hpp")
#error layby shows its private headers
#endif
]])
add_library(only_public OBJECT only_public.cpp)
target_link_libraries(only_public PRIVATE layby::layby layby::election)
