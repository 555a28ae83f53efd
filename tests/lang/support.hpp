#pragma once

#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/lang/program.hpp"
#include "mixwell/error.hpp"

namespace mixwell::lang {

// Empty if the program is accepted.
inline std::string error_of(const std::string& text, const std::string& name = "model.stan") {
  try {
    check_program(name, text);
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline std::string fixture(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(MIXWELL_SOURCE_DIR "/tests/lang/" + name).rdbuf();
  return text.str();
}

struct Rejection {
  std::string program, message;
};

inline std::vector<Rejection> rejections() {
  constexpr std::string_view kProgram = "=== program\n";
  constexpr std::string_view kMessage = "--- message\n";
  const std::string text = fixture("rejected.txt");
  std::vector<Rejection> cases;
  for (std::size_t start = text.find(kProgram); start != std::string::npos;) {
    const std::size_t program = start + kProgram.size();
    const std::size_t middle = text.find(kMessage, program);
    const std::size_t message = middle + kMessage.size();
    start = text.find(kProgram, message);
    cases.push_back(
        {text.substr(program, middle - program), text.substr(message, start - message)});
  }
  return cases;
}

}  // namespace mixwell::lang
