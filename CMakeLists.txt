cmake_minimum_required(VERSION 3.22)
project(mixwell VERSION 0.1.0 LANGUAGES C CXX)

option(MIXWELL_STAN "Build the Stan compiler and the command line (needs LLVM)" ON)
option(MIXWELL_TESTS "Build the tests" ON)
option(MIXWELL_UNITY "Compile each folder as one unit: quicker from clean, slower after an edit" ON)
option(MIXWELL_FUZZERS "Offer the target `fuzzers` (needs Clang)" OFF)
option(MIXWELL_PYTHON "Build the Python module, and run the tests that are in Python" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-math-errno
                    -fno-semantic-interposition)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64" OR CMAKE_OSX_ARCHITECTURES MATCHES arm64)
  # Code then means what it does on x86. Vector loops are still fused: see src/numerics/fused.hpp.
  add_compile_options(-fsigned-char -ffp-contract=off)
  # GCC notes each argument that its tenth release began to pass differently.
  add_compile_options(-Wno-psabi)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # RapidJSON 1.1.0 has an ill-formed member that nothing uses.
  add_compile_options(-fdelayed-template-parsing -Wno-delayed-template-parsing-in-cxx20)
endif()

find_package(Boost 1.74 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_path(xxhash_headers xxhash.h REQUIRED)
find_library(gzip_library z REQUIRED)

# A library that users link to. src/CMakeLists.txt says which folders go into it.
function(mixwell_library name)
  add_library(mixwell_${name} STATIC)
  add_library(mixwell::${name} ALIAS mixwell_${name})
  target_include_directories(mixwell_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(mixwell_${name} PRIVATE fmt::fmt)
  target_compile_features(mixwell_${name} PUBLIC cxx_std_20)
  set_target_properties(mixwell_${name} PROPERTIES EXPORT_NAME ${name})
  set_property(GLOBAL APPEND PROPERTY mixwell_libraries mixwell_${name})
endfunction()

mixwell_library(core)
target_link_libraries(mixwell_core PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS} ${gzip_library})

if(MIXWELL_STAN)
  include(cmake/llvm.cmake)
  find_library(unicode_library NAMES libutf8proc.a utf8proc REQUIRED)
  find_library(zip_library NAMES libminizip.a minizip REQUIRED)
  find_library(xml_library NAMES libexpat.a expat REQUIRED)
  mixwell_library(stan)
  target_link_libraries(mixwell_stan PUBLIC mixwell::core
                        PRIVATE ${unicode_library} ${zip_library} ${xml_library}
                                ${gzip_library} ${llvm_libraries})

  add_executable(mixwell)
  target_link_libraries(mixwell PRIVATE mixwell::stan fmt::fmt)
  mixwell_standalone(mixwell)
endif()

include(cmake/layers.cmake)
add_subdirectory(src)

if(MIXWELL_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
               OPTIONAL_COMPONENTS Development.SABIModule)
  add_subdirectory(python)
endif()
if(MIXWELL_STAN)
  include(cmake/mpi.cmake)
  add_subdirectory(bench)
endif()
if(MIXWELL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
include(cmake/install.cmake)
