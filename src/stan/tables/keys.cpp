#include "stan/tables/keys.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"
#include "stan/tables/cells.hpp"
#include "stan/tables/codes.hpp"

namespace mixwell::tables {
namespace {

bool counts_its_rows(const Column& column, std::size_t first) {
  for (std::size_t row = 0; row < column.sheet->rows(); ++row) {
    if (base::parse_number<double>(column.text(row)) != static_cast<double>(first + row))
      return false;
  }
  return true;
}

std::set<std::string> entries_of(const Match& match) {
  std::set<std::string> entries;
  for (const Column& column : match.columns) {
    for (const std::string& label : Factor(column).labels) {
      if (!is_missing(label)) entries.insert(label);
    }
  }
  return entries;
}

class KeySearch {
 public:
  KeySearch(const Match& match, std::span<const Match> matches, bool is_listed)
      : match_(match),
        matches_(matches),
        is_labelled_(is_listed || starts_with_text(match.columns[0])) {}

  std::optional<Column> run() {
    const Declaration& declaration = *match_.declaration;
    for (const Axis& axis : declaration.ranges) {
      const Sheet* sheet = sheet_along(axis, matches_);
      if (const std::optional<Column> key = sheet != nullptr ? key_in(*sheet, true) : std::nullopt)
        return key;
    }
    if (!declaration.ranges.empty()) return {};
    // The program may index with it out of sight, in a function or through a local variable.
    std::set<const Sheet*> seen{&match_.sheet()};
    for (const Match& other : matches_) {
      const std::vector<Axis>& axes = other.declaration->axes;
      if (axes.empty() || axes[0].name == declaration.axes[0].name ||
          !seen.insert(&other.sheet()).second)
        continue;
      if (const std::optional<Column> key = key_in(other.sheet(), false)) return key;
    }
    return {};
  }

 private:
  [[nodiscard]] bool is_namesake(const Column& column) const {
    const std::string name = folded(column.content->name);
    return column.sheet != &match_.sheet() && (name == folded(match_.columns[0].content->name) ||
                                               name == folded(match_.declaration->name()));
  }

  [[nodiscard]] bool is_taken(const Column& column) const {
    return std::ranges::any_of(matches_, [&](const Match& other) {
      return std::ranges::count(other.columns, column) > 0;
    });
  }

  bool could_be_key(const Column& column) {
    if (column.content->name.empty() && (counts_its_rows(column, 0) || counts_its_rows(column, 1)))
      return false;
    const Texts names = row_names_in(column);
    if (names.empty()) return false;
    if (!entries_) entries_ = entries_of(match_);
    return std::ranges::includes(std::set(names.begin(), names.end()), *entries_);
  }

  // `holds_groups` is false if nothing in the program says that the table does.
  std::optional<Column> key_in(const Sheet& sheet, bool holds_groups) {
    std::vector<Column> keys = columns_of(sheet);
    const auto namesake =
        std::ranges::find_if(keys, [this](const Column& column) { return is_namesake(column); });
    if (namesake != keys.end() && holds_groups) {
      const bool are_positions =
          !is_labelled_ && (starts_with_text(*namesake) || counts_its_rows(*namesake, 1));
      return are_positions ? std::nullopt : std::optional(*namesake);
    }
    if (namesake != keys.end()) {
      keys = {*namesake};
    } else if (!holds_groups && !is_labelled_) {
      return {};
    }
    std::erase_if(keys, [&](const Column& column) {
      const bool is_measured = is_taken(column) && !(holds_groups && starts_with_text(column));
      return is_measured || (!is_labelled_ && counts_its_rows(column, 1)) || !could_be_key(column);
    });
    if (keys.size() > 1) std::erase(keys, match_.columns[0]);
    if (keys.empty()) return {};
    if (keys.size() == 1 && is_labelled_) return keys[0];
    const std::string& name = match_.declaration->name();
    if (keys.size() == 1) {
      throw InputError(fmt::format(
          "{}: the numbers of {} could be looked up here, or could count this table's rows. To "
          "look them up, say {}; to count, sort the table by this column, or delete it",
          keys[0].place(), name, spell::entry("levels", name)));
    }
    throw InputError(
        fmt::format("{}: either {} or {} could say which {} a row is about. Name the right one {}",
                    sheet.origin, in_quotes(keys[0].content->name),
                    in_quotes(keys[1].content->name), name, in_quotes(name)));
  }

  const Match& match_;
  std::span<const Match> matches_;
  bool is_labelled_;
  std::optional<std::set<std::string>> entries_;
};

}  // namespace

std::optional<Column> key_of(const Match& match, std::span<const Match> matches, bool is_listed) {
  return KeySearch(match, matches, is_listed).run();
}

Texts keys_in(const Column& key) {
  const Factor factor(key);
  for (std::size_t row = 0; row < factor.entries.size(); ++row) {
    const std::size_t label = factor.entries[row];
    if (factor.labels[label].empty())
      key.fail(row, "the cell is empty, but each group needs a label");
    if (!is_utf8(factor.labels[label])) factor.fail(label, "cannot be read");
    if (label == row) continue;
    key.fail(row, in_quotes(factor.labels[label]) + " has a row already, but each group takes one");
  }
  return factor.labels;
}

}  // namespace mixwell::tables
