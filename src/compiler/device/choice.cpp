#include "compiler/device/choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"
#include "mixwell/text.hpp"

namespace mixwell {
namespace device {
namespace {

// Zero if the driver does not say.
template <class Number>
Number number_of(cl::Handle device, cl::Count what) {
  Number number = 0;
  cl::api()->GetDeviceInfo(device, what, sizeof number, &number, nullptr);
  return number;
}

std::string name_by(decltype(cl::Api::GetDeviceInfo) ask, cl::Handle handle, cl::Count what) {
  std::array<char, 1024> letters{};
  ask(handle, what, letters.size() - 1, letters.data(), nullptr);
  std::string name = letters.data();
  name.erase(name.find_last_not_of(' ') + 1);
  return name.erase(0, name.find_first_not_of(' '));
}

// A call fails if there are none.
template <class Ask>
std::vector<cl::Handle> handles_by(const Ask& ask) {
  cl::Count count = 0;
  if (ask(0, nullptr, &count) != cl::success || count == 0) return {};
  std::vector<cl::Handle> handles(count);
  if (ask(count, handles.data(), nullptr) != cl::success) return {};
  return handles;
}

std::vector<Hardware> find_hardware() {
  const cl::Api* api = cl::api();
  if (api == nullptr) return {};
  std::vector<Hardware> found;
  std::size_t platform_id = 0;
  for (cl::Handle platform : handles_by(api->GetPlatformIDs)) {
    std::size_t device_id = 0;
    const auto ask = [&](cl::Count room, cl::Handle* handles, cl::Count* count) {
      return api->GetDeviceIDs(platform, cl::type_all, room, handles, count);
    };
    for (cl::Handle handle : handles_by(ask)) {
      found.push_back(
          {.info = {.number = found.size() + 1,
                    .name = name_by(api->GetDeviceInfo, handle, cl::device_name),
                    .platform = name_by(api->GetPlatformInfo, platform, cl::platform_name),
                    .platform_id = platform_id,
                    .device_id = device_id++,
                    .is_gpu = (number_of<cl::Flags>(handle, cl::device_type) & cl::type_gpu) != 0,
                    .has_doubles = number_of<cl::Flags>(handle, cl::device_double_config) != 0,
                    .memory = number_of<std::uint64_t>(handle, cl::device_memory)},
           .platform = platform,
           .handle = handle,
           .largest_buffer = number_of<std::uint64_t>(handle, cl::device_largest_buffer),
           .is_integrated = number_of<cl::Count>(handle, cl::device_unified_memory) != 0});
    }
    ++platform_id;
  }
  return found;
}

// Some drivers cannot start on two threads at once.
const std::vector<Hardware>& all_hardware() {
  static const std::vector<Hardware> found = find_hardware();
  return found;
}

// Among the ranks on this machine, as mpirun or srun says.
std::size_t local_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                           "MV2_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID", "SLURM_LOCALID"}) {
    if (const char* text = std::getenv(name)) return parse_number<std::size_t>(text).value_or(0);
  }
  return 0;
}

[[noreturn]] void refuse_device(const std::string& why) {
  throw InputError(fmt::format("{}. {} lists the devices, and {} runs on the processor.", why,
                               spell::command("devices"), spell::option("device", "cpu")));
}

void require_doubles(const Hardware& hardware) {
  if (!hardware.info.has_doubles)
    refuse_device(hardware.info.name + " has no double precision, which mixwell needs");
}

// Ranks take turns among the GPUs that are like the best, so that all of them round alike.
Hardware best_gpu() {
  std::vector<Hardware> gpus = all_hardware();
  std::erase_if(gpus, [](const Hardware& each) { return !each.info.is_gpu; });
  if (gpus.empty()) refuse_device("no GPU with an OpenCL driver was found");
  const Hardware best = std::ranges::max(gpus, {}, [](const Hardware& each) {
    return std::tuple(each.info.has_doubles, !each.is_integrated, each.info.memory);
  });
  require_doubles(best);
  std::erase_if(gpus, [&](const Hardware& each) {
    return each.platform != best.platform || each.info.name != best.info.name;
  });
  return gpus[local_rank() % gpus.size()];
}

}  // namespace

std::optional<Hardware> choose(std::string_view name) {
  if (name == "cpu") return std::nullopt;
  const std::optional<std::size_t> number = parse_number<std::size_t>(name);
  if (!number && name != "gpu") {
    throw InputError(fmt::format("{} must be cpu, gpu or a number from {}, not '{}'",
                                 spell::option("device"), spell::command("devices"), name));
  }
  if (cl::api() == nullptr)
    refuse_device("this machine has no OpenCL library, which comes with a GPU's driver");
  if (!number) return best_gpu();
  if (*number < 1 || *number > all_hardware().size())
    refuse_device(fmt::format("there is no device {}", *number));
  const Hardware& numbered = all_hardware()[*number - 1];
  require_doubles(numbered);
  return numbered;
}

}  // namespace device

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> listed;
  for (const device::Hardware& hardware : device::all_hardware()) listed.push_back(hardware.info);
  return listed;
}

void require_device(const std::string& name) { device::choose(name); }

}  // namespace mixwell
