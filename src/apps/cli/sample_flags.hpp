#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "apps/cli/command.hpp"
#include "mixwell/options.hpp"

namespace mixwell::cli {

// The library's table of sampling options, as flags.
class SampleFlags {
 public:
  Option flag(const SampleOption& option);
  [[nodiscard]] NameSet given() const;
  // Sets those that were typed. This reads the files that they name.
  void apply(SampleOptions& options) const;

 private:
  // An option uses one of these, by how many values it takes.
  struct Typed {
    bool is_switched = false;
    std::optional<std::string> value;
    std::vector<std::string> values;
  };
  std::map<std::string, Typed> typed_;
};

}  // namespace mixwell::cli
