#include "stan/prediction/row_likelihood.hpp"

#include <algorithm>

#include "compiler/lang/annotations.hpp"
#include "compiler/lang/suffix.hpp"
#include "numerics/vectors.hpp"
#include "stan/prediction/outcome_terms.hpp"
#include "stan/prediction/row_flow.hpp"

namespace mixwell::prediction {
namespace {

using numerics::infinity;
using numerics::not_a_number;
// A draw that would need more tries than this is quicker to find by summing or integrating.
constexpr int most_tries = 50;

class Writer {
 public:
  Writer(Editor& editor, const lang::Program& program, const lang::Declared& outcome,
         const OutcomeTerms& terms, const Form& known = {}, bool needs_draws = true)
      : editor_(editor),
        program_(program),
        outcome_(outcome.variable),
        sizes_(outcome.sizes),
        terms_(terms),
        make_(editor.at(outcome_->span)),
        is_plain_(known.is_plain),
        is_truncated_(known.is_truncated),
        makes_draws_(needs_draws || !is_plain_) {}

  RowLikelihood write() && {
    form_ = {.place = outcome_->span,
             .is_integer = outcome_->type.scalar == lang::Scalar::Int,
             .is_censored = terms_.is_censored,
             .is_plain = true,
             .is_mixture = true};
    for (const char* name : {"chosen__", "variate__", "outcome__"})
      inputs_.push_back(
          {make_.variable(name, with_scalar(outcome_->type, lang::Scalar::Real)), sizes_});
    for (const double start :
         {0.0, not_a_number, not_a_number, not_a_number, -infinity, infinity, -infinity, infinity})
      add_output(start);
    holds(terms_.body, [&](const Expr& value) {
      densities_ += component_in(value) != nullptr ? 1 : 0;
      return false;
    });
    form_.has_components = densities_ > 0;
    add_declared_bounds();
    const Block body = run(terms_.body, {});
    if (!has_terms_)
      lang::fail(outcome_->span, "no statement gives " + outcome_->name + " a distribution");
    form_.is_mixture &= form_.has_components && form_.is_normalised;
    form_.is_plain &= form_.is_mixture && form_.comparisons == 0;
    form_.is_mixture &= !uses_value_;
    form_.is_truncated =
        has_bounds_ && has_moment_ && densities_ == 1 && !uses_value_ && form_.comparisons == 0;
    if (is_plain_) {
      inputs_.resize(1);
      outputs_.resize(static_cast<std::size_t>(Out::log_density));
    }
    return {joined(start_, body), inputs_, outputs_, form_};
  }

 private:
  struct Place {
    // Null outside a loop over the rows.
    ExprPtr row{};
    bool is_chosen_by_outcome = false;
  };

  ExprPtr add_output(double start) {
    const ExprPtr filled = make_.call("rep_vector", {make_.real(start), sizes_.dims[0]});
    return outputs_.emplace_back(declare(make_, start_, "output__", filled->type, sizes_, filled));
  }
  [[nodiscard]] ExprPtr at(Out output, const ExprPtr& row) const {
    return make_.element(outputs_[static_cast<std::size_t>(output)], {row});
  }
  [[nodiscard]] ExprPtr whole(In input) const {
    return make_.name(inputs_[static_cast<std::size_t>(input)].variable);
  }
  [[nodiscard]] ExprPtr typed(const ExprPtr& value, const lang::Type& type) const {
    return type.scalar == lang::Scalar::Int ? make_.call("to_int", {value}) : value;
  }
  void set(Block& out, const ExprPtr& place, const ExprPtr& value) const {
    make_.add(out, stmt::Assign{place, promote(value, lang::real_type())});
  }
  void for_rows(Block& out, const Place& place,
                const std::function<void(Block&, const ExprPtr&)>& fill) const {
    if (place.row) return fill(out, place.row);
    make_.loops(out, sizes_.dims, [&](Block& body, const Exprs& row) { fill(body, row[0]); });
  }
  [[nodiscard]] ExprPtr entry(const ExprPtr& value, const ExprPtr& row) const {
    return value->type.rank() == 0 ? value : make_.element(value, {row});
  }

  void add_declared_bounds() {
    for (const lang::Input& input : program_.data) {
      if (input.declared.variable != outcome_) continue;
      for_rows(start_, {}, [&](Block& body, const ExprPtr& row) {
        if (input.lower) set(body, at(Out::declared_lower, row), entry(input.lower, row));
        if (input.upper) set(body, at(Out::declared_upper, row), entry(input.upper, row));
      });
    }
  }

  [[nodiscard]] const expr::Call* component_in(const Expr& value) const {
    const expr::Call* call = density_of(value, outcome_);
    const bool is_one = call != nullptr && is_library(*call->function);
    return is_one && lang::is_density(call->function->name) ? call : nullptr;
  }

  [[noreturn]] void refuse(const Span& span) const {
    lang::fail(span, "this does not give each entry of " + outcome_->name + " a distribution",
               "To predict it, write its likelihood in a loop over the rows, or with one of Stan's "
               "distributions of a single number.");
  }

  Block run(const Block& block, const Place& place) {
    Block out;
    for (const Stmt& statement : block) {
      if (const auto* term = as<stmt::Increment>(statement)) {
        add_term(out, statement.span, term->value, place);
        continue;
      }
      if (as<stmt::Print>(statement) || as<stmt::Check>(statement)) continue;
      Place inner = place;
      const auto* loop = as<stmt::For>(statement);
      if (loop != nullptr && !place.row && is_over_rows(*loop, outcome_))
        inner.row = make_.name(loop->index);
      if (const auto* branch = as<stmt::If>(statement))
        inner.is_chosen_by_outcome |= terms_.depends_on(branch->condition, outcome_);
      Stmt copy = with_parts(
          statement, [&](const ExprPtr& value) { return probe(out, value, place); },
          [&](const Block& part) { return run(part, inner); });
      out.push_back(std::move(copy));
    }
    return out;
  }

  void add_to_row(Block& out, const ExprPtr& row, const ExprPtr& amount) {
    has_terms_ = true;
    const ExprPtr sum = at(Out::log_density, row);
    const ExprPtr earlier = make_.conditional(make_.call("is_nan", {sum}), make_.real(0), sum);
    // A term that is NaN, as outside the support, must not look like no term.
    const ExprPtr term = make_.call("fmax", {amount, make_.real(-infinity)});
    set(out, sum, make_.call("add", {earlier, term}));
  }

  void add_term(Block& out, const Span& span, const ExprPtr& value, const Place& place) {
    if (const expr::Call* call = component_in(*value)) {
      if (!has_terms_) form_.place = span;
      return add_whole(out, span, {call->function, call->broadcast, call->arguments}, place);
    }
    const bool is_of_outcome = terms_.depends_on(value, outcome_);
    if (!is_of_outcome && !terms_.has_parameters(value) && !place.is_chosen_by_outcome) return;
    if (place.row) {
      if (!has_terms_) form_.place = span;
      form_.is_plain = false;
      return add_to_row(out, place.row, probe(out, value, place));
    }
    if (!is_of_outcome && add_bounds(out, value, place)) {
      form_.is_normalised = false;
      return;
    }
    if (!is_of_outcome && !could_normalise(value)) return;
    const Share share = share_of(out, span, value, place);
    if (!has_terms_) form_.place = span;
    form_.is_plain = false;
    for_rows(out, place,
             [&](Block& body, const ExprPtr& row) { add_to_row(body, row, share(row)); });
  }

  [[nodiscard]] bool reads_rows(const ExprPtr& value) const {
    const lang::Variable* count = named_by(sizes_.dims[0]);
    Variables rows = data_along(program_, count);
    workflow::Facts facts = facts_of(*value, terms_.flow);
    facts.data.merge(facts.selectors);
    if (rows.empty()) return !facts.data.empty();
    rows.insert(count);
    return common(facts.data, rows) != nullptr;
  }

  // Of a term without the outcome. Any other is a prior.
  [[nodiscard]] bool could_normalise(const ExprPtr& value) const {
    Variables others = facts_of(*value, terms_.flow).parameters;
    for (const auto& [statement, facts] : terms_.flow.terms) {
      if (facts.data.contains(outcome_) || facts.selectors.contains(outcome_))
        std::erase_if(others, [&](const auto* each) { return facts.parameters.contains(each); });
    }
    return others.empty() && reads_rows(value);
  }

  // A row's part of a term for all rows at once: a sum over them, or their number, times a factor.
  using Share = std::function<ExprPtr(const ExprPtr& row)>;
  Share share_of(Block& out, const Span& span, const ExprPtr& whole, const Place& place) {
    const ExprPtr value = unpromoted(whole);
    const expr::Call* call = call_in(*value);
    const auto is = [&](const char* name) { return call_in(*value, name) != nullptr; };
    if (named_by(value) != nullptr && named_by(value) == named_by(sizes_.dims[0]))
      return [this](const ExprPtr& /*row*/) { return make_.real(1); };
    if ((is("sum") || is("sum_all")) && call->arguments[0]->type.rank() == 1) {
      const ExprPtr terms = make_.once(out, probe(out, call->arguments[0], place));
      return [this, terms](const ExprPtr& row) { return make_.element(terms, {row}); };
    }
    if (!is("minus") && !is("multiply") && !is("divide")) refuse(span);
    const Exprs& factors = call->arguments;
    const auto summed = std::ranges::find_if(factors, [&](auto& x) { return reads_rows(x); });
    const auto is_other = [&](const ExprPtr& x) { return !is_scalar(x->type) || reads_rows(x); };
    const auto k = summed - factors.begin();
    if (std::ranges::count_if(factors, is_other) != 1 || summed == factors.end() ||
        (is("divide") && (k > 0 || is_int(value->type))))
      refuse(span);
    return [this, call, k, inner = share_of(out, span, *summed, place)](const ExprPtr& row) {
      Exprs arguments = call->arguments;
      arguments[k] = inner(row);
      return make_.call(call->function->name, arguments);
    };
  }

  // Of two cumulative functions in one expression, the lesser point is the lower bound.
  bool add_bounds(Block& out, const ExprPtr& value, const Place& place) {
    std::vector<const expr::Call*> calls;
    holds(value, [&](const Expr& part) {
      if (const expr::Call* call = terms_.bound_in(part, outcome_)) calls.push_back(call);
      return false;
    });
    if (calls.empty() || place.is_chosen_by_outcome) return false;
    form_.is_mixture = false;
    has_bounds_ = true;
    for_rows(out, place, [&](Block& body, const ExprPtr& row) {
      const auto tighten = [&](Out bound, const ExprPtr& point) {
        const char* tighter = bound == Out::lower ? "fmax" : "fmin";
        set(body, at(bound, row), make_.call(tighter, {at(bound, row), point}));
      };
      const ExprPtr first = entry(calls.front()->arguments[0], row);
      const ExprPtr last = entry(calls.back()->arguments[0], row);
      if (calls.size() == 1)
        return tighten(calls[0]->function->name.ends_with("_lccdf") ? Out::lower : Out::upper,
                       first);
      tighten(Out::lower, make_.call("fmin", {first, last}));
      tighten(Out::upper, make_.call("fmax", {first, last}));
    });
    return true;
  }

  // The rows that were seen in full may be picked out by an array of their numbers.
  [[nodiscard]] lang::Distribution for_all_rows(const lang::Distribution& some) const {
    const auto* part = as<expr::Indexed>(some.variate());
    if (part == nullptr || densities_ > 1 || part->indices[0].kind != lang::Index::Kind::Multiple)
      return some;
    bool is_picked = false;
    const lang::ExprMap unpick = [&](const ExprPtr& value) -> ExprPtr {
      const auto* node = as<expr::Indexed>(value);
      if (node == nullptr || !is_same_place(node->indices[0].first, part->indices[0].first))
        return with_operands(value, unpick);
      is_picked = true;
      expr::Indexed all = *node;
      all.indices[0] = {lang::Index::Kind::Range};
      return all.indices.size() == 1 ? all.value : make_.expr(value->type, all);
    };
    lang::Distribution all = some;
    for (std::size_t k = 0; k < all.arguments.size(); ++k) {
      is_picked = all.arguments[k]->type.rank() <= unit_rank(*all.function, k);
      all.arguments[k] = unpick(all.arguments[k]);
      if (!is_picked) return some;
    }
    return all;
  }

  // Whether it is the outcome, or a range of it from the first entry.
  [[nodiscard]] bool starts_outcome(const ExprPtr& value) const {
    const auto* part = as<expr::Indexed>(value);
    if (part == nullptr) return named_by(value) == outcome_;
    const auto* first = as<expr::Int>(part->indices[0].first);
    return part->indices[0].kind == lang::Index::Kind::Range && first != nullptr &&
           first->value == 1 && starts_outcome(part->value);
  }

  // The number of the row that one variate belongs to.
  ExprPtr row_of(const ExprPtr& variate) {
    const auto* part = as<expr::Indexed>(unpromoted(variate));
    if (part != nullptr && starts_outcome(part->value)) return part->indices[0].first;
    if (!numbers_) {
      numbers_ = declare(make_, start_, "numbers", outcome_->type, sizes_);
      for_rows(start_, {}, [&](Block& body, const ExprPtr& row) {
        const ExprPtr place = make_.element(numbers_, {row});
        make_.add(body, stmt::Assign{place, promote(row, place->type)});
      });
    }
    return make_.call("to_int", {substitute(variate, {{outcome_, numbers_}})});
  }

  void add_whole(Block& out, const Span& span, lang::Distribution all, const Place& place) {
    if (unit_rank(*all.function, 0) > 0) refuse(span);
    all.arguments[0] = unpromoted(all.variate());
    all = for_all_rows(all);
    for (ExprPtr& argument : std::span(all.arguments).subspan(1))
      argument = probe(out, argument, place, true);
    for_each_element(editor_.at(span), out, all, false, [&](Block& body, const auto& element) {
      const ExprPtr row = row_of(element.variate());
      add_to_row(body, row, add_component(body, span, element, row));
    });
  }

  // A call of the library's function of that distribution's parameters, perhaps at some point; null
  // if there is none.
  static ExprPtr known(const Builder& make, const lang::Distribution& element, const char* ending,
                       const ExprPtr& point = nullptr) {
    Exprs arguments = element.parameters();
    if (point) arguments.insert(arguments.begin(), point);
    const auto choice = make.functions().choose(element.name() + ending, types_of(arguments),
                                                lang::Visibility::Prelude, make.span());
    return choice ? make.call(*choice, arguments) : nullptr;
  }

  static ExprPtr draw_of(const Builder& make, Block& out, const lang::Distribution& element,
                         const ExprPtr& avoided = nullptr) {
    ExprPtr draw = declare(make, out, "draw", element.variate()->type, {});
    if (!avoided) {
      add_draw(make, out, element, draw);
      return draw;
    }
    make.loops(out, {make.integer(most_tries)}, [&](Block& body, const Exprs& /*turn*/) {
      add_draw(make, body, element, draw);
      make.add(body,
               stmt::If{make.call("logical_neq", {draw, avoided}), {{make.span(), stmt::Break{}}}});
    });
    return draw;
  }

  void add_truncated(const Builder& make, Block& out, lang::Distribution element,
                     const ExprPtr& row) const {
    element.lower = make.element(whole(In::variate), {row});
    element.upper = make.element(whole(In::outcome), {row});
    const auto between = [&](const ExprPtr& all, const auto& above) {
      const auto unless_open = [&](const ExprPtr& bound, const ExprPtr& limit) {
        return make.conditional(make.call("is_inf", {bound}), limit, above(bound));
      };
      return make.call("subtract",
                       {unless_open(element.lower, all), unless_open(element.upper, make.real(0))});
    };
    const ExprPtr mass =
        make.copy(out, between(make.real(1), [&](const ExprPtr& bound) {
                    return make.call("exp", {known(make, element, "_lccdf", bound)});
                  }));
    const ExprPtr moment = between(known(make, element, "_mean"), [&](const ExprPtr& bound) {
      return known(make, element, "_moment_above", bound);
    });
    stmt::If branch{make.call("logical_gt", {mass, make.real(1.0 / most_tries)})};
    set(branch.if_true, at(Out::mean, row), make.call("divide", {moment, mass}));
    set(branch.if_true, at(Out::draw, row), draw_of(make, branch.if_true, element));
    make.add(out, std::move(branch));
  }

  // Returns the value that stands for its log density.
  ExprPtr add_component(Block& out, const Span& span, lang::Distribution element,
                        const ExprPtr& row) {
    const Builder make = editor_.at(span);
    const bool is_discrete = element.function->name.ends_with("_lpmf");
    form_.is_integer &= is_discrete;
    note_support(annotations_of(*element.function).support);
    const ExprPtr variate = make.element(whole(In::variate), {row});
    element.arguments[0] = is_discrete ? make.call("to_int", {variate}) : variate;
    element = make_distribution(make, element.function->name, element.arguments);
    increase(make, out, at(Out::components, row), make.real(1));
    const ExprPtr chosen = make.element(whole(In::chosen), {row});
    ExprPtr value = declare(make, out, "density", lang::real_type(), {}, make.real(-infinity));
    stmt::If branch{make.call("logical_eq", {chosen, at(Out::components, row)})};
    set(branch.if_true, value, make.real(0));
    has_moment_ = known(make, element, "_moment_above", variate) != nullptr;
    if (is_truncated_) {
      add_truncated(make, branch.if_true, element, row);
    } else if (const ExprPtr mean = known(make, element, "_mean")) {
      set(branch.if_true, at(Out::mean, row), mean);
      if (makes_draws_) {
        set(branch.if_true, at(Out::draw, row),
            draw_of(make, branch.if_true, element, is_discrete && !is_plain_ ? variate : nullptr));
      }
    } else {
      form_.is_mixture = false;
    }
    stmt::If real{make.call("logical_eq", {chosen, make.real(real_components)})};
    set(real.if_true, value, log_density_of(make, element));
    make.add(branch.if_false, std::move(real));
    make.add(out, std::move(branch));
    return value;
  }

  void note_support(std::string_view support) {
    const double least = support == "positive" || support == "unit" ? 0 : -infinity;
    const double most = support == "unit" ? 1 : infinity;
    const bool is_first = !std::exchange(has_support_, true);
    form_.least = is_first ? least : std::min(form_.least, least);
    form_.most = is_first ? most : std::max(form_.most, most);
  }

  [[nodiscard]] bool is_own_outcome(const ExprPtr& value, const Place& place) const {
    const auto* part = as<expr::Indexed>(value);
    return place.row && part != nullptr && named_by(part->value) == outcome_ &&
           named_by(part->indices[0].first) == named_by(place.row) && is_scalar(value->type);
  }

  // The same value, with the inputs in place of the row's outcome and its components.
  ExprPtr probe(Block& out, const ExprPtr& value, const Place& place, bool is_inner = false) {
    if (!is_inner && place.row) add_bounds(out, value, place);
    if (!mentions(value, outcome_)) return value;
    const auto own = [&](const ExprPtr& part) {
      return typed(make_.element(whole(In::outcome), {place.row}), part->type);
    };
    const auto inner = [&](const ExprPtr& part) { return probe(out, part, place, true); };
    const expr::Call* call = call_in(*value);
    if (component_in(*value) != nullptr) {
      if (!is_own_outcome(unpromoted(call->arguments[0]), place)) refuse(value->span);
      form_.is_plain = false;
      lang::Distribution element{call->function, call->broadcast, call->arguments};
      for (ExprPtr& argument : std::span(element.arguments).subspan(1)) argument = inner(argument);
      return add_component(out, value->span, element, place.row);
    }
    if (const ExprPtr other = compared_with(*value, place)) {
      const bool is_point = call->function->name.ends_with("eq");
      if (is_point || form_.has_components) {
        ++form_.comparisons;
        set(out, make_.element(add_output(not_a_number), {place.row}), other);
      }
      return with_operands(value, [&](const ExprPtr& part) {
        return mentions(part, outcome_) ? promote(own(unpromoted(part)), part->type) : part;
      });
    }
    const bool is_whole = named_by(value) == outcome_;
    if (is_whole || is_own_outcome(value, place)) {
      uses_value_ = true;
      if (is_plain_) return value;
      return is_whole ? typed(whole(In::outcome), value->type) : own(value);
    }
    // Other entries, and summaries of them all, are as they were observed.
    const auto is_container = [](const ExprPtr& part) { return part->type.rank() > 0; };
    const bool sums_up = call != nullptr && !place.row && is_scalar(value->type) &&
                         std::ranges::any_of(call->arguments, is_container);
    const bool is_measured = call != nullptr && is_scalar(value->type) &&
                             std::ranges::count(call->arguments, outcome_, named_by) > 0;
    if (root_of(*value) == outcome_ || sums_up || is_measured) return value;
    return with_operands(value, inner);
  }

  [[nodiscard]] ExprPtr compared_with(const Expr& value, const Place& place) const {
    const expr::Call* call = call_in(value);
    if (call == nullptr || call->arguments.size() != 2 || !is_library(*call->function) ||
        !call->function->name.starts_with("logical_"))
      return nullptr;
    for (const std::size_t k : {0, 1}) {
      const ExprPtr& other = call->arguments[1 - k];
      if (is_own_outcome(unpromoted(call->arguments[k]), place) && !mentions(other, outcome_))
        return other;
    }
    return nullptr;
  }

  Editor& editor_;
  const lang::Program& program_;
  const lang::Variable* outcome_;
  const lang::Sizes& sizes_;
  const OutcomeTerms& terms_;
  Builder make_;
  // A plain likelihood may read earlier outcomes through any variable, so it keeps the real ones.
  bool is_plain_;
  bool is_truncated_;
  bool makes_draws_;
  Form form_;
  Block start_;
  std::vector<lang::Declared> inputs_;
  Exprs outputs_;
  ExprPtr numbers_;
  std::size_t densities_ = 0;
  bool has_terms_ = false, has_support_ = false;
  bool has_bounds_ = false, has_moment_ = false;
  // The outcome is used other than as a variate or in a comparison.
  bool uses_value_ = false;
};

}  // namespace

RowLikelihood likelihood_by_row(Editor& editor, const lang::Program& program,
                                const lang::Declared& outcome, bool needs_draws) {
  const lang::Variable& variable = *outcome.variable;
  if (variable.type.rank() != 1 || !is_numeric(variable.type) ||
      variable.type.scalar == lang::Scalar::Complex) {
    lang::fail(variable.span, "only an outcome with one number for each row can be predicted",
               "Compute what you need in the generated quantities block.");
  }
  const OutcomeTerms terms = terms_of(editor, program, &variable);
  RowLikelihood general = Writer(editor, program, outcome, terms).write();
  if (!general.form.is_plain && !general.form.is_truncated) return general;
  return Writer(editor, program, outcome, terms, general.form, needs_draws).write();
}

}  // namespace mixwell::prediction
