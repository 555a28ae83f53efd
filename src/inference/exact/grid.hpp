#pragma once

#include <vector>

#include "mixwell/target.hpp"

// Where a search of one variable looks.
namespace mixwell::exact {

// The distance from `x` to the next double.
double spacing(double x);

// Halfway between two numbers in the order of the doubles, so 64 halvings reach any one of them.
double middle_double(double a, double b);

// Whether numbers from 2^octave to twice that are of an everyday size.
inline bool is_everyday(int octave) { return octave >= -8 && octave < 20; }

std::vector<double> within_octave(int octave, int count);

// Positive numbers of every magnitude, in increasing order, with `fineness` of them in each octave
// of the everyday range.
std::vector<double> magnitudes(int fineness);

// `count` points spread between finite bounds.
std::vector<double> spread(const Variable& variable, int count);

// Points on both sides of `centre` at distances from `nearest` to `farthest`, `fineness` to an
// octave. They are multiples of their spacing, so that halving the gaps between them never rounds.
std::vector<double> around(double centre, int fineness, double nearest, double farthest);

}  // namespace mixwell::exact
