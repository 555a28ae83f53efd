find_package(GTest REQUIRED)

# Seconds. The longest test takes a few minutes on a busy machine, so this catches only a hang.
set(test_timeout 1200)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  set(test_timeout 7200)
endif()

# Every test has LLVM verify each module that is compiled.
function(mixwell_test name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT ${test_timeout} ENVIRONMENT MIXWELL_VERIFY=1)
endfunction()

# Tests spend their time in the libraries, and optimising them would double the build.
add_compile_options(-O0)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
mixwell_header_cache(mixwell_test_headers gtest/gtest.h fstream random)
target_link_libraries(mixwell_test_headers PRIVATE GTest::gtest_main)

# A test program of every source file in tests/<name>/. Tests may include any folder of src/.
function(mixwell_gtest name library)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_precompile_headers(${name}_tests REUSE_FROM mixwell_test_headers)
  target_include_directories(${name}_tests PRIVATE ../src .)
  target_compile_definitions(${name}_tests PRIVATE MIXWELL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_tests PRIVATE ${library} fmt::fmt Eigen3::Eigen GTest::gtest_main)
  mixwell_test(${name} ${name}_tests)
endfunction()

# Runs pytest on tests/<name>/, with the packages of tests/requirements.txt.
function(mixwell_pytest name)
  if(MIXWELL_PYTHON)
    mixwell_test(${name} Python::Interpreter -m pytest -q -p no:cacheprovider
                 ${CMAKE_CURRENT_SOURCE_DIR}/${name})
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT MIXWELL_PROGRAM=$<TARGET_FILE:mixwell>
                 PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR})
  endif()
endfunction()

foreach(name IN ITEMS core exact readers)
  mixwell_gtest(${name} mixwell::core)
endforeach()

file(GLOB examples CONFIGURE_DEPENDS ../examples/cpp/*.cpp)
foreach(source IN LISTS examples)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_compile_options(example_${name} PRIVATE -O1)
  target_link_libraries(example_${name} PRIVATE mixwell::core)
  mixwell_test(example_${name} example_${name})
endforeach()

mixwell_test(package ${CMAKE_CURRENT_SOURCE_DIR}/package/run ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR}
             -G ${CMAKE_GENERATOR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
             "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}" "-DCMAKE_CXX_FLAGS_DEBUG=${CMAKE_CXX_FLAGS_DEBUG}"
             -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE})

if(NOT MIXWELL_STAN)
  return()
endif()

foreach(name IN ITEMS calibration compiler data device discrete estimate formula lang library recentre shards trust)
  mixwell_gtest(${name} mixwell::stan)
endforeach()

target_sources(device_tests PRIVATE compiler/random_program.cpp)

mixwell_test(layers ${CMAKE_CURRENT_SOURCE_DIR}/layers/run ${CMAKE_CXX_COMPILER} ${PROJECT_BINARY_DIR})

# After a precompiled header, GCC 12 cannot compile Eigen's intrinsics without optimising.
set_source_files_properties(recentre/recentre_test.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# These run the program.
foreach(name IN ITEMS cli runs)
  mixwell_gtest(${name} mixwell::core)
  add_dependencies(${name}_tests mixwell)
  target_compile_definitions(${name}_tests PRIVATE MIXWELL_PROGRAM="$<TARGET_FILE:mixwell>")
endforeach()

foreach(name IN ITEMS bench cmdstan gpu honesty prediction python report solvers usage zarr)
  mixwell_pytest(${name})
endforeach()

if(TARGET mixwell_mpi)
  add_executable(example_ranks ../examples/mpi/slow_target.cpp)
  target_compile_options(example_ranks PRIVATE -O1)
  target_link_libraries(example_ranks PRIVATE mixwell::core MPI::MPI_CXX)
  mixwell_pytest(mpi)
endif()

if(MIXWELL_FUZZERS)
  include(../cmake/fuzzers.cmake)
endif()
