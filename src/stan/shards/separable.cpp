#include "stan/shards/separable.hpp"

#include <functional>
#include <map>
#include <utility>

#include "compiler/lang/editing.hpp"
#include "stan/shards/prover.hpp"

namespace mixwell::shards {
namespace {

using namespace lang;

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
class DirectCalls {
 public:
  DirectCalls(const Calls& reductions, Editor& editor) : reductions_(reductions), editor_(editor) {}

  ExprPtr operator()(const ExprPtr& value) {
    const Builder make = editor_.at(value->span);
    Expr copy = map_operands(*value, std::ref(*this));
    auto* call = std::get_if<expr::Call>(&copy.node);
    if (call != nullptr) call->function = copy_of(make, call->function);
    ExprPtr result = std::make_shared<const Expr>(copy);
    if (call == nullptr || !reductions_.contains(value.get())) return result;
    Exprs& x = call->arguments;
    const ExprPtr grain_size = std::exchange(x[1], make.extent(x[0], 1));
    x.insert(x.begin() + 1, make.integer(1));
    call->function = copy_of(make, call->function->passed[0]);
    for (std::size_t k = 0; k < x.size(); ++k)
      x[k] = promote(x[k], call->function->parameters[k]->type);
    // The original is left to reject a bad grain size.
    return make.conditional(make.call("logical_gt", {grain_size, make.integer(0)}),
                            std::make_shared<const Expr>(std::move(copy)), result);
  }

 private:
  const Function* copy_of(const Builder& make, const Function* function) {
    if (is_library(*function)) return function;
    const auto [entry, is_new] = copies_.try_emplace(function);
    if (is_new) {
      entry->second = &make.functions().storage().functions.emplace_back(*function);
      map_expressions(*entry->second->body, std::ref(*this));
    }
    return entry->second;
  }

  const Calls& reductions_;
  Editor& editor_;
  std::map<const Function*, Function*> copies_;
};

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
  Editor editor;
  DirectCalls direct(reductions, editor);
  // `program` keeps its expressions alive meanwhile, so that their addresses stay unique.
  Program result = program;
  for (Block* block : {&result.transformed_data.body, &result.transformed_parameters.body,
                       &result.model, &result.generated_quantities.body}) {
    map_expressions(*block, std::ref(direct));
  }
  return editor.finish(std::move(result));
}

}  // namespace mixwell::shards
