// The primitives of prelude/solvers.stan. Each becomes one Call, whose operation runs a solver of
// the runtime on a compiled callback.

#include "compiler/runtime/solvers.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "compiler/lower/callback.hpp"
#include "compiler/runtime/kernels.hpp"
#include "compiler/runtime/search.hpp"

namespace mixwell::lower {
namespace {

using runtime::Array;
using runtime::Callback;
using runtime::Index;
using runtime::Outcome;
using runtime::View;

enum class Method : std::uint8_t { Ode, Dae, Root, Integral, Gradient };

// The arrays of the Call. `kStates` has a column for each solution, which holds its values and then
// any derivatives of them: by the parameters, and then by the initial values.
enum Argument : std::uint8_t {
  kInitial,
  kControls,
  kPoints,
  kParameters,
  kCapturedConstants,
  kCapturedSizes,
  kStates,
  kOutcome
};

// The derivatives of a real function, by its vector and then by the parameters.
class Derivatives {
 public:
  Derivatives(CompiledCallback::Session& session, std::span<const Array> arguments)
      : session_(session),
        steps_(arguments[kPoints].values, static_cast<std::size_t>(arguments[kInitial].rows)),
        x_(arguments[kInitial].values, arguments[kInitial].values + steps_.size()) {
    const Array& parameters = arguments[kParameters];
    x_.insert(x_.end(), parameters.values, parameters.values + parameters.rows);
    if (arguments[kControls].rows > 0) take_along(arguments[kControls].values);
  }

  // Raises their order by one. The direction moves the vector alone.
  void take_along(const double* direction) {
    directions_.emplace_back(direction, direction + steps_.size()).resize(x_.size());
  }

  // Empty if the function fails.
  std::vector<double> gradient() {
    ir::SmallVector<const double*, 2> directions;
    for (const std::vector<double>& direction : directions_) directions.push_back(direction.data());
    return gradient(x_, {directions.data(), directions.size()});
  }

 private:
  // Failing an exact one, a fourth-order difference along the last direction, in which no variable
  // moves further than twice its step.
  std::vector<double> gradient(const std::vector<double>& x,
                               std::span<const double* const> directions) {
    std::vector<double> sum(x.size());
    const bool is_done = session_.gradient_along(x.data(), directions, sum.data());
    if (directions.empty()) return is_done ? sum : std::vector<double>();
    if (is_done && std::ranges::all_of(sum, [](double term) { return std::isfinite(term); }))
      return sum;

    std::ranges::fill(sum, 0);
    const double* direction = directions.back();
    double reach = 0;
    for (std::size_t i = 0; i < steps_.size(); ++i)
      reach = std::max(reach, std::abs(direction[i]) / steps_[i]);
    if (reach == 0) return sum;
    for (const auto& [shift, weight] : {std::pair{-2, 1}, {2, -1}, {-1, -8}, {1, 8}}) {
      std::vector<double> moved = x;
      for (std::size_t i = 0; i < steps_.size(); ++i) moved[i] += shift / reach * direction[i];
      const std::vector<double> term = gradient(moved, directions.first(directions.size() - 1));
      if (term.empty()) return {};
      for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += weight * reach / 12 * term[i];
    }
    return sum;
  }

  CompiledCallback::Session& session_;
  std::span<const double> steps_;
  std::vector<double> x_;
  std::vector<std::vector<double>> directions_;
};

class Solver : public runtime::Search {
 public:
  Solver(const std::string& name, Method method, std::unique_ptr<CompiledCallback> function)
      : Search(name, 2), method_(method), function_(std::move(function)) {}

  [[nodiscard]] bool prints() const override { return function_->prints(); }
  [[nodiscard]] double least_work() const override {
    return method_ == Method::Gradient ? 1'000 : 100'000;
  }

  ir::Status forward(runtime::Machine& machine, std::span<const Array> arguments) const override {
    CompiledCallback::Session session(*function_, machine, &arguments[kParameters]);
    runtime::set_zero(values(arguments[kStates]));
    const Outcome outcome =
        values(arguments[kStates]).empty() ? Outcome::Solved : solve(session, arguments);
    *arguments[kOutcome].values = static_cast<double>(outcome);
    return session.finish();
  }

  [[nodiscard]] bool goes_abreast() const override {
    return method_ == Method::Ode && function_->goes_abreast();
  }

  ir::Status forward_abreast(runtime::Machine& machine,
                             std::span<const std::span<const Array>> calls) const override {
    // The last is for the function in lanes. The others serve for switches and implicit steps.
    std::vector<CompiledCallback::Session> sessions;
    std::vector<runtime::InitialValueProblem> problems;
    sessions.reserve(calls.size() + 1);
    problems.reserve(calls.size());
    for (const std::span<const Array> arguments : calls) {
      auto& session = sessions.emplace_back(*function_, machine, &arguments[kParameters]);
      runtime::set_zero(values(arguments[kStates]));
      if (!values(arguments[kStates]).empty())
        problems.push_back(initial_value_problem(session.callback(), arguments));
    }
    auto& in_lanes = sessions.emplace_back(*function_, machine, &calls[0][kParameters]);
    const Outcome outcome = solve_odes(problems, in_lanes.abreast());
    for (const std::span<const Array> arguments : calls)
      *arguments[kOutcome].values = static_cast<double>(outcome);
    for (CompiledCallback::Session& session : sessions) {
      if (const ir::Status status = session.finish(); status != ir::Status::Done) return status;
    }
    return ir::Status::Done;
  }

  ir::Status reverse(runtime::Machine& machine, std::span<const Array> arguments) const override {
    if (values(arguments[kStates]).empty()) return ir::Status::Done;
    if (method_ != Method::Gradient) {
      apply_sensitivities(arguments);
      return ir::Status::Done;
    }
    CompiledCallback::Session session(*function_, machine, &arguments[kParameters]);
    apply_next_derivative(session, arguments);
    return session.finish();
  }

 private:
  static View state_at(std::span<const Array> arguments, Index solution) {
    const Array& states = arguments[kStates];
    const Index n = arguments[kInitial].rows;
    return runtime::column_major(states.values + solution * states.rows, n, states.rows / n);
  }

  [[nodiscard]] Outcome solve(CompiledCallback::Session& session,
                              std::span<const Array> arguments) const {
    const Callback function = session.callback();
    const double* controls = arguments[kControls].values;
    const double* points = arguments[kPoints].values;
    const View state = state_at(arguments, 0);
    if (method_ == Method::Gradient) {
      const std::vector<double> gradient = Derivatives(session, arguments).gradient();
      if (gradient.empty()) return Outcome::Rejected;
      std::copy_n(gradient.begin(), state.rows, state.data);
      return Outcome::Solved;
    }
    if (method_ == Method::Integral) {
      return integrate(function, points[0], points[1], controls[0],
                       {state.data, static_cast<std::size_t>(state.columns)});
    }
    if (method_ == Method::Root)
      return find_root(function, tolerances_of(arguments), first_state(arguments));
    const runtime::InitialValueProblem problem = initial_value_problem(function, arguments);
    return method_ == Method::Ode ? solve_ode(problem)
                                  : solve_dae(problem, &values(arguments[kInitial])(0, 1));
  }

  static runtime::Tolerances tolerances_of(std::span<const Array> arguments) {
    const double* controls = arguments[kControls].values;
    return {controls[0], controls[1], static_cast<Index>(std::min(controls[2], 1e18))};
  }

  // The first solution's place serves for the initial state, which is read before it is written.
  static View first_state(std::span<const Array> arguments) {
    const View state = state_at(arguments, 0);
    std::copy_n(arguments[kInitial].values, state.rows, state.data);
    return state;
  }

  static runtime::InitialValueProblem initial_value_problem(const Callback& function,
                                                            std::span<const Array> arguments) {
    const double* points = arguments[kPoints].values;
    const View state = first_state(arguments);
    for (Index i = 0, j = 1 + function.parameter_count(); j < state.columns; ++i, ++j)
      state(i, j) = 1;
    const std::span times(points + 1, static_cast<std::size_t>(arguments[kStates].columns));
    return {function, state, points[0], times, tolerances_of(arguments), state.data};
  }

  static void apply_sensitivities(std::span<const Array> arguments) {
    const Array &states = arguments[kStates], &parameters = arguments[kParameters];
    const Array& initial = arguments[kInitial];
    for (Index solution = 0; solution < states.columns; ++solution) {
      const View state = state_at(arguments, solution);
      const double* weights = states.adjoint + solution * states.rows;
      for (Index j = 0; j + 1 < state.columns; ++j) {
        const bool is_parameter = j < parameters.rows;
        double* adjoint = is_parameter ? parameters.adjoint : initial.adjoint;
        if (adjoint == nullptr) continue;
        double sum = 0;
        for (Index i = 0; i < state.rows; ++i) sum += weights[i] * state(i, 1 + j);
        adjoint[is_parameter ? j : j - parameters.rows] += sum;
      }
    }
  }

  // The adjoint of a gradient is its change along the adjoint's direction.
  static void apply_next_derivative(CompiledCallback::Session& session,
                                    std::span<const Array> arguments) {
    Derivatives derivatives(session, arguments);
    derivatives.take_along(arguments[kStates].adjoint);
    std::vector<double> change = derivatives.gradient();
    if (change.empty()) return;
    double* part = change.data();
    for (const Array& input : {arguments[kInitial], arguments[kParameters]}) {
      if (input.adjoint) add_scaled(adjoints(input), 1, runtime::column_major(part, input.rows, 1));
      part += input.rows;
    }
  }

  Method method_;
  std::unique_ptr<CompiledCallback> function_;
};

}  // namespace

std::optional<Value> Lowering::invoke_solver(const lang::Function& function,
                                             const std::vector<Value>& arguments) {
  static const std::map<std::string_view, Method> methods{{"ode_solver", Method::Ode},
                                                          {"dae_solver", Method::Dae},
                                                          {"root_solver", Method::Root},
                                                          {"integral_solver", Method::Integral},
                                                          {"gradient_solver", Method::Gradient}};
  const auto found = methods.find(function.name);
  if (found == methods.end()) return std::nullopt;
  const Method method = found->second;
  const bool is_in_time = method == Method::Ode || method == Method::Dae;
  const Value &initial = arguments[1], &controls = arguments[2], &points = arguments[3];
  const Id n = initial.dim(0);

  using Needs = CompiledCallback::Needs;
  Needs needs = method == Method::Gradient ? Needs::HigherDerivatives : Needs::Switches;
  if (method == Method::Root) needs = Needs::Nothing;
  Captured captured;
  auto callback = std::make_unique<CompiledCallback>(
      *this, *arguments[0].function, n, std::span(arguments).subspan(4), needs, captured);
  Id width = out.integer(1);
  if (settings.is_density && method != Method::Gradient) {
    width = out.add(width, captured.parameters.rows);
    if (is_in_time && !is_constant(out, initial.tensors[0])) width = out.add(width, n);
  }
  const Id height = out.mul(n, width), zero = out.integer(0), one = out.integer(1);
  const Id solutions = is_in_time ? out.sub(points.dim(0), one) : one;
  Tensor states = allocate(out, {ir::Type::Real, 2, true}, {height, solutions}, ir::Fill::Nothing);
  const Id outcome = out.slot(ir::Type::Real);
  out.append(
      {.op = ir::Op::Call,
       .operands = ir::call_operands({call_array(initial),
                                      call_array(controls),
                                      call_array(points),
                                      captured.parameters,
                                      captured.constants,
                                      captured.sizes,
                                      {states.buffer, zero, height, solutions},
                                      {outcome, zero, one, one}}),
       .payload = std::make_shared<const Solver>(function.name, method, std::move(callback))});
  states.dims[0] = n;
  return Value{function.result, {states, {.scalar = out.load(outcome)}}};
}

}  // namespace mixwell::lower
