#pragma once

#include <string>
#include <string_view>

#include "mixwell/table.hpp"

namespace mixwell::tables {

// The rows of delimited text, one at a time. With a space for the delimiter, any run of them is
// one.
class Records {
 public:
  Records(std::string_view text, char delimiter);

  // False at the end of the text.
  bool advance();

  // Goes on with this part of the rest of the text, and ends with it.
  void skip_to(std::string_view stretch);

  // From 1, counting empty rows too.
  [[nodiscard]] std::size_t number() const { return number_; }
  [[nodiscard]] std::size_t bytes_left() const { return rest_.size(); }
  [[nodiscard]] const Cells& cells() const { return cells_; }
  // How many cells there are up to the last one that is not empty.
  [[nodiscard]] std::size_t width() const { return width_; }
  // A quotation mark is out of place, or never closed, in the cell after those that were read.
  [[nodiscard]] bool is_malformed() const { return is_malformed_; }

 private:
  std::string_view take_line();
  void skip_blanks(std::string_view& line) const;
  bool take_plain(std::string_view& line);
  bool take_quoted(std::string_view& line);
  void add_cell(std::string_view text);

  std::string_view rest_;
  const char* line_feed_;  // the next one, or the end
  char delimiter_;
  std::string unquoted_;
  Cells cells_;
  std::size_t number_ = 0, width_ = 0;
  bool is_malformed_ = false;
};

// Adds a cell to comma-separated text, in quotation marks if it needs them.
void append_cell(std::string& csv, std::string_view cell);

}  // namespace mixwell::tables
