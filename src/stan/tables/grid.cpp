#include "stan/tables/grid.hpp"

#include <algorithm>

#include "mixwell/text.hpp"
#include "stan/tables/cells.hpp"
#include "stan/tables/records.hpp"

namespace mixwell::tables {
namespace {

// Excel has a sixteenth of these rows, and LibreOffice can have them all.
constexpr std::uint32_t most_rows = 1 << 24, most_columns = 1 << 14;
constexpr std::uint32_t letters = 26;

}  // namespace

std::optional<Grid::Place> Grid::Place::named(std::string_view name) {
  Place place;
  for (; !name.empty() && name[0] >= 'A' && name[0] <= 'Z'; name.remove_prefix(1))
    place.column = std::min(place.column * letters + (name[0] - 'A' + 1), most_columns + 1);
  place.row = parse_number<std::uint32_t>(name).value_or(0);
  return place.exists() ? std::optional(place) : std::nullopt;
}

bool Grid::Place::exists() const {
  return row > 0 && row <= most_rows && column > 0 && column <= most_columns;
}

std::string Grid::Place::name() const {
  std::string text = std::to_string(row);
  for (std::uint32_t rest = column; rest > 0; rest = (rest - 1) / letters)
    text.insert(text.begin(), static_cast<char>('A' + (rest - 1) % letters));
  return text;
}

void Grid::add(Place place, std::string_view text) {
  if (trimmed(text).empty()) return;
  places_.push_back(place);
  texts_.push_back(text);
}

std::string_view Grid::at(Place place) const {
  const auto found = std::ranges::lower_bound(places_, place);
  return found != places_.end() && *found == place ? texts_[found - places_.begin()] : "";
}

std::optional<std::string> Grid::as_csv(const std::function<void(std::size_t)>& spend) {
  // The latest merged cell to reach a column.
  struct Cover {
    Place first{}, last{};
    std::string_view text{};
  };
  const std::uint32_t left = std::ranges::min(places_, {}, &Place::column).column;
  const std::uint32_t width = std::ranges::max(places_, {}, &Place::column).column - left + 1;
  std::ranges::sort(merges_);
  auto merge = merges_.begin();
  std::vector<Cover> covers(width);
  std::vector<std::string_view> cells;
  std::string csv;
  std::uint32_t rows_written = 0;
  for (std::size_t i = 0; i < places_.size();) {
    const std::uint32_t row = places_[i].row;
    spend(width);
    for (; merge != merges_.end() && merge->first.row <= row; ++merge) {
      if (merge->last.row < row) continue;
      const std::uint32_t end = std::min(merge->last.column + 1, left + width);
      for (std::uint32_t column = std::max(merge->first.column, left); column < end; ++column) {
        if (covers[column - left].last.row >= row) return std::nullopt;
        covers[column - left] = {merge->first, merge->last, at({merge->first.row, column})};
      }
    }
    // What lies under a merged cell cannot be seen.
    cells.assign(width, {});
    bool has_value = false;
    for (; i < places_.size() && places_[i].row == row; ++i) {
      const Cover& cover = covers[places_[i].column - left];
      if (cover.last.row >= row && cover.first != places_[i]) continue;
      cells[places_[i].column - left] = texts_[i];
      has_value = true;
    }
    if (!has_value) continue;
    spend(row - 1 - rows_written);
    csv.append(row - 1 - rows_written, '\n');
    for (std::uint32_t k = 0; k < width; ++k) {
      const Cover& cover = covers[k];
      if (cover.first.row < row && cover.last.row >= row && cover.first.column == left + k) {
        spend(cover.text.size());
        cells[k] = cover.text;
      }
      append_cell(csv, cells[k]);
      csv += k + 1 < width ? ',' : '\n';
    }
    rows_written = row;
  }
  return csv;
}

}  // namespace mixwell::tables
