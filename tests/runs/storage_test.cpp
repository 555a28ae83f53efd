#include <fmt/format.h>

#include <bit>
#include <mixwell/runs.hpp>

#include "core/support.hpp"
#include "inference/diagnostics/summary.hpp"
#include "io/csv_numbers.hpp"
#include "io/spool.hpp"
#include "io/stan_csv.hpp"

namespace mixwell::testing {
namespace {

namespace fs = std::filesystem;
using enum Method;

TEST(Folder, OfFormatOneIsStillRead) {
  const ScratchFolder scratch;
  fs::copy(MIXWELL_SOURCE_DIR "/tests/runs/format-1", scratch.path, fs::copy_options::recursive);
  const Fit text = read_fit({scratch.path / "csv"});
  for (const char* name : {"csv", "zarr"}) {
    const Fit fit = read_fit({scratch.path / name});
    EXPECT_EQ(fit.draws.chains, text.draws.chains);
    EXPECT_EQ(fit.draws.total_rows(), 12);
    EXPECT_EQ(fit.draws["alpha.2"].back(), 2.186578812561984);
    EXPECT_EQ(fit.warmup.total_rows(), name[0] == 'c' ? 6 : 0);
    EXPECT_EQ(fit.ending, Ending::counted);
    EXPECT_TRUE(mentions(fit.report(), "gibbs: 2 chains of 6 draws, seed 7"));
    EXPECT_TRUE(mentions(fit.report(), "alpha[Ohio]"));
    const SampleOptions options = recorded_options(scratch.path / name);
    EXPECT_EQ(options.warmup, 3);
    EXPECT_TRUE(mentions(options.recipe.program, "alpha[state]"));
    EXPECT_EQ(options.recipe.data_files, std::vector<std::string>{scratch.path / "data.csv"});
  }
  scratch.write("csv/mixwell-status.json", "");
  EXPECT_TRUE(mentions(read_fit({scratch.path / "csv"}).report(), "outcome is unknown"));
  scratch.write("csv/mixwell-run.json", "{");
  EXPECT_EQ(read_draws({scratch.path / "csv"}).chains, text.draws.chains);
}

TEST(Output, SavesChosenVariablesAndShowsRowsAsTheyCome) {
  const Density target({{"mu"}, {"beta.1"}, {"beta.2"}, {"betas"}}, [](Values x) {
    return -x[0] * x[0] - x[1] * x[1] - x[2] * x[2] - x[3] * x[3];
  });
  SampleOptions options{.method = gibbs, .chains = 1, .seed = 1, .warmup = 7, .thin = 2};
  const Fit all = sample(target, options);
  options.save = {"beta"};
  options.save_warmup = true;
  options.keep = Keep::summaries;
  std::array<std::vector<double>, 2> seen;
  options.on_row = [&](const DrawnRow& row) {
    EXPECT_EQ(row.names, (std::vector<std::string>{"lp__", "beta.1", "beta.2"}));
    EXPECT_EQ(row.index, seen.at(row.is_warmup).size());
    seen.at(row.is_warmup).push_back(row.values[2]);
  };
  const Fit some = sample(target, options);
  EXPECT_EQ(seen[0], all.draws["beta.2"]);
  EXPECT_EQ(seen[1].size(), 7);
  EXPECT_EQ(some.draws.names, std::vector<std::string>{"lp__"});
  EXPECT_EQ(some.summary("beta.1").ess_bulk, all.summary("beta.1").ess_bulk);
  options.save = {"gamma"};
  EXPECT_TRUE(mentions(message_of([&] { sample(target, options); }), "'gamma'"));
}

TEST(Spool, ReadsTheSameFromDiskAsFromMemory) {
  Rng rng(2);
  for (int trial = 0; trial < 40; ++trial) {
    const std::size_t width = 1 + rng.below(9), walkers = 1 + rng.below(4), rows = rng.below(300);
    const std::size_t stride = 1 + rng.below(5), columns = 1 + rng.below(width);
    io::Overflow overflow = io::temporary_overflow({}, 1);
    overflow.max_values = rng.below(200);
    io::Spool spool(width, walkers, overflow);
    std::vector<double> table(rows * width), expected;
    rng.fill_normal(table);
    for (std::size_t i = 0; i < rows; ++i) spool.add(i, Values(table).subspan(i * width, width));
    for (std::size_t walker = 0; walker < walkers; ++walker) {
      for (std::size_t i = walker; i < rows; i += walkers * stride) {
        expected.insert(expected.end(), &table[i * width], &table[i * width] + columns);
      }
    }
    ASSERT_EQ(spool.leading(columns, stride), expected);
    ASSERT_TRUE(spool.is_intact());
  }
}

TEST(Spool, SummarisesMoreDrawsThanCanBeRanked) {
  // An autoregression with a correlation of a half, and its whole part.
  io::SpooledDraws spooled{{"x", "k"}, {2, io::Spool(2, 1, io::temporary_overflow({}, 8))}};
  Rng rng(3);
  for (io::Spool& chain : spooled.chains) {
    double x = 0;
    for (std::size_t i = 0; i < 600'001; ++i) {
      x = x / 2 + rng.normal();
      chain.add(i, std::array{x, std::floor(x)});
    }
  }
  const std::vector<Summary> found = diagnostics::summarize_spooled(spooled, {0, 1}, 1);
  const std::vector<Summary> exact = summarize(std::move(spooled).take(), 1);
  for (std::size_t k = 0; k < 2; ++k) {
    for (const auto figure :
         {&Summary::mean, &Summary::sd, &Summary::q5, &Summary::q50, &Summary::q95}) {
      EXPECT_NEAR(found[k].*figure, exact[k].*figure, 1e-11);
    }
    EXPECT_NEAR(found[k].mcse_mean / exact[k].mcse_mean, 1, 0.02);
    EXPECT_NEAR(found[k].ess_bulk / exact[k].ess_bulk, 1, 0.03);
  }
}

TEST(StanCsv, WritesTheShortestNumbersThatReadBack) {
  Rng rng(4);
  std::vector<double> row{
      0.0, -0.0, 5e-324, 1e23, 0x1p53, 99'999'999, 1e8, 0.0001, 1.7976931348623157e308};
  io::CsvText text;
  for (int trial = 0; trial < 30'000; ++trial) {
    text.clear();
    text.add_row(row);
    row[trial % row.size()] /= 3;
    text.add_row(row);
    ASSERT_TRUE(text.view().ends_with(fmt::format("\n{}\n", fmt::join(row, ",")))) << text.view();
    const double scale = std::pow(10, static_cast<double>(rng.below(70)) - 48);
    const double short_one = std::round(1000 * rng.normal());
    const double two = std::ldexp(1, static_cast<int>(rng.below(300)) - 200);
    row = {std::bit_cast<double>(rng() >> 2),
           rng.normal(),
           rng.normal() * scale,
           short_one,
           short_one / 100,
           short_one * scale,
           two,
           std::nextafter(two, 0),
           std::nextafter(scale, 1),
           static_cast<double>(rng() >> 10) / 8,
           static_cast<float>(rng.normal())};
  }
}

TEST(StanCsv, ReadsAFileThatIsCutAnywhere) {
  const ScratchFolder scratch;
  const Fit fit = sample(gamma_normal(), {.chains = 1,
                                          .seed = 1,
                                          .warmup = 3,
                                          .draws = 4,
                                          .save_warmup = true,
                                          .output = scratch.path});
  const std::string text = scratch.read("chain-1.csv");
  std::size_t rows = 0;
  for (std::size_t length = 0; length <= text.size(); ++length) {
    io::CsvReader reader(text.substr(0, length), "cut");
    for (rows = 0; reader.next(); rows += reader.is_warmup ? 0 : 1) {
      const Draws& right = reader.is_warmup ? fit.warmup : fit.draws;
      ASSERT_TRUE(std::ranges::equal(reader.row, right.row(0, reader.index))) << length;
    }
  }
  EXPECT_EQ(rows, 4);
}

TEST(StanCsv, ReadsWhatSpreadsheetsSaveOrSaysWhyNot) {
  for (const char* text :
       {"# thin = 2\rlp__,x\r-1,2.5\r3,-0.4\r",
        "# thin = 2;;\r\n\"# a; b\";\r\nlp__;x;\r\n-1;2,5;\r\n;;\r\n3;-4E-01;\r\n",
        "# thin = 2\t\nlp__\tx\n-1\t2.5\n3\t-0.4",
        "\"# thin = 2\",\"\"\n\"lp__\",\"x\"\n\"-1\",\"2.5\"\n\"3\",\"-0.4\"\n",
        "# thin = 2\n# save_warmup = 1\n# num_warmup = 3\nlp__,x\n9,9\n9,9\n-1,2.5\n3,-0.4\n"}) {
    const Draws draws = io::parse_stan_csv(text, "a.csv");
    EXPECT_EQ(draws.chains[0], (std::vector<double>{-1, 2.5, 3, -0.4})) << text;
    EXPECT_EQ(draws.settings.at("thin"), "2");
  }
  const auto message = [](const char* text) {
    return message_of([&] { io::parse_stan_csv(text, "a.csv"); });
  };
  EXPECT_TRUE(mentions(message("x;y\n1,5;1.234\n"), "a.csv:2: '1.234' in column 'y' has another"));
  EXPECT_TRUE(mentions(message("x;y\n1;1.234.567\n"), "not a number"));
  EXPECT_TRUE(mentions(message("x,y\n1,5,2,5\n"), "decimal points"));
  EXPECT_TRUE(mentions(message("x,x\n1,2\n"), "two columns"));
  EXPECT_TRUE(mentions(message("My draws\nx,y\n1,2\n"), "remove any title"));
  const ScratchFolder scratch;
  const fs::path rearranged = scratch.write("a.csv", "x,divergent__\n1,1\n2,1\n3,1\n4,0\n");
  EXPECT_TRUE(mentions(read_fit({rearranged}, Keep::summaries).report(), "3 of 4 draws diverged"));
}

TEST(Columns, FormArrays) {
  const std::vector<ColumnGroup> groups =
      group_columns({"m.1.1", "m.2.1", "m.1.2", "m.2.2", "z.1.real", "z.1.imag", "x.3", "t:2.1"});
  std::vector<std::string> names;
  for (const ColumnGroup& group : groups) names.push_back(group.name);
  EXPECT_EQ(names, (std::vector<std::string>{"m", "z.real", "z.imag", "x.3", "t:2"}));
  EXPECT_EQ(groups[0].dims, (std::vector<std::size_t>{2, 2}));
  EXPECT_EQ(groups[0].columns, (std::vector<std::size_t>{0, 2, 1, 3}));
}

}  // namespace
}  // namespace mixwell::testing
