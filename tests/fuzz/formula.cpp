// Any text, as a formula, a proposal or bounds, is either rewritten as Stan or an InputError.

#include "mixwell/formula.hpp"

#include <cstdint>
#include <string>

#include "compiler/lang/program.hpp"
#include "mixwell/error.hpp"
#include "mixwell/stan.hpp"

namespace {
struct Accepted {};
}  // namespace

// Takes the place of the library's, which would spend nearly all of the time in LLVM.
std::unique_ptr<mixwell::StanModel> mixwell::compile(const StanSource& source, const Data& /*data*/,
                                                     const CompileOptions& /*options*/) {
  lang::check_program(source.path.string(), source.text);
  throw Accepted{};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace mixwell;
  static const Density target({{"x"}, {"y", 0}, {"b.1"}, {"b.2"}}, [](Values) { return 0.0; });
  const std::string text(reinterpret_cast<const char*>(bytes), size);
  try {
    if (text.find('~') != std::string::npos) {
      compile_proposal(text, target);
    } else if (text.starts_with("x=")) {
      parse_bounds(text);
    } else if (text.starts_with(' ')) {
      compile_log_density(text);
    } else {
      compile_density(text);
    }
  } catch (const InputError&) {
    return 0;
  } catch (const Accepted&) {
    return 0;
  }
  return 0;
}
