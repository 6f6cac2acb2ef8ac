#pragma once

// Where and how urgently the system runs a thread. Linux keeps both for each thread, and a new
// thread starts with those of its creator.

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

#include <array>

namespace interlane::detail {

/// The cores that a thread may run on.
class affinity {
 public:
  /// It has no cores if the system will not tell.
  static affinity of_this_thread() {
    affinity own;
    sched_getaffinity(0, sizeof own.sets_, own.sets_.data());
    return own;
  }

  unsigned cores() const { return CPU_COUNT_S(sizeof sets_, sets_.data()); }

  bool apply_to(pthread_t thread) const {
    return pthread_setaffinity_np(thread, sizeof sets_, sets_.data()) == 0;
  }

  bool operator==(const affinity& other) const {
    return CPU_EQUAL_S(sizeof sets_, sets_.data(), other.sets_.data());
  }

 private:
  // One cpu_set_t holds 1,024 cores, and Linux can be built for 8,192.
  std::array<cpu_set_t, 8192 / CPU_SETSIZE> sets_{};
};

struct priority {
  int policy = SCHED_OTHER;
  int level = 0;  ///< The real-time priority, or under other policies the nice value.

  static priority of_this_thread() {
    const int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
    if (policy != SCHED_FIFO && policy != SCHED_RR) return {policy, getpriority(PRIO_PROCESS, 0)};
    sched_param real_time{};
    sched_getparam(0, &real_time);
    return {policy, real_time.sched_priority};
  }

  bool operator==(const priority&) const = default;
};

}  // namespace interlane::detail
