#include "inference/figures/drawing.hpp"

#include <fmt/format.h>

#include <functional>

namespace mixwell::figures {
namespace {

bool is_finite(const Point& point) { return std::isfinite(point.x) && std::isfinite(point.y); }

}  // namespace

Points zip(std::span<const double> xs, std::span<const double> ys) {
  Points points;
  for (std::size_t i = 0; i < xs.size(); ++i) points.push_back({xs[i], ys[i]});
  return points;
}

Points band(std::span<const double> xs, std::span<const double> lows,
            std::span<const double> highs) {
  Points outline = zip(xs, lows);
  for (std::size_t i = xs.size(); i-- > 0;) outline.push_back({xs[i], highs[i]});
  std::erase_if(outline, std::not_fn(is_finite));
  return outline;
}

Points under(const Points& curve) {
  Points outline = curve;
  std::erase_if(outline, std::not_fn(is_finite));
  if (outline.empty()) return outline;
  outline.push_back({outline.back().x, 0});
  outline.push_back({outline.front().x, 0});
  return outline;
}

void add_box(Points& outlines, Range across, Range up) {
  outlines.insert(outlines.end(), {{across.low, up.low},
                                   {across.low, up.high},
                                   {across.high, up.high},
                                   {across.high, up.low},
                                   gap});
}

void Panel::add(Points points, std::string style, Glyph glyph, Steps steps) {
  if (!points.empty()) marks.push_back({std::move(points), std::move(style), glyph, steps});
}

std::string percent(double share) {
  if (share > 0.995 && share < 1) return fmt::format("{:.1f}%", std::min(100 * share, 99.9));
  return share > 0.0995 ? fmt::format("{:.0f}%", 100 * share) : fmt::format("{:.2g}%", 100 * share);
}

std::string grouped(std::size_t count) {
  std::string text = fmt::to_string(count);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

}  // namespace mixwell::figures
