#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>

#include "compiler/device/choice.hpp"
#include "compiler/ir/function.hpp"

namespace mixwell::device {

// The device cannot go on. The message follows its name, as in "has too little memory".
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws Failure unless an OpenCL call has succeeded.
void require(cl::Code code, std::string_view call);

using Object = std::shared_ptr<void>;

// One model's use of a device: its queue, its memory, and whether it has failed. Any thread may
// call it, and what calls OpenCL throws Failure.
class Device {
 public:
  explicit Device(Hardware hardware) : hardware_(std::move(hardware)) {}

  [[nodiscard]] const std::string& name() const { return hardware_.info.name; }
  [[nodiscard]] cl::Handle queue();

  // The largest buffer that could be made, in bytes, once so many have been freed.
  [[nodiscard]] std::uint64_t room(std::uint64_t freed = 0) const;
  // It is read-only if it has contents.
  Object buffer(std::uint64_t bytes, const void* contents = nullptr);
  // Host memory that the device can copy to and from directly.
  std::shared_ptr<ir::Word> pinned(std::int64_t words);
  // In the type that `stored_type` names. Each table is sent once.
  Object table(const std::shared_ptr<const ir::Table>& table);

  Object program(const std::string& source);
  // The kernels that every program uses, built once for the process.
  Object common_program();
  static Object kernel(const Object& program, const std::string& name);
  [[nodiscard]] std::size_t largest_group(const Object& kernel) const;

  // Takes over the event. A request to stop waits a moment for it, and then gives the device up.
  void await(cl::Handle event);

  // The first failure is kept, and the device is not used again.
  void fail(const Failure& failure);
  [[nodiscard]] bool has_failed() const { return has_failed_.load(std::memory_order_acquire); }
  // A sentence without its full stop.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  // Whether it has given a result that the processor has confirmed.
  std::atomic<bool> is_proven = false;

 private:
  struct Context;
  Context& context();

  Hardware hardware_;
  std::recursive_mutex mutex_;
  std::shared_ptr<Context> context_;
  Object queue_;
  std::shared_ptr<std::atomic<std::uint64_t>> used_ =
      std::make_shared<std::atomic<std::uint64_t>>(0);
  std::map<std::weak_ptr<const ir::Table>, Object, std::owner_less<>> tables_;
  std::atomic<bool> has_failed_ = false;
  std::string failure_;
};

}  // namespace mixwell::device
