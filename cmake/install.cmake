# The program with its manual and completions, the headers, and the libraries as a package for find_package(mixwell).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/mixwell)
get_property(libraries GLOBAL PROPERTY mixwell_libraries)

install(DIRECTORY include/mixwell TYPE INCLUDE)
install(TARGETS ${libraries} EXPORT mixwell INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT mixwell NAMESPACE mixwell:: FILE mixwell-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(mixwell-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/mixwell-config.cmake ${PROJECT_BINARY_DIR}/mixwell-config-version.cmake
        DESTINATION ${package_folder})

# Installs the script that the program writes for a shell, as `name` in that folder of share/.
function(mixwell_completion shell folder name)
  set(script ${PROJECT_BINARY_DIR}/completion.${shell})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:mixwell>\" completion ${shell}
                                OUTPUT_FILE \"${script}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name})
endfunction()

if(TARGET mixwell)
  set_target_properties(mixwell PROPERTIES ${final_library_path})
  install(TARGETS mixwell)
  mixwell_completion(bash bash-completion/completions mixwell)
  # Under /usr/local zsh looks in the first, and under Debian's /usr only in the second.
  mixwell_completion(zsh zsh/site-functions _mixwell)
  mixwell_completion(zsh zsh/vendor-completions _mixwell)
  mixwell_completion(fish fish/vendor_completions.d mixwell.fish)
  install(FILES README.md CHANGELOG.md TYPE DOC)
  install(FILES LICENSE TYPE DOC RENAME copyright)
  install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)
  include(cmake/deb.cmake)
endif()
