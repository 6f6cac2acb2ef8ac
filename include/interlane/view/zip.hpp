#pragma once

// What the algorithms on structs run over: one container, view or array, or several side by side.

#include <cstddef>
#include <type_traits>
#include <utility>

#include "interlane/view/view.hpp"

namespace interlane {
namespace detail {

/// Records, or plain values in `aos`, without their container. `T` is const if they are only read.
template <class T, class Layout, bool OnGpu>
struct operand {
  using element = T;
  using value = std::remove_const_t<T>;
  using layout = Layout;
  using seen = void;  ///< What il::as shows the function instead of `value`.
  using map = mapping<value, Layout>;
  static constexpr bool on_gpu = OnGpu;
  static_assert(leaves_of<value>.storable, "interlane: this type cannot be copied as bytes");

  typename map::bases bases;
  std::size_t first;
  std::size_t count;

  INTERLANE_DETAIL_INLINE auto place(std::size_t i) const {
    return map::place(bases, (first + i) / map::width, (first + i) % map::width);
  }

  operand<const T, Layout, OnGpu> read_only() const { return {bases, first, count}; }
};

template <bool OnGpu, class T>
operand<T, aos, OnGpu> array_operand(T* data, std::size_t count) {
  return {{{static_cast<std::byte*>(const_cast<void*>(static_cast<const void*>(data)))}}, 0, count};
}

template <class T, class Layout>
void is_view(const view<T, Layout>&);

template <class Records>
concept any_view = requires(Records& records) { detail::is_view(records); };

template <class Records>
concept has_view = requires(Records& records) { detail::is_view(records.view()); };

/// Thrust's vectors on the device wrap their pointers.
template <class Records>
concept thrust_array = requires(Records& records) {
  requires std::is_pointer_v<decltype(records.data().get())>;
  records.size();
};

template <class Records>
concept host_array = std::is_bounded_array_v<Records> || requires(Records& records) {
  requires std::is_pointer_v<decltype(records.data())>;
  requires !requires { records.schema(); };  // A dynamic_vector's data() is only bytes.
  records.size();
};

template <class Records>
concept operand_source =
    any_view<Records> || has_view<Records> || thrust_array<Records> || host_array<Records>;

template <operand_source Records>
auto operand_in(Records& records) {
  if constexpr (any_view<Records>) {
    constexpr bool on_gpu = requires { records.vector_stream(); };
    const auto& parts = parts_of(records);
    require(on_gpu || parts.where == device::cpu,
            "these records are on the GPU; give a device_vector or a device_view");
    return operand<typename Records::element_type, typename Records::layout_type, on_gpu>{
        parts.bases, parts.first, parts.count};
  } else if constexpr (has_view<Records>) {
    auto whole = records.view();
    return detail::operand_in(whole);
  } else if constexpr (thrust_array<Records>) {
    return detail::array_operand<true>(records.data().get(), records.size());
  } else if constexpr (std::is_bounded_array_v<Records>) {
    return detail::array_operand<false>(records + 0, std::extent_v<Records>);
  } else {
    detail::require_no_gaps(records);
    return detail::array_operand<false>(records.data(), records.size());
  }
}

/// What il::as returns: records that a function sees as `T`.
template <class T, class Records>
struct seen_as {
  using seen = T;
  Records records;
};

template <class T, class Records>
void is_seen_as(const seen_as<T, Records>&);

template <class Records>
concept converted_source = requires(Records& given) { detail::is_seen_as(given); };

/// The container itself, without any il::as around it.
template <class Records>
auto& container_in(Records& records) {
  if constexpr (converted_source<Records>) {
    return records.records;
  } else {
    return records;
  }
}

template <class Records>
concept single_source = operand_source<Records> || converted_source<Records>;

template <class Records>
using operand_for = decltype(detail::operand_in(
    detail::container_in(std::declval<std::remove_reference_t<Records>&>())));

template <std::size_t Index, class Records>
struct zip_member {
  Records records;
};

template <class Indices, class... Records>
struct zip_members;

template <std::size_t... Indices, class... Records>
struct zip_members<std::index_sequence<Indices...>, Records...> : zip_member<Indices, Records>... {
  template <class Use>
  decltype(auto) apply(Use&& use) const {
    return use(static_cast<const zip_member<Indices, Records>&>(*this).records...);
  }
};

}  // namespace detail

/// Containers or views of one size, side by side. It refers to those that it was given by name.
template <class... Records>
struct zipped : detail::zip_members<std::index_sequence_for<Records...>, Records...> {};

/// An algorithm's function gets one argument for each of these, in order.
template <class... Records>
  requires(sizeof...(Records) > 0 &&
           (detail::single_source<std::remove_reference_t<Records>> && ...))
zipped<Records...> zip(Records&&... records) {
  return {{{std::forward<Records>(records)}...}};
}

namespace detail {

/// How many of the operands in `Records`, which may be a zip, are on each processor.
template <class Records>
struct operand_counts {
  static constexpr std::size_t on_host = 0;
  static constexpr std::size_t on_gpu = 0;
};

template <single_source Records>
struct operand_counts<Records> {
  static constexpr std::size_t on_gpu = operand_for<Records>::on_gpu ? 1 : 0;
  static constexpr std::size_t on_host = 1 - on_gpu;
};

template <class... Records>
struct operand_counts<zipped<Records...>> {
  static constexpr std::size_t on_gpu = (std::size_t{operand_for<Records>::on_gpu} + ...);
  static constexpr std::size_t on_host = sizeof...(Records) - on_gpu;
};

template <class... Records>
struct operand_counts<const zipped<Records...>> : operand_counts<zipped<Records...>> {};

template <class... Records>
concept host_operands = ((operand_counts<std::remove_reference_t<Records>>::on_host > 0 &&
                          operand_counts<std::remove_reference_t<Records>>::on_gpu == 0) &&
                         ...);

template <class... Records>
concept gpu_operands = ((operand_counts<std::remove_reference_t<Records>>::on_gpu > 0 &&
                         operand_counts<std::remove_reference_t<Records>>::on_host == 0) &&
                        ...);

/// Calls `use` with each container of a zip, or with the one container. Any il::as stays around it.
template <class Records, class Use>
decltype(auto) with_containers(Records& records, Use&& use) {
  if constexpr (single_source<Records>) {
    return use(records);
  } else {
    return records.apply(use);
  }
}

/// Throws argument_error unless all have one count, which it returns.
template <class First, class... Others>
std::size_t common_count(const First& first, const Others&... others) {
  require(((others.count == first.count) && ...), "these records are not equally many");
  return first.count;
}

// clang's `flatten` reaches only the calls in the function's own body.
#if defined(__clang__) && !defined(INTERLANE_DETAIL_ON_DEVICE)
#define INTERLANE_DETAIL_INLINES_CALLS __attribute__((flatten))
#else
#define INTERLANE_DETAIL_INLINES_CALLS
#endif

/// Calls the function with the copies, and with the index first if it takes that.
INTERLANE_DETAIL_CALLS_USER_CODE
template <class Function, class... Values>
INTERLANE_DETAIL_INLINES_CALLS INTERLANE_DETAIL_INLINE decltype(auto) call_on_structs(
    Function& function, [[maybe_unused]] std::size_t index, Values&... values) {
  if constexpr (requires { function(values...); }) {
    return function(values...);
  } else {
    static_assert(
        requires { function(index, values...); },
        "interlane: the function must take a struct for each container, and may take the "
        "index first; a struct that is only read comes as const");
    return function(index, values...);
  }
}

}  // namespace detail
}  // namespace interlane
