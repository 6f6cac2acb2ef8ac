#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <chrono>

#include "gil.hpp"
#include "interlane/base/interruption.hpp"

namespace interlane::python {

/// Releases the GIL, and lets Python's signal handlers run where the library polls. One that
/// raises, as Ctrl-C's does, ends the call.
class interruptible {
 public:
  explicit interruptible(unfinished_output output = unfinished_output::kept)
      : scope_(run_handlers, output) {
    due = ticks_after(period);
  }

 private:
  using clock = std::chrono::steady_clock;

  // Getting the GIL from a busy thread takes 5 ms.
  static constexpr std::chrono::milliseconds period{50};
  static inline thread_local clock::rep due = 0;

  static clock::rep ticks_after(clock::duration wait) {
    return (clock::now() + wait).time_since_epoch().count();
  }

  static void run_handlers() {
    if (ticks_after({}) < due) return;
    if (gettid() == getpid()) {  // Only the main thread runs them.
      const interruption_scope in_handler(nullptr);
      const gil_held held;
      if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
    }
    due = ticks_after(period);
  }

  gil_released released_;
  interruption_scope scope_;
};

/// For a call that writes only memory of its own, and so may be stopped at any step.
struct discardable : interruptible {
  discardable() : interruptible(unfinished_output::discarded) {}
};

}  // namespace interlane::python
