#include "compiler/device/outline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/device/source.hpp"
#include "compiler/passes/footprint.hpp"

namespace mixwell::device {
namespace {

using namespace ir;
using Way = Outline::Way;

// Nothing can stop a kernel, so a row must be known to be short.
constexpr double most_row_steps = 1 << 20;
constexpr std::int64_t most_scratch_words = 1 << 16;
// Each is an argument of the kernel, and OpenCL promises room for 128.
constexpr std::size_t most_tables = 120;
// So few totals fit in registers or near them. A longer array of them pays only if a row adds to
// much of it, or if there is no other way.
constexpr std::int64_t few_totals = 8;
constexpr std::int64_t most_totals = 512;
// Positions on the device have 32 bits.
constexpr double most_terms = 1 << 30;
// Terms take memory, so a row may leave more than a few only if the rows are few.
constexpr std::int64_t few_terms_in_a_row = 64;
constexpr double few_terms = 1 << 24;

// Empty if there is none.
std::string obstacle_in(const Function& function, const Node& node) {
  if (node.op == Op::While) return "it holds a loop of unknown length";
  if (node.op == Op::Push || node.op == Op::Pop)
    return "what it keeps for the gradient has no fixed size";
  if (node.op == Op::Reserve || node.op == Op::Size) return "it holds an array of unknown size";
  if (is_call(node.op)) return "it calls " + node.get<runtime::Operation>().name();
  if (acts_on_machine(node.op)) return "it prints";
  if (!is_pure(node.op) || has_device_form(function, node)) return "";
  return fmt::format("it calls {}", node.op == Op::External
                                        ? node.get<runtime::ScalarFunction>().name
                                        : info(node.op).name);
}

Span elements_of(const Function& function, const Node& access, std::int64_t size) {
  const Range index = function[access[1]].range;
  const auto clamped = [&](double position) {
    return static_cast<std::int64_t>(std::clamp(position, 0.0, static_cast<double>(size)));
  };
  return {clamped(index.low), clamped(std::max(index.low, index.high + 1))};
}

class Outliner {
 public:
  Outliner(const Function& function, const Usage& usage, Id loop, std::int64_t rows)
      : function_(function), usage_(usage), made_{loop, rows} {}

  std::variant<Outline, std::string> run() {
    for (const auto step : {&Outliner::inspect_nodes, &Outliner::capture, &Outliner::plan_sums}) {
      if (std::string reason = (this->*step)(); !reason.empty()) return reason;
    }
    return std::move(made_);
  }

 private:
  std::string inspect_nodes() {
    std::string reason;
    function_.walk_inside(made_.loop, [&](Id id) {
      const Node& node = function_[id];
      if (reason.empty()) reason = obstacle_in(function_, node);
      if (node.op == Op::Check) made_.has_checks = true;
      if (node.op == Op::Alloc && bound_of(function_, node[0]) > most_private_words)
        made_.scratch_words += bound_of(function_, node[0]);
    });
    if (!reason.empty()) return reason;
    if (most_steps(function_, function_[made_.loop].body, most_row_steps + 1) > most_row_steps)
      return "a row may take very many steps";
    return made_.scratch_words > most_scratch_words ? "a row may need much memory" : "";
  }

  std::string capture() {
    for (const Id id : usage_.taken_from_outside({&made_.loop, 1})) {
      const Op op = function_[id].op;
      if (op == Op::Constant) continue;
      if (op == Op::Table || !is_buffer(op)) {
        (op == Op::Table ? made_.tables : made_.scalars).push_back(id);
        continue;
      }
      const std::optional<std::int64_t> size = function_.buffer_size(id);
      if (!size || usage_.is_reserved(id)) return "it uses an array of unknown size";
      for (const Id user : usage_.users(id)) {
        if (usage_.contains(made_.loop, user))
          made_.accesses.push_back({user, id, elements_of(function_, function_[user], *size)});
      }
    }
    return made_.tables.size() > most_tables ? "it reads too many columns" : "";
  }

  std::string plan_sums() {
    constexpr const char* in_order = "its rows depend on each other";
    const auto footprints = passes::footprints_of(function_, usage_, made_.loop);
    if (!footprints) return in_order;
    std::set<Id> shared;
    bool may_collide = false;
    for (const passes::Footprint& footprint : *footprints) {
      if (footprint.is_independent) continue;
      may_collide = may_collide || !footprint.is_sum;
      if (footprint.is_sum) shared.insert(footprint.users.begin(), footprint.users.end());
    }
    if (may_collide && !passes::do_iterations_keep_apart(function_, usage_, made_.loop))
      return in_order;
    for (Outline::Access& access : made_.accesses) {
      if (!shared.contains(access.node) || access.elements.size() == 0) continue;
      if (std::string reason = choose_way(access); !reason.empty()) return reason;
    }
    return "";
  }

  std::string choose_way(Outline::Access& access) {
    const std::int64_t size = access.elements.size();
    const std::int64_t terms = terms_in_a_row(function_, made_.loop, access.node);
    const bool is_fixed = !index_recipe(function_, usage_, made_.loop, access.node).empty();
    const bool is_dense = 4 * terms >= size;
    const auto key = std::tuple(access.buffer, access.elements.begin, size);
    if (size <= few_totals || totals_.contains(key) ||
        ((is_dense || !is_fixed) && total_words_ + size <= most_totals)) {
      access.way = Way::Total;
      if (size > few_totals && totals_.insert(key).second) total_words_ += size;
      return "";
    }
    if (!is_fixed) return "it adds to elements that the data alone do not pick";
    access.way = Way::Scatter;
    row_terms_ += terms;
    const double all = static_cast<double>(row_terms_) * static_cast<double>(made_.rows);
    const bool are_many = all > most_terms || (row_terms_ > few_terms_in_a_row && all > few_terms);
    return are_many ? "its rows add to too many elements" : "";
  }

  const Function& function_;
  const Usage& usage_;
  Outline made_;
  std::set<std::tuple<Id, std::int64_t, std::int64_t>> totals_;
  std::int64_t total_words_ = 0;
  std::int64_t row_terms_ = 0;
};

}  // namespace

std::variant<Outline, std::string> outline_of(const Function& function, const Usage& usage,
                                              Id loop) {
  const Node& node = function[loop];
  const std::optional<std::int64_t> rows =
      node.op == Op::For ? function.integer(node[0]) : std::nullopt;
  if (!rows) return "its length is not fixed";
  return Outliner(function, usage, loop, *rows).run();
}

std::int64_t bound_of(const Function& function, Id number) {
  constexpr double beyond_any_memory = 1e12;
  return static_cast<std::int64_t>(std::clamp(function[number].range.high, 1.0, beyond_any_memory));
}

std::vector<Id> loops_between(const Function& function, Id outer, Id id) {
  std::vector<Id> loops;
  for (Id around = function.parent(id); around != outer; around = function.parent(around)) {
    if (is_loop(function[around].op)) loops.insert(loops.begin(), around);
  }
  return loops;
}

std::int64_t terms_in_a_row(const Function& function, Id loop, Id scatter) {
  std::int64_t terms = 1;
  for (const Id inner : loops_between(function, loop, scatter))
    terms *= bound_of(function, function[inner][0]);
  return terms;
}

std::vector<Id> index_recipe(const Function& function, const Usage& usage, Id loop, Id access) {
  std::map<int, Id> by_position;
  for (std::vector<Id> pending{function[access][1]}; !pending.empty();) {
    const Id id = pending.back();
    pending.pop_back();
    if (!by_position.emplace(usage.position(id), id).second) continue;
    const Node& node = function[id];
    if (node.op == Op::For && (id == loop || usage.contains(loop, id))) continue;
    if (node.op == Op::Load && function[node[0]].op == Op::Table) {
      pending.push_back(node[1]);
    } else if (is_pure(node.op) && node.type != Type::Real) {
      pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    } else {
      return {};
    }
    // A real may round differently on the device.
    if (node.type == Type::Real) return {};
  }
  std::vector<Id> recipe;
  for (const auto& [position, id] : by_position) recipe.push_back(id);
  return recipe;
}

}  // namespace mixwell::device
