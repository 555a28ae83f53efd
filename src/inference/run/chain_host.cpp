#include "inference/run/chain_host.hpp"

#include <deque>

#include "mixwell/interrupt.hpp"

namespace mixwell::run {
namespace {

constexpr std::chrono::milliseconds host_report_period(50);
// A chain with this many numbers to send waits for them to go.
constexpr std::size_t most_waiting = 1 << 18;

class ChainHost final : public Sink {
 public:
  ChainHost(Cluster& cluster, Prepared& prepared, ranks::Coordinator& coordinator)
      : cluster_(cluster),
        problem_(prepared.problem),
        sampler_(*prepared.sampler),
        coordinator_(coordinator),
        traits_(sampler_.traits()),
        own_(cluster.own_chains()),
        desks_(own_.size()) {
    for (std::size_t i = own_.first; i < own_.last; ++i)
      runners_.emplace_back(prepared.problem, sampler_, traits_, *this, i, cluster);
  }

  std::string carry_out(std::string_view bytes) {
    Assignment assignment;
    base::unpack(bytes, assignment);
    base::unpack(assignment.problem, problem_);
    // Before and after its chains are made, as Sampler::persist expects.
    base::unpack(assignment.sampler, sampler_);
    for (std::size_t k = 0; k < runners_.size(); ++k) {
      runners_[k].take_over(assignment.chains[k]);
      runners_[k].heartbeat.set_pause(false);
      runners_[k].heartbeat.set_fraction(0);
    }
    base::unpack(assignment.sampler, sampler_);
    assignment.chains.clear();

    Outcome outcome;
    try {
      outcome.halt =
          perform(assignment.task, runners_, {0, runners_.size()}, cluster_, [this] { stop(); });
    } catch (...) {
      send_updates();
      throw;
    }
    send_updates();
    for (std::size_t k = 0; outcome.halt != Halt::stopped && k < runners_.size(); ++k)
      outcome.chains.push_back(runners_[k].hand_over());
    return base::pack(outcome);
  }

  void attend(bool is_paused, bool is_stopped) {
    if (is_stopped) stop();
    for (Runner& runner : runners_) runner.heartbeat.set_pause(is_paused);
    const auto now = std::chrono::steady_clock::now();
    if (now - last_report_ < host_report_period) return;
    last_report_ = now;
    send_updates();
  }

  [[nodiscard]] std::stop_token stop_token() const { return stop_source_.get_token(); }

  ChainReport& report(std::size_t chain) override { return desks_[chain - own_.first].report; }
  void expect(std::size_t /*chain*/, std::size_t /*draws*/) override {}

  void add_warmup(std::size_t chain, MutableValues row) override {
    add(chain, &ChainUpdate::warmup, {}, row);
  }

  void add_draw(std::size_t chain, Values position, MutableValues row) override {
    ++report(chain).draws;
    add(chain, &ChainUpdate::draws, cluster_.options().draws ? Values() : position, row);
  }

 private:
  struct alignas(64) Desk {
    ChainReport report;
    std::mutex mutex;
    ChainUpdate waiting;
  };

  void stop() {
    for (Runner& runner : runners_) runner.heartbeat.stop();
    stop_source_.request_stop();
  }

  void add(std::size_t chain, std::vector<double> ChainUpdate::* kind, Values position,
           Values row) {
    Desk& desk = desks_[chain - own_.first];
    std::unique_lock lock(desk.mutex);
    std::vector<double>& rows = desk.waiting.*kind;
    rows.insert(rows.end(), position.begin(), position.end());
    rows.insert(rows.end(), row.begin(), row.end());
    const bool is_full = rows.size() >= most_waiting;
    lock.unlock();
    if (is_full) send_updates();
  }

  void send_updates() {
    coordinator_.report([&] {
      std::vector<ChainUpdate> updates(desks_.size());
      for (std::size_t k = 0; k < desks_.size(); ++k) {
        const std::scoped_lock lock(desks_[k].mutex);
        std::swap(updates[k], desks_[k].waiting);
        updates[k].fraction = runners_[k].heartbeat.fraction();
      }
      return base::pack(updates);
    });
  }

  Cluster& cluster_;
  samplers::Problem& problem_;
  samplers::Sampler& sampler_;
  ranks::Coordinator& coordinator_;
  samplers::Traits traits_;
  ranks::Stretch own_;
  std::vector<Desk> desks_;
  std::deque<Runner> runners_;
  std::stop_source stop_source_;
  std::chrono::steady_clock::time_point last_report_;
};

}  // namespace

std::string serve_as_chain_host(Cluster& cluster, ranks::Coordinator& coordinator) {
  std::optional<ChainHost> chain_host;
  const auto answer = [&](ranks::Request request, std::string_view bytes) -> std::string {
    if (request == ranks::Request::chains) {
      const StopScope scope(chain_host->stop_token());
      return chain_host->carry_out(bytes);
    }
    Method method{};
    base::unpack(bytes, method);
    chain_host.reset();
    chain_host.emplace(cluster, cluster.prepare(method), coordinator);
    return {};
  };
  const auto attend = [&](ranks::Request request, bool is_paused, bool is_stopped) {
    if (request == ranks::Request::chains) chain_host->attend(is_paused, is_stopped);
  };
  return coordinator.serve({answer, attend});
}

}  // namespace mixwell::run
