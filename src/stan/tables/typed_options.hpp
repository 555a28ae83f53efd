#pragma once

#include <map>
#include <string>
#include <vector>

#include "mixwell/table.hpp"

namespace mixwell::tables {

// From data files and the options that come with them, as they were typed and by their names
// without dashes: {"set", {"K=3"}}. Throws InputError.
DataSources typed_sources(const std::vector<std::string>& files,
                          std::map<std::string, std::vector<std::string>> options);

}  // namespace mixwell::tables
