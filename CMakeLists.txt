cmake_minimum_required(VERSION 4.4)
project(layby VERSION 0.1.0 LANGUAGES CXX)

option(LAYBY_PROGRAM "Build the layby program too, whose console takes Node" ${PROJECT_IS_TOP_LEVEL})
option(LAYBY_INSTALL "Make rules for installing and packaging" ${PROJECT_IS_TOP_LEVEL})
option(LAYBY_DEVELOP "Build the tests, benchmarks and examples" ${PROJECT_IS_TOP_LEVEL})
set(LAYBY_UNITY_BUILD target CACHE STRING
  "What makes one translation unit: target (fastest full build), directory (faster rebuilds) or OFF (each file)")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "layby requires GCC 16 or later, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(PROJECT_IS_TOP_LEVEL)
  add_compile_options(-Wall -Wextra -Wpedantic)
endif()
# Options are structs with defaults, so a designated initialiser names only some fields.
add_compile_options(-Wno-missing-field-initializers)

# cmake/laybyConfig.cmake.in finds the same for users of an installed layby.
set(min_boost 1.88)
# The producer epoch is parsed from a log line, so only tested releases are accepted.
set(min_rdkafka 2.14)
set(next_rdkafka 2.15)
# In earlier releases, a race between a WAL checkpoint and a write can corrupt the database.
set(min_sqlite 3.51.3)
find_package(Threads REQUIRED)
find_package(Boost ${min_boost} CONFIG REQUIRED COMPONENTS json)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET rdkafka>=${min_rdkafka})
if(rdkafka_VERSION VERSION_GREATER_EQUAL next_rdkafka)
  message(FATAL_ERROR "layby requires librdkafka ${min_rdkafka}.x, but found ${rdkafka_VERSION}")
endif()
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3>=${min_sqlite})
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

include(cmake/modules.cmake)

layby_module(core LIBRARIES Threads::Threads Boost::json OpenSSL::Crypto PkgConfig::sqlite PkgConfig::xxhash)
layby_module(broker USES core LIBRARIES PkgConfig::rdkafka OpenSSL::SSL)
layby_module(election USES core broker)
layby_module(ledger USES core broker)
layby_module(subscription USES core broker election ledger)
layby_public(layby subscription)
layby_public(election election)

if(LAYBY_PROGRAM OR LAYBY_DEVELOP)
  find_package(Boost CONFIG REQUIRED COMPONENTS url)
  find_package(spdlog CONFIG REQUIRED)
  find_package(CLI11 CONFIG REQUIRED)
  find_package(tomlplusplus CONFIG REQUIRED)
  pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

  layby_module(http USES core LIBRARIES Boost::url OpenSSL::SSL PkgConfig::prometheus)
  # The simulation replaces this object file at link time.
  set_source_files_properties(src/http/server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  layby_module(handlers USES core http)
  layby_module(ops USES core broker election ledger http)
  layby_module(importer USES core broker ledger subscription)
  layby_module(cli USES core broker election ledger subscription importer http handlers ops LIBRARIES CLI11::CLI11 spdlog::spdlog tomlplusplus::tomlplusplus)

  include(cmake/embed.cmake)
  layby_embed(layby_ops layby::ops::embedded::openapi docs/openapi.json)
  include(cmake/console.cmake)

  add_executable(layby src/cli/main.cpp)
  target_link_libraries(layby PRIVATE layby_cli)
endif()

if(LAYBY_INSTALL)
  include(cmake/install.cmake)
endif()

if(LAYBY_DEVELOP)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()

if(LAYBY_UNITY_BUILD)
  include(cmake/unity.cmake)
  layby_enable_unity_build(${PROJECT_SOURCE_DIR})
endif()
