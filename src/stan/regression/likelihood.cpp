#include "stan/regression/likelihood.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace mixwell::regress {
namespace {

class LikelihoodWriter {
 public:
  LikelihoodWriter(const Outcome& outcome, const Texts& means, const NameSet& vectors)
      : outcome_(outcome),
        family_(outcome.family),
        means_(means),
        vectors_(vectors),
        row_(outcome.weights != nullptr || outcome.censoring != nullptr ||
                     family_.zeros != Zeros::ordinary || family_.support == Support::unordered
                 ? "[n]"
                 : ""),
        y_(outcome.y->name + row_) {}

  [[nodiscard]] Texts lines(const std::string& rows) const {
    const std::string tilde =
        fmt::format("{} ~ {}({});", y_, family_.function, filled(family_.arguments));
    if (row_.empty()) return {tilde};
    Texts body = outcome_.censoring != nullptr      ? censored()
                 : family_.zeros != Zeros::ordinary ? with_zeros()
                 : outcome_.weights != nullptr      ? Texts{increment(density(y_))}
                                                    : Texts{tilde};
    for (std::string& line : body) line.insert(0, "  ");
    body.insert(body.begin(), fmt::format("for (n in 1:{}) {{", rows));
    body.emplace_back("}");
    return body;
  }

 private:
  [[nodiscard]] std::string parameter(std::string_view name) const {
    return std::string(name) + (vectors_.contains(name) ? row_ : "");
  }

  [[nodiscard]] std::string filled(std::string_view arguments) const {
    std::string scale = parameter(family_.scale);
    if (outcome_.standard_errors != nullptr) {
      const std::string known = outcome_.standard_errors->name + row_;
      scale = outcome_.has_scale ? fmt::format("hypot({}, {})", scale, known) : known;
    }
    const std::string mean = family_.support == Support::unordered
                                 ? fmt::format("[0, {}[n]]'", fmt::join(means_, "[n], "))
                                 : means_[0] + row_;
    const bool are_vectors = row_.empty() && vectors_.contains(family_.scale);
    return fmt::format(
        fmt::runtime(arguments), fmt::arg("mu", mean), fmt::arg("scale", scale),
        fmt::arg("nu", parameter("nu")), fmt::arg("times", are_vectors ? ".*" : "*"),
        fmt::arg("trials", outcome_.trials != nullptr ? outcome_.trials->name + row_ : ""));
  }

  [[nodiscard]] std::string density(const std::string& at) const {
    return fmt::format("{}_{}({} | {})", family_.function, family_.is_discrete() ? "lpmf" : "lpdf",
                       at, filled(family_.arguments));
  }

  [[nodiscard]] std::string tail(std::string_view kind, const std::string& at) const {
    const bool is_own = family_.plain_function.empty();
    return fmt::format("{}_{}({} | {})", is_own ? family_.function : family_.plain_function, kind,
                       at, filled(is_own ? family_.arguments : family_.plain_arguments));
  }

  [[nodiscard]] std::string increment(const std::string& term, bool is_sum = false) const {
    if (outcome_.weights == nullptr) return fmt::format("target += {};", term);
    return fmt::format("target += {}[n] * {};", outcome_.weights->name,
                       is_sum ? '(' + term + ')' : term);
  }

  // From pairs of a test and a statement. The last needs no test.
  static Texts branches(const std::vector<std::pair<std::string, std::string>>& cases) {
    Texts lines;
    for (const auto& [test, statement] : cases) {
      const char* opening = lines.empty() ? "" : "} else ";
      lines.push_back(&test == &cases.back().first ? "} else {"
                                                   : fmt::format("{}if ({}) {{", opening, test));
      lines.push_back("  " + statement);
    }
    lines.emplace_back("}");
    return lines;
  }

  [[nodiscard]] Texts censored() const {
    const Quantity& codes = *outcome_.censoring;
    std::vector<std::pair<std::string, std::string>> cases;
    const auto add = [&](Censoring kind, const std::string& term) {
      cases.emplace_back(fmt::format("{}[n] == {}", codes.name, static_cast<int>(kind)),
                         increment(term));
    };
    add(Censoring::right, tail("lccdf", y_));
    if (std::ranges::min(codes.values) < 0) add(Censoring::left, tail("lcdf", y_));
    if (outcome_.upper_ends != nullptr) {
      add(Censoring::interval,
          fmt::format("log_diff_exp({}, {})", tail("lcdf", outcome_.upper_ends->name + row_),
                      tail("lcdf", y_)));
    }
    add(Censoring::none, density(y_));
    return branches(cases);
  }

  [[nodiscard]] Texts with_zeros() const {
    const std::string chance = parameter(family_.zero_chance());
    std::string zero = fmt::format("log({})", chance);
    std::string other = fmt::format("log1m({}) + {}", chance, density(y_));
    if (family_.is_discrete() && family_.zeros == Zeros::inflated) {
      zero = fmt::format("log_sum_exp({}, log1m({}) + {})", zero, chance, density("0"));
    } else if (family_.is_discrete()) {
      other += fmt::format(" - log1m_exp({})", density("0"));
    }
    return branches({{y_ + " == 0", increment(zero)}, {"", increment(other, true)}});
  }

  const Outcome& outcome_;
  const Family& family_;
  const Texts& means_;
  const NameSet& vectors_;
  // What picks a row's entry, if the statements take one row at a time.
  std::string row_;
  std::string y_;
};

}  // namespace

void write_likelihood(Draft& draft, const Outcome& outcome, const Texts& means,
                      const NameSet& vectors) {
  draft.likelihood = LikelihoodWriter(outcome, means, vectors).lines(draft.frame.blocks.rows());
}

}  // namespace mixwell::regress
