#include <fmt/format.h>

#include <algorithm>

#include "base/machine.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "inference/run/record.hpp"
#include "inference/run/run.hpp"
#include "io/file.hpp"
#include "mixwell/spelling.hpp"

// The part of Run that takes checkpoints and goes on from them. No chain runs during any of it.
namespace mixwell::run {

using base::Archive;

// Files are written before the checkpoint that vouches for them, so they always hold enough.
void Run::take_checkpoint(bool is_last) {
  std::vector<std::filesystem::path> written = output_.flush(is_last);
  if (place_.ending == Ending::interrupted && place_.extended_from == 0 && !options_.draws) {
    base::parallel_for(runners_.size(), options_.threads,
                       [this](std::size_t i) { coordinates_->spool(i).spill(); });
    for (std::size_t i = 0; i < runners_.size(); ++i)
      written.push_back(folder_->coordinates_file(i));
  } else if (is_last) {
    coordinates_->clear();
  }
  save_state(std::move(written));
  if (is_last) return;
  fit_.chains = output_.reports();
  write_status(folder_->path(), fit_, watch_.pauses(), false);
}

void Run::save_state(std::vector<std::filesystem::path> written) {
  Checkpoint checkpoint{.version = std::string(version()),
                        .processor = std::string(base::processor().name),
                        .identity = identity(),
                        .loop = base::pack([this](Archive& archive) { persist(archive); }),
                        .sampler = base::pack(sampler_)};
  for (std::size_t i = 0; i < runners_.size(); ++i) {
    // An extension's coordinates come back with its draws.
    std::string coordinates = base::pack([&](Archive& archive) {
      if (place_.extended_from == 0) archive(coordinates_->spool(i));
    });
    checkpoint.chains.push_back(
        base::pack([&](Archive& archive) { persist_chain(i, coordinates, archive); }));
  }
  folder_->save(std::move(checkpoint), std::move(written), watch_.wants_durability());
}

void Run::persist(Archive& archive) {
  archive(place_.stage, place_.extended_from, place_.ending, goal_, fit_.notes, schedule_,
          lookout_);
}

void Run::persist_chain(std::size_t chain, std::string& coordinates, Archive& archive) {
  archive(runners_[chain]);
  output_.persist(chain, archive);
  archive(coordinates);
}

std::uint64_t Run::identity() const {
  return io::checksum(fmt::format("{} {} {} {}", identity_of(options_), fit_.method,
                                  problem_.target.dimension(), output_.names_checksum()));
}

// Nothing in the folder changes until all of it has been found in order.
void Run::resume() {
  const Record record = read_record(folder_->path());
  if (folder_->has_checkpoint()) {
    const std::string file = folder_->checkpoint_file();
    try {
      restore(parse_checkpoint(base::read_file(file), file));
    } catch (const Archive::Mismatch&) {
      refuse_checkpoint(file, "another build of mixwell wrote this checkpoint");
    }
  }
  if (output_.is_empty()) {
    folder_->remove_draws();
    output_.open();
  }
  fit_.chains = output_.reports();
  write_status(folder_->path(), fit_, watch_.pauses(), false);
  if (goal_of(record.options) != goal_) write_record(options_, record.folder);
}

void Run::restore(const Checkpoint& checkpoint) {
  const std::string file = folder_->checkpoint_file();
  if (checkpoint.version != version()) {
    refuse_checkpoint(file, fmt::format("only mixwell {:.20} can go on from this checkpoint, and "
                                        "this is {}",
                                        checkpoint.version, version()));
  }
  if (checkpoint.identity != identity() || checkpoint.chains.size() != runners_.size()) {
    refuse_checkpoint(file, "this checkpoint belongs to another run or another target");
  }
  base::unpack(checkpoint.loop, [this](Archive& archive) { persist(archive); });
  base::unpack(checkpoint.sampler, sampler_);
  std::vector<std::string> coordinates(runners_.size());
  base::parallel_for(runners_.size(), options_.threads, [&](std::size_t i) {
    base::unpack(checkpoint.chains[i],
                 [&](Archive& archive) { persist_chain(i, coordinates[i], archive); });
  });
  base::unpack(checkpoint.sampler, sampler_);
  if (!cluster_.has_recipe() && !runners_[0].recognises_target()) {
    throw InputError(fmt::format("{}: this run began with another density, so it cannot go on",
                                 folder_->path().string()));
  }

  if (goal_ != goal_of(options_)) extend();
  if (place_.extended_from > 0) {
    coordinates_.emplace(problem_.target, options_, output_, traits_.strands, folder_, true);
  } else if (output_.total_draws() > 0) {
    for (std::size_t i = 0; i < runners_.size(); ++i) {
      io::Spool& spool = coordinates_->spool(i);
      base::unpack(coordinates[i], spool);
      if (spool.is_intact()) continue;
      refuse_checkpoint(file, folder_->coordinates_file(i).string() + " is damaged or missing");
    }
  }
  read_back();
  if (checkpoint.processor != base::processor().name) {
    fit_.notes.push_back(
        fmt::format("The run moved from {} to {}, which rounds differently. Its draws are as good, "
                    "but may not be those of an unbroken run.",
                    checkpoint.processor, base::processor().name));
  }
}

void Run::extend() {
  const std::size_t longest = std::ranges::max(output_.reports(), {}, &ChainReport::draws).draws;
  if (const auto limit = options_.draws ? options_.draws : options_.max_draws;
      limit && *limit < longest) {
    throw InputError(fmt::format("{}: this run has {} draws in a chain already; ask for no fewer",
                                 folder_->path().string(), longest));
  }
  if (!options_.draws && place_.ending != Ending::converged &&
      fit_.figures.contains("unsaved_parameters")) {
    throw InputError(
        fmt::format("{}: the stopping rule cannot judge the parameters that this run did not save; "
                    "extend it with {}, or sample again",
                    folder_->path().string(), spell::option("draws")));
  }
  goal_ = goal_of(options_);
  place_.extended_from = longest;
  place_.ending = Ending::interrupted;
  schedule_ = first_schedule(goal());
}

void Run::read_back() {
  output_.open();
  base::parallel_for(runners_.size(), options_.threads, [this](std::size_t i) {
    std::string problem = fmt::format("the stored draws of chain {} have changed since", i + 1);
    try {
      const auto visit = [&](std::size_t index, Values row) {
        runners_[i].heartbeat.beat();
        coordinates_->add_saved(i, index, row);
      };
      if (output_.read_back(i, visit)) return;
    } catch (const InputError& error) {
      problem += fmt::format(" ({})", error.what());
    }
    refuse_checkpoint(folder_->checkpoint_file(), problem);
  });
}

}  // namespace mixwell::run
