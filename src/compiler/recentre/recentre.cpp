// Finds the effects of a program's hierarchies. No step of that has to be right for the draws to
// be: whatever tape comes of it, a chart is a triangular bijection with a known Jacobian.

#include "compiler/recentre/recentre.hpp"

#include <set>
#include <utility>

#include "compiler/lang/annotations.hpp"
#include "compiler/lang/walk.hpp"
#include "compiler/recentre/chart.hpp"
#include "compiler/recentre/fit.hpp"

namespace mixwell::recentre {
namespace {

class TapeRecentring : public Recentring {
 public:
  TapeRecentring(Tape tape, std::vector<std::string> variables)
      : tape_(std::make_shared<const Tape>(std::move(tape))), variables_(std::move(variables)) {}

  [[nodiscard]] std::vector<std::string> variables() const override { return variables_; }

  [[nodiscard]] std::vector<double> fit(Values points, Values gradients) const override {
    return recentre::fit(*tape_, points, gradients);
  }

  [[nodiscard]] std::unique_ptr<Chart> chart(Values settings) const override {
    return make_chart(tape_, settings);
  }

  [[nodiscard]] double operations() const override { return chart_operations(*tape_); }

 private:
  std::shared_ptr<const Tape> tape_;
  std::vector<std::string> variables_;
};

std::vector<Extent> extents_of(const lower::LoadedProgram& program) {
  std::set<const lang::Variable*> rotations;
  for (const lang::Parameter& parameter : program.checked().parameters) {
    lang::walk(
        parameter.constrain, [](const lang::Stmt& /*statement*/) {},
        [&](const lang::Expr& value) {
          const lang::Function* function = lang::function_of(value);
          if (function != nullptr && annotations_of(*function).rotates) {
            rotations.insert(parameter.declared.variable);
          }
        });
  }
  std::vector<Extent> extents;
  for (std::int64_t first = 0, last = 0; first < program.dimension(); first = last) {
    const lang::Variable* parameter = &program.parameter_at(first);
    while (last < program.dimension() && &program.parameter_at(last) == parameter) ++last;
    extents.resize(last, {extents.size(), last - extents.size(), rotations.contains(parameter)});
  }
  return extents;
}

std::vector<std::string> linked_names(const lower::LoadedProgram& program, const Tape& tape) {
  std::set<const lang::Variable*> linked;
  for (const Tape::Link& link : tape.links) linked.insert(&program.parameter_at(link.coordinate));
  std::vector<std::string> names;
  for (const lang::Parameter& parameter : program.checked().parameters) {
    const lang::Variable* variable = parameter.declared.variable;
    if (linked.contains(variable)) names.push_back(variable->name);
  }
  return names;
}

}  // namespace

std::unique_ptr<Recentring> find_recentring(const lower::LoadedProgram& program) {
  // Warm-up cannot keep enough points of more to fit a chart to, and tracing takes much memory.
  constexpr std::int64_t most_coordinates = 170'000;
  if (program.dimension() < 2 || program.dimension() > most_coordinates) return nullptr;
  Trace traced = trace(mark_hierarchies(program), program.dimension());
  const std::vector<Extent> extents = extents_of(program);
  Tape tape = make_tape(traced, find_effects(traced, extents), extents);
  if (tape.links.empty()) return nullptr;
  std::vector<std::string> names = linked_names(program, tape);
  return std::make_unique<TapeRecentring>(std::move(tape), std::move(names));
}

}  // namespace mixwell::recentre
