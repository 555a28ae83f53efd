#include "compiler/passes/split_loops.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "compiler/ir/linear.hpp"
#include "compiler/passes/footprint.hpp"
#include "compiler/passes/streaming.hpp"
#include "compiler/runtime/data_products.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

// Work is counted in additions, of a whole vector where there are lanes: about 0.1 ns each. A part
// of this size loses 1% to being called.
constexpr double usual_part_work = 50'000;
constexpr double usual_body_nodes = 300;
constexpr double least_parts = 4;
constexpr double most_parts = 256;
// With fewer rounds than this, a loop inside is the better one to split.
constexpr std::int64_t few_rounds = 8;
// Each part has a copy of all of so short a sum, without a look at the data.
constexpr std::int64_t short_sum = 256;
// Of a load or an addition by an index in the data, which lanes do one by one.
constexpr double gather_work = 4;
// Zeroing and adding an element of a copy takes two to four additions, which even one thread pays.
// They may come to a tenth of the loop.
constexpr double work_for_each_copy = 40;
// Two of them fit in a small second-level cache: the one at hand, and the one being fetched.
constexpr double tile_words = 24 << 10;
// Shorter pieces of a matrix's columns are read too slowly.
constexpr std::int64_t least_product_rows = 256;
// With fewer parts than this, a product that stands alone keeps more threads busy.
constexpr std::int64_t least_product_parts = 8;

// Each part's copies lie together, on cache lines of their own.
void lay_out_copies(Partition& partition) {
  constexpr std::int64_t cache_line_words = 8;
  std::int64_t& words = partition.copied_words;
  for (std::int64_t part = 0; part < partition.parts; ++part) {
    for (Partition::Sum& sum : partition.sums) {
      sum.copy_starts.push_back(words);
      words += part > 0 ? sum.reach[part].size() : 0;
    }
    words += -words & (cache_line_words - 1);
  }
}

class Splitter {
 public:
  Splitter(Function& function, int lanes, bool is_forced)
      : function_(function),
        vector_width_(lanes),
        is_forced_(is_forced),
        part_work_(is_forced ? 0.1 : usual_part_work),
        product_rows_(is_forced ? 1 : least_product_rows) {}

  // Whether it split any loop there.
  bool split_in(RegionId region) {
    bool has_split = false;
    for (const Id id : function_.in(region)) {
      const Node& node = function_[id];
      if (is_control(node.op) &&
          work_of(id, 1) + size_of(joined_to(id)) >= least_parts * part_work_)
        has_split = split_control(id) || has_split;
    }
    return has_split;
  }

 private:
  [[nodiscard]] std::vector<Partition::Product> joined_to(Id loop) {
    const Node& node = function_[loop];
    if (node.op != Op::For || node.is_descending ||
        function_.integer(node[0]).value_or(0) < least_product_parts * product_rows_ ||
        !tags_left(loop).empty())
      return {};
    if (!usage_) usage_.emplace(function_);
    return products_to_join(function_, *usage_, loop, is_forced_ ? 1 : runtime::kLargeMatrix);
  }

  static double size_of(std::span<const Partition::Product> products) {
    double size = 0;
    for (const Partition::Product& product : products)
      size += static_cast<double>(product.matrix_size);
    return size;
  }

  bool split_control(Id id) {
    const Node& node = function_[id];
    if (node.op == Op::If) {
      const bool has_split = split_in(node.body);
      return split_in(node.otherwise) || has_split;
    }
    if (node.op == Op::While) return split_in(node.body);
    if (partition_of(node) != nullptr) return true;
    if (node.lanes > 1) return split(id);
    if (rounds_of(id) < few_rounds && !tags_left(id).contains(Op::Push))
      return split_in(node.body) || split(id);
    return split(id) || split_in(node.body);
  }

  [[nodiscard]] std::int64_t rounds_of(Id loop) const {
    return static_cast<std::int64_t>(expected_count(function_, loop)) / function_[loop].lanes;
  }

  // A long body has many values to take in, and many totals to hand back.
  [[nodiscard]] double weight_of_entry(Id loop) const {
    double nodes = 0;
    function_.walk_inside(loop, [&](Id /*inner*/) { ++nodes; });
    return is_forced_ ? 1 : std::max(1.0, nodes / usual_body_nodes);
  }

  // A row's own position, plus the start of its run, is not one.
  [[nodiscard]] bool is_gather(const Node& node) const {
    return is_access(node.op) &&
           std::ranges::any_of(Linear(function_, node[1]).terms, [&](const Linear::Multiple& term) {
             return function_[term.id].op == Op::Load && function_[term.id].region == node.region;
           });
  }

  [[nodiscard]] double work_in(RegionId region, int lanes) const {
    double work = 0;
    for (const Id id : function_.in(region)) work += work_of(id, lanes);
    return work;
  }

  [[nodiscard]] double work_of(Id id, int lanes) const {
    const Node& node = function_[id];
    const double own = info(node.op).cost;
    if (is_loop(node.op)) {
      const int inner = std::max(lanes, std::min<int>(node.lanes, vector_width_));
      return expected_count(function_, id) * work_in(node.body, inner);
    }
    if (node.op == Op::If) return (work_in(node.body, lanes) + work_in(node.otherwise, lanes)) / 2;
    if (lanes > 1 && is_gather(node)) return gather_work;
    if (!is_call(node.op)) return node.op == Op::External ? own : own / lanes;
    double work = own;
    if (node.op == Op::Call && search_of(node) != nullptr)
      work += search_of(node)->least_work() / lanes;
    for (const CallArray& array : call_arrays(node)) {
      work += std::max(0.0, function_[array.rows].range.low) *
              std::max(0.0, function_[array.columns].range.low) / 2;
    }
    return work;
  }

  // The tags that a loop pushes and does not pop, and those that it pops and did not push.
  [[nodiscard]] std::map<Op, std::set<std::int64_t>> tags_left(Id loop) const {
    std::map<Op, std::set<std::int64_t>> left;
    function_.walk_inside(loop, [&](Id id) {
      const Node& node = function_[id];
      if (node.op == Op::Push || (node.op == Op::Pop && left[Op::Push].erase(node.tag()) == 0)) {
        left[node.op].insert(node.tag());
      }
    });
    std::erase_if(left, [](const auto& entry) { return entry.second.empty(); });
    return left;
  }

  [[nodiscard]] bool runs_once(Id id) const {
    const Id around = function_.parent(id);
    return around == none || (!is_loop(function_[around].op) && runs_once(around));
  }

  // The loop that runs this one backward, if each runs once and they use no other tape.
  [[nodiscard]] Id reverse_of(Id loop, const std::set<std::int64_t>& pushed) const {
    const Node& forward = function_[loop];
    if (!runs_once(loop) || !function_.integer(forward[0])) return none;
    Id found = none;
    function_.walk(root, [&](Id id) {
      const Node& node = function_[id];
      if (node.op != Op::For || !node.is_descending || node[0] != forward[0] ||
          node.lanes != forward.lanes || !runs_once(id))
        return;
      if (tags_left(id) == std::map{std::pair(Op::Pop, pushed)}) found = id;
    });
    return found;
  }

  [[nodiscard]] std::optional<Partition> partition(Id loop, std::span<const Footprint> footprints,
                                                   std::int64_t parts) const {
    Partition made{.parts = parts, .lanes = function_[loop].lanes};
    for (const Footprint& footprint : footprints) {
      if (footprint.is_independent) continue;
      std::vector<Span> reach(parts, footprint.elements);
      if (!footprint.is_sum || footprint.elements.size() > short_sum || is_forced_) {
        reach = reach_by_part(function_, loop, footprint, made);
        if (are_disjoint(reach)) continue;
      }
      if (!footprint.is_sum) return std::nullopt;
      made.sums.push_back({footprint.buffer, footprint.users, footprint.elements, reach});
    }
    lay_out_copies(made);
    return made;
  }

  void plan_travel(Id loop, std::span<const Footprint> footprints, double work, Partition& made) {
    double words = 0;
    for (const Footprint& footprint : footprints)
      words += static_cast<double>(footprint.elements.size());
    if (words * work_for_each_copy > work && !is_forced_) return;
    std::vector<Partition::Plot> plots;
    for (const Footprint& footprint : footprints) {
      const auto is_its_sum = [&](const Partition::Sum& sum) {
        return sum.buffer == footprint.buffer && sum.elements == footprint.elements;
      };
      if (std::ranges::any_of(made.sums, is_its_sum)) continue;
      plots.push_back(
          {footprint.buffer, footprint.elements, reach_by_part(function_, loop, footprint, made)});
      if (usage_->is_reserved(footprint.buffer) || !function_.buffer_size(footprint.buffer) ||
          !are_disjoint(plots.back().reach))
        return;
    }
    made.can_travel = true;
    made.plots = std::move(plots);
  }

  [[nodiscard]] std::int64_t most_tiles(Id loop,
                                        std::span<const Partition::Product> products) const {
    if (products.empty()) return rounds_of(loop);
    const auto tiles = static_cast<std::uint64_t>(*function_.integer(function_[loop][0]));
    return std::min<std::int64_t>(std::bit_floor(tiles / product_rows_), rounds_of(loop));
  }

  void plan_tiles(Id loop, std::vector<Partition::Product> products, Partition& made) const {
    const Node& node = function_[loop];
    const double words = words_of_data(function_, loop) + size_of(products);
    made.is_streamed = is_forced_ || words >= Partition::streamed_words;
    // Tiles ascend, and know nothing of a tape. Long sums would have to return to the cache at
    // each.
    const bool has_short_sums =
        static_cast<double>(made.copied_words) < static_cast<double>(made.parts) * tile_words / 4;
    made.is_tiled = made.is_streamed && function_.integer(node[0]) && !node.is_descending &&
                    tags_left(loop).empty() && (has_short_sums || !products.empty());
    if (made.is_tiled) {
      const double wanted =
          is_forced_ ? 2 : std::ceil(words / tile_words / static_cast<double>(made.parts));
      made.tiles = std::clamp<std::int64_t>(static_cast<std::int64_t>(wanted), 1,
                                            most_tiles(loop, products) / made.parts);
    }
    for (Partition::Product& product : products) {
      product.operation =
          std::make_shared<runtime::JoinedProduct>(product.is_transposed, made.parts);
    }
    made.products = std::move(products);
  }

  bool split(Id loop) {
    auto left = tags_left(loop);
    if (left.contains(Op::Pop)) return false;
    std::vector<Id> loops{loop};
    if (!left.empty()) loops.push_back(reverse_of(loop, left[Op::Push]));
    if (loops.back() == none) return false;

    std::vector<Partition::Product> products = joined_to(loop);
    double work = size_of(products);
    for (const Id id : loops) work += work_of(id, 1);
    const double most_paying = work / (part_work_ * weight_of_entry(loop));
    if (most_paying < least_parts) return false;
    if (!usage_) usage_.emplace(function_);
    std::vector<std::vector<Footprint>> footprints;
    for (const Id id : loops) {
      auto found = footprints_of(function_, *usage_, id);
      if (!found) return false;
      footprints.push_back(std::move(*found));
    }
    const auto wanted = static_cast<std::uint64_t>(std::min(most_paying, most_parts));
    for (auto parts = std::min<std::int64_t>(std::bit_floor(wanted), most_tiles(loop, products));
         parts > 1; parts /= 2) {
      std::vector<Partition> made;
      double copied = 0;
      for (std::size_t k = 0; k < loops.size(); ++k) {
        std::optional<Partition> one = partition(loops[k], footprints[k], parts);
        if (!one) return false;
        copied += static_cast<double>(made.emplace_back(std::move(*one)).copied_words);
      }
      if (copied * work_for_each_copy > work && !is_forced_) continue;
      if (loops.size() == 1 && products.empty()) plan_travel(loop, footprints[0], work, made[0]);
      for (std::size_t k = 0; k < loops.size(); ++k)
        plan_tiles(loops[k], std::exchange(products, {}), made[k]);
      adopt(loops, std::move(made));
      return true;
    }
    return false;
  }

  void adopt(const std::vector<Id>& loops, std::vector<Partition> partitions) {
    for (std::size_t k = 0; k < loops.size(); ++k) {
      Partition& made = partitions[k];
      made.pushes = k + 1 < loops.size();
      if (k > 0) made.pops_after = partition_of(function_[loops[0]]);
      function_.nodes[loops[k]].payload = std::make_shared<const Partition>(std::move(made));
    }
  }

  Function& function_;
  std::optional<Usage> usage_;
  int vector_width_;
  bool is_forced_;
  double part_work_;
  std::int64_t product_rows_;
};

}  // namespace

void split_loops(Function& function, int lanes, bool keeps_small_loops) {
  Splitter(function, lanes, !keeps_small_loops).split_in(root);
}

}  // namespace mixwell::passes
