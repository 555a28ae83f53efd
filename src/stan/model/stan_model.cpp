// A Stan program as a Target. Each of its functions is compiled when it is first needed.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "base/text.hpp"
#include "compiler/lang/lint/lint.hpp"
#include "compiler/lower/edges.hpp"
#include "compiler/lower/loaded_program.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/recentre/recentre.hpp"
#include "inference/samplers/hamiltonian/metric_window.hpp"
#include "inference/samplers/spike_places.hpp"
#include "mixwell/error.hpp"
#include "mixwell/interrupt.hpp"
#include "mixwell/program.hpp"
#include "mixwell/stan.hpp"
#include "mixwell/target_parts.hpp"
#include "numerics/vectors.hpp"
#include "stan/model/compiler.hpp"
#include "stan/model/density_code.hpp"
#include "stan/model/derive.hpp"
#include "stan/model/factored.hpp"
#include "stan/model/lazy.hpp"
#include "stan/model/missing_entries.hpp"
#include "stan/model/mixture_numbers.hpp"
#include "stan/model/second_order.hpp"
#include "stan/model/undescribed_entries.hpp"
#include "stan/tables/declarations.hpp"

namespace mixwell {
namespace model {
namespace {

using ir::Status;
using Code = std::unique_ptr<ir::Executable>;

using numerics::not_a_number;

inline Status run(const Code& code, runtime::Machine& machine, Values input, double* output,
                  double* second_output = nullptr) {
  const std::array arguments{const_cast<double*>(input.data()), output, second_output};
  const Status status = code->run(machine, arguments.data());
  if (status == Status::Fatal) [[unlikely]]
    check_stop();
  return status;
}

std::string idle_device_warning(const std::vector<LoopPlace>& places) {
  std::string warning = "No loop suits the device, so all run on the processor.";
  if (places.empty()) return warning;
  const LoopPlace longest = std::ranges::max(places, {}, &LoopPlace::rows);
  return fmt::format("{} The longest, on line {}, stays because {}.", warning, longest.line,
                     longest.reason);
}

struct Functions {
  Functions(lang::Program checked, const Data& data, const CompileOptions& options,
            bool consumes = false)
      : compiler(std::make_shared<Compiler>(options)),
        spike_places(mixture_numbers(checked, data)),
        program(std::move(checked), data, options.seed, compiler, consumes),

        labels(tables::labels_of(program.checked(), data)) {}
  Functions(const Functions& source, lang::Program rewritten, const CompileOptions& options,
            const Data& added)
      : compiler(std::make_shared<Compiler>(options)),
        spike_places(source.spike_places),
        program(source.program, std::move(rewritten), compiler, added),

        labels(source.labels) {}

  [[nodiscard]] bool jacobian() const { return compiler->options().jacobian; }

  std::shared_ptr<const Compiler> compiler;
  std::vector<double> spike_places;
  lower::LoadedProgram program;
  Labels labels;

  Lazy<lang::Warnings> warnings{[this] {
    lang::Warnings found = lang::lint(program.checked());
    // With integers, a run has another density.
    if (compiler->device() && program.integers().empty() && !code.uses_device())
      found.push_back(idle_device_warning(code.places()));
    return found;
  }};
  Lazy<ir::Function> simplified{[this] {
    require_described_entries(program, compiler);
    return compiler->simplify(program.log_density({.jacobian = jacobian()}), true);
  }};
  Lazy<ir::Function> density{[this] { return compiler->widen(*simplified, true); }};
  SecondOrder second_order{*compiler, simplified, static_cast<std::size_t>(program.dimension())};
  DensityCode code{*compiler, density,
                   [this] { return program.log_density({.jacobian = jacobian()}); },
                   [this] {
                     return device::Coordinates{static_cast<std::size_t>(program.dimension()),
                                                program.integers()};
                   }};
  Lazy<Code> draw{[this] { return compiler->compile(program.draw({})); }};
  Lazy<Code> constrain{[this] { return compiler->compile_occasional(program.constrain()); }};
  Lazy<Code> unconstrain{[this] { return compiler->compile_occasional(program.unconstrain()); }};
  Lazy<std::unique_ptr<Recentring>> recentring{[this] {
    if (program.dimension() < 2 || !program.integers().empty())
      return std::unique_ptr<Recentring>();
    const double step = samplers::step_operations(gradient_cost(*density), program.dimension(), 0);
    return recentre::recentring_of(program, *simplified, *compiler, step);
  }};
  Factored factored{compiler, program.segments(),
                    [this] { return program.log_density_by_parameter(jacobian()); }};

  Lazy<Code> edges{[this] { return compiler->compile_occasional(program.edges(jacobian())); }};

  // Unoptimised, so that the first failure is the one that the program's text would meet first.
  Lazy<Code> explained_density{[this] {
    return ir::interpret(passes::exact_logs(
        program.log_density({.jacobian = jacobian(), .explains = true, .prints = false}), {}));
  }};
  // Every value of an integer gets tried, so one that the program has ruled out is no fault.
  Lazy<Code> explained_faults{[this] {
    return ir::interpret(program.log_density({.jacobian = jacobian(),
                                              .explains = true,
                                              .blames_terms = !program.integers().empty(),
                                              .prints = false}));
  }};
  Lazy<Code> explained_draw{
      [this] { return ir::interpret(program.draw({.explains = true, .prints = false})); }};
};

class ModelWorkspace final : public Workspace, DeclaredScale, Faults {
 public:
  explicit ModelWorkspace(std::shared_ptr<const Functions> functions)
      : functions_(std::move(functions)) {}

  double log_density(Values point) override {
    double total = 0;
    const Status status = run(*functions_->code.value, value_, point, &total);
    return status == Status::Done ? total : failed_density(status, value_, point);
  }

  double log_density_gradient(Values point, MutableValues gradient) override {
    double total = 0;
    const Status status =
        run(*functions_->code.gradient, gradient_, point, &total, gradient.data());
    if (status == Status::Done) [[likely]]
      return total;
    std::fill(gradient.begin(), gradient.end(), not_a_number);
    return failed_density(status, gradient_, point);
  }

  void write_draw(Values point, Rng& rng, MutableValues draw) override {
    const Rng before = rng;
    draw_.rng = &rng;
    std::fill(draw.begin(), draw.end(), not_a_number);
    const Status status = run(*functions_->draw, draw_, point, draw.data());
    if (status == Status::Done || (status == Status::Rejected && !draw_failure_.empty())) return;
    Rng replay = before;
    std::vector<double> ignored(draw.size());
    const Failure failure =
        first_failure(*functions_->explained_draw, status, draw_, point, ignored.data(), &replay);
    if (failure.status == Status::Fatal) throw InputError(failure.message);
    if (draw_failure_.empty()) draw_failure_ = failure.message;
  }

  DeclaredScale& declared_scale() override { return *this; }
  Faults& faults() override { return *this; }

  [[nodiscard]] std::string draw_failure() const override { return draw_failure_; }

  std::string explain(Values point) override {
    double total = 0;
    runtime::Machine machine;
    if (run(*functions_->explained_density, machine, point, &total) != Status::Done)
      return machine.text;
    std::vector<double> gradient(point.size());
    log_density_gradient(point, gradient);
    const auto bad =
        std::find_if(gradient.begin(), gradient.end(), [](double x) { return !std::isfinite(x); });
    if (bad == gradient.end()) return {};
    const lang::Variable& parameter = functions_->program.parameter_at(bad - gradient.begin());
    return lang::located(
        parameter.span, fmt::format("the gradient with respect to {} is {}", parameter.name, *bad));
  }

  bool is_edge(Values point, double /*log_density*/) override {
    edges_.text.clear();
    return run(*functions_->edges, edges_, point, nullptr) == lower::at_edge;
  }

  double to_declared(Values point, MutableValues parameters) override {
    double log_jacobian = 0;
    if (run(*functions_->constrain, constrain_, point, parameters.data(), &log_jacobian) !=
        Status::Done) {
      std::fill(parameters.begin(), parameters.end(), not_a_number);
      return not_a_number;
    }
    return functions_->jacobian() ? log_jacobian : 0;
  }

  bool to_unconstrained(Values parameters, MutableValues point) override {
    unconstrain_.text.clear();
    return run(*functions_->unconstrain, unconstrain_, parameters, point.data()) == Status::Done;
  }

  [[nodiscard]] const std::string& unconstrain_failure() const { return unconstrain_.text; }

 private:
  struct Failure {
    Status status;
    std::string message;
  };

  // Optimised code may meet a fault ahead of the rejection that precedes it in the program's text.
  // An operation, or a lack of memory, may have left its own message in the machine that failed.
  static Failure first_failure(const Code& explained, Status status, runtime::Machine& failed,
                               Values point, double* output, Rng* rng) {
    runtime::Machine machine;
    machine.rng = rng;
    std::string text = std::exchange(failed.text, {});
    const Status first =
        text == runtime::out_of_memory ? Status::Done : run(explained, machine, point, output);
    return first == Status::Done ? Failure{status, std::move(text)} : Failure{first, machine.text};
  }

  double failed_density(Status status, runtime::Machine& machine, Values point) const {
    if (status == Status::Fatal) {
      double total = 0;
      const Failure failure =
          first_failure(*functions_->explained_faults, status, machine, point, &total, nullptr);
      if (failure.status == Status::Fatal) throw InputError(failure.message);
    }
    machine.text.clear();
    return -std::numeric_limits<double>::infinity();
  }

  std::shared_ptr<const Functions> functions_;
  runtime::Machine value_, gradient_, draw_, constrain_, unconstrain_, edges_;
  std::string draw_failure_;
};

class Model final : public StanModel,
                    public SecondDerivatives,
                    public samplers::SpikePlaces,
                    Discrete,
                    Compilation {
 public:
  explicit Model(std::shared_ptr<const Functions> functions) : functions_(std::move(functions)) {}

  [[nodiscard]] std::size_t dimension() const override { return functions_->program.dimension(); }
  [[nodiscard]] const std::vector<std::string>& column_names() const override {
    return functions_->program.column_names();
  }
  [[nodiscard]] Labels labels() const override { return functions_->labels; }
  [[nodiscard]] std::size_t parameter_columns() const override {
    return functions_->program.parameter_columns();
  }
  [[nodiscard]] bool has_gradient() const override { return true; }
  [[nodiscard]] std::unique_ptr<Workspace> workspace() const override {
    return std::make_unique<ModelWorkspace>(functions_);
  }
  [[nodiscard]] double gradient_operations() const override {
    return gradient_cost(*functions_->density);
  }
  [[nodiscard]] const Discrete& discrete() const override { return *this; }
  [[nodiscard]] const Compilation& compilation() const override { return *this; }

  [[nodiscard]] std::span<const Integer> integers() const override {
    return functions_->program.integers();
  }
  [[nodiscard]] std::unique_ptr<Conditionals> conditionals() const override {
    return conditionals_of(factored(), functions_->program.segments(), *this);
  }
  [[nodiscard]] std::unique_ptr<Target> summed_out(std::string& note,
                                                   Coordinates kept) const override {
    return sum_out(std::make_shared<Model>(functions_), factored(), kept, note);
  }
  [[nodiscard]] const std::vector<std::string>& warnings() const override {
    return *functions_->warnings;
  }

  [[nodiscard]] const Recentring* recentring() const override {
    return functions_->recentring->get();
  }
  [[nodiscard]] Values spike_places() const override { return functions_->spike_places; }
  [[nodiscard]] bool shares_passes() const override { return functions_->code.shares_passes(); }
  [[nodiscard]] std::vector<std::string> notes() const override { return functions_->code.notes(); }
  void prepare_draws() const override { *functions_->draw; }
  [[nodiscard]] std::unique_ptr<Target> without_jacobian() const override {
    if (!functions_->jacobian()) return nullptr;
    return derive(*this, program_of(*this), {.jacobian = false});
  }
  [[nodiscard]] const Functions& functions() const { return *functions_; }

  [[nodiscard]] Product hessian_product() const override {
    return functions_->second_order.product();
  }
  [[nodiscard]] const HessianPattern* hessian_pattern() const override {
    return functions_->second_order.pattern();
  }

  void prepare_gradient() const override { *functions_->code.gradient; }

  void unconstrain(const Data& values, MutableValues point) const override {
    functions_->program.unconstrain(values, point);
  }
  void unconstrain(Values parameters, MutableValues point) const override {
    ModelWorkspace workspace(functions_);
    if (!workspace.to_unconstrained(parameters, point))
      throw InputError(workspace.unconstrain_failure());
  }
  void constrain(Values point, MutableValues parameters) const override {
    ModelWorkspace(functions_).to_declared(point, parameters);
  }

 private:
  [[nodiscard]] std::shared_ptr<const Factored> factored() const {
    return {functions_, &functions_->factored};
  }

  std::shared_ptr<const Functions> functions_;
};

}  // namespace

lang::Program checked(const StanSource& source, const std::vector<std::string>& missing) {
  return lang::check_program(source.path.string(), source.text, source.include_paths,
                             source.included, missing);
}

std::unique_ptr<StanModel> compile_consuming(lang::Program program, Data data,
                                             const CompileOptions& options) {
  return std::make_unique<Model>(std::make_shared<Functions>(
      std::move(program), with_missing_located(std::move(data), options.missing), options, true));
}

const lang::Program& program_of(const StanModel& model) {
  return dynamic_cast<const Model&>(model).functions().program.checked();
}

std::unique_ptr<StanModel> derive(const StanModel& model, lang::Program program,
                                  const Derivation& derivation) {
  const Functions& source = dynamic_cast<const Model&>(model).functions();
  CompileOptions options = source.compiler->options();
  options.jacobian = derivation.jacobian;
  options.interpret |= derivation.interpret;
  if (derivation.interpret) options.device = "cpu";
  return std::make_unique<Model>(
      std::make_shared<Functions>(source, std::move(program), options, derivation.data));
}

DataValue known_value(const StanModel& model, const lang::Variable& variable) {
  const lower::KnownTensor& known =
      dynamic_cast<const Model&>(model).functions().program.known().at(&variable).at(0);
  DataValue value{{known.dims.begin(), known.dims.end()}};
  const bool is_integer = known.table->type == ir::Type::Int;
  for (const ir::Word word : known.table->values)
    value.values.push_back(is_integer ? static_cast<double>(word.integer) : word.real);
  if (variable.type.form != lang::Form::Matrix || value.values.empty()) return value;
  // A matrix is stored column by column.
  const std::vector<double> stored = value.values;
  const std::size_t rows = value.dims[value.dims.size() - 2];
  const std::size_t columns = value.dims.back();
  for (std::size_t k = 0; k < stored.size(); ++k) {
    const std::size_t place = k % (rows * columns);
    value.values[k] = stored[k - place + place % columns * rows + place / columns];
  }
  return value;
}

}  // namespace model

std::unique_ptr<StanModel> compile_consuming(const StanSource& source, Data data,
                                             const CompileOptions& options) {
  return model::compile_consuming(model::checked(source, options.missing), std::move(data),
                                  options);
}

std::vector<std::string> coordinate_names(const StanModel& model) {
  return dynamic_cast<const model::Model&>(model).functions().program.coordinate_names();
}

std::vector<LoopPlace> loop_places(const StanModel& model) {
  return dynamic_cast<const model::Model&>(model).functions().code.places();
}

StanSource StanSource::read(const std::filesystem::path& path) {
  return {path, base::read_file(path)};
}

void StanSource::gather_includes() { included = model::checked(*this).included; }

std::vector<std::string> check(const StanSource& source) {
  return lang::lint(model::checked(source));
}

std::unique_ptr<StanModel> compile(const StanSource& source, const Data& data,
                                   const CompileOptions& options) {
  if (!options.missing.empty()) return compile_consuming(source, data, options);
  return std::make_unique<model::Model>(
      std::make_shared<model::Functions>(model::checked(source), data, options));
}

}  // namespace mixwell
