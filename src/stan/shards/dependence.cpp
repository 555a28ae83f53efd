#include "stan/shards/dependence.hpp"

#include <algorithm>
#include <array>

#include "compiler/lang/distribution.hpp"
#include "compiler/lang/suffix.hpp"
#include "compiler/lang/type_rules.hpp"

namespace mixwell::shards {
namespace {

using Arguments = std::span<const Dependence>;
using Kind = Dependence::Kind;
using lang::Form;

// A letter for each argument, and one for the result.
//   .  shared                      +  a total or a count       #  a count
//   rows of   v  a vector          r  a row vector             m  a matrix
//             a  an array of scalars                           n  any other array
struct Rule {
  std::string_view functions, patterns;
  char result;  // 'v' for rows of any type
};

constexpr auto rules = std::to_array<Rule>({
    {"add subtract", "++ +. .+", '+'},
    {"multiply elt_multiply dot_product", "+. .+", '+'},
    {"divide elt_divide", "+.", '+'},
    {"plus minus sum sum_all transpose to_vector", "+", '+'},

    {"size num_elements", "v r a", '#'},
    {"size", "n", '#'},
    {"rows", "v m", '#'},
    {"cols", "r", '#'},
    {"rows", "r", '.'},
    {"cols", "v m", '.'},
    {"size num_elements", "m", '+'},

    {"sum sum_all dot_self norm1", "v r a m", '+'},
    {"sum_all", "n", '+'},
    {"dot_product squared_distance", "vv vr rv rr aa", '+'},
    {"multiply", "rv rm", '+'},

    {"multiply divide", "v. m.", 'v'},
    {"plus minus", "v r m a n", 'v'},
    {"transpose to_vector to_row_vector to_array_1d", "v r a", 'v'},
    {"to_matrix rows_dot_self", "v m", 'v'},
    {"col diag_post_multiply", "m.", 'v'},
    {"diag_pre_multiply", "vm rm", 'v'},
    {"append_col", "vv vm mv mm", 'v'},
    {"rows_dot_product", "vv mm", 'v'},
    {"rep_matrix", "v. .#.", 'v'},
    {"rep_vector rep_row_vector rep_array", ".#", 'v'},
    {"rep_array", ".#. .#..", 'v'},
    {"zeros_vector zeros_row_vector zeros_array zeros_int_array", "#", 'v'},
    {"ones_vector ones_row_vector ones_array ones_int_array", "#", 'v'},
});

bool lists(std::string_view words, const std::string& word) {
  return (' ' + std::string(words) + ' ').find(' ' + word + ' ') != std::string::npos;
}

char letter_of(const Dependence& argument, const lang::Type& type, bool tells_counts) {
  if (argument.is_shared()) return '.';
  if (argument.is_count() && tells_counts) return '#';
  if (argument.is_additive()) return '+';
  if (!argument.is_rows()) return '?';
  if (type.array_dims > 0) return type.rank() == 1 ? 'a' : 'n';
  return type.form == Form::Matrix ? 'm' : type.form == Form::Vector ? 'v' : 'r';
}

std::optional<Dependence> by_table(const lang::expr::Call& call, Arguments arguments,
                                   const lang::Variable* axis) {
  for (const Rule& rule : rules) {
    std::string pattern;
    for (std::size_t k = 0; k < arguments.size(); ++k)
      pattern += letter_of(arguments[k], call.arguments[k]->type, rule.result == 'v');
    if (!lists(rule.functions, call.function->name) || !lists(rule.patterns, pattern)) continue;
    if (rule.result == '.') return Dependence{};
    if (rule.result == '+') return Dependence::total();
    return rule.result == '#' ? Dependence::count_of(axis) : Dependence::rows_of(axis);
  }
  return std::nullopt;
}

// As in `n - start + 1`.
std::optional<Dependence> by_offsets(const std::string& name, Arguments arguments) {
  if (arguments.size() != 2 || !arguments[0].offset || !arguments[1].offset) return std::nullopt;
  Dependence a = arguments[0];
  Dependence b = arguments[1];
  if (lists("logical_eq logical_neq", name) && a.kind == b.kind && a.axis == b.axis)
    return Dependence{};
  if (name == "add" && a.is_shared()) std::swap(a, b);
  if (!lists("add subtract", name) || !b.is_shared()) return std::nullopt;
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

bool is_scaling(const lang::expr::Call& call, Arguments arguments) {
  const auto is_factor = [&](std::size_t k) {
    return arguments[k].is_shared() && lang::is_scalar(call.arguments[k]->type);
  };
  return lists("multiply divide", call.function->name) &&
         ((is_factor(0) && arguments[1].is_rows()) || (is_factor(1) && arguments[0].is_rows()));
}

}  // namespace

std::optional<Dependence> dependence_of(const lang::expr::Call& call, Arguments arguments) {
  const std::string& name = call.function->name;
  if (const auto shifted = by_offsets(name, arguments)) return shifted;
  if (std::ranges::all_of(arguments, &Dependence::is_shared)) return Dependence{};
  if (name == "extent" && arguments[0].is_rows() && arguments[1].is_shared() && arguments[1].offset)
    return arguments[1].offset == 1 ? Dependence::count_of(arguments[0].axis) : Dependence{};
  // Dividing integers rounds.
  if (lists("divide elt_divide", name) && call.function->result.scalar == lang::Scalar::Int)
    return std::nullopt;

  const auto* rows = &*std::ranges::max_element(arguments, {}, &Dependence::kind);
  const auto is_of_other_rows = [&](const Dependence& argument) {
    return argument.is_rows() && argument.axis != rows->axis;
  };
  if (std::ranges::any_of(arguments, is_of_other_rows)) return std::nullopt;
  if (rows->is_rows() && goes_row_by_row(call, arguments)) {
    if (call.broadcast == lang::Broadcast::Map) return *rows;
    if (lang::is_probability(name) && !name.ends_with("_cdf")) return Dependence::total();
  }
  if (name == "rep_matrix" && call.arguments[0]->type.form == Form::RowVector &&
      arguments[0].is_shared() && rows->is_count())
    return Dependence::rows_of(rows->axis);
  return is_scaling(call, arguments) ? *rows : by_table(call, arguments, rows->axis);
}

}  // namespace mixwell::shards
