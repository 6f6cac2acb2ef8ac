#pragma once

// The algorithms of reorder.hpp and compact.hpp, for whatever convert() takes.
//
// Indices, keys, masks and offsets may also be contiguous arrays of numbers, or Thrust's vectors.
// Keys and masks may be a function of a read-only record, which runs once for each: in a kernel, or
// on the calling thread unless `options.threads` is above 1.

#include <cstddef>
#include <vector>

#include "interlane/algorithm/arguments.hpp"
#include "interlane/algorithm/compact.hpp"
#include "interlane/algorithm/reorder.hpp"

namespace interlane {
namespace detail {
std::size_t copy_marked(const dynamic_view& from, const dynamic_view& to, const room_maker& grow,
                        const dynamic_view& mask, const convert_options& options,
                        bool marked = true);
}

/// `to[i] = from[indices[i]]`.
template <detail::any_records From, detail::any_numbers Indices, detail::any_records To>
  requires(!detail::all_dynamic<From, Indices, To>)
void gather(From&& from, const Indices& indices, To&& to, const convert_options& options = {}) {
  detail::convert_records(
      from, to, options,
      [&](const dynamic_view& source, const dynamic_view& target, const convert_options& chosen) {
        interlane::gather(source, detail::describe_numbers(indices, source.device()), target,
                          chosen);
      },
      detail::numbers_beside(indices, from, to));
}

/// `to[indices[i]] = from[i]`. No index may come twice.
template <detail::any_records From, detail::any_numbers Indices, detail::any_records To>
  requires(!detail::all_dynamic<From, Indices, To>)
void scatter(From&& from, const Indices& indices, To&& to, const convert_options& options = {}) {
  detail::convert_records(
      from, to, options,
      [&](const dynamic_view& source, const dynamic_view& target, const convert_options& chosen) {
        interlane::scatter(source, detail::describe_numbers(indices, source.device()), target,
                           chosen);
      },
      detail::numbers_beside(indices, from, to));
}

/// Sorts the records where they are by ascending key, keeping equal ones in order.
template <class Keys, detail::any_records Records>
  requires(!detail::all_dynamic<Keys, Records>)
void sort_by_key(Keys&& keys, Records&& records, const convert_options& options = {}) {
  const auto work = [&](const convert_options& chosen) {
    detail::with_numbers<detail::as_sort_key>(keys, records, chosen, [&](const dynamic_view& all) {
      interlane::sort_by_key(all, detail::describe_records(records), chosen);
    });
  };
  detail::in_order_of(options, work, records, detail::numbers_beside(keys, records));
}

/// Sorts by integer keys below `bins`, and returns `bins + 1` offsets: where each bin starts.
template <class Keys, detail::any_records Records>
  requires(!detail::all_dynamic<Keys, Records>)
std::vector<std::size_t> bin_by_key(Keys&& keys, Records&& records, std::size_t bins,
                                    const convert_options& options = {}) {
  std::vector<std::size_t> offsets;
  const auto work = [&](const convert_options& chosen) {
    detail::with_numbers<detail::as_bin>(keys, records, chosen, [&](const dynamic_view& all) {
      offsets = interlane::bin_by_key(all, detail::describe_records(records), bins, chosen);
    });
  };
  detail::in_order_of(options, work, records, detail::numbers_beside(keys, records));
  return offsets;
}

template <class Keys, detail::any_records Records, detail::any_numbers Offsets>
  requires(!detail::all_dynamic<Keys, Records, Offsets>)
void bin_by_key(Keys&& keys, Records&& records, Offsets&& offsets,
                const convert_options& options = {}) {
  const auto work = [&](const convert_options& chosen) {
    detail::with_numbers<detail::as_bin>(keys, records, chosen, [&](const dynamic_view& all) {
      const dynamic_view sorted = detail::describe_records(records);
      interlane::bin_by_key(all, sorted, detail::describe_numbers(offsets, sorted.device()),
                            chosen);
    });
  };
  detail::in_order_of(options, work, records, detail::numbers_beside(keys, records),
                      detail::numbers_beside(offsets, records));
}

/// A container is resized to the copies, and a view gets them at its front.
template <detail::any_records From, detail::any_records To, class Mask>
  requires(!detail::all_dynamic<From, To, Mask>)
std::size_t copy_if(From&& from, To&& to, Mask&& mask, const convert_options& options = {}) {
  std::size_t count = 0;
  const auto work = [&](const convert_options& chosen) {
    detail::with_numbers<detail::as_mark>(mask, from, chosen, [&](const dynamic_view& marks) {
      const dynamic_view source = detail::describe_records(from);
      if constexpr (detail::resizable<To>) {
        const auto grow = [&](std::size_t needed) {
          detail::resize_to_overwrite(to, needed);
          detail::follow_new_block(to, chosen.stream);
          return as_dynamic(to);
        };
        const std::size_t before = to.size();
        try {
          count = detail::copy_marked(source, as_dynamic(to), grow, marks, chosen);
        } catch (...) {
          detail::resize_to_overwrite(to, before);  // Nothing has been written.
          throw;
        }
        detail::resize_to_overwrite(to, count);
      } else if constexpr (detail::all_dynamic<To>) {
        count = interlane::copy_if(source, to, marks, chosen);
      } else {
        count = interlane::copy_if(source, as_dynamic(to), marks, chosen);
      }
    });
  };
  detail::in_order_of(options, work, to, from, detail::numbers_beside(mask, from, to));
  return count;
}

/// Moves the records that are not marked to the front, in order, and returns their number.
template <detail::any_records Records, class Mask>
  requires(!detail::all_dynamic<Records, Mask>)
[[nodiscard]] std::size_t remove_if(Records&& records, Mask&& mask,
                                    const convert_options& options = {}) {
  std::size_t kept = 0;
  const auto work = [&](const convert_options& chosen) {
    const dynamic_view all = detail::describe_records(records);
    if constexpr (detail::device_records<Records> && !detail::any_numbers<Mask>) {
      const auto typed = detail::read_only_view(records);
      kept = detail::kernels_for<Mask>().remove_if(all, typed, mask, chosen.stream);
    } else {
      kept = detail::with_numbers<detail::as_mark>(
          mask, records, chosen,
          [&](const dynamic_view& marks) { return interlane::remove_if(all, marks, chosen); });
    }
  };
  detail::in_order_of(options, work, records, detail::numbers_beside(mask, records));
  return kept;
}

/// The capacity stays, and so do the addresses.
template <detail::typed_records Records, class Mask>
  requires detail::resizable<Records> && requires { typename Records::layout_type; }
std::size_t erase_if(Records& records, Mask&& mask, const convert_options& options = {}) {
  const std::size_t before = records.size();
  records.resize(interlane::remove_if(records, mask, options), uninitialized);
  return before - records.size();
}

template <detail::any_numbers Mask>
  requires(!detail::all_dynamic<const Mask>)
std::size_t erase_if(dynamic_vector& records, const Mask& mask,
                     const convert_options& options = {}) {
  return interlane::erase_if(records, detail::describe_numbers(mask, records.device()), options);
}

}  // namespace interlane
