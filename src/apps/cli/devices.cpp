#include "mixwell/devices.hpp"

#include <fmt/format.h>

#include <memory>

#include "apps/cli/command.hpp"
#include "mixwell/json.hpp"

namespace mixwell::cli {
namespace {

void print_devices_as_json() {
  std::vector<std::string> entries;
  for (const DeviceInfo& device : devices()) {
    Json entry = Json::object({{"number", device.number}, {"name", device.name}});
    entry.add("platform", device.platform).add("is_gpu", device.is_gpu);
    entries.push_back(
        entry.add("has_doubles", device.has_doubles).add("memory", device.memory).text());
  }
  fmt::print("[{}]\n", fmt::join(entries, ",\n "));
}

void print_devices() {
  if (devices().empty()) {
    return fmt::print("There is no OpenCL device. A GPU needs its maker's OpenCL driver.\n");
  }
  for (const DeviceInfo& device : devices()) {
    fmt::print("{}  {}: {}, {:.1f} GB, through {}{}\n", device.number, device.name,
               device.is_gpu ? "a GPU" : "not a GPU", static_cast<double>(device.memory) / 1e9,
               device.platform, device.has_doubles ? "" : "; unusable, with no double precision");
  }
}

}  // namespace

Command devices_command() {
  const auto is_json = std::make_shared<bool>(false);
  return {.name = "devices",
          .summary = "List the GPUs and other OpenCL devices that --device can name",
          .examples = {"mixwell devices"},
          .options = {{"--json", is_json.get(), "Print the list as JSON"}},
          .run = [is_json] {
            *is_json ? print_devices_as_json() : print_devices();
            return Exit::done;
          }};
}

}  // namespace mixwell::cli
