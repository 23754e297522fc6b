# layby_enable_unity_build(directory)
# Compiles the sources that a target has in one directory as one translation unit, for each target in and below
# `directory`. Library headers dominate the build time, and are then parsed and instantiated once per source directory.
# File-local names must be unique within a source directory.
function(layby_enable_unity_build directory)
  get_property(targets DIRECTORY ${directory} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory} NORMALIZE)
      cmake_path(GET source PARENT_PATH group)
      cmake_path(GET group FILENAME group)
      # Clang's static analyzer follows included source files only if the main file's name contains UnifiedSource.
      set_property(SOURCE ${source} DIRECTORY ${directory} PROPERTY UNITY_GROUP UnifiedSource_${group})
    endforeach()
  endforeach()
  get_property(subdirectories DIRECTORY ${directory} PROPERTY SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    layby_enable_unity_build(${subdirectory})
  endforeach()
endfunction()
