#include "inference/run/cluster.hpp"

#include <fmt/format.h>

#include <array>

#include "base/machine.hpp"
#include "base/parallel.hpp"
#include "base/worker_group.hpp"
#include "inference/run/chain_host.hpp"
#include "inference/run/checkpoint.hpp"
#include "inference/run/record.hpp"
#include "io/file.hpp"

namespace mixwell::run {
namespace {

using ranks::Request;

struct Introduction {
  std::string version, processor;
  // The machine, and the cores of it that the rank may use.
  std::string place;
  std::uint64_t run = 0;

  void persist(base::Archive& archive) { archive(version, processor, place, run); }
};

// How a run ended, for the ranks that did not lead it.
struct LastWord {
  ranks::Failure failure;
  Fit fit;

  void persist(base::Archive& archive) {
    archive(failure, fit.ending, fit.method, fit.seed, fit.thin);
  }
};

}  // namespace

Cluster::Cluster(const Target& target, const SampleOptions& options, Prepare prepare)
    : target_(&target),
      options_(options),
      prepare_(std::move(prepare)),
      rank_(ranks::rank_in(options.communicator)) {
  Communicator* job = options.communicator;
  const std::size_t size = ranks::size_of(job);
  if (size > 1) meet();
  const auto* sharded = dynamic_cast<const ranks::ShardedTarget*>(&target);
  layout_ = sharded != nullptr ? ranks::Layout::for_shards(size, sharded->shards()->count)
                               : ranks::Layout::for_chains(size, options.chains);
  const ranks::Stretch team = layout_.ranks_of(layout_.team_of(rank_));
  team_.emplace(job, team.first == rank_ ? team : ranks::Stretch{}, !has_mixed_processors_);
  for (std::size_t other = 1; rank_ == 0 && other < layout_.teams; ++other)
    chain_hosts_.emplace_back(*job, layout_.ranks_of(other).first);
  if (sharded == nullptr) return;
  ranks::together(job, [&] {
    if (sharded->shards()->held == layout_.shards_of(rank_, sharded->shards()->count)) return;
    throw InputError("sample these shards with the communicator that they were compiled with");
  });
  target_ = &sharded_.emplace(sharded->shards(), &*team_);
}

void Cluster::meet() {
  Introduction own{
      std::string(version()), base::arithmetic(), base::placement(),
      io::checksum(fmt::format("{} {} {} {}", identity_of(options_), goal_of(options_),
                               target_->dimension(), fmt::join(target_->column_names(), ",")))};
  const std::vector<std::string> all =
      ranks::gather(options_.communicator, [&] { return base::pack(own); });
  std::vector<Introduction> ranks(all.size());
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    base::unpack(all[rank], ranks[rank]);
    if (ranks[rank].version != ranks[0].version) {
      throw InputError(fmt::format("rank {} runs mixwell {}, but rank 0 runs {}", rank,
                                   ranks[rank].version, ranks[0].version));
    }
    if (ranks[rank].run != ranks[0].run) {
      throw InputError(fmt::format(
          "rank {} has another target, other data or other options than rank 0. Every rank must be "
          "given the same.",
          rank));
    }
    has_mixed_processors_ |= ranks[rank].processor != own.processor;
  }
  if (options_.threads > 0) return;
  const std::size_t neighbours = std::ranges::count(ranks, own.place, &Introduction::place);
  options_.threads = std::max<std::size_t>(base::thread_count(0) / neighbours, 1);
}

Fit Cluster::run(const std::function<Fit()>& lead) {
  if (rank_ > 0) return follow();
  LastWord word;
  try {
    word.fit = lead();
  } catch (...) {
    word.failure = ranks::Failure::caught();
    dismiss(base::pack(word));
    throw;
  }
  dismiss(base::pack(word));
  add_notes(word.fit);
  return std::move(word.fit);
}

Fit Cluster::follow() {
  const std::size_t first = layout_.ranks_of(layout_.team_of(rank_)).first;
  ranks::Coordinator coordinator(*options_.communicator, first == rank_ ? 0 : first);
  const std::string bytes =
      first == rank_ ? serve_as_chain_host(*this, coordinator) : serve_as_member(coordinator);
  dismiss(bytes);
  LastWord word;
  base::unpack(bytes, word);
  word.failure.raise();
  return std::move(word.fit);
}

std::string Cluster::serve_as_member(ranks::Coordinator& coordinator) {
  std::unique_ptr<Workspace> workspace;
  const samplers::Heartbeat heartbeat;
  samplers::SubtaskHandler subtask_handler;
  const auto help = [&](Request request, std::string_view bytes) -> std::string {
    if (!workspace) workspace = target_->workspace();
    if (request == Request::preparation) {
      Method method{};
      base::unpack(bytes, method);
      subtask_handler = nullptr;
      subtask_handler = prepare(method).sampler->subtask_handler(*workspace, heartbeat);
      return {};
    }
    return request == Request::subtasks
               ? subtask_handler(bytes)
               : ranks::answer_with(*workspace, coordinator, request, bytes);
  };
  std::string last_word;
  base::with_helpers(options_.threads, [&] {
    last_word = sharded_ ? coordinator.serve({sharded_->answers()}) : coordinator.serve({help});
  });
  return last_word;
}

Prepared& Cluster::prepare(Method method) {
  const std::array below{chain_hosts(), sharded_ ? std::span<ranks::Worker>() : team_->members()};
  const ranks::RequestScope of_chain_hosts(below[0]), of_members(below[1]);
  for (const auto& ranks : below) {
    for (ranks::Worker& rank : ranks) rank.ask(Request::preparation, base::pack(method));
  }
  prepare_(method, prepared_.emplace(Prepared{{*target_, options_}}));
  for (const auto& ranks : below) std::ranges::for_each(ranks, &ranks::Worker::await);
  return *prepared_;
}

void Cluster::dismiss(const std::string& last_word) {
  for (ranks::Worker& rank : chain_hosts_) rank.dismiss(last_word);
  for (ranks::Worker& rank : team_->members()) rank.dismiss(last_word);
}

ranks::Stretch Cluster::chains_of(std::size_t rank) const {
  return layout_.chains_of(layout_.team_of(rank), options_.chains);
}

std::span<ranks::Worker> Cluster::chain_hosts() {
  return std::span(chain_hosts_).first(std::min(chain_hosts_.size(), options_.chains - 1));
}

ranks::Team* Cluster::helpers() { return team_->has_members() && !sharded_ ? &*team_ : nullptr; }

bool Cluster::has_recipe() const {
  const Recipe& recipe = options_.recipe;
  return !(recipe.program + recipe.density + recipe.log_density).empty();
}

void Cluster::add_notes(Fit& fit) {
  if (has_mixed_processors_) {
    fit.notes.emplace_back(
        "The ranks' processors round differently. The draws are as good, but may not be those of "
        "one process.");
  }
  const std::size_t teams = std::min(layout_.teams, options_.chains);
  const std::size_t busy =
      sharded_ ? std::min(layout_.ranks, teams * sharded_->shards()->count) : teams;
  // Of the other teams, only that they are at least as large as this one is known.
  if (busy == layout_.ranks || (!sharded_ && (!team_->has_members() || team_->has_shared())))
    return;
  fit.notes.push_back(
      fmt::format("Only {} of the {} ranks had work worth sending; more chains would use the rest.",
                  busy, layout_.ranks));
}

}  // namespace mixwell::run
