#include <fmt/format.h>

#include <random>

#include "core/support.hpp"
#include "mixwell/program.hpp"
#include "mixwell/table.hpp"
#include "stan/tables/records.hpp"

namespace mixwell::testing {
namespace {

using Numbers = std::vector<double>;
using Texts = std::vector<std::string>;

constexpr const char* pairs = "data { int N; vector[N] x; vector[N] y; }";
constexpr const char* grouped =
    "data { int N; int J; array[N] int<lower=1, upper=J> g; vector[N] y; }"
    "parameters { vector[J] a; } model { y ~ normal(a[g], 1); a ~ std_normal(); }";
constexpr const char* two_levels =
    "data { int N; int J; array[N] int<lower=1, upper=J> g; vector[N] y; vector[J] u; }";

class Tables : public ::testing::Test {
 protected:
  // The files are a.csv, b.csv and so on.
  Data bind(const std::string& program, const Texts& files, DataSources sources = {}) {
    for (const std::string& text : files) {
      const char letter = static_cast<char>('a' + sources.files.size());
      sources.files.push_back(scratch.write(fmt::format("{}.csv", letter), text));
    }
    notes.clear();
    return bind_data({.text = program}, std::move(sources), &notes);
  }

  std::string error(const std::string& program, const Texts& files,
                    const DataSources& sources = {}) {
    return message_of([&] { bind(program, files, sources); });
  }

  ScratchFolder scratch;
  Texts notes;
};

std::string utf16(std::string_view ascii) {
  std::string text = "\xFF\xFE";
  for (const char c : ascii) text += {c, '\0'};
  return text;
}

TEST_F(Tables, ReadsFilesAsTheyAreSaved) {
  const Texts files{
      "x,y\n1.5,2\n-3,4000\n",
      "y,x\n2,1.5\n4000,-3",
      "\xEF\xBB\xBFx,y\r\n1.5,2\r\n-3,4000\r\n",
      "x,y\r1.5,2\r-3,4000\r",
      "x,y\r\r\n1.5,2\r\r\n-3,4000\r\r\n",
      "x;y\n1,5;2\n-3;4000\n",
      "x;y\n1,5;2\n-3;4.000\n",
      "x;y\n1,5;2\n\u22123;4\u00A0000\n",
      "x,y\n\"1,5\",2\n-3,4000\n",
      "x,y\n1.5,2\n-3,\"4,000\"\n",
      "x,y\n1.5,$2.00\n-3,\"$4,000.00\"\n",
      "x,y\n+1.50,002\n-3.,4E+03\n",
      "x\ty\n1.5\t2\n-3\t4'000\n",
      utf16("x\ty\r\n1.5\t2\r\n-3\t4000\r\n"),
      "x|y\n1.5|2\n-3|4000\n",
      "   x     y\n 1.5     2\n  -3  4000\n",
      "sep=;\nx;y\n1.5;2\n-3;4000\n",
      "\"x\",\"y\"\n\" 1.5\",\"2\"\n\"-3\",\"4000\"\n",
      " X , Y \n 1.5 , 2 \n -3 , 4000 \n",
      "\n\nx,y\n\n1.5,2\n,\n-3,4000\n,\n\n",
      "x,y,,\n1.5,2,,\n-3,4000,,\n",
      "x,y\n1.5,2,\n-3,4000,\n",
      "Values of x, by \"us\"\nExported,2024\n\nx,y\n1.5,2\n-3,4000\n",
      "x,,\n,,\nx,y,z\n1.5,2,a\n-3,4000,b\n",
      "x,y\n1.5,2\n-3,4000\n\nSource: a survey\n",
      ",x,y\n0,1.5,2\n1,-3,4000\n",
      "\"\",\"x\",\"y\"\n\"1\",1.5,2\n\"2\",-3,4000\n",
      "\"x\" \"y\"\n\"1\" 1.5 2\n\"2\" -3 4000\n",
      "x,y,remark\n1.5,2,\"two\nlines, and \"\"more\"\"\"\n-3,4000\n",
      "x,y,z,z,caf\xE9\n1.5,2,NA,5%,\xE9\n-3,4000,,1/2/2003,\n",
  };
  for (const std::string& file : files) {
    SCOPED_TRACE(file);
    Data data;
    ASSERT_NO_THROW(data = bind(pairs, {file})) << error(pairs, {file});
    EXPECT_EQ(data["x"].values, (Numbers{1.5, -3}));
    EXPECT_EQ(data["y"].values, (Numbers{2, 4000}));
    EXPECT_EQ(data["N"].values, Numbers{2});
  }
}

TEST_F(Tables, RefusesWhatCouldBeMisread) {
  const std::pair<const char*, const char*> cases[] = {
      {"x,y\n1,2\n3,\n", "row 3, column 'y': the cell is empty"},
      {"x,y\n1,2\n\n3,NA\n", "row 4, column 'y': 'NA' marks a missing value"},
      {"x,y\n1,nan\n", "row 2, column 'y': 'nan' marks a missing value"},
      {"x,y\n1,#DIV/0!\n", "marks a missing value"},
      {"x,y\n1,\"1,234\"\n", "row 2, column 'y': '1,234' could be 1234 or 1.234"},
      {"x;y\n1;1.234\n", "'1.234' could be 1.234 or 1234"},
      {"x\ty\n1\t1.234\n2\t987\n", "'1.234' could be 1.234 or 1234"},
      {"x;y\n1;1,5\n2;2.5\n", "row 3, column 'y': '2.5' does not have the decimal comma"},
      {"x,y\n1,\"12,34,5\"\n", "is not a number"},
      {"x,y\n1,--5\n", "is not a number"},
      {"x,y\n1,+-5\n", "is not a number"},
      {"x,y\n1,(5)\n", "is not a number"},
      {"x,y\n1,<5\n", "is not a number"},
      {"x,y\n1,1e999\n", "is not a number"},
      {"x,y\n1,12%\n", "'12%' is a percentage"},
      {"x,y\n1,$5\n2,5 €\n", "row 3, column 'y': '5 €' is in another currency"},
      {"x,y\n1,2024-01-02\n", "is a date"},
      {"x;y\n1;01.02.2024\n", "is a date"},
      {"x,y\n1,TRUE\n2,7\n", "'TRUE' is not a number"},
      {"x,y,y\n1,2,3\n", "columns 2 and 3 are both named 'y'"},
      {"x,y\n1,2\n1,5,2\n", "row 3: it has 3 cells, where the header has 2"},
      {"x,y\n1,5,2\n2,5,3\n", "row 2: it has 3 cells"},
      {"x,y,remark\n1,2,\n1,5,2,\n", "row 3: it has 4 cells"},
      {"x,y,z\n1,2,3\n2,3\n", "row 3: it has 2 cells"},
      {"x,y,z\n1,2,\"a\n3,4,b\n5,6,\"c\n", "row 2: cell 3 has a quotation mark"},
      {"x,y\n1,2\nx,y\n3,4\n", "row 3: the header stands here again"},
      {"1,2\nx,y\n3,4\n", "row 1: this looks like data"},
      {"x,y\n1,2\n\nsecond lot\n3,4\n", "row 4: a lone text"},
      {"z,x,y\na,1,2\nb,3,4\nTotal,4,6\n", "row 4, column 'z': 'Total' marks a row"},
      {"x,y\n1,2\n3,4\n5,6\n7,9\n16,21\n", "row 6, column 'x': this is the sum"},
      {"z,x,y\na,1,2\na Total,1,2\nb,3,4\nb,3,4\nb,3,4\n", "row 3, column 'z': 'a Total' marks"},
      {"x,z\n1,2\n", "no variable named y"},
      {"1,2\n3,4\n", "The columns of"},
      {"x,y\n", "no rows under the header"},
      {"\n", "no table"},
  };
  for (const auto& [file, message] : cases)
    EXPECT_TRUE(mentions(error(pairs, {file}), message)) << file;
}

// Nothing for a malformed row.
std::vector<Texts> rows_in(std::string_view text, char delimiter = ',') {
  std::vector<Texts> rows;
  for (tables::Records records(text, delimiter); records.advance();) {
    Texts& row = rows.emplace_back();
    for (std::size_t i = 0; i < records.cells().size() && !records.is_malformed(); ++i)
      row.emplace_back(records.cells()[i]);
  }
  return rows;
}

TEST(Records, TakeQuotationMarksStrictly) {
  using Rows = std::vector<Texts>;
  EXPECT_EQ(rows_in("a, \"b,\"\"c\"\"\" ,\r\n\"d\r\n\ne\",\"\""),
            (Rows{{"a", "b,\"c\"", ""}, {"d\n\ne", ""}}));
  EXPECT_EQ(rows_in("a\"b\n\"a\"b\n\"a\" \"b\"\nc\n\"open\nd"), (Rows{{}, {}, {}, {"c"}, {}}));
  EXPECT_EQ(rows_in("a\t\t \"b\"\t", '\t'), (Rows{{"a", "", "b", ""}}));
  EXPECT_EQ(rows_in("  a   \"b c\" \t d ", ' '), (Rows{{"a", "b c", "d"}}));
}

TEST(Records, ReadBackWhatWasWritten) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    Texts cells(1 + random() % 4, "<");
    std::string csv;
    for (std::string& cell : cells) {
      while (random() % 5 != 0) cell += "a,\" \n"[random() % 5];
      tables::append_cell(csv, cell += '>');
      csv += &cell == &cells.back() ? '\n' : ',';
    }
    ASSERT_EQ(rows_in(csv), std::vector<Texts>{cells}) << csv;
  }
}

TEST_F(Tables, RefusesBinaryFiles) {
  for (const std::string& file : {std::string("\xAA\0\0\0m_sa", 8), std::string("PK\3\4\0\0", 6)}) {
    EXPECT_TRUE(mentions(error(pairs, {file}), "not UTF-8 text"));
  }
}

TEST_F(Tables, TakesTheDecimalMarkFromTheUser) {
  const char* file = "x;y\n1,234;5.678\n";
  EXPECT_EQ(bind(pairs, {file}, {.decimal_mark = ','})["y"].values, Numbers{5678});
  EXPECT_EQ(bind(pairs, {file}, {.decimal_mark = '.'})["x"].values, Numbers{1234});
  EXPECT_EQ(bind(pairs, {"x,y\ninf,inf\n1,1\n2,2\n3,3\n4,4\n"})["y"].values[0], INFINITY);
  EXPECT_EQ(bind(pairs, {"x,y\n1,1.234\n"})["y"].values, Numbers{1.234});
}

TEST_F(Tables, KnowsThatAGapInOneColumnMayBeAValue) {
  const char* program = "data { int N; vector[N] y; }";
  EXPECT_EQ(bind(program, {"A title\ny\n1,5\n2\n\n"})["y"].values, (Numbers{1.5, 2}));
  EXPECT_TRUE(mentions(error(program, {"y\n1.250\n980\n"}), "could be 1.25 or 1250"));
  EXPECT_TRUE(mentions(error(program, {"y\n1\n\n2\n"}), "row 3: an empty row could be"));
  EXPECT_TRUE(mentions(error(program, {"y\n1\n\"\"\n"}), "row 3, column 'y': the cell is empty"));
}

// Random numbers, written in a random style, either come back exactly or are refused.
TEST_F(Tables, NeverMisreadsANumber) {
  Rng rng(1);
  int accepted = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const char delimiter = ",;\t"[rng() % 3];
    const bool has_comma = delimiter != ',' && rng() % 2 == 0;
    const bool is_grouped = rng() % 2 == 0;
    std::string file = fmt::format("x{}y\n", delimiter);
    const std::array decimals{static_cast<int>(rng() % 5), static_cast<int>(rng() % 5)};
    std::array<Numbers, 2> expected;
    for (int cell = 0; cell < 8; ++cell) {
      const std::uint64_t size =
          cell < 2 ? 1000 : std::array{10, 1000, 100'000, 10'000'000}[rng() % 4];
      std::string text = fmt::format("{:.{}f}", static_cast<double>(rng() % (size * 100)) / 100,
                                     decimals[cell % 2]);
      expected[cell % 2].push_back(std::stod(text));
      auto end = static_cast<int>(std::min(text.find('.'), text.size()));
      if (has_comma) std::ranges::replace(text, '.', ',');
      while (is_grouped && (end -= 3) > 0) text.insert(end, has_comma ? "." : ",");
      file += fmt::format("\"{}\"{}", text, cell % 2 == 0 ? delimiter : '\n');
    }
    if (mentions(error(pairs, {file}), "could be")) continue;
    Data data = bind(pairs, {file});
    EXPECT_EQ(data["x"].values, expected[0]) << file;
    EXPECT_EQ(data["y"].values, expected[1]) << file;
    ++accepted;
  }
  EXPECT_GT(accepted, 270);
}

TEST_F(Tables, CodesLabelsInTheirNaturalOrder) {
  Data data = bind(grouped, {"g,y\nsite 10,1\nSite 2,2\n site  10 ,3\nalpha,4\n"});
  EXPECT_EQ(data["g"].values, (Numbers{3, 2, 3, 1}));
  EXPECT_EQ(data["J"].values, Numbers{3});
  EXPECT_EQ(notes[0], "g: 1 = alpha, 2 = Site 2, 3 = site 10.");
  const Fit fit = sample(*compile({.text = grouped}, data), {.chains = 1, .seed = 1, .draws = 20});
  EXPECT_TRUE(mentions(fit.report(), "a[Site 2]"));

  data = bind(grouped, {"g,y\n205,1\n007,2\n-1,3\n"}, {.levels = {{"g", {}}}});
  EXPECT_EQ(data["g"].levels, (Texts{"-1", "007", "205"}));
  data = bind(grouped, {"g,y\nNA,1\nEU,2\n"}, {.levels = {{"g", {"NA", "AS", "EU"}}}});
  EXPECT_EQ(data["g"].values, (Numbers{1, 3}));
  EXPECT_EQ(data["J"].values, Numbers{3});
  EXPECT_EQ(bind(grouped, {"g,y\nC\u00F4te,1\nCo\u0302te,2\n"})["g"].values, (Numbers{1, 1}));
  EXPECT_EQ(bind(grouped, {"g,y\n2,1\n1,2\n"})["J"].values, Numbers{2});
}

TEST_F(Tables, RefusesDoubtfulLabels) {
  const char* counts = "data { int N; array[N] int<lower=0> g; }";
  const char* binary = "data { int N; array[N] int<lower=0, upper=1> g; }";
  const char* ratings = "data { int N; array[N] int<lower=1, upper=3> g; }";
  const char* ordinal =
      "data { int N; array[N] int g; } parameters { ordered[1] c; }"
      "model { g ~ ordered_logistic(rep_vector(0, N), c); }";
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {grouped, "g,y\nOhio,1\nohio,2\n", "row 3, column 'g': 'ohio' and 'Ohio' may be one label"},
      {grouped, "g,y\nOhio,1\nOhio.,2\n", "may be one label"},
      {grouped, "g,y\nÎle,1\nîle,2\n", "may be one label"},
      {grouped, "g,y\nA,1\n\uFF21,2\n", "may be one label"},
      {grouped, "g,y\nOhio,1\nNA,2\n", "row 3, column 'g': 'NA' marks a missing value"},
      {grouped, "g,y\n1,1\n1O,2\n", "'1O' is not a number"},
      {grouped, "g,y\nl,1\n2,2\n", "'l' is text in a column with numbers"},
      {grouped, "g,y\n1/2/2024,1\n", "is a date"},
      {grouped, "g,y\nC\xF4te,1\n", "is not UTF-8"},
      {grouped, "g,y\n101,1\n205,2\n", "do not run from 1 without a gap"},
      {grouped, "g,y\n0,1\n1,2\n", "row 2, column 'g': g is 0, but must be at least 1"},
      {grouped, "g,y\n1.5,1\n", "not a whole number"},
      {counts, "g\nfew\nmany\n", "'few' is not a number"},
      {"data { int N; array[N] int g; }", "g\n5%\n7%\n", "'5%' is not a number"},
      {binary, "g\nmale\nfemale\n", "g is 0 or 1"},
      {ratings, "g\nlow\nhigh\n", "it has 2 labels"},
      {ordinal, "g\nlow\nhigh\n", "text has no order"},
      {"data { int N; int K; array[N] int<lower=1, upper=K> a, b; }", "a,b\nx,p\ny,q\n",
       "no label in common"},
  };
  for (const auto& [program, file, message] : cases)
    EXPECT_TRUE(mentions(error(program, {file}), message)) << file;
  EXPECT_EQ(bind(binary, {"g\nTRUE\nfalse\n"})["g"].values, (Numbers{1, 0}));
  EXPECT_EQ(bind(binary, {"g\nm\nf\n"}, {.levels = {{"g", {"m", "f"}}}})["g"].values,
            (Numbers{0, 1}));
  EXPECT_TRUE(
      mentions(error(ratings, {"g\nlow\nhuge\n"}, {.levels = {{"g", {"low", "mid", "high"}}}}),
               "row 3, column 'g': 'huge' is not among the labels"));
}

TEST_F(Tables, SharesCodesBetweenVariablesOfOneKind) {
  for (const char* program :
       {"data { int N; int K; array[N] int<lower=1, upper=K> home, away; }",
        "data { int N; array[N] int home, away; }",
        "data { int N; int K; array[N] int home, away; } parameters { vector[K] a; }"
        "model { for (n in 1:N) target += a[home[n]] - a[away[n]]; }"}) {
    Data data = bind(program, {"home,away\nb,c\nb,a\nc,b\n"});
    EXPECT_EQ(data["home"].values, (Numbers{2, 2, 3})) << program;
    EXPECT_EQ(data["away"].values, (Numbers{3, 1, 2})) << program;
  }
}

TEST_F(Tables, FollowsTheRowsOfATableOfGroups) {
  for (const char* groups : {"g,u\nc,30\na,10\nb,20\n", "name,u\nc,30\na,10\nb,20\n"}) {
    Data data = bind(two_levels, {"g,y\na,1\nc,2\n", groups});
    EXPECT_EQ(data["g"].values, (Numbers{2, 1}));
    EXPECT_EQ(data["J"].values, Numbers{3});
  }
  EXPECT_EQ(bind(two_levels, {"g,y\n1,1\n2,2\n", "g,u\n2,20\n1,10\n"})["g"].values,
            (Numbers{2, 1}));
  EXPECT_TRUE(
      mentions(error(two_levels, {"g,y\na,1\nb,2\n", "u\n1\n2\n"}), "which label goes with"));
  EXPECT_TRUE(mentions(
      error(two_levels, {"g,y\na,1\nb,2\n"}, {.values = parse_json_data(R"({"u": [1, 2]})")}),
      "which label goes with"));
  EXPECT_TRUE(mentions(error(two_levels, {"g,y\na,1\nz,2\n", "g,u\na,1\nb,2\n"}),
                       "row 3, column 'g': 'z' is not among"));
  EXPECT_TRUE(mentions(error(two_levels, {"g,y\na,1\n", "g,u\na,1\na,2\n"}),
                       "row 3, column 'g': 'a' has a row already"));
  EXPECT_TRUE(mentions(error(pairs, {"id,x\na,1\nb,2\n", "id,y\nb,1\na,2\n"}), "sort them alike"));
}

TEST_F(Tables, NeverTakesAnIdentifierForAPosition) {
  const char* rows = "g,y\n1,0\n2,0\n";
  const DataSources listed{.levels = {{"g", {}}}};
  for (const char* groups : {"id,u\n2,20\n1,10\n", "\"\",id,u\n1,2,20\n2,1,10\n"}) {
    EXPECT_TRUE(mentions(error(two_levels, {rows, groups}), "could be looked up here"));
    EXPECT_EQ(bind(two_levels, {rows, groups}, listed)["g"].values, (Numbers{2, 1}));
  }
  EXPECT_EQ(bind(two_levels, {rows, "id,u\n1,2\n2,1\n"})["g"].values, (Numbers{1, 2}));
  EXPECT_EQ(bind(two_levels, {"site,y\n1,0\n2,0\n", "g,u\n2,20\n1,10\n"},
                 {.columns = {{"g", {"site"}}}})["g"]
                .values,
            (Numbers{2, 1}));
  EXPECT_TRUE(mentions(error(two_levels, {"g,y\na,0\n", "rival,name,u\na,b,1\nb,a,2\n"}),
                       "either 'rival' or 'name'"));
  EXPECT_TRUE(
      mentions(error(pairs, {"n,x\n1,0\n2,0\n3,0\n", "n,y\n2,0\n1,0\n5,0\n"}), "sort them alike"));

  const char* unseen = "data { int N; int J; array[N] int g; vector[N] y; vector[J] u; }";
  EXPECT_EQ(bind(unseen, {"g,y\na,0\nb,0\n", "g,u\nb,20\na,10\n"})["g"].values, (Numbers{2, 1}));
  EXPECT_TRUE(mentions(error(unseen, {rows, "g,u\n2,20\n1,10\n"}), "could be looked up here"));

  const char* two_kinds =
      "data { int N, M, J; array[N] int<lower=1, upper=J> g; array[M] int<lower=1, upper=J> h; }";
  EXPECT_EQ(bind(two_kinds, {"g\n2\n3\n7\n", "h\n2\n3\n"}, listed)["h"].values, (Numbers{1, 2}));
  EXPECT_TRUE(mentions(error(two_kinds, {"g\na\nb\n", "h\n2\n"}), "labels or their codes"));
}

TEST_F(Tables, FormsMatrices) {
  const char* program = "data { int N; int K; matrix[N, K] X; } parameters { vector[K] b; }";
  for (const char* file : {"X1,X2\n1,2\n3,4\n", "x[2],x[1]\n2,1\n4,3\n", "X_0,X_1\n1,2\n3,4\n"}) {
    EXPECT_EQ(bind(program, {file})["X"].values, (Numbers{1, 2, 3, 4})) << file;
  }
  EXPECT_TRUE(mentions(error(program, {"X1,X3\n1,2\n"}), "not numbered 1, 2"));
  const Data data = bind(program, {"a,b,c,d\n1,2,3,4\n"}, {.columns = {{"X", {"d", "a..b"}}}});
  EXPECT_EQ(data.at("X").values, (Numbers{4, 1, 2}));
  EXPECT_EQ(compile({.text = program}, data)->labels().at("b")[0], (Texts{"d", "a", "b"}));
}

TEST_F(Tables, CombinesSources) {
  const char* program =
      "data { int N; int M; real s; array[N] int n; vector[N] x; vector[M] x_new; }";
  const Texts files{"N,x\n5,1\n6,2\n", "x\n7\n"};
  DataSources sources{.values = parse_json_data(R"({"s": [3]})"),
                      .columns = {{"x_new", {"b.csv:x"}}}};
  Data data = bind(program, files, sources);
  EXPECT_EQ(data["n"].values, (Numbers{5, 6}));
  EXPECT_EQ(data["x"].values, (Numbers{1, 2}));
  EXPECT_EQ(data["M"].values, Numbers{1});
  EXPECT_NO_THROW(compile({.text = program}, data));
  sources.values.clear();
  EXPECT_TRUE(mentions(error(program, files, sources), R"(`values["s"] = {...}`)"));
  EXPECT_EQ(bind(program, {"n,x,s\n5,1,0.5\n6,2,\n", "x\n7\n"}, sources)["s"].values, Numbers{0.5});
  EXPECT_TRUE(
      mentions(error(program, {"n,x,s\n5,1,1\n6,2,2\n", "x\n7\n"}, sources), "row 3, column 's'"));
  EXPECT_TRUE(mentions(error(pairs, {"x,y\n1,2\n", "y\n3\n"}), "could come from"));
  EXPECT_TRUE(
      mentions(error(pairs, {"x,y\n1,2\n", "z\n3\n"}), "no column of it goes to a variable"));
  EXPECT_TRUE(mentions(error(pairs, {"x,y\n1,2\n"}, {.values = parse_json_data(R"({"y": [3]})")}),
                       "also given in"));
}

TEST_F(Tables, LetsNamedVariablesLackEntries) {
  const DataSources sources{.may_be_missing = {"y", "g"}};
  Data data = bind(grouped, {"g,y\na,\nNA,2\nb,null\n"}, sources);
  EXPECT_TRUE(std::isnan(data["y"].values[0]) && std::isnan(data["y"].values[2]));
  EXPECT_TRUE(std::isnan(data["g"].values[1]));
  EXPECT_EQ(data["J"].values, Numbers{2});
  EXPECT_TRUE(mentions(error(pairs, {"x,y\n,1\n"}, sources), "column 'x'"));
  EXPECT_TRUE(std::isnan(parse_json_data(R"({"y": [null, "NA"]})", "", {"y"})["y"].values[1]));
}

// Large enough to be mapped, so that plain columns are kept as numbers.
TEST_F(Tables, ReadsLargeFilesAsItDoesSmallOnes) {
  const std::string program =
      "data { int N, J, K; array[N] int<lower=1, upper=J> g; vector[N] y; matrix[N, K] X; }";
  constexpr std::size_t rows = 300'000;
  std::string text = "g,y,X1,X2,remark\n";
  Numbers matrix;
  for (std::size_t row = 0; row < rows; ++row) {
    text +=
        fmt::format("{},{},{}.25,-{},some words of no use\n", row % 3 + 1, row % 7, row, row + 1);
    matrix.insert(matrix.end(), {static_cast<double>(row) + 0.25, -1.0 - static_cast<double>(row)});
  }
  Data data = bind(program, {text});
  EXPECT_EQ(data["X"].values, matrix);
  EXPECT_EQ(data["y"].values.back(), (rows - 1) % 7);

  // Cells of another kind, long after the first rows.
  data = bind(program, {text + "02,1.5,\"1,234.5\",$3,\n"}, {.levels = {{"g", {}}}});
  EXPECT_EQ(data["g"].levels.size(), 4);
  EXPECT_EQ(data["y"].values.back(), 1.5);
  matrix.insert(matrix.end(), {1234.5, 3});
  EXPECT_EQ(data["X"].values, matrix);
  EXPECT_TRUE(mentions(error(program, {text + "1,NA,1,1,\n"}), "row 300002, column 'y'"));
  EXPECT_TRUE(mentions(error(program, {text + "Total,1,1,1,\n"}), "sums up the others"));
}

// A long remark in each of 2,000 rows makes the file a large one.
std::string large_table(const std::string& header, const std::function<std::string(int)>& cells) {
  std::string text = header + ",remark\n";
  for (int row = 0; row < 2000; ++row) text += cells(row) + ',' + std::string(4300, 'p') + '\n';
  return text;
}

TEST_F(Tables, KeepsTheSpellingThatMattersInALargeFile) {
  const std::string ratings = large_table("g", [](int row) { return row == 500 ? "-" : "1"; });
  const char* rated = "data { int N; array[N] int g; }";
  EXPECT_EQ(bind(rated, {ratings}, {.levels = {{"g", {"1", "-"}}}})["g"].values[500], 2);

  const std::string groups =
      large_table("code,u", [](int row) { return fmt::format("1.{},{}", 2000 - row, row); });
  const char* keyed = "data { int N, J; array[N] int<lower=1, upper=J> g; vector[J] u; }";
  EXPECT_EQ(bind(keyed, {"g\n1.1\n1.10\n", groups}, {.levels = {{"g", {}}}})["g"].values,
            (Numbers{2000, 1991}));

  // Only the fourth decimal shows that the point does not part thousands.
  const std::string prices = large_table("y", [](int row) { return row < 1999 ? "1.1250" : "$2"; });
  EXPECT_EQ(bind("data { int N; vector[N] y; }", {prices})["y"].values[0], 1.125);
}

TEST_F(Tables, ReadsLargeJsonWhichACompilerMayThenConsume) {
  const StanSource source{.text = R"(data { matrix[600000, 2] X; } parameters { real a; }
      model { target += a * (sum(X[, 1]) - 3 * sum(X[, 2])); })"};
  std::string text = "\xEF\xBB\xBF{\"X\": [[0, 0]";
  for (int row = 1; row < 600'000; ++row) text += fmt::format(", [{}, {}]", 3 * row + 1, row);
  const auto model = compile_consuming(
      source, bind_data(source, {.files = {scratch.write("d.json", text + "]}")}}), {});
  EXPECT_EQ(model->workspace()->log_density(Numbers{1}), 599'999);
  EXPECT_TRUE(mentions(message_of([&] { read_data(scratch.write("d.json", text + ", [1]]}")); }),
                       "'X'[600001] does not fit"));
}

TEST_F(Tables, TakesTablesInMemory) {
  const Table table{{{"g", Numbers{2, 1}, {"low", "high", "unseen"}}, {"Y", Cells{"1.5", "2"}}}};
  Data data = bind(grouped, {}, {.tables = {table}});
  EXPECT_EQ(data["g"].levels, (Texts{"low", "high", "unseen"}));
  EXPECT_EQ(data["g"].values, (Numbers{2, 1}));
  EXPECT_EQ(data["y"].values, (Numbers{1.5, 2}));
  const auto refusal = [&](const Table& bad) { return error(pairs, {}, {.tables = {bad}}); };
  EXPECT_TRUE(
      mentions(refusal({{{"x", Numbers{1, NAN}}, {"y", Numbers{1, 2}}}}), "row 2, column 'x'"));
  EXPECT_TRUE(mentions(refusal({{{"x", Numbers{1}}, {"y", Numbers{1, 2}}}}), "it has 2 rows"));
}

TEST_F(Tables, TakesAVeryWideTableByNumberOrByList) {
  constexpr std::size_t width = 20'000;
  Texts names;
  Numbers row;
  while (row.size() < width) names.push_back(fmt::format("x{}", row.emplace_back(row.size() + 1)));
  const Texts files{fmt::format("{}\n{}\n", fmt::join(names, ","), fmt::join(row, ","))};
  const char* program = "data { int N; int K; matrix[N, K] x; }";
  EXPECT_TRUE(bind(program, files)["x"].values == row);
  std::ranges::reverse(names);
  std::ranges::reverse(row);
  EXPECT_TRUE(bind(program, files, {.columns = {{"x", names}}})["x"].values == row);
}

TEST_F(Tables, NamesRowsByALeadingColumn) {
  const char* program = "data { int J; vector[J] y; } parameters { matrix[2, J] theta; }";
  const Labels labels =
      compile({.text = program}, bind(program, {"school,y\nB,1\nA,2\n"}))->labels();
  EXPECT_EQ(labels.at("theta"), (std::vector<Texts>{{}, {"B", "A"}}));
}

TEST_F(Tables, ReadsJsonAsPythonAndRWriteIt) {
  const StanSource source{
      .text =
          "data { int N; vector[3] x; matrix[0, 2] m; array[2, 0] int e; vector[N] one; }"
          "generated quantities { vector[3] copy = x; }"};
  const std::string json =
      R"({"N": [1], "x": [NaN, -Infinity, 100000000000000000000000], "m": [], "e": [], "one": 4})";
  for (const std::string& text : {json, utf16(json)}) {
    const Data data = bind_data(source, {.files = {scratch.write("data.json", text)}});
    EXPECT_EQ(data.at("x").values[2], 1e23);
    EXPECT_NO_THROW(compile(source, data));
  }
}

}  // namespace
}  // namespace mixwell::testing
