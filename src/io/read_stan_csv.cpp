#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <limits>

#include "base/text.hpp"
#include "io/file.hpp"
#include "io/stan_csv.hpp"

namespace mixwell::io {
namespace {

constexpr std::size_t read_block_size = 1 << 16;
constexpr auto npos = std::string_view::npos;

std::string_view unquoted(std::string_view cell) {
  cell = base::trim(cell);
  const bool is_quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
  return is_quoted ? base::trim(cell.substr(1, cell.size() - 2)) : cell;
}

// Spreadsheets pad every row to the widest, and quote what they please.
std::string_view without_padding(std::string_view line, const char* padding = ",; \t\r") {
  return line.substr(0, line.find_last_not_of(padding) + 1);
}

}  // namespace

CsvReader::CsvReader(const std::filesystem::path& path) : origin_(path.string()) {
  source_ = [file = std::make_shared<File>(path, File::Use::read)](std::span<char> bytes) {
    return file->read_some(bytes);
  };
  read_more();
  read_head();
}

CsvReader::CsvReader(std::string text, std::string origin)
    : origin_(std::move(origin)), buffer_(std::move(text)), end_(buffer_.size()) {
  read_head();
}

void CsvReader::read_head() {
  const std::string_view opening(buffer_.data(), end_);
  const bool has_bare_returns = opening.find('\n') == npos && opening.find('\r') < end_ - 1;
  if (has_bare_returns || opening.substr(0, 64).find('\0') != npos) {
    while (read_more()) continue;
    buffer_ = base::as_utf8(buffer_.substr(0, end_), origin_);
    if (buffer_.find('\n') == npos) std::ranges::replace(buffer_, '\r', '\n');
    end_ = buffer_.size();
    is_recoded_ = true;
  }
  start_ = end_ - base::without_byte_order_mark({buffer_.data(), end_}).size();
  std::string_view line;
  if (!next_line(line)) return;
  head_size_ = dropped_ + (line.data() - buffer_.data());
  if (count_setting("mixwell_format", 1) > 1)
    fail("a later mixwell wrote this; upgrade to read it");
  if (auto own = settings.extract("mixwell_method")) settings["method"] = own.mapped();
  read_names(line);
  row.resize(names.size());
  warmup_left_ = warmup_rows();
  order = RowOrder(std::clamp<std::size_t>(count_setting("mixwell_walkers", 1), 1, max_walkers),
                   count_setting("mixwell_grouped_rows", 0));
}

bool CsvReader::read_more() {
  if (!source_) return false;
  if (start_ > 0) std::copy(&buffer_[start_], &buffer_[end_], buffer_.data());
  dropped_ += start_;
  end_ -= std::exchange(start_, 0);
  buffer_.resize(std::max(buffer_.size(), 2 * end_ + read_block_size));
  const std::size_t count = source_(std::span(buffer_).subspan(end_));
  end_ += count;
  if (count == 0) source_ = nullptr;
  return count > 0;
}

bool CsvReader::next_line(std::string_view& line) {
  while (true) {
    const std::string_view unread(&buffer_[start_], end_ - start_);
    const std::size_t length = unread.find('\n');
    if (length == npos && source_) {
      read_more();
      continue;
    }
    // A sampler ends every line, so the last number of one without an end may be cut short.
    if (unread.empty() || (length == npos && is_unfinished())) return false;
    line = unread.substr(0, length);
    start_ += std::min(line.size() + 1, unread.size());
    ++line_number_;
    if (without_padding(line, "\",; \t\r").empty()) continue;
    if (!is_comment(base::trim(line))) return true;
    read_comment(line);
  }
}

bool CsvReader::next() {
  std::string_view line;
  if (names.empty() || !next_line(line)) return false;
  if (!read_plain_row(line)) read_row(line);
  if (std::exchange(is_in_adaptation_, false))
    std::ranges::move(details_, std::back_inserter(report.adaptation));
  details_.clear();
  is_warmup = warmup_read_ < warmup_left_;
  index = is_warmup ? warmup_read_++ : order.next();
  if (!is_warmup) ++report.draws;
  return true;
}

bool CsvReader::is_unfinished() const {
  const auto method = settings.find("method");
  const bool is_ours = settings.contains("mixwell_format");
  return !has_ending_ && (is_ours || (settings.contains("num_samples") &&
                                      method != settings.end() && method->second == "sample"));
}

// A row that a spreadsheet has begun with #N/A or the like must not pass for a comment.
bool CsvReader::is_comment(std::string_view line) const {
  if (line.starts_with('"')) line.remove_prefix(1);
  if (!line.starts_with('#')) return false;
  if (line.starts_with("# ") || names.empty()) return true;
  const std::size_t cells = std::ranges::count(line, separator_) + 1;
  return cells != names.size() || without_padding(base::take_until(line, separator_), "\"") == "#";
}

void CsvReader::read_comment(std::string_view line) {
  std::string_view comment = base::trim(without_padding(line.substr(line.find('#') + 1)));
  if (base::trim(line).starts_with('"')) comment = without_padding(comment, "\",; \t");
  const auto seconds = [&] {
    const std::string_view number = base::trim(comment.substr(0, comment.find("seconds")));
    return base::parse_number<double>(number.substr(number.rfind(' ') + 1)).value_or(0);
  };
  if (comment.ends_with("seconds (Warm-up)")) {
    report.warmup_seconds = seconds();
    has_ending_ = true;
  } else if (comment.ends_with("seconds (Sampling)")) {
    report.sampling_seconds = seconds();
  }
  if (comment.empty() || has_ending_ || comment == diagnostic_hint) return;
  if (is_in_adaptation_) report.adaptation.emplace_back(comment);
  if (comment.starts_with("Adaptation terminated")) {
    is_in_adaptation_ = true;
    warmup_left_ = report.draws = 0;
    order = RowOrder(order.walkers(), order.grouped_rows());
  } else if (comment.find('=') != npos) {
    if (!names.empty() && !is_in_adaptation_) details_.emplace_back(comment);
    const std::string_view key = base::trim(base::take_until(comment, '='));
    settings.emplace(key, base::trim(comment.substr(0, comment.find("(Default)"))));
  }
}

void CsvReader::read_names(std::string_view line) {
  if (line.find('\0') != npos || without_padding(line).find('\r') != npos) {
    fail("this is not a line of text; save the file as CSV in UTF-8, with usual line ends");
  }
  line = without_padding(line);
  if (const std::size_t first = line.find_first_of(",;\t"); first != npos) separator_ = line[first];
  while (!line.empty()) {
    const std::string_view name = unquoted(base::take_until(line, separator_));
    if (name.empty() || base::parse_number<double>(name)) {
      fail(fmt::format("column {} has no name; the first row must name the columns",
                       names.size() + 1));
    }
    names.emplace_back(name);
  }
  std::vector<std::string_view> sorted(names.begin(), names.end());
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    fail(fmt::format("two columns are named '{:.40}'", *twice));
  }
}

bool CsvReader::read_plain_row(std::string_view line) {
  if (separator_ != ',') return false;
  if (line.ends_with('\r')) line.remove_suffix(1);
  const char* place = line.data();
  const char* const end = place + line.size();
  for (double& value : row) {
    const auto [stop, error] = std::from_chars(place, end, value);
    if (error != std::errc{}) return false;
    if (stop == end) return &value == &row.back();
    if (*stop != ',') return false;
    place = stop + 1;
  }
  return false;
}

void CsvReader::read_row(std::string_view line) {
  const std::size_t cells = std::ranges::count(line, separator_) + 1;
  const std::size_t filled = std::ranges::count(without_padding(line), separator_) + 1;
  if (names.size() == 1 && filled > 1) {
    fail(
        fmt::format("this row has {} values, but '{:.40}' names only one column. The names must "
                    "come first, so remove any title; and numbers need decimal points",
                    filled, names[0]));
  }
  if (cells < names.size() || filled > names.size()) {
    fail(
        fmt::format("this row has {} values, for {} column names; Stan CSV separates values with "
                    "commas and has decimal points",
                    filled, names.size()));
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    row[i] = read_cell(unquoted(base::take_until(line, separator_)), names[i]);
  }
}

// With both marks in a file, one of them may be grouping thousands.
double CsvReader::read_cell(std::string_view cell, const std::string& name) {
  if (cell.empty()) fail(fmt::format("the cell in column '{:.40}' is empty", name));
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  const std::optional<double> value = base::parse_number<double>(text);
  if (!value) {
    fail(fmt::format("'{:.40}' in column '{:.40}' is not a number; Stan CSV holds plain numbers",
                     cell, name));
  }
  const std::size_t mark = cell.find_first_of(".,");
  if (mark != npos && std::exchange(mark_, cell[mark]) == (cell[mark] == '.' ? ',' : '.')) {
    fail(
        fmt::format("'{:.40}' in column '{:.40}' has another decimal mark than earlier numbers; "
                    "save the file with decimal points, and without grouping digits",
                    cell, name));
  }
  return *value;
}

std::size_t CsvReader::count_setting(std::string_view key, std::size_t otherwise) const {
  const auto found = settings.find(key);
  return found == settings.end()
             ? otherwise
             : base::parse_number<std::size_t>(found->second).value_or(otherwise);
}

// At most; a comment may end them sooner.
std::size_t CsvReader::warmup_rows() const {
  const auto says = [&](std::string_view key, std::string_view value) {
    const auto found = settings.find(key);
    return found != settings.end() && found->second == value;
  };
  // CmdStan's ADVI writes its mean before its draws.
  if (says("method", "variational")) return 1;
  if (!says("save_warmup", "true") && !says("save_warmup", "1")) return 0;
  if (settings.contains("mixwell_format")) return std::numeric_limits<std::size_t>::max();
  if (says("algorithm", "fixed_param")) return 0;
  const std::size_t thin = std::max<std::size_t>(1, count_setting("thin", 1));
  return (count_setting("num_warmup", 0) + thin - 1) / thin;
}

void CsvReader::fail(std::string_view problem) const {
  throw InputError(fmt::format("{}:{}: {}", origin_, line_number_, problem));
}

}  // namespace mixwell::io
