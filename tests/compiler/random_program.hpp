#pragma once

#include <cstdint>
#include <string>

#include "mixwell/data.hpp"

namespace mixwell::testing {

struct Sample {
  std::string program;
  Data data;
  // The part of the program that was drawn.
  std::string body;
};

enum class Genre : std::uint8_t {
  Finite,     // a density that is finite everywhere
  Brief,      // the same, in one statement, for long sweeps
  Rejecting,  // one that may reject a point
  Faulty,     // one that may end the run
  Generated,  // generated quantities, with random draws
  Rows,       // a finite density with no parameter for each row, which may be a sum over rows
};

// Mixes the shapes of loop that the passes look for with near misses that they must leave alone.
Sample random_program(std::uint64_t seed, Genre genre);

}  // namespace mixwell::testing
