#pragma once

// In a large file, a column of plain numbers is kept as numbers, in a fraction of the memory. They
// mean what their cells would have.

#include <optional>
#include <string_view>

#include "mixwell/table.hpp"

namespace mixwell::tables {

class NumberColumn {
 public:
  // Turns the cells so far into numbers, if it can. Decimals are taken only if one of those cells
  // shows that the point is their mark. A column that `may_hold_labels` takes no cell whose
  // spelling would be lost.
  static std::optional<NumberColumn> convert(TableColumn& column, bool may_hold_labels);

  [[nodiscard]] bool takes_decimals() const { return takes_decimals_; }

  // After a cell of any other kind, the column has to be read again, as text.
  void add(std::string_view cell);
  [[nodiscard]] bool has_lapsed() const { return has_lapsed_; }

 private:
  NumberColumn(TableColumn& column, bool may_hold_labels, bool takes_decimals)
      : column_(&column), may_hold_labels_(may_hold_labels), takes_decimals_(takes_decimals) {}

  [[nodiscard]] std::optional<double> number_in(std::string_view cell) const;

  TableColumn* column_;
  bool may_hold_labels_;
  bool takes_decimals_;
  bool has_lapsed_ = false;
};

}  // namespace mixwell::tables
