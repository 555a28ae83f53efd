#pragma once

#include "base/parallel.hpp"
#include "compiler/evaluation.hpp"

namespace mixwell::testing {

inline const CompileOptions split_everywhere{.disabled_passes = {"keep_small_loops"}};

inline Evaluation evaluate_on(std::size_t threads, const Target& model,
                              const std::vector<double>& point) {
  Evaluation result{};
  base::parallel_for(1, threads, [&](std::size_t) { result = evaluate(model, point); });
  return result;
}

}  // namespace mixwell::testing
