// Predictions as a table.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <numeric>

#include "base/printable.hpp"
#include "io/text_table.hpp"
#include "mixwell/error.hpp"
#include "mixwell/threads.hpp"
#include "stan/prediction/run_draws.hpp"
#include "stan/tables/cells.hpp"
#include "stan/tables/records.hpp"

namespace mixwell {
namespace {

struct Spread {
  double mean, sd, lower, median, upper;
};

// Order statistics. One pass sorts the values into bins, and only the bin of each rank is searched.
class Ranks {
 public:
  Ranks(Values values, double mean, double sd) : values_(values), bins_(values.size()) {
    constexpr double sds_covered = 3;
    const double scale = sd > 0 ? middle / (sds_covered * sd) : 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      // Where the mean is infinite, every place is NaN, and so in the first bin.
      const double place = std::max(0.0, middle + (values[i] - mean) * scale);
      ++counts_[bins_[i] = static_cast<std::uint8_t>(std::min(place, 2 * middle - 1))];
    }
  }

  double operator[](std::size_t rank) const {
    std::uint8_t bin = 0;
    while (rank >= counts_[bin]) rank -= counts_[bin++];
    std::vector<double> found(counts_[bin] + 1);
    for (std::size_t i = 0, count = 0; i < values_.size(); ++i) {
      found[count] = values_[i];
      count += bins_[i] == bin ? 1 : 0;
    }
    found.pop_back();
    std::ranges::nth_element(found, found.begin() + static_cast<std::ptrdiff_t>(rank));
    return found[rank];
  }

 private:
  static constexpr double middle = 128;
  Values values_;
  std::vector<std::uint8_t> bins_;
  std::array<std::size_t, 256> counts_{};
};

// The quantiles are among the values, so those of counts are counts.
Spread spread_of(Values values, double level, bool has_median) {
  constexpr double none = std::numeric_limits<double>::quiet_NaN();
  const auto is_missing = [](double x) { return std::isnan(x); };
  if (values.empty()) return {none, none, none, none, none};
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  if (std::isnan(mean) && std::ranges::any_of(values, is_missing)) {
    std::vector<double> rest(values.begin(), values.end());
    std::erase_if(rest, is_missing);
    return spread_of(rest, level, has_median);
  }
  const double squares = std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(),
                                               [&](double x) { return (x - mean) * (x - mean); });
  const double sd = std::sqrt(squares / (count - 1));
  const Ranks ranks(values, mean, sd);
  const std::size_t last = values.size() - 1;
  const auto tail = static_cast<std::size_t>(std::lround((1 - level) / 2 * (count - 1)));
  return {mean, sd, ranks[tail], has_median ? ranks[last / 2] : none, ranks[last - tail]};
}

std::string text_at(const TableColumn& column, std::size_t row) {
  if (const auto* cells = std::get_if<Cells>(&column.values)) return std::string((*cells)[row]);
  const double value = std::get<std::vector<double>>(column.values)[row];
  if (std::isnan(value)) return {};
  return column.levels.empty() ? fmt::format("{}", value)
                               : column.levels.at(static_cast<std::size_t>(value) - 1);
}

// A spreadsheet would run text that begins like a formula.
std::string csv_cell(std::string text) {
  const std::string_view bare = tables::trimmed(text);
  if (bare.size() > 1 && std::string_view("=+-@").find(bare[0]) != std::string_view::npos &&
      !tables::is_number(bare))
    text.insert(0, 1, '\'');
  std::string cell;
  tables::append_cell(cell, text);
  return cell;
}

}  // namespace

void prediction::add_summaries(const Outcomes& part, const OutcomeOptions& options,
                               Outcomes& whole) {
  std::vector<Outcomes::Column>& columns = whole.summary;
  if (columns.empty()) {
    columns = {{"mean"}, {"mean_sd"}, {"mean_lower"}, {"mean_upper"},
               {"sd"},   {"lower"},   {"median"},     {"upper"}};
  }
  constexpr std::size_t first_category = 8;
  const std::size_t first = columns[0].values.size();
  for (std::size_t k = columns.size() - first_category; k < part.probabilities.size(); ++k)
    columns.push_back({"p_" + (k < whole.levels.size() ? whole.levels[k] : std::to_string(k + 1))});
  for (Outcomes::Column& column : columns) column.values.resize(first + part.rows);
  parallel_for(part.rows, options.threads, [&](std::size_t row) {
    const auto of_row = [&](Values all) { return all.subspan(row * part.draws, part.draws); };
    const Spread expected = spread_of(of_row(part.expected), options.level, false);
    const Spread drawn = spread_of(of_row(part.replicates), options.level, true);
    auto column = columns.begin();
    for (const double value : {expected.mean, expected.sd, expected.lower, expected.upper, drawn.sd,
                               drawn.lower, drawn.median, drawn.upper})
      column++->values[first + row] = value;
    for (const std::vector<double>& all : part.probabilities) {
      const Values own = of_row(all);
      column++->values[first + row] =
          std::reduce(own.begin(), own.end()) / static_cast<double>(part.draws);
    }
  });
}

Table Outcomes::table() const {
  Table all = inputs;
  for (TableColumn& column : all.columns) {
    while (std::ranges::count(summary, column.name, &Column::name) > 0) column.name += "_input";
  }
  if (all.columns.empty()) {
    std::vector<double> numbers(rows);
    std::iota(numbers.begin(), numbers.end(), 1.0);
    all.columns.push_back({"row", std::move(numbers)});
  }
  for (const Column& column : summary) all.columns.push_back({column.name, column.values});
  return all;
}

std::string Outcomes::csv() const {
  const Table all = table();
  std::string text;
  for (std::size_t line = 0; line <= rows; ++line) {
    for (const TableColumn& column : all.columns) {
      const bool is_figure = line > 0 && &column >= &all.columns.back() + 1 - summary.size();
      const std::string cell = line == 0 ? column.name : text_at(column, line - 1);
      text += is_figure ? cell : csv_cell(cell);
      text += &column == &all.columns.back() ? '\n' : ',';
    }
  }
  return text;
}

void Outcomes::save(const std::filesystem::path& file) const {
  // It may be a pipe or a device, which must not be replaced.
  if (!(std::ofstream(file) << csv() << std::flush))
    throw RunError(file.string() + ": this file cannot be written");
}

std::string Outcomes::report(std::size_t max_rows) const {
  constexpr std::size_t most_inputs = 4;
  const Table all = table();
  const std::size_t shown = std::min(most_inputs, all.columns.size() - summary.size());
  std::vector<io::Row> lines(std::min(rows, max_rows) + 1);
  for (std::size_t line = 0; line < lines.size(); ++line) {
    for (const TableColumn& column : std::span(all.columns).first(shown))
      lines[line].push_back(base::printable(line == 0 ? column.name : text_at(column, line - 1)));
    for (const auto& [title, values] : summary) {
      if (title.ends_with("sd") && !title.starts_with("p_")) continue;
      if (line == 0) {
        lines[0].push_back(base::printable(title));
      } else if (title.starts_with("p_")) {
        lines[line].push_back(io::fixed(values[line - 1], 3));
      } else {
        const bool is_count = is_integer && !title.starts_with("mean");
        lines[line].push_back(is_count ? io::fixed(values[line - 1], 0)
                                       : io::figure(values[line - 1], summary[1].values[line - 1]));
      }
    }
  }
  return fmt::format(
      "{0}{1}\nmean is the expected value of {2}, with its {3:g}% interval. A new {2} falls "
      "between "
      "lower and upper with the same probability.\n",
      io::align(lines),
      rows > max_rows ? fmt::format("... and {} more rows\n", rows - max_rows) : "", name,
      100 * level);
}

}  // namespace mixwell
