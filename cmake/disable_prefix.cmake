# layby_disable_prefix(prefix directory)
# The libraries in `directory` have paths under `prefix` compiled in, from which they load plugins, settings and
# certificates. On another machine, any user who can create `prefix` could supply those, and Kerberos has no variable
# that overrides its plugin paths. So this overwrites `prefix` with a path of equal length below which no file can exist.
function(layby_disable_prefix prefix directory)
  set(replacement /dev/null)
  string(LENGTH "${prefix}" prefix_length)
  string(LENGTH "${replacement}" replacement_length)
  math(EXPR padding_length "${prefix_length} - ${replacement_length}")
  if(padding_length LESS 0)
    message(FATAL_ERROR "The toolchain prefix ${prefix} must have at least ${replacement_length} characters")
  endif()
  string(REPEAT / ${padding_length} padding)
  string(REGEX REPLACE [=[[][\.*^$|]]=] [=[\\\0]=] pattern "${prefix}")

  file(GLOB_RECURSE libraries "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${directory}/*")
  foreach(library IN LISTS libraries)
    if(NOT IS_SYMLINK "${library}")
      execute_process(
        COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C sed --in-place "s|${pattern}|${replacement}${padding}|g" "${library}"
        COMMAND_ERROR_IS_FATAL ANY)
    endif()
  endforeach()
endfunction()
