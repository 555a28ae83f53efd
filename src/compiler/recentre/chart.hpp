#pragma once

#include <memory>
#include <span>
#include <vector>

#include "compiler/recentre/tape.hpp"
#include "mixwell/recentring.hpp"

namespace mixwell::recentre {

// What the rest of the density says of an effect, as if by one normal observation.
struct Observation {
  // One of the tape's partners, such as an intercept, that the pull falls with.
  struct Coupling {
    std::size_t partner;
    double weight;
  };

  double information = 0;
  double pull = 0;
  std::span<const Coupling> terms{};
};

// Settings hold an observation for each link of a tape, from the last to the first.
void append_to_settings(const Observation& seen, std::vector<double>& settings);

// Throws InputError if the settings are another tape's.
std::unique_ptr<Chart> make_chart(std::shared_ptr<const Tape> tape, Values settings);

// As Recentring::operations.
double chart_operations(const Tape& tape);

}  // namespace mixwell::recentre
