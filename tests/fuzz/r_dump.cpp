// Any text is either data in R's dump format or an InputError.

#include "io/r_dump.hpp"

#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "mixwell/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  // Longer ranges take the same path, and minutes under the sanitizers.
  constexpr double most_implied_values = 1e4;
  try {
    for (const auto& [name, value] : mixwell::io::parse_r_dump(
             {reinterpret_cast<const char*>(bytes), size}, "data", most_implied_values)) {
      const double count = std::accumulate(
          value.dims.begin(), value.dims.end(), 1.0, [](double product, std::size_t dim) {
            return dim == 0 ? 0 : product * static_cast<double>(dim);
          });
      if (count != static_cast<double>(value.values.size())) std::abort();
    }
  } catch (const mixwell::InputError&) {
    return 0;
  }
  return 0;
}
