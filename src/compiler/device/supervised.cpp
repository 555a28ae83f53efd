#include "compiler/device/supervised.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/work_meter.hpp"
#include "compiler/runtime/silence.hpp"
#include "mixwell/error.hpp"
#include "mixwell/interrupt.hpp"
#include "mixwell/spelling.hpp"

namespace mixwell::device {
namespace {

using ir::Status;

// One for the start of each chain of a usual run.
constexpr int wanted_comparisons = 4;
// Of a result itself, and of the largest of them, against which its terms may have cancelled.
// Rounding in a sum of a billion terms stays far below these, and single precision far above.
constexpr double own_tolerance = 1e-9;
constexpr double shared_tolerance = 1e-10;
// An ill-conditioned program magnifies rounding. Moving the point by this much shows how far.
constexpr double nudge = 1e-13;
constexpr double nudge_margin = 100;
// Near overflow, two right answers may differ in any way.
constexpr double largest_compared = 1e100;

// The value, and then the gradient.
struct Outcome {
  Status status;
  std::vector<double> numbers;

  [[nodiscard]] bool is_ordinary() const {
    return status == Status::Done &&
           std::ranges::all_of(numbers, [](double x) { return std::abs(x) < largest_compared; });
  }
};

// Says what differs; empty if nothing does. `nudged` is the processor's at a point nearby.
std::string difference(const Outcome& got, const Outcome& wanted, const Outcome& nudged) {
  if ((got.status == Status::Done) != (wanted.status == Status::Done))
    return "only one of them rejects a point";
  if (got.status != Status::Done) return "";
  double largest = 1;
  double noise = 0;
  for (std::size_t k = 0; k < got.numbers.size(); ++k) {
    largest = std::max(largest, std::abs(wanted.numbers[k]));
    noise = std::max(noise, std::abs(nudged.numbers[k] - wanted.numbers[k]));
  }
  for (std::size_t k = 0; k < got.numbers.size(); ++k) {
    const double allowed = own_tolerance * std::abs(wanted.numbers[k]) +
                           shared_tolerance * largest + nudge_margin * noise;
    if (std::abs(got.numbers[k] - wanted.numbers[k]) <= allowed) continue;
    return fmt::format("{} is {}, not {}",
                       k == 0 ? "the log density" : fmt::format("coordinate {} of the gradient", k),
                       got.numbers[k], wanted.numbers[k]);
  }
  return "";
}

class Supervised final : public ir::Executable {
 public:
  Supervised(std::shared_ptr<Device> device, Code on_device,
             std::function<const ir::Executable&()> on_processor, Coordinates coordinates,
             bool has_gradient)
      : device_(std::move(device)),
        on_device_(std::move(on_device)),
        on_processor_(std::move(on_processor)),
        coordinates_(coordinates),
        slopes_(has_gradient ? coordinates.count : 0) {}

  Status run(runtime::Machine& machine, double* const* arguments) const override {
    if (!device_->has_failed()) {
      const double before = *arguments[1];
      const Status status = on_device_->run(machine, arguments);
      if (status != Status::Fatal && comparisons_.load(std::memory_order_relaxed) > 0)
        compare(status, arguments);
      if (status != Status::Fatal || !device_->has_failed()) return status;
      *arguments[1] = before;
    }
    check_stop();
    if (!device_->is_proven) give_up(device_->failure());
    runtime::Machine& own = machine.callee(this);
    const Status status = on_processor_().run(own, arguments);
    machine.text = std::exchange(own.text, {});
    return status;
  }

 private:
  [[noreturn]] static void give_up(const std::string& why) {
    throw RunError(
        fmt::format("{}. {} runs on the processor.", why, spell::option("device", "cpu")));
  }

  [[nodiscard]] Outcome on_processor_at(std::vector<double> point) const {
    std::vector<double> numbers(1 + slopes_);
    const runtime::Silence silence;
    runtime::Machine machine;
    const std::array arguments{point.data(), numbers.data(), numbers.data() + 1};
    const Status status = on_processor_().run(machine, arguments.data());
    return {status, std::move(numbers)};
  }

  // A coordinate at or near zero must move too, since it is often the logarithm of a scale.
  [[nodiscard]] std::vector<double> near(const std::vector<double>& point) const {
    std::vector<double> moved = point;
    for (double& x : moved) x += nudge * (1 + std::abs(x));
    for (const Integer& integer : coordinates_.integers)
      moved[integer.coordinate] = point[integer.coordinate];
    return moved;
  }

  void compare(Status status, double* const* arguments) const {
    // The extra work would count against the point.
    if (base::WorkMeter::current() != nullptr) return;
    Outcome got{status, {*arguments[1]}};
    if (slopes_ > 0) got.numbers.insert(got.numbers.end(), arguments[2], arguments[2] + slopes_);
    const std::vector<double> point(arguments[0], arguments[0] + coordinates_.count);
    const Outcome wanted = on_processor_at(point);
    const bool is_telling =
        wanted.is_ordinary() || (wanted.status == Status::Rejected && got.is_ordinary());
    if (!is_telling) return;
    if (!difference(got, wanted, wanted).empty()) {
      const Outcome nudged = on_processor_at(near(point));
      if (nudged.status != wanted.status || nudged.is_ordinary() != wanted.is_ordinary()) return;
      if (const std::string what = difference(got, wanted, nudged); !what.empty())
        give_up(fmt::format("{} disagrees with the processor: {}", device_->name(), what));
    }
    device_->is_proven = true;
    --comparisons_;
  }

  std::shared_ptr<Device> device_;
  Code on_device_;
  std::function<const ir::Executable&()> on_processor_;
  Coordinates coordinates_;
  std::size_t slopes_;
  mutable std::atomic<int> comparisons_ = wanted_comparisons;
};

}  // namespace

Code supervise(std::shared_ptr<Device> device, Code on_device,
               std::function<const ir::Executable&()> on_processor, Coordinates coordinates,
               bool has_gradient) {
  return std::make_unique<Supervised>(std::move(device), std::move(on_device),
                                      std::move(on_processor), coordinates, has_gradient);
}

}  // namespace mixwell::device
