# A wheel holds the engine once. There the target `mixwell` is a shared library of everything, main()
# included, which both the Python module and a small program load.
foreach(library IN ITEMS mixwell_core mixwell_stan)
  get_target_property(objects ${library} SOURCES)
  target_sources(mixwell PRIVATE ${objects})
endforeach()
target_sources(mixwell PRIVATE cmake/no_zstd.cpp)
target_include_directories(mixwell INTERFACE include)
set_target_properties(mixwell PROPERTIES OUTPUT_NAME mixwell-${PROJECT_VERSION}
                                         INSTALL_RPATH_USE_LINK_PATH ON)
# The functions of the namespace, and the tables of its types.
mixwell_exports(mixwell main _ZN7mixwell* _ZNK7mixwell* _ZTVN7mixwell* _ZTI*7mixwell* _ZTS*7mixwell*)
if(APPLE)
  # There a hidden type would differ from the engine's, and its exceptions would not be caught.
  set_target_properties(mixwell_python PROPERTIES CXX_VISIBILITY_PRESET default)
endif()
target_link_libraries(mixwell_python PRIVATE mixwell)
set_target_properties(mixwell_python PROPERTIES INSTALL_RPATH ${own_folder})

set_target_properties(mixwell_launcher PROPERTIES OUTPUT_NAME mixwell)

# No run spends time in these, and this makes them a third smaller.
foreach(folder IN ITEMS cli cmdstan figures recipe shards)
  target_compile_options(mixwell_${folder} PRIVATE -Os)
  set_target_properties(mixwell_${folder} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endforeach()
set_source_files_properties(src/apps/cli/main.cpp DIRECTORY src PROPERTIES COMPILE_OPTIONS -Os)

# The C++ library of an old Linux is too old, and loading any would slow the start.
foreach(target IN ITEMS mixwell mixwell_python)
  target_link_options(${target} PRIVATE ${static_cpp_library})
endforeach()

install(TARGETS mixwell mixwell_python DESTINATION mixwell COMPONENT python)
install(TARGETS mixwell_launcher DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)

set(MIXWELL_NOTICES "" CACHE PATH "A folder with the licences of the libraries that the wheel holds")
set(licences ${SKBUILD_METADATA_DIR}/licenses)
if(MIXWELL_NOTICES)
  install(DIRECTORY ${MIXWELL_NOTICES}/ DESTINATION ${licences} COMPONENT python)
endif()
file(GLOB notice ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${notice} DESTINATION ${licences}/nanobind COMPONENT python)
