#include <fmt/core.h>

#include "compiler/lang/checker.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/suffix.hpp"

namespace mixwell::lang {

using ast::Section;

void Checker::require_target(const Span& span, std::string_view what, bool only_in_model) const {
  if (is_prelude() || section_ == Section::Model || in_function("_lp")) return;
  if (!only_in_model && section_ == Section::TransformedParameters) return;
  fail(span,
       fmt::format("{} can be used only in the model block{} or in a function whose name ends "
                   "in _lp",
                   what, only_in_model ? "" : ", in transformed parameters"));
}

void Checker::require_jacobian(const Span& span, std::string_view what) const {
  if (is_prelude() || section_ == Section::TransformedParameters || in_function("_jacobian"))
    return;
  fail(span, fmt::format("{} can be used only in transformed parameters or in a function whose "
                         "name ends in _jacobian",
                         what));
}

void Checker::require_permitted(std::string_view name, const Span& span) const {
  if (is_prelude()) return;
  if (name.ends_with("_lp")) require_target(span, fmt::format("'{}'", name), false);
  if (name.ends_with("_jacobian")) require_jacobian(span, fmt::format("'{}'", name));
  if (is_unnormalised(name) && section_ != Section::Model && !in_function("_lpdf") &&
      !in_function("_lpmf")) {
    fail(span, fmt::format("'{}' can be used only in the model block or in a density", name),
         fmt::format("Use '{}'.", normalised_name(name)));
  }
  if (!name.ends_with("_rng")) return;
  if (in_top_level_size_) fail(span, "the size of a top-level variable cannot be random");
  if (section_ != Section::TransformedData && section_ != Section::GeneratedQuantities &&
      !in_function("_rng")) {
    fail(span, fmt::format("'{}' can be used only in transformed data, in generated quantities or "
                           "in a function whose name ends in _rng",
                           name));
  }
}

void Checker::require_data(const Expr& argument, const ast::Function& callee,
                           std::size_t position) const {
  if (is_prelude() || section_ == Section::GeneratedQuantities ||
      position >= callee.parameters.size() || !callee.parameters[position].type.is_data) {
    return;
  }
  if (const Expr* part = scope_.varying_part(argument)) {
    fail(part->span,
         fmt::format("the argument '{}' of '{}' must be data, but this may depend on parameters",
                     callee.parameters[position].name.text, callee.name.text),
         "Compute it in transformed data. A function's own argument is data if it is marked "
         "'data'.");
  }
}

}  // namespace mixwell::lang
