// Any text is either a checked program or an InputError.

#include <cstdint>
#include <string>

#include "compiler/lang/program.hpp"
#include "mixwell/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(bytes), size);
  // An #include may name any file of the machine.
  if (text.find("#include") != std::string::npos) return -1;
  try {
    mixwell::lang::check_program("model.stan", text);
  } catch (const mixwell::InputError&) {
    return 0;
  }
  return 0;
}
