#include "stan/design/frame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/extended.hpp"
#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"
#include "mixwell/text.hpp"
#include "stan/tables/cells.hpp"
#include "stan/tables/labelled.hpp"
#include "stan/tables/numbers.hpp"

namespace mixwell::design {
namespace {

using tables::Column;
using tables::in_quotes;

Texts headers_of(const tables::Sheet& sheet) {
  Texts headers;
  for (const TableColumn& column : sheet.columns) headers.push_back(column.name);
  return headers;
}

bool makes_factor(const Node& node) {
  return node.is_call("factor") || node.is_call("as.factor") || node.is_call("relevel");
}

std::string label_in(const Node& node) {
  if (node.kind == Node::Kind::text || node.kind == Node::Kind::number) return node.text;
  if (node.is_operation("-", 1) && node.operands[0].kind == Node::Kind::number)
    return spelled(node);
  fail(node, "expected a label, in quotation marks");
}

Texts labels_listed_in(const Node& list) {
  if (!list.is_call("c")) fail(list, R"(expected a list of labels, such as c("low", "high"))");
  Texts labels;
  for (const Node& item : list.operands) labels.push_back(label_in(item));
  return labels;
}

void move_to_front(Factor& factor, const Node& reference) {
  const std::string label = label_in(reference);
  const auto found = std::ranges::find(factor.levels, label);
  if (found == factor.levels.end()) {
    fail(reference, fmt::format("{} has no level {}", factor.shown, in_quotes(label)),
         fmt::format("Its levels are {}.", listing(factor.levels)));
  }
  const auto place = static_cast<std::int32_t>(found - factor.levels.begin());
  std::rotate(factor.levels.begin(), found, found + 1);
  for (std::int32_t& code : factor.codes) code = code == place ? 0 : code + (code < place ? 1 : 0);
}

// Text may be a number gone wrong, and a date is seldom meant as a label.
void refuse_doubtful_text(const tables::Factor& found, const std::string& name) {
  const bool has_numbers = std::ranges::any_of(found.labels, tables::is_number);
  for (std::size_t k = 0; k < found.labels.size(); ++k) {
    const std::string& label = found.labels[k];
    if (tables::is_missing(label) || tables::is_number(label)) continue;
    const bool is_share =
        label.ends_with('%') && tables::is_number(label.substr(0, label.size() - 1));
    if (!has_numbers && !is_share && !tables::is_date(label)) continue;
    found.fail(k, fmt::format("is {}. Give plain numbers; or, if the column holds labels, say so "
                              "with {}",
                              is_share      ? "a percentage"
                              : has_numbers ? "text in a column with numbers"
                                            : "a date",
                              spell::entry("levels", name)));
  }
}

}  // namespace

Frame::Frame(const tables::Sheet& sheet, FrameOptions options)
    : blocks(headers_of(sheet), options.reserved), sheet_(sheet), options_(std::move(options)) {
  for (const Column& column : columns_of(sheet))
    by_folded_name_.emplace(tables::folded(column.content->name), column);
}

Column Frame::column_of(const Node& name) const {
  const auto [first, last] = by_folded_name_.equal_range(tables::folded(name.text));
  std::vector<Column> alike;
  std::vector<Column> exact;
  for (auto entry = first; entry != last; ++entry)
    (entry->second.content->name == name.text ? exact : alike).push_back(entry->second);
  const std::vector<Column>& found = exact.empty() ? alike : exact;
  if (found.size() == 1) return found[0];
  if (!found.empty()) {
    fail(name, fmt::format("{} has several columns named {}", sheet_.origin, in_quotes(name.text)),
         "Rename one.");
  }
  const Texts headers = headers_of(sheet_);
  const std::string suggestion = suggest(name.text, {headers.begin(), headers.end()});
  const bool is_garbled = !std::ranges::all_of(headers, tables::is_utf8);
  fail(name, fmt::format("{} has no column {}", sheet_.origin, in_quotes(name.text)),
       is_garbled           ? tables::encoding_advice() + '.'
       : suggestion.empty() ? fmt::format("Its columns are {}.", listing(headers))
                            : suggestion);
}

const Texts* Frame::listed_levels(const Column& column) const {
  for (const auto& [name, levels] : options_.levels) {
    if (name == column.content->name) return &levels;
  }
  return nullptr;
}

void Frame::choose_rows(std::span<const Node* const> columns, bool may_drop) {
  std::vector<bool> is_incomplete(sheet_.rows());
  std::set<const TableColumn*> seen;
  for (const Node* name : columns) {
    const Column column = column_of(*name);
    if (!seen.insert(column.content).second) continue;
    const bool has_text = starts_with_text(column);
    const Texts* listed = listed_levels(column);
    const Texts& labels = listed != nullptr ? *listed : column.content->levels;
    for (std::size_t row = 0; row < sheet_.rows(); ++row) {
      if (has_text ? !tables::is_missing((*column.cells())[row]) : !lacks_number(column, row))
        continue;
      if (std::ranges::count(labels, column.text(row)) > 0) continue;
      is_incomplete[row] = true;
      if (may_drop) continue;
      column.fail(row, "the value is missing. Fill it in, or leave out every such row with " +
                           spell::option("drop_incomplete"));
    }
  }
  for (std::size_t row = 0; row < sheet_.rows(); ++row) {
    if (!is_incomplete[row]) rows_.push_back(row);
  }
  if (rows_.empty()) throw InputError(sheet_.origin + ": it has no complete rows");
}

bool Frame::is_factor(const Node& node) const {
  if (node.kind != Node::Kind::name) return makes_factor(node);
  const Column column = column_of(node);
  return listed_levels(column) != nullptr || !column.content->levels.empty() ||
         starts_with_text(column);
}

const Node& Frame::name_within(const Node& node) {
  const Node* inner = &node;
  while (makes_factor(*inner)) inner = arguments_of(*inner, {"x", "levels", "ref"})[0];
  if (inner->kind != Node::Kind::name) fail(*inner, "expected the name of a column of labels");
  return *inner;
}

Factor Frame::labels_of_column(const Node& name, std::optional<Texts> listed, bool is_stated,
                               bool keeps_unused) {
  const Column column = column_of(name);
  const std::string& header = column.content->name;
  const Texts* by_option = listed_levels(column);
  if (!listed && by_option != nullptr && !by_option->empty()) listed = *by_option;
  bool has_order = listed.has_value();
  if (!listed && !column.content->levels.empty()) {
    listed = column.content->levels;
    // A data frame sorts the categories to which nobody gave an order.
    has_order = !std::ranges::is_sorted(*listed);
    std::ranges::transform(*listed, listed->begin(), tables::tidied);
  }
  const tables::Factor found(column);
  const bool is_doubted = !listed && by_option == nullptr;
  if (is_doubted && !is_stated) refuse_doubtful_text(found, header);
  std::set<std::string> present;
  std::vector<bool> occurs(found.labels.size());
  for (const std::size_t row : rows_) occurs[found.entries[row]] = true;
  for (std::size_t k = 0; k < occurs.size(); ++k) {
    if (!tables::is_utf8(found.labels[k])) found.fail(k, "cannot be read");
    if (occurs[k]) present.insert(found.labels[k]);
  }
  std::map<std::string, std::string> by_letters;
  if (is_doubted) refuse_respellings(header, found, by_letters);
  Factor factor{.shown = header,
                .has_order = has_order || std::ranges::all_of(present, tables::is_number),
                .is_guessed = is_doubted && !is_stated};
  std::map<std::string, std::int32_t> codes;
  for (std::string& level : listed ? *listed : tables::in_natural_order(present)) {
    if (!present.contains(level) && !keeps_unused && !options_.keeps_unused_levels) continue;
    if (!codes.emplace(level, codes.size()).second)
      fail(name, fmt::format("the levels of {} have {} twice", header, in_quotes(level)));
    factor.levels.push_back(std::move(level));
  }
  std::vector<std::int32_t> of_label(occurs.size());
  for (std::size_t k = 0; k < occurs.size(); ++k) {
    if (!occurs[k]) continue;
    const auto code = codes.find(found.labels[k]);
    if (code == codes.end())
      found.fail(k, fmt::format("is not among the levels of {}: {}", header, listing(*listed)));
    of_label[k] = code->second;
  }
  for (const std::size_t row : rows_) factor.codes.push_back(of_label[found.entries[row]]);
  levels_taken_[header] = factor.levels;
  return factor;
}

Factor Frame::labels_in(const Node& node, bool keeps_unused) {
  std::optional<Texts> listed;
  std::vector<const Node*> references;
  const Node& name = name_within(node);
  for (const Node* call = &node; call != &name;) {
    const bool is_relevel = call->is_call("relevel");
    const std::vector<const Node*> given = is_relevel ? arguments_of(*call, {"x", "ref"}, 2)
                                                      : arguments_of(*call, {"x", "levels", "ref"});
    if (given.back() != nullptr) references.insert(references.begin(), given.back());
    if (!is_relevel && given[1] != nullptr && !listed) listed = labels_listed_in(*given[1]);
    call = given[0];
  }
  Factor factor = labels_of_column(name, std::move(listed), &node != &name, keeps_unused);
  for (const Node* reference : references) move_to_front(factor, *reference);
  return factor;
}

const Factor& Frame::factor(const Node& node, int first_code, bool keeps_unused) {
  const std::string key = fmt::format("{} {} {}", first_code, keeps_unused, spelled(node));
  if (const auto known = factors_.find(key); known != factors_.end()) return known->second;
  Factor factor = labels_in(node, keeps_unused);
  const auto last_code = std::ssize(factor.levels) - 1 + first_code;
  factor.name =
      blocks.read(blocks.int_type(fmt::format("<lower={}, upper={}>", first_code, last_code)),
                  factor.shown, factor.levels);
  return factors_.emplace(key, std::move(factor)).first->second;
}

std::vector<double> Frame::numbers_in(const Node& name) const {
  const Column column = column_of(name);
  if (starts_with_text(column) && !is_logical(column)) {
    fail(name, fmt::format("this needs numbers, but {} has text, such as {}", column.place(),
                           in_quotes(column.text(rows_[0]))));
  }
  tables::Notes told_later;
  const std::vector<double> all = tables::numbers_in(
      column, {column.content->name, false, true, options_.decimal_mark}, told_later);
  std::vector<double> numbers;
  numbers.reserve(rows_.size());
  for (const std::size_t row : rows_) {
    if (!std::isfinite(all[row])) column.fail(row, "a regression needs a finite number here");
    numbers.push_back(all[row]);
  }
  return numbers;
}

std::string Frame::place_of(std::size_t row) const {
  return fmt::format("{}, row {}", sheet_.origin, sheet_.number_of(rows_[row]));
}

double mean_of(std::span<const double> values) {
  return static_cast<double>(std::accumulate(values.begin(), values.end(), base::Extended()) /
                             static_cast<double>(values.size()));
}

double sd_of(std::span<const double> values) {
  const double mean = mean_of(values);
  long double squares = 0;
  for (const long double value : values) squares += (value - mean) * (value - mean);
  return values.size() < 2 ? 0 : static_cast<double>(std::sqrt(squares / (values.size() - 1)));
}

std::string listing(const Texts& items) {
  constexpr std::size_t most = 12;
  const std::size_t shown = std::min(items.size(), most);
  std::string text;
  for (std::size_t k = 0; k < shown; ++k)
    text += (k == 0 ? "" : k + 1 == items.size() ? " and " : ", ") + in_quotes(items[k]);
  return shown < items.size() ? fmt::format("{} and {} more", text, items.size() - shown) : text;
}

}  // namespace mixwell::design
