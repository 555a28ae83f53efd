# The shared library with BridgeStan's interface. It loads LLVM's shared library, since taking in
# the static ones again would double the time of linking.
option(MIXWELL_STANDALONE_BRIDGESTAN "Link LLVM statically into the BridgeStan library too" OFF)

add_library(mixwell_bridgestan_library MODULE)
set_target_properties(
  mixwell_bridgestan_library
  PROPERTIES OUTPUT_NAME mixwell-bridgestan PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
             ${final_library_path})
target_link_libraries(mixwell_bridgestan_library PRIVATE mixwell::stan fmt::fmt ${CMAKE_DL_LIBS})
target_link_options(mixwell_bridgestan_library PRIVATE ${drop_unused})
mixwell_exports(mixwell_bridgestan_library bs_*)
if(MIXWELL_STANDALONE_BRIDGESTAN)
  mixwell_standalone(mixwell_bridgestan_library)
endif()
add_dependencies(mixwell mixwell_bridgestan_library)
install(TARGETS mixwell_bridgestan_library DESTINATION ${CMAKE_INSTALL_LIBDIR}/mixwell)
