#include "compiler/lang/function_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "compiler/lang/checker.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/suffix.hpp"
#include "compiler/lang/type_rules.hpp"
#include "mixwell/error.hpp"

namespace mixwell::lang {
namespace {

constexpr int kMaxInstantiationDepth = 100;
constexpr std::size_t kSignaturesShown = 4;

std::vector<Type> parameter_types(const ast::Function& declaration) {
  std::vector<Type> types;
  for (const ast::Parameter& parameter : declaration.parameters) {
    types.push_back(substitute(parameter.type));
  }
  return types;
}

void require_meaning_of_suffix(const ast::Function& declaration, const std::vector<Type>& types) {
  const auto& [name, span] = declaration.name;
  if (is_unnormalised(name)) {
    fail(span, "a density is defined with the ending _lpdf or _lpmf, and may then be called so",
         rewritten(span, normalised_name(name)));
  }
  if (is_probability(name) && substitute(declaration.result) != real_type()) {
    fail(span, fmt::format("'{}' is named as a probability function, so must return real", name));
  }
  if (!is_density(name)) return;
  if (types.empty()) fail(span, "a density takes its variate as its first argument");
  const bool is_discrete =
      !contains(types[0], Scalar::Real) && !contains(types[0], Scalar::Complex);
  if (is_discrete != name.ends_with("_lpmf")) {
    fail(span, fmt::format("the variate of '{}' is {}", name, to_string(types[0])),
         "The name ends in _lpmf if the variate is made of ints, and in _lpdf otherwise.");
  }
}

void require_same_as_declared(const ast::Function& earlier, const ast::Function& later) {
  const auto& [name, span] = later.name;
  const std::string hint = located(earlier.name.span, "the earlier one is here");
  if (substitute(earlier.result) != substitute(later.result)) {
    fail(span, fmt::format("overloads of '{}' must differ in more than their result", name), hint);
  }
  const auto is_data = [](const ast::Parameter& parameter) { return parameter.type.is_data; };
  if (earlier.body || !later.body ||
      !std::ranges::equal(earlier.parameters, later.parameters, {}, is_data, is_data)) {
    fail(span, fmt::format("'{}' is already declared for these arguments", name), hint);
  }
}

bool forwards_arguments(const ast::Parameter& parameter) {
  return !parameter.type.forwarded.empty();
}

auto preference(const Choice& choice) {
  return std::tuple(choice.match.promotions, choice.overload.definition == nullptr,
                    choice.match.broadcast != Broadcast::None, choice.match.is_generic);
}

}  // namespace

std::string to_string(const std::vector<Type>& types) {
  std::string list;
  for (const Type& type : types) list += (list.empty() ? "" : ", ") + to_string(type);
  return "(" + list + ")";
}

Function& FunctionTable::declare(const ast::Function& declaration) {
  const auto& [name, span] = declaration.name;
  const std::vector<Type> types = parameter_types(declaration);
  require_meaning_of_suffix(declaration, types);
  require_new_to_library(declaration, types);
  for (Overload& earlier : users_[name]) {
    if (parameter_types(*earlier.declaration) != types) continue;
    require_same_as_declared(*earlier.declaration, declaration);
    earlier.declaration = &declaration;
    earlier.definition->span = span;
    return *earlier.definition;
  }
  Function& function = storage_.functions.emplace_back(
      Function{.name = std::string(name), .span = span, .result = substitute(declaration.result)});
  // A call may be checked before the body, which brings the real parameters.
  for (const Type& type : types)
    function.parameters.push_back(storage_.add_variable("", type, span));
  users_[name].push_back({&declaration, &function});
  return function;
}

// The general rules admit more than Stan's own signatures, and a user may well have defined one of
// the extra ones. So only what is certainly Stan's counts as taken.
void FunctionTable::require_new_to_library(const ast::Function& declaration,
                                           const std::vector<Type>& types) {
  const auto& [name, span] = declaration.name;
  for (const Overload& overload : overloads(name, Visibility::Public)) {
    const ast::Function& other = *overload.declaration;
    if (std::ranges::any_of(other.parameters, forwards_arguments)) {
      fail(span, fmt::format("'{}' is a library function that cannot be overloaded", name));
    }
    const auto found = match(other, types, prelude_);
    if (!found || found->promotions > 0 || found->is_generic) continue;
    if (found->broadcast == Broadcast::None || types.size() == 1 ||
        other.broadcasting == ast::Broadcasting::Vectorised) {
      fail(span, fmt::format("the library already has {}{}", name, to_string(types)),
           "Use the library's function, or give this one another name.");
    }
  }
}

void FunctionTable::require_definitions() const {
  for (const auto& [name, overloads] : users_) {
    for (const Overload& overload : overloads) {
      if (overload.declaration->body) continue;
      fail(overload.definition->span, fmt::format("'{}' is declared but never defined", name));
    }
  }
}

std::vector<Overload> FunctionTable::overloads(std::string_view name, Visibility visibility) {
  std::vector<Overload> found;
  if (const auto own = users_.find(name);
      visibility == Visibility::Program && own != users_.end()) {
    found = own->second;
  }
  for (const ast::Function& declaration : prelude_.functions(name)) {
    if (!declaration.is_private || visibility == Visibility::Prelude)
      found.push_back({&declaration});
  }
  return found;
}

std::vector<std::string_view> FunctionTable::names(Visibility visibility) {
  std::vector<std::string_view> found = Prelude::names();
  for (const auto& [name, overloads] : users_) found.push_back(name);
  std::erase_if(found, [&](std::string_view name) { return overloads(name, visibility).empty(); });
  return found;
}

std::optional<Choice> FunctionTable::choose(std::string_view name,
                                            const std::vector<Type>& arguments,
                                            Visibility visibility, const Span& span) {
  std::optional<Choice> best;
  const ast::Function* rival = nullptr;
  for (const Overload& overload : overloads(name, visibility)) {
    auto found = match(*overload.declaration, arguments, prelude_);
    if (!found) continue;
    Choice choice{overload, std::move(*found)};
    if (!best || preference(choice) < preference(*best)) {
      best = std::move(choice);
      rival = nullptr;
    } else if (overload.definition != nullptr && preference(choice) == preference(*best)) {
      rival = overload.declaration;
    }
  }
  if (best && rival != nullptr) {
    fail(span, fmt::format("{}{} is ambiguous", name, to_string(arguments)),
         fmt::format("These need equally many promotions:\n  {}\n  {}",
                     describe(*best->overload.declaration, prelude_), describe(*rival, prelude_)));
  }
  return best;
}

const Function& FunctionTable::instantiate(const Choice& choice, const Span& span) {
  if (choice.overload.definition != nullptr) return *choice.overload.definition;
  const ast::Function& declaration = *choice.overload.declaration;
  std::vector<Instance>& instances = instances_[&declaration];
  for (const Instance& instance : instances) {
    if (instance.parameters == choice.match.parameters &&
        instance.function->passed == choice.passed) {
      return *instance.function;
    }
  }
  if (depth_ >= kMaxInstantiationDepth) fail(span, "this call's types are nested too deeply");
  Function& function =
      storage_.functions.emplace_back(Function{.name = std::string(declaration.name.text),
                                               .span = declaration.name.span,
                                               .annotations = declaration.annotations,
                                               .passed = choice.passed});
  instances.push_back({choice.match.parameters, &function});
  ++depth_;
  try {
    Checker(*this).define(function, choice);
  } catch (const InputError& error) {
    if (--depth_ > 0) throw;
    throw InputError(located(span, fmt::format("'{}' cannot take {}", function.name,
                                               to_string(choice.match.parameters))) +
                     "\n" + error.what());
  }
  --depth_;
  return function;
}

std::string FunctionTable::nearest_signatures(std::string_view name,
                                              const std::vector<Type>& arguments,
                                              Visibility visibility) {
  std::multimap<std::size_t, std::string> by_distance;
  for (const Overload& overload : overloads(name, visibility)) {
    const ast::Function& declaration = *overload.declaration;
    const std::size_t count = declaration.parameters.size();
    std::size_t distance = 0;
    std::string reason = "its containers must agree in type";
    for (std::size_t i = std::min(count, arguments.size()); i-- > 0;) {
      if (accepts(declaration, i, arguments[i], prelude_)) continue;
      ++distance;
      reason = fmt::format("argument {} is {}, not {}", i + 1, to_string(arguments[i]),
                           describe(declaration, i, prelude_));
    }
    if (arguments.size() < count || (arguments.size() > count && declaration.rest.empty())) {
      distance += std::max(count, arguments.size());
      reason = fmt::format("it takes {}{}", declaration.rest.empty() ? "" : "at least ",
                           counted(count, "argument", "arguments"));
    }
    by_distance.emplace(distance,
                        fmt::format("\n  {}\n      {}", describe(declaration, prelude_), reason));
  }
  std::string hint = by_distance.size() == 1 ? "Its signature is:" : "The nearest signatures are:";
  while (by_distance.size() > kSignaturesShown) by_distance.erase(std::prev(by_distance.end()));
  for (const auto& [distance, text] : by_distance) hint += text;
  return hint;
}

}  // namespace mixwell::lang
