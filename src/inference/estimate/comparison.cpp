// Several models side by side: by how well they predict, and by their evidence.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "io/text_table.hpp"
#include "mixwell/compare.hpp"
#include "mixwell/error.hpp"

namespace mixwell {
namespace {

std::vector<std::string> check_variates(const std::vector<CrossValidation>& results) {
  std::set<std::string> kinds;
  for (const CrossValidation& result : results) {
    std::set<std::string> variates;
    for (const Source& source : result.sources) variates.insert(source.variate);
    variates.erase("");
    if (!variates.empty()) kinds.insert(fmt::to_string(fmt::join(variates, ", ")));
  }
  if (kinds.size() < 2) return {};
  return {fmt::format(
      "The models are of different quantities ({}). Their figures compare only if those are the "
      "same numbers: a model of log(y) needs the Jacobian, which lognormal has.",
      fmt::join(kinds, "; "))};
}

std::string table_of(const Comparison& comparison) {
  const bool is_contest = comparison.standings.size() > 1;
  std::vector<io::Row> rows{{"", "elpd_loo", "se", "p_loo", "elpd_waic", "se", "p_waic", "max_k"}};
  if (is_contest) rows[0].insert(rows[0].end(), {"difference", "se", "weight"});
  for (const Standing& standing : comparison.standings) {
    const CrossValidation& result = comparison.results[standing.model];
    io::Row& row = rows.emplace_back(1, comparison.names[standing.model]);
    for (const Criterion* c : {&result.loo, &result.waic}) {
      for (const double x : {c->elpd, c->std_error, c->effective_parameters}) {
        row.push_back(io::fixed(x, 1));
      }
    }
    row.push_back(io::fixed(std::ranges::max(result.pareto_k), 2));
    if (!is_contest) continue;
    row.insert(row.end(), {io::fixed(standing.difference, 1), io::fixed(standing.std_error, 1),
                           io::fixed(standing.weight, 2)});
  }
  return io::align(rows);
}

// Also where the factor is beyond the range of a double.
std::string format_factor(double log_factor) {
  if (std::abs(log_factor) < 700) return fmt::format("{:.3g}", std::exp(log_factor));
  return fmt::format("1e{:.0f}", log_factor / std::numbers::ln10);
}

template <class Result>
std::string bullets_of(const std::string& name, const Result& result) {
  std::string text;
  for (const auto* sentences : {&result.problems, &result.cautions}) {
    for (const std::string& sentence : *sentences) text += io::bullet(name + ": " + sentence);
  }
  return text;
}

void require_names(std::size_t names, std::size_t models) {
  if (models == 0 || names != models) throw InputError("give at least one model, each with a name");
}

}  // namespace

Comparison compare(std::vector<std::string> names, std::vector<CrossValidation> results) {
  require_names(names.size(), results.size());
  Comparison comparison{std::move(names), std::move(results)};
  comparison.standings = rank_models(comparison.results);
  comparison.cautions = check_variates(comparison.results);
  return comparison;
}

std::string Comparison::report() const {
  std::string text = table_of(*this) + '\n';
  if (standings.size() > 1) {
    const Standing& second = standings[1];
    const bool is_clear = -second.difference > std::max(4.0, 2 * second.std_error);
    text += fmt::format("{} predicts best, {} {}.\n", names[standings[0].model],
                        is_clear ? "clearly better than" : "but not clearly better than",
                        names[second.model]);
  }
  for (const std::string& caution : cautions) text += io::bullet(caution);
  for (std::size_t model = 0; model < names.size(); ++model) {
    for (const Source& source : results[model].sources) {
      text += io::bullet(fmt::format("{}: {} observations from {}, {}", names[model],
                                     source.observations, source.place, source.text));
    }
    text += bullets_of(names[model], results[model]);
  }
  return text;
}

Odds weigh_evidence(std::vector<std::string> names, std::vector<Evidence> evidence) {
  require_names(names.size(), evidence.size());
  Odds odds{std::move(names), std::move(evidence)};
  const Evidence& best = *std::ranges::max_element(odds.evidence, {}, &Evidence::log_evidence);
  double total = 0;
  for (const Evidence& each : odds.evidence) {
    odds.factors.push_back(&each == &best ? Evidence{} : bayes_factor(each, best));
    total += odds.probabilities.emplace_back(std::exp(odds.factors.back().log_evidence));
  }
  for (double& probability : odds.probabilities) probability /= total;
  return odds;
}

std::string Odds::report() const {
  std::vector<io::Row> rows{{"", "log_evidence", "error"}};
  if (names.size() > 1) {
    rows[0].insert(rows[0].end(), {"log_bayes_factor", "error", "bayes_factor", "probability"});
  }
  std::string notes;
  for (std::size_t model = 0; model < names.size(); ++model) {
    const Evidence& own = evidence[model];
    const Evidence& factor = factors[model];
    rows.push_back({names[model], io::fixed(own.log_evidence, 4), io::fixed(own.error, 4),
                    io::fixed(factor.log_evidence, 4), io::fixed(factor.error, 4),
                    format_factor(factor.log_evidence), io::fixed(probabilities[model], 3)});
    rows.back().resize(rows[0].size());
    notes += bullets_of(names[model], own);
  }
  return io::align(rows) + (notes.empty() ? "" : "\n") + notes;
}

}  // namespace mixwell
