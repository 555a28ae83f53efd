#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/archive.hpp"
#include "mixwell/draws.hpp"

namespace mixwell::io {

class File;

// Where rows go once there are too many for memory.
struct Overflow {
  // Empty if they never do.
  std::function<std::shared_ptr<File>()> open{};
  std::size_t max_values = 0;
};

// A file with no name, made when first needed, for all of a table's chains.
Overflow temporary_overflow(const std::filesystem::path& folder, std::size_t chains);
// A file for one of them, which outlives the process.
Overflow lasting_overflow(const std::filesystem::path& file, std::size_t chains);

// One chain's rows, in bounded memory, and quick to read by columns. Rows may come from several
// walkers in turn; they are always read walker by walker, so that their autocorrelation shows.
class alignas(64) Spool {
 public:
  // Some rows of some columns.
  struct Piece {
    const double* values;
    std::size_t rows, row_pitch, column_pitch;
    // Counts one walker's rows.
    std::size_t walker, first_row;

    [[nodiscard]] double at(std::size_t row, std::size_t column) const {
      return values[row * row_pitch + column * column_pitch];
    }
  };

  explicit Spool(std::size_t width = 0, std::size_t walkers = 1, Overflow overflow = {});

  // `index` counts the chain's rows as they were drawn. Longer rows are cut to the width.
  void add(std::size_t index, std::span<const double> row);
  void reserve(std::size_t rows);
  void clear();

  [[nodiscard]] std::size_t width() const { return width_; }
  // Of every `stride`th row of each walker.
  [[nodiscard]] std::size_t rows(std::size_t stride = 1) const;

  void scan(std::size_t first_column, std::size_t columns,
            const std::function<void(const Piece&)>& visit) const;
  // To out[row * row_pitch + column * column_pitch].
  void copy(std::size_t first_column, std::size_t columns, std::size_t stride, double* out,
            std::size_t row_pitch, std::size_t column_pitch) const;
  // The leading columns, row after row.
  [[nodiscard]] std::vector<double> leading(std::size_t columns, std::size_t stride = 1) const;
  [[nodiscard]] std::vector<double> take() &&;

  // Moves every row to the overflow. Only those rows are persisted.
  void spill();
  void persist(base::Archive& archive);
  [[nodiscard]] bool is_intact() const;

 private:
  // In the overflow, column after column.
  struct Tile {
    std::size_t offset, rows;
    std::uint64_t checksum;
  };
  struct Walker {
    std::size_t rows = 0;
    std::vector<Tile> tiles;
    // The rows after those.
    std::vector<double> recent;

    void persist(base::Archive& archive) { archive(rows, tiles); }
  };

  std::size_t width_;
  std::vector<Walker> walkers_;
  Overflow overflow_;
  std::size_t recent_values_ = 0;
};

// As Draws, in bounded memory.
struct SpooledDraws {
  std::vector<std::string> names;
  std::vector<Spool> chains;
  Labels labels{};

  [[nodiscard]] std::size_t total_rows() const;
  // The least that leaves about `max_rows`.
  [[nodiscard]] std::size_t stride_for(std::size_t max_rows) const;
  [[nodiscard]] Draws leading(std::size_t columns, std::size_t stride = 1) const;
  [[nodiscard]] Draws take() &&;
};

}  // namespace mixwell::io
