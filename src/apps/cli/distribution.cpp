#include "mixwell/distribution.hpp"

#include <fmt/format.h>

#include <cmath>

#include "apps/cli/estimation.hpp"
#include "apps/cli/target_inputs.hpp"
#include "mixwell/error.hpp"

namespace mixwell::cli {
namespace {

struct DistributionArguments {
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
  for (const std::string& text : split_lists(lists)) {
    const std::optional<double> number = parse_number<double>(text);
    if (!number) throw InputError(fmt::format("{} takes numbers, but has '{}'", option, text));
    numbers.push_back(*number);
  }
  return numbers;
}

Json points_json(const Points& points) {
  return Json::object({{"x", points.x}, {"probability", points.probability}});
}

Exit run_distribution(const DistributionArguments& arguments) {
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
    print_json(Json::object({{"normalizer", std::exp(log_normalizer)},
                             {"log_normalizer", log_normalizer},
                             {"cdf", points_json(cdf)},
                             {"quantiles", points_json(quantiles)}}));
    return Exit::done;
  }
  fmt::print("The normalising constant is {}.\n\n{:>20}  {:>12}\n", format_exp(log_normalizer, 10),
             target->column_names().front(), "CDF");
  for (const Points& points : {cdf, quantiles}) {
    for (std::size_t i = 0; i < points.x.size(); ++i) {
      fmt::print("{:20.12g}  {:12.10f}\n", points.x[i], points.probability[i]);
    }
  }
  return Exit::done;
}

}  // namespace

Command distribution_command() {
  const auto arguments = std::make_shared<DistributionArguments>();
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
