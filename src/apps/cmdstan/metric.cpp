#include "apps/cmdstan/metric.hpp"

#include <fmt/format.h>

#include <cmath>

#include "mixwell/error.hpp"
#include "mixwell/output.hpp"

namespace mixwell::cmdstan {

std::vector<double> read_inverse_metric(const std::filesystem::path& file, std::string_view shape,
                                        std::size_t dimension) {
  if (shape == "unit_e") throw InputError("metric=unit_e takes no metric_file");
  const std::vector<std::size_t> dims(shape == "dense_e" ? 2 : 1, dimension);
  DataValue given = read_data(file)["inv_metric"];
  if (given.dims != dims && !(dimension == 1 && given.values.size() == 1)) {
    throw InputError(fmt::format("{}: metric={} needs an array inv_metric of size {}",
                                 file.string(), shape, fmt::join(dims, " by ")));
  }
  return std::move(given.values);
}

PlainTuning::PlainTuning(const Words& adaptation, std::string shape) : shape_(std::move(shape)) {
  if (adaptation.empty()) {
    step_size_ = 1;
    rows_.resize(shape_ == "dense_e" ? 0 : 1);
    return;
  }
  const bool is_dense = shape_ == "dense_e";
  const auto [step_size, numbers, details] =
      adaptation_of(adaptation, is_dense ? MetricKind::dense : MetricKind::diagonal);
  step_size_ = step_size.value_or(1);
  const std::size_t dimension = is_dense ? std::lround(std::sqrt(numbers.size())) : numbers.size();
  for (std::size_t start = 0; start < numbers.size(); start += dimension) {
    rows_.push_back(fmt::to_string(fmt::join(Values(numbers).subspan(start, dimension), ", ")));
  }
}

Words PlainTuning::comments() const {
  Words lines{"Adaptation terminated", fmt::format("Step size = {}", step_size_)};
  if (shape_ == "unit_e") {
    lines.emplace_back("No free parameters for unit metric");
    return lines;
  }
  lines.emplace_back(shape_ == "dense_e" ? "Elements of inverse mass matrix:"
                                         : "Diagonal elements of inverse mass matrix:");
  lines.insert(lines.end(), rows_.begin(), rows_.end());
  return lines;
}

std::string PlainTuning::json() const {
  const std::string rows = fmt::format("[{}]", fmt::join(rows_, "], ["));
  return fmt::format(R"({{"stepsize": {}, "metric_type": "{}", "inv_metric": {}}})"
                     "\n",
                     step_size_, shape_, shape_ == "dense_e" ? "[" + rows + "]" : rows);
}

}  // namespace mixwell::cmdstan
