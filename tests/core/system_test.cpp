#include "base/system.hpp"

#include <random>

#include "base/extended.hpp"
#include "base/machine.hpp"
#include "core/support.hpp"
#include "io/draw_files.hpp"
#include "mixwell/task.hpp"

namespace mixwell::testing {
namespace {

TEST(Task, HasTheStackOfAFirstThread) {
  std::size_t stack = 0;
  Task([&] { stack = base::stack_at_hand(); }).finish();
  EXPECT_GT(stack, 7 << 20);
}

TEST(Task, PassesOnWhatItsWorkThrowsOnce) {
  std::atomic<bool> may_end = false;
  Task task([&] {
    may_end.wait(false);
    throw InputError("thrown");
  });
  EXPECT_FALSE(task.ends_within(std::chrono::milliseconds(1)));
  may_end = true;
  may_end.notify_one();
  EXPECT_THROW(task.finish(), InputError);
  EXPECT_TRUE(task.ends_within({}));
  EXPECT_NO_THROW(task.finish());
}

TEST(System, ZarrRefusesNamesThatTheDiskConfuses) {
  const ScratchFolder scratch;
  const std::filesystem::path folder = scratch.write("mark", "").parent_path();
  const auto open = [&] {
    io::zarr_files({.folder = folder, .names = {"sigma", "Sigma"}, .chains = 1});
  };
  open();
  // A link stands in for a disk that ignores case.
  std::filesystem::create_directory_symlink("sigma", folder / "draws.zarr/posterior/Sigma");
  EXPECT_TRUE(mentions(message_of(open), "cannot keep both sigma and Sigma"));
}

TEST(System, OpensALibraryByItsName) {
  EXPECT_NE(base::open_library("z", 1), nullptr);
  EXPECT_EQ(base::open_library("z", 99), nullptr);
}

TEST(DoubleDouble, KeepsThirtyDigits) {
  using base::DoubleDouble;
  std::mt19937_64 random(1);
  const auto draw = [&] { return DoubleDouble(static_cast<double>(random() >> 11)) / 3e15 + 1; };
  const auto size = [](DoubleDouble x) { return std::abs(static_cast<double>(x)); };
  for (int round = 0; round < 1000; ++round) {
    const DoubleDouble a = draw();
    const DoubleDouble b = draw();
    EXPECT_LT(size((a + b) * (a - b) - (a * a - b * b)), 1e-29);
    EXPECT_LT(size(a / b * b - a), 1e-29);
    EXPECT_LT(size(sqrt(a) * sqrt(a) - a), 1e-29);
    EXPECT_NEAR(size((a + 1e-20) - a), 1e-20, 1e-29);
    EXPECT_TRUE(a + 1e-20 > a && -a < 0);
  }
}

}  // namespace
}  // namespace mixwell::testing
