#include "base/cohort.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <stdexcept>
#include <thread>

namespace mixwell::testing {
namespace {

using base::Patience;
using Visits = std::span<std::size_t* const>;

// How many came.
std::size_t attend(const void* key) {
  std::size_t present = 0;
  base::meet(key, present, [](Visits visits) {
    for (std::size_t* visit : visits) *visit = visits.size();
  });
  return present;
}

const char first_place = 0, second_place = 0;

TEST(Cohort, OutsideOneARequestIsServedAtOnce) { EXPECT_EQ(attend(&first_place), 1); }

TEST(Cohort, AMeetingHasEveryTaskThatHasNotEnded) {
  for (const std::size_t threads : {1, 2, 7}) {
    base::run_cohort(4, threads, Patience::Endless, [](std::size_t task) {
      for (std::size_t round = 0; round <= task; ++round)
        EXPECT_EQ(attend(&first_place), 4 - round);
    });
  }
}

TEST(Cohort, TasksThatAreOutOfStepCatchUp) {
  constexpr int rounds = 10;
  base::run_cohort(5, 2, Patience::Endless, [](std::size_t task) {
    if (task < 2) attend(&second_place);
    for (int round = 0; round < rounds; ++round) {
      EXPECT_EQ(attend(&first_place), 5);
      EXPECT_EQ(attend(&second_place), 5);
    }
  });
}

TEST(Cohort, NoneWaitsLongForATaskThatIsAway) {
  std::atomic<int> ended = 0;
  base::run_cohort(3, 2, Patience::Brief, [&](std::size_t task) {
    for (int round = 0; task > 0 && round < 20; ++round) EXPECT_LE(attend(&first_place), 2);
    while (task == 0 && ended < 2) std::this_thread::yield();
    ++ended;
  });
}

TEST(Cohort, NoMoreThreadsWorkThanAllowed) {
  for (const int threads : {1, 2, 3, 6}) {
    std::atomic<int> working = 0, parts_run = 0;
    const auto work = [&] {
      EXPECT_LE(++working, threads);
      std::this_thread::yield();
      --working;
    };
    const auto share = [&] {
      base::share_out(5, [&](std::size_t, std::size_t) {
        work();
        ++parts_run;
      });
    };
    base::run_cohort(4, threads, Patience::Brief, [&](std::size_t task) {
      for (int round = 0; round < 25; ++round) {
        work();
        share();
        base::meet(&first_place, task, [&](Visits visits) {
          for (std::size_t k = 0; k < visits.size(); ++k) share();
        });
      }
    });
    EXPECT_EQ(parts_run, 4 * 25 * 2 * 5);
  }
}

TEST(Cohort, ItsSpareCoresHelpATaskWithWorkOfItsOwn) {
  base::run_cohort(1, 3, Patience::Brief, [](std::size_t) {
    std::atomic<int> present = 0;
    base::share_out(3, [&](std::size_t, std::size_t) {
      for (++present; present < 3;) std::this_thread::yield();
    });
    EXPECT_EQ(present, 3);
  });
}

TEST(Cohort, AMeetingWithFewPartsStillUsesEveryCore) {
  base::run_cohort(3, 6, Patience::Endless, [](std::size_t task) {
    base::meet(&first_place, task, [](Visits visits) {
      std::atomic<int> present = 0;
      base::share_out_requests(visits, 2, [&](Visits some, std::size_t, std::size_t seat) {
        EXPECT_EQ(some.size(), 1);
        EXPECT_LT(seat, 2);
        for (++present; present < 6;) std::this_thread::yield();
      });
      base::share_out_requests(
          visits, 6, [](Visits some, std::size_t, std::size_t) { EXPECT_EQ(some.size(), 3); });
    });
  });
}

TEST(Cohort, TasksWithFewPartsOfTheirOwnRunThemAtTheSameTime) {
  std::atomic<int> present = 0;
  base::run_cohort(3, 4, Patience::Brief, [&](std::size_t) {
    base::share_out(2, [&](std::size_t part, std::size_t) {
      for (present += part == 0 ? 1 : 0; part == 0 && present < 3;) std::this_thread::yield();
    });
  });
  EXPECT_EQ(present, 3);
}

TEST(Cohort, ATaskThatKeepsApartCanHoldALock) {
  std::mutex mutex;
  base::run_cohort(3, 1, Patience::Endless, [&](std::size_t) {
    if (const std::scoped_lock lock(mutex); true) {
      const base::Apart apart;
      EXPECT_EQ(attend(&first_place), 1);
    }
    EXPECT_EQ(attend(&first_place), 3);
  });
}

TEST(Cohort, WhatAMeetingThrowsComesBackToEachWhoCame) {
  std::atomic<int> caught = 0;
  base::run_cohort(3, 2, Patience::Endless, [&](std::size_t task) {
    try {
      base::meet(&first_place, task, [](Visits) { throw std::runtime_error("lost"); });
    } catch (const std::runtime_error&) {
      ++caught;
    }
    EXPECT_EQ(attend(&first_place), 3);
  });
  EXPECT_EQ(caught, 3);
}

TEST(Cohort, ATaskThatThrowsLeavesTheOthersToFinish) {
  std::atomic<int> ended = 0;
  const auto task = [&](std::size_t number) {
    if (number == 1) throw std::runtime_error("failed");
    ended += static_cast<int>(attend(&first_place));
  };
  EXPECT_THROW(base::run_cohort(3, 1, Patience::Endless, task), std::runtime_error);
  EXPECT_EQ(ended, 2 * 2);
}

}  // namespace
}  // namespace mixwell::testing
