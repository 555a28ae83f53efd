// Any bytes are either a checkpoint or an InputError, and its parts either fit a state or do not.

#include "inference/run/checkpoint.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>

#include "base/archive.hpp"
#include "io/file.hpp"
#include "mixwell/error.hpp"

namespace {

using namespace mixwell;

// One of each kind of member that the samplers save.
struct State {
  bool flag{};
  std::vector<double> position;
  std::optional<std::vector<std::string>> notes;
  std::vector<bool> flags;
  std::map<std::string, std::vector<std::vector<int>>> tables;

  void persist(base::Archive& archive) { archive(flag, position, notes, flags, tables); }
};

bool parses(const std::string& bytes) {
  try {
    const auto checkpoint = run::parse_checkpoint(bytes, "checkpoint");
    if (checkpoint && run::parse_checkpoint(run::encode(*checkpoint), "copy").value().chains !=
                          checkpoint->chains)
      std::abort();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  const std::string body(reinterpret_cast<const char*>(bytes), size);
  parses(body);
  // With a true checksum, damage reaches the reader behind it.
  const std::string own = base::pack(std::string(run::this_build())) + body;
  parses(fmt::format("mixwell checkpoint 1\n{:016x}\n{}", io::checksum(own), own));
  try {
    State state;
    base::Archive archive(body);
    archive(state);
  } catch (const base::Archive::Mismatch&) {
    return 0;
  }
  return 0;
}
