#include "stan/prediction/row_distribution.hpp"

#include <algorithm>
#include <cmath>

#include "mixwell/error.hpp"
#include "mixwell/interrupt.hpp"
#include "mixwell/target_parts.hpp"
#include "numerics/vectors.hpp"

namespace mixwell::prediction {
namespace {

using numerics::infinity;
using numerics::not_a_number;
// Beyond any value with which an outcome is compared, and still an int.
constexpr double far = 2e9;
// How far from one a row's mass may be: when it is summed, and when it is integrated.
constexpr double sum_tolerance = 1e-6, integral_tolerance = 1e-2;
// A sum ends within this of one, or at a falling term that is this small a part of it.
constexpr double complete = 1e-9, negligible = 1e-14;
constexpr double most_terms = 1e6;
// Of drawing again what fell on an atom. Rows that need more are quicker to enumerate.
constexpr int most_redraws = 4;

std::vector<double> exponentials(Values logs) {
  std::vector<double> values(logs.size());
  std::ranges::transform(logs, values.begin(), [](double x) { return std::exp(x); });
  return values;
}

}  // namespace

RowFunction::RowFunction(const StanModel& model, const Form& form, std::size_t rows)
    : form(form),
      rows(rows),
      workspace_(model.workspace()),
      point_(model.dimension()),
      columns_(model.column_names().size()),
      first_input_(point_.size() - (form.is_plain ? 1 : 3) * rows),
      first_output_(model.parameter_columns()) {}

void RowFunction::run(Rng& rng) {
  check_stop();
  if (runs_left-- == 0) throw TooManyRuns{};
  workspace_->write_draw(point_, rng, columns_);
  if (std::isnan(output(Out::components)[0])) throw Rejection{workspace_->faults().draw_failure()};
}

void RowFunction::run_at_outcome(Rng& rng) {
  std::ranges::copy((*this)[In::outcome], (*this)[In::variate].begin());
  set(In::chosen, real_components);
  run(rng);
}

RowDistribution::RowDistribution(RowFunction& function)
    : function_(function), form_(function.form), bulks_(function.rows) {}

void RowDistribution::refuse() const {
  lang::fail(form_.place,
             "as a function of a row's outcome, this likelihood is not a distribution: its "
             "probabilities do not add up to one",
             "If it is censored or truncated, write that with _lcdf and _lccdf, or with T[,].");
}

const RowPredictions& RowDistribution::predict(Rng& rng) {
  result_.means.assign(function_.rows, not_a_number);
  result_.draws = result_.means;
  if (form_.is_plain) {
    take_plain(rng);
  } else if (!(form_.is_mixture && take_mixture(rng)) &&
             !(form_.is_truncated && take_truncated(rng))) {
    std::ranges::fill(result_.draws, not_a_number);
    form_.is_integer ? require_whole(enumerate(rng), sum_tolerance)
                     : require_whole(take_continuous(rng), integral_tolerance);
  }
  return result_;
}

void RowDistribution::require_whole(Values masses, double tolerance) {
  for (const double mass : masses) {
    if (std::isnan(mass)) continue;
    if (!mass_) mass_ = form_.has_components ? 1 : mass;
    if (!(mass > 0) || (form_.is_normalised && !(std::abs(mass / *mass_ - 1) < tolerance)))
      refuse();
  }
}

void RowDistribution::take_plain(Rng& rng) {
  function_.set(In::chosen, 1);
  function_.run(rng);
  if (std::ranges::max(function_.output(Out::components)) > 1) refuse();
  std::ranges::copy(function_.output(Out::mean), result_.means.begin());
  std::ranges::copy(function_.output(Out::draw), result_.draws.begin());
}

// False if some row has too little mass, or until quadrature has shown that the likelihood is
// whole.
bool RowDistribution::take_truncated(Rng& rng) {
  if (!mass_) return false;
  function_.set(In::chosen, no_component);
  function_.run(rng);
  find_bounds();
  std::ranges::copy(lower_, function_[In::variate].begin());
  std::ranges::copy(upper_, function_[In::outcome].begin());
  take_plain(rng);
  return std::ranges::none_of(result_.means, [](double x) { return std::isnan(x); });
}

void RowDistribution::add_compared(std::vector<Atom>& atoms) const {
  for (std::size_t k = 0; k < form_.comparisons; ++k) {
    const Values compared = function_.output(Out::compared, k);
    Atom atom{{compared.begin(), compared.end()}, {}};
    for (std::size_t row = 0; row < function_.rows; ++row) {
      double& value = atom.value[row];
      const auto has_it = [&](const Atom& other) { return other.value[row] == value; };
      if (std::ranges::any_of(atoms, has_it) || (form_.is_integer && value != std::floor(value)))
        value = not_a_number;
    }
    if (!std::ranges::all_of(atom.value, [](double x) { return std::isnan(x); }))
      atoms.push_back(std::move(atom));
  }
}

// A density gives a single value no mass.
void RowDistribution::find_masses(std::vector<Atom>& atoms, Rng& rng) {
  for (Atom& atom : atoms) {
    std::ranges::transform(atom.value, function_[In::outcome].begin(),
                           [](double x) { return std::isnan(x) ? 0 : x; });
    function_.set(In::chosen, no_component);
    form_.is_integer ? function_.run_at_outcome(rng) : function_.run(rng);
    atom.mass = exponentials(function_.output(Out::log_density));
    for (std::size_t row = 0; row < function_.rows; ++row) {
      if (std::isnan(atom.value[row])) atom.value[row] = atom.mass[row] = 0;
      // The program passes over this value, as over a code for a missing one.
      if (std::isnan(atom.mass[row])) atom.mass[row] = 0;
    }
  }
}

// False unless the weights and the atoms come to one in every row.
bool RowDistribution::take_mixture(Rng& rng) {
  const std::size_t rows = function_.rows;
  std::vector<double> total(rows), moment(rows), picked(rows, not_a_number);
  std::vector<std::vector<double>> weights;
  std::vector<Atom> atoms;
  function_.set(In::outcome, far);
  function_.set(In::variate, -far);
  do {
    function_.set(In::chosen, static_cast<double>(weights.size() + 1));
    function_.run(rng);
    if (weights.empty()) add_compared(atoms);
    const auto& weight = weights.emplace_back(exponentials(function_.output(Out::log_density)));
    for (std::size_t row = 0; row < rows; ++row) {
      total[row] += weight[row];
      if (!(weight[row] > 0)) continue;
      moment[row] += weight[row] * function_.output(Out::mean)[row];
      if (rng.uniform() * total[row] < weight[row]) picked[row] = function_.output(Out::draw)[row];
    }
  } while (static_cast<double>(weights.size()) <
           std::ranges::max(function_.output(Out::components)));
  find_masses(atoms, rng);
  // What the components give to each atom, which its own mass replaces.
  std::vector<std::vector<double>> overlaps(atoms.size(), std::vector<double>(rows));
  function_.set(In::outcome, far);
  for (std::size_t k = 0; k < atoms.size(); ++k) {
    if (form_.is_integer) {
      std::ranges::copy(atoms[k].value, function_[In::variate].begin());
      function_.set(In::chosen, real_components);
      function_.run(rng);
      overlaps[k] = exponentials(function_.output(Out::log_density));
    }
    for (std::size_t row = 0; row < rows; ++row) {
      const double excess = atoms[k].mass[row] - overlaps[k][row];
      total[row] += excess;
      moment[row] += excess * atoms[k].value[row];
    }
  }
  if (std::ranges::any_of(total, [](double x) { return std::abs(x - 1) > sum_tolerance; }))
    return false;
  for (std::size_t row = 0; row < rows; ++row) result_.means[row] = moment[row] / total[row];
  result_.draws = std::move(picked);
  draw_from_mixture(weights, atoms, overlaps, rng);
  return true;
}

// Each row has a draw from its components. It gives way to an atom, or is made again until it is on
// none.
void RowDistribution::draw_from_mixture(const std::vector<std::vector<double>>& weights,
                                        std::vector<Atom>& atoms,
                                        const std::vector<std::vector<double>>& overlaps,
                                        Rng& rng) {
  std::vector<double>& draws = result_.draws;
  std::vector<std::size_t> waiting;
  const auto is_on_atom = [&](std::size_t row) {
    for (std::size_t k = 0; k < atoms.size(); ++k) {
      if (atoms[k].value[row] == draws[row] && overlaps[k][row] > 0) return true;
    }
    return false;
  };
  for (std::size_t row = 0; row < function_.rows && !atoms.empty(); ++row) {
    double rest = rng.uniform();
    const auto atom =
        std::ranges::find_if(atoms, [&](const Atom& each) { return (rest -= each.mass[row]) < 0; });
    if (atom != atoms.end()) {
      draws[row] = atom->value[row];
    } else if (is_on_atom(row)) {
      waiting.push_back(row);
    }
  }
  for (int round = 0; round < most_redraws && !waiting.empty(); ++round) {
    function_.set(In::chosen, no_component);
    for (const std::size_t row : waiting) {
      // Of several components, each try must choose its own.
      function_[In::variate][row] = weights.size() == 1 ? draws[row] : -far;
      double total = 0;
      for (std::size_t k = 0; k < weights.size(); ++k) {
        total += weights[k][row];
        if (rng.uniform() * total < weights[k][row])
          function_[In::chosen][row] = static_cast<double>(k + 1);
      }
    }
    function_.run(rng);
    for (const std::size_t row : waiting) draws[row] = function_.output(Out::draw)[row];
    std::erase_if(waiting, std::not_fn(is_on_atom));
  }
  // The rest by inversion, over the values that are no atoms.
  std::vector<double> rest(function_.rows);
  for (const std::size_t row : waiting) {
    rest[row] = 1;
    for (const Atom& atom : atoms) rest[row] -= atom.mass[row];
    rest[row] *= rng.uniform() * (1 - sum_tolerance);
  }
  function_.set(In::chosen, real_components);
  function_.set(In::variate, 0);
  for (std::size_t step = 0; !waiting.empty(); ++step) {
    const auto value = static_cast<double>(step);
    if (value > most_terms) refuse();
    for (const std::size_t row : waiting) function_[In::variate][row] = draws[row] = value;
    function_.run(rng);
    std::erase_if(waiting, [&](std::size_t row) {
      if (is_on_atom(row)) return false;
      return (rest[row] -= std::exp(function_.output(Out::log_density)[row])) <= 0;
    });
  }
}

// Both are included, for an integer.
void RowDistribution::find_bounds() {
  lower_.resize(function_.rows);
  upper_.resize(function_.rows);
  for (std::size_t row = 0; row < function_.rows; ++row) {
    const double cut = function_.output(Out::lower)[row];
    lower_[row] = std::max({form_.is_integer ? std::floor(cut) + 1 : cut, form_.least,
                            function_.output(Out::declared_lower)[row]});
    upper_[row] = std::min({function_.output(Out::upper)[row], form_.most,
                            function_.output(Out::declared_upper)[row]});
  }
}

std::vector<double> RowDistribution::enumerate(Rng& rng) {
  // An index out of range, as much as a rejection, shows that a value is none of the outcome's.
  const auto is_taken = [&] {
    try {
      function_.run_at_outcome(rng);
      return true;
    } catch (const Rejection&) {
      return false;
    } catch (const InputError&) {
      return false;
    }
  };
  if (!first_) {
    function_.set(In::outcome, 0);
    first_ = is_taken() ? 0 : 1;
  }
  function_.set(In::outcome, *first_);
  function_.run_at_outcome(rng);
  find_bounds();
  const MutableValues outcome = function_[In::outcome];
  std::vector<double> total(function_.rows, not_a_number), last(function_.rows);
  std::vector<double> threshold(function_.rows);
  std::vector<std::size_t> open;
  for (std::size_t row = 0; row < function_.rows; ++row) {
    if (std::isnan(function_.output(Out::log_density)[row])) continue;
    if (lower_[row] > -infinity)
      outcome[row] = *first_ == 0 ? lower_[row] : std::max(lower_[row], 1.0);
    total[row] = result_.means[row] = 0;
    open.push_back(row);
  }
  const bool has_categories = *first_ == 1 && form_.is_normalised;
  result_.probabilities.clear();
  if (std::ranges::any_of(outcome, [&](double x) { return x != *first_; }))
    function_.run_at_outcome(rng);
  do {
    std::erase_if(open, [&](std::size_t row) {
      const double mass = std::exp(function_.output(Out::log_density)[row]);
      const double value = outcome[row];
      total[row] += mass;
      result_.means[row] += mass * value;
      // A running choice: a value stays until the total has grown by a factor of 1 / uniform.
      if (total[row] > threshold[row]) {
        result_.draws[row] = value;
        threshold[row] = total[row] / rng.uniform();
      }
      if (has_categories) {
        auto& all = result_.probabilities;
        const auto category = static_cast<std::size_t>(value);
        if (all.size() < category) all.resize(category, std::vector<double>(function_.rows));
        all[category - 1][row] = mass;
      }
      const bool is_whole = form_.is_normalised && std::abs(total[row] - 1) < complete;
      const bool is_spent = mass < last[row] && mass < negligible * total[row] && !has_categories;
      last[row] = mass;
      if (is_whole || is_spent || value + 1 > upper_[row] || value > most_terms) return true;
      outcome[row] += 1;
      return false;
    });
  } while (!open.empty() && is_taken());
  if (!open.empty() && !form_.is_normalised && open.size() < function_.rows) refuse();
  for (std::size_t row = 0; row < function_.rows; ++row) {
    result_.means[row] /= total[row];
    for (std::vector<double>& of_category : result_.probabilities) of_category[row] /= total[row];
  }
  return total;
}

std::vector<double> RowDistribution::take_continuous(Rng& rng) {
  std::vector<Atom> atoms;
  // A side that has mass without any component is censored: all of it lies on the outermost atom.
  std::vector<std::vector<double>> sides;
  function_.set(In::chosen, no_component);
  for (const double side : {-far, far}) {
    function_.set(In::outcome, side);
    function_.run(rng);
    add_compared(atoms);
    sides.push_back(exponentials(function_.output(Out::log_density)));
  }
  find_bounds();
  const std::vector<Atom> compared = atoms;
  find_masses(atoms, rng);
  for (std::size_t row = 0; row < function_.rows; ++row) {
    if (std::isnan(sides[0][row]) && std::isnan(sides[1][row])) lower_[row] = not_a_number;
    for (std::size_t side = 0; side < 2 && form_.has_components; ++side) {
      const double sign = side == 0 ? -1 : 1;
      std::optional<std::size_t> outermost;
      for (std::size_t k = 0; k < atoms.size() && sides[side][row] > 0; ++k) {
        const double best = outermost ? sign * atoms[*outermost].value[row] : -infinity;
        if (sign * compared[k].value[row] > best) outermost = k;
      }
      if (!outermost) continue;
      atoms[*outermost].mass[row] = sides[side][row];
      (side == 0 ? lower_ : upper_)[row] = atoms[*outermost].value[row];
    }
  }
  return integrate(function_, atoms, lower_, upper_, bulks_, rng, result_);
}

}  // namespace mixwell::prediction
