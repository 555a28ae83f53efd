// An OpenCL library that passes each call on to the real one, with the faults that the environment
// asks for. It links to the real one, so whatever it does not define is found there.

#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "compiler/device/opencl.hpp"

namespace {

using namespace mixwell::device::cl;

#define REAL(name) reinterpret_cast<decltype(Api::name)>(dlsym(RTLD_NEXT, "cl" #name))

constexpr Code out_of_resources = -5;
constexpr Code running = 1;

std::atomic<long long> reads = 0;
double* last_read = nullptr;
Size last_size = 0;

long long setting(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoll(text, nullptr, 10) : -1;
}

bool is_past(const char* name) { return setting(name) >= 0 && reads > setting(name); }

void log_event(const char* event, long long number) {
  if (const char* path = std::getenv("FAULTY_LOG")) {
    std::FILE* file = std::fopen(path, "a");
    std::fprintf(file, "%s %lld\n", event, number);
    std::fclose(file);
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): OpenCL names them.
extern "C" {

Code clGetDeviceInfo(Handle device, Count what, Size size, void* value, Size* written) {
  const Code code = REAL(GetDeviceInfo)(device, what, size, value, written);
  const auto replace = [&](Flags number) { std::memcpy(value, &number, sizeof number); };
  if (what == device_type) replace(setting("FAULTY_NO_GPU") > 0 ? 0 : type_gpu);
  if (what == device_double_config && setting("FAULTY_NO_DOUBLES") > 0) replace(0);
  if (what == device_memory && setting("FAULTY_MEMORY") > 0) replace(setting("FAULTY_MEMORY"));
  return code;
}

Handle clCreateContext(const std::intptr_t* properties, Count count, const Handle* devices,
                       void* notify, void* data, Code* code) {
  std::vector<Handle> all(16);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): OpenCL passes it so.
  REAL(GetDeviceIDs)(reinterpret_cast<Handle>(properties[1]), type_all, 16, all.data(), nullptr);
  for (int k = 0; k < 16; ++k) {
    if (all[k] == devices[0]) log_event("device", k);
  }
  return REAL(CreateContext)(properties, count, devices, notify, data, code);
}

Code clEnqueueNDRangeKernel(Handle queue, Handle kernel, Count dimensions, const Size* offset,
                            const Size* all, const Size* group, Count count, const Handle* events,
                            Handle* event) {
  if (is_past("FAULTY_FULL_AFTER")) return allocation_failure;
  log_event("chains", static_cast<long long>(all[0]));
  return REAL(EnqueueNDRangeKernel)(queue, kernel, dimensions, offset, all, group, count, events,
                                    event);
}

Code clEnqueueReadBuffer(Handle queue, Handle buffer, Count blocks, Size offset, Size size,
                         void* to, Count count, const Handle* events, Handle* event) {
  ++reads;
  last_read = static_cast<double*>(to);
  last_size = size;
  return REAL(EnqueueReadBuffer)(queue, buffer, blocks, offset, size, to, count, events, event);
}

Code clGetEventInfo(Handle event, Count what, Size size, void* value, Size* written) {
  const Code code = REAL(GetEventInfo)(event, what, size, value, written);
  Code& state = *static_cast<Code*>(value);
  if (is_past("FAULTY_LOST_AFTER") && state == complete) state = out_of_resources;
  if (is_past("FAULTY_HUNG_AFTER")) state = running;
  return code;
}

// As if it worked in single precision.
Code clWaitForEvents(Count count, const Handle* events) {
  const Code code = REAL(WaitForEvents)(count, events);
  for (Size k = 0; setting("FAULTY_ROUNDING") > 0 && k < last_size / sizeof(double); ++k)
    last_read[k] = static_cast<float>(last_read[k]);
  return code;
}
}
// NOLINTEND(readability-identifier-naming)
