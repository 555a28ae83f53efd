#pragma once

#include <memory>

#include "compiler/lower/loaded_program.hpp"
#include "mixwell/recentring.hpp"

namespace mixwell::recentre {

// Null unless the program has a hierarchy. Generates no machine code.
std::unique_ptr<Recentring> find_recentring(const lower::LoadedProgram& program);

}  // namespace mixwell::recentre
