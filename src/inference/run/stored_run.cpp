#include "inference/run/stored_run.hpp"

#include <algorithm>
#include <iterator>
#include <memory>

#include "inference/run/record.hpp"
#include "io/file.hpp"
#include "io/stan_csv.hpp"
#include "io/zarr_index.hpp"
#include "mixwell/text.hpp"
#include "mixwell/threads.hpp"

namespace mixwell::run {
namespace {

namespace fs = std::filesystem;

// Enough to tell one density from another, and to hold a point to go on from.
constexpr std::size_t latest_rows = 16;

class StoredRows {
 public:
  explicit StoredRows(fs::path folder) : folder_(std::move(folder)) {
    const fs::path store = io::zarr_store(folder_);
    if (exists(store / "zarr.json")) zarr_ = io::read_zarr_index(store);
  }

  // Until `visit` returns false, or the rest is missing.
  void read(std::size_t chain, const std::function<bool(const io::ChainReader&)>& visit) const try {
    if (zarr_ && chain >= zarr_->rows.size()) return;
    const std::unique_ptr<io::ChainReader> reader =
        zarr_ ? io::read_zarr_chain(io::zarr_store(folder_), *zarr_, chain)
              : std::make_unique<io::CsvReader>(io::chain_file(folder_, chain));
    while (reader->next() && visit(*reader)) continue;
  } catch (const io::MissingError&) {
    return;
  }

 private:
  fs::path folder_;
  std::optional<io::ZarrIndex> zarr_;
};

std::optional<std::size_t> count_in(const io::ChainReader& reader, std::string_view key) {
  const auto found = reader.settings.find(key);
  return found == reader.settings.end() ? std::nullopt : parse_number<std::size_t>(found->second);
}

}  // namespace

void StoredLayout::impose_on(SampleOptions& options) const {
  if (options.method == Method::automatic) options.method = method;
  if (!options.thin) options.thin = thin;
  if (walkers > 1) options.population = walkers;
}

std::optional<StoredLayout> read_layout(const fs::path& folder, std::size_t chains) {
  const StoredRows rows(folder);
  std::optional<StoredLayout> layout;
  for (std::size_t chain = 0; chain < chains && !layout; ++chain) {
    rows.read(chain, [&](const io::ChainReader& reader) {
      if (reader.is_warmup) return true;
      layout = {reader.names, reader.order.walkers(), Method::automatic, count_in(reader, "thin")};
      return false;
    });
  }
  if (!layout) return layout;
  if (layout->walkers > 1) layout->method = Method::ensemble;
  if (Fit status; read_status(folder, status) && !status.method.empty()) {
    if (status.method != "fixed_param") layout->method = method_named(status.method);
    layout->thin = status.thin;
  }
  return layout;
}

std::vector<StoredChain> survey_chains(const fs::path& folder, std::size_t chains,
                                       std::size_t threads, const std::function<void()>& on_row) {
  const StoredRows rows(folder);
  Fit status;
  read_status(folder, status);
  // One that was interrupted leaves out the chains that had no draws.
  if (status.chains.size() != chains) status.chains.assign(chains, {});
  std::vector<StoredChain> stored(chains);
  parallel_for(chains, threads, [&](std::size_t i) {
    StoredChain chain{status.chains[i]};
    ChainReport& report = chain.report;
    report.draws = 0;
    rows.read(i, [&](const io::ChainReader& reader) {
      on_row();
      chain.warmup_rows += reader.is_warmup ? 1 : 0;
      if (reader.is_warmup) return true;
      // The status of a run that was killed may be from before its first draw.
      if (report.draws++ == 0) {
        report.warmup_steps = count_in(reader, "num_warmup").value_or(report.warmup_steps);
        if (!reader.report.adaptation.empty()) report.adaptation = reader.report.adaptation;
      }
      if (chain.latest.size() < latest_rows) chain.latest.emplace_back();
      std::ranges::rotate(chain.latest, std::prev(chain.latest.end()));
      chain.latest.front() = reader.row;
      return true;
    });
    if (report.draws > 0) stored[i] = std::move(chain);
  });
  return stored;
}

bool holds_every_draw(const fs::path& folder, std::size_t threads) {
  Fit status;
  read_status(folder, status);
  const auto draws_of = [](const StoredChain& chain) { return chain.report.draws; };
  return std::ranges::equal(survey_chains(folder, status.chains.size(), threads, [] {}),
                            status.chains, std::greater_equal{}, draws_of, &ChainReport::draws);
}

}  // namespace mixwell::run
