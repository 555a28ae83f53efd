// Optimisation, approximation, prediction and the comparison of models.

#include "bindings.hpp"
#include "mixwell/analyses.hpp"
#include "mixwell/summaries.hpp"
#include "mixwell/variational.hpp"
#include "watch.hpp"

namespace mixwell::python {
namespace {

Record record_of(const Optimum& optimum) {
  const std::vector<Estimate>& estimates = optimum.estimates;
  std::vector<std::string_view> columns;
  std::vector<std::string_view> kinds;
  for (const Estimate& estimate : estimates) {
    columns.emplace_back(estimate.name);
    kinds.push_back(name_of(estimate.kind));
  }
  nb::list loadings;
  for (const Estimate& estimate : std::span(estimates).first(optimum.parameter_columns)) {
    loadings.append(bytes_of(estimate.loadings));
  }
  Record figures;
  figures.add("estimate", column_of(estimates, &Estimate::value))
      .add("std_error", column_of(estimates, &Estimate::std_error))
      .add("lower", column_of(estimates, &Estimate::lower))
      .add("upper", column_of(estimates, &Estimate::upper))
      .add("profile_lower", column_of(estimates, &Estimate::profile_lower))
      .add("profile_upper", column_of(estimates, &Estimate::profile_upper))
      .add("last_value", column_of(estimates, &Estimate::last_value));
  return Record()
      .add("columns", columns)
      .add("kinds", kinds)
      .add("figures", figures.dict)
      .add("loadings", loadings)
      .add("status", name_of(optimum.kind))
      .add("found", optimum.is_found())
      .add("log_density", optimum.log_density)
      .add("point", bytes_of(optimum.point))
      .add("starts", optimum.starts)
      .add("gradients", optimum.gradients)
      .add("notes", optimum.notes);
}

nb::dict run_optimize(const Handle& handle, const nb::dict& given) {
  const Fields fields(given);
  Watch watch(fields);
  ModeOptions options;
  OptimizeOptions& search = options.search;
  fields("no_priors", options.no_priors)("observed", options.observed)("seed", search.seed);
  fields("starts", search.starts)("init_radius", search.init_radius);
  fields("jacobian", search.jacobian)("level", search.level)("profile", search.profile);
  fields("derived", search.derived_errors)("max_hessian", search.max_hessian);
  fields("threads", search.threads);
  if (const nb::handle start = fields.find("init")) search.init = start_from(start);
  Mode mode;
  watch.run([&] { mode = find_mode(*handle.target, options); });
  Record record = record_of(mode.optimum);
  if (mode.is_likelihood) record.add("aic", mode.optimum.aic());
  if (mode.observations) record.add("bic", mode.optimum.bic(*mode.observations));
  return record.add("log_likelihood", mode.log_likelihood)
      .add("observations", mode.observations)
      .add("labels", handle.target->labels())
      .add("text", mode.report())
      .dict;
}

nb::dict run_variational(const Handle& handle, const nb::dict& given) {
  const Fields fields(given);
  Watch watch(fields);
  const auto method = fields.get<std::string>("method");
  VariationalOptions options{.family = family_named(method)};
  fields("draws", options.draws)("paths", options.paths)("resample", options.resample);
  fields("seed", options.seed)("threads", options.threads);
  fields("init_radius", options.init_radius);
  if (const nb::handle start = fields.find("init")) options.init = start_from(start);
  Approximation result;
  watch.run([&] { result = approximate(*handle.target, options); });
  const std::string text = result.report();
  const std::string verdict = result.verdict();
  result.draws.settings["method"] = method;
  result.draws.labels = handle.target->labels();
  return python::record_of(std::move(result.draws))
      .add("text", text)
      .add("verdict", verdict)
      .add("problems", result.problems)
      .add("cautions", result.cautions)
      .add("pareto_k", result.pareto_k)
      .add("effective_draws", result.effective_draws)
      .add("elbo", result.elbo)
      .dict;
}

nb::dict run_generate(const Handle& handle, const nb::dict& given) {
  const Fields fields(given);
  Watch watch(fields);
  PredictOptions options{.simulate_data = fields.get<bool>("simulate_data")};
  PriorOptions& prior = options.prior;
  fields("chains", prior.chains)("draws", prior.draws)("seed", prior.seed);
  fields("threads", prior.threads)("observed", prior.observed);
  const auto draws = fields.get<std::optional<Draws>>("source");
  Prediction result;
  watch.run([&] { result = predict(*handle.model(), draws ? &*draws : nullptr, options); });
  const std::string text = format_spreads(result.draws);
  if (!draws) result.draws.settings["method"] = "prior";
  result.draws.labels = handle.target->labels();
  return python::record_of(std::move(result.draws))
      .add("text", text)
      .add("problems", result.problems)
      .add("cautions", result.notes)
      .dict;
}

nb::dict run_likelihood(const Handle& handle, const nb::dict& given) {
  const Fields fields(given);
  const std::shared_ptr<const StanModel> model = handle.model();
  LikelihoodOptions options;
  fields("tables", options.at)("pointwise", options.pointwise)("observed", options.observed);
  for (const Data& values : fields.get<std::vector<Data>>("at")) {
    options.at.push_back(row_of(values));
  }
  for (const nb::handle axis : fields.find("grid")) {
    const Fields parts(axis);
    GridAxis& added = options.grid.emplace_back();
    added.column = parameter_column(*model, parts.get<std::string>("name"));
    parts("first", added.first)("last", added.last)("count", added.count);
  }
  LikelihoodTable table;
  Watch(fields).run([&] { table = tabulate_likelihood(*model, options); });
  nb::dict columns;
  for (const auto& [name, values] : table.columns) columns[to_python(name)] = bytes_of(values);
  return Record().add("figures", columns).add("note", table.note).add("text", table.report()).dict;
}

nb::dict record_of(const Criterion& criterion) {
  return Record()
      .add("elpd", criterion.elpd)
      .add("std_error", criterion.std_error)
      .add("effective_parameters", criterion.effective_parameters)
      .add("pointwise", bytes_of(criterion.pointwise))
      .dict;
}

// Each run is its draws, and a function that gives the Handle of its target.
nb::dict run_compare(nb::handle runs, const nb::dict& given) {
  const Fields fields(given);
  ValidationOptions options;
  fields("variable", options.variable)("observed", options.observed)("threads", options.threads);
  std::vector<CrossValidation> results;
  for (const nb::handle run : runs) {
    Draws draws;
    read(run[0], "draws", draws);
    const auto model = [&] {
      return Watch::call_user([&] { return nb::cast<const Handle&>(run[1]()).model(); });
    };
    Watch(fields).run([&] { results.push_back(cross_validate(draws, model, options)); });
  }
  const Comparison comparison = compare(fields.get<std::vector<std::string>>("names"), results);
  nb::list models;
  for (const Standing& standing : comparison.standings) {
    const CrossValidation& result = results[standing.model];
    models.append(Record()
                      .add("name", comparison.names[standing.model])
                      .add("loo", record_of(result.loo))
                      .add("waic", record_of(result.waic))
                      .add("pareto_k", bytes_of(result.pareto_k))
                      .add("difference", standing.difference)
                      .add("difference_error", standing.std_error)
                      .add("weight", standing.weight)
                      .add("problems", result.problems)
                      .add("cautions", result.cautions)
                      .dict);
  }
  return Record()
      .add("models", models)
      .add("cautions", comparison.cautions)
      .add("text", comparison.report())
      .dict;
}

// Each run is its draws, the Handle of its target, and its options.
nb::dict run_evidence(nb::handle runs) {
  std::vector<std::string> names;
  std::vector<Evidence> all;
  for (const nb::handle run : runs) {
    const Fields fields(run);
    Watch watch(fields);
    const auto& handle = nb::cast<const Handle&>(fields.find("target"));
    const auto draws = fields.get<Draws>("draws");
    const auto observed = fields.get<Observed>("observed");
    const bool is_normalised = fields.get<bool>("assume_normalised");
    const EvidenceOptions options{fields.get<std::size_t>("seed") + all.size(),
                                  fields.get<std::size_t>("threads")};
    names.push_back(fields.get<std::string>("name"));
    watch.run([&] {
      all.push_back(is_normalised ? bridge_sampling(*handle.target, draws, options)
                                  : marginal_likelihood(*handle.model(), draws, options, observed));
    });
  }
  const Odds odds = weigh_evidence(names, all);
  nb::list models;
  for (std::size_t k = 0; k < all.size(); ++k) {
    models.append(Record()
                      .add("name", names[k])
                      .add("log_evidence", all[k].log_evidence)
                      .add("error", all[k].error)
                      .add("log_bayes_factor", odds.factors[k].log_evidence)
                      .add("log_bayes_factor_error", odds.factors[k].error)
                      .add("probability", odds.probabilities[k])
                      .add("problems", all[k].problems)
                      .add("cautions", all[k].cautions)
                      .dict);
  }
  return Record().add("models", models).add("text", odds.report()).dict;
}

}  // namespace

void bind_estimation(nb::module_& module) {
  module.def("optimize", run_optimize);
  module.def("variational", run_variational);
  module.def("generate", run_generate);
  module.def("likelihood", run_likelihood);
  module.def("compare", run_compare);
  module.def("evidence", run_evidence);
}

}  // namespace mixwell::python
