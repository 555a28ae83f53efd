// A predictor's parameters, their default priors, and the sum that they make.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"
#include "stan/regression/predictor.hpp"
#include "stan/tables/remarks.hpp"

namespace mixwell::regress {
namespace {

using design::literal;

// A prior's standard deviation allows this many typical differences of the outcome for a typical
// difference of the predictor, as in Gelman, Jakulin, Pittau and Su (2008).
constexpr double leeway = 2.5;
// A little against correlations near 1, which few groups would otherwise leave open.
constexpr std::string_view correlation_prior = "lkj_corr_cholesky(2)";

constexpr std::string_view correlation_function = R"(
  // From a Cholesky factor: the first effect's with each later one, then the second's, and so on.
  vector correlations(matrix L) {
    vector[choose(rows(L), 2)] pairs;
    int k = 0;
    for (i in 1:rows(L)) {
      for (j in (i + 1):rows(L)) {
        k += 1;
        pairs[k] = dot_product(L[i], L[j]);
      }
    }
    return pairs;
  }
)";

std::string two_digits(double scale) { return literal(design::rounded(scale, 2)); }

Prior half_t(double scale) { return {fmt::format("student_t(3, 0, {})", two_digits(scale)), {0}}; }

double root_mean_square(const std::vector<double>& values) {
  return std::hypot(design::mean_of(values), design::sd_of(values));
}

// A sampler starts within 2 of zero, which would overflow a link if the column is large.
double multiplier_for(const Block& block) {
  constexpr double harmless = 10;
  const double size = root_mean_square(block.values);
  return size < harmless ? 1 : design::rounded(std::pow(10, -std::round(std::log10(size))), 1);
}

class PredictorWriter {
 public:
  PredictorWriter(Draft& draft, const Predictor& predictor, const Role& role)
      : draft_(draft), predictor_(predictor), role_(role) {}

  void run() && {
    const std::span blocks = std::span(predictor_.blocks).subspan(predictor_.has_intercept ? 1 : 0);
    Texts names;
    for (const Block& block : blocks) {
      Texts parts;
      for (const design::Part& part : block.parts)
        parts.push_back(part.quantity != nullptr ? part.quantity->name : part.coding.factor->name);
      names.push_back(new_name("b", fmt::to_string(fmt::join(parts, "_"))));
    }
    if (predictor_.has_intercept) add_intercept(blocks, names);
    for (std::size_t k = 0; k < blocks.size(); ++k) add_coefficients(blocks[k], names[k]);
    for (const Smooth& smooth : predictor_.smooths) add_smooth(smooth);
    for (const Grouped& group : predictor_.groups) add_group(group);
    for (const design::Quantity* offset : predictor_.offsets) sum_.push_back(offset->name);
    const design::DataBlocks& data = draft_.frame.blocks;
    const bool is_number = sum_.size() == (predictor_.has_intercept && role_.cuts.empty() ? 1 : 0);
    if (is_number)
      sum_ = {fmt::format("rep_vector({}, {})", sum_.empty() ? "0" : sum_[0], data.rows())};
    for (std::string& term : std::span(sum_).subspan(1)) term.insert(0, "+ ");
    add_wrapped(draft_.locals, fmt::format("{} {} = ", data.vector_type(), role_.variable), sum_,
                ";");
  }

 private:
  std::string new_name(std::string_view kind, std::string_view subject) {
    return draft_.frame.blocks.new_name(fmt::format("{}_{}_{}", kind, role_.stem, subject));
  }

  // Without an intercept, the coefficients must also reach the outcome's level.
  [[nodiscard]] double reach() const {
    return predictor_.has_intercept ? role_.spread : std::hypot(role_.spread, role_.centre);
  }

  // What a block adds to the predictor on average; empty if that is nothing.
  [[nodiscard]] std::string mean_effect(const Block& block, const std::string& name,
                                        int sign) const {
    std::vector<long double> sums(block.names.size());
    for (std::size_t row = 0; row < block.cells.size(); ++row) {
      if (block.cells[row] >= 0) sums[block.cells[row]] += block.values[row];
    }
    std::vector<double> means;
    for (std::size_t k = 0; k < sums.size(); ++k) {
      means.push_back(design::rounded_within(static_cast<double>(sums[k] / block.cells.size()),
                                             predictor_.spreads[block.first + k]));
    }
    if (std::ranges::count(means, 0) == std::ssize(means)) return {};
    if (means.size() == 1)
      return fmt::format("{} {} * {}", sign * means[0] < 0 ? '-' : '+', literal(std::abs(means[0])),
                         name);
    Texts literals;
    for (const double mean : means) literals.push_back(literal(mean));
    return fmt::format("{} [{}] * {}", sign < 0 ? '-' : '+', fmt::join(literals, ", "), name);
  }

  // Its default prior is for the predictor at the means of the columns, where the data are.
  void add_intercept(std::span<const Block> blocks, const Texts& names) {
    const bool is_cuts = !role_.cuts.empty();
    const std::string centre = literal(design::rounded_within(role_.centre, leeway * role_.spread));
    // Cuts lie on either side of the predictor.
    const std::string scale = two_digits((is_cuts ? 2 : 1) * leeway * role_.spread);
    const Prior prior = draft_.given.choose(
        is_cuts ? Texts{"cut", "Intercept"} : Predictor::names_of(predictor_.blocks[0], 0, role_),
        {fmt::format("normal({}, {})", centre, scale)});
    const std::string name =
        is_cuts ? "cuts" : draft_.frame.blocks.new_name("Intercept_" + role_.stem);
    if (is_cuts) {
      if (prior.bounds != Bounds())
        throw InputError(spell::option("prior") + ": that of the cuts must allow any number");
      draft_.parameters.push_back(
          fmt::format("ordered[{}] cuts;{}", role_.cuts.size(), draft_.comment_naming(role_.cuts)));
      draft_.priors.push_back(fmt::format("cuts ~ {};", prior.code));
      draft_.state("cut", prior);
    } else {
      draft_.add({name, {role_.prefix + "Intercept"}, {prior}});
      sum_.push_back(name);
    }
    Texts parts{centre};
    for (std::size_t k = 0; k < blocks.size() && !prior.is_given; ++k) {
      if (std::string part = mean_effect(blocks[k], names[k], is_cuts ? 1 : -1); !part.empty())
        parts.push_back(std::move(part));
    }
    if (parts.size() == 1) return;
    draft_.priors.pop_back();
    add_wrapped(draft_.priors, name + " ~ normal(", parts, fmt::format(", {});", scale));
    draft_.stated.back() += ", at the predictors' means";
  }

  void add_coefficients(const Block& block, const std::string& name) {
    // A factor's levels share a prior, which a rare level should not make wide.
    std::vector<double> spreads;
    for (const double spread :
         std::span(predictor_.spreads).subspan(block.first, block.names.size())) {
      if (spread > 0) spreads.push_back(spread);
    }
    std::ranges::sort(spreads);
    const double scale = spreads.empty() ? 1 : leeway * reach() / spreads[spreads.size() / 2];
    const bool is_vector = block.names.size() > 1;
    Unknown unknown{.name = name,
                    .title = is_vector ? role_.prefix + block.titles[0] : "",
                    .multiplier = role_.has_link ? multiplier_for(block) : 1};
    for (std::size_t cell = 0; cell < block.names.size(); ++cell) {
      unknown.shown.push_back(role_.prefix + block.names[cell]);
      unknown.priors.push_back(
          draft_.given.choose(Predictor::names_of(block, cell, role_),
                              {fmt::format("normal(0, {})", two_digits(scale))}));
    }
    draft_.add(unknown);
    const Texts numbers = numbers_of(draft_.frame, block);
    std::string term = skips_rows(block) ? fmt::format("append_row(0, {})", name) : name;
    if (is_vector) term += fmt::format("[{}]", places_of(draft_.frame, block));
    for (const std::string& number : numbers)
      term += (&number == numbers.data() && !is_vector ? " * " : " .* ") + number;
    sum_.push_back(std::move(term));
  }

  void add_smooth(const Smooth& smooth) {
    const design::Factor* factor = smooth.by.coding.factor;
    const design::Quantity* times = smooth.by.quantity;
    const std::string subject = role_.prefix + smooth.shown;
    const std::string whole = fmt::format("sd({})", subject);
    Unknown sd{.name = new_name("sd", smooth.stem)};
    if (factor != nullptr) {
      sd.title = fmt::format("sd({}:{})", subject, factor->shown);
      for (const std::string& level : factor->levels)
        sd.shown.push_back(fmt::format("sd({}:{}[{}])", subject, factor->shown, level));
    } else {
      sd.shown = {times != nullptr ? fmt::format("sd({}:{})", subject, times->shown) : whole};
    }
    const double size = times != nullptr ? root_mean_square(times->values) : 1;
    for (const std::string& shown : sd.shown) {
      sd.priors.push_back(
          draft_.given.choose({shown, factor != nullptr ? sd.title : shown, whole, "sd"},
                              half_t(leeway * role_.spread / size)));
    }
    draft_.add(sd);
    const std::string z = new_name("z", smooth.stem);
    if (factor != nullptr) {
      add_raw(z, fmt::format("matrix[{}, {}]", factor->levels.size(), smooth.size));
      sum_.push_back(fmt::format("rows_dot_product({}, diag_pre_multiply({}, {})[{}])",
                                 smooth.basis, sd.name, z, factor->name));
      return;
    }
    add_raw(z, fmt::format("vector[{}]", smooth.size));
    const std::string curve = fmt::format("{} * ({} * {})", smooth.basis, sd.name, z);
    sum_.push_back(times != nullptr ? fmt::format("{} .* ({})", times->name, curve) : curve);
  }

  void add_raw(const std::string& name, const std::string& type) {
    draft_.raw.push_back(fmt::format("{} {};", type, name));
    draft_.raw_priors.push_back((type.starts_with("matrix") ? "to_vector(" + name + ')' : name) +
                                " ~ std_normal();");
  }

  // Returns the name of their Cholesky factor.
  std::string add_correlations(const Grouped& group, const std::string& stem) {
    std::string factor = new_name("L", stem);
    const std::size_t count = group.effects.size();
    Texts pairs;
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = i + 1; j < count; ++j) {
        pairs.push_back(fmt::format("cor({0}: {1}{2}, {1}{3})", group.shown, role_.prefix,
                                    group.effects[i].shown, group.effects[j].shown));
      }
    }
    const std::string title = fmt::format("cor({})", group.shown);
    const Prior prior = draft_.given.choose({count == 2 ? pairs[0] : title, title, "cor"},
                                            {std::string(correlation_prior)});
    draft_.raw.push_back(fmt::format("cholesky_factor_corr[{}] {};", count, factor));
    draft_.priors.push_back(fmt::format("{} ~ {};", factor, prior.code));
    draft_.state(title, prior);
    const std::string name = new_name("cor", stem);
    if (count > 2) draft_.functions.insert(correlation_function);
    draft_.generated.push_back((count == 2 ? fmt::format("real {} = {}[2, 1];", name, factor)
                                           : fmt::format("vector[{}] {} = correlations({});",
                                                         pairs.size(), name, factor)) +
                               draft_.comment_naming(pairs));
    return factor;
  }

  void add_group(const Grouped& group) {
    const std::size_t count = group.effects.size();
    const std::string stem = group.codes + (count == 1 ? '_' + group.effects[0].column : "");
    const std::string title = fmt::format("sd({})", group.shown);
    Unknown sd{.name = new_name("sd", stem), .title = count == 1 ? "" : title};
    const std::string effects = new_name("r", stem);
    Texts labels;
    for (const Grouped::Effect& effect : group.effects) {
      labels.push_back(effect.shown);
      sd.shown.push_back(fmt::format("sd({}: {}{})", group.shown, role_.prefix, effect.shown));
      sd.priors.push_back(
          draft_.given.choose({sd.shown.back(), title, "sd"}, half_t(reach() / effect.spread)));
      const std::string column = count == 1 ? "" : fmt::format(", {}", labels.size());
      sum_.push_back(fmt::format("{}[{}{}]{}{}", effects, group.codes, column,
                                 effect.column.empty() ? "" : " .* ", effect.column));
    }
    draft_.add(sd);
    if (count == 1) {
      draft_.raw.push_back(
          fmt::format("vector<multiplier={}>[{}] {};", sd.name, group.size, effects));
      draft_.raw_priors.push_back(fmt::format("{} ~ normal(0, {});", effects, sd.name));
      return;
    }
    const std::string z = new_name("z", stem);
    const std::string factor = add_correlations(group, stem);
    add_raw(z, fmt::format("matrix[{}, {}]", count, group.size));
    draft_.transformed.push_back(fmt::format("matrix[{}, {}] {};{}", group.size, count, effects,
                                             tables::Remarks{.labels = labels}.comment()));
    draft_.transformed.push_back(
        fmt::format("{} = (diag_pre_multiply({}, {}) * {})';", effects, sd.name, factor, z));
  }

  Draft& draft_;
  const Predictor& predictor_;
  const Role& role_;
  Texts sum_;
};

}  // namespace

void write(Draft& draft, const Predictor& predictor, const Role& role) {
  PredictorWriter(draft, predictor, role).run();
}

}  // namespace mixwell::regress
