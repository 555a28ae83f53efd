#include "inference/samplers/kernel_chain.hpp"

#include <utility>

namespace mixwell::samplers {

KernelChain::KernelChain(const ChainContext& context, std::unique_ptr<Kernel> kernel, State start,
                         Pace pace)
    : context_(context),
      kernel_(std::move(kernel)),
      state_(std::move(start)),
      pace_(pace),
      expected_steps_(pace.warmup_steps) {}

std::size_t KernelChain::warm_up() {
  if (!tuner_) begin_tuning();
  for (; steps_ < pace_.warmup_steps; ++steps_) {
    const std::size_t done = earlier_steps_ + steps_;
    context_.heartbeat.milestone(done, expected_steps_);
    tuner_->step(state_, context_.rng);
    if (context_.record_warmup && done % pace_.thin == 0) {
      context_.record_warmup(state_, [this](MutableValues values) { kernel_->report(values); });
    }
  }
  tuner_.reset();
  earlier_steps_ += steps_;
  return std::exchange(steps_, 0);
}

const State& KernelChain::next(MutableValues statistics) {
  for (; steps_ < pace_.thin; ++steps_) {
    context_.heartbeat.milestone();
    kernel_->step(state_, context_.rng);
  }
  steps_ = 0;
  if (!statistics.empty()) kernel_->report(statistics);
  return state_;
}

std::vector<std::string> KernelChain::adaptation() const { return kernel_->adaptation(); }

void KernelChain::persist(Archive& archive) {
  archive(state_, pace_, steps_, earlier_steps_, expected_steps_);
  if (archive.agrees_on(tuner_ != nullptr) && !tuner_) begin_tuning();
  archive(*kernel_);
  if (tuner_) archive(*tuner_);
}

void KernelChain::plan_stage(std::size_t steps, std::size_t expected_steps) {
  pace_.warmup_steps = steps;
  expected_steps_ = expected_steps;
}

void KernelChain::begin_tuning() {
  kernel_->refresh(state_);
  tuner_ = kernel_->tuner(pace_.warmup_steps);
}

std::unique_ptr<Chain> kernel_chain(const ChainContext& context, std::unique_ptr<Kernel> kernel,
                                    State start, Pace pace) {
  return std::make_unique<KernelChain>(context, std::move(kernel), std::move(start), pace);
}

}  // namespace mixwell::samplers
