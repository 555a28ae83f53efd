#include "compiler/device/segments.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace mixwell::device {
namespace {

using namespace ir;

// A team has an item for about so many terms, up to a whole group.
constexpr std::uint32_t usual_item_terms = 8;
// A longer sum is cut into pieces, so that no team holds up the launch.
constexpr std::uint32_t longest_segment = 64 * group_items;

// Large teams come first, so that each starts at a multiple of its size.
std::vector<Share> deal_out(std::vector<Share> segments) {
  for (Share& segment : segments) {
    const std::uint32_t wanted = std::bit_ceil((segment.end - segment.first) / usual_item_terms);
    segment.team = std::min<std::uint32_t>(wanted, group_items);
  }
  std::ranges::stable_sort(segments, std::greater{}, &Share::team);
  std::vector<Share> shares;
  for (Share share : segments) {
    for (int rank = 0; rank < share.team; ++rank, ++share.first) shares.push_back(share);
  }
  shares.resize((shares.size() + group_items - 1) / group_items * group_items);
  return shares;
}

// Runs the nodes of an index.
class IndexRunner {
 public:
  IndexRunner(const Function& function, std::vector<Id> recipe)
      : function_(function), recipe_(std::move(recipe)), values_(function.nodes.size()) {
    for (const Id id : recipe_) {
      if (function[id].op == Op::Constant) values_[id] = function[id].value();
    }
    std::erase_if(recipe_, [&](Id id) {
      return function[id].op == Op::Constant || function[id].op == Op::For;
    });
  }

  void set(Id loop, std::int64_t step) { values_[loop].integer = step; }

  // At a step that the program would not take, the result may be anything.
  std::int64_t value_of(Id index) {
    for (const Id id : recipe_) {
      const Node& node = function_[id];
      if (node.op == Op::Load) {
        const Words& entries = function_[node[0]].get<Table>().values;
        const auto at = static_cast<std::size_t>(values_[node[1]].integer);
        values_[id] = at < entries.size() ? entries[at] : Word{};
      } else {
        values_[id] = evaluate(node.op, function_[node[0]].type, values_[node[0]],
                               values_[node[node.operands.size() > 1 ? 1 : 0]],
                               values_[node.operands.back()]);
      }
    }
    return values_[index].integer;
  }

 private:
  const Function& function_;
  std::vector<Id> recipe_;
  std::vector<Word> values_;
};

}  // namespace

std::vector<Segments> plan_segments(std::span<const Position> targets, std::int64_t first,
                                    std::int64_t& spare) {
  // Every target lies before the terms.
  std::vector<std::uint32_t> starts(first + 1);
  for (const Position target : targets) {
    if (target != nowhere) ++starts[target + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  if (starts.back() == 0) return {};
  std::vector<Position> order(starts.back());
  std::vector<std::uint32_t> next = starts;
  for (std::size_t k = 0; k < targets.size(); ++k) {
    if (targets[k] != nowhere) order[next[targets[k]]++] = first + k;
  }

  std::vector<Share> segments;
  std::vector<Position> later_targets;
  const std::int64_t later_first = spare;
  for (Position target = 0; target < first; ++target) {
    const std::uint32_t end = starts[target + 1];
    const bool is_whole = end - starts[target] <= longest_segment;
    for (std::uint32_t at = starts[target]; at < end; at += longest_segment) {
      segments.push_back({.first = at,
                          .end = std::min(at + longest_segment, end),
                          .target = is_whole ? target : static_cast<Position>(spare++),
                          .adds = is_whole});
      if (!is_whole) later_targets.push_back(target);
    }
  }
  std::vector<Segments> launches;
  if (!later_targets.empty()) launches = plan_segments(later_targets, later_first, spare);
  launches.insert(launches.begin(), {deal_out(std::move(segments)), std::move(order)});
  return launches;
}

void add_targets(const Function& function, const Usage& usage, const Outline& outline,
                 const Outline::Access& scatter, std::int64_t origin,
                 std::vector<Position>& targets) {
  IndexRunner runner(function, index_recipe(function, usage, outline.loop, scatter.node));
  const std::vector<Id> loops = loops_between(function, outline.loop, scatter.node);
  const std::int64_t terms = terms_in_a_row(function, outline.loop, scatter.node);
  for (std::int64_t term = 0; term < terms; ++term) {
    std::int64_t rest = term;
    for (const Id inner : loops) {
      const std::int64_t bound = bound_of(function, function[inner][0]);
      runner.set(inner, rest % bound);
      rest /= bound;
    }
    for (std::int64_t row = 0; row < outline.rows; ++row) {
      runner.set(outline.loop, row);
      const std::int64_t element = runner.value_of(function[scatter.node][1]);
      const bool is_inside = element >= scatter.elements.begin && element < scatter.elements.end;
      targets.push_back(is_inside ? origin + element : nowhere);
    }
  }
}

}  // namespace mixwell::device
