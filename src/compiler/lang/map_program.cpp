#include "compiler/lang/map_program.hpp"

#include <map>
#include <memory>
#include <utility>

#include "compiler/lang/editing.hpp"

namespace mixwell::lang {
namespace {

struct Mapper {
  ExprPtr operator()(const ExprPtr& value) {
    const Builder make = editor.at(value->span);
    Expr copy = map_operands(*value, std::ref(*this));
    if (auto* call = std::get_if<expr::Call>(&copy.node))
      call->function = copy_of(make, call->function);
    return edit(make, *value, std::make_shared<const Expr>(std::move(copy)));
  }

  const Function* copy_of(const Builder& make, const Function* function) {
    if (!function->body || (is_library(*function) && function->passed.empty())) return function;
    const auto [entry, is_new] = copies.try_emplace(function);
    if (is_new) {
      entry->second = &make.functions().storage().functions.emplace_back(*function);
      for (const Function*& passed : entry->second->passed) passed = copy_of(make, passed);
      map_expressions(*entry->second->body, std::ref(*this));
    }
    return entry->second;
  }

  const ExprEdit& edit;
  Editor editor{};
  std::map<const Function*, Function*> copies{};
};

}  // namespace

Program map_program(const Program& program, const ExprEdit& edit) {
  Mapper mapper{edit};
  Program result = program;
  for (Block* block : {&result.transformed_data.body, &result.transformed_parameters.body,
                       &result.model, &result.generated_quantities.body}) {
    map_expressions(*block, std::ref(mapper));
  }
  return mapper.editor.finish(std::move(result));
}

}  // namespace mixwell::lang
