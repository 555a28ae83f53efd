# How LLVM is linked. Loading its shared library takes longer than fitting a small model, so what
# users run holds the parts that it needs. Tests keep the shared library, which is quicker to link.
find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
option(MIXWELL_STANDALONE "Link LLVM statically into the program and the Python module" ON)

# By its path, so that the installed package need not find LLVM again.
get_target_property(shared_llvm LLVM LOCATION)
llvm_map_components_to_libnames(static_llvm orcjit nativecodegen scalaropts)
# The property is that of the target being linked.
set(is_standalone $<BOOL:$<TARGET_PROPERTY:MIXWELL_IS_STANDALONE>>)
set(llvm_libraries "$<BUILD_INTERFACE:$<IF:${is_standalone},mixwell_static_llvm,${shared_llvm}>>"
                   "$<INSTALL_INTERFACE:${shared_llvm}>")
add_library(mixwell_static_llvm INTERFACE)
target_link_libraries(mixwell_static_llvm INTERFACE ${static_llvm})

# Debian names the Z3 solver by a path that a cross build lacks. Nothing here calls it.
get_target_property(needs LLVMSupport INTERFACE_LINK_LIBRARIES)
list(FILTER needs EXCLUDE REGEX "z3(\\.so)?$")
set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${needs}")

# zstd is not among the libraries that every Linux has.
find_library(static_zstd libzstd.a)
if(static_zstd AND TARGET zstd::libzstd_shared)
  get_target_property(needs LLVMSupport INTERFACE_LINK_LIBRARIES)
  list(TRANSFORM needs REPLACE "zstd::libzstd_shared" ${static_zstd})
  set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${needs}")
endif()

add_library(mixwell_fmt OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/cmake/fmt.cpp)
target_link_libraries(mixwell_fmt PRIVATE fmt::fmt)

# Makes a program or a module need nothing but the libraries of a bare system.
function(mixwell_standalone target)
  if(NOT MIXWELL_STANDALONE)
    return()
  endif()
  set_target_properties(${target} PROPERTIES MIXWELL_IS_STANDALONE ON)
  target_link_libraries(${target} PRIVATE mixwell_fmt)
  # Hidden symbols cannot clash with another LLVM in the process, such as numba's.
  target_link_options(${target} PRIVATE ${drop_unused} ${hide_static_libraries})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    # Relocating LLVM's tables and binding the C++ library would take most of the start-up.
    target_link_options(${target} PRIVATE ${fixed_address} ${static_cpp_library})
  endif()
endfunction()
