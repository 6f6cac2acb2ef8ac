// Batches of a file or of records in memory.

#include "batches.hpp"

#include "tables.hpp"
#include "work.hpp"

namespace interlane::python {

batch_source::~batch_source() {
  // The reader waits for its thread.
  const gil_held held;
  const gil_released released;
  batches_.reset();
}

nb::object batch_source::next() {
  std::optional<table> rows;
  {
    const discardable released;
    const gpu_scope scope(gpu_);
    rows = batches_->next();
  }
  if (!rows) return nb::none();
  return hand_over(*std::move(rows), gpu_);
}

void bind_batches(nb::module_& module) {
  using nb::arg;
  nb::class_<batch_source>(module, "Batches").def("next", &batch_source::next);
  module.def(
      "batches_of",
      [](const table_view& rows, std::size_t count, const std::optional<std::string>& rule, int gpu,
         const ordered_work& call) {
        const nb::tuple held(call.held);
        const gil_released released;
        const gpu_scope scope(call.gpu);
        // The reader has a stream of its own.
        if (call.gpu != no_gpu) synchronize(call.stream());
        batch_reader reader = batches(rows, count, {rule, device_of(gpu)}, call.threads);
        const gil_held again;
        return std::make_unique<batch_source>(std::move(reader), gpu, held);
      },
      arg(), arg(), arg().none(), arg(), arg());
}

}  // namespace interlane::python
