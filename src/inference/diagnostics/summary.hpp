#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "mixwell/diagnostics.hpp"
#include "mixwell/summaries.hpp"

namespace mixwell::io {
struct SpooledDraws;
}

namespace mixwell::diagnostics {

using mixwell::display_name, mixwell::variable_of, mixwell::summarize_columns;
using mixwell::table_row, mixwell::choose_rows;

// lp__, and every column that does not describe the sampler.
std::vector<std::size_t> summarized_columns(const std::vector<std::string>& names);

// Fills the values of some neighbouring columns, one column after another.
using Gather = std::function<void(std::size_t first_column, std::size_t count, double* values)>;

// Unnamed summaries of the chosen columns, for chains of these lengths. With `mixing_only`, they
// may lack all but R-hat, the bulk and tail ESS and `is_constant`.
std::vector<Summary> summarize_gathered(const std::vector<std::size_t>& lengths,
                                        const std::vector<std::size_t>& columns,
                                        const Gather& gather, std::size_t threads,
                                        bool mixing_only = false);

void name_summary(Summary& summary, const std::string& column, const Labels& labels);

// In bounded memory. Beyond `max_ranked_draws`, what needs ranks is judged from evenly spaced
// draws; the means, their errors, the standard deviations and the quantiles still use them all.
inline constexpr std::size_t max_ranked_draws = std::size_t{1} << 20;
std::vector<Summary> summarize_spooled(const io::SpooledDraws& draws,
                                       const std::vector<std::size_t>& columns,
                                       std::size_t threads);
// Of the leading columns, from every `stride`th draw and with `mixing_only`.
std::vector<Summary> judge_mixing(const io::SpooledDraws& draws, std::size_t columns,
                                  std::size_t stride, std::size_t threads);

inline bool describes_sampler(std::string_view column) {
  return column.ends_with("__") && column != "lp__";
}

// The first line of format_verdict.
std::string_view headline(const Verdict& verdict);

// The smaller of bulk and tail ESS, leaving out one that has no meaning.
double least_ess(const Summary& summary);

}  // namespace mixwell::diagnostics
