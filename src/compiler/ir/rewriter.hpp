#pragma once

#include <vector>

#include "compiler/ir/builder.hpp"

namespace mixwell::ir {

// Copies a function through a builder. A pass overrides `visit` for the nodes that it changes.
class Rewriter {
 public:
  explicit Rewriter(const Function& source) : in(source), copies_(source.nodes.size(), none) {}
  virtual ~Rewriter() = default;

  Function rewrite();

 protected:
  virtual void visit(Id id) { copy(id); }
  void visit_region(RegionId region);

  // Copies one node, visiting those inside it.
  void copy(Id id);
  // Copies a load, a store or an accumulation, to another place.
  void copy_access(Id id, Id buffer, Id index);
  // Starts the copy of a control node, for the caller to fill and close.
  Id open_copy(Id control);

  [[nodiscard]] Id mapped(Id id) const { return copies_[id]; }
  Id mapped(const Linear& form);
  [[nodiscard]] Ids mapped(Ids ids) const;
  [[nodiscard]] Ids mapped_operands(Id id) const { return mapped(in[id].operands); }
  void map(Id id, Id copy) { copies_[id] = copy; }

  const Function& in;
  Builder out;

 private:
  std::vector<Id> copies_;
};

}  // namespace mixwell::ir
