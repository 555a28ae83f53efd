#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mixwell/target.hpp"

// Checks on what users hand over through the C++ API.
namespace mixwell::samplers {

// Throws InputError unless the names are distinct and can head a CSV column as plain text.
void check_column_names(const std::vector<std::string>& names);

// "a = 1, b = 2", cut short if long.
std::string describe_point(const std::vector<std::string>& names, Values values);

// For a catch block around a user's function. The library's own errors pass unchanged; any other
// exception is nested in a RunError that starts with `context`.
[[noreturn]] void rethrow_from_user(std::string_view context);

}  // namespace mixwell::samplers
