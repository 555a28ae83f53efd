#include "compiler/device/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "compiler/device/source.hpp"

namespace mixwell::device {
namespace {

using namespace ir;

// Enough to hide the latency of memory on the largest GPUs. Beyond them, an item takes several
// rows, which spreads the cost of adding up its totals.
constexpr std::int64_t wanted_items = 1 << 17;
constexpr std::int64_t usual_item_rows = 8;
// For all items of a chain together.
constexpr std::int64_t most_scratch = 1 << 25;

std::int64_t rounded_up(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

class TripPlanner {
 public:
  TripPlanner(const Function& function, const Usage& usage, std::span<const Outline> loops)
      : function_(function), usage_(usage), loops_(loops) {}

  TripPlan run() {
    find_scalars();
    find_places();
    lay_out();
    const std::int64_t lasting_words = plan_.words;
    bool follows_checks = false;
    for (const Outline& outline : loops_) {
      add_stage(outline, lasting_words, follows_checks);
      follows_checks = follows_checks || outline.has_checks;
    }
    return std::move(plan_);
  }

 private:
  void find_scalars() {
    std::set<Id> scalars;
    for (const Outline& outline : loops_)
      scalars.insert(outline.scalars.begin(), outline.scalars.end());
    for (const Id id : scalars)
      (function_[id].type == Type::Real ? plan_.reals : plan_.integers).push_back(id);
    for (const auto* ids : {&plan_.reals, &plan_.integers}) {
      for (const Id id : *ids) words_[id] = plan_.words++;
    }
  }

  [[nodiscard]] bool is_on_trip(Id id) const {
    return std::ranges::any_of(loops_,
                               [&](const Outline& each) { return usage_.contains(each.loop, id); });
  }

  [[nodiscard]] bool is_local(Id buffer) const {
    return function_[buffer].op == Op::Alloc &&
           function_[buffer].region == function_[loops_[0].loop].region;
  }

  // It holds nothing yet but its fill.
  [[nodiscard]] bool is_fresh(Id buffer) const {
    return is_local(buffer) && std::ranges::all_of(usage_.users(buffer), [&](Id user) {
             return is_on_trip(user) || usage_.position(user) > usage_.end(loops_.back().loop);
           });
  }

  [[nodiscard]] bool is_read_later(Id buffer) const {
    return !is_local(buffer) || std::ranges::any_of(usage_.readers(buffer), [&](Id reader) {
      return !is_on_trip(reader) && usage_.position(reader) > usage_.position(loops_[0].loop);
    });
  }

  // Accesses that overlap share a place.
  void find_places() {
    std::vector<Outline::Access> accesses;
    for (const Outline& outline : loops_)
      accesses.insert(accesses.end(), outline.accesses.begin(), outline.accesses.end());
    std::erase_if(accesses, [](const Outline::Access& each) { return each.elements.size() == 0; });
    std::ranges::stable_sort(accesses, {}, [](const Outline::Access& each) {
      return std::pair(each.buffer, each.elements.begin);
    });
    for (auto next = accesses.begin(); next != accesses.end();) {
      Place place{.buffer = next->buffer, .elements = next->elements, .is_sum = true};
      bool is_written = false;
      for (; next != accesses.end() && next->buffer == place.buffer &&
             next->elements.begin < place.elements.end;
           ++next) {
        const Op op = function_[next->node].op;
        place.elements.end = std::max(place.elements.end, next->elements.end);
        place.is_sum = place.is_sum && op == Op::Accumulate;
        is_written = is_written || op != Op::Load;
      }
      place.goes_out = !place.is_sum && !is_fresh(place.buffer);
      place.comes_back = is_written && is_read_later(place.buffer);
      plan_.places.push_back(place);
    }
  }

  void fill(std::int64_t count, Word value) {
    std::vector<TripPlan::Fill>& fills = plan_.fills;
    if (fills.empty() || fills.back().words.end != plan_.words ||
        fills.back().value.integer != value.integer)
      fills.push_back({{plan_.words, plan_.words}, value});
    fills.back().words.end += count;
  }

  void lay_out_those(bool go_out, bool come_back) {
    for (const Place& found : plan_.places) {
      if (found.goes_out != go_out || found.comes_back != come_back) continue;
      const Node& buffer = function_[found.buffer];
      const Fill kind = found.is_sum ? Fill::Zero : buffer.fill;
      if (!go_out && kind != Fill::Nothing)
        fill(found.elements.size(), fill_value(kind, buffer.type));
      laid_out_.emplace_back(found).first_word = plan_.words;
      plan_.words += found.elements.size();
    }
  }

  void lay_out() {
    lay_out_those(true, false);
    plan_.returned.begin = plan_.words;
    lay_out_those(true, true);
    plan_.sent = {0, plan_.words};
    plan_.failures = plan_.words;
    fill(2, {});
    plan_.words += 2;
    lay_out_those(false, true);
    plan_.returned.end = plan_.words;
    lay_out_those(false, false);
    plan_.places = std::move(laid_out_);
  }

  // The word at which the access's buffer would begin. An access that has no place is never made.
  [[nodiscard]] std::int64_t origin_of(const Outline::Access& access) const {
    for (const Place& place : plan_.places) {
      if (place.buffer == access.buffer && place.elements.begin <= access.elements.begin &&
          access.elements.begin < place.elements.end)
        return place.first_word - place.elements.begin;
    }
    return 0;
  }

  static std::int64_t item_rows_of(const Outline& outline) {
    const std::int64_t usual = std::min(outline.rows / wanted_items + 1, usual_item_rows);
    return std::max(usual, rounded_up(outline.rows * outline.scratch_words, most_scratch));
  }

  // Each group leaves a term for each word of each total.
  void add_totals(const Outline& outline, KernelLayout& layout, std::vector<Position>& targets) {
    std::map<std::pair<std::int64_t, std::int64_t>, std::size_t> known;
    const auto total_for = [&](std::int64_t word, std::int64_t size) {
      const auto [entry, is_new] = known.emplace(std::pair(word, size), layout.totals.size());
      if (!is_new) return entry->second;
      layout.totals.push_back(size);
      for (std::int64_t k = 0; k < size; ++k)
        targets.insert(targets.end(), layout.groups, static_cast<Position>(word + k));
      return entry->second;
    };
    if (outline.has_checks) total_for(plan_.failures, 2);
    for (const Outline::Access& access : outline.accesses) {
      if (access.way != Outline::Way::Total) continue;
      layout.total_of[access.node] =
          total_for(origin_of(access) + access.elements.begin, access.elements.size());
    }
  }

  void add_stage(const Outline& outline, std::int64_t first_term, bool follows_checks) {
    KernelLayout layout{.name = fmt::format("loop_{}", outline.loop),
                        .item_rows = item_rows_of(outline),
                        .first_term = first_term,
                        .words = words_};
    layout.groups = rounded_up(outline.rows, layout.item_rows * group_items);
    if (follows_checks) layout.earlier_failures = plan_.failures;
    std::vector<Position> targets;
    add_totals(outline, layout, targets);
    for (const Outline::Access& access : outline.accesses) {
      const bool scatters = access.way == Outline::Way::Scatter;
      layout.words[access.node] = scatters ? first_term + std::ssize(targets) : origin_of(access);
      if (scatters) add_targets(function_, usage_, outline, access, origin_of(access), targets);
    }

    TripPlan::Stage stage{layout.name, layout.groups * group_items, {}, {}};
    std::int64_t spare = first_term + std::ssize(targets);
    stage.sums = plan_segments(targets, first_term, spare);
    layout.first_scratch = spare;
    plan_.words = std::max(plan_.words, spare + stage.items * outline.scratch_words);
    for (const Id table : outline.tables)
      stage.tables.push_back(std::get<std::shared_ptr<const Table>>(function_[table].payload));
    plan_.stages.push_back(std::move(stage));
    plan_.source += kernel_source(function_, outline, layout);
  }

  const Function& function_;
  const Usage& usage_;
  std::span<const Outline> loops_;
  TripPlan plan_;
  std::vector<Place> laid_out_;
  std::map<Id, std::int64_t> words_;  // of the scalars
};

}  // namespace

TripPlan plan_trip(const Function& function, const Usage& usage, std::span<const Outline> loops) {
  return TripPlanner(function, usage, loops).run();
}

}  // namespace mixwell::device
