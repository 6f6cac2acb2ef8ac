#pragma once

#include <cstddef>
#include <memory>

#include "binding.hpp"
#include "interlane/container/buffer.hpp"

namespace interlane::python {

/// Memory that Python owns, on the host or a GPU. On the host it has the buffer protocol.
struct block : buffer {
  int gpu;
  /// Whether Arrow, whose data must never change, may be sharing it.
  bool frozen = false;

  block(buffer memory, int where) : buffer(std::move(memory)), gpu(where) {}
  block(std::shared_ptr<std::byte> start, std::size_t bytes, int where)
      : block({std::move(start), bytes, device_of(where)}, where) {}
  block(block&&) = default;
  block& operator=(block&&) = default;
  ~block();
};

inline block adopt(dynamic_vector vector, int gpu) { return {buffer(std::move(vector)), gpu}; }

inline block allocate_block(const arrangement& records, std::size_t count, int gpu,
                            cuda_stream stream) {
  const gpu_scope scope(gpu);
  return {{records, count, device_of(gpu), stream}, gpu};
}

/// A NumPy array's place in memory.
class host_array {
 public:
  explicit host_array(nb::handle array) {
    // Without the format, which is slow to make and which dates and times do not have.
    if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_STRIDES) != 0) throw nb::python_error();
  }
  host_array(const host_array&) = delete;
  host_array& operator=(const host_array&) = delete;
  ~host_array() { PyBuffer_Release(&buffer_); }

  const Py_buffer* operator->() const { return &buffer_; }

 private:
  Py_buffer buffer_{};
};

}  // namespace interlane::python
