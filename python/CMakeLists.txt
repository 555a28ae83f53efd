# The extension module. With the package's sources beside it, build/python can be imported.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(mixwell_python STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
set_target_properties(mixwell_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY mixwell)
target_compile_definitions(mixwell_python PRIVATE MIXWELL_VERSION="${PROJECT_VERSION}")
target_compile_options(mixwell_python PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(mixwell_python PRIVATE mixwell::stan mixwell::core)
mixwell_standalone(mixwell_python)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} mixwell/*.py*)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mixwell)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module}
       SYMBOLIC)
endforeach()

if(NOT SKBUILD)
  return()
endif()

install(TARGETS mixwell_python DESTINATION mixwell COMPONENT python)
# The program itself, since a Python script in front of it would take as long as a small run.
install(TARGETS mixwell DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)

# The notices of the libraries that the wheel holds, as Debian keeps them.
foreach(package IN ITEMS llvm-19-dev libzstd-dev libfmt-dev libeigen3-dev libboost-dev libcli11-dev
                         rapidjson-dev libxxhash-dev libutf8proc-dev libminizip-dev
                         libexpat1-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME ${package}.txt
          COMPONENT python OPTIONAL)
endforeach()
file(GLOB notice ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${notice} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME nanobind.txt
        COMPONENT python)
