#include "inference/run/dispatch.hpp"

#include <condition_variable>
#include <thread>

#include "base/parallel.hpp"

namespace mixwell::run {

Halt Dispatch::perform_here(Task task) {
  return run::perform(task, runners_, cluster_.own_chains(), cluster_, [this] { watch_.stop(); });
}

Halt Dispatch::perform(Task task) {
  const StopScope scope(watch_.stop_token());
  scope_ = &scope;
  const std::span<ranks::Worker> chain_hosts = cluster_.chain_hosts();
  if (chain_hosts.empty()) return perform_here(task);
  const ranks::RequestScope requests(chain_hosts);
  assign(task);
  Halt halt = Halt::none;
  std::exception_ptr error;
  try {
    // It may share a core with the chains, so it sleeps whenever it can.
    const std::jthread tending([this](const std::stop_token& token) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      for (std::condition_variable_any alarm; !token.stop_requested();) {
        if (!poll_chain_hosts())
          alarm.wait_for(lock, token, std::chrono::milliseconds(2), [] { return false; });
      }
    });
    halt = perform_here(task);
  } catch (...) {
    error = std::current_exception();
  }
  for (ranks::Backoff backoff; std::ranges::any_of(chain_hosts, &ranks::Worker::is_busy);) {
    poll_chain_hosts() ? void(backoff = {}) : backoff.wait();
  }
  if (error || error_) std::rethrow_exception(error ? error : error_);
  halt = std::max(halt, halt_);
  if (halt != Halt::stopped) take_states();
  return halt;
}

void Dispatch::assign(Task task) {
  halt_ = Halt::none;
  error_ = nullptr;
  states_.assign(runners_.size(), {});
  Assignment assignment{task, base::pack(prepared_.problem), base::pack(*prepared_.sampler)};
  for (ranks::Worker& chain_host : cluster_.chain_hosts()) {
    assignment.chains.clear();
    const ranks::Stretch chains = cluster_.chains_of(chain_host.rank());
    for (std::size_t i = chains.first; i < chains.last; ++i) {
      if (task.draws > 0) runners_[i].expect_draws(task.draws);
      assignment.chains.push_back(runners_[i].hand_over());
    }
    chain_host.ask(ranks::Request::chains, base::pack(assignment));
  }
}

bool Dispatch::poll_chain_hosts() {
  bool has_news = false;
  for (ranks::Worker& chain_host : cluster_.chain_hosts()) {
    if (!chain_host.is_busy()) continue;
    if (watch_.is_pausing()) chain_host.pause();
    if (scope_->is_stopped()) chain_host.stop();
    try {
      const auto reply = chain_host.poll();
      if (reply) take(chain_host, *reply);
      has_news |= reply.has_value();
    } catch (const Stopped&) {
      halt_ = Halt::stopped;
    } catch (...) {
      if (!error_) error_ = std::current_exception();
    }
    if (error_ || halt_ == Halt::stopped) watch_.stop();
  }
  return has_news;
}

void Dispatch::take(const ranks::Worker& chain_host, const ranks::Worker::Reply& reply) {
  const std::size_t first = cluster_.chains_of(chain_host.rank()).first;
  if (reply.is_last) {
    Outcome outcome;
    base::unpack(reply.bytes, outcome);
    halt_ = std::max(halt_, outcome.halt);
    std::ranges::move(outcome.chains, &states_[first]);
    return;
  }
  // After a row that could not be kept, later ones would leave a gap.
  if (has_lost_rows_) return;
  std::vector<ChainUpdate> updates;
  base::unpack(reply.bytes, updates);
  has_lost_rows_ = true;
  for (std::size_t k = 0; k < updates.size(); ++k) take_rows(first + k, updates[k]);
  has_lost_rows_ = false;
}

void Dispatch::take_rows(std::size_t chain, ChainUpdate& update) {
  runners_[chain].heartbeat.set_fraction(update.fraction);
  const std::size_t width = runners_[chain].row_size();
  for (MutableValues rest = update.warmup; !rest.empty(); rest = rest.subspan(width))
    sink_.add_warmup(chain, rest.first(width));
  const std::size_t dimension = cluster_.options().draws ? 0 : prepared_.problem.target.dimension();
  for (MutableValues rest = update.draws; !rest.empty(); rest = rest.subspan(dimension + width))
    sink_.add_draw(chain, rest.first(dimension), rest.subspan(dimension, width));
}

void Dispatch::take_states() {
  const std::size_t first = cluster_.own_chains().last;
  base::parallel_for(runners_.size() - first, cluster_.options().threads, [&](std::size_t k) {
    runners_[first + k].take_over(std::exchange(states_[first + k], {}));
  });
  if (cluster_.has_recipe() || std::exchange(has_recognised_, true)) return;
  for (const ranks::Worker& chain_host : cluster_.chain_hosts()) {
    if (!runners_[cluster_.chains_of(chain_host.rank()).first].recognises_target())
      ranks::refuse_other_density(chain_host.rank());
  }
}

}  // namespace mixwell::run
