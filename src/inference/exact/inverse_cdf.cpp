#include <fmt/core.h>

#include <cmath>

#include "inference/exact/methods.hpp"
#include "inference/exact/table.hpp"
#include "inference/samplers/sweep.hpp"
#include "mixwell/distribution.hpp"
#include "mixwell/error.hpp"
#include "mixwell/text.hpp"

namespace mixwell {
namespace exact {
namespace {

Table accurate_table(const Target& target) {
  samplers::refuse_integers(target, "tabulating a CDF");
  if (target.dimension() != 1) {
    throw InputError(fmt::format(
        "a CDF can be inverted for one variable only, and this target has {}. The rejection "
        "method gives independent draws of a few; the default method takes any number.",
        target.dimension()));
  }
  const auto workspace = target.workspace();
  Table table = tabulate(Line(target, *workspace));
  if (table.error() <= promised_error) return table;
  throw TooIntricate(fmt::format(
      "the CDF of this density can be found only to within {:.0e}, short of {:.0e}. The rejection "
      "method can still draw from it.",
      table.error(), promised_error));
}

class InverseChain final : public samplers::Chain {
 public:
  InverseChain(const Target& target, const Table& table, const samplers::ChainContext& context)
      : line_(target, context.workspace), table_(table), rng_(context.rng) {}

  const samplers::State& next(MutableValues /*statistics*/) override {
    // The last piece before an edge, a few doubles wide, may reach over it.
    for (int attempt = 0; attempt < 100; ++attempt) {
      line_.place(table_.quantile(rng_.uniform()), state_);
      if (std::isfinite(state_.log_density)) return state_;
    }
    throw RunError("the density is zero where its table has mass; is it the same at every call?");
  }

 private:
  Line line_;
  const Table& table_;
  Rng& rng_;
  samplers::State state_;
};

class InverseCdf final : public samplers::Sampler {
 public:
  explicit InverseCdf(const Target& target) : target_(target), table_(accurate_table(target)) {}

  [[nodiscard]] samplers::Traits traits() const override { return {.needs_start = false}; }

  std::unique_ptr<samplers::Chain> chain(const samplers::ChainContext& context,
                                         samplers::State /*start*/) override {
    return std::make_unique<InverseChain>(target_, table_, context);
  }

  void conclude(Fit& fit) const override {
    fit.figures["log_evidence"] = table_.log_mass();
    fit.figures["log_evidence_error"] = table_.error();
    fit.notes.push_back(fmt::format("The draws are independent. The normalising constant is {}.",
                                    format_exp(table_.log_mass(), 10)));
  }

 private:
  const Target& target_;
  Table table_;
};

}  // namespace

std::unique_ptr<samplers::Sampler> make_inverse_cdf(const Target& target) {
  return std::make_unique<InverseCdf>(target);
}

}  // namespace exact

struct Distribution::Parts {
  exact::Table table;
  Variable variable;
};

Distribution::Distribution(const Target& target) {
  exact::Table table = exact::accurate_table(target);
  const auto workspace = target.workspace();
  const exact::Line line(target, *workspace);
  if (!line.is_declared()) throw InputError("a CDF needs a target with one real parameter");
  parts_ = std::make_shared<Parts>(Parts{std::move(table), line.variable()});
}

double Distribution::cdf(double x) const {
  if (std::isnan(x)) throw InputError("the CDF cannot be taken at NaN");
  return parts_->table.cdf(x);
}

double Distribution::quantile(double probability) const {
  if (probability > 0 && probability < 1) return parts_->table.quantile(probability);
  if (probability == 0) return parts_->variable.lower;
  if (probability == 1) return parts_->variable.upper;
  throw InputError(fmt::format("a probability lies between 0 and 1, but one is {}", probability));
}

double Distribution::log_normalizer() const { return parts_->table.log_mass(); }
double Distribution::error() const { return parts_->table.error(); }

}  // namespace mixwell
