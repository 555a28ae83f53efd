#pragma once

#include <string>
#include <vector>

#include "mixwell/data.hpp"

namespace mixwell::model {

// The data with zeros for the NaNs of the named variables, and with what lang::MissingNames lists.
Data with_missing_located(Data data, const std::vector<std::string>& missing);

}  // namespace mixwell::model
