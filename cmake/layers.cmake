# Each folder of src/ is one target, whose include path holds only the folders that it declares.
#
#   mixwell_folder(inference/exact IN mixwell_core INCLUDES base numerics samplers)
#
# makes the target mixwell_exact. A folder can declare only those made before it, so there is no cycle.

# Lets a target include these folders, each named by the last part of its path, and no other.
function(mixwell_includes target)
  set(view ${PROJECT_BINARY_DIR}/layers/${target})
  file(REMOVE_RECURSE ${view})
  foreach(name IN LISTS ARGN)
    get_property(folder GLOBAL PROPERTY mixwell_folder_${name})
    if(NOT folder)
      message(FATAL_ERROR "${target} may not include ${name}, which is not a folder beneath it")
    endif()
    cmake_path(GET folder PARENT_PATH group)
    file(MAKE_DIRECTORY ${view}/${group})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${folder} ${view}/${folder} SYMBOLIC)
  endforeach()
  target_include_directories(${target} PRIVATE ${view} ${PROJECT_SOURCE_DIR}/include)
endfunction()

# A target that only precompiles the common headers and those given, for others to reuse. Most files
# spend longer on these than on their own code.
function(mixwell_header_cache name)
  set(headers algorithm array atomic chrono cmath deque filesystem functional map memory mutex numeric
              optional set span stop_token string unordered_map variant vector fmt/format.h ${ARGN})
  list(TRANSFORM headers REPLACE "(.+)" "<\\1>")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_precompile_headers(${name} PRIVATE ${headers})
  target_link_libraries(${name} PRIVATE fmt::fmt)
endfunction()

mixwell_header_cache(mixwell_headers)

# Half of a file's time goes on templates that its neighbours instantiate too, so a target's files are
# compiled together. A file with options of its own stays apart.
function(mixwell_unity target)
  if(NOT MIXWELL_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # GCC takes the included files for headers, and would collect its garbage from 128 MB on.
  target_compile_options(${target} PRIVATE
                         $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage --param=ggc-min-heapsize=524288>)
endfunction()

# From GCC 13 on, x86 has two settings that follow from -O2, and must match the precompiled header's.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13
   AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(as_precompiled -munroll-only-small-loops -mvzeroupper)
endif()

# COLD folders run once for a program, in about a millisecond: more optimisation only slows the build.
function(mixwell_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg COLD IN INCLUDES)
  cmake_path(GET folder FILENAME name)
  set(target mixwell_${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  add_library(${target} OBJECT ${sources})
  set_property(GLOBAL PROPERTY mixwell_folder_${name} ${folder})
  mixwell_includes(${target} ${name} ${arg_INCLUDES})
  target_link_libraries(${target} PRIVATE fmt::fmt Eigen3::Eigen Boost::headers)
  target_precompile_headers(${target} REUSE_FROM mixwell_headers)
  mixwell_unity(${target})
  if(arg_COLD)
    target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:-O1;${as_precompiled}>")
  endif()
  target_sources(${arg_IN} PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

# Puts the files that match a pattern into a target, as the definition of a function that the header
# declares. It returns a span of their names and texts.
function(mixwell_embed target header qualified_name pattern)
  string(REGEX MATCH "[^:]+$" function ${qualified_name})
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  add_custom_command(
    OUTPUT ${function}.cpp
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DHEADER=${header} -DFUNCTION=${qualified_name}
            -DOUTPUT=${function}.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed_files.cmake
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/embed_files.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${function}.cpp)
endfunction()
