#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "mixwell/sample.hpp"

// Draws on their way to and from a folder, in either format.
namespace mixwell::io {

// Files that claim more are damaged.
inline constexpr std::size_t max_walkers = 1 << 20;

// Rows that several walkers gave in turn are stored walker by walker up to `grouped_rows`, and as
// they came after that. This follows the stored rows, and says when each was drawn.
class RowOrder {
 public:
  explicit RowOrder(std::size_t walkers = 1, std::size_t grouped_rows = 0)
      : walkers_(walkers), grouped_rows_(grouped_rows) {}

  std::size_t next() {
    if (count_++ >= grouped_rows_) return count_ - 1;
    if (index_ >= grouped_rows_) index_ = ++walker_;
    return std::exchange(index_, index_ + walkers_);
  }

  // For a file that has no more rows than these, since writing it was cut short.
  void end_by(std::size_t rows) { grouped_rows_ = std::min(grouped_rows_, rows); }

  [[nodiscard]] std::size_t walkers() const { return walkers_; }
  [[nodiscard]] std::size_t grouped_rows() const { return grouped_rows_; }

 private:
  std::size_t walkers_, grouped_rows_;
  std::size_t count_ = 0, walker_ = 0, index_ = 0;
};

// Reads one chain, a row at a time. Throws InputError.
class ChainReader {
 public:
  virtual ~ChainReader() = default;

  // False at the end.
  virtual bool next() = 0;
  // Whether a sampler began this chain and is known not to have ended it. Ask at the end.
  [[nodiscard]] virtual bool is_unfinished() const { return false; }

  // Empty if a run has written nothing of this chain yet.
  std::vector<std::string> names;
  std::map<std::string, std::string, std::less<>> settings;
  RowOrder order;
  // Complete at the end.
  ChainReport report;

  std::vector<double> row;
  bool is_warmup = false;
  // When the row was drawn. If this returns to 0 among the draws, the earlier ones were warm-up.
  std::size_t index = 0;
};

// What is to be written.
struct FilePlan {
  std::filesystem::path folder;
  std::vector<std::string> names;
  std::size_t chains;
  std::size_t walkers = 1;
  // For each chain; none if empty.
  std::vector<std::size_t> grouped_rows{};
  // For each chain, roughly.
  std::size_t expected_rows = 1000;
  Labels labels{};
  // These two are asked on the chain's own thread. The second gives "key = value" lines.
  std::function<const ChainReport&(std::size_t chain)> report{};
  std::function<std::vector<std::string>(std::size_t chain)> comments{};
};

// Calls that name a chain may come from that chain's thread. Writing throws WriteError.
class DrawFiles {
 public:
  using Visitor = std::function<void(const ChainReader&)>;

  virtual ~DrawFiles() = default;

  // Those of warm-up come first.
  virtual void add(std::size_t chain, Values row, bool is_warmup) = 0;
  // Writes what has been added. Nothing more comes after the last time.
  virtual void flush(std::size_t chain, bool is_last) = 0;
  // Follows a flush of every chain. Returns the files that were written since the call before.
  virtual std::vector<std::filesystem::path> publish() = 0;

  // Shows up to so many stored rows, warm-up included. Later ones will be written over. Throws
  // InputError, or MissingError for a file that is gone.
  virtual void reopen(std::size_t chain, std::size_t rows, const Visitor& visit) = 0;
};

std::unique_ptr<DrawFiles> csv_files(FilePlan plan);
std::unique_ptr<DrawFiles> zarr_files(FilePlan plan);

// FOLDER/draws.zarr.
std::filesystem::path zarr_store(const std::filesystem::path& folder);

}  // namespace mixwell::io
