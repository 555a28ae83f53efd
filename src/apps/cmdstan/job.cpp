#include "apps/cmdstan/job.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <map>
#include <random>
#include <set>
#include <utility>

#include "apps/cmdstan/tools.hpp"
#include "mixwell/devices.hpp"
#include "mixwell/error.hpp"
#include "mixwell/json.hpp"
#include "mixwell/process.hpp"
#include "mixwell/program.hpp"
#include "mixwell/runs.hpp"
#include "mixwell/text.hpp"

namespace mixwell::cmdstan {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view version_lines =
    "stan_version_major = 2,stan_version_minor = 39,stan_version_patch = 0";
constexpr std::string_view stanc_version = "stanc3 v2.39.0";
constexpr int exact_digits = 17;
// Each keeps a file open.
constexpr std::size_t most_chains = 1000;

fs::path with_suffix(fs::path path, std::string_view suffix, const fs::path& extension) {
  return path.replace_filename(
      fmt::format("{}{}{}", path.stem().string(), suffix, extension.string()));
}

std::optional<int> digits_for(std::int64_t sig_figs) {
  // As C++ streams take these two.
  if (sig_figs <= 0) return sig_figs < 0 ? 6 : 1;
  return sig_figs < exact_digits ? std::optional<int>(sig_figs) : std::nullopt;
}

void print_info(const Executable& executable) {
  fmt::print("{}\nSTAN_THREADS={}\nSTAN_MPI=false\nSTAN_OPENCL={}\nSTAN_NO_RANGE_CHECKS=false\n",
             fmt::join(split_list(version_lines), "\n"), executable.has_threads,
             executable.has_opencl);
}

std::string device_for(const Executable& executable, const Arguments& arguments) {
  const bool has_ids = arguments.has("opencl");
  const std::int64_t platform = has_ids ? arguments.integer("platform") : -1;
  const std::int64_t id = has_ids ? arguments.integer("device") : -1;
  if (platform < 0 && id < 0) return executable.has_opencl ? "gpu" : "cpu";
  const std::int64_t wanted_platform = std::max<std::int64_t>(platform, 0);
  const std::int64_t wanted_id = std::max<std::int64_t>(id, 0);
  Words known;
  for (const DeviceInfo& device : devices()) {
    if (std::cmp_equal(device.platform_id, wanted_platform) &&
        std::cmp_equal(device.device_id, wanted_id))
      return fmt::to_string(device.number);
    known.push_back(fmt::format("platform={} device={} ({})", device.platform_id, device.device_id,
                                device.name));
  }
  throw InputError(fmt::format("OpenCL has no platform={} device={}; it has {}", wanted_platform,
                               wanted_id,
                               known.empty() ? "none" : fmt::to_string(fmt::join(known, ", "))));
}

}  // namespace

Job::Job(const fs::path& script, Executable executable, Arguments given)
    : arguments(std::move(given)),
      executable_(std::move(executable)),
      origins_{script, executable_.source, arguments.text("data.file")},
      start_time_(fmt::format("{:%F %T} UTC", fmt::gmtime(std::time(nullptr)))) {
  settle_defaults();
  name_outputs();
  protect_inputs();
  fmt::print("{}\n\n", fmt::join(arguments.lines(), "\n"));
  std::fflush(stdout);
  if (has_profile_blocks(executable_.source)) {
    fmt::print(stderr,
               "Warning: mixwell does not time profile blocks, and writes no profile file.\n");
  }
  Data data =
      origins_.data_file.empty() ? Data{} : read_data_for(executable_.source, origins_.data_file);
  origins_.data_hash = hash_of(data);
  model = compile_consuming(executable_.source, std::move(data),
                            {.jacobian = !arguments.has("jacobian") || arguments.flag("jacobian"),
                             // Without the id: all chains must see the same transformed data.
                             .seed = arguments.count("seed"),
                             .device = device_for(executable_, arguments)});
}

void Job::settle_defaults() {
  if (arguments.integer("seed") < 0)
    arguments.settle("seed", fmt::to_string(std::random_device()() / 2));
  if (!arguments.is_given("num_threads")) {
    const auto threads = parse_number<int>(environment_variable("STAN_NUM_THREADS"));
    arguments.settle("num_threads", fmt::to_string(threads.value_or(1)));
  }
  if (chains() > most_chains) {
    throw InputError(fmt::format("num_chains can be at most {}", most_chains));
  }
  if (arguments.integer("num_threads") == 0 || arguments.integer("num_threads") < -1) {
    throw InputError("num_threads needs a whole number from 1, or -1 for all cores");
  }
}

void Job::protect_inputs() const {
  for (const char* key : {"data.file", "init", "metric_file", "fitted_params", "mode",
                          "constrained_params", "unconstrained_params"}) {
    if (!arguments.is_given(key)) continue;
    const bool is_by_chain =
        std::set<std::string_view>{"init", "metric_file", "fitted_params"}.contains(key);
    for (const fs::path& input : input_files(key, is_by_chain ? chains() : 1)) {
      for (std::size_t chain = 0; chain < chains(); ++chain) {
        if (std::error_code ignored; !equivalent(input, outputs_[chain], ignored)) continue;
        throw InputError(fmt::format(
            "{}: this input would be overwritten; name another `output file`", input.string()));
      }
    }
  }
}

std::uint64_t Job::seed() const {
  // With id=1 the draws are those of `mixwell sample --seed`.
  return arguments.count("seed") + ((id(0) - 1) << 32U);
}

std::size_t Job::chains() const {
  return arguments.has("num_chains") ? arguments.count("num_chains") : 1;
}

std::size_t Job::threads() const {
  return std::max<std::int64_t>(arguments.integer("num_threads"), 0);
}

std::vector<fs::path> Job::files(std::string_view key, std::size_t count) const {
  const fs::path given = arguments.text(key);
  if (count == 1) return {given};
  // A comma may also be part of one file's path, and then follows no file's extension.
  const Words listed = split_list(given.string());
  if (listed.size() > 1 && fs::path(listed[0]).extension() == given.extension()) {
    if (listed.size() == count) return {listed.begin(), listed.end()};
    throw InputError(fmt::format("{} lists {} files, for {} chains", key, listed.size(), count));
  }
  std::vector<fs::path> numbered;
  for (std::size_t chain = 0; chain < count; ++chain) {
    numbered.push_back(with_suffix(given, fmt::format("_{}", id(chain)), given.extension()));
  }
  return numbered;
}

std::vector<fs::path> Job::input_files(std::string_view key, std::size_t count) const {
  std::vector<fs::path> found = files(key, count);
  if (!exists(found[0]) && fs::exists(arguments.text(key)))
    found.assign(count, arguments.text(key));
  return found;
}

void Job::name_outputs() {
  outputs_ = files("output.file", chains());
  for (fs::path& path : outputs_) {
    const bool is_device = exists(path) && !is_regular_file(path);
    if (!path.has_extension() && !is_device) path += ".csv";
  }
}

fs::path Job::metric_file(std::size_t chain) const {
  const fs::path given = arguments.text("output.file");
  const bool is_numbered =
      chains() > 1 &&
      outputs_[chain].stem().string() == fmt::format("{}_{}", given.stem().string(), id(chain));
  return is_numbered ? with_suffix(given, fmt::format("_metric_{}", id(chain)), ".json")
                     : with_suffix(outputs_[chain], "_metric", ".json");
}

std::vector<Data> Job::inits(std::size_t count) const {
  if (parse_number<double>(arguments.text("init"))) return std::vector<Data>(count);
  std::vector<Data> values;
  for (const fs::path& file : input_files("init", count))
    values.push_back(read_data_for(executable_.source, file));
  return values;
}

double Job::init_radius() const {
  const double radius = parse_number<double>(arguments.text("init")).value_or(2);
  if (radius >= 0 && std::isfinite(radius)) return radius;
  throw InputError(fmt::format("init needs a file or a number from 0, not {}", radius));
}

Point Job::start(const Data& init, Workspace& workspace, Rng& rng) const {
  return starting_point(*model, workspace, rng, init, init_radius());
}

StanCsvWriter Job::open_output(std::size_t chain) const {
  Arguments own = arguments;
  own.settle("id", fmt::to_string(id(chain)));
  StanCsvWriter file(outputs_[chain], digits_for(arguments.integer("sig_figs")));
  file.add_comments(split_list(version_lines));
  file.add_comments({"model = " + executable_.name, "start_datetime = " + start_time_});
  file.add_comments(own.lines());
  file.add_comments({"mixwell_version = " MIXWELL_VERSION,
                     fmt::format("stanc_version = {}", stanc_version),
                     "stancflags = " + executable_.stanc_flags});
  if (!exists(outputs_[chain]) || is_regular_file(outputs_[chain]))
    file.add_comments(origins_.comments(outputs_[chain].parent_path()));
  if (chain == 0 && arguments.flag("save_cmdstan_config")) save_config();
  return file;
}

void Job::save_config() const {
  const fs::path given = arguments.text("output.file");
  const bool is_list = chains() > 1 && given.string().starts_with(outputs_[0].string() + ',');
  write_text(
      with_suffix(is_list ? outputs_[0] : given, "_config", ".json"),
      fmt::format(
          R"({{"stan_major_version": "2", "stan_minor_version": "39", "stan_patch_version": "0", )"
          R"("model_name": {}, "start_datetime": "{}", {}, "mpi_enabled": false, )"
          R"("stanc_version": "{}", "stancflags": {}}})"
          "\n",
          json_string(executable_.name), start_time_, arguments.json_members(), stanc_version,
          json_string(executable_.stanc_flags)));
}

Words Job::columns_after(Words leading) const {
  leading.insert(leading.end(), model->column_names().begin(), model->column_names().end());
  return leading;
}

void tell(const Words& sentences) {
  for (const std::string& sentence : sentences) {
    if (!sentence.empty()) fmt::print("{}", bullet(sentence));
  }
}

void tell_verdict(const std::string& verdict, const Words& problems) {
  fmt::print("{}", verdict);
  std::fflush(stdout);
  for (const std::string& problem : problems)
    fmt::print(stderr, "Error: Do not rely on these draws. {}\n", problem);
}

void tell_of_failed_draws(const std::string& failure) {
  if (!failure.empty())
    fmt::print(stderr, "Some derived quantities are NaN. The first time:\n{}\n", failure);
}

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void run_model(const Words& words) {
  const std::map<std::string, void (*)(const Job&)> methods{
      {"sample", run_sample},           {"optimize", run_optimize},
      {"variational", run_variational}, {"pathfinder", run_pathfinder},
      {"laplace", run_laplace},         {"generate_quantities", run_generate_quantities},
      {"log_prob", run_log_prob},       {"diagnose", run_gradient_test}};
  Executable executable = Executable::read(words.at(0));
  if (words.back() == "info") return print_info(executable);
  if (words.back() == "help" || words.back() == "help-all") return fmt::print("{}", usage());
  const Job job(words[0], std::move(executable), Arguments({words.begin() + 1, words.end()}));
  methods.at(job.arguments.text("method"))(job);
}

}  // namespace mixwell::cmdstan
