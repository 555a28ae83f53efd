#include "inference/report/columns.hpp"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "base/parallel.hpp"
#include "inference/diagnostics/ranking.hpp"
#include "inference/diagnostics/split_chains.hpp"
#include "inference/diagnostics/summary.hpp"
#include "inference/report/histogram.hpp"
#include "mixwell/error.hpp"

namespace mixwell::report {
namespace {

// These bound the page's size, whatever the numbers of columns, chains and draws.
constexpr std::size_t max_plotted = 150;
constexpr std::size_t worst_plotted = 20;
constexpr std::size_t max_chains = 8;
constexpr std::size_t trace_points = 4000;
constexpr std::size_t scatter_points = 2000;
constexpr std::size_t divergent_points = 500;

constexpr std::size_t sketch_bins = 20;
constexpr std::size_t rank_bins = 20;
constexpr std::size_t lags_plotted = 40;

// Goes row by row, as the draws lie in memory.
template <class Visit>
void for_each_value(const Draws& draws, const std::vector<std::size_t>& columns, Visit visit) {
  for (const std::vector<double>& chain : draws.chains) {
    for (std::size_t start = 0; start < chain.size(); start += draws.names.size()) {
      for (std::size_t k = 0; k < columns.size(); ++k) visit(k, chain[start + columns[k]]);
    }
  }
}

// One column's values, cut into the chains that are plotted.
std::vector<Values> plotted_chains(const Draws& draws, Values values) {
  std::vector<Values> chains;
  for (std::size_t chain = 0; chain < std::min(draws.chains.size(), max_chains); ++chain) {
    chains.push_back(values.first(draws.rows(chain)));
    values = values.subspan(draws.rows(chain));
  }
  return chains;
}

// A long chain is cut into stretches, of which the extremes are kept: thinning would hide spikes.
Json trace(Values chain, std::size_t points) {
  if (chain.size() <= points) return packed(chain);
  std::vector<double> extremes;
  const std::size_t stretches = points / 4;
  for (std::size_t i = 0; i < stretches; ++i) {
    const std::size_t first = i * chain.size() / stretches;
    const std::size_t last = (i + 1) * chain.size() / stretches;
    Range range;
    for (const double value : chain.subspan(first, last - first)) range.include(value);
    extremes.insert(extremes.end(), {range.low, range.high});
  }
  return packed(extremes);
}

// For each chain, how many of its draws fall in each equal part of the pooled order. Tied draws
// share all of the ranks that they span, so that whole numbers give level plots too.
std::vector<Json> rank_counts(const std::vector<Values>& chains) {
  std::vector<std::uint8_t> chain_of;
  for (std::size_t i = 0; i < chains.size(); ++i) {
    chain_of.insert(chain_of.end(), chains[i].size(), static_cast<std::uint8_t>(i));
  }
  std::vector<diagnostics::Ranked> sorted;
  diagnostics::sort_with_indices({chains[0].data(), chain_of.size()}, sorted);
  const double bins_per_rank = rank_bins / static_cast<double>(sorted.size());
  std::vector counts(chains.size(), std::vector<double>(rank_bins));
  for (std::size_t first = 0, last = 0; first < sorted.size(); first = last) {
    while (last < sorted.size() && sorted[last].value == sorted[first].value) ++last;
    const double from = static_cast<double>(first) * bins_per_rank;
    const double to = static_cast<double>(last) * bins_per_rank;
    for (double bin = std::floor(from); bin < std::min<double>(to, rank_bins); ++bin) {
      const double share = (std::min(to, bin + 1) - std::max(from, bin)) / (to - from);
      for (std::size_t i = first; i < last; ++i) {
        counts[chain_of[sorted[i].index]][static_cast<std::size_t>(bin)] += share;
      }
    }
  }
  std::vector<Json> result(counts.size());
  std::ranges::transform(counts, result.begin(), packed);
  return result;
}

// Out to several times the lag at which the chains forget their past.
Json autocorrelation(const std::vector<Values>& chains, double draws_per_effective_draw) {
  const auto wanted = static_cast<std::size_t>(std::fmax(20, 5 * draws_per_effective_draw));
  const std::size_t longest = std::ranges::max(chains, {}, &Values::size).size();
  const std::size_t last_lag = std::min(wanted, longest / 2);
  const std::size_t stride = 1 + last_lag / (lags_plotted + 1);
  std::vector<Json> curves;
  diagnostics::SplitChains series;
  for (const Values chain : chains) {
    std::vector<double> curve;
    if (!chain.empty()) series.assign(chain, 1);
    for (std::size_t lag = 0; lag <= last_lag && lag < chain.size(); lag += stride) {
      curve.push_back(series.autocovariance(lag));
    }
    for (std::size_t i = curve.size(); i-- > 0;) curve[i] /= curve[0];
    curves.push_back(packed(curve));
  }
  return Json::object({{"stride", stride}, {"chains", curves}});
}

// The rows that the pairs plots show, counted through all of the chains.
struct Scatter {
  explicit Scatter(const Draws& draws) {
    const std::vector<double> flags =
        draws.has("divergent__") ? draws["divergent__"] : std::vector<double>(draws.total_rows());
    for (std::size_t row = 0; row < flags.size(); ++row) {
      (flags[row] >= 1 ? divergent : ordinary).push_back(row);
    }
    ordinary = thinned(std::move(ordinary), scatter_points);
    divergent = thinned(std::move(divergent), divergent_points);
  }

  // A scale that ranges over orders of magnitude is shown by its logarithm, or a funnel's neck
  // would have no room.
  [[nodiscard]] Json of(Values values, const Extent& extent, const Summary& summary) const {
    const bool is_log = !extent.is_whole && extent.range.low > 0 && summary.q95 > 8 * summary.q5;
    std::vector<double> shown;
    for (const auto* rows : {&ordinary, &divergent}) {
      for (const std::size_t row : *rows) {
        shown.push_back(is_log ? std::log(values[row]) : values[row]);
      }
    }
    return Json::object({{"isLog", is_log}, {"values", packed(shown)}});
  }

  // How far to one side the divergent draws lie. Those in a tail count most.
  [[nodiscard]] double lopsidedness(Values values, const Summary& summary) const {
    double balance = 0;
    for (const std::size_t row : divergent) {
      for (const double quantile : {summary.q5, summary.q50, summary.q95}) {
        balance += (values[row] > quantile ? 1 : 0) - (values[row] < quantile ? 1 : 0);
      }
    }
    return std::abs(balance);
  }

  std::vector<std::size_t> ordinary, divergent;
};

Json plots_of(const Draws& draws, Values values, const Summary& summary, const Scatter& scatter) {
  const Extent extent = extent_of(values);
  if (summary.is_constant || !(extent.range.low <= extent.range.high)) return {};
  const auto count = static_cast<double>(values.size());
  const double bins = extent.is_whole ? 60 : std::clamp(std::sqrt(count) / 2, 8.0, 50.0);
  Histogram histogram(extent, summary, static_cast<std::size_t>(bins));
  for (const double value : values) histogram.add(value);

  const std::vector<Values> chains = plotted_chains(draws, values);
  std::vector<Json> traces;
  for (const Values chain : chains) {
    traces.push_back(trace(chain, trace_points / std::max<std::size_t>(chains.size(), 4)));
  }
  const bool is_finite = std::ranges::all_of(values, [](double x) { return std::isfinite(x); });
  return Json::object(
      {{"histogram", histogram.json()},
       {"traces", traces},
       {"ranks", is_finite ? Json(rank_counts(chains)) : Json()},
       {"autocorrelation", is_finite ? autocorrelation(chains, count / summary.ess_bulk) : Json()},
       {"scatter", scatter.of(values, extent, summary)},
       {"lopsidedness", scatter.lopsidedness(values, summary)}});
}

template <class Badness>
void choose_worst(const std::vector<Summary>& summaries, std::set<std::size_t>& chosen,
                  Badness badness) {
  std::vector<std::size_t> order(summaries.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(
      order, order.begin() + worst_plotted, std::greater{},
      [&](std::size_t i) { return std::fmax(badness(summaries[i]), -HUGE_VAL); });
  chosen.insert(order.begin(), order.begin() + worst_plotted);
}

std::vector<std::size_t> choose_plotted(const std::vector<Summary>& summaries,
                                        const std::vector<std::string>& names) {
  const bool is_crowded = summaries.size() > max_plotted;
  std::set<std::size_t> chosen =
      diagnostics::choose_rows(summaries, max_plotted - (is_crowded ? 2 * worst_plotted : 0));
  if (is_crowded) {
    choose_worst(summaries, chosen, [](const Summary& s) { return s.r_hat; });
    choose_worst(summaries, chosen, [](const Summary& s) { return -diagnostics::least_ess(s); });
  }
  for (const std::string& name : names) {
    bool is_found = false;
    for (std::size_t i = 0; i < summaries.size(); ++i) {
      const std::string& column = summaries[i].name;
      if (name == column || name == diagnostics::variable_of(column) ||
          name == diagnostics::display_name(summaries[i])) {
        chosen.insert(i);
        is_found = true;
      }
    }
    if (!is_found) throw InputError(fmt::format("the draws have no '{}' to plot", name));
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace

Json table_rows(const Fit& fit, const std::vector<Summary>& summaries) {
  const std::vector<std::size_t> columns = diagnostics::summarized_columns(fit.draws.names);
  std::vector<Extent> extents(columns.size());
  for_each_value(fit.draws, columns, [&](std::size_t k, double x) { extents[k].include(x); });
  std::vector<Histogram> histograms;
  histograms.reserve(columns.size());
  for (std::size_t k = 0; k < columns.size(); ++k) {
    histograms.emplace_back(extents[k], summaries[k], sketch_bins);
  }
  for_each_value(fit.draws, columns, [&](std::size_t k, double x) { histograms[k].add(x); });

  std::vector<Json> rows;
  const double r_hat = r_hat_limit(summaries.size());
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const Summary& summary = summaries[k];
    const std::vector<std::string> cells = diagnostics::table_row(summary);
    // A bit for each of the last three cells that misses its standard.
    const std::size_t faults = (summary.ess_bulk < fit.standards.min_ess ? 1 : 0) +
                               (summary.ess_tail < fit.standards.min_ess ? 2 : 0) +
                               (summary.r_hat > r_hat ? 4 : 0);
    rows.emplace_back(
        std::vector<Json>{cells[0], fmt::to_string(fmt::join(cells.begin() + 1, cells.end(), " ")),
                          summary.is_constant ? "" : histograms[k].sketch(), faults});
  }
  return rows;
}

Json column_plots(const Draws& draws, const std::vector<Summary>& summaries,
                  const ReportOptions& options) {
  const std::vector<std::size_t> columns = diagnostics::summarized_columns(draws.names);
  const std::vector<std::size_t> rows = choose_plotted(summaries, options.plot);
  const Scatter scatter(draws);
  std::vector<Json> plots(rows.size());
  base::parallel_for(rows.size(), options.threads, [&](std::size_t i) {
    plots[i] = plots_of(draws, draws.column(columns[rows[i]]), summaries[rows[i]], scatter);
  });
  std::vector<std::size_t> lengths;
  for (std::size_t chain = 0; chain < std::min(draws.chains.size(), max_chains); ++chain) {
    lengths.push_back(draws.rows(chain));
  }
  return Json::object(
      {{"rows", rows}, {"plots", plots}, {"lengths", lengths}, {"divergent", scatter.divergent}});
}

Json energy_plot(const Draws& draws) {
  if (!draws.has("energy__")) return {};
  std::vector<double> energies = draws["energy__"];
  const Summary summary = summarize(energies, 1);
  if (!(summary.sd > 0) || std::isinf(summary.sd)) return {};
  const Range range{-4 * summary.sd, 4 * summary.sd};
  Histogram levels(range, 48);
  Histogram changes = levels;
  for (std::size_t chain = 0, row = 0; chain < draws.chains.size(); ++chain) {
    for (std::size_t i = 0; i < draws.rows(chain); ++i, ++row) {
      levels.add(energies[row] - summary.mean);
      if (i > 0) changes.add(energies[row] - energies[row - 1]);
    }
  }
  return Json::object({{"levels", levels.json()}, {"changes", changes.json()}});
}

}  // namespace mixwell::report
