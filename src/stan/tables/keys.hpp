#pragma once

// A table with a row for each group says, in one of its columns, which row is which group.

#include <optional>
#include <span>

#include "stan/tables/labelled.hpp"

namespace mixwell::tables {

// The column in which an int variable's entries are to be looked up; none if they are positions
// already, or there is no such table. `is_listed` says that the user calls them labels. Throws
// InputError if there is more than one way to take them.
std::optional<Column> key_of(const Match& match, std::span<const Match> matches, bool is_listed);

// Its entries. Throws InputError unless each row has one of its own.
Texts keys_in(const Column& key);

}  // namespace mixwell::tables
