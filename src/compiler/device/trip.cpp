#include "compiler/device/trip.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include "base/cohort.hpp"
#include "compiler/device/source.hpp"
#include "compiler/ir/small_vector.hpp"

namespace mixwell::device {
namespace {

using ir::Word;

// ARGUMENTS in kernels/rows.cl.
enum KernelArgument : std::uint8_t { kWords, kChains, kCommon, kFirstBuffer };

void set_argument(const Object& kernel, cl::Count position, std::size_t size, const void* value) {
  require(cl::api()->SetKernelArg(kernel.get(), position, size, value), "SetKernelArg");
}

void set_buffer(const Object& kernel, cl::Count position, const Object& buffer) {
  cl::Handle handle = buffer.get();
  set_argument(kernel, position, sizeof handle, static_cast<const void*>(&handle));
}

template <class T>
Object send(Device& device, const std::vector<T>& values) {
  return device.buffer(values.size() * sizeof(T), values.data());
}

// Visits each word of some of the arrays with each chain's copy of it, in the device's order.
template <class Requests, class Visit>
void for_each_word(const Requests& requests, std::size_t first, std::size_t end, Word* staged,
                   const Visit& visit) {
  ir::SmallVector<double*, 16> starts(requests.size());
  for (std::size_t array = first; array < end; ++array) {
    for (std::size_t chain = 0; chain < starts.size(); ++chain)
      starts[chain] = requests[chain]->arrays[array].values;
    const std::int64_t count = requests[0]->arrays[array].rows;
    for (std::int64_t k = 0; k < count; ++k) {
      for (double* start : starts) visit(start[k], staged++->real);
    }
  }
}

}  // namespace

void Trip::add_launch(Object kernel, std::size_t items, std::vector<Object> buffers) {
  for (std::size_t k = 0; k < buffers.size(); ++k) set_buffer(kernel, kFirstBuffer + k, buffers[k]);
  widest_ = std::min<std::size_t>(widest_, device_->largest_group(kernel) / group_items);
  if (widest_ == 0) throw Failure("allows too few work items in a group");
  launches_.push_back({std::move(kernel), items, std::move(buffers)});
}

void Trip::load(std::shared_ptr<Device> device, const Object& program) {
  static_assert(sizeof(Share) == 4 * sizeof(std::uint32_t));
  if (plan_.words >= nowhere) throw Failure("has too little memory: positions need 64 bits");
  device_ = std::move(device);
  for (const TripPlan::Stage& stage : std::exchange(plan_.stages, {})) {
    std::vector<Object> tables;
    for (const auto& table : stage.tables) tables.push_back(device_->table(table));
    add_launch(Device::kernel(program, stage.kernel), stage.items, std::move(tables));
    for (const Segments& sums : stage.sums) {
      add_launch(Device::kernel(device_->common_program(), "add_segments"), sums.shares.size(),
                 {send(*device_, sums.shares), send(*device_, sums.order)});
    }
  }
  reserve(1);
}

std::size_t Trip::reserve(std::size_t chains) const {
  const std::uint64_t bytes = plan_.words * sizeof(Word);
  // A quarter is left for the driver, and for the model's other functions.
  chains = std::clamp<std::size_t>(device_->room(capacity_ * bytes) / 4 * 3 / bytes, 1, chains);
  if (chains <= capacity_) return capacity_;
  words_ = nullptr;
  words_ = device_->buffer(chains * bytes);
  staging_ = device_->pinned(static_cast<std::int64_t>(chains) * plan_.returned.end);
  for (const Launch& launch : launches_) set_buffer(launch.kernel, kWords, words_);
  return capacity_ = chains;
}

void Trip::pack(Requests requests) const {
  for_each_word(requests, 0, requests[0]->arrays.size() - outputs(), staging_.get(),
                [](const double& own, double& staged) { std::memcpy(&staged, &own, sizeof own); });
}

void Trip::unpack(Requests requests) const {
  const std::size_t arrays = requests[0]->arrays.size();
  for_each_word(requests, arrays - outputs(), arrays,
                staging_.get() + plan_.returned.begin * std::ssize(requests),
                [](double& own, const double& staged) { std::memcpy(&own, &staged, sizeof own); });
  for (Request* request : requests) request->is_served = true;
}

void Trip::travel(std::size_t chains) const {
  const cl::Api& api = *cl::api();
  cl::Handle queue = device_->queue();
  const auto bytes = [&](std::int64_t words) { return words * chains * sizeof(Word); };
  const std::size_t groups = (chains + widest_ - 1) / widest_;
  const std::size_t width = (chains + groups - 1) / groups;
  if (std::exchange(chains_, chains) != chains) {
    const auto count = static_cast<cl::Count>(chains);
    for (const Launch& launch : launches_) {
      set_argument(launch.kernel, kChains, sizeof count, &count);
      set_argument(launch.kernel, kCommon,
                   round_totals * (group_items + 1) * width * sizeof(double), nullptr);
    }
  }

  if (plan_.sent.size() > 0) {
    require(api.EnqueueWriteBuffer(queue, words_.get(), 0, 0, bytes(plan_.sent.size()),
                                   staging_.get(), 0, nullptr, nullptr),
            "EnqueueWriteBuffer");
  }
  for (const auto& [words, value] : plan_.fills) {
    require(api.EnqueueFillBuffer(queue, words_.get(), &value, sizeof value, bytes(words.begin),
                                  bytes(words.size()), 0, nullptr, nullptr),
            "EnqueueFillBuffer");
  }
  for (const Launch& launch : launches_) {
    const std::array<cl::Size, 2> all{groups * width, launch.items};
    const std::array<cl::Size, 2> group{width, group_items};
    require(api.EnqueueNDRangeKernel(queue, launch.kernel.get(), 2, nullptr, all.data(),
                                     group.data(), 0, nullptr, nullptr),
            "EnqueueNDRangeKernel");
  }
  const ir::Span returned = plan_.returned;
  cl::Handle arrival = nullptr;
  require(
      api.EnqueueReadBuffer(queue, words_.get(), 0, bytes(returned.begin), bytes(returned.size()),
                            staging_.get() + returned.begin * chains, 0, nullptr, &arrival),
      "EnqueueReadBuffer");
  device_->await(arrival);
}

void Trip::serve(Requests requests) const {
  const std::scoped_lock lock(mutex_);
  try {
    while (!requests.empty() && !device_->has_failed()) {
      const Requests batch = requests.first(std::min(requests.size(), reserve(requests.size())));
      pack(batch);
      travel(batch.size());
      unpack(batch);
      requests = requests.subspan(batch.size());
    }
  } catch (const Failure& failure) {
    device_->fail(failure);
  }
}

ir::Status Trip::forward(runtime::Machine& /*machine*/,
                         std::span<const runtime::Array> arguments) const {
  Request request{arguments};
  base::meet(this, request, [this](Requests requests) { serve(requests); });
  return request.is_served ? ir::Status::Done : ir::Status::Fatal;
}

ir::Status Trip::reverse(runtime::Machine& /*machine*/,
                         std::span<const runtime::Array> /*arguments*/) const {
  throw std::logic_error("loops go to a device after differentiation");
}

}  // namespace mixwell::device
