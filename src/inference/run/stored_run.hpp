#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "mixwell/sample.hpp"

// What a folder shows of its run in the files that every release can read: the draws and the
// status. Draws that are missing are no error, but damaged ones are an InputError.
namespace mixwell::run {

// How the stored draws were made and laid out, which further ones must match.
struct StoredLayout {
  std::vector<std::string> names;
  std::size_t walkers = 1;
  Method method = Method::automatic;
  std::optional<std::size_t> thin{};

  // Sets what the options left to a default, which a later release may choose otherwise.
  void impose_on(SampleOptions& options) const;
};

// Empty if there are no draws.
std::optional<StoredLayout> read_layout(const std::filesystem::path& folder, std::size_t chains);

// A chain that has no draws counts as not begun, whatever it has of its warm-up.
struct StoredChain {
  ChainReport report;
  std::size_t warmup_rows = 0;
  // Its last few rows, the newest first.
  std::vector<std::vector<double>> latest;
};

// Reads every row. `on_row` may throw, to stop.
std::vector<StoredChain> survey_chains(const std::filesystem::path& folder, std::size_t chains,
                                       std::size_t threads, const std::function<void()>& on_row);

// Whether the files hold as many draws as the status says.
bool holds_every_draw(const std::filesystem::path& folder, std::size_t threads);

}  // namespace mixwell::run
