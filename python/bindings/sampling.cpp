// Runs, their summaries and their files.

#include "sampling.hpp"

#include <algorithm>
#include <array>
#include <type_traits>

#include "bindings.hpp"
#include "mixwell/error.hpp"
#include "mixwell/options.hpp"
#include "mixwell/output.hpp"
#include "mixwell/runs.hpp"
#include "mixwell/summaries.hpp"
#include "mixwell/text.hpp"
#include "ranks.hpp"
#include "watch.hpp"

namespace mixwell::python {
namespace {

// The words for each enumeration, in its order.
constexpr std::array keepable{"draws", "summaries"};
constexpr std::array endings{"converged", "counted", "gave_up", "interrupted"};

template <class Enum>
void choose(const Fields& fields, const char* key, std::span<const char* const> words,
            Enum& field) {
  const auto word = fields.get<std::optional<std::string>>(key);
  if (!word) return;
  const auto found = std::ranges::find(words, *word);
  if (found == words.end()) {
    std::string choices;
    for (const char* each : words) choices.append(choices.empty() ? "" : ", ").append(each);
    throw InputError("there is no " + std::string(key) + " '" + *word + "'; choose from " +
                     choices);
  }
  field = static_cast<Enum>(found - words.begin());
}

std::vector<Adaptation> adaptation_from(nb::handle given) {
  if (!nb::isinstance<nb::list>(given)) {
    std::filesystem::path path;
    read(given, "adaptation", path);
    return read_adaptation(path);
  }
  std::vector<Adaptation> all;
  for (const nb::handle spec : given) {
    Adaptation& each = all.emplace_back();
    Fields{spec}("step_size", each.step_size)("inverse_metric", each.inverse_metric)("details",
                                                                                     each.details);
  }
  return all;
}

// Puts a keyword's value into a field of any type.
struct Reader {
  nb::handle given;
  std::string_view name;

  void operator()(auto& field) const { read(given, name, field); }
  // A lone number is for every parameter.
  void operator()(std::map<std::string, double>& limits) const {
    nb::hasattr(given, "items") ? read(given, name, limits) : read(given, name, limits[""]);
  }
  void operator()(std::vector<Data>& starts) const {
    for (const nb::handle start : given) starts.push_back(start_from(start));
  }
  void operator()(std::vector<Adaptation>& all) const { all = adaptation_from(given); }
};

// For each keyword: its help, whether it is part of a goal, and its default if that is a number.
nb::dict describe_options() {
  const SampleOptions defaults;
  nb::dict all;
  for (const SampleOption& option : sample_options()) {
    if (option.help.empty()) continue;
    Record record;
    record.add("help", option.description())
        .add("is_goal", option.role == SampleOption::Role::goal);
    option.visit(defaults, [&]<class T>(const T& value) {
      if constexpr (std::is_arithmetic_v<T>) record.add("default", value);
    });
    all[option.name.c_str()] = record.dict;
  }
  return all;
}

// The rows that the printed table has.
std::vector<std::vector<std::string>> cells_of(const std::vector<Summary>& summaries) {
  constexpr std::size_t max_rows = 40;
  std::vector<std::vector<std::string>> cells;
  const std::set<std::size_t> chosen = choose_rows(summaries, max_rows);
  for (const std::size_t row : reading_order(summaries)) {
    if (chosen.contains(row)) cells.push_back(table_row(summaries[row]));
  }
  return cells;
}

// Needs no GIL.
Verdict conclude(Fit& fit, std::size_t threads) {
  if (fit.draws.total_rows() == 0 && fit.ending == Ending::interrupted) throw Stopped{};
  if (fit.summaries.empty()) fit.summaries = summarize(fit.draws, threads);
  return verdict_on(fit, fit.summaries);
}

nb::dict record_of(Fit&& fit, const Verdict& verdict) {
  const std::string description = describe(fit);
  std::vector<std::vector<std::string>> adaptation;
  for (const ChainReport& chain : fit.chains) adaptation.push_back(chain.adaptation);
  const std::vector<std::string> findings = findings_of(fit);
  Record record = python::record_of(std::move(fit.draws));
  if (!fit.warmup.chains.empty())
    record.add("warmup", python::record_of(std::move(fit.warmup)).dict);
  return record.add("method", fit.method)
      .add("seed", fit.seed)
      .add("thin", fit.thin)
      .add("ending", endings.at(static_cast<std::size_t>(fit.ending)))
      .add("notes", fit.notes)
      .add("figures", fit.figures)
      .add("warmup_seconds", fit.warmup_seconds)
      .add("sampling_seconds", fit.sampling_seconds)
      .add("min_ess", fit.standards.min_ess)
      .add("max_depth", fit.standards.max_depth)
      .add("adaptation", adaptation)
      .add("summaries", python::record_of(fit.summaries))
      .add("cells", cells_of(fit.summaries))
      .add("findings", findings)
      .add("problems", verdict.problems)
      .add("cautions", verdict.cautions)
      .add("description", description)
      .add("table", format_table(fit.summaries))
      .add("verdict", format_verdict(verdict))
      .dict;
}

// None, on every rank but the first.
nb::object watch_run(const Handle& handle, const Fields& fields, SampleOptions options,
                     Fit (*begin)(const Target&, const SampleOptions&)) {
  const std::size_t threads = fields.get<std::size_t>("threads");
  read_options(fields, *handle.target, options);
  std::optional<Mpi4py> ranks;
  if (const nb::handle given = fields.find("ranks")) options.communicator = &ranks.emplace(given);
  options.runs_on_caller |= ranks && options.threads == 1;
  const bool leads = !ranks || ranks->rank() == 0;
  Watch watch(fields);
  options.on_progress = [&watch](const Progress& progress) { return watch.note(progress); };
  Fit fit;
  Verdict verdict;
  watch.run([&] {
    if (!options.output.empty() && handle.is_model())
      options.recipe.data_hash = hash_of(handle.data);
    fit = begin(*handle.target, options);
    if (leads) verdict = conclude(fit, threads);
  });
  return leads ? nb::object(record_of(std::move(fit), verdict)) : nb::none();
}

nb::object run_sample(const Handle& handle, const nb::dict& given) {
  return watch_run(handle, Fields(given), {.recipe = handle.recipe}, sample);
}

nb::object run_resume(const Handle& handle, const nb::dict& given) {
  const Fields fields(given);
  SampleOptions options = recorded_options(fields.get<std::filesystem::path>("output"));
  const std::string proposal = options.recipe.proposal;
  if (!proposal.empty()) options.proposal = proposal_from(to_python(proposal), *handle.target);
  // The record keeps its own account of where the target came from.
  Recipe& recipe = options.recipe;
  for (const auto text : {&Recipe::program, &Recipe::density, &Recipe::log_density}) {
    recipe.*text = handle.recipe.*text;
  }
  recipe.included = handle.recipe.included;
  recipe.bounds = handle.recipe.bounds;
  recipe.device = handle.recipe.device;
  return watch_run(handle, fields, std::move(options), resume);
}

nb::dict read_run(const nb::dict& given) {
  const Fields fields(given);
  const auto paths = fields.get<std::vector<std::filesystem::path>>("paths");
  Keep keep = Keep::draws;
  choose(fields, "keep", keepable, keep);
  Fit fit;
  Verdict verdict;
  run_released([&] {
    fit = read_fit(paths, keep);
    if (fit.draws.total_rows() == 0) throw InputError("the run has no draws yet; resume it");
    verdict = conclude(fit, 0);
  });
  return record_of(std::move(fit), verdict);
}

nb::dict read_only_draws(nb::handle given) {
  std::vector<std::filesystem::path> paths;
  read(given, "a run", paths);
  Draws draws;
  run_released([&] { draws = read_draws(paths); });
  return python::record_of(std::move(draws)).dict;
}

nb::dict summarize_draws(nb::handle record) {
  Draws draws;
  read(record, "draws", draws);
  std::vector<Summary> summaries;
  run_released([&] { summaries = summarize(draws); });
  return python::record_of(summaries);
}

void save_draws(nb::handle record, const nb::dict& given) {
  const Fields fields(given);
  const auto folder = fields.get<std::filesystem::path>("folder");
  const bool overwrite = fields.get<bool>("overwrite");
  Fit fit = fit_from(record);
  const Draws draws = std::move(fit.draws);
  for (const auto& lines : Fields(record).get<std::vector<std::vector<std::string>>>("adaptation"))
    fit.chains.push_back({.adaptation = lines});
  const auto comments = fields.get<std::vector<std::string>>("comments");
  run_released([&] { write_fit({folder, overwrite}, draws, fit, comments); });
}

nb::list adaptations_in(nb::handle record) {
  nb::list all;
  for (const auto& lines :
       Fields(record).get<std::vector<std::vector<std::string>>>("adaptation")) {
    const Adaptation each = adaptation_of(lines);
    if (!each.step_size) continue;
    all.append(Record()
                   .add("step_size", each.step_size)
                   .add("inverse_metric", bytes_of(each.inverse_metric))
                   .add("details", each.details)
                   .dict);
  }
  return all;
}

nb::object data_seed_in(nb::handle settings) {
  Draws draws;
  read(settings, "settings", draws.settings);
  return to_python(data_seed_of(draws));
}

nb::object shown_names(nb::handle columns, nb::handle given_labels) {
  std::vector<std::string> names;
  Labels labels;
  read(columns, "columns", names);
  read(given_labels, "labels", labels);
  for (std::string& name : names) name = display_name(name, labels);
  return to_python(names);
}

nb::list groups_in(nb::handle columns) {
  std::vector<std::string> names;
  read(columns, "columns", names);
  nb::list groups;
  for (const auto& [name, dims, places] : group_columns(names)) {
    groups.append(nb::make_tuple(to_python(name), to_python(dims), to_python(places)));
  }
  return groups;
}

}  // namespace

Data start_from(nb::handle given) {
  Data values;
  std::filesystem::path path;
  if (nb::isinstance<nb::dict>(given)) {
    read(given, "init", values);
    return values;
  }
  read(given, "init", path);
  return read_data(path);
}

void read_options(const Fields& fields, const Target& target, SampleOptions& options) {
  NameSet given;
  for (const SampleOption& option : sample_options()) {
    if (fields.find(option.name.c_str())) given.insert(option.name);
  }
  make_way_for(given, options);
  for (const SampleOption& option : sample_options()) {
    if (const nb::handle value = fields.find(option.name.c_str()))
      option.visit(options, Reader{value, option.name});
  }
  fields("on_caller", options.runs_on_caller);
  choose(fields, "keep", keepable, options.keep);
  if (const nb::handle proposal = fields.find("proposal")) {
    options.proposal = proposal_from(proposal, target);
    if (nb::isinstance<nb::str>(proposal)) fields("proposal", options.recipe.proposal);
  }
  for (const nb::handle block : fields.items("blocks")) {
    options.blocks.push_back(block_from(block, target));
  }
}

nb::dict record_of(const std::vector<Summary>& summaries) {
  std::vector<std::string> names;
  nb::dict probabilities;
  for (const Summary& summary : summaries) {
    names.push_back(display_name(summary));
    if (summary.probabilities.empty()) continue;
    std::vector<double> pairs;
    for (const auto& [value, share] : summary.probabilities)
      pairs.insert(pairs.end(), {value, share});
    probabilities[to_python(names.back())] = bytes_of(pairs);
  }
  Record figures;
  figures.add("mean", column_of(summaries, &Summary::mean))
      .add("mcse_mean", column_of(summaries, &Summary::mcse_mean))
      .add("sd", column_of(summaries, &Summary::sd))
      .add("q5", column_of(summaries, &Summary::q5))
      .add("q50", column_of(summaries, &Summary::q50))
      .add("q95", column_of(summaries, &Summary::q95))
      .add("ess_bulk", column_of(summaries, &Summary::ess_bulk))
      .add("ess_tail", column_of(summaries, &Summary::ess_tail))
      .add("r_hat", column_of(summaries, &Summary::r_hat));
  return Record()
      .add("names", names)
      .add("figures", figures.dict)
      .add("probabilities", probabilities)
      .dict;
}

Fit fit_from(nb::handle record) {
  const Fields fields(record);
  Fit fit;
  read(record, "draws", fit.draws);
  choose(fields, "ending", endings, fit.ending);
  fields("method", fit.method)("seed", fit.seed)("thin", fit.thin);
  fields("notes", fit.notes)("figures", fit.figures);
  fields("warmup_seconds", fit.warmup_seconds)("sampling_seconds", fit.sampling_seconds);
  fields("min_ess", fit.standards.min_ess)("max_depth", fit.standards.max_depth);
  return fit;
}

void bind_sampling(nb::module_& module) {
  module.def("sample_options", describe_options);
  module.def("sample", run_sample);
  module.def("resume", run_resume);
  module.def("read", read_run);
  module.def("read_draws", read_only_draws);
  module.def("summarize", summarize_draws);
  module.def("save", save_draws);
  module.def("adaptation", adaptations_in);
  module.def("data_seed", data_seed_in);
  module.def("shown_names", shown_names);
  module.def("group_columns", groups_in);
  bind_showing(module);
}

}  // namespace mixwell::python
