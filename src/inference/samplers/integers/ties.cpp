#include "inference/samplers/integers/ties.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <queue>
#include <utility>

#include "inference/samplers/integers/variables.hpp"
#include "mixwell/error.hpp"
#include "mixwell/interrupt.hpp"
#include "numerics/shuffle.hpp"

namespace mixwell::samplers {
namespace {

// Falls of the log density: one that a chain seldom takes, so that a soft constraint counts as
// broken too, and one that leaves a state without weight.
constexpr double steep_fall = 5;
constexpr double negligible_fall = 10;

// Each further factor that has to be mended makes a tie this much less plausible, which favours
// short ties and still follows a long chain of forced changes.
constexpr double cost_of_mending = 1.5;
// The same for a change that mends nothing by itself. A start is more likely to need one long
// stride than many changes.
constexpr double cost_of_adding = 2;
constexpr double cost_of_adding_at_start = 16;

// A tie in each of several directions, since one that moves every integer may not reach every
// state.
constexpr std::size_t wanted_neighbours = 3;

// In operations, and in evaluations at the least: the search for any other possible state, and
// then for better ones.
constexpr double hard_operations = 1e8;
constexpr std::size_t hard_evaluations = 2000;
constexpr double soft_operations = 2e6;
constexpr std::size_t soft_evaluations = 100;
// Of the search itself, for each evaluation.
constexpr double overhead_operations = 300;

// How far the reals are thrown, or a tenth as far, to see whether they hold an integer in place.
constexpr double reach_of_reals = 20;
constexpr int tries_of_reals = 16;

class SingleFactor final : public Factors {
 public:
  explicit SingleFactor(const Target& target) : workspace_(target.workspace()), scopes_(1) {
    for (const Integer& integer : target.discrete().integers()) {
      scopes_[0].push_back(integer.coordinate);
    }
  }

  [[nodiscard]] std::span<const std::vector<std::size_t>> scopes() const override {
    return scopes_;
  }

  Values evaluate(Values point) override {
    try {
      value_ = workspace_->log_density(point);
    } catch (const InputError&) {
      value_ = -HUGE_VAL;  // no chain has come here, so it is no fault of the run
    }
    return {&value_, 1};
  }

 private:
  std::unique_ptr<Workspace> workspace_;
  std::vector<std::vector<std::size_t>> scopes_;
  double value_ = 0;
};

double total(Values factors) {
  const double sum = std::reduce(factors.begin(), factors.end());
  return std::isfinite(sum) ? sum : -HUGE_VAL;
}

bool are_parallel(const Tie& a, const Tie& b) {
  return std::ranges::equal(a, b, [&](const Change& x, const Change& y) {
    return x.coordinate == y.coordinate && x.step * b[0].step == y.step * a[0].step;
  });
}

}  // namespace

// Sets of changes to a point, tried from the cheapest. The nth child of a node costs n times as
// much as the node, so that long strides and large sets both come in time.
class TieSearch::Tree {
 public:
  struct Trial {
    Tie tie;
    Values factors;
  };

  Tree(TieSearch& owner, Graph& graph, Values point)
      : owner_(owner), graph_(graph), point_(point.begin(), point.end()) {}

  // The first change is to this integer, or to any of this factor's.
  void begin_with_integer(std::size_t coordinate) {
    add({.members = &(scopes_[no_factor] = {coordinate})});
  }
  void begin_with_factor(std::size_t factor) {
    add({.factor = factor, .members = &members_of(factor)});
  }

  // Null once every change has been tried.
  const Trial* next() {
    while (!queue_.empty()) {
      parent_ = queue_.top().second;
      queue_.pop();
      if ((parent_ == 0 && is_root_closed_) || !advance(nodes_[parent_])) continue;
      enqueue(parent_);
      for (const Change& change : trial_.tie) point_[change.coordinate] += change.step;
      trial_.factors = owner_.evaluate(graph_, point_);
      for (const Change& change : trial_.tie) point_[change.coordinate] -= change.step;
      return &trial_;
    }
    return nullptr;
  }

  // Later trials add to the last one, by changing the integers of one of the factors that it broke.
  void go_on_mending(std::span<const std::size_t> broken, double cost_if_unmended) {
    Node& parent = nodes_[parent_];
    Node child{.parent = parent_, .change = trial_.tie.back(), .factor = parent.factor};
    if (std::ranges::count(broken, parent.factor) > 0) {
      // Its members are taken in order, so that each set is tried once.
      child.first_slot = (parent.slot - 1) / 2 * 2 + 2;
      child.cost = parent.cost * parent.children * cost_if_unmended;
    } else {
      child.factor = std::ranges::min(broken, {}, [&](std::size_t f) { return scope(f).size(); });
      child.cost =
          parent.cost * (parent_ == 0 ? parent.children : cost_of_mending * ++parent.mended);
    }
    child.members = &members_of(child.factor);
    if (child.first_slot < 2 * child.members->size()) add(child);
  }

  // The integer that the last trial changed goes no further that way.
  void stop_at_last_change() {
    const auto [coordinate, step] = trial_.tie.back();
    Integer& range = range_of(coordinate);
    (step > 0 ? range.upper : range.lower) = point_[coordinate] + step - std::copysign(1, step);
  }

  // Whether the last trial leaves a factor some integer to change.
  [[nodiscard]] bool can_mend(std::size_t factor) const {
    return std::ranges::any_of(scope(factor), [&](std::size_t c) { return !is_changed(c); });
  }

  // No further first change is tried.
  void close_root() { is_root_closed_ = true; }
  [[nodiscard]] bool is_exhausted() const { return queue_.empty(); }

  void hold(std::size_t coordinate) {
    range_of(coordinate).lower = range_of(coordinate).upper = point_[coordinate];
  }

 private:
  static constexpr std::size_t no_factor = ~std::size_t{0};

  // A set of changes. Its children each add a step of `stride` to one member of a broken factor: a
  // slot is a member and a sign.
  struct Node {
    std::size_t parent = 0;
    Change change{};
    std::size_t factor = no_factor;
    const std::vector<std::size_t>* members = nullptr;
    std::size_t first_slot = 0, slot = 0;
    double sign = 1, stride = 1;
    bool fits_stride = false;
    double cost = 1, children = 0, mended = 0;
  };

  [[nodiscard]] const std::vector<std::size_t>& scope(std::size_t factor) const {
    return graph_.factors->scopes()[factor];
  }

  [[nodiscard]] bool is_changed(std::size_t coordinate) const {
    return std::ranges::count(trial_.tie, coordinate, &Change::coordinate) > 0;
  }

  Integer& range_of(std::size_t coordinate) {
    const auto [entry, is_new] = ranges_.try_emplace(coordinate);
    if (is_new) entry->second = within_limits(*integer_at(owner_.target_, coordinate));
    return entry->second;
  }

  const std::vector<std::size_t>& members_of(std::size_t factor) {
    const auto [entry, is_new] = scopes_.try_emplace(factor);
    if (is_new) numerics::shuffle(entry->second = scope(factor), owner_.rng_);
    return entry->second;
  }

  void add(Node node) {
    node.slot = node.first_slot;
    node.sign = owner_.rng_.below(2) == 0 ? 1 : -1;
    nodes_.push_back(node);
    enqueue(nodes_.size() - 1);
  }

  void enqueue(std::size_t node) {
    queue_.emplace(nodes_[node].cost * (nodes_[node].children + 1), node);
  }

  // Makes the node's next child the trial. False if it has no more.
  bool advance(Node& node) {
    trial_.tie.clear();
    for (const Node* at = &node; at != nodes_.data(); at = &nodes_[at->parent]) {
      trial_.tie.push_back(at->change);
    }
    while (true) {
      if (node.slot == 2 * node.members->size()) {
        if (!std::exchange(node.fits_stride, false)) return false;
        node.slot = node.first_slot;
        ++node.stride;
      }
      const std::size_t coordinate = (*node.members)[node.slot / 2];
      const double step = node.stride * (node.slot++ % 2 == 0 ? node.sign : -node.sign);
      if (is_changed(coordinate)) continue;
      if (!is_within_bounds(range_of(coordinate), point_[coordinate] + step)) continue;
      trial_.tie.push_back({coordinate, step});
      node.fits_stride = true;
      ++node.children;
      return true;
    }
  }

  using Entry = std::pair<double, std::size_t>;

  TieSearch& owner_;
  Graph& graph_;
  std::vector<double> point_;
  // The root comes first.
  std::vector<Node> nodes_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
  // Each in an order of this tree's own, so that searches differ.
  std::map<std::size_t, std::vector<std::size_t>> scopes_;
  std::map<std::size_t, Integer> ranges_;
  Trial trial_;
  std::size_t parent_ = 0;
  bool is_root_closed_ = false;
};

TieSearch::TieSearch(const Target& target, Rng& rng)
    : target_(target), rng_(rng), whole_(graph_of(std::make_unique<SingleFactor>(target))) {}

TieSearch::Graph TieSearch::graph_of(std::unique_ptr<Factors> factors) const {
  Graph graph{std::move(factors), std::vector<std::vector<std::size_t>>(target_.dimension())};
  for (std::size_t f = 0; const std::vector<std::size_t>& scope : graph.factors->scopes()) {
    for (const std::size_t coordinate : scope) graph.factors_holding[coordinate].push_back(f);
    ++f;
  }
  return graph;
}

TieSearch::Graph& TieSearch::fine_graph() {
  if (fine_) return *fine_;
  const std::unique_ptr<Conditionals> conditionals = target_.discrete().conditionals();
  std::unique_ptr<Factors> factors = conditionals ? conditionals->factors() : nullptr;
  return fine_.emplace(
      graph_of(factors ? std::move(factors) : std::make_unique<SingleFactor>(target_)));
}

Values TieSearch::evaluate(Graph& graph, Values point) {
  check_stop();
  ++evaluations_;
  return graph.factors->evaluate(point);
}

std::size_t TieSearch::allowance(double operations, std::size_t least) const {
  const double each = target_.gradient_operations() + overhead_operations;
  return std::max(least, static_cast<std::size_t>(operations / each));
}

Neighbourhood TieSearch::around(Values point, const Integer& integer) {
  Neighbourhood found;
  const double height = total(evaluate(whole_, point));
  bool meets_constraint = false;
  std::vector<double> moved(point.begin(), point.end());
  for (const double step : {-1, 1}) {
    moved[integer.coordinate] = point[integer.coordinate] + step;
    if (!is_within_bounds(integer, moved[integer.coordinate])) continue;
    const double there = total(evaluate(whole_, moved));
    if (there > height - steep_fall) return {.has_alternative = true};
    meets_constraint |= std::isinf(there);
  }

  Graph& graph = meets_constraint ? fine_graph() : whole_;
  const Values at_point = evaluate(graph, point);
  const std::vector<double> before(at_point.begin(), at_point.end());
  const double total_before = total(before);
  const std::size_t first = evaluations_;
  std::size_t limit = first + allowance(hard_operations, hard_evaluations);
  Tree tree(*this, graph, point);
  tree.begin_with_integer(integer.coordinate);
  std::vector<std::size_t> broken;
  while (evaluations_ < limit && found.neighbours.size() < wanted_neighbours) {
    const Tree::Trial* trial = tree.next();
    if (trial == nullptr) break;
    const double log_ratio = total(trial->factors) - total_before;
    if (std::isfinite(log_ratio) && !std::exchange(found.has_alternative, true)) {
      const std::size_t spent = evaluations_ - first;
      limit =
          std::min(limit, evaluations_ + 3 * spent + allowance(soft_operations, soft_evaluations));
    }
    const bool is_plain =
        trial->tie.size() == 1 && (has_few_values(integer) || std::abs(trial->tie[0].step) == 1);
    if (log_ratio > -negligible_fall && !is_plain) {
      Tie tie = trial->tie;
      std::ranges::sort(tie);
      const auto is_same = [&](const auto& known) { return are_parallel(known.tie, tie); };
      if (std::ranges::none_of(found.neighbours, is_same)) {
        found.neighbours.push_back({std::move(tie), log_ratio});
      }
    }
    if (log_ratio > -steep_fall) continue;

    broken.clear();
    bool is_hopeless = false;
    for (const Change& change : trial->tie) {
      for (const std::size_t f : graph.factors_holding[change.coordinate]) {
        const double fall = before[f] - total(trial->factors.subspan(f, 1));
        if (fall < steep_fall) continue;
        if (tree.can_mend(f)) {
          broken.push_back(f);
        } else if (fall > negligible_fall) {
          is_hopeless = true;
          // Its own prior or likelihood has fallen away, and is taken to fall further.
          if (std::isfinite(fall) && graph.factors->scopes()[f].size() == 1) {
            tree.stop_at_last_change();
          }
        }
      }
    }
    if (!is_hopeless && !broken.empty()) tree.go_on_mending(broken, cost_of_adding);
    // An integer with no bound has no end of strides, but what those so far broke can be settled.
    if (4 * (limit - evaluations_) < limit - first && !found.has_alternative) tree.close_root();
  }
  found.is_exhausted = tree.is_exhausted();
  return found;
}

// One broken factor at a time, whatever else that breaks: a fault travels until it meets another.
bool TieSearch::mend(MutableValues point, double effort, std::optional<std::size_t> held) {
  if (std::isfinite(total(evaluate(whole_, point)))) return true;
  Graph& graph = fine_graph();
  const std::size_t limit = evaluations_ + allowance(effort * hard_operations, hard_evaluations);
  while (evaluations_ < limit) {
    std::vector<std::size_t> broken;
    for (std::size_t f = 0; const double factor : evaluate(graph, point)) {
      if (!std::isfinite(factor)) broken.push_back(f);
      ++f;
    }
    if (broken.empty()) return std::isfinite(total(evaluate(whole_, point)));
    const std::size_t chosen = broken[rng_.below(broken.size())];
    Tree tree(*this, graph, point);
    if (held) tree.hold(*held);
    tree.begin_with_factor(chosen);
    const Tree::Trial* trial = tree.next();
    for (; trial != nullptr && !std::isfinite(trial->factors[chosen]); trial = tree.next()) {
      if (evaluations_ >= limit) return false;
      tree.go_on_mending({&chosen, 1}, cost_of_adding_at_start);
    }
    if (trial == nullptr) return false;
    for (const Change& change : trial->tie) point[change.coordinate] += change.step;
  }
  return false;
}

bool TieSearch::is_held_by_reals(Values point, const Integer& integer) {
  if (target_.discrete().integers().size() == point.size()) return false;
  Graph& graph = fine_graph();
  std::vector<double> moved(point.begin(), point.end());
  for (int attempt = 0; attempt < tries_of_reals; ++attempt) {
    moved[integer.coordinate] = point[integer.coordinate] + (attempt % 2 == 0 ? 1 : -1);
    if (!is_within_bounds(integer, moved[integer.coordinate])) continue;
    const double reach = attempt % 4 < 2 ? reach_of_reals / 10 : reach_of_reals;
    for (std::size_t i = 0; i < point.size(); ++i) {
      if (integer_at(target_, i) == nullptr) moved[i] = point[i] + reach * (2 * rng_.uniform() - 1);
    }
    const Values factors = evaluate(graph, moved);
    const auto is_finite = [&](std::size_t f) { return std::isfinite(factors[f]); };
    if (std::ranges::all_of(graph.factors_holding[integer.coordinate], is_finite)) return true;
  }
  return false;
}

}  // namespace mixwell::samplers
