#pragma once

#include <optional>
#include <span>

#include "compiler/lang/program.hpp"

namespace mixwell::shards {

// How a value changes with the rows that the program is given.
struct Dependence {
  enum class Kind : std::uint8_t {
    // Not at all; or, in a loop over rows, with the current row alone.
    shared,
    // Something shared, plus a term for each row.
    total,
    // The number of rows, and the number of the current one.
    count,
    position,
    // A container with an entry for each row along its first index, made from that row alone.
    rows,
  };

  Kind kind = Kind::shared;
  // The variable that counts those rows.
  const lang::Variable* axis = nullptr;
  // What is added to a count or a position; or all of a shared integer, if that is known.
  std::optional<std::int64_t> offset{};

  static Dependence total() { return {Kind::total}; }
  static Dependence count_of(const lang::Variable* axis) { return {Kind::count, axis, 0}; }
  static Dependence rows_of(const lang::Variable* axis) { return {Kind::rows, axis}; }

  [[nodiscard]] bool is_shared() const { return kind == Kind::shared; }
  [[nodiscard]] bool is_rows() const { return kind == Kind::rows; }
  [[nodiscard]] bool is_count() const { return *this == count_of(axis); }
  [[nodiscard]] bool is_additive() const {
    return is_shared() || kind == Kind::total || kind == Kind::count;
  }
  bool operator==(const Dependence&) const = default;
};

// Of a call of a library function. Empty if it is none of those kinds, or not known to be.
std::optional<Dependence> dependence_of(const lang::expr::Call& call,
                                        std::span<const Dependence> arguments);

}  // namespace mixwell::shards
