#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "compiler/ir/rewriter.hpp"
#include "compiler/ir/usage.hpp"
#include "compiler/passes/passes.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

class BufferContractor : public Rewriter {
 public:
  explicit BufferContractor(const Function& source) : Rewriter(source), usage_(source) {}

 private:
  // A buffer of which each iteration of some nested loops uses a part of its own.
  struct Contraction {
    Id loop;
    std::int64_t size;
    std::map<Id, Linear> indices;  // by access, within that part
  };

  [[nodiscard]] bool contract(Contraction& whole, Id loop) const {
    const std::int64_t count = in.integer(in[loop][0]).value_or(0);
    const std::int64_t stride = whole.indices.begin()->second.factor_of(loop);
    if (count <= 0 || stride <= 0 || whole.size % count != 0) return false;
    // The loop's index is either the slowest digit of the position or the fastest.
    const std::int64_t part = whole.size / count;
    const std::int64_t divisor = stride == part ? 1 : count;
    if (stride != part && stride != 1) return false;
    std::map<Id, Linear> indices = whole.indices;
    for (auto& [access, index] : indices) {
      if (index.factor_of(loop) != stride || index.constant % divisor != 0) return false;
      index.add_term(loop, -stride);
      index.constant /= divisor;
      for (Linear::Multiple& term : index.terms) {
        if (term.factor % divisor != 0) return false;
        term.factor /= divisor;
      }
      const Range range = index.range(in);
      if (range.low < 0 || range.high >= static_cast<double>(part)) return false;
    }
    whole = {loop, part, std::move(indices)};
    return true;
  }

  [[nodiscard]] std::optional<Contraction> contraction_of(Id buffer) const {
    const Ids& users = usage_.users(buffer);
    Contraction found{none, in.buffer_size(buffer).value_or(0), {}};
    for (const Id user : users) {
      if (!is_access(in[user].op)) return std::nullopt;
      found.indices.emplace(user, Linear(in, in[user][1]));
    }
    for (RegionId region = in[buffer].region; found.size > 1; region = in[found.loop].body) {
      const Id loop = in.ancestor_in(region, users.front());
      if (in[loop].op != Op::For || !usage_.contains(loop, users.back()) || !contract(found, loop))
        break;
    }
    return found.loop != none ? std::optional(std::move(found)) : std::nullopt;
  }

  void visit(Id id) override {
    const Node& node = in[id];
    if (auto found = node.op == Op::Alloc ? contraction_of(id) : std::nullopt) {
      moved_[found->loop].push_back(id);
      contractions_.emplace(id, std::move(*found));
    } else if (moved_.contains(id)) {
      open_copy(id);
      for (const Id buffer : moved_[id])
        map(buffer, out.copy(in[buffer], {out.integer(contractions_.at(buffer).size)}));
      visit_region(node.body);
      out.close();
    } else if (is_access(node.op) && contractions_.contains(node[0])) {
      copy_access(id, mapped(node[0]), mapped(contractions_.at(node[0]).indices.at(id)));
    } else {
      copy(id);
    }
  }

  Usage usage_;
  std::map<Id, Contraction> contractions_;
  std::map<Id, std::vector<Id>> moved_;  // by loop
};

}  // namespace

Function contract_buffers(const Function& function, const Context& /*context*/) {
  return BufferContractor(function).rewrite();
}

}  // namespace mixwell::passes
