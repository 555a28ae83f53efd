#include <algorithm>
#include <map>
#include <vector>

#include "compiler/ir/rewriter.hpp"
#include "compiler/passes/coverage.hpp"
#include "compiler/passes/independence.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/slice.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

constexpr std::size_t most_readers = 4;
constexpr int most_repeated_cost = 8;

// A nest of loops that touches each element of a buffer in one iteration of its own.
struct Producer {
  std::vector<Digit> digits;
  std::set<Id> slice;  // what one iteration must run to give its element
};

class Fuser : public Rewriter {
 public:
  explicit Fuser(const Function& source) : Rewriter(source), usage_(source) {}

 private:
  struct Recipe {
    std::vector<Producer> producers;
    Ids readers;
  };

  [[nodiscard]] bool can_repeat(const Producer& producer, Id buffer) const {
    const Id nest = producer.digits.front().loop;
    const Id innermost = producer.digits.back().loop;
    const auto is_digit = [&](Id id) {
      return std::any_of(producer.digits.begin(), producer.digits.end(),
                         [&](const Digit& digit) { return digit.loop == id; });
    };
    return std::all_of(producer.slice.begin(), producer.slice.end(), [&](Id id) {
      const Node& node = in[id];
      if (!may_repeat(id)) return false;
      if (node.op == Op::Load && node[0] != buffer && !usage_.contains(nest, node[0])) {
        return usage_.is_final_at(node[0], nest);
      }
      if (is_digit(id) || is_pure(node.op)) return true;
      return usage_.contains(innermost, id) && node.op != Op::Draw && !is_call(node.op);
    });
  }

  [[nodiscard]] std::optional<Producer> producer_at(Id nest, Id buffer, std::int64_t size) const {
    Ids writes;
    Id index = none;
    for (const Id user : usage_.users(buffer)) {
      if (!usage_.contains(nest, user)) continue;
      const Node& access = in[user];
      const bool is_write = access.op == Op::Store || access.op == Op::Accumulate;
      if ((!is_write && access.op != Op::Load) || (index != none && access[1] != index))
        return std::nullopt;
      index = access[1];
      if (is_write) writes.push_back(user);
    }
    auto digits = index == none ? std::nullopt : digits_of(in, index, nest, size);
    if (!digits) return std::nullopt;
    Producer producer{std::move(*digits), slice_of(in, usage_, nest, writes)};
    return can_repeat(producer, buffer) ? std::optional(std::move(producer)) : std::nullopt;
  }

  [[nodiscard]] std::optional<Recipe> recipe_for(Id buffer) const {
    const std::int64_t size = in.buffer_size(buffer).value_or(0);
    if (size <= 1 || usage_.writers(buffer).empty()) return std::nullopt;
    Recipe recipe;
    Id last = none;
    for (const Id writer : usage_.writers(buffer)) {
      const Id nest = in.ancestor_in(in[buffer].region, writer);
      if (nest == std::exchange(last, nest)) continue;
      auto producer = producer_at(nest, buffer, size);
      if (!producer) return std::nullopt;
      recipe.producers.push_back(std::move(*producer));
    }
    for (const Id reader : usage_.readers(buffer)) {
      const auto is_around = [&](const Producer& producer) {
        return usage_.contains(producer.digits[0].loop, reader);
      };
      if (std::any_of(recipe.producers.begin(), recipe.producers.end(), is_around)) continue;
      recipe.readers.push_back(reader);
    }
    const auto can_compute = [&](Id reader) {
      return in[reader].op == Op::Load && usage_.position(reader) > usage_.end(last) &&
             expected_runs(in, reader) <= expected_runs(in, buffer) * static_cast<double>(size) &&
             is_in_independent_loop(reader);
    };
    const bool pays =
        std::all_of(recipe.readers.begin(), recipe.readers.end(), can_compute) &&
        (recipe.readers.size() == 1 || (recipe.readers.size() <= most_readers && is_cheap(recipe)));
    return pays ? std::optional(std::move(recipe)) : std::nullopt;
  }

  // Whether computing an element costs little more than storing it and loading it again.
  [[nodiscard]] bool is_cheap(const Recipe& recipe) const {
    int cost = 0;
    for (const Producer& producer : recipe.producers) {
      for (const Id id : producer.slice) {
        const Node& node = in[id];
        const bool is_inner_loop =
            is_loop(node.op) && usage_.contains(producer.digits.back().loop, id);
        if (is_inner_loop || (node.op == Op::Load && recipes_.contains(node[0]))) {
          return false;
        }
        const bool is_gather =
            node.op == Op::Load && in[node[0]].op != Op::Table && !is_digit_sum(node[1]);
        cost += is_gather                                     ? most_repeated_cost
                : node.type == Type::Real && is_pure(node.op) ? info(node.op).cost
                                                              : 0;
      }
    }
    return cost < most_repeated_cost;
  }

  [[nodiscard]] bool is_digit_sum(Id index) const {
    const Linear form(in, index);
    return std::all_of(form.terms.begin(), form.terms.end(),
                       [&](const Linear::Multiple& term) { return in[term.id].op == Op::For; });
  }

  // Work that moved into a recurrence would lose its lanes.
  [[nodiscard]] bool is_in_independent_loop(Id reader) const {
    Id loop = in.parent(reader);
    while (loop != none && !is_loop(in[loop].op)) loop = in.parent(loop);
    return loop != none && has_independent_iterations(in, usage_, loop);
  }

  // Each link of a chain of buffers repeats all those before it, once for every reader.
  [[nodiscard]] bool has_room() const {
    return out.function().nodes.size() < 20'000 + 4 * in.nodes.size();
  }

  void repeat(const Producer& producer, Id index) {
    for (const Digit& digit : producer.digits) {
      const Id quotient = out.div(index, out.integer(digit.stride));
      map(digit.loop, producer.digits.size() == 1
                          ? index
                          : out.apply(Op::Mod, {quotient, out.integer(digit.count)}));
    }
    const Producer* outer = std::exchange(repeating_, &producer);
    visit(producer.digits.front().loop);
    repeating_ = outer;
  }

  void compute_element(Id load) {
    const Id buffer = in[load][0];
    const Id index = mapped(in[load][1]);
    const Id slot = elements_[buffer] = out.alloc(in[buffer].type, out.integer(1), in[buffer].fill);
    for (const Producer& producer : recipes_.at(buffer).producers) repeat(producer, index);
    elements_.erase(buffer);
    map(load, out.load(slot));
  }

  void visit(Id id) override {
    const Node& node = in[id];
    if (repeating_ != nullptr) {
      if (!repeating_->slice.contains(id)) return;
      const auto is_this = [&](const Digit& digit) { return digit.loop == id; };
      if (std::any_of(repeating_->digits.begin(), repeating_->digits.end(), is_this)) {
        visit_region(node.body);
        return;
      }
    }
    if (is_access(node.op) && elements_.contains(node[0])) {
      copy_access(id, elements_[node[0]], out.integer(0));
    } else if (node.op == Op::Load && recipes_.contains(node[0]) &&
               std::ranges::count(recipes_[node[0]].readers, id) > 0 && has_room()) {
      compute_element(id);
    } else {
      copy(id);
      if (node.op != Op::Alloc || recipes_.contains(id)) return;
      if (auto recipe = recipe_for(id)) recipes_[id] = std::move(*recipe);
    }
  }

  Usage usage_;
  std::map<Id, Recipe> recipes_;
  std::map<Id, Id> elements_;  // the slot that stands for a buffer while its producers repeat
  const Producer* repeating_ = nullptr;
};

}  // namespace

Function fuse(const Function& function, const Context& /*context*/) {
  return Rewriter::deciding_once<Fuser>(function);
}

}  // namespace mixwell::passes
