# The benchmarks' own programs, built on request.
function(mixwell_bench source library)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(bench_${name} PRIVATE ${library})
endfunction()

mixwell_bench(classical/efficiency.cpp mixwell::core)
mixwell_bench(classical/steps.cpp mixwell::stan)
mixwell_bench(sampling/judge.cpp mixwell::core)
mixwell_bench(sampling/sample.cpp mixwell::stan)
mixwell_standalone(bench_sample)
