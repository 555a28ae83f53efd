#pragma once

#include <span>

#include "stan/tables/matching.hpp"
#include "stan/tables/numbers.hpp"

namespace mixwell::tables {

// Turns labels into codes, for the int variables whose columns hold labels. Variables that are
// positions on one axis share their codes, and a table along that axis gives them their order.
// Returns the values of those variables alone. Those in `cut` hold only some of the rows, and so
// may lack labels. Throws InputError.
Data encode(std::span<const Declaration> declarations, std::span<const Match> matches,
            const DataSources& sources, const NameSet& cut, Notes& notes);

Reading reading_of(const Declaration& declaration, const DataSources& sources);

// The entries of a column that could name the rows of its table; otherwise none.
std::vector<std::string> row_names_in(const Column& column);

// An array of one or two dimensions, from the numbers of each column of the match.
DataValue value_of(const Match& match,
                   const std::function<std::vector<double>(std::size_t)>& numbers_of);

}  // namespace mixwell::tables
