#pragma once

#include <filesystem>
#include <string>

#include "mixwell/stan.hpp"

namespace mixwell::cmdstan {

// What a model's script or library carries. Compiling waits for the data, so this is the program's
// text.
struct Executable {
  std::string name;
  StanSource source;
  std::string stanc_flags;
  bool has_threads = false;
  bool has_opencl = false;

  // The last line of the file, with the line break before it.
  [[nodiscard]] std::string cargo() const;
  static Executable read(const std::filesystem::path& path);
};

}  // namespace mixwell::cmdstan
