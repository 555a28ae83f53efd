#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "mixwell/draws.hpp"

namespace mixwell {
namespace {

struct Element {
  std::size_t column;
  std::vector<std::size_t> indices;
};

// Of "t.3:2.1", the name "t:2" and the indices 3 and 1.
std::string take_indices(std::string_view column, std::vector<std::size_t>& indices) {
  std::string name;
  while (!column.empty()) {
    const std::string_view piece = column.substr(0, column.find_first_of(".:", 1));
    column.remove_prefix(piece.size());
    const bool may_be_index = !name.empty() && piece[0] == '.';
    const auto index = may_be_index ? base::parse_number<std::size_t>(piece.substr(1)) : 0;
    if (index > 0U) {
      indices.push_back(*index);
    } else {
      name += piece;
    }
  }
  return name;
}

// False unless the elements fill an array exactly.
bool arrange(const std::vector<Element>& elements, ColumnGroup& group) {
  group.dims.resize(elements[0].indices.size());
  for (const Element& element : elements) {
    if (element.indices.size() != group.dims.size()) return false;
    std::ranges::transform(group.dims, element.indices, group.dims.begin(), std::ranges::max);
  }
  double size = 1;
  for (const std::size_t dim : group.dims) size *= static_cast<double>(dim);
  if (size != static_cast<double>(elements.size())) return false;
  constexpr std::size_t unfilled = -1;
  group.columns.assign(elements.size(), unfilled);
  for (const auto& [column, indices] : elements) {
    std::size_t place = 0;
    for (std::size_t k = 0; k < indices.size(); ++k) place = place * group.dims[k] + indices[k] - 1;
    group.columns[place] = column;
  }
  return std::ranges::count(group.columns, unfilled) == 0;
}

}  // namespace

std::vector<ColumnGroup> group_columns(const std::vector<std::string>& names) {
  std::vector<std::pair<std::string, std::vector<Element>>> found;
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t column = 0; column < names.size(); ++column) {
    Element element{column, {}};
    const auto [place, is_new] =
        places.try_emplace(take_indices(names[column], element.indices), found.size());
    if (is_new) found.push_back({place->first, {}});
    found[place->second].second.push_back(std::move(element));
  }
  std::vector<ColumnGroup> groups;
  for (const auto& [name, elements] : found) {
    if (ColumnGroup group{name}; arrange(elements, group)) {
      groups.push_back(std::move(group));
      continue;
    }
    for (const Element& lone : elements) groups.push_back({names[lone.column], {}, {lone.column}});
  }
  return groups;
}

}  // namespace mixwell
