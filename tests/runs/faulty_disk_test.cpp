#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <mixwell/runs.hpp>

#include "core/support.hpp"

// The system calls of this program pass through here, so that any one of them can be made to fail.
namespace {

std::atomic<bool> is_armed = false;
// The call that finds this at one fails.
std::atomic<long> calls_left = 0;
std::atomic<long> syncs = 0;
std::atomic<bool> has_locks = true;

template <class Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

bool fails() {
  if (!is_armed || calls_left-- != 1) return false;
  errno = EDQUOT;
  return true;
}

// glibc declares some of its functions so, and macOS none.
constexpr bool are_noexcept = noexcept(ftruncate(0, 0));

// As on a network file system, whose writes seem to succeed until they are sent.
int lose_half(int descriptor) {
  struct stat status{};
  const std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode))
    std::ignore = truncate(path.c_str(), status.st_size / 2);
  errno = EDQUOT;
  return -1;
}

bool is_for_writing(int descriptor) {
  return is_armed && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t offset) {
  return fails() ? -1 : real(pwrite, "pwrite")(descriptor, bytes, count, offset);
}

ssize_t write(int descriptor, const void* bytes, size_t count) {
  return descriptor > STDERR_FILENO && fails() ? -1
                                               : real(write, "write")(descriptor, bytes, count);
}

int ftruncate(int descriptor, off_t size) noexcept(are_noexcept) {
  return fails() ? -1 : real(ftruncate, "ftruncate")(descriptor, size);
}

int rename(const char* from, const char* to) noexcept(are_noexcept) {
  return fails() ? -1 : real(rename, "rename")(from, to);
}

int fsync(int descriptor) {
  ++syncs;
  if (fails()) return lose_half(descriptor);
  return is_armed ? 0 : real(fsync, "fsync")(descriptor);
}

int close(int descriptor) {
  const bool has_failed = is_for_writing(descriptor) && fails();
  if (has_failed) lose_half(descriptor);
  const int result = real(close, "close")(descriptor);
  if (has_failed) errno = EDQUOT;
  return has_failed ? -1 : result;
}

int flock(int descriptor, int operation) noexcept(are_noexcept) {
  if (has_locks) return real(flock, "flock")(descriptor, operation);
  errno = ENOLCK;
  return -1;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace mixwell::testing {
namespace {

namespace fs = std::filesystem;

// Does `work` once for each call that it makes, with that call failing. `check` learns whether the
// work reported success. Returns how often it did not.
int fail_each_call(const std::function<void(const fs::path&)>& prepare,
                   const std::function<void(const fs::path&)>& work,
                   const std::function<void(const fs::path&, bool)>& check) {
  int failures = 0;
  is_armed = true;
  for (long call = 1, left = 0; left <= 0 && !::testing::Test::HasFailure(); ++call) {
    SCOPED_TRACE(call);
    const ScratchFolder scratch;
    prepare(scratch.path);
    bool has_succeeded = true;
    calls_left = call;
    try {
      work(scratch.path);
    } catch (const RunError& error) {
      has_succeeded = false;
      ++failures;
      EXPECT_TRUE(mentions(error.what(), "cannot be written"));
    }
    left = calls_left.exchange(0);
    check(scratch.path, has_succeeded);
  }
  is_armed = false;
  return failures;
}

TEST(FaultyDisk, NoRunSucceedsWithDrawsMissing) {
  const Density target = gamma_normal();
  for (SampleOptions options :
       std::vector<SampleOptions>{{.method = Method::gibbs, .draws = 1200},
                                  {.method = Method::gibbs, .draws = 40, .format = Format::zarr},
                                  {.method = Method::ensemble, .draws = 40}}) {
    SCOPED_TRACE(name_of(options.method));
    options.chains = 2;
    options.threads = 1;
    options.seed = 1;
    options.warmup = 10;
    const Fit whole = sample(target, options);
    const auto into = [&](const fs::path& folder) -> SampleOptions& {
      options.output = folder;
      return options;
    };
    const auto check = [&](const fs::path& folder, bool has_succeeded) {
      if (!has_succeeded) {
        // A record that was lost after it had been written takes a new run.
        try {
          std::ignore = recorded_options(folder);
        } catch (const InputError&) {
          return;
        }
        try {
          resume(target, into(folder));
        } catch (const InputError& error) {
          EXPECT_TRUE(mentions(error.what(), options.format == Format::zarr
                                                 ? "mixwell"
                                                 : "If you delete this file"));
          return;
        }
      }
      const Fit stored = read_fit({folder});
      EXPECT_EQ(stored.ending, Ending::counted);
      EXPECT_EQ(stored.draws.total_rows(), whole.draws.total_rows());
      EXPECT_TRUE(stored.draws.chains == whole.draws.chains || !has_succeeded);
    };
    const auto nothing = [](const fs::path&) {};
    EXPECT_GT(fail_each_call(
                  nothing, [&](const fs::path& folder) { sample(target, into(folder)); }, check),
              15);
    const auto first_half = [&](const fs::path& folder) {
      SampleOptions shorter = into(folder);
      *shorter.draws /= 2;
      sample(target, shorter);
    };
    EXPECT_GT(fail_each_call(
                  first_half, [&](const fs::path& folder) { resume(target, into(folder)); }, check),
              15);
  }
}

TEST(FaultyDisk, NoSavedFitSucceedsWithDrawsMissing) {
  const Fit fit = sample(gamma_normal(), {.chains = 2, .seed = 1, .draws = 500});
  const auto save = [&](const fs::path& folder) { write_fit({folder, false}, fit.draws, fit, {}); };
  const auto check = [&](const fs::path& folder, bool has_succeeded) {
    EXPECT_TRUE(!has_succeeded || read_draws({folder}).chains == fit.draws.chains);
  };
  EXPECT_GT(fail_each_call([](const fs::path&) {}, save, check), 10);
}

TEST(FaultyDisk, EvenAShortRunWaitsForTheDisk) {
  const ScratchFolder scratch;
  syncs = 0;
  sample(gamma_normal(), {.chains = 9, .seed = 1, .draws = 1, .output = scratch.path});
  EXPECT_GT(syncs, 9);
}

TEST(FaultyDisk, OneRunHoldsAFolderEvenWithoutLocks) {
  for (const bool locks_work : {true, false}) {
    const ScratchFolder scratch;
    has_locks = locks_work;
    const auto claim = [&] { const OutputFolder folder(scratch.path, false); };
    {
      const OutputFolder first(scratch.path, false);
      EXPECT_TRUE(mentions(message_of(claim), locks_work ? "another run" : "cannot be locked"));
      EXPECT_TRUE(exists(scratch.path / "mixwell-lock"));
    }
    EXPECT_NO_THROW(claim());
    EXPECT_TRUE(is_empty(scratch.path));
    // As a run that was killed leaves it.
    scratch.write("mixwell-lock", "");
    EXPECT_TRUE(mentions(message_of(claim), locks_work ? "nothing was thrown" : "delete it"));
    has_locks = true;
  }
}

}  // namespace
}  // namespace mixwell::testing
