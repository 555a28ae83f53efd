#include <algorithm>
#include <map>
#include <vector>

#include "compiler/device/outline.hpp"
#include "compiler/device/prepare.hpp"
#include "compiler/ir/rewriter.hpp"

namespace mixwell::device {
namespace {

using namespace ir;

// A ragged nest gets a place for every step that it might take, which must not waste much.
constexpr double most_padding = 8;
constexpr double small_tape = 1 << 16;
constexpr double longest_tape = 1 << 28;

class Untaper : public Rewriter {
 public:
  explicit Untaper(const Function& source) : Rewriter(source) {
    std::map<std::int64_t, Id> pushes;
    in.walk(root, [&](Id id) {
      if (in[id].op == Op::Push) pushes[in[id].tag()] = id;
      if (in[id].op == Op::Pop) consider(pushes.at(in[id].tag()), id);
    });
  }

 private:
  struct Store {
    Type type;
    // The innermost control node around both the push and the pop.
    Id around;
    std::vector<std::int64_t> strides{};
    std::int64_t size = 1;
    Id buffer = none;
  };

  // The loops around a pop run those around its push backward, with the same indices.
  void consider(Id push, Id pop) {
    RegionId region = in[push].region;
    while (in.ancestor_in(region, pop) == none) region = in[in.regions[region].owner].region;
    Store store{in[pop].type == Type::Real ? Type::Real : Type::Int, in.regions[region].owner};
    double expected = 1;
    for (const Id loop : loops_between(in, store.around, push)) {
      if (in[loop].op == Op::While) return;
      const std::int64_t bound = bound_of(in, in[loop][0]);
      if (static_cast<double>(store.size) * static_cast<double>(bound) > longest_tape) return;
      store.strides.push_back(store.size);
      store.size *= bound;
      expected *= expected_count(in, loop);
    }
    if (static_cast<double>(store.size) > std::max(small_tape, most_padding * expected)) return;
    stores_.emplace(in[push].tag(), std::move(store));
    first_needed_[in.ancestor_in(region, push)].push_back(in[push].tag());
  }

  Id index_in(const Store& store, Id id) {
    Id index = out.integer(0);
    auto stride = store.strides.begin();
    for (const Id loop : loops_between(in, store.around, id))
      index = out.add(index, out.mul(mapped(loop), out.integer(*stride++)));
    return index;
  }

  // An integer keeps its range, which bounds the loops and the accesses that use it.
  Id restored(const Node& pop, Id value) {
    if (pop.type != Type::Int) return pop.type == Type::Bool ? out.as_bool(value) : value;
    const auto end = [&](double x) {
      return out.integer(static_cast<std::int64_t>(std::clamp(x, -0x1p62, 0x1p62)));
    };
    return out.apply(Op::Max,
                     {out.apply(Op::Min, {value, end(pop.range.high)}), end(pop.range.low)});
  }

  void visit(Id id) override {
    if (const auto tags = first_needed_.find(id); tags != first_needed_.end()) {
      for (const std::int64_t tag : tags->second) {
        Store& store = stores_.at(tag);
        store.buffer = out.alloc(store.type, out.integer(store.size), Fill::Nothing);
      }
    }
    const Node& node = in[id];
    if ((node.op != Op::Push && node.op != Op::Pop) || !stores_.contains(node.tag()))
      return copy(id);
    const Store& store = stores_.at(node.tag());
    const Id index = index_in(store, id);
    if (node.op == Op::Pop) return map(id, restored(node, out.load(store.buffer, index)));
    const Id value = mapped(node[0]);
    out.store(store.buffer, index, out[value].type == Type::Bool ? out.as_int(value) : value);
  }

  std::map<std::int64_t, Store> stores_;  // by tag
  std::map<Id, std::vector<std::int64_t>> first_needed_;
};

}  // namespace

Function untape(const Function& function) { return Untaper(function).rewrite(); }

}  // namespace mixwell::device
