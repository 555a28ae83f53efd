#pragma once

#include <memory>
#include <vector>

#include "inference/samplers/reference.hpp"
#include "inference/samplers/slice.hpp"

namespace mixwell::samplers {

// Non-reversible parallel tempering (Syed, Bouchard-Côté, Deligiannidis and Doucet, 2022): a
// replica at each of some powers from 0, the reference, to 1, the target.
class Ladder {
 public:
  // Every replica begins at `start`.
  Ladder(const ChainContext& context, Reference& reference, const std::vector<double>& powers,
         const State& start);

  // Moves each replica, then offers swaps to the even or the odd pairs, by turns. Slice widths
  // learn at the given rate.
  void scan(double learning_rate = 0);

  // The sum of the pairs' swap rejection rates, since the powers were last set.
  [[nodiscard]] double barrier() const;

  // Sets `count` powers that share that barrier equally.
  void respace(std::size_t count);

  [[nodiscard]] std::vector<double> powers() const;
  [[nodiscard]] const State& top() const { return rungs_.back().replica.state; }
  // How many replicas have come all the way up from the reference, likewise.
  [[nodiscard]] std::size_t arrivals() const { return arrivals_; }

  void place(std::size_t rung, Values position);

  void persist(Archive& archive) { archive(rungs_, scans_, arrivals_); }

  // Moves replicas for ladders on other ranks.
  static SubtaskHandler subtask_handler(Workspace& workspace, const Heartbeat& heartbeat,
                                        std::shared_ptr<Reference> reference,
                                        std::size_t dimension);

 private:
  struct Replica {
    State state;
    double log_ratio = 0;
    bool is_from_reference = false;

    void persist(Archive& archive) { archive(state, log_ratio, is_from_reference); }
  };
  struct Rung {
    double power = 0;
    Replica replica;
    std::vector<double> widths;
    // Summed over scans, for the swap with the rung above.
    double rejections = 0;
    // For its next move, which any rank can then make.
    std::uint64_t seed = 0;
    double learning_rate = 0;

    void persist(Archive& archive) {
      archive(power, replica, widths, rejections, seed, learning_rate);
    }
  };
  struct Explorer {
    Explorer(Workspace& workspace, const Heartbeat& heartbeat, Reference& reference,
             std::size_t dimension)
        : bridge(workspace, reference), slice(bridge, heartbeat, dimension) {}

    void move(Rung& rung);

    Bridge bridge;
    Slice slice;
  };

  void offer_swaps();

  Rng& rng_;
  ranks::Team* team_;
  Reference& reference_;
  Explorer explorer_;
  std::vector<Rung> rungs_;
  std::size_t scans_ = 0;
  std::size_t arrivals_ = 0;
};

}  // namespace mixwell::samplers
