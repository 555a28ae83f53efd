#pragma once

// What Linux says of the limits that a container or a batch system has set.

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

namespace mixwell::base {

constexpr std::string_view control_group_root = "/sys/fs/cgroup";

// The number after a word in one of the kernel's files; or the first, if there is no word.
std::optional<double> figure_in(const std::filesystem::path& path, std::string_view key = {});

// The folders of this process's group and of those around it, under version 2.
std::vector<std::filesystem::path> control_groups();

// How many cores' worth of time the group in this folder may take; infinite if it has no quota.
double processor_quota(const std::filesystem::path& group);

}  // namespace mixwell::base
