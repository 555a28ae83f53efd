#pragma once

#include <memory>
#include <string>
#include <vector>

#include "apps/cli/command.hpp"
#include "mixwell/draws.hpp"
#include "mixwell/prediction.hpp"

namespace mixwell::cli {

Option device_option(std::string& device, std::string_view by_default);

// The arguments MODEL.stan [DATA...].
struct ModelArguments {
  std::string model;
  std::vector<std::string> data;
  std::vector<std::string> include_paths;
  // The options that come with DATA, as they were typed.
  std::vector<std::string> values, columns, levels, missing, sheets;
  std::string decimal, encoding;
  std::string device = "cpu";
  bool drops_incomplete = false;
  bool keeps_data = false;
  // Another rank has the same to say.
  bool is_silent = false;

  Option model_option(bool required = true) {
    return {"MODEL", &model, "A Stan program", "", required};
  }
  Option data_option();
  Option keep_option() {
    return {"--keep-data", &keeps_data,
            "Copy the data into the run's folder, which is then complete"};
  }
  Option device_option() { return cli::device_option(device, "cpu"); }
  Option include_option() {
    return {"--include-path", &include_paths, "A further folder in which #include looks", "DIR"};
  }

  [[nodiscard]] StanSource source() const;
  [[nodiscard]] std::map<std::string, std::vector<std::string>> data_options() const;
  [[nodiscard]] DataSources data_sources() const;
  // Prints the warnings, and what was decided about the data.
  [[nodiscard]] std::unique_ptr<StanModel> compile(CompileOptions options = {}) const;

  // The same, with the codes and scales of an earlier fit.
  [[nodiscard]] std::unique_ptr<StanModel> compile_like(const FittedProgram& fit,
                                                        CompileOptions options) const;
  // The same, for a fit whose folder is to keep what it learned.
  [[nodiscard]] std::unique_ptr<StanModel> compile(std::uint64_t seed, FittedProgram& fit) const;

  // If the data are files of that run, reads them as it did, wherever nothing else was said.
  void read_as(const std::filesystem::path& run);

  void print(const std::vector<std::string>& notes) const;

  // CSV comments that lead from a run's folder (if empty, a new one here) back to these files.
  [[nodiscard]] std::vector<std::string> provenance(const std::filesystem::path& folder) const;
  // The files that such comments name; none if the draws have no such comments.
  static ModelArguments recorded_in(const Draws& draws, const std::filesystem::path& folder);
};

}  // namespace mixwell::cli
