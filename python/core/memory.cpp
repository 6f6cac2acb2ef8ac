// Blocks of memory.

#include "memory.hpp"

namespace interlane::python {

block::~block() {
  if (gpu == no_gpu || data() == nullptr) return;
  // Freeing may wait for the GPU, whose work may be waiting for another Python thread.
  const gil_held held;
  const gil_released released;
  buffer::operator=(buffer());
}

namespace {

int lend_buffer(PyObject* self, Py_buffer* lent, int flags) {
  block& lender = *nb::inst_ptr<block>(self);
  if (lender.gpu != no_gpu) {
    lent->obj = nullptr;
    PyErr_SetString(PyExc_BufferError, "this memory is on the GPU");
    return -1;
  }
  alignas(64) static std::byte nothing;
  return PyBuffer_FillInfo(lent, self, lender.size() == 0 ? &nothing : lender.data(),
                           static_cast<Py_ssize_t>(lender.size()), 0, flags);
}

PyType_Slot block_slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(lend_buffer)}, {0, nullptr}};

/// The point is copied first, since another thread may set it once the GIL is released.
void wait_for_block(const block& self) {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization)
  const stream_point ready = self.last_use();
  const gil_released released;
  ready.wait();
}

}  // namespace

void bind_memory(nb::module_& module) {
  nb::class_<block>(module, "Block", nb::type_slots(block_slots))
      .def_prop_ro("address",
                   [](const block& self) { return reinterpret_cast<std::uintptr_t>(self.data()); })
      .def_prop_ro("size", &block::size)
      .def_ro("gpu", &block::gpu)
      .def_prop_rw("lent", &block::is_lent, &block::set_lent)
      .def_rw("frozen", &block::frozen)
      .def("precede",
           [](const block& self, std::uintptr_t later) {
             const gpu_scope scope(self.gpu);
             self.last_use().precede(reinterpret_cast<cuda_stream>(later));
           })
      .def("wait", wait_for_block);

  module.def("address_of", [](nb::handle array) {
    return reinterpret_cast<std::uintptr_t>(host_array(array)->buf);
  });
}

}  // namespace interlane::python
