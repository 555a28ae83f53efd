#pragma once

#include <map>

#include "compiler/device/outline.hpp"
#include "mixwell/devices.hpp"

namespace mixwell::device {

struct Selection {
  std::map<ir::Id, Outline> chosen;
  // Every loop or call that was weighed. Those chosen have no trip yet.
  std::map<ir::Id, LoopPlace> places;
};

// The loops that are worth a device; if forced, all that can run there.
Selection select_loops(const ir::Function& function, const ir::Usage& usage, bool is_forced);

}  // namespace mixwell::device
