#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "interlane/base/device.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "interlane/device/streams.hpp"
#include "interlane/view/arrangement.hpp"

namespace interlane {

namespace detail {
struct buffer_access;
}

/// Bytes on the host or a GPU, which a program may lend to other libraries and use on any stream.
///
/// GPU memory comes from a pool on the current GPU, in the order of the given stream, and nothing
/// waits on the host. It returns to the pool after the work of all streams, or sooner if the
/// program tells its last use. release_memory() empties the pool.
class buffer {
 public:
  /// Aligned to 128 bytes. It is zero on the host, and uninitialised on a GPU.
  explicit buffer(std::size_t bytes = 0, interlane::device where = device::cpu,
                  cuda_stream stream = nullptr);
  /// Room for `count` records. On a GPU only the last tiles are zero, since no conversion writes
  /// their unused lanes.
  buffer(const arrangement& records, std::size_t count, interlane::device where = device::cpu,
         cuda_stream stream = nullptr);
  /// The same for records that are all about to be written. Their values are not cleared on the
  /// host either, and a large block of an earlier call may be used again.
  static buffer to_fill(const arrangement& records, std::size_t count,
                        interlane::device where = device::cpu, cuda_stream stream = nullptr);
  /// Takes over a vector's memory.
  explicit buffer(dynamic_vector records);
  /// Holds memory from elsewhere. On a GPU its deleter must wait for queued work, as cudaFree()
  /// does.
  buffer(std::shared_ptr<std::byte> memory, std::size_t bytes, interlane::device where) noexcept
      : memory_(std::move(memory)), size_(bytes), capacity_(bytes), where_(where) {}

  /// Leaves `other` empty.
  buffer(buffer&& other) noexcept;
  buffer& operator=(buffer other) noexcept;
  ~buffer();

  std::byte* data() noexcept { return memory_.get(); }
  const std::byte* data() const noexcept { return memory_.get(); }
  std::size_t size() const noexcept { return size_; }
  interlane::device device() const noexcept { return where_; }

  /// Sets every byte to zero. On a GPU that is queued on the stream.
  void fill_with_zeros(cuda_stream stream = nullptr);

  /// A point after all of the program's work on it. Only the program sets it.
  const stream_point& last_use() const noexcept { return last_use_; }
  void set_last_use(stream_point point) noexcept { last_use_ = std::move(point); }

  /// Whether another library has its address, so that work on it may follow last_use().
  bool is_lent() const noexcept { return is_lent_; }
  void set_lent(bool is_lent) noexcept { is_lent_ = is_lent; }

 private:
  friend detail::buffer_access;

  void swap(buffer& other) noexcept;

  std::shared_ptr<std::byte> memory_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;  ///< With room for convert_in_place().
  interlane::device where_ = device::cpu;
  stream_point last_use_;
  bool is_lent_ = false;
};

}  // namespace interlane
