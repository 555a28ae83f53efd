#include "base/control_groups.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

#include "base/text.hpp"

namespace mixwell::base {
namespace {

namespace fs = std::filesystem;

bool lists(std::string_view list, std::string_view word) {
  return std::ranges::count(split(list, ','), word) > 0;
}

// Version 2 has one hierarchy, whose controller has no name.
std::optional<fs::path> own_control_group(const fs::path& root, std::string_view controller) {
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    std::string_view rest = line;
    take_until(rest, ':');
    if (lists(take_until(rest, ':'), controller)) return rest;
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> figure_in(const std::filesystem::path& path, std::string_view key) {
  std::ifstream file(path);
  std::string word;
  while (word != key && file >> word) {
  }
  return file >> word ? parse_number<double>(word) : std::nullopt;
}

std::vector<fs::path> control_groups(const fs::path& root) {
  std::vector<fs::path> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    if (line.find(" - cgroup") == std::string::npos) continue;
    // "36 32 0:33 /docker/a1 /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory"
    const std::vector<std::string> fields = split(line, ' ');
    const bool is_unified = line.find(" - cgroup2 ") != std::string::npos;
    const std::string_view controller = is_unified                       ? ""
                                        : lists(fields.back(), "memory") ? "memory"
                                                                         : "cpu";
    if (fields.size() < 5 || !(is_unified || lists(fields.back(), controller))) continue;
    folders.push_back(root / fs::path(fields[4]).relative_path());
    // A container is shown only its own part of the hierarchy.
    const fs::path below =
        own_control_group(root, controller).value_or("").lexically_relative(fields[3]);
    for (const fs::path& step : below) {
      if (step == "." || step == "..") break;
      folders.push_back(folders.back() / step);
    }
  }
  return folders;
}

// Files that a group has cached count against it, but give way.
double memory_room(const fs::path& group) {
  if (const std::optional<double> limit = figure_in(group / "memory.max"))
    return *limit - figure_in(group / "memory.stat", "anon").value_or(0);
  if (const std::optional<double> limit = figure_in(group / "memory.limit_in_bytes"))
    return *limit - figure_in(group / "memory.stat", "total_rss").value_or(0);
  return HUGE_VAL;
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
