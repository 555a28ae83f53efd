#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <mixwell/runs.hpp>
#include <thread>

#include "core/support.hpp"

// The program itself, killed, interrupted and starved of disk.
namespace mixwell::testing {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Words words(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

class Failure : public ::testing::Test {
 protected:
  Failure() {
    scratch.write("prior.stan", "mu ~ normal(0, 3); s ~ lognormal(0, 1);");
    scratch.write("model.stan", R"(
      data { int N; vector[N] y; }
      transformed data { real shift = normal_rng(0, 0.1); }
      parameters { real mu; real<lower=0> s; }
      model {
        #include prior.stan
        y ~ student_t(5, mu + shift, s);
      }
      generated quantities { real next = normal_rng(mu, s); })");
    std::string table = "y\n";
    for (int i = 0; i < 40; ++i) table += fmt::format("{}\n", i % 7);
    scratch.write("data.csv", table);
  }

  void start(Words arguments, rlim_t max_file_size = RLIM_INFINITY) {
    arguments.insert(arguments.begin(), MIXWELL_PROGRAM);
    std::vector<char*> argv;
    for (std::string& word : arguments) argv.push_back(word.data());
    argv.push_back(nullptr);
    ASSERT_EQ(pipe(pipe_.data()), 0);
    for (const int end : pipe_) fcntl(end, F_SETFD, FD_CLOEXEC);
    child = fork();
    if (child != 0) {
      close(pipe_[1]);
      return;
    }
    const rlimit limit{max_file_size, RLIM_INFINITY};
    dup2(pipe_[1], STDOUT_FILENO);
    dup2(pipe_[1], STDERR_FILENO);
    if (chdir(scratch.path.c_str()) == 0 && setrlimit(RLIMIT_FSIZE, &limit) == 0) {
      execv(argv[0], argv.data());
    }
    _exit(127);
  }

  // The exit status, or minus the signal.
  int finish() {
    said.clear();
    std::array<char, 4096> buffer{};
    for (ssize_t count = 0; (count = read(pipe_[0], buffer.data(), buffer.size())) > 0;) {
      said.append(buffer.data(), count);
    }
    close(pipe_[0]);
    int status = 0;
    wait4(child, &status, 0, &usage);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
  }

  int mixwell(const Words& arguments, rlim_t max_file_size = RLIM_INFINITY) {
    start(arguments, max_file_size);
    return finish();
  }

  void wait_for(const std::string& file) const {
    const auto limit = Clock::now() + std::chrono::seconds(60);
    while (!exists(scratch.path / file) && Clock::now() < limit) usleep(200);
  }

  [[nodiscard]] Fit fit(const std::string& folder) const {
    return read_fit({scratch.path / folder});
  }

  void expect_same(const std::string& folder, const Fit& right) const {
    const Fit found = fit(folder);
    EXPECT_TRUE(found.draws.chains == right.draws.chains);
    EXPECT_TRUE(found.warmup.chains == right.warmup.chains);
    EXPECT_EQ(found.ending, right.ending);
    EXPECT_EQ(found.notes, right.notes);
    EXPECT_EQ(found.figures, right.figures);
  }

  // How many draws can be read; none is no fault, but anything else that is refused is.
  [[nodiscard]] std::size_t readable(const std::string& folder) const {
    try {
      return fit(folder).draws.total_rows();
    } catch (const InputError& error) {
      EXPECT_TRUE(mentions(error.what(), "no draws yet"));
      return 0;
    }
  }

  ScratchFolder scratch;
  pid_t child = 0;
  rusage usage{};
  std::string said;

 private:
  std::array<int, 2> pipe_{};
};

TEST_F(Failure, AHundredKillsChangeNoDraw) {
  const Words model{"model.stan", "data.csv"};
  const Words formula{"--density", "x^2*exp(-2*x)", "--bounds", "x=0:"};
  scratch.write("funnel.stan",
                "parameters { real v; real x; } model { v ~ normal(0, 3);"
                "target += -v / 2 - square(x) * exp(-v) / 2; }");
  scratch.write("count.stan", "generated quantities { int k = poisson_rng(3); }");
  // One label is summed out, one group is swept, and one count carries a real along.
  scratch.write("integers.stan",
                "parameters { array[9] int<lower=0, upper=1> z; array[40] int<lower=0> m;"
                "int<lower=0> n; real<lower=0, upper=1> p; } model { z ~ bernoulli(p);"
                "m ~ poisson(9); n ~ poisson(200); 60 ~ binomial(n, p); }");
  const std::vector<Words> runs{
      words("integers.stan --warmup 1000 --draws 1000"),
      model + words("--method nuts --warmup 4000 --min-ess 10000 --save-warmup"),
      words("funnel.stan --max-draws 4000"),
      model + words("--method hmc --warmup 3000 --draws 3000 --format zarr"),
      model + words("--method metropolis --warmup 10000 --min-ess 4000 --thin 3"),
      model + words("--method hastings --warmup 30000 --draws 20000 --save s"),
      model + words("--warmup 3000 --draws 4000 --proposal mu~normal(mu,0.5)"),
      model + words("--method gibbs --warmup 3000 --min-ess 6000"),
      model + words("--method ensemble --warmup 30000 --min-ess 4000"),
      model + words("--method ensemble --warmup 30000 --draws 20000 --format zarr"),
      model + words("--method tempering --warmup 300 --draws 300"),
      model + words("--method smc --draws 2000"),
      formula + words("--method rejection --draws 50000"),
      formula + words("--method inverse-cdf --draws 50000"),
      words("count.stan --draws 150000")};
  Rng rng(9);
  std::size_t kills = 0, in_warmup = 0, among_draws = 0;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    SCOPED_TRACE(fmt::to_string(fmt::join(runs[index], " ")));
    const Words sample = Words{"sample"} + runs[index] + words("--seed 3 --chains 3 --quiet");
    const auto began = Clock::now();
    const int status = mixwell(sample + words("--output whole --overwrite"));
    ASSERT_TRUE(status == 0 || status == 3) << said;
    auto length = Clock::now() - began;
    const Fit whole = fit("whole");
    while (kills * runs.size() < 100 * (index + 1)) {
      remove_all(scratch.path / "fit");
      start(sample + words("--output fit --checkpoint-seconds 0.002"));
      wait_for("fit/mixwell-run.json");
      // Up to four times a run, so that resumed runs are killed too.
      std::size_t round = 0;
      for (; round < 4; ++round) {
        std::this_thread::sleep_for(length * rng.uniform() * 0.8);
        kill(child, SIGKILL);
        if (finish() != -SIGKILL) break;
        ++kills;
        const bool has_draws = readable("fit") > 0;
        if (exists(scratch.path / "fit/mixwell-checkpoint"))
          ++(has_draws ? among_draws : in_warmup);
        start(
            {"resume", "fit", "--quiet", "--threads", std::to_string(1 + (kills + round) % 3 * 3)});
      }
      if (round == 0) length /= 2;
      ASSERT_EQ(round == 4 ? finish() : mixwell(words("resume fit --quiet")), status) << said;
      expect_same("fit", whole);
    }
  }
  fmt::print("{} kills: {} after a checkpoint in warm-up, {} after one among the draws\n", kills,
             in_warmup, among_draws);
  EXPECT_GT(in_warmup, 0);
  EXPECT_GT(among_draws, 0);
}

TEST_F(Failure, AFullDiskLosesNothing) {
  for (const char* how :
       {"--min-ess 8000", "--draws 4000 --format zarr", "--method ensemble --draws 9000"}) {
    SCOPED_TRACE(how);
    const Words sample = words("sample model.stan data.csv --seed 4 --quiet") + words(how);
    ASSERT_EQ(mixwell(sample + words("--output whole --overwrite")), 0) << said;
    remove_all(scratch.path / "fit");
    int status = mixwell(sample + words("--output fit --checkpoint-seconds 0.001"), 2000);
    std::size_t failures = 0;
    for (rlim_t room = 7000; status != 0; room = 3 * room + 1, ++failures) {
      ASSERT_EQ(status, 1) << said;
      EXPECT_TRUE(mentions(said, "cannot be written"));
      EXPECT_TRUE(mentions(said, "`mixwell resume fit`"));
      if (room > 300'000 && fs::exists(scratch.path / "fit/chain-1.csv")) {
        EXPECT_GT(readable("fit"), 0);
        EXPECT_TRUE(scratch.read("fit/chain-1.csv").ends_with('\n'));
      }
      status = mixwell(words("resume fit --quiet"), room);
    }
    EXPECT_GE(failures, 3);
    expect_same("fit", fit("whole"));
  }
}

TEST_F(Failure, ARunInProgressCanBeReadButNotWrittenTo) {
  const Words sample =
      words("sample model.stan data.csv --seed 5 --chains 2 --threads 2 --thin 20");
  start(sample + words("--draws 100000000 --output fit --checkpoint-seconds 0.01"));
  wait_for("fit/chain-1.csv");
  wait_for("fit/chain-2.csv");
  const auto beside = [&](const std::string& command) {
    const int status = std::system(fmt::format("cd '{}' && '" MIXWELL_PROGRAM "' {} >said 2>&1",
                                               scratch.path.string(), command)
                                       .c_str());
    return fmt::format("{}: {}", WEXITSTATUS(status), scratch.read("said"));
  };
  while (readable("fit") < 20) usleep(1000);
  EXPECT_TRUE(beside("summary fit").starts_with("0: "));
  EXPECT_TRUE(mentions(beside("resume fit"), "2: fit: another run is writing"));
  EXPECT_TRUE(
      mentions(beside("sample model.stan data.csv --output fit --overwrite"), "another run"));
  kill(child, SIGINT);
  EXPECT_EQ(finish(), 1);
  EXPECT_TRUE(mentions(said, "`mixwell resume fit` goes on"));

  const Fit stopped = fit("fit");
  EXPECT_EQ(stopped.ending, Ending::interrupted);
  const std::string draws =
      std::to_string(std::max(stopped.draws.rows(0), stopped.draws.rows(1)) + 9);
  ASSERT_EQ(mixwell({"resume", "fit", "--draws", draws}), 0) << said;
  ASSERT_EQ(mixwell(sample + Words{"--draws", draws, "--output", "whole"}), 0) << said;
  expect_same("fit", fit("whole"));
}

TEST_F(Failure, AChangedProgramOrDataIsRefused) {
  ASSERT_EQ(mixwell(words("sample model.stan data.csv --draws 20 --output fit")), 0) << said;
  const Words resume = words("resume fit --draws 30");
  for (const char* file : {"model.stan", "prior.stan", "data.csv"}) {
    const std::string right = scratch.read(file);
    scratch.write(file, right + (file[0] == 'd' ? "3\n" : "// more"));
    EXPECT_EQ(mixwell(resume), 2);
    EXPECT_TRUE(mentions(said, file));
    EXPECT_TRUE(mentions(said, "changed"));
    scratch.write(file, right);
  }
  // The folder has the program, and finds data that have moved along with it.
  create_directory(scratch.path / "moved");
  for (const char* name : {"fit", "data.csv"})
    rename(scratch.path / name, scratch.path / "moved" / name);
  for (const char* name : {"model.stan", "prior.stan"}) remove(scratch.path / name);
  ASSERT_EQ(mixwell(words("resume moved/fit --draws 30")), 0) << said;
  rename(scratch.path / "moved/data.csv", scratch.path / "y.csv");
  EXPECT_EQ(mixwell(words("resume moved/fit --draws 40")), 2);
  ASSERT_EQ(mixwell(words("resume moved/fit --draws 40 --data y.csv")), 0) << said;
  EXPECT_EQ(fit("moved/fit").draws.total_rows(), 160);
}

TEST_F(Failure, AStoredRunOfFormatOneGoesOnWithAllItsDraws) {
  fs::copy(MIXWELL_SOURCE_DIR "/tests/runs/format-1", scratch.path / "old",
           fs::copy_options::recursive);
  for (const std::string folder : {"old/csv", "old/zarr", "old/killed-csv", "old/killed-zarr"}) {
    SCOPED_TRACE(folder);
    const Fit before = fit(folder);
    const auto expect_kept = [&] {
      const Fit now = fit(folder);
      EXPECT_NE(now.ending, Ending::interrupted);
      EXPECT_TRUE(now.warmup.chains == before.warmup.chains);
      for (std::size_t chain = 0; chain < before.draws.chains.size(); ++chain) {
        const std::vector<double>& old = before.draws.chains[chain];
        EXPECT_TRUE(std::ranges::mismatch(old, now.draws.chains[chain]).in1 == old.end());
      }
    };
    ASSERT_EQ(mixwell({"resume", folder}), 0) << said;
    expect_kept();
    ASSERT_EQ(mixwell({"resume", folder, "--draws", "50"}), 0) << said;
    EXPECT_TRUE(mentions(said, "warmed up again"));
    EXPECT_EQ(fit(folder).draws.total_rows(), 100);
    expect_kept();
  }
}

TEST_F(Failure, AnotherBuildGoesOnWhereDrawsFixNoPoint) {
  scratch.write("summed.stan",
                "parameters { int<lower=0, upper=1> z; real<lower=0, upper=1> p; } model { z ~ "
                "bernoulli(p); }");
  for (const char* how : {"summed.stan", "model.stan data.csv --save s"}) {
    ASSERT_EQ(mixwell(words("sample --draws 20 --seed 1 --output fit --overwrite") + words(how)), 0)
        << said;
    const Fit before = fit("fit");
    std::string record = scratch.read("fit/mixwell-run.json");
    scratch.write("fit/mixwell-run.json", record.replace(record.find("\"build\"") + 1, 1, "_"));
    remove(scratch.path / "fit/mixwell-checkpoint");
    ASSERT_EQ(mixwell(words("resume fit --draws 30")), 0) << said;
    EXPECT_TRUE(mentions(said, "kept their 80 draws"));
    EXPECT_TRUE(std::ranges::equal(fit("fit").draws.row(3, 19), before.draws.row(3, 19)));
  }
}

TEST_F(Failure, MemoryDoesNotGrowWithTheRun) {
#ifdef __has_feature
#if __has_feature(address_sanitizer)
  GTEST_SKIP() << "AddressSanitizer holds on to freed memory";
#endif
#endif
  scratch.write("wide.stan",
                "generated quantities { array[200] int k; "
                "for (i in 1:200) k[i] = bernoulli_rng(0.5); }");
  const auto peak_kilobytes = [&](const std::string& draws) {
    EXPECT_EQ(
        mixwell(words("sample wide.stan --chains 2 --threads 1 --output fit --overwrite --draws " +
                      draws)),
        0)
        << said;
    return usage.ru_maxrss;
  };
  // The second run's draws take 128 MB more.
  const long shorter = peak_kilobytes("20000");
  EXPECT_LT(peak_kilobytes("60000"), shorter + 40'000);
}

}  // namespace
}  // namespace mixwell::testing
