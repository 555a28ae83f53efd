#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "mixwell/sample.hpp"

// A run in CmdStan's terms, which other programs need in order to read its CSV files.
namespace mixwell::run {

struct StanHeader {
  std::string model;
  // As in Fit, or "fixed_param" for draws that come from no sampler.
  std::string method;
  // Its rows count divergences.
  bool is_hamiltonian;
  std::size_t thin, max_depth;
  bool saves_warmup;
  const ChainReport& report;

  // The "key = value" lines that open a chain's file.
  [[nodiscard]] std::vector<std::string> comments(std::size_t chain) const;
  // The same for all the chains, as the JSON file that cmdstanpy 2 reads in their place.
  void write_config(const std::filesystem::path& folder, std::size_t chains) const;
};

}  // namespace mixwell::run
