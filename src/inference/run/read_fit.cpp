#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "inference/run/output.hpp"
#include "inference/run/record.hpp"
#include "io/stan_csv.hpp"
#include "io/zarr_index.hpp"
#include "mixwell/runs.hpp"

namespace mixwell {
namespace {

namespace fs = std::filesystem;

struct Source {
  std::string name;
  std::function<std::unique_ptr<io::ChainReader>()> open;
};

struct ReadChain {
  std::vector<std::string> names;
  decltype(Draws::settings) settings;
  io::Spool draws;
  std::vector<double> warmup;
  ChainReport report;
  bool is_unfinished = false;
};

std::vector<fs::path> csv_files_in(const fs::path& folder) {
  std::vector<fs::path> files = io::chain_files(folder);
  if (!files.empty() || holds_run(folder)) return files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".csv") files.push_back(entry.path());
  }
  if (files.empty()) throw InputError(folder.string() + ": this folder holds no draws");
  // So that 2 comes before 10.
  std::ranges::sort(files, {},
                    [](const fs::path& file) { return std::pair(file.native().size(), file); });
  return files;
}

std::vector<Source> sources_of(const std::vector<fs::path>& paths) {
  if (paths.empty()) throw InputError("name a folder of draws, or Stan CSV files");
  std::vector<Source> sources;
  for (const fs::path& path : paths) {
    const fs::path store = exists(path / "zarr.json") ? path : io::zarr_store(path);
    if (exists(store / "zarr.json")) {
      const auto index = std::make_shared<io::ZarrIndex>(io::read_zarr_index(store));
      for (std::size_t chain = 0; chain < index->rows.size(); ++chain) {
        sources.push_back({store, [=] { return io::read_zarr_chain(store, *index, chain); }});
      }
      continue;
    }
    for (const fs::path& file : is_directory(path) ? csv_files_in(path) : std::vector{path}) {
      sources.push_back({file, [file] { return std::make_unique<io::CsvReader>(file); }});
    }
  }
  return sources;
}

ReadChain read_chain(io::ChainReader& reader, const io::Overflow& overflow) {
  ReadChain chain{.draws = io::Spool(reader.names.size(), reader.order.walkers(), overflow)};
  while (reader.next()) {
    if (!reader.is_warmup) {
      if (reader.index == 0) chain.draws.clear();
      chain.draws.add(reader.index, reader.row);
    } else if (!overflow.open) {
      chain.warmup.insert(chain.warmup.end(), reader.row.begin(), reader.row.end());
    }
  }
  if (reader.report.draws == 0) chain.draws.clear();
  chain.is_unfinished = reader.is_unfinished();
  chain.names = std::move(reader.names);
  chain.settings = std::move(reader.settings);
  chain.report = std::move(reader.report);
  return chain;
}

// As much as the comments of Stan CSV tell.
// A client of the stand-in adds each fit's files to whatever its folder holds.
bool are_of_different_fits(const decltype(Draws::settings)& a, const decltype(Draws::settings)& b) {
  return a.contains("mixwell_data_hash") &&
         std::ranges::any_of(std::array{"mixwell_data_hash", "model"}, [&](const char* key) {
           return a.contains(key) && b.contains(key) && a.at(key) != b.at(key);
         });
}

void adopt_settings(Fit& fit) {
  const auto setting = [&](std::string_view key) {
    const auto found = fit.draws.settings.find(key);
    return found == fit.draws.settings.end() ? std::string() : found->second;
  };
  const auto adopt = [&](std::string_view key, auto& number) {
    number = base::parse_number<std::size_t>(setting(key)).value_or(number);
  };
  adopt("seed", fit.seed);
  adopt("thin", fit.thin);
  adopt("max_depth", fit.standards.max_depth);
  for (ChainReport& chain : fit.chains) adopt("num_warmup", chain.warmup_steps);
  fit.method = setting(setting("method") == "sample" ? "algorithm" : "method");
  if (setting("engine") == "nuts") fit.method = "nuts";
}

void adopt_record(const fs::path& folder, Fit& fit) {
  const SampleOptions options = recorded_options(folder);
  fit.seed = options.seed.value_or(0);
  fit.standards = {.min_ess = options.min_ess, .max_depth = options.max_depth};
  fit.draws.settings.emplace("seed", std::to_string(fit.seed));
  if (options.recipe.data_seed)
    fit.draws.settings.emplace("data_seed", std::to_string(*options.recipe.data_seed));
  fit.draws.settings.emplace("model", options.name);
  for (const std::string_view line : options.provenance) {
    const std::size_t sign = line.find('=');
    fit.draws.settings.emplace(base::trim(line.substr(0, sign)), base::trim(line.substr(sign + 1)));
  }
  fit.ending = Ending::interrupted;
}

void adopt_status(const fs::path& folder, Fit& fit) {
  // While the run goes on, the files are ahead of its status.
  const std::vector<ChainReport> stored = fit.chains;
  run::read_status(folder, fit);
  if (!std::ranges::equal(stored, fit.chains, {}, &ChainReport::draws, &ChainReport::draws)) {
    if (fit.ending != Ending::interrupted) {
      fit.notes.emplace_back("The folder no longer holds as many draws as the run left in it.");
    }
    fit.chains = stored;
  }
}

}  // namespace

Fit read_fit(const std::vector<fs::path>& paths, Keep keep, std::size_t threads) {
  const std::vector<Source> sources = sources_of(paths);
  const bool is_run = paths.size() == 1 && holds_run(paths[0]);
  io::Overflow overflow;
  if (keep != Keep::draws && !sources.empty())
    overflow = io::temporary_overflow({}, sources.size());
  std::vector<ReadChain> chains(sources.size());
  base::parallel_for(sources.size(), threads,
                     [&](std::size_t i) { chains[i] = read_chain(*sources[i].open(), overflow); });

  Fit fit;
  io::SpooledDraws draws;
  decltype(Draws::settings) settings;
  std::string first;
  for (std::size_t i = 0; i < chains.size(); ++i) {
    ReadChain& chain = chains[i];
    if (chain.is_unfinished) fit.ending = Ending::interrupted;
    if (chain.draws.rows() == 0) {
      if (chain.is_unfinished || is_run) continue;
      throw InputError(sources[i].name + ": there are no draws");
    }
    if (draws.chains.empty()) {
      first = sources[i].name;
      draws.names = chain.names;
      settings = std::move(chain.settings);
    } else if (chain.names != draws.names) {
      throw InputError(
          fmt::format("{}: its columns differ from those of {}", sources[i].name, first));
    } else if (are_of_different_fits(chain.settings, settings)) {
      throw InputError(fmt::format("{}: its program or its data differ from those of {}",
                                   sources[i].name, first));
    }
    draws.chains.push_back(std::move(chain.draws));
    if (!chain.warmup.empty()) fit.warmup.chains.push_back(std::move(chain.warmup));
    fit.chains.push_back(std::move(chain.report));
  }
  if (draws.chains.empty()) {
    throw InputError(paths[0].string() + ": there are no draws yet; the run has not got so far");
  }
  if (!fit.warmup.chains.empty()) fit.warmup.names = draws.names;
  fit.draws.settings = std::move(settings);
  adopt_settings(fit);
  try {
    if (is_run) adopt_record(paths[0], fit);
    if (paths.size() == 1 && is_directory(paths[0])) adopt_status(paths[0], fit);
  } catch (const InputError& error) {
    fit.notes.push_back(fmt::format("Only the draws could be read. {}", error.what()));
  }
  for (const ChainReport& chain : fit.chains) {
    fit.warmup_seconds += chain.warmup_seconds;
    fit.sampling_seconds += chain.sampling_seconds;
  }
  draws.labels = fit.draws.labels;
  settings = std::move(fit.draws.settings);
  run::keep_draws(draws, keep, fit);
  fit.draws.settings = std::move(settings);
  if (keep == Keep::summaries) run::keep_summaries(draws, threads, fit);
  return fit;
}

Draws read_draws(const std::vector<fs::path>& paths) { return read_fit(paths).draws; }

Draws io::parse_stan_csv(std::string_view text, const std::string& origin) {
  CsvReader reader(std::string(text), origin);
  ReadChain chain = read_chain(reader, {});
  if (chain.draws.rows() == 0) throw InputError(origin + ": there are no draws");
  return {std::move(chain.names), {std::move(chain.draws).take()}, std::move(chain.settings)};
}

}  // namespace mixwell
