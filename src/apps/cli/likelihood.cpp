#include <fmt/format.h>

#include "apps/cli/estimation.hpp"
#include "mixwell/analyses.hpp"
#include "mixwell/error.hpp"
#include "mixwell/runs.hpp"

namespace mixwell::cli {
namespace {

using Column = LikelihoodTable::Column;

struct LikelihoodArguments {
  ModelArguments inputs;
  std::vector<std::string> at, grid, observed;
  bool is_pointwise = false, is_json = false, is_csv = false;
};

template <class Number>
Number number_in(const std::string& text, const std::string& option) {
  if (const std::optional<Number> number = parse_number<Number>(text)) return *number;
  throw InputError(fmt::format("in '{}', '{}' is not {}", option, text,
                               std::is_integral_v<Number> ? "a whole number" : "a number"));
}

Draws from_assignments(const StanModel& model, const std::string& text) {
  Draws row{{}, {{}}};
  for (const std::string& assignment : split(text, ',')) {
    const std::vector<std::string> sides = split(assignment, '=');
    if (sides.size() != 2) throw InputError(fmt::format("'{}' is not NAME=VALUE", assignment));
    const std::string column = parameter_column(model, sides[0]);
    if (row.has(column)) throw InputError(fmt::format("'{}' gives {} twice", text, sides[0]));
    row.names.push_back(column);
    row.chains[0].push_back(number_in<double>(sides[1], text));
  }
  return row;
}

// Empty for assignments, which need the model.
std::optional<Draws> read_candidates(const std::string& source) {
  if (source.find('=') != std::string::npos && !std::filesystem::exists(source))
    return std::nullopt;
  return source.ends_with(".json") ? row_of(read_json_data(source)) : read_draws({source});
}

GridAxis read_axis(const StanModel& model, const std::string& text) {
  const std::vector<std::string> sides = split(text, '=');
  const std::vector<std::string> range = split(sides.back(), ':');
  if (sides.size() != 2 || range.size() < 2 || range.size() > 3) {
    throw InputError(fmt::format("'{}' is not NAME=FIRST:LAST or NAME=FIRST:LAST:COUNT", text));
  }
  GridAxis axis{parameter_column(model, sides[0]), number_in<double>(range[0], text),
                number_in<double>(range[1], text)};
  if (range.size() == 3) axis.count = number_in<std::size_t>(range[2], text);
  return axis;
}

void print_csv(const std::vector<Column>& table) {
  for (const Column& column : table) {
    fmt::print("{}{}", column.name, &column == &table.back() ? '\n' : ',');
  }
  for (std::size_t row = 0; row < table[0].values.size(); ++row) {
    for (const Column& column : table) {
      fmt::print("{}{}", column.values[row], &column == &table.back() ? '\n' : ',');
    }
  }
}

Exit run_likelihood(const LikelihoodArguments& arguments) {
  std::vector<std::optional<Draws>> stored;
  // Random transformed data must be those that any draws were fitted to.
  std::uint64_t seed = 0;
  for (const std::string& at : arguments.at) {
    if (stored.emplace_back(read_candidates(at)) && seed == 0)
      seed = data_seed_of(*stored.back()).value_or(0);
  }
  const auto model = arguments.inputs.compile({.jacobian = false, .seed = seed});
  LikelihoodOptions options{.pointwise = arguments.is_pointwise,
                            .observed = split_lists(arguments.observed)};
  for (const std::string& text : arguments.grid) options.grid.push_back(read_axis(*model, text));
  for (std::size_t k = 0; k < stored.size(); ++k)
    options.at.push_back(stored[k] ? std::move(*stored[k])
                                   : from_assignments(*model, arguments.at[k]));
  const LikelihoodTable table = tabulate_likelihood(*model, options);
  if (!table.note.empty()) fmt::print(stderr, "{}\n", table.note);
  if (arguments.is_json) {
    Json json = Json::object();
    for (const Column& column : table.columns) json.add(column.name, column.values);
    print_json(json);
  } else if (arguments.is_csv) {
    print_csv(table.columns);
  } else {
    fmt::print("{}", table.report());
  }
  return Exit::done;
}

}  // namespace

Command likelihood_command() {
  const auto arguments = std::make_shared<LikelihoodArguments>();
  return {
      .name = "likelihood",
      .summary = "Print the likelihood and the posterior at given values, or over a grid",
      .examples = {"mixwell likelihood model.stan data.json --at mu=0,sigma=1 --at mu=1,sigma=2",
                   "mixwell likelihood model.stan data.json --grid mu=-1:1:21 --at sigma=1"},
      .options =
          {
              arguments->inputs.model_option(),
              arguments->inputs.data_option(),
              arguments->inputs.include_option(),
              {"--at", &arguments->at,
               "A candidate, as NAME=VALUE,... or a JSON file; or a CSV file of many", "VALUES"},
              {"--grid", &arguments->grid, "Vary a parameter (default count: 11)",
               "NAME=FIRST:LAST[:COUNT]"},
              {"--pointwise", &arguments->is_pointwise, "Add each observation's contribution"},
              observed_option(arguments->observed),
              {"--json", &arguments->is_json, "Print the columns as JSON"},
              {"--csv", &arguments->is_csv, "Print them as CSV"},
          },
      .run = [arguments] { return run_likelihood(*arguments); },
  };
}

}  // namespace mixwell::cli
