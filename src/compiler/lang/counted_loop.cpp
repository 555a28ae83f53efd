#include "compiler/lang/counted_loop.hpp"

#include <utility>

#include "compiler/lang/type_rules.hpp"
#include "compiler/lang/walk.hpp"

namespace mixwell::lang {

void add_counted_loop(const Builder& build, stmt::For loop, Block& block) {
  Variables limits = Uses(Sizes{{loop.last}}).read;
  std::erase_if(limits, [](const Variable* variable) { return !variable->is_assigned; });
  if (limits.empty() || common(limits, Uses(loop.body).written) == nullptr) {
    build.add(block, std::move(loop));
    return;
  }
  Variable* counter = build.variable(loop.index->name, int_type());
  counter->is_assigned = true;
  const ExprPtr next = build.name(counter);
  stmt::While repeat{build.call("logical_lte", {next, loop.last})};
  build.add(repeat.body, stmt::Declare{loop.index, std::nullopt, next});
  build.add(repeat.body, stmt::Assign{next, build.call("add", {next, build.integer(1)})});
  build.add(repeat.body, stmt::Scope{std::move(loop.body)});
  Block outer;
  build.add(outer, stmt::Declare{counter, std::nullopt, loop.first});
  build.add(outer, std::move(repeat));
  build.add(block, stmt::Scope{std::move(outer)});
}

}  // namespace mixwell::lang
