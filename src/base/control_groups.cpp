#include "base/control_groups.hpp"

#include <cmath>
#include <fstream>
#include <string>

#include "base/text.hpp"

namespace mixwell::base {

std::optional<double> figure_in(const std::filesystem::path& path, std::string_view key) {
  std::ifstream file(path);
  std::string word;
  while (word != key && file >> word) {
  }
  return file >> word ? parse_number<double>(word) : std::nullopt;
}

std::vector<std::filesystem::path> control_groups() {
  std::vector<std::filesystem::path> folders;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
      folders.push_back(control_group_root / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

double processor_quota(const std::filesystem::path& group) {
  double time = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> time >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> time;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return time > 0 && period > 0 ? time / period : HUGE_VAL;
}

}  // namespace mixwell::base
