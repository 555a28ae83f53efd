#pragma once

#include <set>
#include <span>
#include <vector>

#include "compiler/ir/function.hpp"

namespace mixwell::ir {

// Where each node stands in program order, and which nodes use it.
class Usage {
 public:
  explicit Usage(const Function& function);

  [[nodiscard]] int position(Id id) const { return facts_[id].position; }
  // The position of the last node inside a control node; for any other, its own.
  [[nodiscard]] int end(Id id) const { return facts_[id].end; }
  [[nodiscard]] bool contains(Id control, Id id) const {
    return position(control) < position(id) && position(id) <= end(control);
  }

  // In program order.
  [[nodiscard]] const Ids& users(Id id) const { return facts_[id].users; }
  [[nodiscard]] const Ids& writers(Id buffer) const { return facts_[buffer].writers; }
  [[nodiscard]] const Ids& readers(Id buffer) const { return facts_[buffer].readers; }

  [[nodiscard]] bool is_written_between(Id buffer, int first, int last) const;
  [[nodiscard]] bool is_written_in(Id buffer, Id control) const {
    return is_written_between(buffer, position(control), end(control));
  }
  // The values and buffers that a run of nodes would need as a function of its own. Constants and
  // tables are among them.
  [[nodiscard]] std::set<Id> taken_from_outside(std::span<const Id> nodes) const;
  // The buffers from outside a control node that it writes.
  [[nodiscard]] std::set<Id> outputs_of(Id control) const;
  // Whether a control node touches the buffer by accumulation alone.
  [[nodiscard]] bool is_only_accumulated_in(Id buffer, Id control) const;
  // Whether no write to the buffer can follow the node during the buffer's life.
  [[nodiscard]] bool is_final_at(Id buffer, Id id) const;
  [[nodiscard]] bool is_reserved(Id buffer) const;

 private:
  struct Facts {
    int position = 0;
    int end = 0;
    Ids users, writers, readers;
  };

  void number(RegionId region, int& next);

  const Function& function_;
  std::vector<Facts> facts_;
};

// A guess at how often a loop's body runs each time that the loop does.
double expected_count(const Function& function, Id loop);
// A guess at how often a node runs in one call of the function.
double expected_runs(const Function& function, Id id);
// A guess at the work in one run of a region, in additions.
double expected_cost(const Function& function, RegionId region);
// The most steps in one run of a region, by the ranges of its counts, up to `limit`. A `while` loop
// or a call may take any number.
double most_steps(const Function& function, RegionId region, double limit);

}  // namespace mixwell::ir
