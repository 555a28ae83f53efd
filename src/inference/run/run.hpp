#pragma once

#include <deque>
#include <functional>

#include "inference/run/coordinates.hpp"
#include "inference/run/dispatch.hpp"
#include "inference/run/lookout.hpp"

namespace mixwell::run {

// Takes a sampler's chains from their starts, or from a checkpoint, to a Fit and its files.
class Run final : Sink {
 public:
  // The options must have a seed. The folder may be null.
  Run(Cluster& cluster, Prepared& prepared, RunFolder* folder);

  Fit finish() &&;

 private:
  // How far the loop has come.
  struct Place {
    // The stage of warm-up that is under way, from 1; zero while sampling.
    std::size_t stage = 1;
    // If the goal was changed among the draws: how many the longest chain had.
    std::size_t extended_from = 0;
    Ending ending = Ending::interrupted;
  };

  void drive();
  Ending draw_until_done();
  void warm_up();
  [[nodiscard]] Goal goal() const;
  Decision check(const Goal& goal);
  Surroundings look_around(const Goal& goal);
  // Returns a note; nothing if the method has no such remedy.
  std::optional<std::string> apply_remedy(Action action);
  void begin_again(std::string reason);
  void draw_until(std::size_t count);
  // Comes back to the task after each checkpoint.
  void on_each_chain(Task task);
  // `is_whole` unless a chain was stopped in the middle of a step.
  void conclude(bool is_whole);
  void note_draw_failure();
  void examine_target();

  ChainReport& report(std::size_t chain) override { return output_.report(chain); }
  void expect(std::size_t chain, std::size_t draws) override;
  void add_warmup(std::size_t chain, MutableValues row) override { output_.add(chain, row, true); }
  void add_draw(std::size_t chain, Values position, MutableValues row) override;

  // These are in resume.cpp.
  void take_checkpoint(bool is_last);
  void save_state(std::vector<std::filesystem::path> written);
  void resume();
  // False if some of the draws that it vouches for are missing.
  bool restore(const Checkpoint& checkpoint);
  void go_on_without_checkpoint(bool remakes, std::string_view reason);
  void adopt(const std::vector<StoredChain>& chains);
  void extend(bool has_new_goal);
  Output::Found read_back(std::size_t chain);
  void persist(base::Archive& archive);
  [[nodiscard]] std::uint64_t identity() const;

  const Cluster& cluster_;
  const samplers::Problem& problem_;
  const SampleOptions& options_;
  samplers::Sampler& sampler_;
  samplers::Traits traits_;
  RunFolder* folder_;
  Fit fit_;
  Output output_;
  std::optional<Coordinates> coordinates_;
  Schedule schedule_;
  std::deque<Runner> runners_;
  Lookout lookout_;
  Watch watch_;
  Dispatch dispatch_;
  Place place_;
  std::string goal_;
};

// These check the options and settle the seed. The first rank holds the folder, if any, while
// `sample` works in it.
using Sampling = std::function<Fit(RunFolder*, const SampleOptions&)>;
Fit begin(SampleOptions options, const Sampling& sample);
Fit go_on(SampleOptions options, const Sampling& sample);

// Every rank's, if there are several.
void settle_seed(SampleOptions& options);

// Runs the first of the methods that is not too intricate for the target.
Fit conduct(RunFolder* folder, const Target& target, const SampleOptions& options,
            std::span<const Method> methods, const Prepare& prepare);

// As mixwell::sample, for a folder that is held already, or null.
Fit sample_into(RunFolder* folder, const Target& target, const SampleOptions& options);

}  // namespace mixwell::run
