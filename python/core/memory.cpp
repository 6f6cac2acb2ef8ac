// Blocks of memory.

#include "memory.hpp"

#include "base/fail.hpp"
#include "device/cuda.hpp"
#include "device/host_memory.hpp"
#include "view/storage.hpp"

namespace interlane::python {

block::~block() {
  if (gpu == no_gpu || !memory) return;
  if (!lent) detail::set_last_use(memory, ready);
  // Freeing may wait for the GPU, whose work may be waiting for another Python thread.
  const gil_held held;
  const gil_released released;
  memory.reset();
}

block adopt(dynamic_vector vector, int gpu) {
  const auto owner = std::make_shared<dynamic_vector>(std::move(vector));
  block made(std::shared_ptr<std::byte>(owner, owner->data()), owner->size_bytes(), gpu);
  made.capacity = detail::allocation_bytes(made.size);
  return made;
}

block allocate_block(const detail::geometry& shape, std::size_t count, int gpu,
                     cuda_stream stream) {
  const std::vector<std::size_t> starts = shape.block_offsets(count);
  block made(nullptr, starts.back(), gpu);
  made.capacity = detail::allocation_bytes(made.size);
  if (gpu == no_gpu) {
    made.memory = detail::allocate_host(made.capacity, shape.block_alignment());
    return made;
  }
  const gpu_scope scope(gpu);
  made.memory = detail::allocate_lendable(made.capacity, shape.block_alignment(), stream);
  for (std::size_t group = 0; count % shape.width != 0 && group < shape.groups.size(); ++group) {
    const std::size_t tile = shape.groups[group].tile_stride;
    detail::clear_on_gpu(made.memory.get() + starts[group] + count / shape.width * tile, tile,
                         stream);
  }
  return made;
}

namespace {

int lend_buffer(PyObject* self, Py_buffer* buffer, int flags) {
  const block& lender = *nb::inst_ptr<block>(self);
  if (lender.gpu != no_gpu) {
    buffer->obj = nullptr;
    PyErr_SetString(PyExc_BufferError, "this memory is on the GPU");
    return -1;
  }
  alignas(64) static std::byte nothing;
  return PyBuffer_FillInfo(buffer, self, lender.size == 0 ? &nothing : lender.memory.get(),
                           static_cast<Py_ssize_t>(lender.size), 0, flags);
}

PyType_Slot block_slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(lend_buffer)}, {0, nullptr}};

/// The point is copied first, since another thread may set it once the GIL is released.
void wait_for_block(const block& self) {
  const stream_point ready = self.ready;
  const gil_released released;
  ready.wait();
}

void bind_block(nb::module_& module) {
  nb::class_<block>(module, "Block", nb::type_slots(block_slots))
      .def_prop_ro(
          "address",
          [](const block& self) { return reinterpret_cast<std::uintptr_t>(self.memory.get()); })
      .def_ro("size", &block::size)
      .def_ro("gpu", &block::gpu)
      .def_rw("lent", &block::lent)
      .def_rw("frozen", &block::frozen)
      .def("precede",
           [](const block& self, std::uintptr_t later) {
             const gpu_scope scope(self.gpu);
             self.ready.precede(reinterpret_cast<cuda_stream>(later));
           })
      .def("wait", wait_for_block);

  module.def(
      "allocate",
      [](const arrangement& records, std::size_t count, int gpu, bool zero, const work& call) {
        block made =
            allocate_block(*detail::view_access::shape(records), count, gpu, call.stream());
        const gpu_scope scope(gpu);
        if (zero && gpu != no_gpu)
          detail::clear_on_gpu(made.memory.get(), made.size, call.stream());
        return made;
      },
      without_gil());
  module.def("address_of", [](nb::handle array) {
    return reinterpret_cast<std::uintptr_t>(host_array(array)->buf);
  });
}

}  // namespace

void bind_memory(nb::module_& module) { bind_block(module); }

}  // namespace interlane::python
