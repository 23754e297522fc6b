# layby_embed(target function file)
# Compiles a file, which may be generated, into the target as `std::string_view function()`, for the target's own code
# to declare. The function's name has its namespace: layby::ops::embedded::openapi.
function(layby_embed target function file)
  cmake_path(ABSOLUTE_PATH file)
  string(MAKE_C_IDENTIFIER ${function} name)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.cpp)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DFILE=${file} -DSOURCE=${source} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${file} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(${target} PRIVATE ${source})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${FILE} hex HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
  string(REGEX MATCH "^(.*)::(.*)$" _ ${FUNCTION})
  file(CONFIGURE OUTPUT ${SOURCE} @ONLY CONTENT [[
#include <string_view>

namespace @CMAKE_MATCH_1@ {

std::string_view @CMAKE_MATCH_2@() {
  static constexpr char bytes[] = {@bytes@ 0};
  return {bytes, sizeof bytes - 1};
}

}
]])
endif()
