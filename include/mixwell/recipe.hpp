#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace mixwell {

// What a target was made from. A run's folder records it, so that the target can be made again and
// a changed one refused. Whatever does not apply stays empty.
struct Recipe {
  // The text of a Stan program, and of each file that it includes.
  std::string program{};
  std::map<std::string, std::string> included{};
  std::filesystem::path program_file{};
  std::vector<std::string> include_paths{};

  std::vector<std::string> data_files{};
  // Files that each hold a shard of the rows; or how many shards a table among the data is cut
  // into.
  std::vector<std::string> shard_files{};
  std::size_t shards = 0;
  // How those files are read, by the name of the option: {"set", {"K=3"}}.
  std::map<std::string, std::vector<std::string>> data_options{};
  // See hash_of(const Data&).
  std::string data_hash{};
  // For the transformed data block, if not the run's own.
  std::optional<std::uint64_t> data_seed{};
  // As in CompileOptions. A run may go on with another.
  std::string device = "cpu";

  // In place of a program, a formula and its bounds, as in "x=0:".
  std::string density{};
  std::string log_density{};
  std::vector<std::string> bounds{};

  // Distribution statements.
  std::string proposal{};
};

}  // namespace mixwell
