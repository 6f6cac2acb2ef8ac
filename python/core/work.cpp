#include "work.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "interlane/device/streams.hpp"
#include "memory.hpp"
#include "package.hpp"

namespace interlane::python {
namespace {

block& block_in(nb::handle object) { return nb::cast<block&>(object); }

cuda_stream stream_of(std::uintptr_t handle) { return reinterpret_cast<cuda_stream>(handle); }

void wait_for_stream(const work& call) {
  const gil_released released;
  const gpu_scope scope(call.gpu);
  synchronize(call.stream());
}

void exit_work(ordered_work& call, const nb::args& failure) {
  const auto failed_with = [&](PyObject* type) {
    return PyErr_GivenExceptionMatches(failure[0].ptr(), type) != 0;
  };
  call.finish(failed_with(PyExc_TypeError) || failed_with(PyExc_ValueError));
}

}  // namespace

void ordered_work::give_stream(std::uintptr_t given) {
  handle = given;
  stream_is_given_ = stream_is_settled_ = true;
}

int ordered_work::use_gpu(int index) {
  if (index == no_gpu || index == gpu) return index;
  if (gpu != no_gpu) {
    throw argument_error("one call uses one GPU, and this one has cuda:" + std::to_string(gpu) +
                         " and cuda:" + std::to_string(index) + "; go through the CPU");
  }
  return gpu = index;
}

void ordered_work::follow(std::optional<std::uintptr_t> lender) {
  constexpr std::uintptr_t legacy_stream = 1;  // Another name for the default stream.
  if (lender == legacy_stream) lender = 0;
  if (!std::exchange(stream_is_settled_, true) && lender) handle = *lender;
  if (!lender) {
    waits = true;
  } else if (hold_back(*lender)) {
    const gpu_scope scope(gpu);
    order_streams(stream_of(*lender), stream());
  }
}

void ordered_work::use(nb::handle used) {
  held.append(used);
  if (use_gpu(block_in(used).gpu) != no_gpu) blocks_.push_back(nb::borrow(used));
}

void ordered_work::own_block(nb::handle made) {
  use(made);
  awaited_blocks_ = blocks_.size();
}

void ordered_work::start() {
  stream_is_settled_ = true;
  const auto waiting = std::span(blocks_).subspan(awaited_blocks_);
  if (waiting.empty()) return;
  const gpu_scope scope(gpu);
  const auto is_lent = [](nb::handle used) { return block_in(used).is_lent(); };
  const bool follows_all = !stream_is_given_ && std::ranges::any_of(waiting, is_lent);
  if (follows_all) {
    const gil_released released;
    follow_all_work(stream());
  }
  for (const nb::object& used : waiting) block_in(used).last_use().precede(stream());
  awaited_blocks_ = blocks_.size();
  if (!follows_all) return;
  // The caller's next step may use a tensor that shares a block.
  for (const nb::handle lender : package.current_streams(gpu))
    hold_back(nb::cast<std::uintptr_t>(lender));
}

bool ordered_work::hold_back(std::uintptr_t lender) {
  if (lender == handle || std::ranges::count(lenders_, lender) != 0) return false;
  lenders_.push_back(lender);
  return true;
}

void ordered_work::hand_back() {
  if (awaited_blocks_ == 0 && lenders_.empty()) return;
  const gpu_scope scope(gpu);
  const auto used = std::span(blocks_).first(awaited_blocks_);
  // Another thread's call may have marked a block since this one began. The new mark follows that
  // one, so a single event stands for every reader. The GIL keeps the two steps together.
  for (const nb::object& each : used) block_in(each).last_use().precede(stream());
  if (!used.empty()) {
    const stream_point done(stream());
    for (const nb::object& each : used) block_in(each).set_last_use(done);
  }
  for (const std::uintptr_t lender : lenders_) order_streams(stream(), stream_of(lender));
}

void ordered_work::end_on_gpu() {
  // A traceback may keep this object, which must not keep the memory.
  const auto let_go = [this] {
    awaited_blocks_ = 0;
    blocks_.clear();
    held.clear();
  };
  try {
    if (gpu != no_gpu) hand_back();
    if (gpu != no_gpu && waits) wait_for_stream(*this);
  } catch (...) {
    // Without a mark, a block must follow the work of all streams.
    for (const nb::object& each : blocks_) block_in(each).set_lent(true);
    let_go();
    throw;
  }
  let_go();
}

void ordered_work::finish(bool was_refused) {
  end_on_gpu();
  if (was_refused || written_tensors.empty()) return;
  try {
    package.count_writes(written_tensors);
  } catch (const nb::python_error&) {
    package.count_writes(written_tensors);  // It is Python code, in which Ctrl-C may have come.
    throw;
  }
}

void bind_work(nb::module_& module) {
  const nb::class_<work> settings(module, "_Settings");  // What most calls take of a Work.
  nb::class_<ordered_work, work>(module, "Work")
      .def(nb::init<>())
      .def_ro("gpu", &work::gpu)
      .def_ro("stream", &work::handle)
      .def_rw("threads", &work::threads)
      .def_rw("is_repeatable", &ordered_work::is_repeatable)
      .def_rw("waits", &ordered_work::waits)
      .def_ro("held", &ordered_work::held)
      .def_ro("written_tensors", &ordered_work::written_tensors)
      .def("give_stream", &ordered_work::give_stream)
      .def("use_gpu", &ordered_work::use_gpu)
      .def("follow", &ordered_work::follow, nb::arg().none())
      .def("use", &ordered_work::use)
      .def("start",
           [](nb::pointer_and_handle<ordered_work> self) {
             self.p->start();
             return nb::borrow(self.h);
           })
      .def("__enter__", [](nb::handle self) { return nb::borrow(self); })
      .def("__exit__", exit_work);

  module.def("cuda_available", cuda_available, without_gil());
  module.def("cuda_unavailable_reason", cuda_unavailable_reason, without_gil());
  module.def("current_gpu", current_gpu, without_gil());
  module.def("gpu_of", [](std::uintptr_t address) {
    if (const auto gpu = gpu_of(reinterpret_cast<const void*>(address))) return *gpu;
    throw argument_error("it says that it is on the GPU, but points to ordinary host memory");
  });
}

}  // namespace interlane::python
