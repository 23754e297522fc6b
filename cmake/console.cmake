# Builds the web console with Node, and compiles its two pages into layby_ops.
find_program(NPM npm REQUIRED)

block()
  set(directory ${PROJECT_SOURCE_DIR}/console)
  set(npm ${NPM} --loglevel error)
  set(installed ${directory}/node_modules/.package-lock.json)
  add_custom_command(
    OUTPUT ${installed}
    COMMAND ${npm} ci --no-audit --no-fund
    DEPENDS ${directory}/package-lock.json
    WORKING_DIRECTORY ${directory}
    COMMENT "Installing the console's packages"
    VERBATIM)
  add_custom_target(console_packages DEPENDS ${installed})

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/src/*)
  list(FILTER sources EXCLUDE REGEX "\\.d\\.ts$")
  set(out ${PROJECT_BINARY_DIR}/console)
  foreach(page index sign-in)
    add_custom_command(
      OUTPUT ${out}/${page}.html
      COMMAND ${npm} exec --no -- vite build --mode ${page} --outDir ${out} --logLevel warn
      DEPENDS ${installed} ${sources} ${directory}/${page}.html ${directory}/vite.config.ts ${directory}/tsconfig.json
      WORKING_DIRECTORY ${directory}
      VERBATIM)
  endforeach()
  add_dependencies(layby_ops console_packages)
  layby_embed(layby_ops layby::ops::embedded::console ${out}/index.html)
  layby_embed(layby_ops layby::ops::embedded::sign_in ${out}/sign-in.html)

  if(LAYBY_DEVELOP)
    add_test(NAME console.InChromium COMMAND ${npm} test WORKING_DIRECTORY ${directory})
    set_tests_properties(console.InChromium PROPERTIES
      ENVIRONMENT LAYBY_TEST_BINARY=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/layby PROCESSORS 3)
  endif()
endblock()
