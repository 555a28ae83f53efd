#pragma once

#include <set>
#include <utility>
#include <vector>

#include "compiler/ir/builder.hpp"

namespace mixwell::ir {

// Copies a function through a builder. A pass overrides `visit` for the nodes that it changes.
class Rewriter {
 public:
  explicit Rewriter(const Function& source) : in(source), copies_(source.nodes.size(), none) {}
  virtual ~Rewriter() = default;

  Function rewrite();

  // For a pass that may compute a value in several places. If it so repeats one on which a decision
  // rests, it starts again with `may_repeat` false for that value; failing that, it is left out.
  template <class Pass, class... Arguments>
  static Function deciding_once(const Function& source, const Arguments&... arguments) {
    constexpr int most_attempts = 4;
    std::set<Id> forbidden;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      Pass pass(source, arguments...);
      Rewriter& rewriter = pass;
      rewriter.forbidden_ = &forbidden;
      Function result = rewriter.rewrite();
      std::set<Id> repeated = rewriter.repeated_in(result);
      if (repeated.empty()) return result;
      forbidden.merge(repeated);
    }
    return source;
  }

 protected:
  virtual void visit(Id id) { copy(id); }
  void visit_region(RegionId region);

  // Copies one node, visiting those inside it.
  void copy(Id id);
  // Copies a node that has no body, leaving `mapped` as it is.
  Id copy_with(Id id, const Ids& operands);
  // Copies a load, a store or an accumulation, to another place.
  void copy_access(Id id, Id buffer, Id index);
  // Starts the copy of a control node, for the caller to fill and close.
  Id open_copy(Id control);

  [[nodiscard]] Id mapped(Id id) const { return copies_[id]; }
  Id mapped(const Linear& form);
  [[nodiscard]] Ids mapped(Ids ids) const;
  [[nodiscard]] Ids mapped_operands(Id id) const { return mapped(in[id].operands); }
  void map(Id id, Id copy) { copies_[id] = copy; }

  [[nodiscard]] bool may_repeat(Id id) const {
    return forbidden_ == nullptr || !forbidden_->contains(id);
  }
  [[nodiscard]] bool may_repeat_inside(Id control) const;

  const Function& in;
  Builder out;
  // Set while nodes are copied again for other iterations than before, which repeats nothing.
  bool is_for_other_iterations = false;

 private:
  // The decisive nodes that have several copies in the result, which may round differently.
  std::set<Id> repeated_in(const Function& result);

  std::vector<Id> copies_;
  const std::set<Id>* forbidden_ = nullptr;
  std::vector<std::pair<Id, Id>> real_copies_;  // every one, after its original
};

}  // namespace mixwell::ir
