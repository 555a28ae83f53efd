#pragma once

// Finds where the switches of a function change, along a path through its inputs.

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "compiler/runtime/solvers.hpp"

namespace mixwell::runtime {

// The last place before a switch and the first after it, a rounding error apart.
struct Bracket {
  double before, after;
};

// What one switch does to the rates of a solution.
struct Jump {
  std::vector<double> fall;      // the rates before it, less those after
  std::vector<double> gradient;  // of the switch's quantity, by the function's inputs
  bool follows_state;
};

class Switches {
 public:
  // Writes the solver's own inputs at a place on the path.
  using Path = std::function<void(double place, double* x)>;
  // Writes the rates of a solution with this many switches held. False if it has none.
  using Rates = std::function<bool(Index held, double* rates)>;
  enum class Group : std::uint8_t { OfTime, OfState };

  Switches(const Callback& function, Index own_inputs, Index outputs);

  // The inputs at which the methods below work. A search moves them.
  [[nodiscard]] double* x() { return x_.data(); }

  // Holds each switch at the outcome that it has here.
  void hold();
  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] bool any_follows_state() const { return any_follows_state_; }

  // The function with its first switches held. False if it fails, or is not finite.
  bool evaluate(Index held, double* y);
  // Whether any but a landmark has another outcome here than it is held at.
  bool has_changed();
  // One for each switch that has changed and makes a difference, even if several change at once.
  // `rates` holds those before all of them, and is left with those after.
  std::vector<Jump> jumps(const Rates& rates_with, std::vector<double>& rates);

  // The first place at which a switch of the group leaves its outcome. None has at `from`.
  std::optional<Bracket> first_change(const Path& path, double from, double to, Group group);

 private:
  class Search;

  // Into `found_`, as many as are held at least.
  Index inspect(Index held, double* y, double* gradient = nullptr);
  [[nodiscard]] bool differs(const Switch& found, Index position) const;

  const Callback& function_;
  std::vector<double> x_, y_, outcomes_;
  std::vector<Switch> found_;
  Index count_ = 0;
  bool any_follows_state_ = false;
};

}  // namespace mixwell::runtime
