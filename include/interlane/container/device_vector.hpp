#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include "interlane/convert/typed.hpp"
#include "interlane/device/call_order.hpp"
#include "interlane/view/device_view.hpp"
#include "interlane/view/vector.hpp"

namespace interlane {

namespace detail {
/// A copy on the GPU of one plain record in host memory, in the order of the stream.
std::shared_ptr<std::byte> upload_record(const void* value, std::size_t size, std::size_t alignment,
                                         cuda_stream stream);
/// Gives every record the value of that one.
void fill_on_device(const dynamic_view& records, std::byte* value, cuda_stream stream);
}  // namespace detail

/// Records in one allocation on a GPU: that of its stream, or else the one that is current when it
/// first allocates. From then on any thread may use it, whichever GPU is current there.
///
/// With a stream, which must outlive it, it allocates, fills, copies and frees in that stream's
/// order, and convert() and for_each() keep that order whichever stream they use. Without one, each
/// member function that fills or copies waits for the device, so that any stream may come before or
/// after. A call that lacks GPU memory throws device_error and keeps the records.
template <class T, class Layout>
class device_vector {
  using block = detail::block_layout<typename detail::storable<T>::type, Layout>;
  using optional_stream = std::optional<cuda_stream>;

 public:
  using value_type = T;
  using layout_type = Layout;
  using iterator = typename device_view<T, Layout>::iterator;
  using const_iterator = typename device_view<const T, Layout>::iterator;

  device_vector() = default;
  explicit device_vector(std::size_t count, optional_stream stream = {}) : stream_(stream) {
    resize(count);
  }
  device_vector(std::size_t count, const T& value, optional_stream stream = {}) : stream_(stream) {
    resize(count, value);
  }
  device_vector(std::size_t count, uninitialized_t tag, optional_stream stream = {})
      : stream_(stream) {
    resize(count, tag);
  }

  /// A copy of anything that convert() takes.
  template <detail::any_records Records>
  explicit device_vector(const Records& source, optional_stream stream = {})
      : device_vector(detail::describe_records(source).size(), uninitialized, stream) {
    copy_from(source);
  }

  /// A new copy, and the target of a move, take the GPU and the stream. The target of a copy keeps
  /// its own.
  device_vector(const device_vector& other) : stream_(other.stream_) {
    const gpu_scope scope(detail::gpu_holding(other));
    resize(other.size(), uninitialized);
    copy_from(other);
  }
  device_vector(device_vector&& other) noexcept { swap(other); }
  device_vector& operator=(const device_vector& other) {
    if (this == &other) return *this;
    const int own_gpu = detail::gpu_holding(*this);
    const gpu_scope scope(own_gpu == any_gpu ? detail::gpu_holding(other) : own_gpu);
    *this = device_vector(other, stream_);
    return *this;
  }
  device_vector& operator=(device_vector&& other) noexcept {
    device_vector(std::move(other)).swap(*this);
    return *this;
  }
  ~device_vector() = default;

  device_view<T, Layout> view() noexcept { return records_; }
  device_view<const T, Layout> view() const noexcept { return records_; }
  auto data() noexcept { return view().data(); }
  auto data() const noexcept { return view().data(); }
  iterator begin() noexcept { return view().begin(); }
  iterator end() noexcept { return view().end(); }
  const_iterator begin() const noexcept { return view().begin(); }
  const_iterator end() const noexcept { return view().end(); }

  std::size_t size() const noexcept { return records_.size(); }
  bool empty() const noexcept { return records_.empty(); }
  std::size_t capacity() const noexcept { return capacity_; }
  optional_stream stream() const noexcept { return stream_; }

  void reserve(std::size_t count) {
    if (count > capacity_) reallocate(count);
  }
  void shrink_to_fit() {
    if (size() < capacity_) reallocate(size());
  }
  void clear() noexcept { detail::parts_of(records_).count = 0; }

  /// Unlike vector's, it reserves no more than it is asked for.
  void resize(std::size_t count, uninitialized_t /*tag*/) {
    reserve(count);
    detail::parts_of(records_).count = count;
  }
  void resize(std::size_t count, const T& value) {
    const std::size_t kept = size();
    if (count > kept) fill_from(kept, count, value);
    resize(count, uninitialized);
  }
  void resize(std::size_t count) { resize(count, T()); }

  void fill(const T& value) {
    if (!empty()) fill_from(0, size(), value);
  }
  void assign(std::size_t count, const T& value) {
    if (count > capacity_) return replace_by(count, value);
    if (count > 0) fill_from(0, count, value);
    resize(count, uninitialized);
  }
  /// Anything that convert() takes, which may be a part of this vector. The records go to a new
  /// allocation, which ends all views; convert() overwrites them where they are.
  template <detail::any_records Records>
  void assign(const Records& source) {
    replace_by(source);
  }

  /// One record, copied to the host after the work on the vector's stream, or without one, on any.
  /// Throws std::out_of_range past the end.
  const T at(std::size_t i) const {  // NOLINT(readability-const-return-type): a write would be lost
    if (i >= size())
      throw std::out_of_range("interlane: an index into a device_vector is out of range");
    const gpu_scope scope(detail::gpu_holding(*this));
    detail::value_room<T> room;
    detail::wait_unless_ordered(stream_);
    convert(view().slice(i, 1), interlane::view<T, aos>(room.bytes, 1),
            {.stream = stream_.value_or(nullptr)});
    return room.value;
  }

  void swap(device_vector& other) noexcept {
    std::swap(stream_, other.stream_);
    std::swap(memory_, other.memory_);
    std::swap(records_, other.records_);
    std::swap(capacity_, other.capacity_);
    std::swap(bytes_, other.bytes_);
  }

 private:
  friend detail::block_exchange;
  template <class, class>
  friend class device_vector;

  device_view<T, Layout> records_in(std::byte* memory, std::size_t capacity) const {
    device_view<T, Layout> made(
        {std::span(memory, block::size_bytes(capacity)), capacity, device::cuda});
    detail::parts_of(made).reach = detail::reachable_from::device;
    made.vector_stream_ = stream_.value_or(nullptr);
    return made;
  }

  /// The other's block must already be in this layout, for this capacity.
  template <class Other>
  void take_block(device_vector<T, Other>& other, std::size_t capacity) {
    records_ = records_in(other.memory_.get(), capacity).slice(0, other.size());
    memory_ = std::move(other.memory_);
    capacity_ = capacity;
    bytes_ = std::exchange(other.bytes_, 0);
    other.records_ = {};
    other.capacity_ = 0;
  }

  /// Gives records `kept` to `count` this value, with room for them.
  void fill_from(std::size_t kept, std::size_t count, const T& value) {
    const gpu_scope scope(detail::gpu_holding(*this));
    cuda_stream stream = stream_.value_or(nullptr);
    // This comes first, so that a failure leaves the old block in place.
    const auto one = detail::upload_record(&value, sizeof(T), alignof(T), stream);
    reserve(count);
    device_view<T, Layout> all = records_;
    detail::parts_of(all).count = count;
    detail::wait_unless_ordered(stream_);
    detail::fill_on_device(as_dynamic(all.slice(kept, count - kept)), one.get(), stream);
    detail::wait_unless_ordered(stream_);
  }

  /// The new block is on this vector's GPU and stream, and a failure leaves the old one in place.
  template <class... Arguments>
  void replace_by(const Arguments&... arguments) {
    const gpu_scope scope(detail::gpu_holding(*this));
    *this = device_vector(arguments..., stream_);
  }

  template <class Records>
  void copy_from(const Records& source) {
    const auto wait_on_gpu_of = [this](const auto& records) {
      const gpu_scope scope(detail::gpu_holding(records));
      detail::wait_unless_ordered(stream_);
    };
    wait_on_gpu_of(*this);
    if (detail::gpu_holding(source) != any_gpu) wait_on_gpu_of(source);
    if (detail::device_holding(source) == device::cuda) {
      convert(source, *this);  // This orders the streams of the two, the default one too.
    } else {
      convert(source, *this, {.stream = stream_.value_or(nullptr)});
    }
    wait_on_gpu_of(*this);
  }

  void reallocate(std::size_t capacity) {
    const gpu_scope scope(detail::gpu_holding(*this));
    const std::size_t bytes = detail::allocation_bytes(block::size_bytes(capacity));
    std::shared_ptr<std::byte> memory =
        detail::allocate_on_stream(bytes, block::alignment, stream_);
    const device_view<T, Layout> moved = records_in(memory.get(), capacity).slice(0, size());
    if (!empty()) {
      detail::wait_unless_ordered(stream_);
      convert(records_, moved, {.stream = stream_.value_or(nullptr)});
      detail::wait_unless_ordered(stream_);
    }
    memory_ = std::move(memory);
    records_ = moved;
    capacity_ = capacity;
    bytes_ = bytes;
  }

  optional_stream stream_;
  std::shared_ptr<std::byte> memory_;
  device_view<T, Layout> records_;
  std::size_t capacity_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace interlane
