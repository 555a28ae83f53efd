#pragma once

#include <cstdint>
#include <future>
#include <optional>

#include "inference/run/checkpoint.hpp"
#include "inference/run/record.hpp"
#include "inference/run/stored_run.hpp"
#include "io/output_folder.hpp"
#include "mixwell/sample.hpp"

namespace mixwell::run {

// Holds `options.output` for one run. From the moment that it is made, the run can be resumed.
class RunFolder {
 public:
  enum class Purpose : std::uint8_t { begin, resume };

  RunFolder(const SampleOptions& options, Purpose purpose);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  // Unless the run was kept, the folder is left as it was found.
  ~RunFolder();

  // The run is worth keeping, in place of any earlier results.
  void keep();
  [[nodiscard]] bool is_kept() const { return is_kept_; }
  [[nodiscard]] bool replaces_results() const { return has_earlier_; }
  [[nodiscard]] bool is_resumed() const { return is_resumed_; }
  [[nodiscard]] const std::filesystem::path& path() const { return claim_.path(); }

  // Whether this build of mixwell began the run, and so could make it again exactly.
  [[nodiscard]] bool began_here() const { return record_.build == this_build(); }
  // Only if another build began it, and left draws.
  [[nodiscard]] const std::optional<StoredLayout>& layout() const { return layout_; }
  // The run's goal, as it was recorded.
  [[nodiscard]] std::string recorded_goal() const { return goal_of(record_.options); }
  // Records a new goal, and that the run begins here if it has no draws yet.
  void renew_record(bool has_draws);

  [[nodiscard]] std::string checkpoint_file() const;
  // Empty unless there is one that this build can go on from.
  [[nodiscard]] std::optional<Checkpoint> read_checkpoint() const;
  // Leaves a later run to go on from the stored draws, or else to make them again.
  void withdraw_checkpoint(bool keeps_draws);
  [[nodiscard]] bool has_checkpoint() const { return has_checkpoint_; }
  // A durable one is written in the background, once the files that it vouches for are on the disk.
  void save(Checkpoint checkpoint, std::vector<std::filesystem::path> written, bool is_durable);
  // Until that is done.
  void wait();

  [[nodiscard]] std::filesystem::path coordinates_file(std::size_t chain) const;
  void remove_coordinates() const;
  void remove_draws() const;

  // Draws are rewritten in a folder of their own, and then take the place of the old ones.
  [[nodiscard]] std::filesystem::path begin_rewrite() const;
  void end_rewrite() const;

 private:
  void set_earlier_aside();
  void put_back();

  OutputFolder claim_;
  // These three are set for a run that is resumed. The options are those that were given.
  SampleOptions options_;
  Record record_;
  std::optional<StoredLayout> layout_;
  bool is_resumed_;
  bool is_kept_;
  bool has_earlier_ = false;
  bool has_checkpoint_ = false;
  std::vector<std::filesystem::path> unsynced_;
  std::future<void> saving_;
};

}  // namespace mixwell::run
