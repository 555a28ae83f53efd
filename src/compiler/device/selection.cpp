#include "compiler/device/selection.hpp"

#include <algorithm>
#include <set>

#include "compiler/device/costs.hpp"

namespace mixwell::device {
namespace {

using namespace ir;

// A light loop joins the heavy ones if that keeps so long an array from the bus.
constexpr std::int64_t long_array = 1 << 14;

class Selector {
 public:
  Selector(const Function& function, const Usage& usage, bool is_forced)
      : function_(function), usage_(usage), is_forced_(is_forced) {}

  Selection run() {
    select_in(root);
    return std::move(made_);
  }

 private:
  using Outlines = std::map<Id, Outline>;

  [[nodiscard]] double work_of(Id loop) const {
    return expected_count(function_, loop) * expected_cost(function_, function_[loop].body);
  }

  void add_place(Id id) {
    const Node& node = function_[id];
    const auto has_table = [&](Id user) {
      return std::ranges::any_of(function_[user].operands,
                                 [&](Id operand) { return function_[operand].op == Op::Table; });
    };
    const Id count = is_call(node.op) ? call_arrays(node)[0].rows : node[0];
    made_.places[id] = {
        .line = node.line,
        .rows = node.op == Op::While ? 0 : function_.integer(count).value_or(0),
        .reads_data = is_call(node.op) ? has_table(id) : function_.any_inside(id, has_table),
        .reason = is_call(node.op) ? "it calls " + node.get<runtime::Operation>().name() : ""};
  }

  Outlines able_in(RegionId region) {
    Outlines able;
    for (const Id id : function_.in(region)) {
      const Op op = function_[id].op;
      if (!is_loop(op) && (!is_call(op) || function_[id].operands.empty())) continue;
      add_place(id);
      if (is_call(op)) continue;
      std::string& reason = made_.places[id].reason;
      const bool is_light = work_of(id) < least_work;
      reason = is_light ? "it is too small to gain" : "it has too few rows to fill a device";
      if (!is_forced_ && expected_count(function_, id) < least_rows) continue;
      auto outline = outline_of(function_, usage_, id);
      if (auto* found = std::get_if<Outline>(&outline)) {
        able.emplace(id, std::move(*found));
      } else if (is_forced_ || !is_light) {
        reason = std::get<std::string>(outline);
      }
    }
    return able;
  }

  // Those of arrays that the processor needs too.
  [[nodiscard]] double words_moved(const Outline& outline, const Outlines& able) const {
    const RegionId region = function_[outline.loop].region;
    std::set<std::tuple<Id, std::int64_t, std::int64_t>> stretches;
    for (const auto& [node, buffer, elements, way] : outline.accesses)
      stretches.emplace(buffer, elements.begin, elements.size());
    double words = 0;
    for (const auto& [buffer, begin, size] : stretches) {
      const bool stays = function_[buffer].op == Op::Alloc &&
                         std::ranges::all_of(usage_.users(buffer), [&](Id user) {
                           return able.contains(function_.ancestor_in(region, user));
                         });
      if (!stays) words += static_cast<double>(size);
    }
    return words;
  }

  // It stands between two chosen loops and shares an array with each, or shares a long one.
  [[nodiscard]] bool is_companion(const Outline& outline) const {
    const RegionId region = function_[outline.loop].region;
    std::set<bool> sides;
    for (const Outline::Access& access : outline.accesses) {
      if (function_[access.buffer].op != Op::Alloc) continue;
      for (const Id user : usage_.users(access.buffer)) {
        if (!made_.chosen.contains(function_.ancestor_in(region, user))) continue;
        if (access.elements.size() >= long_array) return true;
        sides.insert(usage_.position(user) < usage_.position(outline.loop));
      }
    }
    return sides.size() == 2;
  }

  void choose_among(const Outlines& able) {
    std::vector<const Outline*> others;
    for (const auto& [id, outline] : able) {
      const double work = work_of(id);
      if (is_forced_ ||
          work >= std::max(least_work, work_for_each_word * words_moved(outline, able))) {
        made_.chosen.emplace(id, outline);
        continue;
      }
      others.push_back(&outline);
      if (work >= least_work) made_.places[id].reason = "it would move more than it computes";
    }
    const auto joins = [&](const Outline* outline) {
      return is_companion(*outline) && made_.chosen.emplace(outline->loop, *outline).second;
    };
    while (std::erase_if(others, joins) > 0) {
    }
  }

  void select_in(RegionId region) {
    choose_among(able_in(region));
    for (const Id id : function_.in(region)) {
      const Node& node = function_[id];
      if (made_.chosen.contains(id)) {
        made_.places[id].reason.clear();
      } else if (node.op == Op::If) {
        select_in(node.body);
        select_in(node.otherwise);
      } else if (is_loop(node.op) &&
                 (is_forced_ || expected_cost(function_, node.body) >= least_work)) {
        select_in(node.body);
      }
    }
  }

  const Function& function_;
  const Usage& usage_;
  bool is_forced_;
  Selection made_;
};

}  // namespace

Selection select_loops(const Function& function, const Usage& usage, bool is_forced) {
  return Selector(function, usage, is_forced).run();
}

}  // namespace mixwell::device
