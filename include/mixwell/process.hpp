#pragma once

// What a front end needs to know of the process that it runs in.

#include <filesystem>
#include <string>

namespace mixwell {

// The program that is running.
std::filesystem::path program_path();

// Empty if it is not set.
std::string environment_variable(const std::string& name);

}  // namespace mixwell
