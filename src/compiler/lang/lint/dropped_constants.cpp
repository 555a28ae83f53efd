// CmdStan leaves out each term of a `~` or an `_lupdf` whose arguments all have the type of data.
// That is harmless as long as what is left out of the target does not depend on the parameters.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "compiler/lang/lint/follower.hpp"
#include "compiler/lang/lint/lint.hpp"
#include "compiler/lang/suffix.hpp"
#include "compiler/lang/type_rules.hpp"

namespace mixwell::lang {
namespace {

// Stands for an unknown number: equal expressions have equal hashes, and they add as numbers do.
using Hash = std::uint64_t;

Hash mix(Hash a, Hash b) {
  const Hash product = (a * 31 + b + 1) * 0x9E3779B97F4A7C15ULL;
  return product ^ (product >> 29);
}

// One bit for each open loop, by its depth.
using Loops = std::uint64_t;

// What CmdStan's value lacks.
struct Shortfall {
  Hash amount = 0;
  Loops loops = 0;
  // The latest of the densities that it comes from, and how many were met up to that one.
  const Expr* source = nullptr;
  std::size_t serial = 0;

  void note_source(const Shortfall& part) {
    if (part.serial > serial) std::tie(source, serial) = std::tie(part.source, part.serial);
  }
};

struct Quantity {
  bool varies = false;
  // Whether CmdStan's type for it is that of a parameter, as it is for every local real.
  bool is_active = false;
  Hash hash = 0;
  Loops loops = 0;
  // Of each element, but for the first few if they were assigned by number.
  Shortfall lacks{};
  std::array<std::optional<Hash>, 8> elements{};
  // Whether it is known to differ between the elements, along the last index.
  bool is_uneven = false;
};

// The last index of an element, if it is a small number.
std::optional<std::size_t> position_in(const Expr& place) {
  const auto* indexed = std::get_if<expr::Indexed>(&place.node);
  const ExprPtr last = indexed == nullptr || indexed->indices.empty() || place.type.rank() > 0
                           ? nullptr
                           : indexed->indices.back().first;
  const auto* literal = last ? std::get_if<expr::Int>(&last->node) : nullptr;
  if (literal == nullptr || literal->value < 1 || literal->value > std::ssize(Quantity{}.elements))
    return std::nullopt;
  return literal->value - 1;
}

// The same, with `lacks` for all of its elements.
Quantity levelled(Quantity x) {
  const auto count = std::ranges::count_if(x.elements, [](const auto& e) { return e.has_value(); });
  bool is_first = count > 1;
  for (std::optional<Hash>& element : x.elements) {
    if (!element) continue;
    if (std::exchange(is_first, false)) x.lacks.amount = *element;
    x.is_uneven |= *std::exchange(element, std::nullopt) != x.lacks.amount;
  }
  return x;
}

class DropFinder : public Follower<DropFinder, Quantity> {
 public:
  explicit DropFinder(const Program& program) {
    const auto add = [&](const Declared& declared, bool is_parameter) {
      variables_[declared.variable] = {is_parameter, is_parameter, mix(variables_.size(), 0)};
    };
    for (const Input& input : program.data) add(input.declared, false);
    for (const Declared& declared : program.transformed_data.variables) add(declared, false);
    for (const Parameter& parameter : program.parameters) add(parameter.declared, true);
    follow(program);
  }

  Findings found;

 private:
  friend Follower;

  void report(const Expr* density, const std::string& reason) {
    if (density == nullptr) return;
    const std::string& name = call_in(*density)->function->name;
    found.add(
        density->span,
        "CmdStan would give another posterior, since it drops the constants of this density, and " +
            reason,
        "To get the same from both, write " + name +
            "(... | ...) in full, with 'target +=' in place of any '~'.");
  }

  // Some function of the operands, which lacks nothing.
  static Quantity made_from(Hash operation, const Values& operands) {
    Quantity result{.hash = operation};
    for (const Quantity& operand : operands) {
      result.is_active |= operand.is_active;
      result.hash = mix(result.hash, operand.hash);
      result.loops |= operand.loops;
    }
    return result;
  }

  static void add(Quantity& sum, const Quantity& term, Hash factor) {
    const Quantity x = levelled(term);
    sum.lacks.amount += factor * x.lacks.amount;
    sum.lacks.loops |= x.lacks.loops;
    sum.lacks.note_source(x.lacks);
    sum.is_uneven |= x.is_uneven;
  }

  // What the parts lack, if that is the same for all.
  static Quantity gathered(Quantity whole, std::span<const Quantity> parts) {
    for (const Quantity& part : parts) {
      const bool is_first = &part == parts.data();
      add(whole, part, is_first ? 1 : 0);
      whole.is_uneven |= levelled(part).lacks.amount != whole.lacks.amount;
    }
    return whole;
  }

  static Quantity combine(const Expr& value, const Values& x) {
    if (const auto* n = std::get_if<expr::Int>(&value.node))
      return {.hash = hash_of(static_cast<double>(n->value))};
    if (const auto* real = std::get_if<expr::Real>(&value.node))
      return {.hash = hash_of(real->value)};
    Quantity result = made_from(value.node.index(), x);
    if (std::holds_alternative<expr::List>(value.node)) return gathered(result, x);
    if (x.empty()) return result;
    add(result, x[0], 1);
    if (const auto k = position_in(value))
      result.lacks.amount = x[0].elements[*k].value_or(x[0].lacks.amount);
    result.is_uneven &= value.type.rank() > 0;
    return result;
  }

  static Hash hash_of(double number) { return std::hash<double>{}(number); }

  Quantity either(const Quantity& a, const Quantity& b, bool by_parameter) {
    Quantity result = a.lacks.serial >= b.lacks.serial ? a : b;
    result.is_active = a.is_active || b.is_active;
    result.hash = a.hash == b.hash ? a.hash : mix(a.hash, b.hash);
    result.loops = a.loops | b.loops;
    if (by_parameter && (a.lacks.amount != b.lacks.amount || a.elements != b.elements))
      report(result.lacks.source, "a parameter decides whether it counts");
    return result;
  }

  Quantity assigned(const Variable& variable, const Expr* place, const Quantity& old,
                    Quantity value) {
    value.is_active = are_locals_active_ && contains(variable.type, Scalar::Real);
    if (place == nullptr) return value;
    Quantity result = old;
    result.is_active = value.is_active;
    result.hash = mix(old.hash, value.hash);
    result.lacks.note_source(value.lacks);
    if (const auto k = position_in(*place)) {
      result.elements[*k] = value.lacks.amount;
      return result;
    }
    result.lacks.amount = value.lacks.amount;
    const auto* indexed = std::get_if<expr::Indexed>(&place->node);
    if (value.lacks.loops != 0 && indexed != nullptr && place->type.rank() == 0) {
      result.is_uneven |= (evaluate(*indexed->indices.back().first).loops & value.lacks.loops) != 0;
    }
    return result;
  }

  static Quantity added(Quantity total, const Quantity& term) {
    add(total, term, 1);
    return total;
  }

  [[nodiscard]] Quantity loop_index(const Quantity& first, const Quantity& last) const {
    return {.hash = mix(mix(first.hash, last.hash), loop_depth_),
            .loops = Loops{1} << (loop_depth_ % 64)};
  }

  // The terms of a density that CmdStan drops.
  Shortfall dropped_from(const Expr& density, const expr::Call& call, const Values& x) {
    Shortfall lacks;
    const auto drop = [&](const std::vector<std::size_t>& arguments) {
      Hash term = std::hash<std::string>{}(call.function->name);
      Loops loops = 0;
      bool varies = false;
      for (const std::size_t k : arguments) {
        if (x[k].is_active) return;
        term = mix(mix(term, k), x[k].hash);
        loops |= x[k].loops;
        varies |= x[k].varies;
      }
      // A term of one argument is its log or its log factorial.
      if (arguments.size() == 1 &&
          (x[arguments[0]].hash == hash_of(1) || x[arguments[0]].hash == hash_of(0)))
        return;
      if (varies) report(&density, "a parameter chooses them");
      lacks = {lacks.amount + term, lacks.loops | loops, &density, ++densities_};
    };
    std::vector<std::size_t> all(x.size());
    for (std::size_t k = 0; k < x.size(); ++k) all[k] = k;
    const std::string_view terms = annotations_of(*call.function).droppable;
    if (std::ranges::none_of(x, &Quantity::is_active)) {
      drop(all);
    } else if (terms.empty()) {
      drop({});
      for (const std::size_t k : all) drop({k});
    } else {
      for (const auto term : std::views::split(terms, ' ')) {
        std::vector<std::size_t> arguments;
        for (const char digit : term) {
          if (digit != '-') arguments.push_back(digit - '1');
        }
        drop(arguments);
      }
    }
    return lacks;
  }

  Quantity call_users(const Function& function, const Values& x, bool drops) {
    if (function.is_recursive) return made_from(0, x);
    const bool were_active =
        std::exchange(are_locals_active_, std::ranges::any_of(x, &Quantity::is_active));
    const bool dropped = std::exchange(drops_, drops);
    Quantity result = enter(function, x);
    result.is_active =
        std::exchange(are_locals_active_, were_active) && contains(function.result, Scalar::Real);
    drops_ = dropped;
    return result;
  }

  Quantity call(const Expr& value, const expr::Call& call, Values& x) {
    const Function& function = *call.function;
    const Annotations& known = annotations_of(function);
    const bool drops = drops_ && call.is_unnormalised;
    if (!is_library(function))
      return call_users(function, x, drops || (drops_ && !is_density(function.name)));
    if (known.sums_slices) {
      x.insert(x.begin() + 1, {.hash = hash_of(1)});
      return call_users(*function.passed[0], x, drops);
    }
    Quantity result = made_from(std::hash<std::string>{}(function.name), x);
    result.is_active &= contains(value.type, Scalar::Real);
    if (drops) result.lacks = dropped_from(value, call, x);
    const auto lacking =
        std::ranges::find_if(x, [](const Quantity& q) { return q.lacks.source != nullptr; });
    if (lacking == x.end() || known.measures || known.marginal) return result;
    if (known.linear) {
      const bool subtracts =
          call_in(value, "subtract") != nullptr || call_in(value, "minus") != nullptr;
      for (const Quantity& term : x)
        add(result, term, subtracts && &term == &x.back() ? -Hash{1} : 1);
    } else if ((known.bilinear || known.quotient) && !x[lacking == x.begin() ? 1 : 0].varies) {
      const Quantity& factor = x[lacking == x.begin() ? 1 : 0];
      add(result, *lacking, factor.hash | 1);
      result.lacks.loops |= factor.loops;
    } else if (known.mixes || known.weighs ||
               (value.type.rank() > 0 && call.broadcast == Broadcast::None && !known.bilinear)) {
      const std::size_t first = known.weighs ? 1 : 0;
      result = gathered(
          result, std::span(x).subspan(first, known.mixes || known.weighs ? x.size() - first : 1));
      if (result.is_uneven && (known.mixes || known.weighs))
        report(result.lacks.source, "they differ between the components of a mixture");
    } else if (const Quantity whole = levelled(*lacking);
               whole.lacks.amount != 0 || whole.is_uneven) {
      report(whole.lacks.source, "it is not simply added to the target");
    }
    result.is_uneven &= value.type.rank() > 0;
    return result;
  }

  // A density that is called by its full name keeps the constants of those that it calls.
  bool drops_ = true;
  bool are_locals_active_ = true;
  std::size_t densities_ = 0;
};

}  // namespace

Warnings find_dropped_constants(const Program& program) {
  const auto is_extension = [](const Parameter& parameter) {
    return parameter.is_integer() || parameter.missing_places != nullptr;
  };
  // CmdStan has no posterior for these.
  if (std::ranges::any_of(program.parameters, is_extension)) return {};
  return DropFinder(program).found.warnings;
}

}  // namespace mixwell::lang
