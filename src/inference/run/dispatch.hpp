#pragma once

#include <deque>

#include "inference/run/chain_host.hpp"
#include "inference/run/watch.hpp"
#include "mixwell/interrupt.hpp"

namespace mixwell::run {

// Has every chain perform a task, here or at its chain host. Unless they were stopped, the runners
// then stand as if all had run here.
class Dispatch {
 public:
  Dispatch(Cluster& cluster, Prepared& prepared, std::deque<Runner>& runners, Sink& sink,
           Watch& watch)
      : cluster_(cluster), prepared_(prepared), runners_(runners), sink_(sink), watch_(watch) {}

  Halt perform(Task task);

 private:
  Halt perform_here(Task task);
  void assign(Task task);
  // Passes on the watch's wishes, and takes what has arrived. False if nothing had.
  bool poll_chain_hosts();
  void take(const ranks::Worker& chain_host, const ranks::Worker::Reply& reply);
  void take_rows(std::size_t chain, ChainUpdate& update);
  void take_states();

  Cluster& cluster_;
  Prepared& prepared_;
  std::deque<Runner>& runners_;
  Sink& sink_;
  Watch& watch_;
  // Of the task under way.
  const StopScope* scope_ = nullptr;
  Halt halt_ = Halt::none;
  std::exception_ptr error_;
  std::vector<std::string> states_;
  bool has_lost_rows_ = false;
  bool has_recognised_ = false;
};

}  // namespace mixwell::run
