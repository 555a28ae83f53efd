# What GNU's linker and Apple's spell differently.
if(APPLE)
  set(own_folder @loader_path)
  set(drop_unused LINKER:-dead_strip,-dead_strip_dylibs)
  # Each symbol is bound to the library that defined it, so two copies of LLVM cannot clash.
  set(hide_static_libraries "")
  set(static_cpp_library "")
  set(fixed_address "")
else()
  set(own_folder $ORIGIN)
  set(drop_unused LINKER:--gc-sections,--as-needed)
  set(hide_static_libraries LINKER:--exclude-libs,ALL)
  set(static_cpp_library -static-libstdc++)
  set(fixed_address -no-pie -static-libgcc)
endif()

# Properties for what is installed. To leave room for a later change of its library path, CMake would
# pad that with empty entries, each of which means the current folder.
set(final_library_path BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)

# A shared library offers only the symbols that match these patterns, and binds its own calls itself.
function(mixwell_exports target)
  set(list ${PROJECT_BINARY_DIR}/${target}.exports)
  if(APPLE)
    list(JOIN ARGN "\n_" patterns)
    file(CONFIGURE OUTPUT ${list} CONTENT "_${patterns}\n")
    target_link_options(${target} PRIVATE LINKER:-exported_symbols_list,${list})
  else()
    file(CONFIGURE OUTPUT ${list} CONTENT "{ global: ${ARGN}; local: *; };\n")
    target_link_options(${target} PRIVATE LINKER:--version-script=${list},-Bsymbolic)
  endif()
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${list})
endfunction()
