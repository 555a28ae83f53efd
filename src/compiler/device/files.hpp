#pragma once

#include "base/embedded_files.hpp"

namespace mixwell::device {

// Those of kernels/, and runtime/special.cpp. The build writes the definition.
std::span<const base::EmbeddedFile> kernel_files();

}  // namespace mixwell::device
