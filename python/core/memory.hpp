#pragma once

#include <cstddef>
#include <memory>

#include "binding.hpp"
#include "device/sharing.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "interlane/view/allocation.hpp"
#include "layout/geometry.hpp"

namespace interlane::python {

/// Memory that Python owns, on the host or a GPU. On the host it has the buffer protocol.
struct block {
  std::shared_ptr<std::byte> memory;
  std::size_t size = 0;
  std::size_t capacity = 0;  ///< With room for another layout, if it holds records.
  int gpu = no_gpu;
  /// After all of our work on it, on whichever streams.
  stream_point ready = {};
  /// Whether anyone else has had its address, and so may be using it on any stream.
  bool lent = false;
  /// Whether Arrow, whose data must never change, may be sharing it.
  bool frozen = false;

  block(std::shared_ptr<std::byte> start, std::size_t bytes, int where)
      : memory(std::move(start)), size(bytes), capacity(bytes), gpu(where) {}
  block(block&&) = default;
  block& operator=(block&&) = default;
  ~block();
};

/// Takes over a vector's memory.
block adopt(dynamic_vector vector, int gpu);

/// Room for `count` records. On the host it is zero; on a GPU only the last tiles are, whose unused
/// lanes nothing else writes.
block allocate_block(const detail::geometry& shape, std::size_t count, int gpu, cuda_stream stream);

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

/// The same memory as records of another schema, whose leaf `i` is the view's leaf `sources[i]`.
dynamic_view relabel(const dynamic_view& view, const schema& record,
                     const std::vector<std::size_t>& sources);

}  // namespace interlane::python
