#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <limits>
#include <memory>
#include <optional>

#include "apps/cli/estimation.hpp"
#include "mixwell/devices.hpp"
#include "mixwell/error.hpp"
#include "mixwell/points.hpp"
#include "mixwell/side_by_side.hpp"
#include "mixwell/target_parts.hpp"
#include "mixwell/threads.hpp"

namespace mixwell::cli {
namespace {

struct EvalArguments {
  ModelArguments model;
  std::string points;
  bool time = false;
  std::optional<std::size_t> threads;
  std::size_t chains = 1;
  CompileOptions compile;
};

// For each gradient, in the fastest of several batches.
double gradient_nanoseconds(const Target& target, Values point, const EvalArguments& arguments) {
  constexpr int batches = 5;
  // Chains take a few passes to fall into step, which a run pays only once in hundreds.
  const double batch_nanoseconds = arguments.chains > 1 ? 300e6 : 30e6;
  // A thread's own clock ignores other work on the machine, but also its helpers' work.
  const bool is_alone =
      !arguments.threads && arguments.chains == 1 && arguments.model.device == "cpu";
  const clockid_t clock = is_alone ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
  std::vector<std::unique_ptr<Workspace>> workspaces(arguments.chains);
  std::ranges::generate(workspaces, [&] { return target.workspace(); });

  double fastest = std::numeric_limits<double>::infinity();
  std::size_t calls = 1;
  for (int batch = 0; batch < batches;) {
    const double start = nanoseconds_on(clock);
    side_by_side(target, workspaces.size(), arguments.threads.value_or(1), [&](std::size_t chain) {
      std::vector<double> gradient(point.size());
      for (std::size_t k = 0; k < calls; ++k)
        workspaces[chain]->log_density_gradient(point, gradient);
    });
    const double elapsed = nanoseconds_on(clock) - start;
    fastest = std::min(fastest, elapsed / static_cast<double>(calls * workspaces.size()));
    if (elapsed >= batch_nanoseconds) {
      ++batch;
    } else {
      calls *= 2;
    }
  }
  return fastest;
}

std::string describe_point(const StanModel& model, Workspace& workspace, Values point) {
  std::vector<double> gradient(point.size());
  std::vector<double> constrained(model.parameter_columns());
  const double log_density = workspace.log_density_gradient(point, gradient);
  workspace.declared_scale().to_declared(point, constrained);
  return Json::object(
             {{"log_density", log_density}, {"gradient", gradient}, {"constrained", constrained}})
      .text();
}

std::string describe_loops(const StanModel& model) {
  std::vector<std::string> loops;
  for (const LoopPlace& place : loop_places(model)) {
    Json loop = Json::object({{"line", place.line}, {"rows", place.rows}});
    loop.add("reads_data", place.reads_data).add("on", place.trip > 0 ? "device" : "processor");
    loops.push_back(
        (place.trip > 0 ? loop.add("trip", place.trip) : loop.add("why", place.reason)).text());
  }
  return fmt::format("\n \"loops\": [{}],", fmt::join(loops, ",\n  "));
}

void evaluate(const EvalArguments& arguments) {
  const std::vector<Point> points = read_points(arguments.points);
  const auto start = std::chrono::steady_clock::now();
  const std::unique_ptr<StanModel> model = arguments.model.compile(arguments.compile);
  model->prepare_gradient();
  const std::unique_ptr<Workspace> workspace = model->workspace();
  const std::chrono::duration<double, std::milli> compile_time =
      std::chrono::steady_clock::now() - start;

  std::vector<std::string> results;
  for (const Point& point : points) {
    if (point.size() != model->dimension()) {
      throw InputError(fmt::format("{}: point {} has {} coordinates, but the program has {}",
                                   arguments.points, results.size() + 1, point.size(),
                                   model->dimension()));
    }
    results.push_back(describe_point(*model, *workspace, point));
  }
  if (arguments.time && points.empty()) throw InputError("--time needs at least one point");
  if (arguments.chains == 0) throw InputError("--chains must be at least 1");
  const std::string timing = arguments.time
                                 ? fmt::format(R"( "gradient_ns": {:.1f},)",
                                               gradient_nanoseconds(*model, points[0], arguments))
                                 : "";
  fmt::print("{{\"dim\": {}, \"columns\": {}, \"compile_ms\": {:.1f},{}{}\n \"points\": [{}]}}\n",
             model->dimension(), model->column_names().size(), compile_time.count(), timing,
             arguments.model.device == "cpu" ? "" : describe_loops(*model),
             fmt::join(results, ",\n  "));
}

}  // namespace

Command eval_command() {
  const auto arguments = std::make_shared<EvalArguments>();
  return {
      .name = "eval",
      .summary = "Print the log density and its gradient at given points",
      .examples = {"mixwell eval model.stan data.json --at points.json --time"},
      .options =
          {
              arguments->model.model_option(),
              arguments->model.data_option(),
              arguments->model.include_option(),
              {"--at", &arguments->points,
               R"(A file of {"points": [{"unconstrained": [...]}, ...]})", "FILE", true},
              {"--time", &arguments->time, "Also time the gradient at the first point"},
              {"--threads", &arguments->threads,
               "Share large loops between threads, and time by the wall clock", "N"},
              {"--chains", &arguments->chains,
               "Time so many chains side by side, for each gradient", "N"},
              arguments->model.device_option(),
              {"--disable-pass", &arguments->compile.disabled_passes,
               "Leave out an optimisation, or all", "NAME"},
              {"--print-after", &arguments->compile.print_after,
               "Print the IR after a pass, or all", "NAME"},
              {"--interpret", &arguments->compile.interpret,
               "Run the IR without making machine code"},
          },
      .run =
          [arguments] {
            parallel_for(1, arguments->threads.value_or(1),
                         [&](std::size_t) { evaluate(*arguments); });
            return Exit::done;
          },
  };
}

}  // namespace mixwell::cli
