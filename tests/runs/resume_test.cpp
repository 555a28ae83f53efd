#include <atomic>
#include <mixwell/runs.hpp>
#include <set>

#include "base/machine.hpp"
#include "core/support.hpp"
#include "inference/run/checkpoint.hpp"

namespace mixwell::testing {
namespace {

namespace fs = std::filesystem;
using enum Method;

// As gamma_normal, with a fuse: it stops the run at a given evaluation, as Ctrl-C in Python does.
struct Fused {
  double log_density(Values x) {
    ++evaluations;
    if (--fuse == 0) throw Stopped{};
    return 2 * std::log(x[0]) - 2 * x[0] - std::pow(x[1] - x[0], 2) / 2;
  }

  std::atomic<long> fuse = -1;
  std::atomic<long> evaluations = 0;
  Density target = Density({{"a", 0}, {"b"}}, [this](Values x) {
                     return log_density(x);
                   }).with_gradient([this](Values x, MutableValues slope) {
    slope[0] = 2 / x[0] - 2 + x[1] - x[0];
    slope[1] = x[0] - x[1];
    return log_density(x);
  });
};

std::vector<SampleOptions> every_kind_of_run() {
  return {
      {.method = nuts, .min_ess = 3000, .save_warmup = true},
      {.method = hmc, .draws = 1500, .format = Format::zarr},
      {.method = metropolis, .warmup = 4000, .min_ess = 2000, .thin = 3, .save_warmup = true},
      {.method = hastings, .max_mcse = {{"b", 0.01}}, .save = {"a"}},
      {.method = hastings, .draws = 3000, .proposal = lognormal_proposal()},
      {.method = gibbs, .draws = 2000, .save_warmup = true, .format = Format::zarr},
      {.method = gibbs, .draws = 1500, .blocks = {{{"b"}, draw_b_given_a}, {{"a"}, {}, nuts}}},
      {.method = rejection, .draws = 20'000},
      {.method = ensemble, .min_ess = 3000},
      {.method = ensemble, .draws = 12'345, .population = 7, .format = Format::zarr},
      {.method = tempering, .warmup = 200, .draws = 300, .save_warmup = true},
      {.method = smc, .draws = 2500},
  };
}

TEST(Resume, GivesTheDrawsOfAnUnbrokenRunInMemory) {
  Rng rng(1);
  for (SampleOptions options : every_kind_of_run()) {
    SCOPED_TRACE(name_of(options.method));
    const ScratchFolder scratch;
    Fused fused;
    options.chains = 3;
    options.seed = 5;
    const Fit whole = sample(fused.target, options);
    const long length = fused.evaluations;
    options.output = scratch.path / "fit";
    options.checkpoint_seconds = 1e-4;
    Fit fit{.ending = Ending::interrupted};
    for (std::size_t attempt = 0; fit.ending == Ending::interrupted; ++attempt) {
      options.threads = 1 + attempt % 3 * 3;
      fused.fuse = attempt < 6 ? 1 + static_cast<long>(rng.below(length * (attempt + 1) / 8)) : -1;
      try {
        fit = holds_run(options.output) ? resume(fused.target, options)
                                        : sample(fused.target, options);
      } catch (const Stopped&) {
        continue;  // while the sampler was being set up
      }
    }
    for (const Fit& found : {fit, read_fit({options.output})}) {
      EXPECT_TRUE(found.draws.chains == whole.draws.chains);
      EXPECT_TRUE(found.warmup.chains == whole.warmup.chains);
      EXPECT_EQ(found.draws.names, whole.draws.names);
      EXPECT_EQ(found.ending, whole.ending);
      EXPECT_EQ(found.notes, whole.notes);
      EXPECT_EQ(found.figures, whole.figures);
    }
    EXPECT_EQ(options.save_warmup, !whole.warmup.chains.empty());
  }
}

TEST(Resume, ExtendsARunWithoutMakingItAgain) {
  for (SampleOptions options : every_kind_of_run()) {
    if (!options.draws) continue;
    SCOPED_TRACE(name_of(options.method));
    const ScratchFolder scratch;
    Fused fused;
    options.seed = 6;
    const Fit whole = sample(fused.target, options);
    const long length = fused.evaluations;
    options.output = scratch.path;
    const std::size_t draws = std::exchange(*options.draws, *options.draws * 9 / 10);
    sample(fused.target, options);
    options.draws = draws;
    fused.evaluations = 0;
    EXPECT_TRUE(resume(fused.target, options).draws.chains == whole.draws.chains);
    EXPECT_TRUE(read_draws({scratch.path}).chains == whole.draws.chains);
    if (options.method != rejection) {
      EXPECT_LT(fused.evaluations, length / 2);
    }
  }
}

// Makes a folder look as it will to any later build.
void disown(const ScratchFolder& scratch) {
  std::string record = scratch.read("mixwell-run.json");
  if (const std::size_t build = record.find(run::this_build()); build != std::string::npos)
    scratch.write("mixwell-run.json", record.replace(build, 1, "?"));
  scratch.write("mixwell-checkpoint", run::encode({.build = "another"}));
}

using Rows = std::multiset<std::vector<double>>;

// An ensemble's rows change places as it grows.
Rows rows_of(const Draws& draws, std::size_t chain) {
  Rows rows;
  for (std::size_t i = 0; i < draws.rows(chain); ++i)
    rows.emplace(draws.row(chain, i).begin(), draws.row(chain, i).end());
  return rows;
}

TEST(Resume, AddsToTheDrawsOfAnotherBuild) {
  for (SampleOptions options : every_kind_of_run()) {
    SCOPED_TRACE(name_of(options.method));
    const ScratchFolder scratch;
    options.chains = 2;
    options.seed = 7;
    options.output = scratch.path;
    const Fit before = sample(gamma_normal(), options);
    disown(scratch);
    options.max_mcse.clear();
    options.draws = before.draws.rows(0) * 3 / 2;
    if (options.save.empty()) {
      EXPECT_TRUE(
          mentions(message_of([&] { resume(gamma_normal(3), options); }), "another density"));
    }
    const Fit after = resume(gamma_normal(), options);
    EXPECT_TRUE(
        mentions(after.report(), "kept their " + std::to_string(before.draws.total_rows())));
    EXPECT_TRUE(has_moments(after.draws, "a", 1.5, std::sqrt(0.75)));
    EXPECT_TRUE(after.warmup.chains == before.warmup.chains);
    EXPECT_TRUE(read_draws({scratch.path}).chains == after.draws.chains);
    const Rows old_rows = rows_of(before.draws, 1), all_rows = rows_of(after.draws, 1);
    EXPECT_TRUE(std::ranges::includes(all_rows, old_rows));
    // The old streams of random numbers would repeat them.
    const auto is_old = [&](const auto& row) { return old_rows.contains(row); };
    EXPECT_LT(std::ranges::count_if(all_rows, is_old), old_rows.size() + 20);
    // From here on it has checkpoints again.
    *options.draws += 50;
    EXPECT_EQ(resume(gamma_normal(), options).notes.front(), after.notes.front());
  }
}

TEST(Resume, GoesOnFromABuildThatGaveTheProgramAnotherDensity) {
  for (const double earlier_rate : {2.0, 3.0}) {
    const ScratchFolder scratch;
    SampleOptions options{.seed = 3, .draws = 500, .output = scratch.path};
    options.recipe.log_density = "the same text";
    const Fit before = sample(gamma_normal(earlier_rate), options);
    // The doubt outlasts a checkpoint, and a build that finds the latest draws in order.
    for (const bool is_new_build : {true, false, true}) {
      if (is_new_build) disown(scratch);
      *options.draws += 100;
      const Fit after = resume(gamma_normal(2), options);
      EXPECT_TRUE(std::ranges::includes(rows_of(after.draws, 0), rows_of(before.draws, 0)));
      EXPECT_EQ(after.draws.rows(0), options.draws);
      EXPECT_EQ(mentions(read_fit({scratch.path}).report(), "another log density"),
                earlier_rate != 2);
    }
  }
}

TEST(Resume, GoesOnWithALimitOnAVariableThatWasNotSaved) {
  const ScratchFolder scratch;
  Fused fused;
  SampleOptions options{.seed = 4, .max_mcse = {{"a", 0.01}, {"b", 0.001}}, .output = scratch.path};
  options.save = {"a"};
  options.threads = 1;
  fused.fuse = 50'000;
  ASSERT_EQ(sample(fused.target, options).ending, Ending::interrupted);
  disown(scratch);
  const Fit fit = resume(fused.target, options);
  EXPECT_EQ(fit.ending, Ending::converged);
  EXPECT_LT(fit.summary("a").mcse_mean, 0.01);
  EXPECT_TRUE(mentions(fit.report(), "kept their"));
  EXPECT_TRUE(mentions(fit.report(), "only to the variables that were saved"));
}

TEST(Resume, FollowsTheLayoutThatAnotherBuildChose) {
  const ScratchFolder scratch;
  const Fit before = sample(gamma_normal(), {.method = metropolis,
                                             .chains = 1,
                                             .seed = 8,
                                             .draws = 20,
                                             .thin = 3,
                                             .output = scratch.path});
  disown(scratch);
  const auto edit = [&](const char* file, const std::string& old_text, const char* new_text) {
    std::string text = scratch.read(file);
    scratch.write(file, text.replace(text.find(old_text), old_text.size(), new_text));
  };
  // That build chose the method and the thinning itself, had another statistic and a shorter head.
  edit("mixwell-run.json", "metropolis", "automatic");
  edit("mixwell-run.json", "\"thin\": 3", "\"thin\": null");
  edit("chain-1.csv", "accept_stat__", "retired__");
  edit("chain-1.csv",
       "# stan_version_major = 2\n# stan_version_minor = 39\n# stan_version_patch = 0\n", "");
  SampleOptions options = recorded_options(scratch.path);
  for (const std::size_t draws : {30, 40}) {
    options.draws = draws;
    resume(gamma_normal(), options);
    const Fit after = read_fit({scratch.path});
    EXPECT_TRUE(mentions(after.report(),
                         "metropolis: 1 chain of " + std::to_string(draws) + " draws of 3 steps"));
    EXPECT_TRUE(std::ranges::equal(after.draws.row(0, 19), before.draws.row(0, 19)));
    EXPECT_TRUE(std::isnan(after.draws["retired__"].back()));
    EXPECT_EQ(after.draws.settings.at("num_samples"), std::to_string(3 * draws));
  }
}

TEST(Resume, MakesGoodTheDrawsThatAreMissing) {
  for (const Format format : {Format::csv, Format::zarr}) {
    for (const bool is_own : {true, false}) {
      const ScratchFolder scratch;
      const SampleOptions options{
          .seed = 9, .draws = 300, .output = scratch.path, .format = format};
      const Fit whole = sample(gamma_normal(), options);
      const bool is_csv = format == Format::csv;
      resize_file(scratch.path / (is_csv ? "chain-2.csv" : "draws.zarr/posterior/b/c.1.0"), 2000);
      remove(scratch.path / (is_csv ? "chain-4.csv" : "draws.zarr/posterior/a/c.3.0"));
      if (!is_own) disown(scratch);
      EXPECT_FALSE(is_complete(options));
      EXPECT_EQ(resume(gamma_normal(), options).ending, Ending::counted);
      const Draws stored = read_draws({scratch.path});
      EXPECT_EQ(stored.total_rows(), 1200);
      EXPECT_TRUE(stored.chains[0] == whole.draws.chains[0]);
      EXPECT_EQ(stored.chains[1] == whole.draws.chains[1], is_own);
    }
  }
}

TEST(Overwrite, TakesAwayTheOldReportButNoOtherPage) {
  const ScratchFolder scratch;
  SampleOptions options{.seed = 1, .draws = 20, .output = scratch.path, .overwrite = true};
  write_report(scratch.path / "report.html", sample(gamma_normal(), options));
  options.save = {"nothing"};
  EXPECT_THROW(sample(gamma_normal(), options), InputError);
  EXPECT_TRUE(exists(scratch.path / "report.html"));
  options.save.clear();
  sample(gamma_normal(), options);
  EXPECT_FALSE(exists(scratch.path / "report.html"));
  scratch.write("report.html", "my own");
  sample(gamma_normal(), options);
  EXPECT_EQ(scratch.read("report.html"), "my own");
}

TEST(Resume, ExtendsToMoreEffectiveDraws) {
  const ScratchFolder scratch;
  const Fit first =
      sample(gamma_normal(), {.method = metropolis, .draws = 300, .output = scratch.path});
  SampleOptions options = recorded_options(scratch.path);
  EXPECT_EQ(options.seed, first.seed);
  options.draws = 200;
  EXPECT_TRUE(mentions(message_of([&] { resume(gamma_normal(), options); }), "300 draws"));
  options.draws.reset();
  options.min_ess = 5000;
  const Fit more = resume(gamma_normal(), options);
  EXPECT_EQ(more.ending, Ending::converged);
  EXPECT_GT(more.summary("b").ess_bulk, 4900);
  EXPECT_TRUE(std::ranges::equal(more.draws.row(3, 299), first.draws.row(3, 299)));
  EXPECT_EQ(recorded_options(scratch.path).min_ess, 5000);
}

TEST(Resume, DoesNotVouchForParametersThatWereNotSaved) {
  const ScratchFolder scratch;
  SampleOptions options{.seed = 1, .draws = 1000, .output = scratch.path};
  options.save = {"a"};
  EXPECT_TRUE(mentions(sample(gamma_normal(), options).report(), "not saved"));
  options.draws.reset();
  EXPECT_TRUE(mentions(message_of([&] { resume(gamma_normal(), options); }), "did not save"));
}

TEST(Overwrite, KeepsWhatAKilledRunHadSetAside) {
  const ScratchFolder scratch;
  SampleOptions options{.seed = 1, .draws = 100, .output = scratch.path, .overwrite = true};
  const Fit first = sample(gamma_normal(), options);
  const std::vector<fs::path> files(fs::directory_iterator(scratch.path), {});
  create_directory(scratch.path / "mixwell-earlier");
  for (const fs::path& file : files)
    rename(file, scratch.path / "mixwell-earlier" / file.filename());
  options.save = {"nothing"};
  EXPECT_THROW(sample(gamma_normal(), options), InputError);
  EXPECT_EQ(read_draws({scratch.path}).chains, first.draws.chains);
}

TEST(Resume, TakesAChainOverTheUsersOwnState) {
  std::atomic<int> steps = 0;
  MarkovChain<int> walk{.start = [](Rng& rng) { return static_cast<int>(rng.below(9)); },
                        .kernel = [&](int& k, Rng& rng) { ++steps, k = (k + (rng() % 3)) % 9; },
                        .names = {"k"},
                        .observe = [](int k, MutableValues values) { values[0] = k; }};
  const Fit whole = sample(walk, {.seed = 1, .draws = 30});
  for (const int further_steps : {4 * 1030, 4 * 10}) {
    const ScratchFolder scratch;
    sample(walk, {.seed = 1, .draws = 20, .output = scratch.path});
    steps = 0;
    EXPECT_EQ(resume(walk, {.draws = 30, .output = scratch.path}).draws.chains, whole.draws.chains);
    EXPECT_EQ(steps, further_steps);
    walk.save = [](int k) { return std::to_string(k); };
    walk.restore = [](const std::string& text, int& k) { k = std::stoi(text); };
  }
}

TEST(Resume, RefusesWhatHasChangedAndTouchesNothing) {
  const ScratchFolder scratch, other;
  SampleOptions options{.method = gibbs, .seed = 1, .draws = 50, .output = other.path};
  sample(gamma_normal(), {.method = gibbs, .seed = 2, .draws = 50, .output = other.path});
  options.output = scratch.path;
  sample(gamma_normal(), options);
  options.draws = 60;
  const auto refusal = [&](const SampleOptions& tried, double rate = 2) {
    const auto files = [&] {
      return scratch.read("chain-2.csv") + scratch.read("mixwell-run.json");
    };
    const std::string before = files();
    std::string message = message_of([&] { resume(gamma_normal(rate), tried); });
    EXPECT_EQ(files(), before);
    return message;
  };
  EXPECT_TRUE(mentions(refusal(options, 3), "another density"));
  SampleOptions changed = options;
  changed.thin = 2;
  EXPECT_TRUE(mentions(refusal(changed), "different `thin`"));
  changed = options;
  changed.recipe.data_hash = hash_of({{"y", {{}, {1}}}});
  EXPECT_TRUE(mentions(refusal(changed), "different `data`"));

  const auto with = [&](const std::string& name, const std::string& text) {
    const std::string right = scratch.read(name);
    scratch.write(name, text);
    std::string message = refusal(options);
    scratch.write(name, right);
    return message;
  };
  const std::string name = "mixwell-checkpoint";
  const std::string bytes = scratch.read(name);
  Rng rng(1);
  for (int trial = 0; trial < 20; ++trial) {
    std::string flipped = bytes;
    flipped[rng.below(bytes.size())] ^= static_cast<char>(1 << rng.below(8));
    EXPECT_TRUE(mentions(with(name, flipped), "The draws are untouched"));
    EXPECT_TRUE(mentions(with(name, bytes.substr(0, rng.below(bytes.size()))), name));
  }
  EXPECT_TRUE(mentions(with(name, other.read(name)), "another run"));
  run::Checkpoint checkpoint = run::parse_checkpoint(bytes, name).value();
  checkpoint.chains[1] += "more";
  EXPECT_TRUE(mentions(with(name, run::encode(checkpoint)), "does not fit"));
  EXPECT_TRUE(mentions(with("chain-2.csv", other.read("chain-2.csv")), "chain 2 have changed"));
  EXPECT_TRUE(mentions(with("mixwell-run.json", R"({"format": 2, "version": "9"})"), "upgrade"));
  EXPECT_TRUE(mentions(with("mixwell-run.json", R"({"options": {"chains": []}})"), "\"chains\""));

  checkpoint = run::parse_checkpoint(bytes, name).value();
  EXPECT_TRUE(mentions(checkpoint.arithmetic, std::string(base::processor().name)));
  checkpoint.arithmetic = "an abacus";
  scratch.write(name, run::encode(checkpoint));
  const Fit moved = resume(gamma_normal(), options);
  EXPECT_TRUE(mentions(moved.report(), "moved from an abacus"));
  fs::remove(scratch.path / name);
  options.draws = 61;
  EXPECT_TRUE(
      std::ranges::equal(resume(gamma_normal(), options).draws.row(1, 59), moved.draws.row(1, 59)));
}

}  // namespace
}  // namespace mixwell::testing
