#include "stan/shards/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "io/file.hpp"
#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"
#include "stan/tables/cells.hpp"
#include "stan/tables/sheet.hpp"

namespace mixwell::shards {
namespace {

using tables::Texts;

std::string hash_of(const DataValue& value) {
  return base::pack(io::checksum(io::bytes_of(std::span(value.values)),
                                 io::checksum(io::bytes_of(std::span(value.dims)))));
}

// A shard may lack some labels, but all together may not.
void require_every_label(const tables::Declaration& declaration, const Data& data) {
  const std::size_t labels = data.at(declaration.name()).levels.size();
  for (const tables::Axis& axis : declaration.ranges) {
    const auto given = data.find(axis.name);
    const double size = given != data.end() && given->second.values.size() == 1
                            ? given->second.values[0]
                            : static_cast<double>(axis.size.value_or(labels));
    if (labels == 0 || size == static_cast<double>(labels)) continue;
    throw InputError(fmt::format(
        "the shards have {} labels, where {} runs from 1 to {}. List them all in "
        "order, with {}",
        labels, declaration.name(), size, spell::entry("levels", declaration.name(), {"..."})));
  }
}

// Such arrays are settings that were saved with every shard, and would count once for each.
void refuse_repeated_arrays(std::span<const Contents> shards) {
  std::map<std::string, Texts> repeated;
  NameSet differing;
  for (const auto& [name, array] : shards[0].arrays) repeated[array.count].push_back(name);
  for (const Contents& shard : shards) {
    for (const auto& [name, array] : shard.arrays) {
      if (array.hash != shards[0].arrays.at(name).hash) differing.insert(array.count);
    }
  }
  for (const auto& [count, names] : repeated) {
    if (shards.size() == 1 || differing.contains(count) || shards[0].rows.at(count) == 0) continue;
    throw InputError(
        fmt::format("every shard has the same {}, which would count once for each. A shard holds "
                    "only its own rows; give whatever all of them share in another file",
                    fmt::join(names, ", ")));
  }
}

void refuse_totals(std::span<const Contents> shards) {
  std::string summed;
  for (const auto& [name, array] : shards.back().arrays) {
    if (!array.last) continue;
    double sum = 0;
    for (const Contents& shard : shards) sum += shard.arrays.at(name).sum.value_or(0);
    if (!tables::is_total_of(*array.last, sum - *array.last)) return;
    summed = name;
  }
  if (summed.empty()) return;
  throw InputError(
      fmt::format("the last row of the table has the sum of {} over the rows above. Delete the "
                  "row; or, if it is an observation, move it up",
                  summed));
}

void require_counts(const lang::Program& program, const std::map<std::string, double>& totals,
                    const std::map<std::string, double>& stated) {
  for (const tables::Declaration& declaration : tables::declarations_of(program)) {
    const std::string& name = declaration.name();
    if (!totals.contains(name)) continue;
    const double total = totals.at(name);
    if (stated.contains(name) && stated.at(name) != total)
      throw InputError(fmt::format("{} is given as {}, but the shards have {} rows", name,
                                   stated.at(name), total));
    if (total < declaration.lower.value_or(0) || total > declaration.upper.value_or(total))
      throw InputError(
          fmt::format("the shards have {} rows, which is beyond the bounds of {}", total, name));
  }
}

}  // namespace

bool is_declared(const lang::Program& program, std::string_view name) {
  return std::ranges::any_of(program.data, [&](const lang::Input& input) {
    return input.declared.variable->name == name.substr(0, name.find('.'));
  });
}

Survey::Survey(const model::Shard& shard)
    : cut(shard.cut.begin(), shard.cut.end()), open(shard.open), notes(shard.notes) {
  for (const std::string& name : cut) {
    const DataValue& value = shard.data.at(name);
    levels[name] = value.levels;
    if (value.labels.size() == 2) columns[name] = value.labels[1];
  }
}

void require_one_form(std::span<const Survey> surveys, std::size_t count) {
  std::map<std::string, char> marks;
  for (std::size_t i = 0; i < surveys.size(); ++i) {
    const Survey& survey = surveys[i];
    const std::size_t number = i % count + 1;
    if (survey.cut.empty())
      throw InputError(fmt::format("shard {} holds no array of the program's data", number));
    if (survey.cut != surveys[0].cut) {
      throw InputError(fmt::format("shard {} holds {}, but shard 1 holds {}", number,
                                   fmt::join(survey.cut, ", "), fmt::join(surveys[0].cut, ", ")));
    }
    if (survey.columns != surveys[0].columns)
      throw InputError(fmt::format(
          "shards 1 and {} give a matrix different columns, or in another order", number));
    for (const auto& [column, mark] : survey.open.decimal_marks) {
      if (marks.emplace(column, mark).first->second == mark) continue;
      throw InputError(
          fmt::format("column {}: shard {} seems to have another decimal mark than those before "
                      "it. Say which it is, with {} or {}",
                      tables::in_quotes(column), number, spell::option("decimal_mark", "."),
                      spell::option("decimal_mark", ",")));
    }
  }
}

NameLists merged_levels(const lang::Program& program, std::span<const Survey> surveys,
                        const NameLists& listed) {
  std::map<std::string, std::vector<Texts>> by_variable;
  for (const Survey& survey : surveys) {
    for (const auto& [name, levels] : survey.levels) by_variable[name].push_back(levels);
  }
  NameLists merged;
  NameLists all;
  for (const auto& [name, lists] : by_variable) {
    const bool agree = std::ranges::count(lists, lists[0]) == std::ssize(lists);
    all[name] =
        agree ? lists[0] : merged[name] = tables::merged_labels(name, lists, listed.contains(name));
  }
  if (!merged.empty()) tables::refuse_unclear_sharing(tables::declarations_of(program), all);
  return merged;
}

std::map<std::string, double> merged_sizes(std::span<const Survey> surveys) {
  std::map<std::string, std::vector<double>> codes;
  for (const Survey& survey : surveys) {
    for (const auto& [size, own] : survey.open.codes)
      std::ranges::copy(own, std::back_inserter(codes[size]));
  }
  std::map<std::string, double> sizes;
  for (const auto& [name, all] : codes) {
    const std::optional<std::size_t> count = model::count_of_codes(all);
    if (!count) {
      throw InputError(fmt::format(
          "the data has no variable named {}, and the codes in the shards do not run from 1 to it "
          "without a gap. Give it with {}; or, if they are labels, say so with {}",
          name, spell::entry("set", name, {"..."}), spell::option("levels")));
    }
    sizes[name] = static_cast<double>(*count);
  }
  return sizes;
}

Contents::Contents(const lang::Program& program, const model::Shard& shard) {
  for (const tables::Declaration& declaration : tables::declarations_of(program)) {
    if (!shard.cut.contains(declaration.name())) continue;
    require_every_label(declaration, shard.data);
    const DataValue& value = shard.data.at(declaration.name());
    Array& array = arrays[declaration.name()] = {declaration.axes[0].name, hash_of(value)};
    rows[array.count] = value.dims.empty() ? 0 : static_cast<double>(value.dims[0]);
    if (value.dims.size() != 1 || value.values.empty() || !value.levels.empty()) continue;
    array.sum = std::reduce(value.values.begin(), value.values.end());
    array.last = value.values.back();
  }
  for (const auto& [name, value] : shard.data) {
    if (is_declared(program, name) && !arrays.contains(name) && !rows.contains(name))
      shared[name] = hash_of(value);
  }
  for (auto& [name, array] : arrays) hash += name + array.hash;
  hash += base::pack(shared);
}

std::map<std::string, double> require_agreement(const lang::Program& program,
                                                std::span<const Contents> contents,
                                                std::size_t count,
                                                const model::OpenQuestions& open) {
  for (std::size_t i = 1; i < contents.size(); ++i) {
    const std::size_t number = i % count + 1;
    if (contents[i].hash != contents[i % count].hash)
      throw InputError(fmt::format("two ranks found different data in shard {}", number));
    for (const auto& [name, hash] : contents[0].shared) {
      const auto theirs = contents[i].shared.find(name);
      if (theirs != contents[i].shared.end() && theirs->second == hash) continue;
      throw InputError(
          fmt::format("{} is not the same in shards 1 and {}. Give it once for all, as with {}",
                      name, number, spell::entry("set", name, {"..."})));
    }
  }
  const std::span<const Contents> shards = contents.first(count);
  std::map<std::string, double> totals;
  for (const Contents& shard : shards) {
    for (const auto& [name, rows] : shard.rows) totals[name] += rows;
  }
  require_counts(program, totals, open.stated_rows);
  // With few terms, a sum could be chance.
  constexpr double few_rows = 10;
  if (!open.is_piece) {
    refuse_repeated_arrays(shards);
  } else if (totals.begin()->second > few_rows) {
    refuse_totals(shards);
  }
  return totals;
}

}  // namespace mixwell::shards
