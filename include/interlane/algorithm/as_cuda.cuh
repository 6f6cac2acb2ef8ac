#pragma once

// The functions that kernels get for il::as (view/as.hpp). Each takes stored structs, and calls the
// user's function with those that it asked for.

#include <cstddef>
#include <type_traits>
#include <utility>

#include "interlane/algorithm/struct_kernels.cuh"
#include "interlane/view/as.hpp"

namespace interlane::detail {

/// Makes update store a leaf, by giving it old bits that differ from the new ones. A small change
/// often rounds to the stored bits again, and would break up a warp's store of whole rows. A leaf
/// that is always marked is not loaded. With assertions, the check of each store needs the real old
/// bits.
struct change_marker {
  const std::byte* now;
  std::byte* old;

  template <class Bits>
  __device__ __forceinline__ void operator()(const std::byte* address, Bits bits,
                                             bool changed) const {
    const auto other = static_cast<Bits>(changed ? ~bits : bits);
    if (!checks_leaves) memcpy(old + (address - now), &other, sizeof other);
  }
};

template <class Operand>
using marker_for = change_marker;

template <class Function, class... Operands>
struct gpu_updater {
  using marks_changes = void;

  Function function;

  __device__ __forceinline__ void operator()(std::size_t i, typename Operands::element&... stored,
                                             typename Operands::value&... old) const {
    run(i, seen_element<Operands>(stored)..., change_marker{raw_bytes(stored), raw_bytes(old)}...);
  }
  __device__ __forceinline__ void run(std::size_t i, seen_element<Operands>&&... copies,
                                      marker_for<Operands>... markers) const {
    afresh<Function>{function}(i, copies.value()...);
    (copies.store_changes(markers), ...);
  }
};

/// For transform_reduce. Here and below, a result is converted while the copies last, since it may
/// refer to them.
template <class Value, class Function, class... Operands>
struct gpu_reader {
  Function function;

  __device__ __forceinline__ Value operator()(std::size_t i,
                                              const typename Operands::value&... stored) const {
    return static_cast<Value>(
        afresh<Function>{function}(i, seen_value<Operands>(stored).value()...));
  }
};

template <class Function, class... Operands>
using gpu_updater_for =
    std::conditional_t<any_seen<Operands...>, gpu_updater<Function, Operands...>, Function>;

template <class Value, class Function, class... Operands>
using gpu_reader_for =
    std::conditional_t<any_seen<Operands...>, gpu_reader<Value, Function, Operands...>, Function>;

template <class Target, class Result, class Notice>
__device__ __forceinline__ void set_stored(typename Target::value& stored, const Result& result,
                                           const Notice& notice) {
  constexpr bool converts = std::is_convertible_v<const Result&, seen_type<Target>>;
  static_assert(converts, "interlane: the function must return what the destination holds");
  if constexpr (converts) {
    detail::store_seen<seen_type<Target>>(struct_place<typename Target::value>{raw_bytes(stored)},
                                          result, notice);
  }
}

template <class... Targets>
concept is_one_whole_target =
    sizeof...(Targets) == 1 &&
    (match_of<seen_type<Targets>, typename Targets::value>::covers && ...);

/// For transform, into a destination of which the result fills every leaf.
template <class Function, class Target, class... Sources>
struct gpu_narrower {
  Function function;

  __device__ __forceinline__ auto operator()(std::size_t i,
                                             const typename Sources::value&... sources) const {
    value_room<typename Target::value> made;
    set_stored<Target>(made.value,
                       afresh<Function>{function}(i, seen_value<Sources>(sources).value()...),
                       no_notice());
    return made.value;
  }
};

/// For any other destinations. It is a function for update, since transform stores whole records.
template <class Function, class Targets, class... Sources>
struct gpu_assigner;

template <class Function, class... Targets, class... Sources>
struct gpu_assigner<Function, operand_pack<Targets...>, Sources...> {
  using marks_changes = void;

  Function function;

  template <class Target>
  struct setter {
    typename Target::value& stored;
    change_marker marker;

    template <class Result>
    __device__ __forceinline__ void set(unsigned /*k*/, const Result& result) const {
      set_stored<Target>(stored, result, marker);
    }
  };

  __device__ __forceinline__ void operator()(std::size_t i, typename Targets::value&... targets,
                                             const typename Sources::value&... sources,
                                             typename Targets::value&... old,
                                             typename Sources::value&... /*unused*/) const {
    run(afresh<Function>{function}(i, seen_value<Sources>(sources).value()...),
        setter<Targets>{targets, {raw_bytes(targets), raw_bytes(old)}}...);
  }
  template <class Made>
  __device__ __forceinline__ static void run(const Made& made, setter<Targets>... setters) {
    set_results(0, made, setters...);
  }
};

}  // namespace interlane::detail
