#include "inference/diagnostics/stored_draws.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "inference/diagnostics/summary.hpp"
#include "mixwell/error.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::diagnostics {

namespace {

// Those of `own` for which `other` has different ones. Other data may give a label another code.
Labels disputed(Labels own, const Labels& other) {
  for (auto& [variable, by_index] : own) {
    const auto theirs = other.find(variable);
    for (std::size_t k = 0; k < by_index.size(); ++k) {
      const bool is_labelled =
          theirs != other.end() && k < theirs->second.size() && !theirs->second[k].empty();
      if (!is_labelled || theirs->second[k] == by_index[k]) by_index[k].clear();
    }
  }
  std::erase_if(own, [](const auto& entry) {
    return std::ranges::all_of(entry.second, [](const auto& labels) { return labels.empty(); });
  });
  return own;
}

}  // namespace

std::vector<std::optional<std::size_t>> parameter_places(const Target& target, const Draws& draws) {
  const Labels labels = target.labels();
  const Labels wanted = disputed(labels, draws.labels);
  const Labels stored = disputed(draws.labels, labels);
  const auto key = [](const std::string& name, const Labels& some) {
    return some.empty() ? name : diagnostics::display_name(name, some);
  };
  std::unordered_map<std::string, std::size_t> columns;
  for (std::size_t c = 0; c < draws.names.size(); ++c)
    columns.emplace(key(draws.names[c], stored), c);
  std::vector<std::optional<std::size_t>> places;
  for (const std::string& name :
       std::span(target.column_names()).first(target.parameter_columns())) {
    auto found = columns.find(key(name, wanted));
    // A table may name its columns as a summary does.
    if (found == columns.end() && draws.labels.empty())
      found = columns.find(diagnostics::display_name(name, labels));
    places.push_back(found == columns.end() ? std::nullopt : std::optional(found->second));
  }
  return places;
}

ParameterReader::ParameterReader(const Target& target, const Draws& draws)
    : parameters(target.parameter_columns()), point(target.dimension()), draws_(draws) {
  for (const std::optional<std::size_t> place : parameter_places(target, draws)) {
    if (!place) {
      throw InputError(fmt::format(
          "no value is given for the parameter {}",
          diagnostics::display_name(target.column_names()[columns_.size()], target.labels())));
    }
    columns_.push_back(*place);
  }
}

bool ParameterReader::try_read(Workspace& workspace, Values row) {
  std::ranges::transform(columns_, parameters.begin(), [&](std::size_t c) { return row[c]; });
  return std::ranges::none_of(parameters, [](double x) { return std::isnan(x); }) &&
         workspace.declared_scale().to_unconstrained(parameters, point);
}

void ParameterReader::read(Workspace& workspace, std::size_t chain, std::size_t index) {
  if (try_read(workspace, draws_.row(chain, index))) return;
  throw InputError(
      fmt::format("draw {} of chain {} breaks a constraint on the parameters. It may come from "
                  "another program, "
                  "or have been written with too few digits.",
                  index + 1, chain + 1));
}

std::vector<numerics::Rows> unconstrained_chains(const Target& target, const Draws& draws) {
  const std::unique_ptr<Workspace> workspace = target.workspace();
  ParameterReader reader(target, draws);
  std::vector<numerics::Rows> chains(draws.chains.size(), numerics::Rows(0, target.dimension()));
  for (std::size_t chain = 0; chain < chains.size(); ++chain) {
    for (std::size_t index = 0; index < draws.rows(chain); ++index) {
      reader.read(*workspace, chain, index);
      chains[chain].add(reader.point);
    }
  }
  return chains;
}

void require_draws_of(const Target& target, const Draws& draws) {
  constexpr std::size_t most_checked = 50;
  if (!draws.has("lp__") || draws.chains.empty()) return;
  // The run may have recorded the summed density, which the draws do not follow.
  if (std::string note;
      !target.discrete().integers().empty() && target.discrete().summed_out(note, {}))
    return;
  const std::size_t column = draws.index_of("lp__");
  const std::unique_ptr<Workspace> workspace = target.workspace();
  ParameterReader reader(target, draws);
  numerics::Vector gaps;
  double size = 0;
  for (std::size_t index = 0; index < draws.rows(0); index += 1 + draws.rows(0) / most_checked) {
    reader.read(*workspace, 0, index);
    const double recorded = draws.row(0, index)[column];
    gaps.push_back(workspace->log_density(reader.point) - recorded);
    size = std::max(size, std::abs(recorded));
  }
  if (gaps.empty() || size == 0) return;
  // The middle half, since a draw that rounding has put on a bound has lost its density.
  std::ranges::replace_if(gaps, [](double gap) { return std::isnan(gap); }, numerics::infinity);
  std::ranges::sort(gaps);
  if (gaps[3 * gaps.size() / 4] - gaps[gaps.size() / 4] <= 1e-3 + 2e-5 * size) return;
  throw InputError(
      "the draws are not of this program and data: their lp__ does not follow its log density. Has "
      "either changed since the run?");
}

}  // namespace mixwell::diagnostics
