// Making targets, and evaluating them.

#include <algorithm>
#include <cmath>

#include "bindings.hpp"
#include "mixwell/density.hpp"
#include "mixwell/devices.hpp"
#include "mixwell/distribution.hpp"
#include "mixwell/error.hpp"
#include "mixwell/formula.hpp"
#include "mixwell/json.hpp"
#include "mixwell/points.hpp"
#include "mixwell/program.hpp"
#include "mixwell/regression.hpp"
#include "mixwell/runs.hpp"
#include "mixwell/table.hpp"
#include "mixwell/target_parts.hpp"
#include "watch.hpp"

namespace mixwell::python {

std::shared_ptr<const StanModel> Handle::model() const {
  if (auto found = std::dynamic_pointer_cast<const StanModel>(target)) return found;
  throw InputError("this needs a Stan program, not a formula or a function");
}

namespace {

StanSource source_from(const Fields& fields) {
  StanSource source;
  fields("path", source.path);
  if (!fields.find("code")) source = StanSource::read(source.path);
  fields("code", source.text)("include_paths", source.include_paths);
  fields("included", source.included);
  return source;
}

TableColumn column_from(const Fields& fields) {
  TableColumn column{.name = fields.get<std::string>("name")};
  fields("levels", column.levels);
  const nb::handle texts = fields.find("cells");
  if (!texts) {
    column.values = fields.get<std::vector<double>>("numbers");
    return column;
  }
  Cells& cells = column.values.emplace<Cells>();
  std::string cell;
  for (const nb::handle text : texts) {
    read(text, "each cell", cell);
    cells.push_back(cell);
  }
  return column;
}

}  // namespace

DataSources sources_from(const Fields& fields) {
  DataSources sources;
  fields("files", sources.files)("values", sources.values);
  fields("columns", sources.columns)("levels", sources.levels);
  fields("sheet", sources.sheets)("encoding", sources.encoding);
  fields("drop_incomplete", sources.drop_incomplete)("unreadable", sources.unreadable);
  if (const auto mark = fields.get<std::optional<std::string>>("decimal_mark")) {
    if (mark != "." && mark != ",") throw InputError(R"(decimal_mark must be "." or ",")");
    sources.decimal_mark = mark->front();
  }
  for (std::string& name : fields.get<std::vector<std::string>>("missing")) {
    sources.may_be_missing.insert(std::move(name));
  }
  for (const nb::handle spec : fields.items("tables")) {
    Table& table = sources.tables.emplace_back();
    Fields{spec}("origin", table.origin)("is_optional", table.is_optional);
    for (const nb::handle column : spec["columns"]) {
      table.columns.push_back(column_from(Fields(column)));
    }
  }
  return sources;
}

namespace {

// The Handle, and what else there is to know of it.
nb::tuple described(Handle&& handle, const std::vector<std::string>& notes) {
  const Recipe& recipe = handle.recipe;
  Record found;
  found.add("path", recipe.program_file.string()).add("code", recipe.program);
  found.add("included", recipe.included).add("include_paths", recipe.include_paths);
  found.add("missing", handle.missing).add("columns", handle.columns);
  found.add("data_files", recipe.data_files).add("data_options", recipe.data_options);
  found.add("seed", recipe.data_seed).add("device", recipe.device).add("notes", notes);
  if (handle.is_model()) found.add("warnings", handle.model()->warnings());
  return nb::make_tuple(std::move(handle), found.dict);
}

nb::tuple compile_model(const nb::dict& given) {
  const Fields fields(given);
  const StanSource source = source_from(fields);
  DataSources sources = sources_from(fields);
  CompileOptions options;
  fields("seed", options.seed)("missing", options.missing)("device", options.device);
  const bool is_bound = fields.get<bool>("is_bound");
  std::vector<std::string> notes;
  Handle handle(nullptr);
  handle.columns = sources.columns;
  const nb::handle like = fields.find("like");
  const std::optional<FittedProgram> fit = like ? program_from(Fields(like)) : std::nullopt;
  // They have been matched already.
  if (is_bound) sources.columns.clear();
  Watch(fields).run([&] {
    require_device(options.device);
    if (fit) {
      handle.target = compile_like(*fit, source, std::move(sources), options, &notes, &handle.data);
    } else {
      handle.data = is_bound ? sources.values : bind_data(source, std::move(sources), &notes);
      handle.target = compile(source, handle.data, options);
    }
    handle.recipe = recipe_of(source);
  });
  handle.missing = options.missing;
  handle.recipe.data_seed = options.seed;
  handle.recipe.device = options.device;
  fields("data_files", handle.recipe.data_files)("data_options", handle.recipe.data_options);
  return described(std::move(handle), notes);
}

nb::dict write_regression(const nb::dict& given) {
  const Fields fields(given);
  const auto formula = fields.get<std::string>("formula");
  DataSources sources = sources_from(fields);
  RegressionOptions options;
  fields("family", options.family)("prior", options.priors);
  Regression written;
  run_released([&] { written = regression(formula, std::move(sources), options); });
  return Record()
      .add("path", written.program.path.string())
      .add("code", written.program.text)
      .add("description", written.description)
      .add("notes", written.notes)
      .dict;
}

// What a run's folder records of its target, without compiling it.
nb::dict read_recipe(const nb::dict& given) {
  const SampleOptions options =
      recorded_options(Fields(given).get<std::filesystem::path>("folder"));
  const Recipe& recipe = options.recipe;
  return Record()
      .add("path", recipe.program_file.string())
      .add("code", recipe.program)
      .add("included", recipe.included)
      .add("include_paths", recipe.include_paths)
      .add("seed", data_seed_of(options))
      .add("device", recipe.device)
      .add("is_formula", !(recipe.density + recipe.log_density).empty())
      .dict;
}
nb::tuple compile_recorded(const nb::dict& given) {
  const Fields fields(given);
  SampleOptions options = recorded_options(fields.get<std::filesystem::path>("folder"));
  if (has_shards(options.recipe))
    throw InputError("this run's data are in shards, which only the command line and C++ can use");
  fields("device", options.recipe.device);
  Handle handle(nullptr);
  Watch(fields).run([&] { handle.target = compile_recipe(options, &handle.data); });
  handle.recipe = options.recipe;
  handle.recipe.proposal.clear();
  const DataSources sources = typed_sources({}, handle.recipe.data_options);
  handle.missing.assign(sources.may_be_missing.begin(), sources.may_be_missing.end());
  handle.columns = sources.columns;
  if (handle.is_model()) handle.recipe.data_seed = data_seed_of(options);
  return described(std::move(handle), {});
}

Handle compile_formula(const nb::dict& given) {
  const Fields fields(given);
  Handle handle(nullptr);
  Recipe& recipe = handle.recipe;
  fields("density", recipe.density)("log_density", recipe.log_density);
  const std::vector<Variable> bounds = variables_from(fields.find("bounds"));
  const auto end = [](double x) { return std::isinf(x) ? "" : json_number(x); };
  for (const auto& [name, lower, upper] : bounds) {
    recipe.bounds.push_back(name + '=' + end(lower) + ':' + end(upper));
  }
  const bool is_log = !fields.find("density");
  run_released([&] {
    handle.target =
        std::make_shared<Density>(is_log ? compile_log_density(recipe.log_density, bounds)
                                         : compile_density(recipe.density, bounds));
  });
  return handle;
}

using Step = std::function<void(Evaluator&, Values, MutableValues, MutableValues)>;

Step step_named(std::string_view kind, const Target& target, Rng& rng) {
  using Out = MutableValues;
  if (kind == "log_density") {
    return [](Evaluator& e, Values x, Out value, Out) { value[0] = e.log_density(x); };
  }
  if (kind == "gradient") {
    return [](Evaluator& e, Values x, Out value, Out slope) {
      value[0] = e.log_density_gradient(x, slope);
    };
  }
  if (kind == "hessian") return [](Evaluator& e, Values x, Out to, Out) { e.hessian(x, to); };
  if (kind == "constrain") {
    return [](Evaluator& e, Values x, Out to, Out) {
      e.workspace().declared_scale().to_declared(x, to);
    };
  }
  if (kind == "draw") {
    return [&rng](Evaluator& e, Values x, Out to, Out) { e.workspace().write_draw(x, rng, to); };
  }
  return [&target](Evaluator& e, Values values, Out to, Out) {
    if (e.workspace().declared_scale().to_unconstrained(values, to)) return;
    // A program can say which constraint.
    if (const auto* model = dynamic_cast<const StanModel*>(&target)) model->unconstrain(values, to);
    throw InputError("the values lie outside their bounds");
  };
}

// Each of the three arrays has `count` rows.
void map_rows(Handle& handle, const char* kind, std::size_t count, nb::handle points,
              nb::handle first, nb::handle second, bool jacobian, std::uint64_t seed) {
  const std::array<Reals, 3> arrays{Reals(points), Reals(first), Reals(second)};
  const auto row = [&](std::size_t array, std::size_t index) {
    const std::size_t width = arrays[array].values().size() / count;
    return arrays[array].values().subspan(index * width, width);
  };
  auto& idle = handle.idle[jacobian ? 1 : 0];
  if (idle.empty()) idle.push_back(std::make_unique<Evaluator>(*handle.target, jacobian));
  std::unique_ptr<Evaluator> evaluator = std::move(idle.back());
  idle.pop_back();
  Rng rng(seed);
  const Step step = step_named(kind, *handle.target, rng);
  constexpr std::size_t rows_between_signals = 256;
  for (std::size_t index = 0; index < count;) {
    const std::size_t end = std::min(count, index + rows_between_signals);
    run_released([&] {
      for (; index < end; ++index) step(*evaluator, row(0, index), row(1, index), row(2, index));
    });
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  idle.push_back(std::move(evaluator));
}

void unconstrain(const Handle& handle, nb::handle given, nb::handle result) {
  Data values;
  read(given, "values", values);
  std::ranges::copy(point_of(*handle.target, values), Reals(result).values().begin());
}

Distribution tabulate(const Handle& handle, const nb::dict& given) {
  std::optional<Distribution> distribution;
  Watch(Fields(given)).run([&] { distribution.emplace(*handle.target); });
  return std::move(distribution).value();
}

void map_distribution(const Distribution& distribution, nb::handle array, bool is_inverse) {
  const Reals reals(array);
  run_released([&] {
    for (double& x : reals.values())
      x = is_inverse ? distribution.quantile(x) : distribution.cdf(x);
  });
}

nb::object find_gradient_fault(const Handle& handle, const nb::dict& given) {
  const Fields fields(given);
  const auto seed = fields.get<std::size_t>("seed");
  std::optional<std::string> fault;
  Watch(fields).run([&] { fault = check_gradient(*handle.target, seed); });
  return to_python(fault);
}

nb::list list_devices() {
  std::vector<DeviceInfo> found;
  run_released([&] { found = devices(); });
  nb::list listed;
  for (const DeviceInfo& device : found) {
    Record entry;
    entry.add("number", device.number).add("name", device.name).add("platform", device.platform);
    entry.add("is_gpu", device.is_gpu).add("has_doubles", device.has_doubles);
    listed.append(entry.add("memory", static_cast<std::size_t>(device.memory)).dict);
  }
  return listed;
}

}  // namespace

void bind_targets(nb::module_& module) {
  using nb::arg;
  nb::class_<Handle>(module, "Handle")
      .def("dimension", [](const Handle& h) { return h.target->dimension(); })
      .def("parameter_columns", [](const Handle& h) { return h.target->parameter_columns(); })
      .def("columns", [](const Handle& h) { return to_python(h.target->column_names()); })
      .def("data", [](const Handle& h) { return to_python(h.data); })
      .def("map", map_rows, arg(), arg(), arg(), arg(), arg(), arg("jacobian") = true,
           arg("seed") = 0)
      .def("unconstrain", unconstrain);
  nb::class_<Distribution>(module, "Distribution")
      .def("log_normalizer", &Distribution::log_normalizer)
      .def("error", &Distribution::error)
      .def("map", map_distribution);
  module.def("check",
             [](const nb::dict& given) { return to_python(check(source_from(Fields(given)))); });
  module.def("compile", compile_model);
  module.def("devices", list_devices);
  module.def("regression", write_regression);
  module.def("read_recipe", read_recipe);
  module.def("compile_recorded", compile_recorded);
  module.def("formula", compile_formula);
  module.def("density", [](const nb::dict& given) { return Handle(density_from(Fields(given))); });
  module.def("foreign_model",
             [](const nb::dict& given) { return Handle(foreign_model_from(Fields(given))); });
  module.def("call_density", call_density);
  module.def("distribution", tabulate);
  module.def("check_gradient", find_gradient_fault);
}

}  // namespace mixwell::python
