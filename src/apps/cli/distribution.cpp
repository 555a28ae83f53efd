#include "mixwell/distribution.hpp"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

#include "apps/cli/target_inputs.hpp"
#include "base/text.hpp"
#include "inference/exact/methods.hpp"
#include "io/json_output.hpp"
#include "mixwell/error.hpp"

namespace mixwell::cli {
namespace {

struct Arguments {
  TargetArguments target;
  std::vector<std::string> cdf;
  std::vector<std::string> quantile;
  bool is_json = false;
};

// Points of the CDF.
struct Points {
  std::vector<double> x;
  std::vector<double> probability;
};

std::vector<double> numbers_in(const std::vector<std::string>& lists, std::string_view option) {
  std::vector<double> numbers;
  for (const std::string& list : lists) {
    for (const auto part : std::views::split(list, ',')) {
      std::string text(part.begin(), part.end());
      text.erase(0, text.find_first_not_of(' '));
      const std::optional<double> number = base::parse_number<double>(text);
      if (!number) throw InputError(fmt::format("{} takes numbers, but has '{}'", option, text));
      numbers.push_back(*number);
    }
  }
  return numbers;
}

std::string json_of(const Points& points) {
  return fmt::format(R"({{"x": {}, "probability": {}}})", io::json_array(points.x),
                     io::json_array(points.probability));
}

Exit run_distribution(const Arguments& arguments) {
  Points cdf{.x = numbers_in(arguments.cdf, "--cdf")};
  Points quantiles{.probability = numbers_in(arguments.quantile, "--quantile")};
  if (cdf.x.empty() && quantiles.probability.empty()) {
    quantiles.probability = {0.025, 0.25, 0.5, 0.75, 0.975};
  }
  const std::unique_ptr<Target> target = arguments.target.compile();
  const Distribution distribution(*target);
  for (const double x : cdf.x) cdf.probability.push_back(distribution.cdf(x));
  for (const double p : quantiles.probability) quantiles.x.push_back(distribution.quantile(p));

  const double log_normalizer = distribution.log_normalizer();
  if (arguments.is_json) {
    fmt::print(R"({{"normalizer": {}, "log_normalizer": {}, "cdf": {}, "quantiles": {}}}{})",
               io::json_number(std::exp(log_normalizer)), io::json_number(log_normalizer),
               json_of(cdf), json_of(quantiles), '\n');
    return Exit::done;
  }
  fmt::print("The normalising constant is {}.\n\n{:>20}  {:>12}\n",
             exact::format_exp(log_normalizer, 10), target->column_names().front(), "CDF");
  for (const Points& points : {cdf, quantiles}) {
    for (std::size_t i = 0; i < points.x.size(); ++i) {
      fmt::print("{:20.12g}  {:12.10f}\n", points.x[i], points.probability[i]);
    }
  }
  return Exit::done;
}

}  // namespace

Command distribution_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "distribution",
      .summary = "Find the CDF, quantiles and normalising constant of a density in one variable",
      .examples = {"mixwell distribution --density 'exp(-x^4)' --cdf 0.5 --quantile 0.05,0.95"},
      .options = arguments->target.options_with({
          {"--cdf", &arguments->cdf, "Values at which to give the CDF", "X,..."},
          {"--quantile", &arguments->quantile, "Probabilities at which to invert it", "P,..."},
          {"--json", &arguments->is_json, "Print JSON in place of a table"},
      }),
      .run = [arguments] { return run_distribution(*arguments); },
  };
}

}  // namespace mixwell::cli
