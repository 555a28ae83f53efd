// bin/stansummary and bin/diagnose.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "apps/cmdstan/tools.hpp"
#include "mixwell/error.hpp"
#include "mixwell/runs.hpp"
#include "mixwell/summaries.hpp"
#include "mixwell/text.hpp"
#include "mixwell/threads.hpp"

namespace mixwell::cmdstan {
namespace {

namespace fs = std::filesystem;

struct SummaryRequest {
  std::vector<fs::path> files;
  int digits = 2;
  std::vector<double> percentiles{5, 50, 95};
  Words variables;
  fs::path csv_file;
};

std::vector<double> percentiles_in(std::string_view list) {
  std::vector<double> percentiles;
  for (const std::string& item : split_list(list)) {
    const double percentile = percentiles.emplace_back(parse_number<double>(item).value_or(-1));
    if (!(percentile >= 0 && percentile <= 100)) {
      throw InputError(fmt::format("a percentile is a number from 0 to 100, not '{}'", item));
    }
  }
  return percentiles;
}

SummaryRequest summary_request(const Words& words) {
  SummaryRequest request;
  request.files = take_flags(words, [&](std::string_view flag, const FlagValue& value) {
    if (flag == "-s" || flag == "--sig_figs") {
      request.digits = parse_number<int>(value()).value_or(0);
      if (request.digits < 1 || request.digits > 18)
        throw InputError("--sig_figs needs a whole number from 1 to 18");
    } else if (flag == "-p" || flag == "--percentiles") {
      request.percentiles = percentiles_in(value());
    } else if (flag == "-i" || flag == "--include_param") {
      request.variables.push_back(value());
    } else if (flag == "-c" || flag == "--csv_filename") {
      request.csv_file = value();
    } else {
      throw InputError(
          fmt::format("mixwell's stansummary does not support {}. It takes CSV files, --sig_figs, "
                      "--percentiles, --include_param and --csv_filename.",
                      flag));
    }
  });
  if (exists(request.csv_file) && file_size(request.csv_file) > 0) {
    throw InputError(fmt::format("{}: this file exists already", request.csv_file.string()));
  }
  return request;
}

// Array by array, last index fastest.
std::vector<std::size_t> chosen_columns(const Draws& draws, const Words& variables) {
  std::vector<std::size_t> all;
  for (const ColumnGroup& group : group_columns(draws.names)) {
    all.insert(all.end(), group.columns.begin(), group.columns.end());
  }
  if (variables.empty()) return all;
  std::vector<std::size_t> chosen;
  for (const std::string& wanted : variables) {
    const std::size_t before = chosen.size();
    std::ranges::copy_if(all, std::back_inserter(chosen), [&](std::size_t column) {
      const std::string& name = draws.names[column];
      return wanted == variable_of(name) || wanted == display_name(name);
    });
    if (chosen.size() == before) throw InputError(fmt::format("there is no variable '{}'", wanted));
  }
  return chosen;
}

std::vector<double> figures_of(const Summary& summary, std::vector<double> values,
                               const SummaryRequest& request, double seconds) {
  // Scales the median absolute deviation to a normal distribution's standard deviation.
  constexpr double mad_scale = 1.4826;
  std::vector<double> probabilities{0.5};
  for (const double percentile : request.percentiles) probabilities.push_back(percentile / 100);
  std::vector<double> figures = quantiles_of(values, probabilities);
  const double median = figures[0];
  for (double& value : values) value = value == median ? 0 : std::abs(value - median);
  figures[0] = mad_scale * quantiles_of(values, {0.5})[0];
  figures.insert(figures.begin(), {summary.mean, summary.mcse_mean, summary.sd});
  figures.insert(figures.end(),
                 {summary.ess_bulk, summary.ess_tail, summary.ess_bulk / seconds, summary.r_hat});
  return figures;
}

// No exponent for a count that has more digits than were asked for.
std::string spelled(double value, int digits) {
  const bool is_long = std::abs(value) >= std::pow(10, digits) - 0.5 && std::abs(value) < 1e9;
  if (std::isnan(value)) return "nan";
  return is_long ? fmt::format("{:.0f}", value) : fmt::format("{:.{}g}", value, digits);
}

// Its name is quoted, since it may hold commas.
std::string csv_line(const Words& row) {
  std::string line = "\"";
  for (const char c : row[0]) line.append(c == '"' ? 2 : 1, c);
  return fmt::format("{}\",{}\n", line, fmt::join(std::span(row).subspan(1), ","));
}

}  // namespace

void run_stansummary(const Words& words) {
  const SummaryRequest request = summary_request(words);
  const Fit fit = read_fit(request.files);
  const std::vector<std::size_t> columns = chosen_columns(fit.draws, request.variables);
  const std::vector<Summary> summaries = summarize_columns(fit.draws, columns, 0);
  std::vector<Words> rows(1 + columns.size());
  rows[0] = {"name", "Mean", "MCSE", "StdDev", "MAD"};
  for (const double percentile : request.percentiles)
    rows[0].push_back(fmt::format("{}%", percentile));
  rows[0].insert(rows[0].end(), {"ESS_bulk", "ESS_tail", "ESS_bulk/s", "R_hat"});
  parallel_for(columns.size(), 0, [&](std::size_t k) {
    Words& row = rows[k + 1] = {display_name(summaries[k].name)};
    for (const double figure :
         figures_of(summaries[k], fit.draws.column(columns[k]), request, fit.sampling_seconds)) {
      row.push_back(spelled(figure, request.digits));
    }
  });
  if (!request.csv_file.empty()) {
    std::string text = fmt::format("{}\n", fmt::join(rows[0], ","));
    for (const Words& row : std::span(rows).subspan(1)) text += csv_line(row);
    write_text(request.csv_file, text);
  }
  fmt::print("{} draws in {} chains. Warmup took {:.3g} seconds, and sampling {:.3g}.\n\n{}",
             fit.draws.total_rows(), fit.draws.chains.size(), fit.warmup_seconds,
             fit.sampling_seconds, align(rows));
}

void run_diagnose(const Words& words) {
  const Verdict verdict = read_fit({words.begin(), words.end()}, Keep::summaries).verdict();
  // Scripts look for this last line.
  fmt::print("{}\nProcessing complete{}.\n", format_verdict(verdict),
             verdict.problems.empty() && verdict.cautions.empty() ? ", no problems detected" : "");
}

}  // namespace mixwell::cmdstan
