#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/lang/annotations.hpp"
#include "compiler/lang/checker.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/suffix.hpp"

namespace mixwell::lang {
namespace {

struct Renaming {
  std::string_view old_name, new_name;
};

constexpr auto kRenamed = std::to_array<Renaming>({{"binomial_coefficient_log", "lchoose"},
                                                   {"cov_exp_quad", "gp_exp_quad_cov"},
                                                   {"fabs", "abs"},
                                                   {"get_lp", "target"},
                                                   {"increment_log_prob", "target += "},
                                                   {"multiply_log", "lmultiply"}});

constexpr auto kSuffixes = std::to_array<Renaming>({{"_ccdf_log", "_lccdf"},
                                                    {"_cdf_log", "_lcdf"},
                                                    {"_log", "_lpdf"},
                                                    {"_log", "_lpmf"},
                                                    {"_lpdf", "_lpmf"},
                                                    {"_lpmf", "_lpdf"},
                                                    {"_lupdf", "_lupmf"},
                                                    {"_lupmf", "_lupdf"},
                                                    {"", "_lpdf"},
                                                    {"", "_lpmf"}});

// The call with a bar, or a comma, after its first argument.
std::string with_separator(const ast::Expr& call, std::string_view name,
                           std::string_view separator) {
  const std::string_view text = text_of(call.span);
  std::size_t split = 0;
  for (int depth = 0; split < text.size(); ++split) {
    const char c = text[split];
    if (text.substr(split, 2) == "||") {
      ++split;
    } else if (depth == 1 && (c == ',' || c == '|')) {
      break;
    }
    depth += static_cast<int>(c == '(' || c == '[' || c == '{') -
             static_cast<int>(c == ')' || c == ']' || c == '}');
  }
  std::string result(text.substr(0, split));
  if (split < text.size()) {
    result.erase(result.find_last_not_of(' ') + 1);
    result += fmt::format("{}{}", separator, text.substr(split + 1));
  }
  return rewritten(call.span, result.replace(0, call.text.size(), name));
}

bool takes_function(const std::vector<ast::Function>& overloads, std::size_t position) {
  return std::ranges::any_of(overloads, [&](const ast::Function& overload) {
    return position < overload.parameters.size() &&
           overload.parameters[position].type.form == Form::Function;
  });
}

}  // namespace

ExprPtr unnormalised(Expr call) {
  std::get<expr::Call>(call.node).is_unnormalised = true;
  return std::make_shared<const Expr>(std::move(call));
}

bool Checker::is_function(std::string_view name) const {
  return !functions_.overloads(normalised_name(name), visibility_).empty();
}

// Which overload it means is settled by the function that it is passed to.
ExprPtr Checker::function_name(const ast::Expr& source) const {
  return at(source.span).expr({Form::Function}, expr::String{std::string(source.text)});
}

void Checker::require_known(const ast::Expr& source) {
  const std::string_view name = source.text;
  // A variable hides a user's function of its name, but not the library's.
  const bool is_variable = scope_.find(name) != nullptr;
  if (is_variable && !is_prelude() ? !functions_.overloads(name, Visibility::Public).empty()
                                   : is_function(name))
    return;
  const Span span{source.span.file, source.span.line, source.span.column,
                  static_cast<int>(name.size())};
  if (is_variable) {
    fail(span, fmt::format("'{}' is a variable, not a function", name),
         "Indices go in square brackets, and a product needs its '*'.");
  }
  const std::string removed = fmt::format("'{}' is no longer part of Stan", name);
  if (name == "if_else") fail(span, removed, "Write condition ? a : b.");
  for (const auto& [old_name, new_name] : kRenamed) {
    if (name == old_name) fail(span, removed, rewritten(span, new_name));
  }
  const std::string unknown = fmt::format("there is no function named '{}'", name);
  for (const auto& [suffix, replacement] : kSuffixes) {
    if (!name.ends_with(suffix)) continue;
    const std::string other =
        fmt::format("{}{}", name.substr(0, name.size() - suffix.size()), replacement);
    if (is_function(other)) fail(span, unknown, with_separator(source, other, " |"));
  }
  fail(span, unknown, suggest(name, functions_.names(visibility_)));
}

void Checker::require_bar(const ast::Expr& source) const {
  const bool has_bar = source.kind == ast::Expr::Kind::BarCall;
  if (is_prelude() || has_bar == is_probability(source.text)) return;
  if (has_bar) {
    fail(source.span,
         fmt::format("'{}' is not a probability function, so takes no '|'", source.text),
         with_separator(source, source.text, ","));
  }
  if (source.operands.size() > 1) {
    fail(source.span, fmt::format("'{}' takes a '|' after its first argument", source.text),
         with_separator(source, source.text, " |"));
  }
}

Checker::Exprs Checker::arguments(const ast::Expr& source) {
  Exprs values;
  for (const ast::Expr& operand : source.operands) {
    if (operand.kind == ast::Expr::Kind::Name) {
      // Where a function is wanted, a variable of the same name does not hide it.
      const bool means_function =
          !is_prelude() &&
          takes_function(functions_.prelude().functions(source.text), values.size()) &&
          is_function(operand.text);
      values.push_back(means_function ? function_name(operand) : name(operand));
      continue;
    }
    if (operand.kind != ast::Expr::Kind::Spread) {
      values.push_back(value(operand));
      continue;
    }
    const Binding* binding = scope_.find(operand.text);
    const Exprs parts = binding != nullptr && binding->variable == nullptr
                            ? binding->values
                            : at(operand.span).members(name(operand));
    values.insert(values.end(), parts.begin(), parts.end());
  }
  return values;
}

ExprPtr Checker::call(const ast::Expr& source) {
  const Binding* binding = scope_.find(source.text);
  if (binding != nullptr && binding->variable == nullptr) {
    const auto& passed = std::get<expr::FunctionName>(name(source)->node);
    return call_passed(*passed.function, arguments(source), source.span);
  }
  require_known(source);
  require_bar(source);
  require_permitted(source.text, source.span);
  ExprPtr result = call(normalised_name(source.text), arguments(source), source.span);
  // As in `reduce_sum(part_lupdf, ...)`.
  const bool passes_one = !source.operands.empty() &&
                          source.operands[0].kind == ast::Expr::Kind::Name &&
                          is_unnormalised(source.operands[0].text);
  return is_unnormalised(source.text) || passes_one ? unnormalised(*result) : result;
}

ExprPtr Checker::call(std::string_view name, Exprs arguments, const Span& span) {
  const std::vector<Type> types = types_of(arguments);
  std::optional<Choice> choice = functions_.choose(name, types, visibility_, span);
  if (!choice) {
    fail(span, fmt::format("'{}' cannot take {}", name, to_string(types)),
         functions_.nearest_signatures(name, types, visibility_));
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    require_data(*arguments[i], *choice->overload.declaration, i);
    if (types[i].form == Form::Function)
      choice->passed.push_back(pass_function(*choice, i, arguments));
  }
  const auto& annotations = choice->overload.declaration->annotations;
  if (annotations && annotations->third_derivatives) {
    likelihoods_.push_back(
        at(arguments[0]->span).expr({Form::Function}, expr::FunctionName{choice->passed[0]}));
  }
  return at(span).call(*choice, std::move(arguments));
}

}  // namespace mixwell::lang
