#include "stan/shards/separable.hpp"

#include <cstddef>
#include <utility>

#include "compiler/lang/editing.hpp"
#include "compiler/lang/map_program.hpp"
#include "stan/shards/prover.hpp"

namespace mixwell::shards {
namespace {

using namespace lang;
using lang::Variable;

const Variable* count_of_rows(const Declared& declared) {
  const auto* name = declared.sizes.dims.empty()
                         ? nullptr
                         : std::get_if<expr::Name>(&declared.sizes.dims[0]->node);
  if (name != nullptr) return name->variable;
  refuse(declared.variable->span,
         "the first size of " + declared.variable->name + " is not a data variable", only_rows);
}

// `reduce_sum` skips its function when there are no rows, but a term that the function adds to its
// first slice must be found then too, as it is in every shard. So this calls the function directly.
ExprPtr called_directly(const Builder& make, const ExprPtr& reduction) {
  const expr::Call& call = *call_in(*reduction);
  const Function* function = call.function->passed[0];
  Exprs x = call.arguments;
  const ExprPtr grain_size = std::exchange(x[1], make.extent(x[0], 1));
  x.insert(x.begin() + 1, make.integer(1));
  for (std::size_t k = 0; k < x.size(); ++k) x[k] = promote(x[k], function->parameters[k]->type);
  // The original is left to reject a bad grain size.
  return make.conditional(make.call("logical_gt", {grain_size, make.integer(0)}),
                          make.expr(reduction->type, expr::Call{function, std::move(x)}),
                          reduction);
}

}  // namespace

NameSet row_counts(const Program& program, const NameSet& cut) {
  NameSet counts;
  for (const Input& input : program.data) {
    if (cut.contains(input.declared.variable->name))
      counts.insert(count_of_rows(input.declared)->name);
  }
  return counts;
}

Program for_shards(Program program, const NameSet& cut, bool omits_row_outputs) {
  const Calls reductions =
      prove_separable(program, cut, row_counts(program, cut), omits_row_outputs);
  if (reductions.empty()) return program;
  return map_program(program, [&](const Builder& make, const Expr& original, const ExprPtr& copy) {
    return reductions.contains(&original) ? called_directly(make, copy) : copy;
  });
}

}  // namespace mixwell::shards
