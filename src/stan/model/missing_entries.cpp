#include "stan/model/missing_entries.hpp"

#include <cmath>
#include <set>

#include "compiler/lang/missing_data.hpp"

namespace mixwell::model {
namespace {

void locate(Data& data, const std::string& name) {
  DataValue absent;
  DataValue& variable = data.contains(name) ? data[name] : absent;
  const std::vector<std::size_t>& dims = variable.dims;
  DataValue slots{dims, std::vector<double>(variable.values.size()), variable.origin};
  DataValue places{{0, dims.size()}, {}, variable.origin};
  std::vector<std::size_t> indices(dims.size());
  // Numbered in the order of columns, first index fastest.
  for (std::size_t column = 0; column < variable.values.size(); ++column) {
    std::size_t position = 0;
    for (std::size_t k = 0, rest = column; k < dims.size(); rest /= dims[k++]) {
      indices[k] = rest % dims[k];
      position = position * dims[k] + indices[k];
    }
    if (!std::isnan(variable.values[position])) continue;
    variable.values[position] = 0;
    slots.values[position] = static_cast<double>(++places.dims[0]);
    for (const std::size_t index : indices) places.values.push_back(static_cast<double>(index + 1));
  }
  const lang::MissingNames names(name);
  data[names.count] = {{}, {static_cast<double>(places.dims[0])}, variable.origin};
  data[names.slots] = std::move(slots);
  data[names.places] = std::move(places);
}

}  // namespace

Data with_missing_located(Data data, const std::vector<std::string>& missing) {
  for (const std::string& name : std::set(missing.begin(), missing.end())) locate(data, name);
  return data;
}

}  // namespace mixwell::model
