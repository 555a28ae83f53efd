#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "io/draw_files.hpp"
#include "io/file.hpp"
#include "io/zarr_index.hpp"
#include "io/zarr_layout.hpp"
#include "mixwell/spelling.hpp"

// Zarr version 3, with the dimension names and consolidated metadata that xarray looks for.
namespace mixwell::io {
namespace {

namespace fs = std::filesystem;
using Sizes = std::vector<std::size_t>;
using Texts = std::vector<std::string>;

std::string array_json(std::string_view type, const Sizes& shape, const Sizes& chunk,
                       const Texts& dimensions) {
  const std::string_view fill = type == "float64"  ? R"("NaN")"
                                : type == "string" ? R"("")"
                                : type == "bool"   ? "false"
                                                   : "0";
  return fmt::format(
      R"({{"zarr_format": 3, "node_type": "array", "data_type": "{}", "shape": {}, )"
      R"("chunk_grid": {{"name": "regular", "configuration": {{"chunk_shape": {}}}}}, )"
      R"("chunk_key_encoding": {{"name": "default", "configuration": {{"separator": "."}}}}, )"
      R"("fill_value": {}, "codecs": [{}], "dimension_names": {}, "attributes": {{}}}})",
      type, to_json(shape), to_json(chunk), fill,
      type == "string" ? R"({"name": "vlen-utf8", "configuration": {}})"
                       : R"({"name": "bytes", "configuration": {"endian": "little"}})",
      to_json(dimensions));
}

// The disks of macOS and Windows take `sigma` and `Sigma` for one folder.
void require_distinct_folders(const fs::path& store, const std::vector<ZarrArray>& arrays) {
  std::map<std::string, fs::path> by_lower_case;
  for (const ZarrArray& array : arrays) {
    const fs::path folder = array.folder(false);
    for (const char* coordinate : {"chain", "draw"})
      by_lower_case.emplace(array.group + '/' + coordinate, folder.parent_path() / coordinate);
    std::string key = folder;
    for (char& c : key) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    const auto [other, is_new] = by_lower_case.emplace(key, folder);
    if (is_new) continue;
    make_folder(store / other->second);
    if (std::error_code absent; !equivalent(store / other->second, store / folder, absent))
      continue;
    throw InputError(fmt::format(
        "{}: this disk ignores the case of letters, so Zarr cannot keep both {} and {}. Rename "
        "one, or give {}",
        store.string(), other->second.filename().string(), array.name,
        spell::option("format", "csv")));
  }
}

// A count, then each text after its length.
std::string encode_texts(const Texts& texts) {
  std::string bytes;
  const auto add_count = [&](std::size_t count) {
    const auto word = static_cast<std::uint32_t>(count);
    bytes += bytes_of(std::span(&word, 1));
  };
  add_count(texts.size());
  for (const std::string& text : texts) {
    add_count(text.size());
    bytes += text;
  }
  return bytes;
}

class ZarrFiles final : public DrawFiles {
 public:
  explicit ZarrFiles(FilePlan plan)
      : store_(zarr_store(plan.folder)), labels_(std::move(plan.labels)), chains_(plan.chains) {
    index_ = {.columns = std::move(plan.names),
              .expected_rows = plan.expected_rows,
              .walkers = plan.walkers,
              .rows = Sizes(plan.chains),
              .warmup_rows = Sizes(plan.chains),
              .grouped_rows = std::move(plan.grouped_rows)};
    index_.grouped_rows.resize(plan.chains);
    if (exists(store_ / "zarr.json")) {
      stored_ = read_zarr_index(store_);
      index_.expected_rows = stored_->expected_rows;
    }
    arrays_ = zarr_arrays(index_.columns, index_.expected_rows);
    require_distinct_folders(store_, arrays_);
  }

  void add(std::size_t index, Values row, bool is_warmup) override {
    Chain& chain = chains_[index];
    if (is_warmup != chain.is_warmup || chain.block.size() >= zarr_block_values)
      flush(index, false);
    chain.is_warmup = is_warmup;
    chain.block.insert(chain.block.end(), row.begin(), row.end());
  }

  void flush(std::size_t index, bool /*is_last*/) override {
    Chain& chain = chains_[index];
    if (chain.block.empty()) return;
    std::size_t& done = (chain.is_warmup ? index_.warmup_rows : index_.rows)[index];
    for (const ZarrArray& array : arrays_) write_block(array, index, done);
    done += chain.block.size() / index_.columns.size();
    chain.block.clear();
  }

  std::vector<fs::path> publish() override {
    for (const bool is_warmup : {false, true}) {
      const Sizes& rows = is_warmup ? index_.warmup_rows : index_.rows;
      if (is_warmup && std::ranges::max(rows) == 0) continue;
      describe_groups(is_warmup, std::ranges::min(rows));
    }
    std::string nodes;
    for (const auto& [path, json] : nodes_) {
      nodes += fmt::format("{}\n{}: {}", nodes.empty() ? "" : ",", json_string(path), json);
    }
    write(store_ / "zarr.json",
          fmt::format(R"({{"zarr_format": 3, "node_type": "group", "attributes": {}, )"
                      R"("consolidated_metadata": {{"kind": "inline", "must_understand": false, )"
                      R"("metadata": {{{}}}}}}})",
                      to_json(index_), nodes));
    for (Chain& chain : chains_) written_.merge(chain.written);
    const std::set<fs::path> written = std::exchange(written_, {});
    return {written.begin(), written.end()};
  }

  void reopen(std::size_t index, std::size_t rows, const Visitor& visit) override {
    if (rows == 0 || !stored_ || stored_->columns != index_.columns ||
        stored_->rows.size() != chains_.size()) {
      return;
    }
    const std::unique_ptr<ChainReader> reader = read_zarr_chain(store_, *stored_, index);
    reader->order.end_by(rows);
    index_.grouped_rows[index] = reader->order.grouped_rows();
    for (; rows > 0 && reader->next(); --rows) {
      ++(reader->is_warmup ? index_.warmup_rows : index_.rows)[index];
      visit(*reader);
    }
  }

 private:
  struct alignas(64) Chain {
    std::vector<double> block;
    bool is_warmup = false;
    std::string bytes;
    std::set<fs::path> written;
  };

  void write_block(const ZarrArray& array, std::size_t index, std::size_t first) {
    Chain& chain = chains_[index];
    const std::size_t width = index_.columns.size();
    if (first == 0) make_folder(store_ / array.folder(chain.is_warmup));
    for (std::size_t done = 0; done < chain.block.size() / width;) {
      const std::size_t within = (first + done) % array.chunk_rows;
      const std::size_t count =
          std::min(chain.block.size() / width - done, array.chunk_rows - within);
      const fs::path path = store_ / array.chunk(chain.is_warmup, index, first + done);
      chain.bytes.resize(count * array.row_bytes());
      for (std::size_t i = 0; i < count; ++i, ++done) {
        array.pack(&chain.block[done * width], &chain.bytes[i * array.row_bytes()]);
      }
      File file(path, File::Use::write);
      // A chunk has its full size from the start. The unwritten part takes no room on most disks.
      const std::size_t size = array.chunk_rows * array.row_bytes();
      if (count < array.chunk_rows && file.size() < size) file.resize(size);
      file.write_at(within * array.row_bytes(), chain.bytes);
      file.close();
      chain.written.insert(path);
    }
  }

  void describe_groups(bool is_warmup, std::size_t rows) {
    std::set<fs::path> groups;
    for (const ZarrArray& array : arrays_) {
      const fs::path group = array.folder(is_warmup).parent_path();
      if (groups.insert(group).second) {
        describe(group, R"({"zarr_format": 3, "node_type": "group", )"
                        R"("attributes": {"inference_library": "mixwell"}})");
        add_counting(group, "chain", chains_.size());
        add_counting(group, "draw", rows);
      }
      Sizes shape{chains_.size(), rows};
      Sizes chunk{1, array.chunk_rows};
      Texts dimensions{"chain", "draw"};
      for (std::size_t k = 0; k < array.dims.size(); ++k) {
        shape.push_back(array.dims[k]);
        chunk.push_back(array.dims[k]);
        dimensions.push_back(fmt::format("{}_dim_{}", array.name, k));
        add_labels(group, dimensions.back(), array, k);
      }
      const std::array types{"float64", "int64", "bool"};
      describe(array.folder(is_warmup), array_json(types.at(static_cast<std::size_t>(array.type)),
                                                   shape, chunk, dimensions));
    }
  }

  // The coordinate 0, 1, 2 and so on.
  void add_counting(const fs::path& group, const std::string& name, std::size_t count) {
    const std::size_t size =
        name == "draw" ? std::clamp<std::size_t>(index_.expected_rows, 1000, 1 << 16) : count;
    const fs::path folder = store_ / group / name;
    make_folder(folder);
    std::vector<std::int64_t> values(size);
    for (std::size_t& done = counted_[folder]; done < count; done += size) {
      std::iota(values.begin(), values.end(), static_cast<std::int64_t>(done));
      write(folder / fmt::format("c.{}", done / size), bytes_of(std::span(values)));
    }
    describe(group / name, array_json("int64", {count}, {size}, {name}));
  }

  void add_labels(const fs::path& group, const std::string& name, const ZarrArray& array,
                  std::size_t dimension) {
    const auto found = labels_.find(array.variable);
    if (found == labels_.end() || dimension >= found->second.size()) return;
    const Texts& labels = found->second[dimension];
    if (labels.size() != array.dims[dimension] || nodes_.contains(group / name)) return;
    describe(group / name, array_json("string", {labels.size()}, {labels.size()}, {name}));
    write(store_ / group / name / "c.0", encode_texts(labels));
  }

  void describe(const fs::path& node, const std::string& json) {
    if (std::exchange(nodes_[node], json) == json) return;
    make_folder(store_ / node);
    write(store_ / node / "zarr.json", json);
    written_.insert(store_ / node);
  }

  void write(const fs::path& path, std::string_view bytes) {
    replace_file(path, bytes);
    written_.insert({path, path.parent_path()});
  }

  fs::path store_;
  Labels labels_;
  ZarrIndex index_;
  // What was there before.
  std::optional<ZarrIndex> stored_;
  std::vector<ZarrArray> arrays_;
  std::vector<Chain> chains_;
  // Each group's and array's metadata, as last written.
  std::map<std::string, std::string> nodes_;
  std::map<fs::path, std::size_t> counted_;
  std::set<fs::path> written_;
};

}  // namespace

std::unique_ptr<DrawFiles> zarr_files(FilePlan plan) {
  return std::make_unique<ZarrFiles>(std::move(plan));
}

}  // namespace mixwell::io
