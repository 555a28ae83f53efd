// Random programs against the unoptimised interpreter. MIXWELL_PROGRAMS=FIRST:COUNT runs others.

#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <optional>

#include "base/machine.hpp"
#include "compiler/random_program.hpp"
#include "compiler/splitting.hpp"
#include "core/ranks.hpp"
#include "mixwell/shards.hpp"
#include "ranks/team.hpp"

namespace mixwell::testing {
namespace {

struct Trial {
  Trial(unsigned number, Genre genre) : seed(number), sample(random_program(seed, genre)) {}

  [[nodiscard]] std::unique_ptr<StanModel> build(const CompileOptions& options) const {
    return compile({.text = sample.program}, sample.data, options);
  }
  [[nodiscard]] Evaluation with(const CompileOptions& options) const {
    return evaluate(*build(options), point);
  }
  [[nodiscard]] int lanes() const { return std::array{0, 0, 2, 4, 8}[seed % 5]; }

  unsigned seed;
  Sample sample;
  std::unique_ptr<StanModel> plain = build(reference);
  std::vector<double> point = random_point(*plain, seed);
};

void for_each_program(unsigned count, Genre genre, const std::function<void(const Trial&)>& check) {
  const auto [first, chosen] = chosen_programs(count);
  for (unsigned seed = first; seed < first + chosen; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + random_program(seed, genre).body);
    EXPECT_NO_THROW(check(Trial(seed, genre)));
  }
}

TEST(RandomPrograms, GradientsMatchFiniteDifferences) {
  for_each_program(40, Genre::Finite, [](const Trial& trial) {
    EXPECT_TRUE(agree(evaluate(*trial.plain, trial.point),
                      by_differences(*trial.build({.interpret = true}), trial.point, 14), 1e-5));
  });
}

TEST(RandomPrograms, EachPassAloneAndEachLeftOutKeepTheMeaning) {
  for_each_program(15, Genre::Finite, [](const Trial& trial) {
    const Evaluation wanted = evaluate(*trial.plain, trial.point);
    for (const std::string& name : pass_names()) {
      std::vector<std::string> others = pass_names();
      std::erase(others, name);
      EXPECT_TRUE(agree(trial.with({.disabled_passes = others, .interpret = true}), wanted))
          << "only " << name;
      EXPECT_TRUE(agree(trial.with({.disabled_passes = {name}, .interpret = true}), wanted))
          << "without " << name;
    }
  });
}

// The interpreter also refuses any access out of bounds.
TEST(RandomPrograms, AllPassesAndMachineCodeOfEveryWidthKeepTheMeaning) {
  for_each_program(80, Genre::Finite, [](const Trial& trial) {
    const Evaluation wanted = evaluate(*trial.plain, trial.point);
    ASSERT_TRUE(std::isfinite(wanted.log_density));
    EXPECT_TRUE(agree(trial.with({.interpret = true, .lanes = trial.lanes()}), wanted));
    const auto model = trial.build({.lanes = trial.lanes()});
    EXPECT_TRUE(agree(evaluate(*model, trial.point), wanted)) << trial.lanes() << " lanes";
    if (trial.seed % 3 != 0) return;
    EXPECT_TRUE(agree(by_differences(*model, trial.point, 0), {wanted.log_density, {}}));
  });
}

// Along one random direction, which costs two values however many coordinates there are.
::testing::AssertionResult has_slope(const Trial& trial, const Evaluation& wanted) {
  const auto workspace = trial.plain->workspace();
  const std::vector<double> direction = random_point(*trial.plain, ~trial.seed);
  const double slope =
      std::inner_product(direction.begin(), direction.end(), wanted.gradient.begin(), 0.0);
  const auto moved = [&](double step) {
    std::vector<double> point = trial.point;
    for (std::size_t k = 0; k < point.size(); ++k) point[k] += step * direction[k];
    return workspace->log_density(point);
  };
  double found = 0;
  // A long step may cross a branch, and a short one loses digits.
  for (const double step : {1e-6, 1e-8, 1e-10}) {
    found = (moved(step) - moved(-step)) / (2 * step);
    const double rounding = 1e-14 * (1 + std::abs(wanted.log_density)) / step;
    if (std::abs(found - slope) <= 1e-5 * (1 + std::abs(slope)) + rounding)
      return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "slope " << slope << ", but differences give " << found;
}

// A long recurrence may magnify the last bit of the point, so that no two evaluations can agree.
bool is_chaotic(const Trial& trial, const Evaluation& wanted) {
  std::vector<double> point = trial.point;
  for (double& x : point) x *= 1 + 1e-15;
  const Evaluation moved = evaluate(*trial.plain, point);
  return agree(moved, moved) && !agree(moved, wanted, 1e-11);
}

TEST(RandomPrograms, MachineCodeOfEachWidthMatchesTheInterpreterAndDifferences) {
  unsigned chaotic = 0;
  for_each_program(60, Genre::Brief, [&](const Trial& trial) {
    const Evaluation wanted = evaluate(*trial.plain, trial.point);
    if (is_chaotic(trial, wanted)) {
      ++chaotic;
      return;
    }
    EXPECT_TRUE(has_slope(trial, wanted));
    for (const int lanes : {2, 4, 8}) {
      CompileOptions options = trial.seed % 8 == 0 ? split_everywhere : CompileOptions{};
      options.lanes = lanes;
      EXPECT_TRUE(agree(trial.with(options), wanted)) << lanes << " lanes";
    }
  });
  RecordProperty("chaotic", static_cast<int>(chaotic));
  EXPECT_LE(chaotic, 1 + chosen_programs(60).second / 50);
}

// Any processor can run the code that is planned for NEON: several vectors abreast, and no masks.
TEST(RandomPrograms, CodeForNeonKeepsTheMeaning) {
  const base::Processor own = base::processor();
  base::assume_processor(base::neon);
  for (const Genre genre : {Genre::Finite, Genre::Brief}) {
    for_each_program(25, genre, [](const Trial& trial) {
      const Evaluation wanted = evaluate(*trial.plain, trial.point);
      if (is_chaotic(trial, wanted)) return;
      const auto model = trial.build(trial.seed % 4 == 0 ? split_everywhere : CompileOptions{});
      EXPECT_TRUE(agree(evaluate_on(2, *model, trial.point), wanted));
    });
  }
  base::assume_processor(own);
}

Data rows_between(const Data& whole, std::size_t first, std::size_t last) {
  Data part{{"N", {{}, {static_cast<double>(last - first)}}}};
  for (const auto& [name, value] : whole) {
    if (value.dims.empty()) continue;
    const std::size_t width = value.values.size() / value.dims[0];
    DataValue& cut = part[name] = {value.dims};
    cut.dims[0] = last - first;
    for (std::size_t k = first * width; k < last * width; ++k)
      cut.values.push_back(value.values[k]);
  }
  return part;
}

TEST(RandomPrograms, WhatTheProverAcceptsIsTheSumOverShards) {
  int accepted = 0;
  int refused = 0;
  for_each_program(150, Genre::Rows, [&](const Trial& trial) {
    const Data& whole = trial.sample.data;
    const std::size_t rows = whole.at("x").dims[0];
    const std::array<std::size_t, 4> cuts{0, 1, 2 + trial.seed % (rows - 2), rows};
    const auto shard = [&](std::size_t k) {
      return DataSources{.values = rows_between(whole, cuts[k], cuts[k + 1])};
    };
    const Data common{{"G", whole.at("G")}, {"K", whole.at("K")}};
    std::unique_ptr<Target> sharded;
    try {
      sharded = compile_shards({.text = trial.sample.program}, {{.values = common}, 3, shard},
                               nullptr, {.interpret = true});
    } catch (const InputError&) {
      ++refused;
      return;
    }
    ++accepted;
    EXPECT_TRUE(agree(evaluate(*sharded, trial.point), evaluate(*trial.plain, trial.point)));
  });
  RecordProperty("accepted", accepted);
  EXPECT_GT(20 * accepted, refused);
  EXPECT_GT(refused, 0);
}

TEST(RandomPrograms, SplitLoopsKeepTheMeaningAndEveryBitOnAnyThreadsAndInCompany) {
  for_each_program(30, Genre::Finite, [](const Trial& trial) {
    CompileOptions options = split_everywhere;
    options.lanes = trial.lanes();
    const auto model = trial.build(options);
    const Evaluation alone = evaluate(*model, trial.point);
    EXPECT_TRUE(agree(alone, evaluate(*trial.plain, trial.point)));
    EXPECT_TRUE(agree(evaluate_on(3, *model, trial.point), alone, 0));
    const std::vector<double> other = random_point(*model, 99);
    EXPECT_TRUE(agree(evaluate_together(2, *model, {other, trial.point, other})[1], alone, 0));
  });
}

TEST(RandomPrograms, UnoptimisedMachineCodeKeepsTheMeaning) {
  for_each_program(10, Genre::Finite, [](const Trial& trial) {
    EXPECT_TRUE(
        agree(trial.with({.disabled_passes = {"all"}}), evaluate(*trial.plain, trial.point)));
  });
}

TEST(RandomPrograms, TheSameSeedGivesTheSameDraw) {
  for_each_program(60, Genre::Generated, [](const Trial& trial) {
    const std::vector<double> wanted = draw_at(*trial.plain, trial.point);
    EXPECT_TRUE(
        agree({0, draw_at(*trial.build({.lanes = trial.lanes()}), trial.point)}, {0, wanted}));
  });
}

TEST(RandomPrograms, RejectionsAndFaultsStayAsTheyAre) {
  for (const Genre genre : {Genre::Rejecting, Genre::Faulty}) {
    for_each_program(40, genre, [](const Trial& trial) {
      const auto plain = trial.plain->workspace();
      CompileOptions options = trial.seed % 2 == 0 ? CompileOptions{} : split_everywhere;
      options.lanes = trial.lanes();
      const auto optimised = trial.build(options)->workspace();
      for (unsigned k = 0; k < 4; ++k) {
        const std::vector<double> point = random_point(*trial.plain, trial.seed + k);
        const std::optional<Evaluation> wanted = unless_fault(*plain, point);
        const std::optional<Evaluation> got = unless_fault(*optimised, point);
        ASSERT_EQ(got.has_value(), wanted.has_value());
        if (!wanted) continue;
        ASSERT_EQ(std::isfinite(got->log_density), std::isfinite(wanted->log_density));
        EXPECT_TRUE(!std::isfinite(wanted->log_density) || agree(*got, *wanted));
      }
    });
  }
}

// By a new team, all of whose members take part.
std::optional<Evaluation> outcome_on_ranks(std::size_t size, const Target& model,
                                           const std::vector<double>& point) {
  return on_ranks(size, [&](Communicator& job) {
    std::unique_ptr<Workspace> workspace = model.workspace();
    // So that the ranks' memories differ.
    unless_fault(*workspace, random_point(model, 100 + job.rank()));
    if (job.rank() > 0) {
      ranks::Coordinator first(job, 0);
      first.serve({[&](ranks::Request request, std::string_view bytes) {
        return ranks::answer_with(*workspace, first, request, bytes);
      }});
      return std::optional<Evaluation>();
    }
    ranks::Team team(&job, {0, size}, true);
    std::optional<Evaluation> result = unless_fault(*team.spread(std::move(workspace)), point);
    for (ranks::Worker& member : team.members()) member.dismiss({});
    return result;
  })[0];
}

TEST(RandomPrograms, RanksShareSplitLoopsToTheLastBit) {
  for (const Genre genre : {Genre::Finite, Genre::Rejecting, Genre::Faulty}) {
    for_each_program(10, genre, [](const Trial& trial) {
      CompileOptions options = split_everywhere;
      options.lanes = trial.lanes();
      const auto model = trial.build(options);
      const std::optional<Evaluation> alone = unless_fault(*model->workspace(), trial.point);
      const std::optional<Evaluation> shared =
          outcome_on_ranks(2 + trial.seed % 3, *model, trial.point);
      ASSERT_EQ(shared.has_value(), alone.has_value());
      if (!alone) return;
      ASSERT_EQ(std::bit_cast<std::uint64_t>(shared->log_density),
                std::bit_cast<std::uint64_t>(alone->log_density));
      EXPECT_TRUE(!std::isfinite(alone->log_density) || agree(*shared, *alone, 0));
    });
  }
}

TEST(RandomPrograms, TheComparisonCatchesAWrongGradient) {
  const Evaluation right{1, {2, 3}};
  EXPECT_FALSE(agree({1, {2, 3.00001}}, right));
  EXPECT_FALSE(agree({1, {2, NAN}}, right));
  EXPECT_FALSE(agree({1.00001, {2, 3}}, right));
}

}  // namespace
}  // namespace mixwell::testing
