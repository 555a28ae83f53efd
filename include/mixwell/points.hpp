#pragma once

// Points on a target's unconstrained scale, which is where a Workspace or an Evaluator takes them.

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "mixwell/draws.hpp"
#include "mixwell/target.hpp"

namespace mixwell {

using Point = std::vector<double>;

// These throw InputError if a parameter has no value, or breaks its constraint.
Point point_of(const Target& target, const Data& values);
// One for each draw, chain after chain.
std::vector<Point> points_of(const Target& target, const Draws& draws);

// The parameter columns that the names stand for; "beta" also stands for every "beta.N". Throws
// InputError for a name that is no parameter.
std::vector<std::size_t> columns_named(const Target& target, const std::vector<std::string>& names);

// Reads {"points": [{"unconstrained": [...]}, ...]}, ignoring other keys. Throws InputError.
std::vector<Point> read_points(const std::filesystem::path& path);

// A point of finite density, found as a chain finds its first. Parameters that `init` does not give
// are uniform within `radius` of zero. Throws RunError, with the reason, if there is none.
Point starting_point(const Target& target, Workspace& workspace, Rng& rng, const Data& init = {},
                     double radius = 2);

// Of the log density along one coordinate. It leaves the point as it was.
double central_difference(Workspace& workspace, MutableValues point, std::size_t coordinate,
                          double step);

}  // namespace mixwell
