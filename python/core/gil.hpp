#pragma once

// Guards for the GIL that a daemon thread survives. Before 3.14, Python ends a thread that asks for
// the GIL during shutdown by unwinding its stack, which aborts the process in a destructor.

#include <Python.h>
#include <unistd.h>

namespace interlane::python {

/// Only that unwinding can leave `take`. The thread then sleeps until the process ends.
template <class Take>
void take_gil_or_sleep(const Take& take) noexcept {
  try {
    take();
  } catch (...) {
    for (;;) pause();
  }
}

class gil_released {
 public:
  gil_released() = default;
  gil_released(const gil_released&) = delete;
  gil_released& operator=(const gil_released&) = delete;
  ~gil_released() {
    take_gil_or_sleep([this] { PyEval_RestoreThread(thread_); });
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

class gil_held {
 public:
  gil_held() {
    take_gil_or_sleep([this] { before_ = PyGILState_Ensure(); });
  }
  gil_held(const gil_held&) = delete;
  gil_held& operator=(const gil_held&) = delete;
  ~gil_held() { PyGILState_Release(before_); }

 private:
  PyGILState_STATE before_{};
};

}  // namespace interlane::python
