#include "inference/samplers/kernel.hpp"

namespace mixwell::samplers {
namespace {

class Untuned final : public Tuner {
 public:
  explicit Untuned(Kernel& kernel) : kernel_(kernel) {}
  void step(State& state, Rng& rng) override { kernel_.step(state, rng); }

 private:
  Kernel& kernel_;
};

class Sequence final : public Kernel {
 public:
  Sequence(std::vector<std::unique_ptr<Kernel>> kernels, std::size_t period)
      : kernels_(std::move(kernels)), period_(period) {}

  void step(State& state, Rng& rng) override { take_turns(kernels_, state, rng); }
  void refresh(const State& state) override {
    for (const std::unique_ptr<Kernel>& kernel : kernels_) kernel->refresh(state);
  }
  void report(MutableValues statistics) const override { kernels_[0]->report(statistics); }
  [[nodiscard]] std::vector<std::string> adaptation() const override {
    return kernels_[0]->adaptation();
  }

  void persist(Archive& archive) override {
    archive(since_others_);
    for (const std::unique_ptr<Kernel>& kernel : kernels_) archive(*kernel);
  }

  std::unique_ptr<Tuner> tuner(std::size_t steps) override {
    struct Each final : Tuner {
      explicit Each(Sequence& owner) : owner(owner) {}
      void step(State& state, Rng& rng) override { owner.take_turns(tuners, state, rng); }
      void persist(Archive& archive) override {
        for (const std::unique_ptr<Tuner>& tuner : tuners) archive(*tuner);
      }

      Sequence& owner;
      std::vector<std::unique_ptr<Tuner>> tuners;
    };
    auto each = std::make_unique<Each>(*this);
    for (const std::unique_ptr<Kernel>& kernel : kernels_) {
      each->tuners.push_back(kernel->tuner(each->tuners.empty() ? steps : steps / period_));
    }
    return each;
  }

 private:
  template <class Steppers>
  void take_turns(const Steppers& steppers, State& state, Rng& rng) {
    steppers[0]->step(state, rng);
    if (++since_others_ < period_) return;
    since_others_ = 0;
    for (std::size_t i = 1; i < steppers.size(); ++i) {
      kernels_[i]->refresh(state);
      steppers[i]->step(state, rng);
    }
    kernels_[0]->refresh(state);
  }

  std::vector<std::unique_ptr<Kernel>> kernels_;
  std::size_t period_;
  std::size_t since_others_ = 0;
};

}  // namespace

std::unique_ptr<Tuner> Kernel::tuner(std::size_t /*steps*/) {
  return std::make_unique<Untuned>(*this);
}

std::unique_ptr<Kernel> in_turn(std::vector<std::unique_ptr<Kernel>> kernels, std::size_t period) {
  if (kernels.size() == 1) return std::move(kernels[0]);
  return std::make_unique<Sequence>(std::move(kernels), period);
}

}  // namespace mixwell::samplers
