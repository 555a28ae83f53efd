#include "stan/shards/prover.hpp"

#include <algorithm>

#include "compiler/lang/annotations.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/distribution.hpp"
#include "mixwell/spelling.hpp"
#include "stan/shards/dependence.hpp"

namespace mixwell::shards {
namespace {

using namespace lang;
using lang::Block, lang::Variable;
using Kind = Dependence::Kind;

constexpr const char* compute_first =
    "If it needs only data, compute it beforehand and give it as data.";

[[noreturn]] void refuse_use(const Span& span, const Dependence& used) {
  if (used.kind == Kind::position) {
    refuse(span, "this uses the number of a row, other than to read that row",
           "Give what it stands for, such as a time or an earlier value, as a column of the data.");
  }
  if (used.kind == Kind::count)
    refuse(span, "this uses the number of rows, and each shard has its own",
           "Give the number of all of them as another data variable.");
  if (used.is_rows())
    refuse(span, "this needs other rows than its own, or all at once", compute_first);
  refuse(span, "this uses a total over the rows, other than to add a multiple of it to the target",
         compute_first);
}

[[noreturn]] void refuse_carry(const Variable* variable, const Span& span) {
  refuse(span, "this could carry " + variable->name + " over from another row",
         "If it does not, declare " + variable->name + " inside the loop.");
}

// Follows the main program, or one call of a user's function.
class Prover {
 public:
  explicit Prover(Calls& reductions) : reductions_(reductions) {}
  Prover(const Function& function, const Prover& caller)
      : may_draw(caller.may_draw),
        reductions_(caller.reductions_),
        function_(&function),
        caller_(&caller),
        is_in_row_(caller.is_in_row_) {}

  // For each row. Every shard has the same random numbers, so only if they will not be used.
  bool may_draw = false;
  std::map<const Variable*, Dependence> variables;

  // An assignment may show that a variable which was read earlier is a total, or scratch.
  void until_settled(const std::function<void()>& follow) {
    const auto found = [&] { return totals_.size() + scratch_.size(); };
    for (std::size_t known = SIZE_MAX; std::exchange(known, found()) != found();) {
      returned_.reset();
      follow();
    }
  }

  void run(const Block& block) {
    for (const Stmt& statement : block) {
      const auto* scope = std::get_if<stmt::Scope>(&statement.node);
      if (scope != nullptr && is_truncated_sum(statement)) continue;
      std::visit([&](const auto& node) { run(node, statement.span); }, statement.node);
    }
  }

  [[nodiscard]] bool is_total(const Variable* variable) const { return totals_.contains(variable); }

  void require_no_leftover(const Variable* variable, const Span& span) const {
    if (scratch_.contains(variable) && !row_locals_.contains(variable))
      refuse_carry(variable, span);
  }

  // Of a container with these sizes.
  Dependence shape_of(const Sizes& sizes) {
    const Dependence first = sizes.dims.empty() ? Dependence{} : of(*sizes.dims[0]);
    const bool has_rows = first.is_count() && sizes.elements.empty();
    for (std::size_t k = has_rows ? 1 : 0; k < sizes.dims.size(); ++k) {
      if (of(*sizes.dims[k]).is_shared()) continue;
      refuse(sizes.dims[k]->span, "this size depends on the rows",
             "Only a first size may, by being their number.");
    }
    for (const Sizes& element : sizes.elements) {
      if (shape_of(element).is_rows()) refuse(element.dims[0]->span, "a tuple has this size");
    }
    return has_rows ? Dependence::rows_of(first.axis) : Dependence{};
  }

 private:
  Dependence of(const Expr& value) {
    return std::visit([&](const auto& node) { return of(node, value); }, value.node);
  }

  void require_shared(const ExprPtr& value) {
    if (!value) return;
    if (const Dependence found = of(*value); !found.is_shared()) refuse_use(value->span, found);
  }

  static Dependence either(const Dependence& a, const Dependence& b, const Span& span) {
    if (a == b) return a;
    if (!a.is_additive() || !b.is_additive()) refuse_use(span, a.is_additive() ? b : a);
    return a.is_shared() && b.is_shared() ? Dependence{} : Dependence::total();
  }

  template <class Node>
  Dependence of(const Node& /*node*/, const Expr& value) {
    for_each_operand(value, [&](const Expr& operand) {
      if (const Dependence found = of(operand); !found.is_shared()) refuse_use(operand.span, found);
    });
    return {};
  }

  static Dependence of(const expr::Int& node, const Expr& /*value*/) {
    return {.offset = node.value};
  }
  static Dependence of(const expr::Target& /*node*/, const Expr& /*value*/) {
    return Dependence::total();
  }

  Dependence of(const expr::Name& node, const Expr& value) {
    require_no_leftover(node.variable, value.span);
    return is_total(node.variable) ? Dependence::total() : variables[node.variable];
  }

  Dependence of(const expr::Promote& node, const Expr& value) {
    const Dependence found = of(*node.value);
    return found.is_rows() ? found : either(found, {}, value.span);
  }

  Dependence of(const expr::Conditional& node, const Expr& value) {
    require_shared(node.condition);
    return either(of(*node.if_true), of(*node.if_false), value.span);
  }

  bool takes_all(const Index& range, const Variable* axis) {
    return range.kind == Index::Kind::Range &&
           (!range.first || of(*range.first) == Dependence{.offset = 1}) &&
           (!range.last || of(*range.last) == Dependence::count_of(axis));
  }

  Dependence of(const expr::Indexed& node, const Expr& value) {
    Dependence result = of(*node.value);
    std::span indices(node.indices);
    if (result.is_rows() && !indices.empty()) {
      const Index& first = indices[0];
      if (first.kind == Index::Kind::Single &&
          of(*first.first) == Dependence{Kind::position, result.axis, 0}) {
        result = {};
      } else if (!takes_all(first, result.axis)) {
        refuse_use(value.span, result);
      }
      indices = indices.subspan(1);
    } else if (result.is_shared()) {
      // As in a[group]: the first index that is left in the result.
      const auto kept = std::ranges::find_if(
          indices, [](const Index& i) { return i.kind != Index::Kind::Single; });
      if (kept != indices.end() && kept->kind == Index::Kind::Multiple &&
          of(*kept->first).is_rows()) {
        std::for_each(indices.begin(), kept, [&](const Index& i) { require_shared(i.first); });
        result = of(*kept->first);
        indices = {kept + 1, indices.end()};
      }
    }
    require_shared(indices);
    return result;
  }

  void require_shared(std::span<const Index> indices) {
    for (const Index& index : indices) {
      require_shared(index.first);
      require_shared(index.last);
    }
  }

  // As in [u', v']'.
  std::optional<Dependence> of_columns(const Expr& transposed) {
    const expr::Call* call = call_in(transposed, "transpose");
    const auto* list =
        call != nullptr ? std::get_if<expr::List>(&call->arguments[0]->node) : nullptr;
    if (list == nullptr || transposed.type.form != Form::Matrix || list->elements.empty())
      return std::nullopt;
    const Dependence first = of(*list->elements[0]);
    const auto is_alike = [&](const ExprPtr& column) { return of(*column) == first; };
    return first.is_rows() && std::ranges::all_of(list->elements, is_alike) ? std::optional(first)
                                                                            : std::nullopt;
  }

  Dependence of(const expr::Call& call, const Expr& value) {
    if (const std::optional<Dependence> columns = of_columns(value)) return *columns;
    std::vector<Dependence> arguments;
    arguments.reserve(call.arguments.size());
    for (const ExprPtr& argument : call.arguments) arguments.push_back(of(*argument));
    const Function& function = *call.function;
    if (!is_library(function)) return enter(function, arguments, value.span);
    if (annotations_of(function).sums_slices && arguments[0].is_rows() &&
        arguments[1].is_shared()) {
      reductions_.insert(&value);
      // One call takes all the rows, from the first to the last.
      arguments[1] = Dependence::count_of(arguments[0].axis);
      arguments.insert(arguments.begin() + 1, {.offset = 1});
      return enter(*function.passed[0], arguments, value.span);
    }
    const Dependence most =
        arguments.empty() ? Dependence{} : std::ranges::max(arguments, {}, &Dependence::kind);
    if (function.name.ends_with("_rng") && !may_draw && (is_in_row_ || most.is_rows()))
      refuse(value.span, "this draws a number for each row", compute_first);
    const std::optional<Dependence> result = dependence_of(call, arguments);
    if (!result) refuse_use(value.span, most);
    return *result;
  }

  Dependence enter(const Function& function, std::span<const Dependence> arguments,
                   const Span& span) {
    const auto varying = std::ranges::find_if_not(arguments, &Dependence::is_shared);
    if (varying == arguments.end() && !function.has_effects) return {};
    if (!function.body || is_inside(function)) refuse(span, "this call is recursive");
    Prover callee(function, *this);
    for (std::size_t k = 0; k < arguments.size(); ++k)
      callee.variables[function.parameters[k]] = arguments[k];
    callee.until_settled([&] { callee.run(*function.body); });
    return callee.returned_.value_or(Dependence{});
  }

  [[nodiscard]] bool is_inside(const Function& function) const {
    return function_ == &function || (caller_ != nullptr && caller_->is_inside(function));
  }

  // It tests all rows at once, but a row that fails makes its own shard's density zero too.
  bool is_truncated_sum(const Stmt& statement) {
    const std::optional<Distribution> found = distribution_in(statement);
    if (!found || found->broadcast != Broadcast::Sum) return false;
    require_shared(found->lower);
    require_shared(found->upper);
    add_to_target(
        {{}, statement.span, expr::Call{found->function, found->arguments, found->broadcast}});
    return true;
  }

  void add_to_target(const Expr& value) {
    const Dependence found = of(value);
    if (is_in_row_ ? !found.is_shared() : !found.is_additive()) refuse_use(value.span, found);
  }

  void run(const stmt::Declare& node, const Span& span) {
    const Dependence initial = node.initial ? of(*node.initial) : Dependence{};
    const Dependence shape = node.sizes          ? shape_of(*node.sizes)
                             : initial.is_rows() ? initial
                                                 : Dependence{};
    variables[node.variable] = shape;
    if (is_in_row_) row_locals_.insert(node.variable);
    if (!node.variable->is_assigned && initial.offset) {
      variables[node.variable] = initial;
    } else if (is_in_row_ && !shape.is_shared()) {
      refuse_use(span, shape);
    } else if (node.initial) {
      store(node.variable, shape, initial, node.initial->span);
    }
  }

  void store(const Variable* variable, const Dependence& place, const Dependence& value,
             const Span& span) {
    if (place.is_rows()) {
      if (value != place) refuse_use(span, place);
    } else if (!value.is_shared()) {
      if (is_in_row_ || !value.is_additive()) refuse_use(span, value);
      totals_.insert(variable);
    }
  }

  void run(const stmt::Assign& node, const Span& span) {
    const Variable* variable = root_of(*node.place);
    const bool is_outer =
        is_in_row_ && !row_locals_.contains(variable) && !variables[variable].is_rows();
    if (is_outer && adds_to(node.place, node.value)) {
      if (of(*node.place).is_rows()) refuse_carry(variable, span);
      totals_.insert(variable);
    } else if (is_outer) {
      if (!std::holds_alternative<expr::Name>(node.place->node)) refuse_carry(variable, span);
      require_shared(node.value);
      scratch_.insert(variable);
      row_locals_.insert(variable);
    } else {
      const Dependence place = of(*node.place);
      if (place.is_rows() && (is_in_row_ || !variables[variable].is_rows()))
        refuse_use(span, place);
      store(variable, place, of(*node.value), node.value->span);
    }
  }

  // Whether the value is the place plus terms of the current row.
  bool adds_to(const ExprPtr& place, const ExprPtr& value) {
    if (is_same_place(place, value)) return true;
    const expr::Call* sum = call_in(*value, "add");
    const expr::Call* call = sum != nullptr ? sum : call_in(*value, "subtract");
    for (std::size_t k = 0; call != nullptr && k < (sum != nullptr ? 2 : 1); ++k) {
      if (!adds_to(place, call->arguments[k])) continue;
      require_shared(call->arguments[1 - k]);
      return true;
    }
    return false;
  }

  void run(const stmt::For& node, const Span& span) {
    const Dependence first = of(*node.first);
    const Dependence last = of(*node.last);
    if (last.kind != Kind::count) {
      require_shared(node.first);
      require_shared(node.last);
      return run_loop(node.body, false);
    }
    if (is_in_row_) refuse(span, "this loop over the rows is inside another");
    if (first != Dependence{.offset = last.offset.value_or(0) + 1})
      refuse(span, "this loop does not take every row");
    variables[node.index] = {Kind::position, last.axis, last.offset};
    is_in_row_ = true;
    run_loop(node.body, true);
    is_in_row_ = false;
  }

  void run_loop(const Block& body, bool is_over_rows) {
    loops_.push_back(is_over_rows);
    const Variables before = row_locals_;
    run(body);
    row_locals_ = before;
    loops_.pop_back();
  }

  void run(const stmt::While& node, const Span& /*span*/) {
    require_shared(node.condition);
    run_loop(node.body, false);
  }

  void run(const stmt::If& node, const Span& /*span*/) {
    require_shared(node.condition);
    Variables other = row_locals_;
    run(node.if_true);
    std::swap(other, row_locals_);
    run(node.if_false);
    std::erase_if(row_locals_, [&](const Variable* variable) { return !other.contains(variable); });
  }

  void run(const stmt::Break& /*node*/, const Span& span) const {
    if (loops_.back()) refuse(span, "this leaves out the rows that follow");
  }

  void run(const stmt::Return& node, const Span& span) {
    if (std::ranges::count(loops_, true) > 0) refuse(span, "this leaves out the rows that follow");
    if (!node.value) return;
    const Dependence value = of(*node.value);
    returned_ = either(returned_.value_or(value), value, span);
  }

  void run(const stmt::Increment& node, const Span& /*span*/) { add_to_target(*node.value); }
  void run(const stmt::Evaluate& node, const Span& /*span*/) { of(*node.call); }
  void run(const stmt::Scope& node, const Span& /*span*/) { run(node.body); }
  void run(const stmt::Check& node, const Span& /*span*/) { require_shared(node.condition); }
  void run(const stmt::Continue& /*node*/, const Span& /*span*/) {}
  void run(const stmt::Print& node, const Span& /*span*/) {
    for (const ExprPtr& part : node.parts) {
      const bool is_row_number = is_in_row_ && of(*part).kind == Kind::position;
      if (!is_row_number) require_shared(part);
    }
  }

  Calls& reductions_;
  const Function* function_ = nullptr;
  const Prover* caller_ = nullptr;
  bool is_in_row_ = false;
  // Whether each that is open, in this function, is over the rows.
  std::vector<bool> loops_;
  Variables totals_;
  // Declared outside a loop over rows, and overwritten in it.
  Variables scratch_;
  // Declared for the current row, or certainly overwritten for it.
  Variables row_locals_;
  std::optional<Dependence> returned_;
};

}  // namespace

void refuse(const Span& span, const std::string& reason, const std::string& hint) {
  fail(span, "the rows cannot be split into shards, since " + reason, hint);
}

Calls prove_separable(const Program& program, const NameSet& cut, const NameSet& counts,
                      bool omits_row_outputs) {
  Calls reductions;
  Prover prover(reductions);
  for (const Input& input : program.data) {
    const Variable* variable = input.declared.variable;
    const Dependence shape = prover.shape_of(input.declared.sizes);
    if (shape.is_rows() && !cut.contains(variable->name))
      refuse(variable->span,
             variable->name + " has an entry for each row, but is not in the shards");
    prover.variables[variable] =
        counts.contains(variable->name) ? Dependence::count_of(variable) : shape;
  }
  const auto run_outputs = [&](const OutputBlock& block, const std::string& hint) {
    prover.run(block.body);
    for (const Declared& declared : block.variables) {
      const Variable* variable = declared.variable;
      prover.require_no_leftover(variable, variable->span);
      const Dependence found = prover.variables[variable];
      if (found.is_rows() && !omits_row_outputs) {
        refuse(variable->span, "this output has a value for each row",
               "Name the outputs that you want with " + spell::option("save") + ". " + hint);
      }
      if (prover.is_total(variable) || found.kind == Kind::count)
        refuse(variable->span, "this output is a total over the rows", hint);
    }
  };
  prover.until_settled([&] {
    prover.may_draw = false;
    prover.run(program.transformed_data.body);
    for (const Parameter& parameter : program.parameters) {
      if (prover.shape_of(parameter.declared.sizes).is_rows()) {
        refuse(parameter.declared.variable->span, "this has a parameter for each row", only_rows);
      }
      prover.run(parameter.constrain);
    }
    run_outputs(program.transformed_parameters, "It can be declared in the model block instead.");
    prover.run(program.model);
    prover.may_draw = true;
    run_outputs(
        program.generated_quantities,
        spell::command("generate") + " can compute it afterwards, from the file of each shard.");
  });
  return reductions;
}

}  // namespace mixwell::shards
