#include <algorithm>
#include <unordered_map>
#include <vector>

#include "compiler/ir/decisions.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/ir/usage.hpp"
#include "compiler/passes/independence.hpp"
#include "compiler/passes/passes.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

// What is known of one buffer's elements at the point being written.
class Contents {
 public:
  Contents() = default;
  explicit Contents(Id fill) : fill_(fill) {}

  [[nodiscard]] Id find(const Builder& out, Id index) const {
    Id found = fill_;
    for (const Known& known : known_) {
      if (known.index == index && known.value != none && out.is_open(known.region))
        return known.value;
      if (found != none && may_alias(out, known.index, index)) found = none;
    }
    return found;
  }

  void note_read(Id index, Id value, RegionId region) {
    constexpr std::size_t most_known = 96;
    if (known_.size() == most_known) {
      known_.erase(known_.begin());
      fill_ = none;
    }
    known_.push_back({index, value, region});
  }

  // The value is none if it is not known.
  void note_write(const Builder& out, Id index, Id value) {
    std::erase_if(known_, [&](const Known& known) { return known.index == index; });
    for (Known& known : known_) {
      if (known.value != none && may_alias(out, known.index, index)) known.value = none;
    }
    note_read(index, value, out.current());
  }

 private:
  struct Known {
    Id index, value;
    RegionId region;
  };

  static bool may_alias(const Builder& out, Id a, Id b) {
    if (out[a].range.high < out[b].range.low || out[b].range.high < out[a].range.low) return false;
    if (!out.is_in_scope(a)) return true;
    const Range difference = difference_range(out.function(), a, b);
    return difference.low <= 0 && difference.high >= 0;
  }

  Id fill_ = none;  // the value of every element that is not listed
  std::vector<Known> known_;
};

// A loop inside another is written out so that the outer one can take the lanes, and so that its
// small arrays become scalars. One on its own is better off with lanes unless it is very short.
constexpr double most_outer_steps = 4;
constexpr double most_inner_steps = 10;
constexpr double most_unrolled_nodes = 700;
// A dot product has so small a body that it may be longer.
constexpr double most_dot_product_steps = 48;
constexpr double most_dot_product_nodes = 9;

class Forwarder : public Rewriter {
 public:
  Forwarder(const Function& source, bool unrolls)
      : Rewriter(source), usage_(source), unrolls_(unrolls) {}

 private:
  struct OpenLoop {
    int depth;
    Ids written;
  };

  void visit(Id id) override {
    const Node& node = in[id];
    switch (node.op) {
      case Op::Alloc:
        visit_alloc(id);
        break;
      case Op::Reserve:
        if (out.function().buffer_size(mapped(node[0])) == 0) copy(id);
        contents_.erase(mapped(node[0]));
        break;
      case Op::Size:
        if (const Id size = out[mapped(node[0])][0]; out.function().integer(size) != 0) {
          map(id, size);
        } else {
          copy(id);
        }
        break;
      case Op::Load:
        map(id, load(mapped(node[0]), mapped(node[1])));
        break;
      case Op::Store:
        store(node[0], mapped(node[1]), mapped(node[2]));
        break;
      case Op::Accumulate:
        accumulate(mapped(node[0]), mapped(node[1]), mapped(node[2]));
        break;
      case Op::Check:
        visit_check(id);
        break;
      case Op::For:
      case Op::While:
        visit_loop(id);
        break;
      case Op::Push:
        visit_push(id);
        break;
      case Op::Pop:
        visit_pop(id);
        break;
      default:
        copy(id);
        for (const Id buffer : buffers_written(node)) contents_.erase(mapped(buffer));
    }
  }

  void visit_alloc(Id id) {
    const Node& node = in[id];
    Id size = mapped(node[0]);
    if (usage_.is_reserved(id)) {
      constexpr double most_reserved = 1 << 20;
      double largest = 0;
      for (const Id writer : usage_.writers(id)) {
        if (in[writer].op == Op::Reserve) largest = std::max(largest, in[in[writer][1]].range.high);
      }
      if (largest <= most_reserved) size = out.integer(static_cast<std::int64_t>(largest));
    }
    map(id, out.copy(node, {size}));
    if (node.fill == Fill::Nothing) return;
    contents_[mapped(id)] = Contents(out.constant(node.type, fill_value(node.fill, node.type)));
  }

  // A few values that were just computed are quicker to select among than to store and gather.
  Id choose_among_known(Id buffer, Id index) {
    constexpr double most_choices = 8;
    const Range range = out[index].range;
    if (!unrolls_ || range.high - range.low >= most_choices || range.low == range.high ||
        loops_.empty() || out.depth_of(buffer) < loops_.back().depth || out[index].op == Op::For) {
      return none;
    }
    Id chosen = none;
    for (auto k = static_cast<std::int64_t>(range.low); k <= static_cast<std::int64_t>(range.high);
         ++k) {
      const Id element = contents_[buffer].find(out, out.integer(k));
      if (element == none) return none;
      chosen =
          chosen == none ? element : out.select(out.equal(index, out.integer(k)), element, chosen);
    }
    return chosen;
  }

  Id load(Id buffer, Id index) {
    if (out[buffer].is_immutable_buffer()) return out.load(buffer, index);
    Contents& contents = contents_[buffer];
    if (const Id known = contents.find(out, index); known != none) return known;
    if (const Id chosen = choose_among_known(buffer, index); chosen != none) return chosen;
    RegionId region = out.current();
    if (is_in_bounds(out.function(), buffer, index)) {
      int least_depth = 0;
      for (const OpenLoop& loop : loops_) {
        if (std::find(loop.written.begin(), loop.written.end(), buffer) != loop.written.end()) {
          least_depth = loop.depth;
        }
      }
      region = out.invariant_region({buffer, index}, least_depth);
    }
    const Id value = out.append_to(
        region, {.op = Op::Load, .type = out[buffer].type, .operands = {buffer, index}});
    contents.note_read(index, value, region);
    return value;
  }

  // `sum` less `part`, if that is one of its terms.
  Id without(Id sum, Id part, int depth) {
    const Op op = out[sum].op;
    if ((op != Op::Add && op != Op::Sub) || depth == 0) return none;
    const Id left = out[sum][0];
    const Id right = out[sum][1];
    if (left == part) return op == Op::Add ? right : out.neg(right);
    if (right == part && op == Op::Add) return left;
    const Id rest = without(left, part, depth - 1);
    return rest == none ? none : out.apply(op, {rest, right});
  }

  bool decides(Id buffer) {
    if (is_decisive_.empty()) is_decisive_ = find_decisive(in, usage_);
    return in[buffer].type == Type::Real && is_decisive_[buffer];
  }

  void store(Id source, Id index, Id value) {
    constexpr int most_terms = 16;
    const Id buffer = mapped(source);
    Contents& contents = contents_[buffer];
    const Id old = contents.find(out, index);
    if (old == value) return;
    const bool is_loaded = old != none && out[old].op == Op::Load && out[old][0] == buffer;
    Id step = is_loaded ? without(value, old, 1) : none;
    // Regrouping a longer sum rounds it otherwise than `value`, which later code may use.
    if (is_loaded && step == none) {
      step = without(value, old, most_terms);
      if (step != none && decides(source)) step = none;
    }
    if (step != none) {
      out.accumulate(buffer, index, step);
    } else {
      out.store(buffer, index, value);
    }
    contents.note_write(out, index, value);
  }

  void accumulate(Id buffer, Id index, Id value) {
    Contents& contents = contents_[buffer];
    const Id old = contents.find(out, index);
    out.accumulate(buffer, index, value);
    contents.note_write(out, index, old == none ? none : out.add(old, value));
  }

  void visit_check(Id id) {
    const Id condition = mapped(in[id][0]);
    RegionId region = out.current();
    for (Id around = out.function().regions[region].owner;
         unrolls_ && !has_output_ && out[around].op == Op::For &&
         out[out[around][0]].range.low >= 1 && out.depth_of(condition) < out.depth(region);
         around = out.function().regions[region].owner) {
      region = out[around].region;
    }
    if (region == out.current() || out.function().integer(condition)) {
      copy(id);
    } else {
      out.append_to(region, {.op = Op::Check, .operands = {condition}, .payload = in[id].status()});
    }
  }

  void visit_push(Id id) {
    const Id value = mapped(in[id][0]);
    pushed_[in[id].tag()] = value;
    if (out[value].op != Op::Constant) copy(id);
  }

  // A pop whose push has been folded away is never reached.
  void visit_pop(Id id) {
    const Id value = pushed_[in[id].tag()];
    if (value == none) {
      map(id, out.constant(in[id].type, {}));
    } else if (out[value].op == Op::Constant) {
      map(id, value);
    } else {
      copy(id);
    }
  }

  // The nodes that a region would have with its loops written out.
  [[nodiscard]] double unrolled_size(RegionId region) const {
    double size = 0;
    for (const Id id : in.in(region)) {
      const Node& node = in[id];
      if (node.op == Op::While || is_call(node.op)) return most_unrolled_nodes;
      if (node.op == Op::If) size += unrolled_size(node.body) + unrolled_size(node.otherwise);
      if (node.op == Op::For) {
        const double steps = in[node[0]].range.high;
        size += steps > most_inner_steps ? most_unrolled_nodes : steps * unrolled_size(node.body);
      }
      size += node.op == Op::For ? 0 : 1;
    }
    return size;
  }

  [[nodiscard]] bool should_unroll(Id loop, double steps) const {
    if (steps <= 1) return true;
    const double body = unrolled_size(in[loop].body);
    if (steps * body > most_unrolled_nodes) return false;
    if (loops_.empty() && has_independent_iterations(in, usage_, loop))
      return steps <= most_outer_steps;
    return steps <= most_inner_steps ||
           (steps <= most_dot_product_steps && body <= most_dot_product_nodes &&
            expected_runs(in, loop) > 2 * steps);
  }

  void visit_loop(Id id) {
    const Node& node = in[id];
    const auto steps = node.op == Op::For ? out.function().integer(mapped(node[0])) : std::nullopt;
    if (unrolls_ && steps && should_unroll(id, static_cast<double>(*steps))) {
      for (std::int64_t step = 0; step < *steps; ++step) {
        map(id, out.integer(step));
        visit_region(node.body);
      }
      return;
    }
    OpenLoop loop{out.depth(out.current()) + 1, {}};
    for (const Id buffer : usage_.outputs_of(id)) loop.written.push_back(mapped(buffer));
    for (const Id buffer : loop.written) contents_.erase(buffer);
    loops_.push_back(std::move(loop));
    copy(id);
    loops_.pop_back();
  }

  Usage usage_;
  bool unrolls_;
  std::vector<bool> is_decisive_;  // found when it is first needed
  // A check must not overtake what is printed before it.
  bool has_output_ = std::any_of(in.nodes.begin(), in.nodes.end(),
                                 [](const Node& node) { return node.op == Op::Print; });
  std::unordered_map<Id, Contents> contents_;
  std::unordered_map<std::int64_t, Id> pushed_;
  std::vector<OpenLoop> loops_;
};

}  // namespace

Function forward_stores(const Function& function, const Context& /*context*/) {
  return Forwarder(function, false).rewrite();
}

Function unroll(const Function& function, const Context& /*context*/) {
  return Forwarder(function, true).rewrite();
}

}  // namespace mixwell::passes
