#include <fmt/format.h>

#include <bit>

#include "core/support.hpp"
#include "io/output_folder.hpp"
#include "io/stan_csv.hpp"

namespace mixwell::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

TEST(StanCsv, NumbersReadBackToTheSameBits) {
  Draws draws{.names = {"lp__", "a.1.2"}, .chains = {{-0.0, 5e-324, infinity, -infinity, 3, 1e22}}};
  Rng rng(1);
  while (draws.chains[0].size() < 20'000) {
    if (const auto value = std::bit_cast<double>(rng()); !std::isnan(value))
      draws.chains[0].push_back(value);
  }
  const ScratchFolder scratch;
  StanCsvWriter file(io::chain_file(scratch.path, 0));
  file.add_comments({"model = two\nlines"});
  file.add_names(draws.names);
  for (std::size_t row = 0; row < draws.rows(0); ++row) file.add_row(draws.row(0, row));
  file.close();
  const Draws back = read_draws({scratch.path});
  EXPECT_EQ(back.names, draws.names);
  EXPECT_EQ(back.chains, draws.chains);
  EXPECT_TRUE(std::signbit(back.chains[0][0]));
  EXPECT_EQ(back.settings.at("model"), "two lines");
}

TEST(StanCsv, ReadsFilesAsTheyAreSaved) {
  const ScratchFolder scratch;
  for (const char* text :
       {"lp__,x\n1,2.5\n3,-4\n", "\xEF\xBB\xBF\"lp__\",\"x\"\r\n1, 2.5\r\n,\r\n\r\n+3,-4E0",
        "# id = 1\nlp__,x\n9,9\n# Adaptation terminated\n1,2.5\n3,-4\n# done\n"}) {
    const Draws draws = read_draws({scratch.write("draws.csv", text)});
    EXPECT_EQ(draws["lp__"], (std::vector{1.0, 3.0}));
    EXPECT_EQ(draws["x"], (std::vector{2.5, -4.0}));
  }
}

TEST(StanCsv, NamesWhatIsWrong) {
  const ScratchFolder scratch;
  const auto message = [&](const std::string& text) {
    return message_of(
        [&] { read_draws({scratch.write("a.csv", "x,y\n1,2\n"), scratch.write("b.csv", text)}); });
  };
  EXPECT_TRUE(mentions(message("x,y\n1,2\n3"), "b.csv:3: this row has 1 values"));
  EXPECT_TRUE(mentions(message("x,y\n1,two\n"), "'two' in column 'y'"));
  EXPECT_TRUE(mentions(message("1,2\n3,4\n"), "must name the columns"));
  EXPECT_TRUE(mentions(message("x,y\n1,2\n#N/A,4\n"), "'#N/A' in column 'x'"));
  EXPECT_TRUE(mentions(message("x,y\n"), "no draws"));
  EXPECT_TRUE(mentions(message("x,z\n1,2\n"), "columns differ"));
}

TEST(OutputFolder, NeverLosesEarlierDraws) {
  const ScratchFolder scratch;
  SampleOptions options{.seed = 1, .draws = 10, .output = scratch.path / "fit"};
  const Fit first = sample(gamma_normal(), options);
  options.seed = 2;
  EXPECT_TRUE(mentions(message_of([&] { sample(gamma_normal(), options); }), "earlier draws"));
  options.overwrite = true;
  EXPECT_THROW(sample(Density({{"a"}, {"b"}}, [](Values) { return -infinity; }), options),
               RunError);
  EXPECT_EQ(read_draws({options.output}).chains, first.draws.chains);

  options.chains = 2;
  const Fit second = sample(gamma_normal(), options);
  EXPECT_EQ(read_draws({options.output}).chains, second.draws.chains);
  const OutputFolder held(options.output, true);
  EXPECT_TRUE(mentions(message_of([&] { sample(gamma_normal(), options); }), "another run"));
}

TEST(JsonData, ReadsArraysTuplesAndSpecialValues) {
  const Data data = parse_json_data(
      "\xEF\xBB\xBF"
      R"({"n": 3, "m": [[1, 2, 3], [4, 5, 6]], "e": [[], []],
      "odd": [NaN, -Infinity, "Inf", "+inf", 0.1, 2.2250738585072011e-308, 12345678901234567890],
      "t": [{"1": 1, "2": [2, 3]}, {"1": 4, "2": [5, 6]}]})");
  using Sizes = std::vector<std::size_t>;
  EXPECT_EQ(data.at("n").dims, Sizes{});
  EXPECT_EQ(data.at("m").dims, (Sizes{2, 3}));
  EXPECT_EQ(data.at("m").values, (std::vector<double>{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(data.at("e").dims, (Sizes{2, 0}));
  EXPECT_EQ(data.at("t.2").dims, (Sizes{2, 2}));
  EXPECT_EQ(data.at("t.1").values, (std::vector<double>{1, 4}));
  const std::vector<double>& odd = data.at("odd").values;
  EXPECT_TRUE(std::isnan(odd[0]));
  EXPECT_EQ(std::vector(odd.begin() + 1, odd.end()),
            (std::vector{-infinity, infinity, infinity, 0.1, 2.2250738585072011e-308,
                         12345678901234567890.0}));
}

TEST(JsonData, NamesWhatIsWrong) {
  const auto message = [](const std::string& text) {
    return message_of([&] { parse_json_data(text, "d.json"); });
  };
  EXPECT_TRUE(mentions(message("{\"a\": 1,\n \"b\": }"), "d.json:2:7"));
  EXPECT_TRUE(mentions(message(R"({"a": [[1, 2], [3]]})"), "'a'[2] does not fit"));
  EXPECT_TRUE(mentions(message(R"({"a": [1, null]})"), "'a'[2] is null"));
  EXPECT_TRUE(mentions(message(R"({"a": "NA"})"), "is NA"));
  EXPECT_TRUE(mentions(message(R"({"a": "many"})"), "not a number"));
  EXPECT_TRUE(mentions(message(R"({"a": 1, "a": 2})"), "twice"));
  EXPECT_TRUE(mentions(message(R"({"t": [{"1": 1, "2": 2}, {"1": 3}]})"), "'t.2' is missing"));
  EXPECT_TRUE(mentions(message("[1]"), "one JSON object"));
  EXPECT_TRUE(mentions(
      message("{\"a\": " + std::string(100'000, '[') + std::string(100'000, ']') + "}"), "nested"));
  EXPECT_TRUE(mentions(message_of([] { read_json_data("no such file.json"); }), "cannot be read"));
}

}  // namespace
}  // namespace mixwell::testing
