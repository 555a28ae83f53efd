#include <algorithm>

#include "io/draw_files.hpp"
#include "io/file.hpp"
#include "io/zarr_index.hpp"
#include "io/zarr_layout.hpp"

namespace mixwell::io {
namespace {

namespace fs = std::filesystem;

class ZarrReader final : public ChainReader {
 public:
  ZarrReader(fs::path store, const ZarrIndex& stored, std::size_t chain)
      : store_(std::move(store)),
        chain_(chain),
        arrays_(zarr_arrays(stored.columns, stored.expected_rows)),
        warmup_rows_(stored.warmup_rows[chain]) {
    names = stored.columns;
    order = RowOrder(stored.walkers, stored.grouped_rows[chain]);
    report.draws = stored.rows[chain];
  }

  bool next() override {
    is_warmup = done_ < warmup_rows_;
    const std::size_t place = is_warmup ? done_ : done_ - warmup_rows_;
    const std::size_t left = (is_warmup ? warmup_rows_ : report.draws) - place;
    if (left == 0) return false;
    if (used_ == block_.size()) {
      read_block(place, std::min(left, 1 + zarr_block_values / names.size()));
    }
    row.assign(&block_[used_], &block_[used_] + names.size());
    used_ += names.size();
    index = is_warmup ? place : order.next();
    ++done_;
    return true;
  }

 private:
  void read_block(std::size_t first, std::size_t rows) {
    block_.resize(rows * names.size());
    used_ = 0;
    for (const ZarrArray& array : arrays_) {
      for (std::size_t done = 0; done < rows;) {
        const std::size_t within = (first + done) % array.chunk_rows;
        const std::size_t count = std::min(rows - done, array.chunk_rows - within);
        bytes_.resize(count * array.row_bytes());
        File(store_ / array.chunk(is_warmup, chain_, first + done), File::Use::read)
            .read_at(within * array.row_bytes(), bytes_);
        for (std::size_t i = 0; i < count; ++i, ++done) {
          array.unpack(&bytes_[i * array.row_bytes()], &block_[done * names.size()]);
        }
      }
    }
  }

  fs::path store_;
  std::size_t chain_;
  std::vector<ZarrArray> arrays_;
  std::size_t warmup_rows_;
  std::size_t done_ = 0;
  std::vector<double> block_;
  std::size_t used_ = 0;
  std::string bytes_;
};

struct Root {
  ZarrIndex attributes;
};

}  // namespace

template <>
struct Fields<Root> {
  static void visit(auto& root, auto&& field) { field("attributes", root.attributes); }
};

ZarrIndex read_zarr_index(const fs::path& store) {
  const fs::path path = store / "zarr.json";
  Root root;
  parse_json(base::read_file(path), path.string(), root);
  const ZarrIndex& index = root.attributes;
  if (index.format != ZarrIndex().format) {
    throw InputError(store.string() + ": a later mixwell wrote this store; upgrade to read it");
  }
  const std::size_t chains = index.rows.size();
  if (index.columns.empty() || index.warmup_rows.size() != chains ||
      index.grouped_rows.size() != chains || index.walkers == 0 || index.walkers > max_walkers) {
    throw InputError(store.string() + ": this is not a store that mixwell wrote, or it is damaged");
  }
  return index;
}

std::unique_ptr<ChainReader> read_zarr_chain(const fs::path& store, const ZarrIndex& index,
                                             std::size_t chain) {
  return std::make_unique<ZarrReader>(store, index, chain);
}

}  // namespace mixwell::io
