#include "compiler/passes/pipeline.hpp"

#include <array>

namespace mixwell::passes {

std::span<const Pass> before_differentiation() {
  static constexpr auto list = std::to_array<Pass>({
      {"forward_stores", forward_stores},
      {"privatise", privatise},
      {"hoist_loops", hoist_loops},
      {"fuse", fuse},
      {"unroll", unroll},
      {"privatise", privatise},
      {"stage", stage},
      {"contract_buffers", contract_buffers},
      {"unroll", unroll},
      {"hoist_loops", hoist_loops},
      {"split_buffers", split_buffers},
      {"fuse", fuse},
      {"unroll", unroll},
      {"exact_logs", exact_logs},
      {"stage", stage},
      {"specialise_rows", specialise_rows},
      {"unroll", unroll},
      {"split_sums", split_sums},
      {"stage", stage},
      {"coalesce_loops", coalesce_loops},
      {"collapse_squares", collapse_squares},
      {"merge_terms", merge_terms},
      {"merge_rows", merge_rows},
      {"unroll", unroll},
      {"tabulate_gathers", tabulate_gathers},
      {"carry_lags", carry_lags},
      {"forward_stores", forward_stores},
      {"split_buffers", split_buffers},
      {"split_recurrences", split_recurrences},
      {"defer_logs", defer_logs},
      {"vectorise", vectorise},
      {"expand_math", expand_math},
  });
  return list;
}

std::span<const Pass> after_differentiation() {
  static constexpr auto list = std::to_array<Pass>({
      {"forward_stores", forward_stores},
      {"vectorise", vectorise},
      {"multiply_logs", multiply_logs},
      {"drop_fills", drop_fills},
  });
  return list;
}

}  // namespace mixwell::passes
