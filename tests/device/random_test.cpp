// Random programs on a device, against the unoptimised interpreter. MIXWELL_PROGRAMS=FIRST:COUNT
// runs others.

#include <array>
#include <optional>

#include "compiler/random_program.hpp"
#include "device/on_device.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::testing {
namespace {

// A long recurrence may magnify the last bit of the point, so that no two evaluations can agree.
bool is_chaotic(Workspace& plain, std::vector<double> point, const Evaluation& wanted) {
  for (double& x : point) x *= 1 + 1e-15;
  const std::optional<Evaluation> moved = unless_fault(plain, point);
  return moved && agree(*moved, *moved) && !agree(*moved, wanted, 1e-11);
}

void compare_at(const std::vector<double>& point, Workspace& placed, Workspace& plain) {
  const std::optional<Evaluation> wanted = unless_fault(plain, point);
  const std::optional<Evaluation> got = unless_fault(placed, point);
  ASSERT_EQ(got.has_value(), wanted.has_value());
  if (!wanted) return;
  ASSERT_EQ(std::isfinite(got->log_density), std::isfinite(wanted->log_density));
  if (!std::isfinite(wanted->log_density)) return;
  const auto agreement = agree(*got, *wanted);
  EXPECT_TRUE(agreement || is_chaotic(plain, point, *wanted)) << agreement.message();
}

TEST_F(OnDevice, RandomProgramsKeepTheirValuesRejectionsAndFaults) {
  constexpr std::array genres{Genre::Brief,     Genre::Finite, Genre::Brief,
                              Genre::Rejecting, Genre::Brief,  Genre::Faulty};
  const auto [first, count] = chosen_programs(12);
  int loops = 0, moved = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    const Sample sample = random_program(seed, genres[seed % genres.size()]);
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + sample.body);
    const auto plain = compile({.text = sample.program}, sample.data, reference);
    const auto placed = compile({.text = sample.program}, sample.data, forced_to_device());
    const auto wanted = plain->workspace(), got = placed->workspace();
    for (unsigned k = 0; k < 3; ++k)
      EXPECT_NO_THROW(compare_at(random_point(*plain, seed + k), *got, *wanted));
    for (const LoopPlace& place : loop_places(*placed)) {
      ++loops;
      moved += place.trip > 0 ? 1 : 0;
    }
    for (const std::string& note : placed->compilation().notes())
      EXPECT_TRUE(note.starts_with("Large loops ran")) << note;
  }
  std::printf("%d of %d loops ran on the device\n", moved, loops);
  EXPECT_GT(2 * moved, loops);
}

}  // namespace
}  // namespace mixwell::testing
