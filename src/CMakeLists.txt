# The layers, from the bottom up. A folder can include only the public API and what it lists here.

# mixwell::core: everything that works on a Target. It needs no LLVM.
mixwell_folder(base IN mixwell_core)
mixwell_folder(numerics IN mixwell_core INCLUDES base)
mixwell_folder(io IN mixwell_core INCLUDES base)
mixwell_folder(ranks IN mixwell_core INCLUDES base)

mixwell_folder(inference/diagnostics IN mixwell_core INCLUDES base numerics io)
mixwell_folder(inference/samplers IN mixwell_core INCLUDES base numerics ranks diagnostics)
mixwell_folder(inference/exact IN mixwell_core INCLUDES base numerics samplers)
mixwell_folder(inference/estimate IN mixwell_core INCLUDES base numerics io diagnostics samplers)
mixwell_folder(inference/run IN mixwell_core
               INCLUDES base numerics io ranks diagnostics samplers exact)
mixwell_folder(inference/figures IN mixwell_core COLD INCLUDES base)
mixwell_folder(inference/checks IN mixwell_core INCLUDES base numerics io diagnostics figures)
mixwell_folder(inference/report IN mixwell_core
               INCLUDES base numerics io diagnostics samplers exact run figures)

# Any of the libraries' sources may change what a checkpoint means, so each build has a hash of them all.
file(GLOB_RECURSE library_sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
     *.cpp *.hpp *.stan *.cl ../include/*.hpp)
list(FILTER library_sources EXCLUDE REGEX "^apps/")
add_custom_command(
  OUTPUT this_build.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${library_sources}"
          -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/this_build.cpp -P ${PROJECT_SOURCE_DIR}/cmake/fingerprint.cmake
  DEPENDS ${library_sources} ${PROJECT_SOURCE_DIR}/cmake/fingerprint.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)
target_sources(mixwell_run PRIVATE this_build.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/this_build.cpp PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON)

mixwell_embed(mixwell_figures base/embedded_files.hpp base::figure_files inference/figures/style/*)
mixwell_embed(mixwell_report base/embedded_files.hpp base::report_files inference/report/page/*)
set_source_files_properties(io/file.cpp PROPERTIES COMPILE_OPTIONS "-idirafter${xxhash_headers}")
set_source_files_properties(inference/run/record.cpp PROPERTIES COMPILE_DEFINITIONS
                            MIXWELL_VERSION="${PROJECT_VERSION}")
# Their plain loops are worth vectorising.
set_source_files_properties(
  inference/diagnostics/ranking.cpp inference/diagnostics/split_chains.cpp
  inference/diagnostics/summarizer.cpp
  PROPERTIES COMPILE_OPTIONS "-fno-trapping-math;$<$<CONFIG:Release>:-O3>" SKIP_PRECOMPILE_HEADERS ON)

if(NOT MIXWELL_STAN)
  return()
endif()

# mixwell::stan: the compiler, which knows nothing of inference/, and stan/, which joins the two.
mixwell_folder(compiler/lang IN mixwell_stan COLD INCLUDES base)
mixwell_folder(compiler/runtime IN mixwell_stan INCLUDES base numerics)
mixwell_folder(compiler/ir IN mixwell_stan INCLUDES base runtime)
mixwell_folder(compiler/autodiff IN mixwell_stan INCLUDES runtime ir)
mixwell_folder(compiler/lower IN mixwell_stan COLD INCLUDES base numerics lang runtime ir autodiff)
mixwell_folder(compiler/passes IN mixwell_stan INCLUDES runtime ir)
mixwell_folder(compiler/jit IN mixwell_stan COLD INCLUDES base ranks runtime ir)
mixwell_folder(compiler/device IN mixwell_stan COLD INCLUDES base numerics runtime ir passes)
mixwell_folder(compiler/discrete IN mixwell_stan INCLUDES base numerics runtime ir passes autodiff)
mixwell_folder(compiler/recentre IN mixwell_stan
               INCLUDES base numerics lang runtime ir lower autodiff)

mixwell_folder(stan/tables IN mixwell_stan COLD INCLUDES base io lang)
mixwell_folder(stan/design IN mixwell_stan COLD INCLUDES base io lang tables)
mixwell_folder(stan/model IN mixwell_stan COLD
               INCLUDES base numerics io samplers lang runtime ir lower passes autodiff jit device
                        discrete recentre tables design)
mixwell_folder(stan/formula IN mixwell_stan COLD INCLUDES base numerics diagnostics samplers exact lang)
mixwell_folder(stan/workflow IN mixwell_stan COLD
               INCLUDES base numerics io diagnostics samplers estimate lang tables model)
mixwell_folder(stan/shards IN mixwell_stan COLD INCLUDES base io ranks lang tables model)
mixwell_folder(stan/prediction IN mixwell_stan COLD
               INCLUDES base numerics io lang tables model workflow shards)
mixwell_folder(stan/critique IN mixwell_stan COLD
               INCLUDES base numerics diagnostics estimate figures checks lang model workflow
                        prediction)
mixwell_folder(stan/recipe IN mixwell_stan COLD
               INCLUDES base numerics io ranks diagnostics samplers run lang tables model shards
                        workflow prediction)
mixwell_folder(stan/regression IN mixwell_stan COLD INCLUDES base io lang tables design model)
mixwell_folder(stan/effects IN mixwell_stan COLD
               INCLUDES base io lang tables design model workflow prediction)

mixwell_embed(mixwell_lang base/embedded_files.hpp base::prelude_files compiler/prelude/*.stan)
mixwell_embed(mixwell_device compiler/device/files.hpp device::kernel_files
              "compiler/device/kernels/*.cl;compiler/runtime/special.cpp")
# These run for every word of a trip, or every row of the data.
set_source_files_properties(
  compiler/device/narrowing.cpp compiler/device/segments.cpp compiler/device/trip.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
target_include_directories(mixwell_jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# These decompositions are rarely called, and slow to optimise.
set_source_files_properties(compiler/runtime/decompositions.cpp PROPERTIES COMPILE_OPTIONS
                            $<$<CONFIG:Release>:-O1>)
# Their plain loops are worth vectorising.
set_source_files_properties(compiler/recentre/batch.cpp compiler/recentre/conditional.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
# These run for every cell of a table.
set_source_files_properties(
  stan/tables/cells.cpp stan/tables/numbers.cpp stan/tables/parse_sheet.cpp stan/tables/records.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

# These run for every draw of every row.
set_source_files_properties(
  stan/prediction/outcomes.cpp stan/prediction/quadrature.cpp stan/prediction/row_distribution.cpp
  stan/prediction/run_draws.cpp
  stan/effects/averages.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

# The program.
mixwell_folder(apps/cmdstan IN mixwell COLD)
mixwell_folder(apps/cli IN mixwell COLD INCLUDES cmdstan)

mixwell_embed(mixwell_cmdstan apps/cmdstan/tools.hpp cmdstan::folder_files apps/cmdstan/folder/*)
# Option parsing runs once, and its library is slow to optimise.
set_source_files_properties(apps/cli/main.cpp PROPERTIES COMPILE_OPTIONS -O0
                                                         SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(apps/cli/main.cpp PROPERTIES COMPILE_DEFINITIONS
                            MIXWELL_VERSION="${PROJECT_VERSION}")
target_compile_definitions(mixwell_cmdstan PRIVATE MIXWELL_VERSION="${PROJECT_VERSION}")

# What a wheel installs as the program.
add_executable(mixwell_launcher EXCLUDE_FROM_ALL apps/launcher/main.cpp)
target_compile_definitions(mixwell_launcher PRIVATE MIXWELL_ENGINE="$<TARGET_FILE_NAME:mixwell>")
target_link_libraries(mixwell_launcher PRIVATE ${CMAKE_DL_LIBS})
# It must not need the C++ library.
target_compile_options(mixwell_launcher PRIVATE -fno-exceptions)
target_link_options(mixwell_launcher PRIVATE ${drop_unused})

# The library that `mixwell bridgestan` copies for each model, which the program finds by this path.
include(GNUInstallDirs)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/mixwell)
set_source_files_properties(apps/cmdstan/tools.cpp PROPERTIES COMPILE_DEFINITIONS
                            MIXWELL_TO_LIBRARIES="${to_libraries}")
if(NOT SKBUILD)
  include(../cmake/bridgestan.cmake)
  mixwell_folder(apps/bridgestan IN mixwell_bridgestan_library INCLUDES cmdstan)
  target_sources(mixwell_bridgestan PRIVATE apps/cmdstan/executable.cpp)
  target_compile_definitions(mixwell_bridgestan PRIVATE MIXWELL_VERSION="${PROJECT_VERSION}")
endif()
