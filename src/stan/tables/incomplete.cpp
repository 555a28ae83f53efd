#include "stan/tables/incomplete.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <variant>

#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"
#include "stan/tables/cells.hpp"
#include "stan/tables/keys.hpp"
#include "stan/tables/numbers.hpp"

namespace mixwell::tables {
namespace {

// Tables whose rows go together, since they supply arrays of one length.
struct Rows {
  std::set<const Sheet*> sheets;
  NameSet axes;
};

std::vector<Rows> rows_of(std::span<const Match> matches) {
  std::vector<Rows> all;
  for (const Match& match : matches) {
    if (match.declaration->axes.empty()) continue;
    const std::string& axis = match.declaration->axes[0].name;
    Rows joined{{&match.sheet()}, {axis}};
    for (Rows& rows : all) {
      if (!rows.sheets.contains(&match.sheet()) && !rows.axes.contains(axis)) continue;
      joined.sheets.insert(rows.sheets.begin(), rows.sheets.end());
      joined.axes.merge(std::exchange(rows, {}).axes);
    }
    std::erase_if(all, [](const Rows& rows) { return rows.sheets.empty(); });
    all.push_back(std::move(joined));
  }
  return all;
}

// A word such as NA is a label where the user lists it as one, or a table of groups does.
std::set<std::string> stated_labels(std::span<const Match> matches, const DataSources& sources) {
  std::set<std::string> labels;
  const auto add = [&](const Texts& more) { labels.insert(more.begin(), more.end()); };
  for (const auto& [name, levels] : sources.levels) add(levels);
  for (const Match& match : matches) {
    if (!match.declaration->is_int() || match.declaration->axes.empty()) continue;
    add(match.columns[0].content->levels);
    const bool is_listed = sources.levels.contains(match.declaration->name());
    if (const std::optional<Column> key = key_of(match, matches, is_listed)) add(keys_in(*key));
  }
  return labels;
}

class IncompleteSearch {
 public:
  IncompleteSearch(std::span<const Declaration> declarations, std::span<const Match> matches,
                   const DataSources& sources)
      : declarations_(declarations),
        matches_(matches),
        sources_(sources),
        labels_(stated_labels(matches, sources)) {}

  // Empty if there are none.
  [[nodiscard]] std::vector<bool> incomplete(const Rows& rows) const {
    std::vector<bool> marks;
    for (const Match& match : matches_) {
      const Declaration& declaration = *match.declaration;
      if (!rows.sheets.contains(&match.sheet()) || declaration.axes.empty() ||
          sources_.may_be_missing.contains(declaration.name()))
        continue;
      for (const Column& column : match.columns) {
        const bool has_labels = starts_with_text(column);
        for (std::size_t row = 0; row < column.sheet->rows(); ++row) {
          if (has_labels ? !is_missing((*column.cells())[row]) : !lacks_number(column, row))
            continue;
          if (declaration.is_int() && labels_.contains(column.text(row))) continue;
          if (marks.empty()) require_freedom(rows, column, row);
          marks.resize(column.sheet->rows());
          marks[row] = true;
        }
      }
    }
    return marks;
  }

 private:
  // Why the rows must keep their positions, if this variable needs that.
  [[nodiscard]] std::optional<std::string> obstacle(const Declaration& declaration,
                                                    const Rows& rows) const {
    const auto is_ours = [&](const Axis& axis) { return rows.axes.contains(axis.name); };
    const std::string& name = declaration.name();
    if (rows.axes.contains(name)) return {};
    const std::span axes(declaration.axes);
    const bool runs_along = !axes.empty() && is_ours(axes[0]);
    if (const auto given = sources_.values.find(name); runs_along && given != sources_.values.end())
      return fmt::format("{} has an entry for it in {}", name, given->second.origin);
    if (!axes.empty() && std::ranges::any_of(axes.subspan(1), is_ours))
      return name + " has a column for it";
    // The program may index with it out of sight, in a function or through a local variable.
    const bool may_index = declaration.is_int() && !axes.empty() && !runs_along &&
                           declaration.ranges.empty() && declaration.lower.value_or(1) >= 1;
    if (may_index || std::ranges::any_of(declaration.ranges, is_ours))
      return fmt::format("{} {} to the rows of this table", name,
                         may_index ? "may refer" : "refers");
    return {};
  }

  void require_freedom(const Rows& rows, const Column& column, std::size_t row) const {
    const auto refuse = [&](const std::string& reason) {
      column.fail(row,
                  fmt::format("the value is missing, but {} cannot leave the row out, since "
                              "{}. Fill it in, or make it an unknown with {}",
                              spell::option("drop_incomplete"), reason, spell::option("missing")));
    };
    for (const Declaration& declaration : declarations_) {
      if (const std::optional<std::string> reason = obstacle(declaration, rows)) refuse(*reason);
    }
    for (const Sheet* sheet : rows.sheets) {
      if (sheet->rows() != column.sheet->rows())
        refuse(sheet->origin + " goes with this table and has another number of rows");
    }
  }

  std::span<const Declaration> declarations_;
  std::span<const Match> matches_;
  const DataSources& sources_;
  std::set<std::string> labels_;
};

template <class Values>
Values without(const Values& values, const std::vector<bool>& marks) {
  Values kept;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!marks[row]) kept.push_back(values[row]);
  }
  return kept;
}

Dropped drop(Sheet& sheet, const std::vector<bool>& marks) {
  Dropped dropped{&sheet, {}};
  std::vector<std::uint32_t> kept;
  for (std::size_t row = 0; row < marks.size(); ++row) {
    if (marks[row]) {
      dropped.numbers.push_back(sheet.number_of(row));
    } else {
      kept.push_back(static_cast<std::uint32_t>(sheet.number_of(row)));
    }
  }
  if (kept.empty()) throw InputError(sheet.origin + ": every row lacks a value, so none is left");
  sheet.row_numbers = std::move(kept);
  for (TableColumn& column : sheet.columns)
    std::visit([&](auto& values) { values = without(values, marks); }, column.values);
  return dropped;
}

}  // namespace

std::string Dropped::note() const {
  constexpr std::size_t most_listed = 5;
  const auto listed = std::span(numbers).first(std::min(most_listed, numbers.size()));
  const bool is_one = numbers.size() == 1;
  return fmt::format("{}: {} of {} rows {} incomplete, and left out ({} {}{}).", sheet->origin,
                     numbers.size(), sheet->rows() + numbers.size(), is_one ? "is" : "are",
                     is_one ? "row" : "rows", fmt::join(listed, ", "),
                     listed.size() < numbers.size() ? ", ..." : "");
}

std::vector<Dropped> drop_incomplete_rows(std::span<Sheet> sheets,
                                          std::span<const Declaration> declarations,
                                          std::span<const Match> matches,
                                          const DataSources& sources) {
  const IncompleteSearch search(declarations, matches, sources);
  std::vector<Dropped> dropped;
  for (const Rows& rows : rows_of(matches)) {
    const std::vector<bool> marks = search.incomplete(rows);
    for (Sheet& sheet : sheets) {
      if (!marks.empty() && rows.sheets.contains(&sheet)) dropped.push_back(drop(sheet, marks));
    }
  }
  return dropped;
}

}  // namespace mixwell::tables
