#pragma once

#include <cstdlib>
#include <string>

#include "compiler/evaluation.hpp"
#include "mixwell/devices.hpp"

namespace mixwell::testing {

// The one that MIXWELL_DEVICE names, or else the first that can be used; empty if there is none.
inline std::string test_device() {
  if (const char* chosen = std::getenv("MIXWELL_DEVICE")) return chosen;
  for (const DeviceInfo& device : devices()) {
    if (device.has_doubles) return std::to_string(device.number);
  }
  return "";
}

// Every loop that can go to the device goes there.
inline CompileOptions forced_to_device() {
  return {.disabled_passes = {"keep_small_loops"}, .device = test_device()};
}

class OnDevice : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    // Or PoCL compiles each kernel again for each number of chains.
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
  }
  void SetUp() override {
    if (test_device().empty()) GTEST_SKIP() << "there is no OpenCL device; install PoCL";
  }
};

}  // namespace mixwell::testing
