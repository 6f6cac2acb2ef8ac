#pragma once

// Adds records to a container from many threads at once, as in a kernel.

#include <cstddef>
#include <memory>

#include "interlane/algorithm/arguments.hpp"

namespace interlane {

namespace detail {
struct append_access;

/// A counter at zero.
std::shared_ptr<std::byte> start_count(device where, cuda_stream stream);
/// Its value, after the work on the stream.
std::size_t finish_count(const std::byte* counter, device where, cuda_stream stream);
}  // namespace detail

/// The unused capacity of a container, while append() runs. It goes to a kernel by value.
template <class T, class Layout>
class appender {
 public:
  /// Safe from any number of threads, whose records land in no promised order. If there is no room
  /// it counts the record as dropped, and returns false.
  INTERLANE_DETAIL_INLINE bool push_back(const T& value) const {
#ifdef __CUDA_ARCH__
    const std::size_t slot = atomicAdd(counter_, 1ULL);
#else
    const std::size_t slot = __atomic_fetch_add(counter_, 1ULL, __ATOMIC_RELAXED);
#endif
    if (slot >= room_.size()) return false;
    room_[slot] = value;
    return true;
  }

 private:
  friend detail::append_access;
  appender(const view<T, Layout>& room, std::byte* counter)
      : room_(room), counter_(reinterpret_cast<unsigned long long*>(counter)) {}

  view<T, Layout> room_;
  unsigned long long* counter_;  // The type that atomicAdd takes.
};

/// How many new records were added, and how many were not.
struct [[nodiscard]] append_result {
  std::size_t appended;
  std::size_t dropped;  ///< For lack of capacity.
};

struct detail::append_access {
  template <class T, class Layout>
  static appender<T, Layout> make(view<T, Layout> records, std::size_t capacity,
                                  std::byte* counter) {
    const std::size_t size = records.size();
    parts_of(records).count = capacity;
    return {records.slice(size, capacity - size), counter};
  }
};

/// Calls `produce(appender)`, and then grows a vector or a device_vector by what was pushed, never
/// beyond its capacity. Kernels must go on the container's stream, or on `options.stream` if that
/// is given; it waits for them. If `produce` throws, the size stays.
template <class Records, class Produce>
  requires detail::resizable<Records> && requires { typename Records::layout_type; }
append_result append(Records& records, Produce&& produce, const convert_options& options = {}) {
  const auto all = detail::view_in(records);
  std::size_t pushed = 0;
  const auto work = [&](cuda_stream stream) {
    const std::shared_ptr<std::byte> counter = detail::start_count(all.device(), stream);
    produce(detail::append_access::make(all, records.capacity(), counter.get()));
    pushed = detail::finish_count(counter.get(), all.device(), stream);
  };
  detail::on_streams_of(options.stream, work, records);
  const std::size_t room = records.capacity() - all.size();
  const std::size_t appended = pushed < room ? pushed : room;
  records.resize(all.size() + appended, uninitialized);
  return {appended, pushed - appended};
}

}  // namespace interlane
