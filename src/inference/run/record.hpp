#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "io/output_folder.hpp"
#include "mixwell/sample.hpp"

// The JSON files of a run's folder. Reading throws InputError, and writing io::WriteError.
namespace mixwell::run {

// Of the folder as a whole. Every release reads all the earlier ones.
inline constexpr std::size_t folder_format = 1;

std::string_view version();

// What was asked for.
struct Record {
  std::size_t format = folder_format;
  std::string version{};
  // The one that made the first draws; see this_build.
  std::string build{};
  // Where the folder was, when the paths in the recipe were right.
  std::filesystem::path folder{};
  SampleOptions options{};
  // Functions cannot be stored, but their absence can be noticed.
  bool has_proposal = false;
  std::size_t blocks = 0;

  // Where a file is now, if it has moved along with the folder.
  [[nodiscard]] std::filesystem::path locate(const std::filesystem::path& file) const;
};

void write_record(const SampleOptions& options, const std::filesystem::path& first_folder,
                  std::string_view build);
Record read_record(const std::filesystem::path& folder);

// The options that say when to stop, and those that fix the draws.
std::string goal_of(const SampleOptions& options);
std::string identity_of(const SampleOptions& options);

// Throws InputError unless these options, and the program on the disk, are still the recorded ones
// in all but their goal.
void refuse_changes(const Record& record, const SampleOptions& options);

// For checkpoints, by this process.
struct Pauses {
  std::size_t count = 0;
  double seconds = 0;
};

// What has come of it: all of a Fit but its draws. One that is under way is `interrupted`.
void write_status(const std::filesystem::path& folder, const Fit& fit, Pauses pauses,
                  bool is_durable);
// False if there is none yet, or it is damaged; the draws and the checkpoint do without it.
bool read_status(const std::filesystem::path& folder, Fit& fit);
bool has_finished(const std::filesystem::path& folder);

}  // namespace mixwell::run
