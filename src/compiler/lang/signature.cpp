#include "compiler/lang/signature.hpp"

#include <algorithm>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/suffix.hpp"
#include "compiler/lang/type_rules.hpp"

namespace mixwell::lang {
namespace {

using ast::Broadcasting;
using ast::Pattern;

const ast::TypeSet* find_variable(const ast::Function& declaration, std::string_view name) {
  const auto found = std::ranges::find(declaration.type_variables, name, &ast::TypeSet::name);
  return found == declaration.type_variables.end() ? nullptr : &*found;
}

bool is_generic(const Pattern& pattern) {
  return !pattern.name.empty() || std::ranges::any_of(pattern.elements, is_generic);
}

bool may_broadcast(const ast::Function& declaration, const Pattern& pattern) {
  return declaration.broadcasting != Broadcasting::None && pattern.form == Form::Scalar &&
         pattern.array_dims == 0;
}

bool broadcasts_over(Broadcasting broadcasting, const Type& container) {
  if (!is_numeric(container) || container.rank() == 0) return false;
  if (broadcasting == Broadcasting::Algebra) return container.array_dims == 0;
  return broadcasting == Broadcasting::Elementwise || container.rank() == 1;
}

Broadcast broadcast_of(const ast::Function& declaration) {
  const std::string_view name = declaration.name.text;
  if (declaration.broadcasting != Broadcasting::Vectorised || name.ends_with("_rng")) {
    return Broadcast::Map;
  }
  return name.ends_with("_cdf") ? Broadcast::Product : Broadcast::Sum;
}

class Matcher {
 public:
  Matcher(const ast::Function& declaration, Prelude& prelude)
      : declaration_(declaration), prelude_(prelude) {}

  std::optional<Match> match(std::span<const Type> arguments) {
    const std::size_t fixed = declaration_.parameters.size();
    if (arguments.size() < fixed || (arguments.size() > fixed && declaration_.rest.empty())) {
      return std::nullopt;
    }
    for (std::size_t i = 0; i < fixed; ++i) {
      if (!bind(declaration_.parameters[i].type, arguments[i])) return std::nullopt;
    }
    for (std::size_t i = 0; i < fixed; ++i) {
      if (!take(declaration_.parameters[i].type, arguments[i])) return std::nullopt;
    }
    for (const Type& further : arguments.subspan(fixed)) {
      if (!is_value(further)) return std::nullopt;
      result_.parameters.push_back(further);
      result_.arguments.push_back(further);
    }
    if (result_.broadcast == Broadcast::Map && result_.shape.form != Form::Scalar &&
        declaration_.result.scalar == Scalar::Int) {
      return std::nullopt;
    }
    return std::move(result_);
  }

  // Widens each type variable to hold what the argument has in its place.
  bool bind(const Pattern& pattern, const Type& argument) {
    if (argument.array_dims < pattern.array_dims) return false;
    if (pattern.form == Form::Tuple && pattern.elements.size() == argument.elements.size()) {
      for (std::size_t i = 0; i < pattern.elements.size(); ++i) {
        if (!bind(pattern.elements[i], argument.elements[i])) return false;
      }
    }
    const ast::TypeSet* variable = find_variable(declaration_, pattern.name);
    if (variable == nullptr) return true;
    std::optional<Type> type = array_of(argument, -pattern.array_dims);
    if (const Type* bound = find_binding(result_.bindings, pattern.name)) {
      type = common_type(*bound, *type);
    }
    if (type) type = cheapest(variable->members, *type);
    if (!type) return false;
    std::erase_if(result_.bindings, [&](const auto& other) { return other.first == pattern.name; });
    result_.bindings.emplace_back(pattern.name, *type);
    return true;
  }

  bool take(const Pattern& pattern, const Type& argument) {
    const bool spreads = may_broadcast(declaration_, pattern) &&
                         broadcasts_over(declaration_.broadcasting, argument);
    const auto target = spreads ? with_scalar(argument, pattern.scalar) : fit(pattern, argument);
    const auto cost = target ? promotion_cost(argument, *target) : std::nullopt;
    if (!cost || (spreads && !add_shape(*target))) return false;
    result_.parameters.push_back(spreads ? scalar_type(pattern.scalar) : *target);
    result_.arguments.push_back(*target);
    result_.promotions += *cost;
    result_.is_generic |= is_generic(pattern);
    return true;
  }

 private:
  static bool is_value(const Type& type) { return type.form <= Form::Tuple; }

  // An array of ints pairs with a container of any form that takes as many indices.
  bool add_shape(const Type& container) {
    Type& shape = result_.shape;
    const bool is_first = result_.broadcast == Broadcast::None;
    result_.broadcast = broadcast_of(declaration_);
    if (declaration_.broadcasting == Broadcasting::Vectorised) {
      shape = array_of(real_type());
      return true;
    }
    if (!is_first && shape.rank() != container.rank()) return false;
    if (is_first || shape.scalar == Scalar::Int) shape = container;
    return container.scalar == Scalar::Int || container.form == shape.form;
  }

  // The pattern's nearest type to the argument, which need not convert to it.
  std::optional<Type> fit(const Pattern& pattern, const Type& argument) {
    if (pattern.form == Form::Function) return Type{Form::Function};
    if (pattern.form == Form::Tuple) {
      if (pattern.elements.size() != argument.elements.size()) return std::nullopt;
      Type tuple{.form = Form::Tuple, .array_dims = pattern.array_dims};
      for (std::size_t i = 0; i < pattern.elements.size(); ++i) {
        const auto part = fit(pattern.elements[i], argument.elements[i]);
        if (!part) return std::nullopt;
        tuple.elements.push_back(*part);
      }
      return tuple;
    }
    if (pattern.name.empty() || find_binding(result_.bindings, pattern.name) != nullptr) {
      return substitute(pattern, result_.bindings);
    }
    if (argument.array_dims < pattern.array_dims || !is_value(argument)) return std::nullopt;
    if (pattern.name == "Any") return argument;
    const auto member =
        cheapest(prelude_.members(pattern.name), array_of(argument, -pattern.array_dims));
    return member ? std::optional(array_of(*member, pattern.array_dims)) : std::nullopt;
  }

  std::optional<Type> cheapest(const std::vector<Pattern>& members, const Type& argument) {
    std::optional<Type> best;
    int least = 0;
    for (const Pattern& member : members) {
      const auto type = fit(member, argument);
      const auto cost = type ? promotion_cost(argument, *type) : std::nullopt;
      if (!cost || (best && *cost >= least)) continue;
      best = type;
      least = *cost;
    }
    return best;
  }

  const ast::Function& declaration_;
  Prelude& prelude_;
  Match result_;
};

class Describer {
 public:
  Describer(const ast::Function& declaration, Prelude& prelude)
      : declaration_(declaration), prelude_(prelude) {}

  std::string parameter(const Pattern& pattern) {
    const bool is_plural = may_broadcast(declaration_, pattern) &&
                           declaration_.broadcasting == Broadcasting::Vectorised;
    return (pattern.is_data ? "data " : "") + type(pattern) + (is_plural ? "s" : "");
  }

  std::string choices(const Pattern& pattern) {
    if (!may_broadcast(declaration_, pattern)) return type(pattern);
    if (declaration_.broadcasting != Broadcasting::Vectorised)
      return type(pattern) + " or a container of them";
    return pattern.scalar == Scalar::Int ? "int or array[] int"
                                         : "real, vector, row_vector or array[] real";
  }

  std::string type(const Pattern& pattern) {
    if (pattern.array_dims == 0) return element(pattern);
    return "array[" + std::string(pattern.array_dims - 1, ',') + "] " + element(pattern);
  }

 private:
  std::string element(const Pattern& pattern) {
    if (pattern.form == Form::Tuple) return "tuple(" + joined(pattern.elements, ", ") + ")";
    if (pattern.form == Form::Function) return function(pattern);
    if (pattern.name.empty()) return to_string({pattern.form, pattern.scalar});
    if (pattern.name == "Any") return "T";
    const ast::TypeSet* variable = find_variable(declaration_, pattern.name);
    return joined(variable != nullptr ? variable->members : prelude_.members(pattern.name), "/");
  }

  std::string function(const Pattern& pattern) {
    std::string list = joined(std::span(pattern.elements).subspan(1), ", ");
    if (!pattern.forwarded.empty()) list += list.empty() ? "..." : ", ...";
    return "(" + list + ") => " + type(pattern.elements.front());
  }

  std::string joined(std::span<const Pattern> patterns, const char* separator) {
    std::string list;
    for (const Pattern& pattern : patterns) list += (list.empty() ? "" : separator) + type(pattern);
    return list;
  }

  const ast::Function& declaration_;
  Prelude& prelude_;
};

}  // namespace

const Type* find_binding(const TypeBindings& bindings, std::string_view name) {
  const auto found = std::ranges::find(bindings, name, &TypeBindings::value_type::first);
  return found == bindings.end() ? nullptr : &found->second;
}

Type substitute(const Pattern& pattern, const TypeBindings& bindings) {
  if (!pattern.name.empty()) {
    const Type* bound = find_binding(bindings, pattern.name);
    if (bound == nullptr) fail({}, "'" + std::string(pattern.name) + "' is not one known type");
    return array_of(*bound, pattern.array_dims);
  }
  Type type{pattern.form, pattern.scalar, pattern.array_dims};
  for (const Pattern& part : pattern.elements) type.elements.push_back(substitute(part, bindings));
  return type;
}

std::optional<Match> match(const ast::Function& declaration, std::span<const Type> arguments,
                           Prelude& prelude) {
  return Matcher(declaration, prelude).match(arguments);
}

bool accepts(const ast::Function& declaration, std::size_t position, const Type& argument,
             Prelude& prelude) {
  if (position >= declaration.parameters.size()) return !declaration.rest.empty();
  Matcher matcher(declaration, prelude);
  const Pattern& pattern = declaration.parameters[position].type;
  return matcher.bind(pattern, argument) && matcher.take(pattern, argument);
}

std::string describe(const ast::Function& declaration, std::size_t position, Prelude& prelude) {
  return Describer(declaration, prelude).choices(declaration.parameters[position].type);
}

std::string describe(const ast::Function& declaration, Prelude& prelude) {
  std::string text = std::string(declaration.name.text) + "(";
  for (std::size_t i = 0; i < declaration.parameters.size(); ++i) {
    if (i > 0) text += i == 1 && is_probability(declaration.name.text) ? " | " : ", ";
    text += Describer(declaration, prelude).parameter(declaration.parameters[i].type) + " ";
    text += declaration.parameters[i].name.text;
  }
  text += declaration.rest.empty() ? ")" : ", ...)";
  const bool maps = declaration.broadcasting == Broadcasting::Elementwise ||
                    declaration.broadcasting == Broadcasting::Algebra;
  return maps ? text + ", element by element" : text;
}

}  // namespace mixwell::lang
