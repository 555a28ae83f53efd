#pragma once

#include <csv.h>

#include <string_view>

#include "mixwell/table.hpp"

namespace mixwell::tables {

// The rows of delimited text, one at a time. With a space for the delimiter, any run of them is
// one.
class Records {
 public:
  Records(std::string_view text, char delimiter);
  Records(const Records&) = delete;
  Records& operator=(const Records&) = delete;
  ~Records() { csv_free(&parser_); }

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
  static void on_cell(void* text, std::size_t size, void* records);
  static void on_end(int terminator, void* records);
  void start_parser();
  std::string_view take_line();

  std::string_view rest_;
  const char* line_feed_;  // the next one, or the end
  char delimiter_;
  csv_parser parser_{};
  Cells cells_;
  std::size_t number_ = 0, width_ = 0;
  bool has_ended_ = false, is_malformed_ = false;
};

}  // namespace mixwell::tables
