#include "io/spool.hpp"

#include <algorithm>
#include <mutex>

#include "io/file.hpp"

namespace mixwell::io {
namespace {

// For all the chains of one table: 32 MiB.
constexpr std::size_t values_in_memory = std::size_t{1} << 22;

std::size_t share_of(std::size_t rows, std::size_t stride) { return (rows + stride - 1) / stride; }

// Of every `stride`th row of a walker. Returns how many the piece had.
std::size_t copy_piece(const Spool::Piece& piece, std::size_t columns, std::size_t stride,
                       double* out, std::size_t row_pitch, std::size_t column_pitch) {
  const std::size_t skipped = share_of(piece.first_row, stride) * stride - piece.first_row;
  const std::size_t rows = share_of(piece.rows - std::min(skipped, piece.rows), stride);
  // One side is read across its grain, so this goes in bands that stay in the cache.
  constexpr std::size_t band = 32;
  for (std::size_t top = 0; top < rows; top += band) {
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = top; row < std::min(top + band, rows); ++row) {
        out[row * row_pitch + column * column_pitch] = piece.at(skipped + row * stride, column);
      }
    }
  }
  return rows;
}

}  // namespace

Overflow temporary_overflow(const std::filesystem::path& folder, std::size_t chains) {
  struct Shared {
    std::mutex mutex;
    std::shared_ptr<File> file;
  };
  const auto open = [folder, shared = std::make_shared<Shared>()] {
    const std::scoped_lock lock(shared->mutex);
    if (!shared->file) {
      shared->file =
          File::temporary(folder.empty() ? std::filesystem::temp_directory_path() : folder);
    }
    return shared->file;
  };
  return {open, values_in_memory / chains};
}

Overflow lasting_overflow(const std::filesystem::path& file, std::size_t chains) {
  return {[file] { return std::make_shared<File>(file, File::Use::write); },
          values_in_memory / chains};
}

Spool::Spool(std::size_t width, std::size_t walkers, Overflow overflow)
    : width_(width), walkers_(walkers), overflow_(std::move(overflow)) {}

void Spool::add(std::size_t index, std::span<const double> row) {
  if (overflow_.open && recent_values_ + width_ > overflow_.max_values) spill();
  Walker& walker = walkers_[walkers_.size() == 1 ? 0 : index % walkers_.size()];
  walker.recent.insert(walker.recent.end(), row.data(), row.data() + width_);
  ++walker.rows;
  recent_values_ += width_;
}

void Spool::reserve(std::size_t rows) {
  if (overflow_.open) rows = std::min(rows, overflow_.max_values / width_);
  for (Walker& walker : walkers_) walker.recent.reserve(share_of(rows, walkers_.size()) * width_);
}

void Spool::clear() {
  for (Walker& walker : walkers_) {
    walker.rows = 0;
    walker.tiles.clear();
    walker.recent.clear();
  }
  recent_values_ = 0;
}

std::size_t Spool::rows(std::size_t stride) const {
  std::size_t total = 0;
  for (const Walker& walker : walkers_) total += share_of(walker.rows, stride);
  return total;
}

void Spool::scan(std::size_t first_column, std::size_t columns,
                 const std::function<void(const Piece&)>& visit) const {
  std::shared_ptr<File> file;
  std::vector<double> values;
  for (std::size_t k = 0; k < walkers_.size(); ++k) {
    const Walker& walker = walkers_[k];
    std::size_t done = 0;
    for (const Tile& tile : walker.tiles) {
      if (!file) file = overflow_.open();
      values.resize(tile.rows * columns);
      file->read_at(tile.offset + first_column * tile.rows * sizeof(double),
                    room_of(std::span(values)));
      visit({values.data(), tile.rows, 1, tile.rows, k, done});
      done += tile.rows;
    }
    if (walker.recent.empty()) continue;
    visit({&walker.recent[first_column], walker.rows - done, width_, 1, k, done});
  }
}

void Spool::copy(std::size_t first_column, std::size_t columns, std::size_t stride, double* out,
                 std::size_t row_pitch, std::size_t column_pitch) const {
  std::size_t done = 0;
  scan(first_column, columns, [&](const Piece& piece) {
    done += copy_piece(piece, columns, stride, out + done * row_pitch, row_pitch, column_pitch);
  });
}

std::vector<double> Spool::leading(std::size_t columns, std::size_t stride) const {
  std::vector<double> values(rows(stride) * columns);
  copy(0, columns, stride, values.data(), columns, 1);
  return values;
}

std::vector<double> Spool::take() && {
  const bool is_in_order = walkers_.size() == 1 && walkers_[0].tiles.empty();
  std::vector<double> values = is_in_order ? std::move(walkers_[0].recent) : leading(width_);
  *this = Spool(width_);
  return values;
}

void Spool::spill() {
  if (recent_values_ == 0) return;
  const std::shared_ptr<File> file = overflow_.open();
  std::vector<double> tile;
  for (Walker& walker : walkers_) {
    if (walker.recent.empty()) continue;
    const std::size_t rows = walker.recent.size() / width_;
    tile.resize(walker.recent.size());
    copy_piece({walker.recent.data(), rows, width_, 1, 0, 0}, width_, 1, tile.data(), 1, rows);
    const std::string_view bytes = bytes_of(std::span(tile));
    walker.tiles.push_back({file->append(bytes), rows, checksum(bytes)});
    walker.recent.clear();
  }
  recent_values_ = 0;
}

void Spool::persist(base::Archive& archive) { archive(walkers_); }

bool Spool::is_intact() const {
  std::string bytes;
  for (const Walker& walker : walkers_) {
    for (const Tile& tile : walker.tiles) {
      const std::shared_ptr<File> file = overflow_.open();
      bytes.resize(tile.rows * width_ * sizeof(double));
      if (tile.offset + bytes.size() > file->size()) return false;
      file->read_at(tile.offset, bytes);
      if (checksum(bytes) != tile.checksum) return false;
    }
  }
  return true;
}

std::size_t SpooledDraws::total_rows() const {
  std::size_t total = 0;
  for (const Spool& chain : chains) total += chain.rows();
  return total;
}

std::size_t SpooledDraws::stride_for(std::size_t max_rows) const {
  return std::max<std::size_t>(1, share_of(total_rows(), max_rows));
}

Draws SpooledDraws::leading(std::size_t columns, std::size_t stride) const {
  Draws draws{.names = {names.data(), names.data() + columns}, .labels = labels};
  for (const Spool& chain : chains) draws.chains.push_back(chain.leading(columns, stride));
  return draws;
}

Draws SpooledDraws::take() && {
  Draws draws{.names = std::move(names), .labels = std::move(labels)};
  for (Spool& chain : chains) draws.chains.push_back(std::move(chain).take());
  return draws;
}

}  // namespace mixwell::io
