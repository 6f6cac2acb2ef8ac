#pragma once

// convert_in_place() from one container's type to another's.

#include <cstddef>
#include <optional>
#include <utility>

#include "interlane/algorithm/arguments.hpp"
#include "interlane/algorithm/in_place.hpp"

namespace interlane {
namespace detail {

/// Converts the records of a container that has `bytes` of memory, laid out for `capacity`. Returns
/// the new capacity, or nothing if they should be copied to a new block instead.
std::optional<std::size_t> convert_allocation(const dynamic_view& records, std::size_t capacity,
                                              std::size_t bytes, const layout& to,
                                              const convert_options& options);

struct block_exchange {
  /// Gives the memory of `from` to the empty `to`, and its records too.
  template <class From, class To>
  static void convert(From& from, To& to, const convert_options& options) {
    const dynamic_view records = as_dynamic(from);
    const std::optional<std::size_t> capacity =
        convert_allocation(records, from.capacity(), from.bytes_,
                           layout_of<typename To::value_type, typename To::layout_type>(), options);
    if (capacity) return to.take_block(from, *capacity);
    to.resize(from.size(), uninitialized);
    interlane::convert(from, to, options);
    from.clear();
    from.shrink_to_fit();
  }
};

}  // namespace detail

/// `auto columns = il::convert_in_place<il::soa>(std::move(structs))` takes the allocation over and
/// leaves `structs` empty, or throws and leaves it as it was. The capacity may shrink. If the new
/// layout outgrows the allocation, up to 16 MB of records move to a new one, and more are refused.
template <class To, class T, class From, class Allocator>
[[nodiscard]] vector<T, To, Allocator> convert_in_place(vector<T, From, Allocator>&& records,
                                                        const convert_options& options = {}) {
  vector<T, To, Allocator> converted(records.get_allocator());
  detail::block_exchange::convert(records, converted, options);
  return converted;
}

template <class To, class T, class From>
[[nodiscard]] device_vector<T, To> convert_in_place(device_vector<T, From>&& records,
                                                    const convert_options& options = {}) {
  const gpu_scope scope(detail::gpu_holding(records));
  device_vector<T, To> converted(0, uninitialized, records.stream());
  const auto work = [&](const convert_options& chosen) {
    detail::block_exchange::convert(records, converted, chosen);
  };
  detail::in_order_of(options, work, converted);
  return converted;
}

}  // namespace interlane
