#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/program.hpp"
#include "mixwell/error.hpp"
#include "mixwell/formula.hpp"
#include "mixwell/target_parts.hpp"
#include "stan/formula/compiled.hpp"
#include "stan/formula/writer.hpp"

// A proposal becomes a Stan program. Its parameters are the current values that it reads, then the
// candidate's; its model is their log density; and its generated quantities are a draw.
namespace mixwell {
namespace formula {
namespace {

using Kind = Expr::Kind;
using Tokens = std::span<const lang::Token>;
using Columns = std::vector<std::size_t>;

// A parameter of the target, or an element of one.
struct Place {
  std::string name;
  Columns columns;
  // Its Stan type; empty if it has more than two indices.
  std::string type;
};

Place find_place(const std::string& name, const Target& target) {
  Place place{name};
  std::string last_indices;
  for (std::size_t i = 0; i < target.parameter_columns(); ++i) {
    const std::string& column = target.column_names()[i];
    if (column != name && !column.starts_with(name + ".")) continue;
    place.columns.push_back(i);
    last_indices = column.substr(std::min(column.size(), name.size() + 1));
  }
  std::ranges::replace(last_indices, '.', ',');
  const auto commas = std::ranges::count(last_indices, ',');
  if (commas < 2)
    place.type = fmt::format("{}[{}]", commas == 0 ? "vector" : "matrix", last_indices);
  if (last_indices.empty()) place.type = "real";
  return place;
}

struct ProposalStatement {
  Expr variate;
  Expr distribution;
  std::optional<Expr> lower{}, upper{};
};

// What is inside T[lower, upper].
void parse_truncation(Tokens inside, ProposalStatement& statement) {
  int depth = 0;
  const auto comma = std::ranges::find_if(inside, [&](const lang::Token& token) {
    depth += (token.text == "(" ? 1 : 0) - (token.text == ")" ? 1 : 0);
    return depth == 0 && token.text == ",";
  });
  if (comma == inside.end()) lang::fail(statement.distribution.span, "write T[lower, upper]");
  if (comma != inside.begin()) statement.lower = Text::parse({inside.begin(), comma});
  if (comma + 1 != inside.end()) statement.upper = Text::parse({comma + 1, inside.end()});
}

ProposalStatement parse_statement(Tokens tokens) {
  const char* example = "A proposal reads like 'x ~ normal(x, 0.5)'.";
  const auto tilde = std::ranges::find(tokens, "~", &lang::Token::text);
  if (tilde == tokens.end()) lang::fail(tokens.front().span, "this statement has no '~'", example);
  auto end = std::adjacent_find(tilde, tokens.end(), [](const auto& a, const auto& b) {
    return a.text == ")" && b.text == "T";
  });
  const bool is_truncated =
      tokens.end() - end > 3 && end[2].text == "[" && tokens.back().text == "]";
  end = is_truncated ? end + 1 : tokens.end();
  ProposalStatement statement{Text::parse({tokens.begin(), tilde}), Text::parse({tilde + 1, end})};
  if (statement.distribution.kind != Kind::Call) {
    lang::fail(statement.distribution.span, "expected a distribution", example);
  }
  if (is_truncated) parse_truncation({end + 2, tokens.end() - 1}, statement);
  return statement;
}

bool is_accepted(const std::string& program) {
  try {
    lang::check_program("", program);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

class ProgramWriter {
 public:
  ProgramWriter(const std::vector<ProposalStatement>& statements, const Target& target)
      : target_(target) {
    Writer::Bindings bindings;
    for (const ProposalStatement& statement : statements) {
      bind(statement.distribution, bindings);
      if (statement.lower) bind(*statement.lower, bindings);
      if (statement.upper) bind(*statement.upper, bindings);
    }
    Writer writer(std::move(bindings));
    for (const ProposalStatement& statement : statements) add(statement, writer);
  }

  [[nodiscard]] std::string text() const {
    return fmt::format("parameters {{ {} }}\nmodel {{\n{}}}\ngenerated quantities {{\n{}}}\n",
                       declarations_, model_, draws_);
  }

  Columns read;
  Columns proposed;
  std::vector<std::string> variables;

 private:
  Place place_of(const Expr& expr) const {
    const bool is_element = expr.kind == Kind::Indexed;
    std::string name(is_element ? expr.operands[0].text : expr.text);
    for (std::size_t i = 1; is_element && i < expr.operands.size(); ++i) {
      name += fmt::format(".{}", expr.operands[i].text);
    }
    Place place = find_place(name, target_);
    if (place.columns.empty() || !(is_element || expr.kind == Kind::Name)) {
      const auto& columns = target_.column_names();
      lang::fail(expr.span,
                 fmt::format("'{}' is not a parameter of the target", lang::text_of(expr.span)),
                 suggest(name, {columns.begin(), columns.end()}));
    }
    if (place.type.empty()) lang::fail(expr.span, "a proposal takes at most two indices");
    return place;
  }

  void bind(const Expr& expr, Writer::Bindings& bindings) {
    for (const Expr* name : names_in(expr)) {
      const std::string text(name->text);
      if (bindings.contains(text)) continue;
      if (named_constant(text) && find_place(text, target_).columns.empty()) continue;
      const Place place = place_of(*name);
      const std::string stan_name = fmt::format("current{}", bindings.size());
      bindings[text] = {stan_name, place.type == "real"};
      declarations_ += fmt::format("{} {}; ", place.type, stan_name);
      read.insert(read.end(), place.columns.begin(), place.columns.end());
    }
  }

  void add(const ProposalStatement& statement, Writer& writer) {
    const Place place = place_of(statement.variate);
    if (std::ranges::find_first_of(proposed, place.columns) != proposed.end()) {
      lang::fail(statement.variate.span, fmt::format("'{}' has two proposals", place.name));
    }
    const Expr& distribution = statement.distribution;
    std::vector<std::string> arguments;
    for (const Expr& operand : distribution.operands) {
      writer.locate_error(operand, declarations_);
    }
    writer.take_statements();
    for (const Expr& operand : distribution.operands) arguments.push_back(writer.argument(operand));
    const std::string lower = statement.lower ? writer.plain(*statement.lower) : "";
    const std::string upper = statement.upper ? writer.plain(*statement.upper) : "";
    const std::string locals = writer.take_statements();
    const std::string list = fmt::format("({})", fmt::join(arguments, ", "));
    const bool is_truncated = statement.lower || statement.upper;
    if (is_truncated && place.type != "real") {
      lang::fail(statement.variate.span, "a truncated proposal is for one number at a time");
    }

    const std::string candidate = fmt::format("candidate{}", variables.size());
    const std::string draw = fmt::format("draw{}", variables.size());
    const std::string call = fmt::format("{}_rng{}", distribution.text, list);
    declarations_ += fmt::format("{} {}; ", place.type, candidate);
    model_ += fmt::format("{{ {} {} ~ {}{} {}; }}\n", locals, candidate, distribution.text, list,
                          is_truncated ? fmt::format("T[{}, {}]", lower, upper) : "");
    check_at(distribution.span, text());
    draws_ += fmt::format("{} {};\n{{ {} ", place.type, draw, locals);
    draws_ +=
        is_truncated ? truncated_draw(draw, call, lower, upper) : whole_draw(draw, call, place);
    draws_ += " }\n";
    check_at(distribution.span, text());
    proposed.insert(proposed.end(), place.columns.begin(), place.columns.end());
    variables.push_back(place.name);
  }

  // Scalar arguments give one number at each call, and vectorised ones an array.
  [[nodiscard]] std::string whole_draw(const std::string& draw, const std::string& call,
                                       const Place& place) const {
    if (!place.type.starts_with("vector")) return fmt::format("{} = {};", draw, call);
    const std::string by_element =
        fmt::format("for (i in 1:{}) {}[i] = {};", place.columns.size(), draw, call);
    const bool is_scalar =
        is_accepted(fmt::format("parameters {{ {} }} generated quantities {{ {} {} }} }}",
                                declarations_, draws_, by_element));
    return is_scalar ? by_element : fmt::format("{} = to_vector({});", draw, call);
  }

  static std::string truncated_draw(const std::string& draw, const std::string& call,
                                    const std::string& lower, const std::string& upper) {
    return fmt::format(
        "for (i in 1:1000001) {{ if (i > 1000000) reject(\"the truncation leaves almost none of "
        "the distribution\"); {0} = {1}; if ({0} >= {2} && {0} <= {3}) break; }}",
        draw, call, lower.empty() ? "negative_infinity()" : lower,
        upper.empty() ? "positive_infinity()" : upper);
  }

  const Target& target_;
  std::string declarations_, model_, draws_;
};

class Proposer {
 public:
  explicit Proposer(const ProgramWriter& writer)
      : program_(compile({"proposal", writer.text()})),
        read_(writer.read),
        proposed_(writer.proposed),
        point_(read_.size() + proposed_.size()),
        row_(point_.size() + proposed_.size()) {}

  void operator()(Values current, Rng& rng, MutableValues candidate) {
    for (std::size_t i = 0; i < read_.size(); ++i) point_[i] = current[read_[i]];
    program_->write_draw(point_, rng, row_);
    for (std::size_t i = 0; i < proposed_.size(); ++i) {
      candidate[proposed_[i]] = row_[point_.size() + i];
      if (std::isnan(candidate[proposed_[i]])) refuse_draw();
    }
  }

  double operator()(Values to, Values from) {
    for (std::size_t i = 0; i < read_.size(); ++i) point_[i] = from[read_[i]];
    for (std::size_t i = 0; i < proposed_.size(); ++i) point_[read_.size() + i] = to[proposed_[i]];
    return std::fmax(program_->log_density(point_), -std::numeric_limits<double>::infinity());
  }

 private:
  [[noreturn]] void refuse_draw() const {
    throw InputError(fmt::format("the proposal cannot be drawn from: {}",
                                 without_place(program_->faults().draw_failure())));
  }

  Compiled program_;
  Columns read_, proposed_;
  std::vector<double> point_, row_;
};

}  // namespace
}  // namespace formula

Proposal compile_proposal(std::string_view statements, const Target& target) {
  const formula::Text text("proposal", statements);
  std::vector<formula::ProposalStatement> parsed;
  for (formula::Tokens rest = text.tokens(); !rest.empty();) {
    const auto end = std::ranges::find(rest, ";", &lang::Token::text);
    if (end != rest.begin()) parsed.push_back(formula::parse_statement({rest.begin(), end}));
    rest = {end == rest.end() ? end : end + 1, rest.end()};
  }
  if (parsed.empty())
    throw InputError("the proposal is empty; write one like 'x ~ normal(x, 0.5)'");
  const formula::ProgramWriter writer(parsed, target);
  const formula::Proposer proposer(writer);
  return {proposer, proposer, writer.variables, writer.read.empty()};
}

}  // namespace mixwell
