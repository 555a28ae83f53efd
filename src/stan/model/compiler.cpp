#include "stan/model/compiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

#include "base/machine.hpp"
#include "base/pages.hpp"
#include "compiler/autodiff/reverse.hpp"
#include "compiler/device/offload.hpp"
#include "compiler/device/prepare.hpp"
#include "compiler/ir/usage.hpp"
#include "compiler/jit/jit.hpp"
#include "compiler/passes/interleave.hpp"
#include "compiler/passes/split_loops.hpp"
#include "mixwell/error.hpp"
#include "stan/model/lazy.hpp"

namespace mixwell::model {
namespace {

bool lists(const std::vector<std::string>& names, std::string_view name) {
  return std::any_of(names.begin(), names.end(),
                     [&](const std::string& listed) { return listed == name || listed == "all"; });
}

bool has_large_table(const ir::Function& function) {
  return std::ranges::any_of(function.in(ir::root), [&](ir::Id id) {
    return function[id].op == ir::Op::Table &&
           std::cmp_greater(*function.buffer_size(id), base::large_size);
  });
}

// LLVM takes two milliseconds over any function, and the interpreter about 100 ns over a brief one.
constexpr int runs_worth_compiling = 20'000;

bool is_brief(const ir::Function& function) {
  constexpr double most_steps = 128;
  double steps = 0;
  for (ir::Id id = 0; std::cmp_less(id, function.nodes.size()) && steps <= most_steps; ++id)
    steps += ir::expected_runs(function, id);
  return steps <= most_steps;
}

// Both ways round alike, so draws do not depend on when it changes from one to the other.
class InterpretedAtFirst : public ir::Executable {
 public:
  explicit InterpretedAtFirst(const ir::Function& function)
      : interpreted_(ir::interpret(function)),
        compiled_([function] { return jit::compile_as_interpreted(function); }) {}

  ir::Status run(runtime::Machine& machine, double* const* arguments) const override {
    if (runs_ >= runs_worth_compiling) return (*compiled_)->run(machine, arguments);
    ++runs_;
    return interpreted_->run(machine, arguments);
  }

 private:
  std::unique_ptr<ir::Executable> interpreted_;
  Lazy<std::unique_ptr<ir::Executable>> compiled_;
  mutable std::atomic<int> runs_ = 0;
};

int lanes_for(const CompileOptions& options) {
  return options.lanes > 0 ? options.lanes : base::processor().lanes;
}

auto first_widening_pass() {
  return std::ranges::find(passes::before_differentiation(), "vectorise", &passes::Pass::name);
}

}  // namespace

double gradient_cost(const ir::Function& density) {
  return values_for_each_gradient * ir::expected_cost(density, ir::root);
}

Compiler::Compiler(CompileOptions options) : options_(std::move(options)) {
  std::set<std::string_view> known{
      "all", "lower", "differentiate", "split_loops", "keep_small_loops", "offload", "finish"};
  for (const auto list : {passes::before_differentiation(), passes::after_differentiation()}) {
    for (const passes::Pass& pass : list) known.insert(pass.name);
  }
  for (const auto* names : {&options_.disabled_passes, &options_.print_after}) {
    for (const std::string& name : *names) {
      if (known.contains(name)) continue;
      throw InputError(
          fmt::format("there is no pass named '{}'; choose from {}", name, fmt::join(known, ", ")));
    }
  }
  if (const std::optional<device::Hardware> hardware = device::choose(options_.device))
    device_ = std::make_shared<device::Device>(*hardware);
}

void Compiler::inspect(const ir::Function& function, std::string_view stage) const {
  if (lists(options_.print_after, stage)) {
    fmt::print(stderr, "// after {}\n{}\n", stage, ir::to_string(function));
  }
  ir::verify(function, stage);
}

ir::Function Compiler::run(std::span<const passes::Pass> list, ir::Function function,
                           bool is_density, bool is_for_device) const {
  const passes::Context context{.lanes = lanes_for(options_),
                                .is_density = is_density,
                                .is_for_device = is_for_device,
                                .vectors_abreast = base::processor().vectors_abreast};
  const bool is_large = has_large_table(function);
  for (const passes::Pass& pass : list) {
    if (lists(options_.disabled_passes, pass.name)) continue;
    function = pass.run(function, context);
    inspect(function, pass.name);
    // A pass may free several words for each row, which the allocator would keep.
    if (is_large) mixwell::base::trim_heap();
  }
  return function;
}

ir::Function Compiler::optimise(ir::Function function, bool is_density) const {
  return widen(simplify(std::move(function), is_density), is_density);
}

ir::Function Compiler::simplify(ir::Function function, bool is_density) const {
  inspect(function, "lower");
  return run({passes::before_differentiation().begin(), first_widening_pass()}, std::move(function),
             is_density);
}

ir::Function Compiler::widen(ir::Function simplified, bool is_density) const {
  return run({first_widening_pass(), passes::before_differentiation().end()}, std::move(simplified),
             is_density);
}

ir::Function Compiler::differentiate(const ir::Function& optimised) const {
  ir::Function gradient = autodiff::differentiate(optimised);
  inspect(gradient, "differentiate");
  return gradient;
}

std::unique_ptr<ir::Executable> Compiler::finish(ir::Function optimised, bool is_density) const {
  ir::Function function = run(passes::after_differentiation(), std::move(optimised), is_density);
  // A draw keeps what was written before a check failed, which must not depend on threads.
  if (is_density && !lists(options_.disabled_passes, "split_loops")) {
    passes::split_loops(function, lanes_for(options_),
                        !lists(options_.disabled_passes, "keep_small_loops"));
    inspect(function, "split_loops");
  }
  return emit(std::move(function));
}

ir::Function Compiler::optimise_for_device(ir::Function function) const {
  const std::span list = passes::before_differentiation();
  function = run({list.begin(), first_widening_pass()}, std::move(function), true, true);
  return run({first_widening_pass() + 1, list.end()}, std::move(function), true, true);
}

std::shared_ptr<const device::Offloaded> Compiler::offload(ir::Function function) const {
  const bool is_forced = lists(options_.disabled_passes, "keep_small_loops");
  function = device::untape(function);
  function = run(passes::after_differentiation().first(1), std::move(function), true, true);
  function = device::expand_products(function, is_forced);
  ir::verify(function, "offload");
  auto offloaded = std::make_shared<const device::Offloaded>(device::offload(function, is_forced));
  inspect(offloaded->function, "offload");
  if (lists(options_.print_after, "offload")) fmt::print(stderr, "{}\n", offloaded->source());
  return offloaded;
}

std::unique_ptr<ir::Executable> Compiler::emit(ir::Function function) const {
  inspect(function, "finish");
  return options_.interpret ? ir::interpret(std::move(function)) : jit::compile(function);
}

std::unique_ptr<ir::Executable> Compiler::compile(ir::Function function) const {
  return finish(optimise(std::move(function), false), false);
}

std::unique_ptr<ir::Executable> Compiler::compile_occasional(ir::Function function) const {
  function = optimise(std::move(function), false);
  if (options_.interpret || !is_brief(function)) return finish(std::move(function), false);
  return std::make_unique<InterpretedAtFirst>(function);
}

std::unique_ptr<ir::Executable> Compiler::compile_gradient(ir::Function function) const {
  return finish(differentiate(optimise(std::move(function), true)));
}

std::unique_ptr<ir::Executable> Compiler::compile_in_lanes(ir::Function function, bool is_gradient,
                                                           int lanes) const {
  // Loops with lanes do not nest.
  Compiler scalar = *this;
  scalar.options_.lanes = 1;
  function = scalar.optimise(std::move(function), is_gradient);
  if (is_gradient) function = differentiate(function);
  return emit(passes::interleave(
      scalar.run(passes::after_differentiation(), std::move(function), is_gradient), lanes));
}

}  // namespace mixwell::model
