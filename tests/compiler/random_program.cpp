#include "compiler/random_program.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "compiler/templates.hpp"
#include "mixwell/rng.hpp"

namespace mixwell::testing {
namespace {

constexpr const char* frame = R"(
functions {{
  real clipped(real x, real y) {{ if (x > 0.31) return sin(x * y); if (y < -0.57) return x; return 0.5 * y; }}
  real log_if_positive(real x, real s) {{ return x > 0 ? log(x * s) : s; }}
  real sqrt_if_positive(real x) {{ real root = sqrt(x + 0.5); return x > 0 ? root : x; }}
  real first_above(vector v, real limit) {{ for (x in v) if (x > limit + 0.01) return x; return sin(limit); }}
  real halvings(real x) {{ real y = x; while (1) {{ if (!(y > 1.01)) return y; y /= 2; }} return 0; }}
  vector either(vector v, int is_cut) {{ if (is_cut) return sin(v[2:]); return 0.1 * v; }}
}}
data {{
  int N, G, K;
  vector[N] x, y, z;
  matrix[N, K] X;
  array[N] int group, flag, count, order;
}}
parameters {{ real a, b; real<lower=0> s; vector[G] e; vector[K] beta; {} }}
{} {{
  {}
  real score = 0;
  real t = 0.3;
  real u = a;
  int m = 1;
  array[G] int tally = rep_array(0, G);
  vector[N] v = x;
  vector[N] w = b * z;
  vector[K] h = 0.5 * beta;
  matrix[N, K] M = X;
  array[N, K] real A = rep_array(b, N, K);
  matrix[6, 6] Q = add_diag(rep_matrix(inv_logit(a), 6, 6), s);
  {}
}}
)";

constexpr std::size_t long_one_in = 200;
constexpr std::size_t long_rows = 2003;

class Generator {
 public:
  Generator(std::uint64_t seed, Genre genre) : rng_(seed), genre_(genre) {}

  Sample sample() {
    Data data = make_data();
    std::string body;
    if (genre_ == Genre::Rows) {
      for (std::size_t count = 1 + below(2); count > 0; --count)
        body += (below(4) > 0 ? fill(any(row_sums), 1) : statement(3)) + "\n  ";
      body += any({"", "target += u;", "target += t + u + sum(v);"});
      return {fmt::format(fmt::runtime(frame), "", "model", "vector[N] p = sin(a * y - x);", body),
              data, body};
    }
    if (genre_ == Genre::Brief) {
      body = below(2) == 0 ? fill(any(whole_statements), 1) : fill("for ($n in 1:N) { $S }", 1);
      if (body.find("target +=") == std::string::npos)
        body += " target += t + u + m + dot_product(v + w, x) + h[1] + M[N, K] + A[N, K];";
      return {fmt::format(fmt::runtime(frame), "vector[N] p;", "model", "", body), data, body};
    }
    for (std::size_t count = 1 + below(4); count > 0; --count) body += statement(3) + "\n  ";
    body += "target += " + real(1) + ";";
    if (genre_ != Genre::Generated) {
      if (below(2) == 0) body += "target += t + u + m + mean(v .* x + w) + mean(h) + mean(M);";
      return {fmt::format(fmt::runtime(frame), "vector[N] p;", "model", "", body), data, body};
    }
    boost::replace_all(body, "target()", "score");
    boost::replace_all(body, "target", "score");
    return {fmt::format(fmt::runtime(frame), "vector[N] p;", "generated quantities", "", body),
            data, body};
  }

 private:
  struct Index {
    char kind;
    std::string name;
  };

  std::size_t below(std::size_t limit) { return rng_() % limit; }
  const std::string& any(const Templates& from) { return from[below(from.size())]; }

  Data make_data() {
    // The longest is split between threads if its loop has enough work.
    const std::size_t rows =
        genre_ == Genre::Rows ? 3 + below(20)
        : below(long_one_in) == 0
            ? long_rows
            : std::vector<std::size_t>{1, 3, 8, 13, 17, 37, 64, 101, 203}[below(9)];
    const std::size_t groups = 2 + below(7);
    const std::size_t columns = std::vector<std::size_t>{1, 2, 3, 5, 12}[below(5)];
    Data data;
    const auto add = [&](const char* name, std::vector<std::size_t> dims,
                         const std::function<double()>& draw) {
      DataValue& value = data[name] = {dims};
      value.values.resize(dims.empty() ? 1 : dims[0] * (dims.size() > 1 ? dims[1] : 1));
      for (double& element : value.values) element = draw();
    };
    const auto whole = [&](std::size_t low, std::size_t count) {
      return [this, low, count] { return static_cast<double>(low + below(count)); };
    };
    add("N", {}, whole(rows, 1));
    add("G", {}, whole(groups, 1));
    add("K", {}, whole(columns, 1));
    add("x", {rows}, [&] { return rng_.normal(); });
    add("y", {rows}, [&] { return rng_.normal(); });
    add("z", {rows}, whole(0, 3));
    add("X", {rows, columns}, [&] { return std::round(rng_.normal()) / 2; });
    add("group", {rows}, whole(1, groups));
    add("flag", {rows}, whole(0, 2));
    add("count", {rows}, whole(0, 4));
    add("order", {rows}, whole(1, rows));
    return data;
  }

  std::string index(char kind) {
    std::vector<std::string> names;
    for (const Index& open : open_) {
      if (open.kind == kind) names.push_back(open.name);
    }
    if (kind == 'g' && (names.empty() || below(3) == 0)) return "group[" + index('n') + "]";
    if (names.empty()) return below(2) == 0 ? "1" : kind == 'n' ? "N" : "K";
    const std::string name = any(names);
    if (kind != 'n' || below(5) > 0) return name;
    return fmt::format(fmt::runtime(any({"order[{}]", "max({} - 1, 1)", "(N + 1 - {})"})), name);
  }

  std::string real(int depth) {
    if (genre_ == Genre::Generated && below(12) == 0) return fill(any(draws), depth - 1);
    if (depth <= 0 || below(4) == 0) return fill(any(real_leaves), depth - 1);
    const std::size_t kind = below(8);
    return fill(any(kind == 0 ? reals_with_zeros : kind == 1 ? winners : reals), depth - 1);
  }

  std::string statement(int depth) {
    const bool has_room = depth > 0 && open_.size() < 2;
    if (genre_ == Genre::Rejecting && depth < 3 && below(4) == 0) return fill(any(rejections), 1);
    if (genre_ == Genre::Faulty && depth < 3 && below(4) == 0) return fill(any(faults), 1);
    if (has_room && below(2) == 0) return fill(any(compound_statements), 2, depth - 1);
    const bool is_whole = depth == 3 && open_.empty();
    return fill(any(is_whole ? whole_statements : simple_statements), 2, 0);
  }

  std::string piece(char kind, int depth, int statement_depth) {
    switch (kind) {
      case 'R':
        return real(depth);
      case 'V':
        return fill(any(depth > 0 && below(2) == 0 ? vectors : vector_leaves), depth - 1);
      case 'C':
        return fill(any(conditions), 0);
      case 'I':
        return index('n');
      case 'G':
        return index('g');
      case 'K':
        return index('k');
      case 'S':
        return statement(statement_depth);
      default:
        break;
    }
    const std::string first = statement(statement_depth);
    return first + " " + statement(statement_depth);
  }

  // A new index is in scope from the end of its loop's header to the end of the loop's body.
  std::string fill(const std::string& pattern, int depth, int statement_depth = 0) {
    const std::size_t outer = open_.size();
    std::vector<int> levels;
    std::string text;
    std::map<char, std::string> drawn;
    Index pending{};
    int braces = 0;
    int brackets = 0;
    const auto end_statement = [&] {
      for (; !levels.empty() && levels.back() == braces; levels.pop_back()) open_.pop_back();
    };
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      const char c = pattern[at];
      if (c == '@') {
        text += innermost(pattern[++at]);
      } else if (c == '$' && pattern[at + 1] >= 'a') {
        pending = {pattern[++at], fmt::format("i{}", names_++)};
        text += pending.name;
      } else if (c == '$') {
        const char kind = pattern[++at];
        text += drawn[kind] = piece(kind, depth, statement_depth);
      } else if (c == '#') {
        text += drawn.at(pattern[++at]);
      } else {
        text += c;
        brackets += c == '(' ? 1 : c == ')' ? -1 : 0;
        if (c == ')' && brackets == 0 && !pending.name.empty()) {
          open_.push_back(std::exchange(pending, {}));
          levels.push_back(braces);
        }
        braces += c == '{' ? 1 : c == '}' ? -1 : 0;
        if (c == ';' || c == '}') end_statement();
      }
    }
    open_.resize(outer);
    return text;
  }

  [[nodiscard]] std::string innermost(char kind) const {
    auto open = open_.rbegin();
    while (open->kind != kind) ++open;
    return open->name;
  }

  Rng rng_;
  Genre genre_;
  std::vector<Index> open_;
  int names_ = 0;
};

}  // namespace

Sample random_program(std::uint64_t seed, Genre genre) { return Generator(seed, genre).sample(); }

}  // namespace mixwell::testing
