#include "inference/samplers/subspace.hpp"

#include <stdexcept>

#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {
namespace {

class Subspace final : public Kernel, public Workspace, Faults {
 public:
  Subspace(Workspace& whole, std::vector<std::size_t> coordinates,
           const std::function<std::unique_ptr<Kernel>(Workspace&)>& make, Governors governors)
      : whole_(whole),
        governors_(governors),
        coordinates_(std::move(coordinates)),
        part_{.position = std::vector<double>(coordinates_.size())},
        inner_(make(*this)) {}

  void refresh(const State& state) override {
    point_ = state.position;
    log_volume_ = 0;
    for (const Governor& governor : governors_) log_volume_ += governor.standardise(point_);
    gather(point_, part_.position);
    part_.log_density = state.log_density + log_volume_;
    inner_->refresh(part_);
  }

  void step(State& state, Rng& rng) override { move(*inner_, state, rng); }
  void persist(Archive& archive) override { archive(point_, log_volume_, part_, *inner_); }

  void report(MutableValues statistics) const override { inner_->report(statistics); }
  [[nodiscard]] std::vector<std::string> adaptation() const override {
    return inner_->adaptation();
  }

  std::unique_ptr<Tuner> tuner(std::size_t steps) override {
    struct Inner final : Tuner {
      Inner(Subspace& owner, std::size_t steps) : owner(owner), tuner(owner.inner_->tuner(steps)) {}
      void step(State& state, Rng& rng) override { owner.move(*tuner, state, rng); }
      void persist(Archive& archive) override { archive(*tuner); }

      Subspace& owner;
      std::unique_ptr<Tuner> tuner;
    };
    return std::make_unique<Inner>(*this, steps);
  }

  double log_density(Values part) override {
    scatter(part, point_);
    return whole_.log_density(point_) + log_volume_;
  }

  double log_density_gradient(Values part, MutableValues gradient) override {
    scatter(part, point_);
    gradient_.resize(point_.size());
    const double log_density = whole_.log_density_gradient(point_, gradient_);
    for (const Governor& governor : governors_) governor.pull_back(point_, gradient_);
    gather(gradient_, gradient);
    return log_density + log_volume_;
  }

  Faults& faults() override { return *this; }
  std::string explain(Values part) override {
    scatter(part, point_);
    return whole_.faults().explain(point_);
  }
  bool is_edge(Values part, double log_density) override {
    scatter(part, point_);
    return whole_.faults().is_edge(point_, log_density);
  }

  void write_draw(Values /*part*/, Rng& /*rng*/, MutableValues /*draw*/) override {
    throw std::logic_error("part of a point makes no draw");
  }

 private:
  template <class Stepper>
  void move(Stepper& stepper, State& state, Rng& rng) {
    stepper.step(part_, rng);
    scatter(part_.position, state.position);
    state.log_density = part_.log_density - log_volume_;
  }

  void gather(Values whole, MutableValues part) const {
    for (std::size_t i = 0; i < part.size(); ++i) part[i] = whole[coordinates_[i]];
  }

  void scatter(Values part, MutableValues whole) const {
    for (std::size_t i = 0; i < part.size(); ++i) whole[coordinates_[i]] = part[i];
    for (const Governor& governor : governors_) governor.restore(whole);
  }

  Workspace& whole_;
  Governors governors_;
  double log_volume_ = 0;
  std::vector<std::size_t> coordinates_;
  std::vector<double> point_, gradient_;
  State part_;
  std::unique_ptr<Kernel> inner_;
};

}  // namespace

std::unique_ptr<Kernel> on_coordinates(
    Workspace& workspace, std::vector<std::size_t> coordinates,
    const std::function<std::unique_ptr<Kernel>(Workspace&)>& make, Governors governors) {
  return std::make_unique<Subspace>(workspace, std::move(coordinates), make, governors);
}

}  // namespace mixwell::samplers
