// Random programs against the unoptimised interpreter. MIXWELL_PROGRAMS=FIRST:COUNT runs others.

#include <optional>

#include "compiler/random_program.hpp"
#include "compiler/splitting.hpp"
#include "core/ranks.hpp"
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
  for_each_program(100, Genre::Finite, [](const Trial& trial) {
    const Evaluation wanted = evaluate(*trial.plain, trial.point);
    ASSERT_TRUE(std::isfinite(wanted.log_density));
    EXPECT_TRUE(agree(trial.with({.interpret = true, .lanes = trial.lanes()}), wanted));
    const auto model = trial.build({.lanes = trial.lanes()});
    EXPECT_TRUE(agree(evaluate(*model, trial.point), wanted)) << trial.lanes() << " lanes";
    if (trial.seed % 3 != 0) return;
    EXPECT_TRUE(agree(by_differences(*model, trial.point, 0), {wanted.log_density, {}}));
  });
}

TEST(RandomPrograms, SplitLoopsKeepTheMeaningAndEveryBitOnAnyThreads) {
  for_each_program(30, Genre::Finite, [](const Trial& trial) {
    CompileOptions options = split_everywhere;
    options.lanes = trial.lanes();
    const auto model = trial.build(options);
    const Evaluation alone = evaluate(*model, trial.point);
    EXPECT_TRUE(agree(alone, evaluate(*trial.plain, trial.point)));
    EXPECT_TRUE(agree(evaluate_on(3, *model, trial.point), alone, 0));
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

// Nothing, for a fault.
std::optional<Evaluation> outcome(Workspace& workspace, const std::vector<double>& point) {
  Evaluation result{0, point};
  try {
    result.log_density = workspace.log_density_gradient(point, result.gradient);
  } catch (const InputError&) {
    return std::nullopt;
  }
  return result;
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
        const std::optional<Evaluation> wanted = outcome(*plain, point);
        const std::optional<Evaluation> got = outcome(*optimised, point);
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
    outcome(*workspace, random_point(model, 100 + job.rank()));
    if (job.rank() > 0) {
      ranks::Coordinator first(job, 0);
      first.serve({[&](ranks::Request request, std::string_view bytes) {
        return ranks::answer_with(*workspace, first, request, bytes);
      }});
      return std::optional<Evaluation>();
    }
    ranks::Team team(&job, {0, size}, true);
    std::optional<Evaluation> result = outcome(*team.spread(std::move(workspace)), point);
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
      const std::optional<Evaluation> alone = outcome(*model->workspace(), trial.point);
      const std::optional<Evaluation> shared =
          outcome_on_ranks(2 + trial.seed % 3, *model, trial.point);
      ASSERT_EQ(shared.has_value(), alone.has_value());
      if (!alone) return;
      ASSERT_EQ(shared->log_density, alone->log_density);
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
