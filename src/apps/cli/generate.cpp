#include <fmt/core.h>

#include "apps/cli/estimation.hpp"
#include "mixwell/analyses.hpp"
#include "mixwell/error.hpp"
#include "mixwell/runs.hpp"
#include "mixwell/summaries.hpp"

namespace mixwell::cli {
namespace {

struct GenerateArguments {
  ModelArguments inputs;
  OutputArguments output;
  PriorOptions prior;
  std::vector<std::string> from;
  std::optional<std::size_t> seed, draws;
  bool is_prior = false, simulates_data = false, is_quiet = false;
};

Exit run_generate(const GenerateArguments& arguments) {
  if (arguments.is_prior == !arguments.from.empty()) {
    throw InputError("give either --from with stored draws, or --prior");
  }
  for (const std::filesystem::path source : arguments.from) {
    std::error_code missing;
    const auto folder = is_directory(source) ? source : absolute(source).parent_path();
    if (arguments.output.overwrite && equivalent(folder, arguments.output.folder, missing)) {
      throw InputError("--output would replace the draws that --from reads; name another folder");
    }
  }
  const std::uint64_t seed = seed_or_random(arguments.seed);
  Draws draws;
  if (!arguments.is_prior) draws = read_draws({arguments.from.begin(), arguments.from.end()});
  // Random transformed data must be those that the draws were fitted to.
  const std::uint64_t data_seed = arguments.is_prior ? seed : data_seed_of(draws).value_or(0);
  ModelArguments inputs = arguments.inputs;
  if (!arguments.is_prior) inputs.read_as(arguments.from[0]);
  const std::optional<FittedProgram> fit =
      arguments.is_prior ? std::nullopt : open_program(arguments.from[0], draws);
  const std::unique_ptr<StanModel> model =
      fit ? inputs.compile_like(*fit, {.seed = data_seed}) : inputs.compile({.seed = data_seed});
  std::string method = arguments.is_prior ? "prior" : "generate_quantities";
  if (is_approximate(draws)) method = draws.settings["method"];
  PredictOptions options{arguments.prior, arguments.simulates_data};
  options.prior.seed = seed;
  options.prior.draws = arguments.draws.value_or(options.prior.draws);
  options.prior.observed = split_lists(options.prior.observed);
  Prediction result;
  const auto folder = arguments.output.write(inputs, method, data_seed, [&]() -> auto& {
    result = predict(*model, arguments.is_prior ? nullptr : &draws, options);
    return result.draws;
  });
  // These draws may have been fitted to other data than their files name.
  if (fit && fit->learned) save_program(folder, *fit);
  if (!arguments.is_quiet) {
    fmt::print("{} draws, seed {}\n\n{}\nThe draws are in {}.\n", result.draws.total_rows(), seed,
               result.report(), folder.string());
  }
  for (const std::string& note : result.notes) fmt::print(stderr, "{}\n", note);
  for (const std::string& problem : result.problems) {
    fmt::print(stderr, "Do not rely on these draws. {}\n", problem);
  }
  return result.problems.empty() || arguments.draws ? Exit::done : Exit::not_converged;
}

}  // namespace

Command generate_command() {
  const auto arguments = std::make_shared<GenerateArguments>();
  PriorOptions& prior = arguments->prior;
  return {
      .name = "generate",
      .summary = "Run generated quantities over stored draws, or simulate from the prior",
      .examples = {"mixwell generate predict.stan data.json --from fit",
                   "mixwell generate model.stan data.json --prior"},
      .options =
          {
              arguments->inputs.model_option(),
              arguments->inputs.data_option(),
              arguments->inputs.include_option(),
              {"--from", &arguments->from, "A run's folder, or a CSV file for each chain", "DRAWS"},
              {"--prior", &arguments->is_prior, "Draw the parameters, and data, from the prior"},
              {"--simulate-data", &arguments->simulates_data,
               "Add NAME_sim for each observed variable, drawn from the likelihood"},
              observed_option(prior.observed),
              {"--chains", &prior.chains, "With --prior (default: 4)", "N"},
              {"--draws", &arguments->draws, "With --prior, for each chain (default: 1000)", "N"},
              {"--threads", &prior.threads, "Threads (default: all cores)", "N"},
              {"--seed", &arguments->seed, "Fixes the draws (default: random, and printed)", "S"},
              arguments->output.folder_option(),
              arguments->output.overwrite_option(),
              {"--quiet", &arguments->is_quiet, "No table"},
          },
      .run = [arguments] { return run_generate(*arguments); },
  };
}

}  // namespace mixwell::cli
