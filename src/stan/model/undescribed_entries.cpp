// An entry has a distribution if it still reaches the target once each density has been cut down
// to its variate. So a term that is written by hand counts as one for every entry in it.

#include "stan/model/undescribed_entries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "compiler/ir/partial_evaluator.hpp"
#include "compiler/lang/call_graph.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/editing.hpp"
#include "compiler/lang/map_program.hpp"
#include "compiler/lang/suffix.hpp"
#include "compiler/lang/type_rules.hpp"
#include "mixwell/interrupt.hpp"

namespace mixwell::model {
namespace {

using ir::Op;

// A user's density that is built from the library's may describe its other arguments too.
bool is_one_distribution(const lang::Function& function) {
  if (!lang::is_probability(function.name)) return false;
  return is_library(function) ||
         std::ranges::none_of(reachable_from(function), [](const lang::Function* callee) {
           return lang::is_density(callee->name);
         });
}

lang::ExprPtr variate_alone(const lang::Builder& make, const lang::Expr& original,
                            lang::ExprPtr copy) {
  const lang::expr::Call* call = call_in(*copy);
  if (call == nullptr || call->arguments.empty() || !is_one_distribution(*function_of(original)))
    return copy;
  if (!lang::is_density(call->function->name)) return make.real(0.5);
  const lang::ExprPtr& variate = call->arguments[0];
  const bool has_sum = is_numeric(variate->type) && variate->type.scalar != lang::Scalar::Complex;
  return has_sum ? make.call("sum_all", {variate}) : copy;
}

// An unknown value is a vertex of a graph: 0 for no entry, then one for each, then their unions.
class EntryTracer : public ir::PartialEvaluator<EntryTracer, std::uint32_t> {
 public:
  using Vertex = std::uint32_t;

  EntryTracer(const ir::Function& function, std::size_t entries)
      : PartialEvaluator(function, 0),
        entries_(entries),
        parts_(entries + 1),
        reaches_(entries + 1) {}

  // For each entry.
  std::vector<bool> reach_the_target() {
    run(ir::root);
    for (std::size_t vertex = parts_.size() - 1; vertex > entries_; --vertex) {
      if (reaches_[vertex]) reaches_[parts_[vertex].first] = reaches_[parts_[vertex].second] = true;
    }
    return {reaches_.begin() + 1, reaches_.begin() + 1 + static_cast<std::ptrdiff_t>(entries_)};
  }

 private:
  friend PartialEvaluator;

  Vertex join(Vertex a, Vertex b) {
    if (a == b || a == 0 || b == 0) return std::max(a, b);
    parts_.emplace_back(a, b);
    reaches_.push_back(false);
    return parts_.size() - 1;
  }

  Value combine(Op op, Values operands) {
    Vertex all = 0;
    for (const Value& operand : operands.subspan(op == Op::Select ? 1 : 0))
      all = join(all, operand.unknown);
    return unknown(all);
  }

  [[nodiscard]] Value argument(const ir::Node& node, const Value& index) const {
    const bool is_entry =
        node.position() == 0 && index.is_known() && std::cmp_less(index.word.integer, entries_);
    return unknown(is_entry ? index.word.integer + 1 : 0);
  }

  static void begin_round(ir::Id /*loop*/) { check_stop(); }

  // Unions are never found equal, so no number of turns would settle.
  void settle(ir::Id loop) {
    values_[loop] = unknown(0);
    run(in_[loop].body);
  }

  void execute(ir::Id id, const ir::Node& node) {
    if (node.op == Op::Accumulate && in_.is_argument(node[0], 1))
      reaches_[values_[node[2]].unknown] = true;
    PartialEvaluator::execute(id, node);
  }

  std::size_t entries_;
  std::vector<std::pair<Vertex, Vertex>> parts_;
  std::vector<bool> reaches_;
};

}  // namespace

void require_described_entries(const lower::LoadedProgram& program,
                               std::shared_ptr<const lower::Backend> backend) {
  const std::vector<lang::Parameter>& parameters = program.checked().parameters;
  const auto is_open = [](const lang::Parameter& parameter) {
    return parameter.missing_places != nullptr && !(parameter.lower && parameter.upper);
  };
  if (std::ranges::none_of(parameters, is_open)) return;
  const lower::LoadedProgram cut(program, map_program(program.checked(), variate_alone),
                                 std::move(backend));
  ir::Function density = cut.log_density({.jacobian = false, .prints = false});
  remove_dead_code(density);
  const std::vector<bool> is_described =
      EntryTracer(density, program.dimension()).reach_the_target();
  const std::vector<lower::Segment> segments = program.segments();
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    if (!is_open(parameters[k])) continue;
    // Missing entries come first, with a column for each coordinate.
    std::vector<std::string> lacking;
    for (std::size_t at = segments[k].offset; at < segments[k].offset + segments[k].size; ++at) {
      if (!is_described[at]) lacking.push_back(program.column_names()[at]);
    }
    if (lacking.empty()) continue;
    const lang::Variable& variable = *parameters[k].declared.variable;
    lang::fail(
        variable.span,
        fmt::format(
            "no statement gives a distribution to {} of {}, {}{}, and a flat one is improper",
            lang::counted(lacking.size(), "missing entry", "missing entries"), variable.name,
            lacking.size() > 1 ? "such as " : "", lacking[0]),
        fmt::format("Model it as well, as in {} ~ {};", variable.name,
                    parameters[k].is_integer() ? "poisson(rate)" : "normal(centre, spread)"));
  }
}

}  // namespace mixwell::model
