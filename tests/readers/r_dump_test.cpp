#include "io/r_dump.hpp"

#include <fmt/format.h>

#include "core/support.hpp"

namespace mixwell::testing {
namespace {

std::string spelled(const Data& data) {
  std::string text;
  for (const auto& [name, value] : data) {
    text +=
        fmt::format("{} [{}] {}\n", name, fmt::join(value.dims, " "), fmt::join(value.values, " "));
  }
  return text;
}

TEST(RDump, ReadsWhatTheSameJsonGives) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "{}"},
      {"a <- 17.2 b<--3L; \"c\" <-\n+1e+06\n`d` = .5",
       R"({"a": 17.2, "b": -3, "c": 1e6, "d": 0.5})"},
      {"\xEF\xBB\xBF# note\r\ny <- c(1, # one\r\n  2.5e-1)\r\n", R"({"y": [1, 0.25]})"},
      {"a <- 2:-1 b <- c(1:2, 7) c <- c(4) d <- 3:3",
       R"({"a": [2, 1, 0, -1], "b": [1, 2, 7], "c": [4], "d": [3]})"},
      {"a <- integer() b <- double(2) c <- c() d <- numeric(0)",
       R"({"a": [], "b": [0, 0], "c": [], "d": []})"},
      {"y <- c(Inf, -infinity, NaN, NA, NA_integer_, TRUE, FALSE, 0x1.8p-1)",
       R"({"y": [Inf, -Inf, NaN, NaN, NaN, 1, 0, 0.75]})"},
      {"y <- structure(c(1,2,3,4,5,6), .Dim = c(2,3))", R"({"y": [[1, 3, 5], [2, 4, 6]]})"},
      {"y <- structure(.Data = 1:12, .Dim = c(2,3,2))",
       R"({"y": [[[1, 7], [3, 9], [5, 11]], [[2, 8], [4, 10], [6, 12]]]})"},
      {"y <- structure(integer(), .Dim = c(2,0))", R"({"y": [[], []]})"},
      {"y <- structure(5, dim = 1L)", R"({"y": [5]})"},
      {R"-(y <- structure(1:2, dim = 1:2, dimnames = list(NULL, c("a)", "b\"#"))))-",
       R"({"y": [[1, 2]]})"},
      {R"(y <- structure(c(2L, 1L), levels = c("a", "b"), class = "factor"))", R"({"y": [2, 1]})"},
      {"y <- c(low = 1, `very high` = 9)", R"({"y": [1, 9]})"}};
  for (const auto& [dump, json] : cases) {
    EXPECT_EQ(spelled(io::parse_r_dump(dump)), spelled(parse_json_data(json))) << dump;
  }
}

TEST(RDump, PutsEachElementOfARandomArrayInItsPlace) {
  Rng rng(1);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<std::size_t> dims(1 + rng.below(4));
    std::size_t size = 1;
    for (std::size_t& dim : dims) size *= dim = 1 + rng.below(4);
    const Data data = io::parse_r_dump(
        fmt::format("y <- structure(0:{}, .Dim = c({}))", size - 1, fmt::join(dims, ",")));
    for (std::size_t element = 0; element < size; ++element) {
      std::size_t place = 0;
      std::size_t rest = element;
      for (const std::size_t dim : dims) {
        place = place * dim + rest % dim;
        rest /= dim;
      }
      ASSERT_EQ(data.at("y").values[place], element);
    }
  }
}

TEST(RDump, NamesWhatIsWrongAndWhere) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"N <- 2\ny <- c(1, x)", "d.R:2:11: 'y' needs a number here, not \"x)\""},
      {"y <- c(1, 2", "needs ',' or ')' here, not the end of the file"},
      {"y <- 1,5", "'y' needs the end of its value"},
      {"y <- 2 * 3", "'y' needs the end of its value"},
      {"y <- \"7\"", "needs a number"},
      {"y <- 1\ny <- 2", "'y' is given twice"},
      {"y <- structure(1:5, .Dim = c(2, 3))", "has 5 values, but its dimensions are 2 by 3"},
      {"y <- structure(1:2, .Dim = c(-1, -2))", "cannot have the size -1"},
      {"y <- structure(1:4, .Dims = c(2, 2))", "write '.Dim'"},
      {"y <- structure(list(a = 1), class = \"data.frame\")", "is a list or a data frame"},
      {"y <- 1:2000000000", "past 100000000 values"},
      {"y <- 0.5:3", "ends are not integers"},
      {"list(N = 2)", "BUGS"},
      {"\"y <- 1", "never closed"},
      {std::string("y <\0", 4), "UTF-8"}};
  for (const auto& [dump, words] : cases) {
    EXPECT_TRUE(mentions(message_of([&] { io::parse_r_dump(dump, "d.R"); }), words));
  }
}

}  // namespace
}  // namespace mixwell::testing
