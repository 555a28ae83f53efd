#pragma once

#include "ranks/layout.hpp"
#include "ranks/requests.hpp"

namespace mixwell::ranks {

// While it lives, this thread and some other ranks evaluate the same function at the same point.
// Each does all of it, but for the large loops, whose parts they share.
class Lockstep {
 public:
  struct Loop {
    std::size_t parts;
    // The numbers that it sends each way, roughly.
    std::size_t words;
    std::function<void(Stretch)> run;
    // All that some of the parts have made.
    std::function<void(Stretch, base::Archive&)> persist_parts;
    // On the first rank, once it has every part.
    std::function<void()> combine;
    std::function<void(base::Archive&)> persist_result;
  };

  // Of the loops so far.
  struct Tally {
    // What their parts would take on this rank alone.
    double seconds = 0;
    std::size_t loops = 0;
    std::size_t words = 0;
  };

  // Keeps the loops inside a loop to this rank, since not every rank comes to them.
  class Suspension {
   public:
    Suspension();
    Suspension(const Suspension&) = delete;
    Suspension& operator=(const Suspension&) = delete;
    ~Suspension();

    // Null if there was none.
    Lockstep* const suspended;
  };

  // For the first rank, once it has asked the members; and for one of those.
  explicit Lockstep(std::span<Worker> members);
  Lockstep(Coordinator& first, std::size_t position, std::size_t ranks);
  Lockstep(const Lockstep&) = delete;
  Lockstep& operator=(const Lockstep&) = delete;
  ~Lockstep();

  // False if the exchange has failed. Compiled code cannot pass the exception on, so it is kept.
  bool share(const Loop& loop);
  // Throws that exception, if any.
  void raise() const;

  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  std::span<Worker> members_;
  Coordinator* first_ = nullptr;
  std::size_t position_ = 0;
  std::size_t ranks_;
  Tally tally_;
  std::exception_ptr error_;
};

}  // namespace mixwell::ranks
