# layby_module(name USES modules... LIBRARIES targets...)
# Makes src/<name> the library layby_<name>, and refuses an include of a module that it does not use.
function(layby_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS src/${name}/*.cpp src/${name}/*.hpp)
  list(FILTER files EXCLUDE REGEX "/main\\.cpp$")

  foreach(file IN LISTS files)
    file(STRINGS ${file} includes REGEX "^#include \"[a-z]+/")
    foreach(include IN LISTS includes)
      string(REGEX REPLACE "^#include \"([a-z]+)/.*" "\\1" used "${include}")
      if(NOT used MATCHES "^(layby|${name})$" AND NOT used IN_LIST arg_USES)
        message(FATAL_ERROR "${file} includes ${used}/, which ${name}/ must not use")
      endif()
    endforeach()
  endforeach()

  list(TRANSFORM arg_USES PREPEND layby_)
  add_library(layby_${name} STATIC ${files})
  target_compile_features(layby_${name} PUBLIC cxx_std_23)
  # A broken precondition must stop the process, and not reach the ledger.
  target_compile_definitions(layby_${name} PRIVATE LAYBY_VERSION="${PROJECT_VERSION}" _GLIBCXX_ASSERTIONS)
  target_include_directories(layby_${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
  target_link_libraries(layby_${name} PUBLIC ${arg_USES} ${arg_LIBRARIES})
  set_target_properties(layby_${name} PROPERTIES EXPORT_NAME internal_${name})
endfunction()

# layby_public(name module)
# Makes layby::<name>, which links the module but shows only include/: not src/, nor the headers of what that uses.
function(layby_public name module)
  add_library(layby_public_${name} INTERFACE)
  add_library(layby::${name} ALIAS layby_public_${name})
  target_compile_features(layby_public_${name} INTERFACE cxx_std_23)
  target_include_directories(layby_public_${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(layby_public_${name} INTERFACE $<LINK_ONLY:layby_${module}>)
  set_target_properties(layby_public_${name} PROPERTIES EXPORT_NAME ${name})
endfunction()
