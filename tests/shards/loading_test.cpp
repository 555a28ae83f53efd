#include <fmt/format.h>

#include <mixwell/shards.hpp>

#include "compiler/evaluation.hpp"
#include "core/ranks.hpp"
#include "core/support.hpp"

namespace mixwell::testing {
namespace {

const StanSource by_site{.text = R"(
data { int<lower=1> N; int J; vector[N] y; array[N] int<lower=1, upper=J> site; }
parameters { vector[J] level; real<lower=0> sigma; }
model { level ~ normal(0, 5); sigma ~ exponential(1); y ~ normal(level[site], sigma); })"};

// Sorted by site, so that no shard has every label.
std::string table(const std::string& line_end = "\n") {
  Rng rng(1);
  std::string text = "y,site" + line_end;
  for (int row = 0; row < 60; ++row) {
    const int site = row / 10;
    text += fmt::format("{:.3f},plot {}{}", site + rng.normal(), 12 - 2 * site, line_end);
  }
  return text;
}

ShardedData cut(const std::filesystem::path& file, std::size_t count) {
  return {{}, count, [=](std::size_t k) { return DataSources{.pieces = {{file, k, count}}}; }};
}

std::unique_ptr<Target> of_files(const std::vector<std::string>& texts,
                                 const StanSource& source = by_site,
                                 const DataSources& common = {}) {
  const ScratchFolder scratch;
  return compile_shards(
      source,
      {common, texts.size(),
       [&](std::size_t k) {
         return DataSources{.files = {scratch.write(fmt::format("part-{}", k + 1), texts[k])}};
       }},
      nullptr, {.interpret = true});
}

TEST(Shards, ThePiecesOfATableHoldEachRowOnceUnderOneSetOfLabels) {
  const ScratchFolder scratch;
  const auto whole =
      compile(by_site, bind_data(by_site, {.files = {scratch.write("all.csv", table())}}));
  const std::vector<double> point = random_point(*whole, 1);
  std::string open_end = table();
  open_end.pop_back();
  for (const std::string& text :
       {table(), table("\r\n"), table("\r"), table("\n\n"), open_end,
        table() + fmt::format("{}", fmt::join(std::vector<std::string>(900, ",\n"), "")),
        "\xEF\xBB\xBFHarvest\n\n" + table() + "\nFrom the survey\n"}) {
    for (const std::size_t count : {1, 2, 7}) {
      const auto sharded = compile_shards(by_site, cut(scratch.write("t.csv", text), count),
                                          nullptr, {.interpret = true});
      EXPECT_TRUE(agree(evaluate(*sharded, point), evaluate(*whole, point))) << count << text;
      EXPECT_EQ(sharded->labels(), whole->labels());
    }
  }
}

TEST(Shards, AMistakeInAPieceNamesItsRowInTheFile) {
  const ScratchFolder scratch;
  const auto refusal = [&](const std::string& text, std::size_t count) {
    return message_of([&] { compile_shards(by_site, cut(scratch.write("t", text), count)); });
  };
  EXPECT_TRUE(mentions(refusal(table() + "oops,plot 2\n", 3), "row 62"));
  EXPECT_TRUE(mentions(refusal("y,site\n1,\"a\n" + std::string(40, 'b') + "\nc\"\n2,d\n", 2),
                       "line break"));
  std::string summed = "y,site\n";
  for (int row = 1; row <= 20; ++row) summed += fmt::format("{},a\n", row);
  EXPECT_TRUE(mentions(refusal(summed + "210,a\n", 3), "the sum of y"));
  EXPECT_TRUE(mentions(refusal("y\tsite\n1,55\ta\n2,25\ta\n3,15\ta\n1.250\ta\n2.375\ta\n", 2),
                       "decimal_mark"));
  EXPECT_TRUE(mentions(refusal("y,site\n1,a\n", 3), "too few rows"));
  EXPECT_TRUE(mentions(refusal(R"({"y": [1], "site": [1]})", 2), "only a table"));
}

TEST(Shards, ThatDoNotFitTogetherAreRefused) {
  const auto refusal = [](const std::vector<std::string>& texts) {
    return message_of([&] { of_files(texts); });
  };
  EXPECT_TRUE(mentions(refusal({"y,site,J\n1,1,1\n", "y,site,J\n1,2,2\n"}),
                       "J is not the same in shards 1 and 2"));
  EXPECT_TRUE(mentions(refusal({"y,site\n1,1\n", "y,site\n1,3\n"}), "without a gap"));
  EXPECT_TRUE(
      mentions(refusal({"y,site\n1,1\n", "y,site\n1,1\n"}), "every shard has the same site, y"));
  EXPECT_TRUE(
      mentions(refusal({"y,site\n1,1\n", "y,site\n1,a\n"}), "do not agree on the labels of site"));
  EXPECT_TRUE(mentions(refusal({"y,site\n1,Ohio\n", "y,site\n1,ohio\n"}), "may be one label"));
  EXPECT_TRUE(mentions(
      message_of([] { of_files({R"({"y": [1]})"}, by_site, {.values = {{"site", {{1}, {1}}}}}); }),
      "site has an entry for each row, but is not in the shards"));
  const StanSource matrix{.text =
                              "data { int N; matrix[N, 3] X; } parameters { vector[3] b; } model { "
                              "X * b ~ normal(0, 1); }"};
  EXPECT_TRUE(mentions(message_of([&] {
                         of_files({"a,b,c,d\n1,2,3,4\n", "a,d,c,b\n1,2,3,4\n"}, matrix,
                                  {.columns = {{"X", {"a..c"}}}});
                       }),
                       "different columns"));
}

TEST(Shards, SizesAreThoseOfAllTheRows) {
  const std::vector<std::string> numbered{"y,site\n1,1\n2,2\n", "y,site\n3,3\n"};
  const std::vector<std::string> named{"y,site\n1,a\n2,b\n", "y,site\n3,c\n"};
  const auto given = [](const char* name, double size) {
    return DataSources{.values = {{name, {{}, {size}}}}};
  };
  EXPECT_EQ(of_files(numbered)->dimension(), 4U);
  EXPECT_EQ(of_files(numbered, by_site, given("N", 3))->dimension(), 4U);
  EXPECT_EQ(of_files(named, by_site, given("J", 3))->dimension(), 4U);
  EXPECT_EQ(of_files({R"({"y": [], "site": []})", R"({"y": [1], "site": [1]})"})->dimension(), 2U);
  EXPECT_TRUE(
      mentions(message_of([&] { of_files(named, by_site, given("J", 4)); }), "have 3 labels"));
  EXPECT_TRUE(
      mentions(message_of([&] { of_files(named, by_site, given("N", 2)); }), "have 3 rows"));
}

TEST(Shards, GiveTheSameDrawsOnAnyRanksAndEachReadsOnlyItsOwn) {
  const ScratchFolder scratch;
  const ShardedData data = cut(scratch.write("t.csv", table()), 3);
  const SampleOptions options{.chains = 2, .seed = 3, .draws = 500};
  const Fit alone = sample(*compile_shards(by_site, data), options);
  const Fit whole =
      sample(*compile(by_site, bind_data(by_site, {.files = {scratch.path / "t.csv"}})),
             {.seed = 1, .draws = 20'000});
  EXPECT_TRUE(has_moments(alone.draws, "level.2", whole.summary("level.2").mean,
                          whole.summary("level.2").sd));

  for (const std::size_t size : {2, 7}) {
    const auto results = on_ranks(size, [&](Communicator& job) {
      std::set<std::size_t> read;
      ShardedData watched = data;
      watched.shard = [&](std::size_t k) { return read.insert(k), data.shard(k); };
      const auto target = compile_shards(by_site, watched, &job);
      EXPECT_LE(read.size(), size == 2 ? 2U : 1U);
      EXPECT_TRUE(mentions(message_of([&] { evaluate(*target, random_point(*target, 1)); }),
                           "other ranks"));
      SampleOptions own = options;
      own.communicator = &job;
      return sample(*target, own).draws.chains;
    });
    EXPECT_TRUE(results[0] == alone.draws.chains) << size;
  }
}

TEST(Shards, AFaultOrARejectionInAnotherRanksRowsIsExplained) {
  const StanSource source{.text =
                              "data { int N; array[N] int k; } parameters { vector[2] b; }\n"
                              "model { b ~ normal(0, 1); k ~ poisson(exp(b[abs(k)])); }"};
  for (const auto& [last, words] :
       {std::pair(3.0, "out of range"), std::pair(-1.0, "starting points")}) {
    const auto shard = [value = last](std::size_t k) {
      return DataSources{.values = {{"k", {{1}, {k == 0 ? 1 : value}}}}};
    };
    for (const std::string& message : on_ranks(2, [&](Communicator& job) {
           return message_of<std::runtime_error>([&] {
             sample(*compile_shards(source, {{}, 2, shard}, &job), {.communicator = &job});
           });
         })) {
      EXPECT_TRUE(mentions(message, words));
      EXPECT_TRUE(mentions(message, "model.stan:2:"));
      EXPECT_TRUE(mentions(message, "in shard 2"));
    }
  }
}

}  // namespace
}  // namespace mixwell::testing
