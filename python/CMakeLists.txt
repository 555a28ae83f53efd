# The extension module. With the package's sources beside it, build/python can be imported.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(mixwell_python STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
set_target_properties(mixwell_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY mixwell)
target_compile_definitions(mixwell_python PRIVATE MIXWELL_VERSION="${PROJECT_VERSION}")
target_compile_options(mixwell_python PRIVATE $<$<CONFIG:Release>:-O1>)
if(NOT SKBUILD)
  target_link_libraries(mixwell_python PRIVATE mixwell::stan mixwell::core)
endif()
mixwell_standalone(mixwell_python)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} mixwell/*.py*)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mixwell)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module}
       SYMBOLIC)
endforeach()
