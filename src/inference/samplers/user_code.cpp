#include "inference/samplers/user_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <set>

#include "mixwell/error.hpp"

namespace mixwell::samplers {

void check_column_names(const std::vector<std::string>& names) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    const bool is_plain = !name.empty() && name.find_first_of("#=+-@. \t0123456789") != 0 &&
                          name.find_first_of(",\"\r\n") == std::string::npos;
    if (!is_plain || name.ends_with("__")) {
      throw InputError(fmt::format(
          "'{}' cannot name a variable: start with a letter, leave out commas, quotes and line "
          "breaks, and do not end in __",
          name));
    }
    if (!seen.insert(name).second)
      throw InputError(fmt::format("two variables are named '{}'", name));
  }
}

std::string describe_point(const std::vector<std::string>& names, Values values) {
  constexpr std::size_t shown = 8;
  std::string text;
  for (std::size_t i = 0; i < std::min(values.size(), shown); ++i) {
    text += fmt::format("{}{} = {}", i == 0 ? "" : ", ", names[i], values[i]);
  }
  return values.size() > shown ? text + ", ..." : text;
}

void rethrow_from_user(std::string_view context) {
  try {
    throw;
  } catch (const InputError&) {
    throw;
  } catch (const RunError&) {
    throw;
  } catch (const Stopped&) {
    throw;
  } catch (const std::exception& error) {
    std::throw_with_nested(RunError(fmt::format("{} threw: {}", context, error.what())));
  } catch (...) {
    std::throw_with_nested(RunError(fmt::format("{} threw an exception", context)));
  }
}

}  // namespace mixwell::samplers
