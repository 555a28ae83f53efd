#pragma once

#include "inference/samplers/kernel.hpp"

namespace mixwell::samplers {

// A chain that is one kernel, stepped again and again.
class KernelChain : public Chain {
 public:
  KernelChain(const ChainContext& context, std::unique_ptr<Kernel> kernel, State start, Pace pace);

  std::size_t warm_up() override;
  const State& next(MutableValues statistics) override;
  [[nodiscard]] std::vector<std::string> adaptation() const override;
  void persist(Archive& archive) override;

  // Between stages of warm-up. `expected_steps` is a guess at the length of them all.
  void plan_stage(std::size_t steps, std::size_t expected_steps);
  [[nodiscard]] const State& state() const { return state_; }
  void move_to(State state) { state_ = std::move(state); }
  void start_afresh() { state_ = context_.another_start(); }

 private:
  void begin_tuning();

  ChainContext context_;
  std::unique_ptr<Kernel> kernel_;
  // During a stage of warm-up.
  std::unique_ptr<Tuner> tuner_;
  State state_;
  Pace pace_;
  // Of the stage, and then since the last draw.
  std::size_t steps_ = 0;
  std::size_t earlier_steps_ = 0;
  std::size_t expected_steps_;
};

}  // namespace mixwell::samplers
