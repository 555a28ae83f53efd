#include "compiler/device/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "compiler/device/narrowing.hpp"
#include "compiler/device/source.hpp"
#include "mixwell/interrupt.hpp"

namespace mixwell::device {
namespace {

using namespace std::chrono_literals;

// A step on a GPU is shorter than a sleep, so the first part of a wait is spent awake.
constexpr auto awake_time = 1ms;
constexpr auto nap_time = 50us;
// After a request to stop. A device that is working answers sooner.
constexpr auto patience = 2s;

Object owned(cl::Handle handle, cl::Code code, std::string_view call,
             cl::Code (*release)(cl::Handle)) {
  require(code, call);
  return {handle, release};
}

std::string megabytes(std::uint64_t bytes) {
  return fmt::format("{:.4g} MB", static_cast<double>(bytes) / 1e6);
}

}  // namespace

void require(cl::Code code, std::string_view call) {
  if (code == cl::success) return;
  const bool lacks_memory = code == cl::allocation_failure || code == cl::out_of_host_memory;
  throw Failure(fmt::format("{} (OpenCL error {} in cl{})",
                            lacks_memory ? "has too little free memory" : "has stopped working",
                            code, call));
}

// A context takes long to make, so models share it. It is never released, since a driver may shut
// down before the last model does.
struct Device::Context {
  cl::Handle handle = nullptr;
  std::mutex mutex;
  cl::Handle common_program = nullptr;
  std::atomic<bool> is_suspect = false;
};

Device::Context& Device::context() {
  const std::scoped_lock lock(mutex_);
  if (context_) return *context_;
  static std::mutex guard;
  static std::map<cl::Handle, std::shared_ptr<Context>> contexts;
  const std::scoped_lock shared_lock(guard);
  std::shared_ptr<Context>& shared = contexts[hardware_.handle];
  if (!shared || shared->is_suspect) {
    const std::array<std::intptr_t, 3> properties{
        cl::context_platform, reinterpret_cast<std::intptr_t>(hardware_.platform), 0};
    cl::Code code = cl::success;
    cl::Handle handle =
        cl::api()->CreateContext(properties.data(), 1, &hardware_.handle, nullptr, nullptr, &code);
    require(code, "CreateContext");
    shared = std::make_shared<Context>(handle);
  }
  return *(context_ = shared);
}

cl::Handle Device::queue() {
  const std::scoped_lock lock(mutex_);
  if (!queue_) {
    cl::Code code = cl::success;
    cl::Handle made = cl::api()->CreateCommandQueue(context().handle, hardware_.handle, 0, &code);
    queue_ = owned(made, code, "CreateCommandQueue", cl::api()->ReleaseCommandQueue);
  }
  return queue_.get();
}

std::uint64_t Device::room(std::uint64_t freed) const {
  const std::uint64_t memory = hardware_.info.memory;
  return std::min(hardware_.largest_buffer, memory - std::min(memory, *used_ - freed));
}

Object Device::buffer(std::uint64_t bytes, const void* contents) {
  if (bytes > hardware_.largest_buffer) {
    throw Failure(fmt::format("has too little memory: one array takes {}, and it allows {}",
                              megabytes(bytes), megabytes(hardware_.largest_buffer)));
  }
  if (bytes > room()) {
    throw Failure(fmt::format("has too little memory: the program needs at least {}, and it has {}",
                              megabytes(*used_ + bytes), megabytes(hardware_.info.memory)));
  }
  cl::Code code = cl::success;
  const cl::Flags flags = contents != nullptr ? cl::read_only | cl::copy_from_host : cl::read_write;
  cl::Handle made = cl::api()->CreateBuffer(context().handle, flags, bytes, contents, &code);
  require(code, "CreateBuffer");
  *used_ += bytes;
  return {made, [used = used_, bytes](cl::Handle handle) {
            cl::api()->ReleaseMemObject(handle);
            *used -= bytes;
          }};
}

std::shared_ptr<ir::Word> Device::pinned(std::int64_t words) {
  const cl::Api& api = *cl::api();
  const std::size_t bytes = words * sizeof(ir::Word);
  cl::Code code = cl::success;
  cl::Handle made = api.CreateBuffer(context().handle, cl::read_write | cl::in_host_memory, bytes,
                                     nullptr, &code);
  const Object memory = owned(made, code, "CreateBuffer", api.ReleaseMemObject);
  void* address = api.EnqueueMapBuffer(queue(), made, 1, cl::map_both_ways, 0, bytes, 0, nullptr,
                                       nullptr, &code);
  require(code, "EnqueueMapBuffer");
  // The queue is in order, so the memory outlasts any copy that is still under way.
  return {static_cast<ir::Word*>(address), [memory, queue = queue_](ir::Word* mapped) {
            cl::api()->EnqueueUnmapMemObject(queue.get(), memory.get(), mapped, 0, nullptr,
                                             nullptr);
            cl::api()->Flush(queue.get());
          }};
}

Object Device::table(const std::shared_ptr<const ir::Table>& table) {
  const std::scoped_lock lock(mutex_);
  Object& kept = tables_[table];
  if (!kept) {
    std::vector<std::byte> storage;
    const std::span<const std::byte> bytes = narrowed(*table, storage);
    kept = buffer(bytes.size(), bytes.data());
  }
  return kept;
}

Object Device::program(const std::string& source) {
  const cl::Api& api = *cl::api();
  const char* text = source.c_str();
  cl::Code code = cl::success;
  cl::Handle made = api.CreateProgramWithSource(context().handle, 1, &text, nullptr, &code);
  Object program = owned(made, code, "CreateProgramWithSource", api.ReleaseProgram);
  code = api.BuildProgram(made, 1, &hardware_.handle, "-w", nullptr, nullptr);
  if (code == cl::build_failure) {
    cl::Size size = 0;
    api.GetProgramBuildInfo(made, hardware_.handle, cl::program_build_log, 0, nullptr, &size);
    std::vector<char> log(size + 1);
    api.GetProgramBuildInfo(made, hardware_.handle, cl::program_build_log, size, log.data(),
                            nullptr);
    throw Failure(fmt::format("could not compile the kernels ({:.500})", log.data()));
  }
  require(code, "BuildProgram");
  return program;
}

Object Device::common_program() {
  Context& shared = context();
  const std::scoped_lock lock(shared.mutex);
  // Like its context, it is never released.
  if (shared.common_program == nullptr)
    shared.common_program = (new Object(program(common_source())))->get();
  return {Object(), shared.common_program};
}

Object Device::kernel(const Object& program, const std::string& name) {
  cl::Code code = cl::success;
  cl::Handle made = cl::api()->CreateKernel(program.get(), name.c_str(), &code);
  return owned(made, code, "CreateKernel", cl::api()->ReleaseKernel);
}

std::size_t Device::largest_group(const Object& kernel) const {
  cl::Size size = 0;
  require(cl::api()->GetKernelWorkGroupInfo(kernel.get(), hardware_.handle, cl::kernel_group_size,
                                            sizeof size, &size, nullptr),
          "GetKernelWorkGroupInfo");
  return size;
}

void Device::await(cl::Handle event) {
  using Clock = std::chrono::steady_clock;
  const cl::Api& api = *cl::api();
  const Object kept(event, api.ReleaseEvent);
  require(api.Flush(queue()), "Flush");
  const Clock::time_point begun = Clock::now();
  std::optional<Clock::time_point> stopped;
  for (cl::Code state = 1;;) {
    require(api.GetEventInfo(event, cl::event_status, sizeof state, &state, nullptr),
            "GetEventInfo");
    require(std::min(state, cl::complete), "EnqueueReadBuffer");
    if (state == cl::complete) break;
    const Clock::time_point now = Clock::now();
    now - begun < awake_time ? std::this_thread::yield() : std::this_thread::sleep_for(nap_time);
    if (StopScope::current() == nullptr || !StopScope::current()->is_stopped()) continue;
    if (!stopped) stopped = now;
    if (now - *stopped > patience) throw Failure("does not answer");
  }
  // Asking for the state does not make the results visible.
  require(api.WaitForEvents(1, &event), "WaitForEvents");
}

void Device::fail(const Failure& failure) {
  const std::scoped_lock lock(mutex_);
  if (has_failed()) return;
  failure_ = fmt::format("{} {}", name(), failure.what());
  if (context_) context_->is_suspect = true;
  has_failed_.store(true, std::memory_order_release);
  // A run may take a hundred times as long from here on, so this cannot wait for its end.
  if (is_proven) fmt::print(stderr, "\n{}. Going on with the processor.\n", failure_);
}

}  // namespace mixwell::device
