#include "inference/diagnostics/summary.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"
#include "inference/diagnostics/ranking.hpp"
#include "inference/diagnostics/summarizer.hpp"
#include "mixwell/error.hpp"

namespace mixwell {
namespace {

using diagnostics::Layout, diagnostics::Summarizer;

constexpr std::size_t max_values_at_once = std::size_t{1} << 22;

}  // namespace

Summary summarize(std::span<const double> values, std::size_t chains) {
  if (chains == 0 || values.size() % chains != 0) {
    throw InputError("the values to summarise must be whole chains of one length");
  }
  const Layout layout(std::vector(chains, values.size() / chains));
  return Summarizer(layout, false)(values);
}

bool is_approximate(const Draws& draws) {
  const auto method = draws.settings.find("method");
  return method != draws.settings.end() && method->second != "sample" &&
         method->second != "generate_quantities";
}

std::vector<double> quantiles_of(std::span<const double> values,
                                 std::vector<double> probabilities) {
  const bool has_none =
      values.empty() || std::ranges::any_of(values, [](double x) { return std::isnan(x); });
  std::vector<diagnostics::Ranked> sorted;
  if (!has_none) diagnostics::sort_with_indices(values, sorted);
  for (double& p : probabilities) p = has_none ? NAN : diagnostics::quantile(sorted, p);
  return probabilities;
}

std::vector<Summary> summarize(const Draws& draws, std::size_t threads) {
  return summarize_columns(draws, diagnostics::summarized_columns(draws.names), threads);
}

std::vector<std::size_t> diagnostics::summarized_columns(const std::vector<std::string>& names) {
  std::vector<std::size_t> columns;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!describes_sampler(names[i])) columns.push_back(i);
  }
  return columns;
}

std::vector<Summary> summarize_columns(const Draws& draws, const std::vector<std::size_t>& columns,
                                       std::size_t threads) {
  std::vector<std::size_t> lengths;
  for (std::size_t chain = 0; chain < draws.chains.size(); ++chain) {
    if (draws.rows(chain) > 0) lengths.push_back(draws.rows(chain));
  }
  const std::size_t rows = draws.total_rows();
  const auto gather = [&](std::size_t first, std::size_t count, double* values) {
    for (const std::vector<double>& chain : draws.chains) {
      for (std::size_t start = first; start < chain.size(); start += draws.names.size(), ++values) {
        for (std::size_t k = 0; k < count; ++k) values[k * rows] = chain[start + k];
      }
    }
  };
  std::vector<Summary> summaries =
      diagnostics::summarize_gathered(lengths, columns, gather, threads);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    diagnostics::name_summary(summaries[i], draws.names[columns[i]], draws.labels);
  }
  return summaries;
}

void diagnostics::name_summary(Summary& summary, const std::string& column, const Labels& labels) {
  summary.name = column;
  if (!labels.empty()) summary.shown_name = display_name(column, labels);
}

std::vector<Summary> diagnostics::summarize_gathered(const std::vector<std::size_t>& lengths,
                                                     const std::vector<std::size_t>& columns,
                                                     const Gather& gather, std::size_t threads,
                                                     bool mixing_only) {
  const Layout layout(lengths);
  const std::size_t rows = std::reduce(lengths.begin(), lengths.end());
  // Each thread takes memory in proportion to the rows.
  threads =
      std::clamp<std::size_t>(max_values_at_once / (rows + 1), 1, base::thread_count(threads));
  // Neighbouring columns share cache lines, so wide tables are gathered several columns at a time.
  const std::size_t group = std::clamp<std::size_t>(
      std::min(columns.size() / (8 * threads), max_values_at_once / (threads * rows + 1)), 1, 16);
  std::vector<Summary> summaries(columns.size());
  std::atomic<std::size_t> next = 0;
  base::parallel_for(std::min(threads, columns.size()), threads, [&](std::size_t /*thread*/) {
    Summarizer summarizer(layout, mixing_only);
    std::vector<double> values(group * rows);
    for (std::size_t first = 0; (first = next.fetch_add(group)) < columns.size();) {
      for (const std::size_t end = std::min(first + group, columns.size()); first < end;) {
        std::size_t count = 1;
        while (first + count < end && columns[first + count] == columns[first] + count) ++count;
        gather(columns[first], count, values.data());
        for (std::size_t k = 0; k < count; ++k) {
          summaries[first++] = summarizer(std::span(values).subspan(k * rows, rows));
        }
      }
    }
  });
  return summaries;
}

double diagnostics::least_ess(const Summary& summary) {
  return std::fmin(summary.ess_bulk, summary.ess_tail);
}

}  // namespace mixwell
