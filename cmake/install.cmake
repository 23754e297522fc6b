# Two components: `library` is what find_package(layby) needs, and `program` is what the package holds.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(config_directory ${CMAKE_INSTALL_LIBDIR}/cmake/layby)
install(
  TARGETS layby_public_layby layby_public_election layby_core layby_broker layby_election layby_ledger layby_subscription
  EXPORT laybyTargets COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/layby TYPE INCLUDE COMPONENT library)
install(EXPORT laybyTargets NAMESPACE layby:: DESTINATION ${config_directory} COMPONENT library)
configure_file(cmake/laybyConfig.cmake.in laybyConfig.cmake @ONLY)
write_basic_package_version_file(laybyConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/laybyConfig.cmake ${PROJECT_BINARY_DIR}/laybyConfigVersion.cmake
  DESTINATION ${config_directory} COMPONENT library)

if(NOT TARGET layby)
  return()
endif()

install(TARGETS layby RUNTIME_DEPENDENCY_SET layby_libraries DESTINATION bin COMPONENT program)
install(DIRECTORY packaging/systemd/ DESTINATION lib/systemd/system COMPONENT program)
set(data ${CMAKE_INSTALL_DATADIR})
install(FILES packaging/completion/layby.bash DESTINATION ${data}/bash-completion/completions RENAME layby COMPONENT program)
install(FILES packaging/completion/layby.zsh DESTINATION ${data}/zsh/site-functions RENAME _layby COMPONENT program)
install(FILES packaging/completion/layby.fish DESTINATION ${data}/fish/vendor_completions.d COMPONENT program)
install(FILES README.md CHANGELOG.md TYPE DOC COMPONENT program)
install(DIRECTORY docs examples TYPE DOC COMPONENT program PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE)

# No other machine has the libraries of a conda environment, so those go with the program. src/cli/runtime/bundle.cpp looks for
# this directory.
if(EXISTS ${rdkafka_PREFIX}/conda-meta)
  set(conda ${rdkafka_PREFIX})
  set(bundle lib/layby)
  # Left to itself, CMake would add the working directory to the built program's search path, to make room, and would
  # leave in the installed one's what conda's compiler put there.
  set_target_properties(layby PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../${bundle};${conda}/lib")
  install(CODE "file(RPATH_SET FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/bin/layby\" NEW_RPATH $ORIGIN/../${bundle})"
    COMPONENT program)
  install(CODE "cmake_policy(SET CMP0207 NEW)" COMPONENT program)
  # All but glibc's.
  install(RUNTIME_DEPENDENCY_SET layby_libraries DESTINATION ${bundle} COMPONENT program
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|rt|resolv)\\.so")
  # librdkafka has every other SASL mechanism built in.
  file(REAL_PATH ${conda}/lib/sasl2/libgssapiv2.so kerberos)
  install(FILES ${kerberos} DESTINATION ${bundle}/sasl2 RENAME libgssapiv2.so COMPONENT program)
  install(CODE "include([[${CMAKE_CURRENT_LIST_DIR}/licences.cmake]])
    layby_install_licences([[${conda}]] ${bundle} [[${CMAKE_INSTALL_DOCDIR}/licences]] cli11 tomlplusplus)"
    COMPONENT program)
  install(CODE "include([[${CMAKE_CURRENT_LIST_DIR}/disable_prefix.cmake]])
    layby_disable_prefix([[${conda}]] ${bundle})"
    COMPONENT program)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME layby-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} layby program /)
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
