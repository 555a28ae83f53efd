// The methods optimize, variational, pathfinder and laplace.

#include <fmt/format.h>

#include <algorithm>

#include "apps/cmdstan/job.hpp"
#include "apps/cmdstan/tools.hpp"
#include "mixwell/error.hpp"
#include "mixwell/optimize.hpp"
#include "mixwell/variational.hpp"

namespace mixwell::cmdstan {
namespace {

// A value of the converged__ column, and CmdStan's words for it, which clients look for.
struct Outcome {
  double code;
  std::string_view words;
};
constexpr Outcome converged{
    31, "normally: Convergence detected: relative gradient magnitude is below tolerance"};
constexpr Outcome out_of_steps{
    40, "normally: Maximum number of iterations hit, may not be at an optima"};
constexpr Outcome failed{-1, "with error: no maximum was found"};

// BFGS forgets nothing. Few climbs take more steps than this before Newton's method takes over.
constexpr std::size_t bfgs_history = 500;

// Rows that hold the model's columns at a point, after some numbers of the method's own.
class PointWriter {
 public:
  PointWriter(const Job& job, const Words& leading)
      : file(job.open_output()), workspace_(job.model->workspace()), rng_(job.seed(), 1ULL << 40) {
    const Words names = job.columns_after(leading);
    file.add_names(names);
    row_.resize(names.size());
  }

  void add(std::initializer_list<double> leading, Values point) {
    std::ranges::copy(leading, row_.begin());
    workspace_->write_draw(point, rng_, MutableValues(row_).subspan(leading.size()));
    file.add_row(row_);
  }

  StanCsvWriter file;

 private:
  std::unique_ptr<Workspace> workspace_;
  Rng rng_;
  std::vector<double> row_;
};

OptimizeOptions optimize_options(const Job& job) {
  const Arguments& arguments = job.arguments;
  OptimizeOptions options{.starts = 1,
                          .seed = job.seed(),
                          .init = job.inits(1)[0],
                          .init_radius = job.init_radius(),
                          .jacobian = arguments.flag("jacobian"),
                          .threads = job.threads()};
  const std::string& algorithm = arguments.text("algorithm");
  if (algorithm == "lbfgs") options.history = arguments.count("history_size");
  if (algorithm == "bfgs") options.history = bfgs_history;
  if (algorithm == "newton") options.max_hessian = SIZE_MAX;
  return options;
}

VariationalOptions variational_options(const Job& job, Family family, std::size_t draws) {
  return {.family = family,
          .draws = std::max<std::size_t>(draws, 1),
          .seed = job.seed(),
          .threads = job.threads(),
          .init_radius = job.init_radius()};
}

// An approximation's own columns are the log densities of the target and of itself.
template <class Leading>
void add_draws(StanCsvWriter& file, const Approximation& found, std::size_t count,
               Leading leading) {
  for (std::size_t index = 0; index < count; ++index) {
    const Values draw = found.draws.row(0, index);
    std::vector<double> row = leading(draw[0], draw[1], index);
    row.insert(row.end(), draw.begin() + 2, draw.end());
    file.add_row(row);
  }
}

}  // namespace

void run_optimize(const Job& job) {
  OptimizeOptions options = optimize_options(job);
  PointWriter output(job, {"lp__", "converged__"});
  const std::size_t most_steps =
      job.arguments.is_given("iter") ? job.arguments.count("iter") : SIZE_MAX;
  const bool saves_steps = job.arguments.flag("save_iterations");
  std::size_t steps = 0;
  options.on_step = [&](Values point, double log_density) {
    if (steps == 0) fmt::print("Initial log joint probability = {:g}\n", log_density);
    if (steps++ == most_steps) return false;
    if (saves_steps) output.add({log_density, 0}, point);
    return true;
  };
  const Optimum optimum = optimize(*job.model, options);
  const bool is_cut_short = steps > most_steps;
  const bool has_failed = !is_cut_short && optimum.kind >= Maximum::not_converged;
  const Outcome& outcome = is_cut_short ? out_of_steps : (has_failed ? failed : converged);
  output.add({optimum.log_density, outcome.code}, optimum.point);
  output.file.add_comments({fmt::format("Optimization terminated {}", outcome.words)});
  output.file.close();
  fmt::print("Optimization terminated {}\n", outcome.words);
  if (has_failed) throw RunError(fmt::to_string(fmt::join(optimum.notes, " ")));
  if (!is_cut_short) tell(optimum.notes);
}

void run_variational(const Job& job) {
  const Arguments& arguments = job.arguments;
  const std::size_t draws = arguments.count("output_samples");
  VariationalOptions options = variational_options(
      job, arguments.text("algorithm") == "fullrank" ? Family::fullrank : Family::advi, draws);
  options.path_init = job.inits(1);
  options.effort = {
      .max_steps = arguments.count("variational.iter"),
      .elbo_draws = std::max(arguments.count("grad_samples"), arguments.count("elbo_samples"))};
  PointWriter output(job, {"lp__", "log_p__", "log_g__"});
  const Approximation found = approximate(*job.model, options);
  output.file.add_comments({"Stepsize adaptation complete.", "eta = 1"});
  output.add({0, 0, 0}, found.centre);
  add_draws(output.file, found, draws,
            [](double target, double own, std::size_t) { return std::vector{0.0, target, own}; });
  output.file.close();
  if (!found.has_converged) fmt::print("The algorithm may not have converged.\n");
  fmt::print("ELBO = {:g}\n{}COMPLETED.\n", found.elbo, found.verdict());
}

void run_pathfinder(const Job& job) {
  const auto began = std::chrono::steady_clock::now();
  const Arguments& arguments = job.arguments;
  const std::size_t paths = arguments.count("num_paths");
  const std::size_t proposals = paths * arguments.count("num_draws");
  const bool resamples =
      paths > 1 && arguments.flag("psis_resample") && arguments.flag("calculate_lp");
  VariationalOptions options = variational_options(
      job, Family::pathfinder, resamples ? arguments.count("num_psis_draws") : proposals);
  options.paths = paths;
  options.resample = resamples;
  options.path_init = job.inits(paths);
  options.proposals = proposals;
  options.effort = {arguments.count("history_size"), arguments.count("max_lbfgs_iters"),
                    arguments.count("num_elbo_draws")};
  StanCsvWriter file = job.open_output();
  const Approximation found = approximate(*job.model, options);
  // brms cannot read a file that has path__, so it is there only to tell whole paths apart.
  const bool shows_paths = paths > 1 && !resamples;
  Words leading{"lp_approx__", "lp__"};
  if (shows_paths) leading.emplace_back("path__");
  file.add_names(job.columns_after(leading));
  add_draws(file, found, options.draws, [&](double target, double own, std::size_t index) {
    std::vector row{own, target};
    if (shows_paths) row.push_back(static_cast<double>(job.id(found.paths[index])));
    return row;
  });
  const double seconds = seconds_since(began);
  file.add_comments({"", fmt::format("Elapsed Time: {:.6f} seconds (Pathfinders)", seconds),
                     fmt::format("              {:.6f} seconds (Total)", seconds), ""});
  file.close();
  fmt::print("{}", found.verdict());
}

void run_laplace(const Job& job) {
  if (job.arguments.text("mode").empty()) throw InputError("laplace needs a mode");
  VariationalOptions options =
      variational_options(job, Family::laplace, job.arguments.count("draws"));
  // An optimiser's file may hold every iteration, and then ends with the mode.
  options.mode = read_parameters(*job.model, job.arguments.text("mode")).back();
  StanCsvWriter file = job.open_output();
  const Approximation found = approximate(*job.model, options);
  file.add_names(job.columns_after({"log_p__", "log_q__"}));
  add_draws(file, found, options.draws,
            [](double target, double own, std::size_t) { return std::vector{target, own}; });
  file.close();
  // Without the Jacobian, the verdict would be on a density that is not the posterior.
  if (job.arguments.flag("jacobian")) fmt::print("{}", found.verdict());
}

}  // namespace mixwell::cmdstan
