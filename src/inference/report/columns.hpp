#pragma once

#include <vector>

#include "mixwell/json.hpp"
#include "mixwell/report.hpp"

// What the page shows of the draws alone.
namespace mixwell::report {

// The summary table, with a sketch of each column's histogram.
Json table_rows(const Fit& fit, const std::vector<Summary>& summaries);

// The plots of every column, or of a bounded number: the first of each variable, the worst, and
// those that the options name.
Json column_plots(const Draws& draws, const std::vector<Summary>& summaries,
                  const ReportOptions& options);

// Null unless the draws have energies.
Json energy_plot(const Draws& draws);

// At most `count` of the items, evenly spaced.
template <class Item>
std::vector<Item> thinned(std::vector<Item> items, std::size_t count) {
  if (items.size() <= count) return items;
  for (std::size_t i = 0; i < count; ++i) items[i] = items[i * items.size() / count];
  items.resize(count);
  return items;
}

}  // namespace mixwell::report
