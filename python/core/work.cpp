#include "work.hpp"

#include <algorithm>

#include "interlane/device/streams.hpp"
#include "memory.hpp"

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
  call.finish();
  const auto failed_with = [&](PyObject* type) {
    return PyErr_GivenExceptionMatches(failure[0].ptr(), type) != 0;
  };
  if (call.on_written.empty() || failed_with(PyExc_TypeError) || failed_with(PyExc_ValueError))
    return;
  const auto tell_all = [&] {
    for (const nb::handle tell : call.on_written) tell();
  };
  try {
    tell_all();
  } catch (const nb::python_error&) {
    tell_all();  // They are Python code, in which Ctrl-C may have come.
    throw;
  }
}

}  // namespace

void ordered_work::use_block(nb::handle used) {
  held.append(used);
  if (block_in(used).gpu != no_gpu) blocks_.push_back(nb::borrow(used));
}

void ordered_work::own_block(nb::handle made) {
  use_block(made);
  awaited_blocks_ = blocks_.size();
  if (block_in(made).gpu == no_gpu) own_buffer(made);
}

void ordered_work::own_buffer(nb::handle made) {
  const host_array array(made);
  held.append(made);
  own_buffers_.emplace_back(static_cast<const std::byte*>(array->buf), array->len);
}

unfinished_output ordered_work::fate_of(const dynamic_view& destination) const {
  if (destination.empty() || destination.changes_values()) return unfinished_output::kept;
  const auto start = reinterpret_cast<std::uintptr_t>(destination.address(0, 0));
  const auto holds_it = [start](std::span<const std::byte> own) {
    return start - reinterpret_cast<std::uintptr_t>(own.data()) < own.size();
  };
  // The latest buffer is the likeliest, and a table of many lists has thousands.
  return std::any_of(own_buffers_.rbegin(), own_buffers_.rend(), holds_it)
             ? unfinished_output::discarded
             : unfinished_output::kept;
}

bool ordered_work::await_blocks() {
  const auto waiting = std::span(blocks_).subspan(awaited_blocks_);
  if (waiting.empty()) return false;
  const gpu_scope scope(gpu);
  const auto is_lent = [](nb::handle used) { return block_in(used).is_lent(); };
  const bool follows_all = !stream_is_given && std::ranges::any_of(waiting, is_lent);
  if (follows_all) {
    const gil_released released;
    follow_all_work(stream());
  }
  for (const nb::object& used : waiting) block_in(used).last_use().precede(stream());
  awaited_blocks_ = blocks_.size();
  return follows_all;
}

void ordered_work::await_stream(std::uintptr_t lender) const {
  const gpu_scope scope(gpu);
  order_streams(stream_of(lender), stream());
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

void ordered_work::finish() {
  // A traceback may keep this object, which must not keep the memory.
  const auto let_go = [this] {
    awaited_blocks_ = 0;
    blocks_.clear();
    own_buffers_.clear();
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

void bind_work(nb::module_& module) {
  const nb::class_<work> settings(module, "_Settings");  // What most calls take of a Work.
  nb::class_<ordered_work, work>(module, "Work")
      .def(nb::init<>())
      .def_rw("gpu", &work::gpu)
      .def_rw("stream", &work::handle)
      .def_rw("threads", &work::threads)
      .def_rw("stream_is_given", &ordered_work::stream_is_given)
      .def_rw("waits", &ordered_work::waits)
      .def_ro("held", &ordered_work::held)
      .def_ro("on_written", &ordered_work::on_written)
      .def("use_block", &ordered_work::use_block)
      .def("own_block", &ordered_work::own_block)
      .def("own_buffer", &ordered_work::own_buffer)
      .def("await_blocks", &ordered_work::await_blocks)
      .def("await_stream", &ordered_work::await_stream)
      .def("hold_back", &ordered_work::hold_back)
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
