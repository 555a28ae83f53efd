#include "stan/shards/dependence.hpp"

#include <algorithm>
#include <ranges>
#include <string_view>

#include "compiler/lang/annotations.hpp"
#include "compiler/lang/distribution.hpp"
#include "compiler/lang/suffix.hpp"
#include "compiler/lang/type_rules.hpp"

namespace mixwell::shards {
namespace {

using Arguments = std::span<const Dependence>;
using lang::Form;

// Whether an argument is what a letter of an annotation stands for.
bool fits(char letter, const Dependence& argument, const lang::Type& type) {
  if (argument.is_shared()) {
    return letter == '.' || (letter == 's' && lang::is_scalar(type)) ||
           (letter == '-' && type == lang::Type{Form::RowVector});
  }
  if (!argument.is_rows()) return letter == '#' && argument.is_count();
  if (type.array_dims > 0) return letter == (type.rank() == 1 ? 'a' : 'n');
  return letter == (type.form == Form::Matrix ? 'm' : type.form == Form::Vector ? 'v' : 'r');
}

bool fits_any(std::string_view patterns, const lang::expr::Call& call, Arguments arguments) {
  return std::ranges::any_of(std::views::split(patterns, ' '), [&](const auto& pattern) {
    bool all_fit = pattern.size() == arguments.size();
    for (std::size_t k = 0; all_fit && k < arguments.size(); ++k)
      all_fit = fits(pattern[k], arguments[k], call.arguments[k]->type);
    return all_fit;
  });
}

// Whether the function is linear in those of its arguments that are not shared, all of them totals.
bool keeps_totals(const lang::Function& function, Arguments arguments) {
  const lang::Annotations& known = annotations_of(function);
  if (!std::ranges::all_of(arguments, &Dependence::is_additive)) return false;
  const auto varies_alone = [&](std::size_t k) {
    return !arguments[k].is_shared() &&
           std::ranges::count_if(arguments, &Dependence::is_shared) == std::ssize(arguments) - 1;
  };
  if (known.bilinear) return varies_alone(0) || varies_alone(1);
  // Dividing integers rounds.
  if (known.quotient) return varies_alone(0) && function.result.scalar != lang::Scalar::Int;
  return known.linear || (known.rearranges && varies_alone(0));
}

// As in `n - start + 1`.
std::optional<Dependence> by_offsets(const std::string& name, Arguments arguments) {
  if (arguments.size() != 2 || !arguments[0].offset || !arguments[1].offset) return std::nullopt;
  Dependence a = arguments[0];
  Dependence b = arguments[1];
  if ((name == "logical_eq" || name == "logical_neq") && a.kind == b.kind && a.axis == b.axis)
    return Dependence{};
  if (name == "add" && a.is_shared()) std::swap(a, b);
  if ((name != "add" && name != "subtract") || !b.is_shared()) return std::nullopt;
  a.offset = name == "add" ? *a.offset + *b.offset : *a.offset - *b.offset;
  return a;
}

// Whether the function is applied to each row in turn, with its other arguments shared.
bool goes_row_by_row(const lang::expr::Call& call, Arguments arguments) {
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const bool holds_several = call.arguments[k]->type.rank() > lang::unit_rank(*call.function, k);
    if (holds_several ? !arguments[k].is_rows() : !arguments[k].is_shared()) return false;
  }
  return true;
}

}  // namespace

std::optional<Dependence> dependence_of(const lang::expr::Call& call, Arguments arguments) {
  const std::string& name = call.function->name;
  if (const auto shifted = by_offsets(name, arguments)) return shifted;
  if (std::ranges::all_of(arguments, &Dependence::is_shared)) return Dependence{};
  if (name == "extent" && arguments[0].is_rows() && arguments[1].is_shared() && arguments[1].offset)
    return arguments[1].offset == 1 ? Dependence::count_of(arguments[0].axis) : Dependence{};
  if (keeps_totals(*call.function, arguments)) return Dependence::total();

  const auto* rows = &*std::ranges::max_element(arguments, {}, &Dependence::kind);
  const auto is_of_other_rows = [&](const Dependence& argument) {
    return argument.is_rows() && argument.axis != rows->axis;
  };
  if (std::ranges::any_of(arguments, is_of_other_rows)) return std::nullopt;
  if (rows->is_rows() && goes_row_by_row(call, arguments)) {
    if (call.broadcast == lang::Broadcast::Map) return *rows;
    if (lang::is_probability(name) && !name.ends_with("_cdf")) return Dependence::total();
  }
  const lang::Annotations& known = annotations_of(*call.function);
  if (fits_any(known.counts_rows, call, arguments)) return Dependence::count_of(rows->axis);
  if (fits_any(known.sums_rows, call, arguments)) return Dependence::total();
  if (fits_any(known.keeps_rows, call, arguments)) return Dependence::rows_of(rows->axis);
  if (fits_any(known.ignores_rows, call, arguments)) return Dependence{};
  return std::nullopt;
}

}  // namespace mixwell::shards
