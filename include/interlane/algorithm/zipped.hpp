#pragma once

// The algorithms of typed.hpp for a zip: `il::sort_by_key(keys, il::zip(paths, hits))`.
//
// They sort or select once, and move every container by the same indices, or on failure none. The
// containers lie on one device, in any layouts, and may be plain arrays of values. A function that
// gives keys or marks takes one argument for each container.

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include "interlane/algorithm/arguments.hpp"
#include "interlane/base/function_ref.hpp"
#include "interlane/record/record.hpp"
#include "interlane/view/zip.hpp"

namespace interlane {
namespace detail {

void gather_zipped(view_list from, const dynamic_view& indices, view_list to,
                   const convert_options& options);
void scatter_zipped(view_list from, const dynamic_view& indices, view_list to,
                    const convert_options& options);
void sort_zipped(const dynamic_view& keys, view_list records, const convert_options& options);
void bin_zipped(const dynamic_view& keys, view_list all, const dynamic_view& offsets,
                const convert_options& options);
std::vector<std::size_t> bin_zipped(const dynamic_view& keys, view_list records, std::size_t bins,
                                    const convert_options& options);
/// `grow(k, count)` gives a view of that many records in place of `to[k]`, which is too short.
std::size_t copy_zipped(view_list from, view_list to,
                        function_ref<dynamic_view(std::size_t, std::size_t)> grow,
                        const dynamic_view& mask, const convert_options& options,
                        bool marked = true);
std::size_t remove_zipped(view_list records, const dynamic_view& mask,
                          const convert_options& options);
[[noreturn]] void fail_for_room(std::size_t marked, std::size_t room);

/// Makes a record of a plain array's element.
template <class T>
struct boxed {
  T value;
};
INTERLANE_TEMPLATE_RECORD((class T), boxed<T>, value);

template <class Records>
constexpr bool lies_on_gpu([[maybe_unused]] Records& records) {
  if constexpr (any_view<Records>) {
    return records.device() == device::cuda;
  } else {
    return operand_for<Records>::on_gpu;
  }
}

/// The records of a container, or a plain array's values as records. Beside records on the GPU, a
/// plain array may lie on either side.
template <class Records>
dynamic_view describe_container(Records& records, bool beside_gpu) {
  if constexpr (any_view<Records> || has_view<Records>) {
    return as_dynamic(records);
  } else {
    const auto values = operand_in(records);
    using element = typename decltype(values)::element;
    using value = typename decltype(values)::value;
    using stored = const_like<element, std::conditional_t<record<value>, value, boxed<value>>>;
    std::byte* data = values.bases.pointers[0];
    const device where = values.on_gpu ? device::cuda : beside_gpu ? device_of(data) : device::cpu;
    // An empty array has no memory, and so lies wherever the others do.
    const bool follows = beside_gpu && values.count == 0;
    return as_dynamic(view<stored, aos>(data, values.count, follows ? device::cuda : where));
  }
}

/// A zip's containers, as the library and the streams see them.
template <std::size_t Count>
struct zip_views {
  std::array<dynamic_view, Count> views;
  std::array<call_operand, Count> operands;
  bool on_gpu;
};

template <class Records>
call_operand container_operand(Records& records, const dynamic_view& described, cuda_stream given) {
  if constexpr (any_view<Records> || has_view<Records>) {
    return operand_of(records, given);
  } else {
    return operand_of(described, given);
  }
}

template <class... Records>
auto describe_zip(const zipped<Records...>& all, const convert_options& options,
                  bool beside_gpu = false) {
  static_assert(!(converted_source<std::remove_reference_t<Records>> || ...),
                "interlane: reordering moves whole records; zip the container without il::as");
  return all.apply([&](auto&... each) {
    const bool on_gpu = (beside_gpu || ... || lies_on_gpu(each));
    zip_views<sizeof...(Records)> made{{describe_container(each, on_gpu)...}, {}, on_gpu};
    std::size_t k = 0;
    ((made.operands[k] = container_operand(each, made.views[k], options.stream), ++k), ...);
    return made;
  });
}

template <class... Records>
constexpr void require_writable(const zipped<Records...>& all) {
  all.apply([]<class... Each>(Each&...) {
    static_assert(!(std::is_const_v<typename operand_for<Each>::element> || ...),
                  "interlane: a container of this zip is read-only; name each in a variable that "
                  "is not const");
  });
}

/// Calls `work(options)` with the stream that the containers decide on. `numbers` are the keys,
/// indices, marks or offsets.
template <std::size_t Count, class Work, class... Numbers>
void in_order_of_zip(const convert_options& options, const Work& work,
                     const std::array<call_operand, Count>& operands, Numbers&... numbers) {
  [[maybe_unused]] bool has_stream = false;
  for (const call_operand& one : operands) has_stream |= one.stream.has_value();
  const auto beside = [&]<class Given>([[maybe_unused]] Given& given) -> call_operand {
    if constexpr (any_numbers<Given>) {
      if (has_stream) return {describe_numbers(given, device::cuda).device()};
    }
    return {};
  };
  [&]<std::size_t... K>(std::index_sequence<K...>) {
    in_order_of(options, work, operands[K]..., beside(numbers)...);
  }(std::make_index_sequence<Count>());
}

/// What a function indexes to read a container.
template <class Records>
auto reader_of(Records& records) {
  if constexpr (typed_records<Records>) {
    return read_only_view(records);
  } else {
    const auto values = operand_in(records);
    return reinterpret_cast<const typename decltype(values)::value*>(values.bases.pointers[0]);
  }
}

/// with_numbers() for a zip, whose containers `views` describe.
template <class As, class Given, class... Records, class Use>
auto with_zip_numbers(Given& given, const zipped<Records...>& all, view_list views,
                      const convert_options& options, const Use& use) {
  if constexpr (any_numbers<Given>) {
    return use(describe_numbers(given, views[0].device()));
  } else {
    // A span of the GPU's memory may stand beside a container whose type says so.
    constexpr bool on_gpu = operand_counts<zipped<Records...>>::on_gpu > 0;
    for (const dynamic_view& one : views) {
      require(one.size() == views[0].size(), "the containers of a zip must be equally long");
      require(one.device() == (on_gpu ? device::cuda : device::cpu),
              "a function of a zip needs all containers on the host, or all on the GPU and a "
              "device_vector or a device_view among them");
    }
    return all.apply([&](auto&... each) {
      return with_results<As, on_gpu>(given, views[0].size(), options, use, reader_of(each)...);
    });
  }
}

/// Calls `use(numbers, views, options)` for a zip that is reordered in place.
template <class As, class Given, class... Records, class Use, class... Others>
void reorder_zip(Given& given, const zipped<Records...>& all, const convert_options& options,
                 const Use& use, Others&... others) {
  require_writable(all);
  const auto described = describe_zip(all, options);
  const auto work = [&](const convert_options& chosen) {
    with_zip_numbers<As>(given, all, described.views, chosen, [&](const dynamic_view& numbers) {
      use(numbers, view_list(described.views), chosen);
    });
  };
  in_order_of_zip(options, work, described.operands, given, others...);
}

/// Calls `use(sources, targets, options)` for two zips.
template <class... From, class... To, class Given, class Use>
void move_zip(const zipped<From...>& from, const zipped<To...>& to, Given& given,
              const convert_options& options, const Use& use) {
  static_assert(sizeof...(From) == sizeof...(To),
                "interlane: the two zips must have equally many containers");
  require_writable(to);
  const auto sources = describe_zip(from, options, operand_counts<zipped<To...>>::on_gpu > 0);
  const auto targets = describe_zip(to, options, sources.on_gpu);
  std::array<call_operand, sizeof...(To) + sizeof...(From)> operands;
  std::size_t next = 0;
  for (const call_operand& one : targets.operands) operands[next++] = one;
  for (const call_operand& one : sources.operands) operands[next++] = one;
  const auto work = [&](const convert_options& chosen) {
    use(view_list(sources.views), view_list(targets.views), chosen);
  };
  in_order_of_zip(options, work, operands, given);
}

/// Calls `use(k, container)` for each container of a zip.
template <class... Records, class Use>
void for_each_container(const zipped<Records...>& all, const Use& use) {
  all.apply([&](auto&... each) {
    std::size_t k = 0;
    (use(k++, each), ...);
  });
}

}  // namespace detail

/// Each container of `from` goes to the one at its position in `to`.
template <class... From, detail::any_numbers Indices, class... To>
void gather(const zipped<From...>& from, const Indices& indices, const zipped<To...>& to,
            const convert_options& options = {}) {
  detail::move_zip(from, to, indices, options, [&](auto sources, auto targets, const auto& chosen) {
    detail::gather_zipped(sources, detail::describe_numbers(indices, sources[0].device()), targets,
                          chosen);
  });
}

/// `to[indices[i]] = from[i]` for each pair of containers.
template <class... From, detail::any_numbers Indices, class... To>
void scatter(const zipped<From...>& from, const Indices& indices, const zipped<To...>& to,
             const convert_options& options = {}) {
  detail::move_zip(from, to, indices, options, [&](auto sources, auto targets, const auto& chosen) {
    detail::scatter_zipped(sources, detail::describe_numbers(indices, sources[0].device()), targets,
                           chosen);
  });
}

/// Sorts every container by the same keys, keeping equal ones in order.
template <class Keys, class... Records>
void sort_by_key(Keys&& keys, const zipped<Records...>& records,
                 const convert_options& options = {}) {
  detail::reorder_zip<detail::as_sort_key>(keys, records, options, detail::sort_zipped);
}

/// Sorts every container by integer keys below `bins`, and returns `bins + 1` offsets.
template <class Keys, class... Records>
std::vector<std::size_t> bin_by_key(Keys&& keys, const zipped<Records...>& records,
                                    std::size_t bins, const convert_options& options = {}) {
  std::vector<std::size_t> offsets;
  const auto use = [&](const dynamic_view& numbers, auto all, const convert_options& chosen) {
    offsets = detail::bin_zipped(numbers, all, bins, chosen);
  };
  detail::reorder_zip<detail::as_bin>(keys, records, options, use);
  return offsets;
}

template <class Keys, class... Records, detail::any_numbers Offsets>
void bin_by_key(Keys&& keys, const zipped<Records...>& records, Offsets&& offsets,
                const convert_options& options = {}) {
  const auto use = [&](const dynamic_view& numbers, auto all, const convert_options& chosen) {
    detail::bin_zipped(numbers, all, detail::describe_numbers(offsets, all[0].device()), chosen);
  };
  detail::reorder_zip<detail::as_bin>(keys, records, options, use, offsets);
}

/// Each container of `to` is resized to the copies, and each view gets them at its front.
template <class... From, class... To, class Mask>
std::size_t copy_if(const zipped<From...>& from, const zipped<To...>& to, Mask&& mask,
                    const convert_options& options = {}) {
  std::size_t count = 0;
  const auto resize = [&](const auto& size_of) {
    detail::for_each_container(to, [&]<class One>(std::size_t k, One& one) {
      if constexpr (detail::resizable<One>) detail::resize_to_overwrite(one, size_of(k));
    });
  };
  detail::move_zip(from, to, mask, options, [&](auto sources, auto targets, const auto& chosen) {
    const auto grow = [&](std::size_t wanted, std::size_t needed) {
      dynamic_view room = targets[wanted];
      detail::for_each_container(to, [&]<class One>(std::size_t k, One& one) {
        if (k != wanted) return;
        if constexpr (detail::resizable<One>) {
          detail::resize_to_overwrite(one, needed);
          detail::follow_new_block(one, chosen.stream);
          room = detail::describe_container(one, room.device() == device::cuda);
        } else {
          detail::fail_for_room(needed, room.size());
        }
      });
      return room;
    };
    try {
      count = detail::with_zip_numbers<detail::as_mark>(
          mask, from, sources, chosen, [&](const dynamic_view& marks) {
            return detail::copy_zipped(sources, targets, grow, marks, chosen);
          });
    } catch (...) {
      resize([&](std::size_t k) { return targets[k].size(); });  // Nothing has been written.
      throw;
    }
    resize([&](std::size_t) { return count; });
  });
  return count;
}

/// Moves the unmarked records of every container to its front, and returns their number.
template <class... Records, class Mask>
[[nodiscard]] std::size_t remove_if(const zipped<Records...>& records, Mask&& mask,
                                    const convert_options& options = {}) {
  std::size_t kept = 0;
  const auto use = [&](const dynamic_view& marks, auto all, const convert_options& chosen) {
    kept = detail::remove_zipped(all, marks, chosen);
  };
  detail::reorder_zip<detail::as_mark>(mask, records, options, use);
  return kept;
}

/// The capacities stay, and so do the addresses.
template <class... Records, class Mask>
std::size_t erase_if(const zipped<Records...>& records, Mask&& mask,
                     const convert_options& options = {}) {
  static_assert((detail::resizable<Records> && ...),
                "interlane: erase_if needs containers that can shrink; for views, use remove_if");
  const std::size_t before = records.apply([](auto& first, auto&...) { return std::size(first); });
  const std::size_t kept = interlane::remove_if(records, mask, options);
  detail::for_each_container(records, [&]<class One>(std::size_t, One& one) {
    if constexpr (detail::resizable<One>) detail::resize_to_overwrite(one, kept);
  });
  return before - kept;
}

}  // namespace interlane
