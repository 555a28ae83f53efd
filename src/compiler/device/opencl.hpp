#pragma once

// The part of OpenCL 1.2 that we call. It is declared here and found at run time, so neither a
// build nor a run on the processor needs any of it.

#include <cstddef>
#include <cstdint>

namespace mixwell::device::cl {

using Handle = void*;
using Code = std::int32_t;
using Count = std::uint32_t;
using Flags = std::uint64_t;
using Size = std::size_t;

constexpr Code success = 0;
constexpr Code allocation_failure = -4;
constexpr Code out_of_host_memory = -6;
constexpr Code build_failure = -11;
constexpr Code complete = 0;

constexpr Count platform_name = 0x0902;
constexpr Count device_type = 0x1000;
constexpr Count device_largest_buffer = 0x1010;
constexpr Count device_memory = 0x101F;
constexpr Count device_name = 0x102B;
constexpr Count device_double_config = 0x1032;
constexpr Count device_unified_memory = 0x1035;
constexpr Count program_build_log = 0x1183;
constexpr Count kernel_group_size = 0x11B0;
constexpr Count event_status = 0x11D3;
constexpr std::intptr_t context_platform = 0x1084;

constexpr Flags type_gpu = 1 << 2;
constexpr Flags type_all = 0xFFFFFFFF;
constexpr Flags read_write = 1 << 0;
constexpr Flags read_only = 1 << 2;
constexpr Flags in_host_memory = 1 << 4;
constexpr Flags copy_from_host = 1 << 5;
constexpr Flags map_both_ways = 1 << 0 | 1 << 1;

// The last three arguments of an Enqueue function are the events to wait for, and its own.
// clang-format off
#define MIXWELL_OPENCL_FUNCTIONS(F) \
  F(Code, GetPlatformIDs, Count, Handle*, Count*) \
  F(Code, GetPlatformInfo, Handle, Count, Size, void*, Size*) \
  F(Code, GetDeviceIDs, Handle, Flags, Count, Handle*, Count*) \
  F(Code, GetDeviceInfo, Handle, Count, Size, void*, Size*) \
  F(Handle, CreateContext, const std::intptr_t*, Count, const Handle*, void*, void*, Code*) \
  F(Handle, CreateCommandQueue, Handle, Handle, Flags, Code*) \
  F(Handle, CreateBuffer, Handle, Flags, Size, const void*, Code*) \
  F(Handle, CreateProgramWithSource, Handle, Count, const char**, const Size*, Code*) \
  F(Code, BuildProgram, Handle, Count, const Handle*, const char*, void*, void*) \
  F(Code, GetProgramBuildInfo, Handle, Handle, Count, Size, void*, Size*) \
  F(Handle, CreateKernel, Handle, const char*, Code*) \
  F(Code, GetKernelWorkGroupInfo, Handle, Handle, Count, Size, void*, Size*) \
  F(Code, SetKernelArg, Handle, Count, Size, const void*) \
  F(void*, EnqueueMapBuffer, Handle, Handle, Count, Flags, Size, Size, Count, const Handle*, Handle*, Code*) \
  F(Code, EnqueueUnmapMemObject, Handle, Handle, void*, Count, const Handle*, Handle*) \
  F(Code, EnqueueWriteBuffer, Handle, Handle, Count, Size, Size, const void*, Count, const Handle*, Handle*) \
  F(Code, EnqueueReadBuffer, Handle, Handle, Count, Size, Size, void*, Count, const Handle*, Handle*) \
  F(Code, EnqueueFillBuffer, Handle, Handle, const void*, Size, Size, Size, Count, const Handle*, Handle*) \
  F(Code, EnqueueNDRangeKernel, Handle, Handle, Count, const Size*, const Size*, const Size*, Count, const Handle*, Handle*) \
  F(Code, Flush, Handle) \
  F(Code, Finish, Handle) \
  F(Code, GetEventInfo, Handle, Count, Size, void*, Size*) \
  F(Code, WaitForEvents, Count, const Handle*) \
  F(Code, ReleaseEvent, Handle) \
  F(Code, ReleaseKernel, Handle) \
  F(Code, ReleaseProgram, Handle) \
  F(Code, ReleaseMemObject, Handle) \
  F(Code, ReleaseCommandQueue, Handle)
// clang-format on

struct Api {
#define MIXWELL_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);
  MIXWELL_OPENCL_FUNCTIONS(MIXWELL_MEMBER)
#undef MIXWELL_MEMBER
};

// Null if this machine has no OpenCL library. MIXWELL_OPENCL may name one.
const Api* api();

}  // namespace mixwell::device::cl
