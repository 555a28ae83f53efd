#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "compiler/device/device.hpp"
#include "compiler/device/plan.hpp"

namespace mixwell::device {

// A trip as an operation that compiled code calls. Its inputs, end to end, are the words that are
// sent, and its outputs those that return. The chains of a run meet here, and go together.
class Trip final : public runtime::Operation {
 public:
  Trip(TripPlan plan, int outputs) : Operation("device", outputs), plan_(std::move(plan)) {}

  [[nodiscard]] const std::string& source() const { return plan_.source; }
  // Sends the data, before the first call. Throws Failure.
  void load(std::shared_ptr<Device> device, const Object& program);

  // It must not move into a loop's lanes or parts.
  [[nodiscard]] bool has_effects() const override { return true; }
  // Fatal only if the device has failed. The outputs tell of failed checks.
  ir::Status forward(runtime::Machine& machine,
                     std::span<const runtime::Array> arguments) const override;
  ir::Status reverse(runtime::Machine& machine,
                     std::span<const runtime::Array> arguments) const override;

 private:
  struct Request {
    std::span<const runtime::Array> arrays;
    bool is_served = false;
  };
  using Requests = std::span<Request* const>;

  struct Launch {
    Object kernel;
    std::size_t items;
    std::vector<Object> buffers;
  };

  void add_launch(Object kernel, std::size_t items, std::vector<Object> buffers);
  void serve(Requests requests) const;
  // Returns for how many chains there is room.
  std::size_t reserve(std::size_t chains) const;
  void pack(Requests requests) const;
  void travel(std::size_t chains) const;
  void unpack(Requests requests) const;

  TripPlan plan_;
  std::shared_ptr<Device> device_;
  std::vector<Launch> launches_;
  // The most chains in a group. Four make one of 256 items, which most kernels allow, and their
  // copies of a word fill a sector of a GPU's cache.
  std::size_t widest_ = 4;

  mutable std::mutex mutex_;
  mutable Object words_;
  // The words that are sent or return, laid out as on the device.
  mutable std::shared_ptr<ir::Word> staging_;
  mutable std::size_t capacity_ = 0;
  // The number that the kernels were last given.
  mutable std::size_t chains_ = 0;
};

}  // namespace mixwell::device
