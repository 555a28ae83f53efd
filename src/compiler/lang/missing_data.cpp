#include "compiler/lang/missing_data.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/type_rules.hpp"
#include "compiler/lang/walk.hpp"
#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"

namespace mixwell::lang {
namespace {

using Element = std::function<ExprPtr(const Exprs& indices)>;

Type scalar_array(Scalar scalar, int dims) { return {Form::Scalar, scalar, dims}; }

ExprPtr tabulate(const Builder& build, const Type& type, const Exprs& sizes,
                 const Element& element) {
  if (sizes.empty()) return element({});
  expr::Build node{sizes};
  Exprs indices;
  while (indices.size() < sizes.size()) {
    indices.push_back(build.name(node.indices.emplace_back(build.variable("index", int_type()))));
  }
  node.element = element(indices);
  return build.expr(type, std::move(node));
}

class Filler {
 public:
  Filler(const Builder& build, const DeclaredType& type, Program& program)
      : build_(build), type_(type), variable_(program.data.back().declared.variable) {
    const MissingNames names(variable_->name);
    const auto add_input = [&](const std::string& name, const Exprs& dims) {
      const Variable* input =
          build.variable(name, scalar_array(Scalar::Int, static_cast<int>(dims.size())));
      program.data.push_back({{input, {dims, {}}}, {}});
      return build.name(input);
    };
    count_ = add_input(names.count, {});
    slots_ = add_input(names.slots, type.dims);
    places_ = add_input(names.places, {count_, build.integer(type.type.rank())});
  }

  // The missing entries stand at a bound, so that only the others can fail.
  [[nodiscard]] Block validation_of_observed(const Block& validate) const {
    const ExprPtr& bound = type_.lower ? type_.lower : type_.upper;
    if (!bound) return {};
    Block block;
    declare_filled(block, [&](const Exprs& at) {
      return is_scalar(bound->type) ? bound : build_.element(bound, at);
    });
    block.insert(block.end(), validate.begin(), validate.end());
    return block;
  }

  [[nodiscard]] Parameter parameter() const {
    DeclaredType type{scalar_array(type_.type.scalar, 1), {count_}};
    if (type_.lower || type_.upper) type.constraint = type_.constraint;
    type.lower = at_missing(type_.lower);
    type.upper = at_missing(type_.upper);
    Variable* unknown = build_.variable(variable_->name, type.type);
    Parameter result = make_parameter(build_, *unknown, type);
    result.missing_places = std::get<expr::Name>(places_->node).variable;
    for (Block* block : {&result.constrain, &result.unconstrain}) {
      declare_filled(*block, [&](const Exprs& at) {
        // An index that is always in range needs no branch.
        const ExprPtr slot = build_.call("max", {build_.element(slots_, at), build_.integer(1)});
        return build_.element(build_.name(unknown), {slot});
      });
    }
    return result;
  }

 private:
  void declare_filled(Block& block, const Element& filling) const {
    const ExprPtr observed = build_.name(variable_);
    Exprs sizes;
    for (int k = 1; k <= type_.type.rank(); ++k) sizes.push_back(build_.extent(observed, k));
    const ExprPtr filled = tabulate(build_, type_.type, sizes, [&](const Exprs& at) {
      return build_.conditional(build_.element(slots_, at), filling(at),
                                build_.element(observed, at));
    });
    build_.add(block, stmt::Declare{variable_, std::nullopt, filled});
  }

  [[nodiscard]] ExprPtr at_missing(const ExprPtr& bound) const {
    if (!bound || is_scalar(bound->type)) return bound;
    return tabulate(build_, scalar_array(type_.type.scalar, 1), {count_}, [&](const Exprs& entry) {
      Exprs at;
      for (int k = 1; k <= type_.type.rank(); ++k) {
        at.push_back(build_.element(places_, {entry[0], build_.integer(k)}));
      }
      return build_.element(bound, at);
    });
  }

  const Builder& build_;
  const DeclaredType& type_;
  const Variable* variable_;
  ExprPtr count_, slots_, places_;
};

// Which statements of the transformed data block must wait for the `late` variables, to which it
// adds. So must a variable that they read, unless it is in the output with that very value.
std::vector<bool> find_late(const OutputBlock& block, Variables& late) {
  std::vector<Uses> uses;
  for (const Stmt& statement : block.body) uses.emplace_back(Block{statement});
  Variables lasting;
  for (const Declared& declared : block.variables) lasting.insert(declared.variable);
  std::vector<bool> is_late(uses.size());
  for (std::size_t before = 0; std::exchange(before, late.size()) != late.size();) {
    for (std::size_t k = 0; k < uses.size(); ++k) {
      is_late[k] =
          common(uses[k].read, late) != nullptr || common(uses[k].written, late) != nullptr;
      if (!is_late[k]) continue;
      late.insert(uses[k].written.begin(), uses[k].written.end());
      for (std::size_t other = 0; other < uses.size(); ++other) {
        for (const Variable* variable : uses[other].written) {
          if (uses[k].read.contains(variable) && (other > k || !lasting.contains(variable))) {
            late.insert(variable);
          }
        }
      }
    }
  }
  return is_late;
}

// Leaves the declarations, for their sizes.
Block take_late(OutputBlock& block, Variables& late) {
  const std::vector<bool> is_late = find_late(block, late);
  Block early, taken;
  for (std::size_t k = 0; k < is_late.size(); ++k) {
    const Stmt& statement = block.body[k];
    if (!is_late[k]) {
      early.push_back(statement);
      continue;
    }
    if (Uses(Block{statement}).draws) {
      fail(statement.span, "transformed data that depend on missing values cannot be random",
           "Draw the random numbers in a statement of their own.");
    }
    if (!std::holds_alternative<stmt::Print>(statement.node)) taken.push_back(statement);
    const auto* declare = std::get_if<stmt::Declare>(&statement.node);
    if (declare != nullptr && declare->sizes) {
      early.push_back({statement.span, stmt::Declare{declare->variable, declare->sizes, nullptr}});
    }
  }
  block.body = std::move(early);
  return taken;
}

void require_fixed_sizes(const Program& program, const Variables& late) {
  const auto require = [&](const Declared& declared) {
    if (const Variable* cause = common(Uses(declared.sizes).read, late)) {
      fail(declared.variable->span,
           fmt::format("the size of '{}' depends on '{}', which missing values leave unknown",
                       declared.variable->name, cause->name));
    }
  };
  for (const Input& input : program.data) require(input.declared);
  for (const Parameter& parameter : program.parameters) require(parameter.declared);
  for (const OutputBlock* block : {&program.transformed_data, &program.transformed_parameters,
                                   &program.generated_quantities}) {
    std::ranges::for_each(block->variables, require);
  }
}

const Variable* data_named(const Program& program, const std::string& name) {
  std::vector<std::string_view> names;
  for (const Input& input : program.data) {
    if (input.declared.variable->name == name) return input.declared.variable;
    names.push_back(input.declared.variable->name);
  }
  throw InputError(fmt::format("{} names '{}', which the data block does not declare. {}",
                               spell::option("missing"), name, suggest(name, names)));
}

}  // namespace

void add_missing(const Builder& build, const DeclaredType& type, Program& program) {
  const Variable& variable = *program.data.back().declared.variable;
  const bool is_structured = !type.constraint.empty() && !type.lower && !type.upper && !type.offset;
  if (is_structured || type.type.form == Form::Tuple || type.type.scalar == Scalar::Complex) {
    fail(variable.span, fmt::format("'{}' cannot have missing entries", variable.name),
         "Only ints and reals can be missing, in containers with at most a lower and an upper "
         "bound.");
  }
  const Block validate = std::exchange(program.data.back().validate, {});
  const Filler filler(build, type, program);
  program.data.back().validate = filler.validation_of_observed(validate);
  program.parameters.push_back(filler.parameter());
}

void defer_uses_of_missing(Program& program, const std::vector<std::string>& missing) {
  Variables late;
  for (const std::string& name : missing) late.insert(data_named(program, name));
  Parameter& last = program.parameters[late.size() - 1];
  Block deferred;
  for (Input& input : program.data) {
    Uses uses(input.validate);
    for (const Variable* filled : uses.written) uses.read.erase(filled);
    if (common(uses.read, late) == nullptr) continue;
    deferred.push_back({input.declared.variable->span, stmt::Scope{std::move(input.validate)}});
    input.validate = {};
  }
  std::ranges::move(take_late(program.transformed_data, late), std::back_inserter(deferred));
  require_fixed_sizes(program, late);
  for (Block* block : {&last.constrain, &last.unconstrain}) {
    block->insert(block->end(), deferred.begin(), deferred.end());
  }
}

}  // namespace mixwell::lang
