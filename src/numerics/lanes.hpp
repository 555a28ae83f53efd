#pragma once

// Loops written once for any vector width, and run at the widest that the processor has.

#include <cstring>

#include "base/machine.hpp"
#include "numerics/fused.hpp"

// Code that takes the instruction set of its caller must be inlined into it.
#define MIXWELL_INLINE [[gnu::always_inline]] inline

namespace mixwell::numerics {

template <int Width>
struct LanesOf {
  using Type [[gnu::vector_size(Width * sizeof(double))]] = double;
};
template <>
struct LanesOf<1> {
  using Type = double;
};
template <int Width>
using Lanes = typename LanesOf<Width>::Type;

// Vectors go by reference, since passing one by value depends on the instruction set.
template <class Vector>
MIXWELL_INLINE void load(Vector& lanes, const double* from) {
  std::memcpy(&lanes, from, sizeof lanes);
}
template <class Vector>
MIXWELL_INLINE void store(double* to, const Vector& lanes) {
  std::memcpy(to, &lanes, sizeof lanes);
}

template <int Width>
MIXWELL_INLINE double sum_of_lanes(const Lanes<Width>& lanes) {
  if constexpr (Width == 1) {
    return lanes;
  } else {
    Lanes<Width / 2> halves[2];
    std::memcpy(halves, &lanes, sizeof lanes);
    return sum_of_lanes<Width / 2>(halves[0] + halves[1]);
  }
}

template <int Width>
MIXWELL_INLINE double largest_of_lanes(const Lanes<Width>& lanes) {
  if constexpr (Width == 1) {
    return lanes;
  } else {
    Lanes<Width / 2> halves[2];
    std::memcpy(halves, &lanes, sizeof lanes);
    return largest_of_lanes<Width / 2>(halves[0] > halves[1] ? halves[0] : halves[1]);
  }
}

inline constexpr double kLaneNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7};

// How many vectors of a width the processor can hold.
#if defined(__x86_64__)
template <int Width>
inline constexpr int kRegisters = Width == 8 ? 32 : 16;
#else
template <int Width>
inline constexpr int kRegisters = 32;
#endif

#if defined(__x86_64__)
template <class Loop, class... Arguments>
[[gnu::target("avx512f,avx512vl,avx512dq,fma")]] void run_avx512(const Arguments&... arguments) {
  Loop::template run<8>(arguments...);
}
template <class Loop, class... Arguments>
[[gnu::target("avx2,fma")]] void run_avx2(const Arguments&... arguments) {
  Loop::template run<4>(arguments...);
}
#endif

// The number of doubles in a vector. Tests lower it to reach the code for other processors.
inline int vector_width = base::processor().lanes;

template <class Loop, class... Arguments>
MIXWELL_FUSED [[gnu::noinline]] void run_baseline(const Arguments&... arguments) {
  Loop::template run<2>(arguments...);
}

// Calls Loop::run<Width>(arguments...).
template <class Loop, class... Arguments>
void run_widest(const Arguments&... arguments) {
#if defined(__x86_64__)
  if (vector_width == 8) return run_avx512<Loop>(arguments...);
  if (vector_width == 4) return run_avx2<Loop>(arguments...);
#endif
  run_baseline<Loop>(arguments...);
}

}  // namespace mixwell::numerics
