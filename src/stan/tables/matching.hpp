#pragma once

// Which columns go to which variables.

#include <span>
#include <string_view>
#include <vector>

#include "stan/tables/declarations.hpp"
#include "stan/tables/sheet.hpp"

namespace mixwell::tables {

struct Match {
  const Declaration* declaration;
  // Of one sheet; several for a matrix.
  std::vector<Column> columns;

  [[nodiscard]] const Sheet& sheet() const { return *columns[0].sheet; }
};

class Matcher {
 public:
  Matcher(std::span<const Declaration> declarations, const NameLists& chosen);

  // Whether a column of this name could go to some variable, or to some int variable.
  [[nodiscard]] bool wants(std::string_view column) const { return all_.has(column); }
  [[nodiscard]] bool wants_as_int(std::string_view column) const { return of_ints_.has(column); }

  // For the variables that have columns. Throws InputError where there is more than one way.
  [[nodiscard]] std::vector<Match> match(std::span<const Sheet> sheets, const Data& given) const;

 private:
  struct Names {
    NameSet plain, matrices;  // folded

    [[nodiscard]] bool has(std::string_view column) const;
  };

  [[nodiscard]] std::vector<Column> named(std::span<const Column> columns, std::string_view name,
                                          bool is_chosen) const;
  [[nodiscard]] std::vector<Column> numbered(const Sheet& sheet, const std::string& stem) const;
  [[nodiscard]] std::vector<Column> listed(const Sheet& sheet,
                                           const std::vector<std::string>& items) const;
  [[nodiscard]] std::vector<Match> candidates(const Declaration& declaration,
                                              std::span<const Sheet> sheets) const;
  [[nodiscard]] bool belongs_to_an_array(std::string_view column) const;

  std::span<const Declaration> declarations_;
  const NameLists& chosen_;
  Names all_, of_ints_;
};

// The sheet whose rows are the positions of an axis; null if there is none.
const Sheet* sheet_along(const Axis& axis, std::span<const Match> matches);

// "Its columns are ...", for each.
std::string list_columns(std::span<const Sheet> sheets);

}  // namespace mixwell::tables
