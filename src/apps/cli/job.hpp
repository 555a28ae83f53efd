#pragma once

#include <functional>

#include "apps/cli/command.hpp"
#include "mixwell/communicator.hpp"

namespace mixwell::cli {

inline bool leads(const Communicator* job) { return job == nullptr || job->rank() == 0; }

// Runs a command that can use several ranks. The communicator is null unless mpirun or srun started
// several. The first rank speaks for all, so the others end quietly and with success.
Exit run_on_ranks(const std::function<Exit(Communicator*)>& command);

}  // namespace mixwell::cli
