#include "stan/tables/records.hpp"

#include <algorithm>

#include "stan/tables/cells.hpp"

namespace mixwell::tables {

Records::Records(std::string_view text, char delimiter)
    : rest_(text),
      line_feed_(text.data() + std::min(text.find('\n'), text.size())),
      delimiter_(delimiter) {
  start_parser();
}

void Records::skip_to(std::string_view stretch) {
  rest_ = stretch;
  line_feed_ = stretch.data() + std::min(stretch.find('\n'), stretch.size());
}

// Were it lenient, a stray quotation mark would swallow the rows up to the next one.
void Records::start_parser() {
  constexpr std::size_t growth = 1 << 16;
  csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser_, delimiter_);
  csv_set_blk_size(&parser_, growth);
}

void Records::on_cell(void* text, std::size_t size, void* records) {
  Records& self = *static_cast<Records*>(records);
  if (size == 0 && self.delimiter_ == ' ') return;
  const std::string_view cell = trimmed({static_cast<const char*>(text), size});
  self.cells_.push_back(cell);
  if (!cell.empty()) self.width_ = self.cells_.size();
}

void Records::on_end(int /*terminator*/, void* records) {
  static_cast<Records*>(records)->has_ended_ = true;
}

// Python on Windows can end its lines with two carriage returns and a line feed.
std::string_view Records::take_line() {
  if (line_feed_ < rest_.data())
    line_feed_ = rest_.data() + std::min(rest_.find('\n'), rest_.size());
  std::string_view line(rest_.data(), line_feed_);
  line = line.substr(0, line.find('\r'));
  rest_.remove_prefix(line.size());
  std::size_t ending = std::min<std::size_t>(1, rest_.size());
  if (rest_.starts_with("\r\n")) ending = 2;
  if (rest_.starts_with("\r\r\n")) ending = 3;
  rest_.remove_prefix(ending);
  return line;
}

bool Records::advance() {
  if (rest_.empty()) return false;
  ++number_;
  cells_.clear();
  width_ = 0;
  has_ended_ = is_malformed_ = false;
  const auto feed = [this](std::string_view text) {
    return csv_parse(&parser_, text.data(), text.size(), on_cell, on_end, this) == text.size();
  };
  std::string_view line = take_line();
  if (trimmed(line).empty()) return true;
  while (feed(line) && feed("\n")) {
    if (has_ended_) return true;
    if (rest_.empty()) break;
    line = take_line();
  }
  is_malformed_ = true;
  csv_free(&parser_);
  start_parser();
  return true;
}

}  // namespace mixwell::tables
