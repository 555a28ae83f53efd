#include "stan/tables/records.hpp"

#include <algorithm>

#include "stan/tables/cells.hpp"

namespace mixwell::tables {

Records::Records(std::string_view text, char delimiter)
    : rest_(text),
      line_feed_(text.data() + std::min(text.find('\n'), text.size())),
      delimiter_(delimiter) {}

void Records::skip_to(std::string_view stretch) {
  rest_ = stretch;
  line_feed_ = stretch.data() + std::min(stretch.find('\n'), stretch.size());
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

void Records::skip_blanks(std::string_view& line) const {
  while (!line.empty() && line[0] != delimiter_ && (line[0] == ' ' || line[0] == '\t'))
    line.remove_prefix(1);
}

// Were this lenient, a stray quotation mark would swallow the rows up to the next one.
bool Records::take_plain(std::string_view& line) {
  const char *first = line.data(), *const last = first + line.size(), *end = first;
  while (end != last && *end != delimiter_ && *end != '"') ++end;
  if (end != last && *end == '"') return false;
  line = {end, last};
  while (end != first && (end[-1] == ' ' || end[-1] == '\t')) --end;
  add_cell({first, end});
  return true;
}

// The cell may go on over more lines, and has two quotation marks for each one of its own.
bool Records::take_quoted(std::string_view& line) {
  unquoted_.clear();
  for (line.remove_prefix(1);;) {
    const std::size_t mark = line.find('"');
    unquoted_ += line.substr(0, mark);
    if (mark == std::string_view::npos) {
      if (rest_.empty()) return false;
      unquoted_ += '\n';
      line = take_line();
      continue;
    }
    line.remove_prefix(mark + 1);
    if (!line.starts_with('"')) break;
    unquoted_ += '"';
    line.remove_prefix(1);
  }
  skip_blanks(line);
  if (!line.empty() && line[0] != delimiter_) return false;
  add_cell(unquoted_);
  return true;
}

void Records::add_cell(std::string_view text) {
  if (text.empty() && delimiter_ == ' ') return;
  const std::string_view cell = trimmed(text);
  cells_.push_back(cell);
  if (!cell.empty()) width_ = cells_.size();
}

bool Records::advance() {
  if (rest_.empty()) return false;
  ++number_;
  cells_.clear();
  width_ = 0;
  is_malformed_ = false;
  std::string_view line = take_line();
  if (trimmed(line).empty()) return true;
  for (;; line.remove_prefix(1)) {
    skip_blanks(line);
    is_malformed_ = !(line.starts_with('"') ? take_quoted(line) : take_plain(line));
    if (is_malformed_ || line.empty()) return true;
  }
}

void append_cell(std::string& csv, std::string_view cell) {
  if (cell.find_first_of(",\"\r\n") == std::string_view::npos) {
    csv += cell;
    return;
  }
  csv += '"';
  for (const char c : cell) csv.append(c == '"' ? 2 : 1, c);
  csv += '"';
}

}  // namespace mixwell::tables
