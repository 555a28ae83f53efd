#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "inference/samplers/chain_methods.hpp"
#include "inference/samplers/integers/frozen.hpp"
#include "ranks/layout.hpp"

namespace mixwell::run {

class Cluster;

// Where chains put what they make. A row is lp__, the sampler's statistics, then the target's
// columns.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual ChainReport& report(std::size_t chain) = 0;
  virtual void expect(std::size_t chain, std::size_t draws) = 0;
  virtual void add_warmup(std::size_t chain, MutableValues row) = 0;
  // Counts it in the report.
  virtual void add_draw(std::size_t chain, Values position, MutableValues row) = 0;
};

// What a chain is to have behind it. With neither, it only begins.
struct Task {
  std::size_t stages = 0;
  std::size_t draws = 0;
};

// Why a task was left undone. A later one prevails.
enum class Halt : std::uint8_t { none, paused, stopped };

// One chain, with everything that its thread alone touches. A call that a pause cuts short can be
// made again.
class alignas(64) Runner {
 public:
  Runner(const samplers::Problem& problem, samplers::Sampler& sampler,
         const samplers::Traits& traits, Sink& sink, std::size_t index, Cluster& cluster);

  // Unless it has a chain, it first makes one where the last stood, or at a new start.
  void perform(Task task);
  void drop_chain();
  // Before it has a chain: takes other streams of random numbers, unless `salt` is zero.
  void reseed(std::uint64_t salt);
  // Readies the sink.
  void expect_draws(std::size_t count);

  // Restoring makes the chain again.
  void persist(base::Archive& archive);
  // For another rank's runner of the same chain: all of that, and the chain's report.
  std::string hand_over();
  void take_over(std::string_view bytes);
  // Whether the target still has the log density that the chain found at its start.
  [[nodiscard]] bool recognises_target() const;

  [[nodiscard]] std::string draw_failure() const;
  [[nodiscard]] Workspace& workspace() const { return *workspace_; }
  [[nodiscard]] std::size_t row_size() const { return row_size_; }
  // The target's columns of the latest draw.
  [[nodiscard]] Values last_draw() const { return Values(row_).subspan(1 + statistics_); }

  samplers::Heartbeat heartbeat;
  // Where the chain began, or stood when it last had all its draws. Empty before the first chain.
  samplers::State last;
  // Of the draws since the chain began, if it moves from a start.
  samplers::Trail trail;
  samplers::IntegerRanges integer_ranges;

 private:
  // All that the making of a chain depends on.
  struct Origin {
    samplers::State state;
    Rng rng{0};
    std::size_t starts = 0;
  };

  samplers::State new_start();
  void begin();
  void make_workspace();
  void make_chain();
  void warm_up(std::size_t stages);
  void draw_until(std::size_t count);
  void relay_until(std::size_t count);
  // Fills lp__ and the statistics.
  const samplers::State& next(std::size_t index, std::size_t count, MutableValues head);
  // Completes the row.
  void add_draw(Workspace& workspace, Values position);
  void persist_without_chain(base::Archive& archive);
  void persist_with_report(base::Archive& archive);

  const samplers::Problem& problem_;
  samplers::Sampler& sampler_;
  const samplers::Traits& traits_;
  Sink& sink_;
  Cluster& cluster_;
  std::size_t index_, statistics_, row_size_;
  std::unique_ptr<Workspace> workspace_, spare_workspace_;
  std::unique_ptr<samplers::Chain> chain_;
  Origin origin_;
  std::size_t starts_ = 0;
  std::size_t stages_ = 0;
  std::vector<double> row_;
  // From before the run was resumed.
  std::string earlier_failure_;
  // Generated quantities have their own streams, so that adding one does not change the draws, and
  // nor does saving warm-up. A spare thread may use theirs.
  alignas(64) Rng rng_;
  alignas(64) Rng output_rng_;
  Rng warmup_rng_;
};

// By some of the runners, on this rank's threads. If one of them fails or is stopped, `stop_all` is
// called.
Halt perform(Task task, std::deque<Runner>& runners, ranks::Stretch some, const Cluster& cluster,
             const std::function<void()>& stop_all);

}  // namespace mixwell::run
