#include "inference/exact/univariate_modes.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <stdexcept>

#include "inference/exact/survey.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::exact {
namespace {

// A dip in the log density shallower than this does not hold a chain back.
constexpr double least_dip = 1;
constexpr double least_mass = 1e-7;
constexpr std::size_t most_modes = 64;

// Takes each value from the gradient's code. Where that is brief, a whole survey's gradients take
// less time than compiling code for the value alone.
class ValuesByGradient final : public Workspace {
 public:
  static constexpr double most_operations = 1000;

  explicit ValuesByGradient(Workspace& inner) : inner_(inner) {}

  double log_density(Values point) override {
    double slope = 0;
    return inner_.log_density_gradient(point, {&slope, 1});
  }
  double log_density_gradient(Values point, MutableValues gradient) override {
    return inner_.log_density_gradient(point, gradient);
  }
  void write_draw(Values point, Rng& rng, MutableValues draw) override {
    inner_.write_draw(point, rng, draw);
  }
  DeclaredScale& declared_scale() override { return inner_.declared_scale(); }
  Faults& faults() override { return inner_.faults(); }

 private:
  Workspace& inner_;
};

// A stretch of the unconstrained line.
struct Cell {
  double from;
  double to;
  double mass;
};

// Neighbours are joined until they hold some mass, which keeps rounding out of their levels.
std::vector<Cell> cells_of(const Line& line, const Survey& survey) {
  const std::vector<Point>& points = survey.points;
  std::vector<Cell> cells;
  std::size_t first = 0;
  double mass = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const bool ends = i + 1 == points.size() || survey.share_after(i) < 1e-20;
    if (mass > 1e-4 || (ends && mass > 0)) {
      const auto [from, to] =
          std::minmax({line.coordinate(points[first].x), line.coordinate(points[i].x)});
      if (mass > 1e-9 && std::isnormal(to - from)) cells.push_back({from, to, mass});
      mass = 0;
    }
    if (mass == 0) first = i;
    if (!ends) mass += survey.share_after(i);
  }
  std::ranges::sort(cells, {}, &Cell::from);
  return cells;
}

UnivariateMode mode_of(std::span<const Cell> cells) {
  double mass = 0;
  for (const Cell& cell : cells) mass += cell.mass;
  const auto quantile = [&](double probability) {
    double wanted = probability * mass;
    for (const Cell& cell : cells) {
      if (wanted <= cell.mass) return std::lerp(cell.from, cell.to, wanted / cell.mass);
      wanted -= cell.mass;
    }
    return cells.back().to;
  };
  return {.location = quantile(0.5), .scale = (quantile(0.84) - quantile(0.16)) / 2, .mass = mass};
}

// Splits at the bottom of each deep dip, and at each gap.
std::vector<UnivariateMode> split(std::span<const Cell> cells) {
  const auto level = [&](std::size_t i) {
    return std::log(cells[i].mass / (cells[i].to - cells[i].from));
  };
  std::vector<UnivariateMode> modes;
  std::size_t start = 0;
  std::size_t top = 0;
  std::size_t bottom = 0;
  for (std::size_t i = 1; i < cells.size(); ++i) {
    const double hollow = level(bottom) + least_dip;
    // A gap beside zero or a pole may be far too short to matter.
    const double gap = cells[i].from - cells[i - 1].to;
    const bool is_apart = gap * std::exp(std::max(level(top), level(i))) > 1e-3;
    if (is_apart || (level(top) > hollow && level(i) > hollow)) {
      const std::size_t end = is_apart ? i : bottom;
      modes.push_back(mode_of(cells.subspan(start, end - start)));
      start = end;
      top = bottom = i;
    }
    if (level(i) > level(top)) top = bottom = i;
    if (level(i) < level(bottom)) bottom = i;
  }
  if (!cells.empty()) modes.push_back(mode_of(cells.subspan(start)));
  return modes;
}

}  // namespace

std::vector<UnivariateMode> find_univariate_modes(const Target& target, bool uses_gradient) {
  if (target.dimension() != 1) return {};
  const auto workspace = target.workspace();
  ValuesByGradient by_gradient(*workspace);
  const bool is_brief =
      uses_gradient && target.gradient_operations() <= ValuesByGradient::most_operations;
  const Line line(target, is_brief ? by_gradient : *workspace);
  std::vector<UnivariateMode> modes;
  try {
    modes = split(cells_of(line, survey(line)));
  } catch (const std::runtime_error&) {
    // A Stan program may fail at points that its chains would never reach.
    if (!target.box().variables.empty()) throw;
  }
  std::erase_if(
      modes, [](const UnivariateMode& mode) { return mode.mass < least_mass || mode.scale <= 0; });
  std::ranges::stable_sort(modes, std::greater{}, &UnivariateMode::mass);
  modes.resize(std::min(modes.size(), most_modes));
  double total = 0;
  for (const UnivariateMode& mode : modes) total += mode.mass;
  for (UnivariateMode& mode : modes) mode.mass /= total;
  return modes;
}

}  // namespace mixwell::exact
