#pragma once

#include <memory>

#include "compiler/lower/loaded_program.hpp"

namespace mixwell::model {

// Throws InputError if a missing entry has no distribution, unless its bounds make a flat one
// proper.
void require_described_entries(const lower::LoadedProgram& program,
                               std::shared_ptr<const lower::Backend> backend);

}  // namespace mixwell::model
