#include "inference/samplers/rounding_fault.hpp"

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <limits>
#include <vector>

#include "numerics/interval.hpp"

namespace mixwell::samplers {

bool fault_has_width(const std::function<bool(Values)>& is_faulty, Values x,
                     std::span<const Variable> variables) {
  std::vector<double> moved(x.size());
  for (const double step : {-1e-6, 1e-6}) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double width = variables[i].upper - variables[i].lower;
      // Unequal steps also leave a diagonal, such as x = y.
      const double scale = std::min(1 + std::abs(x[i]), width) * std::sqrt(i + 1.0);
      moved[i] = x[i] + step * scale;
      if (!numerics::is_inside(variables[i], moved[i])) moved[i] = x[i] - step * scale;
    }
    if (is_faulty(moved)) return true;
  }
  return false;
}

bool is_rounding_fault(const std::function<double(Values)>& log_density, Values x,
                       std::span<const Variable> variables) {
  const auto is_faulty = [&](Values at) {
    std::feclearexcept(FE_ALL_EXCEPT);
    const double value = log_density(at);
    if (std::isnan(value)) return std::fetestexcept(FE_OVERFLOW | FE_UNDERFLOW) == 0;
    return value == std::numeric_limits<double>::infinity() && std::fetestexcept(FE_OVERFLOW) == 0;
  };
  return !is_faulty(x) || !fault_has_width(is_faulty, x, variables);
}

}  // namespace mixwell::samplers
