#pragma once

// Narrow storage. The loops and kernels know only the stored records: il::as wraps the function in
// one that converts its arguments and its result, in registers.
//
//   stored record --load--> stored copy --convert--> T --function--> T
//                 <-store--             <--convert the leaves that changed--

#include <cstddef>
#include <type_traits>
#include <utility>

#include "interlane/view/matched_leaves.hpp"
#include "interlane/view/zip.hpp"

namespace interlane {
namespace detail {

#ifdef NDEBUG
constexpr bool checks_leaves = false;
#else
constexpr bool checks_leaves = true;
#endif

template <class Number>
INTERLANE_DETAIL_INLINE unsigned_of<sizeof(Number)> bits_at(const std::byte* address) {
  unsigned_of<sizeof(Number)> bits;
  __builtin_memcpy(&bits, address, sizeof bits);
  return bits;
}

template <class To, class From>
INTERLANE_DETAIL_INLINE unsigned_of<sizeof(To)> converted_bits(unsigned_of<sizeof(From)> bits) {
  if constexpr (std::is_same_v<To, From>) {
    return bits;
  } else if constexpr (std::is_same_v<From, bool>) {
    return detail::converted_bits<To, std::uint8_t>(bits != 0 ? 1 : 0);
  } else {
    const auto value = __builtin_bit_cast(From, bits);
    INTERLANE_DETAIL_ASSERT(number_fits<To>(value), "a value does not fit its leaf in il::as");
    return __builtin_bit_cast(unsigned_of<sizeof(To)>, convert_number<To>(value));
  }
}

struct seen_leaf_loader {
  std::byte* now;
  std::byte* before;

  template <class Seen, class Stored>
  INTERLANE_DETAIL_INLINE void leaf(std::size_t offset, const std::byte* address) const {
    const auto bits = converted_bits<Seen, Stored>(bits_at<Stored>(address));
    __builtin_memcpy(now + offset, &bits, sizeof bits);
    __builtin_memcpy(before + offset, &bits, sizeof bits);
  }
};

/// Converts the leaves of `now` that differ from `before`, or all of them unless it `Compares`.
/// `Notice` is called with the address and the bits of each.
template <bool Compares, class Notice>
struct seen_leaf_storer {
  const std::byte* now;
  const std::byte* before;
  Notice notice;

  template <class Seen, class Stored>
  INTERLANE_DETAIL_INLINE void leaf(std::size_t offset, std::byte* address) const {
    const auto seen = bits_at<Seen>(now + offset);
    if constexpr (Compares) {
      const bool changed = seen != bits_at<Seen>(before + offset);
      // An unchanged value need not fit: the largest i64 is 2^63 as a float.
      const auto bits = converted_bits<Stored, Seen>(checks_leaves && !changed ? 0 : seen);
      const auto kept = choose(changed, bits, bits_at<Stored>(address));
      __builtin_memcpy(address, &kept, sizeof kept);
      notice(address, kept, changed);
    } else {
      const auto bits = converted_bits<Stored, Seen>(seen);
      __builtin_memcpy(address, &bits, sizeof bits);
      notice(address, bits, true);
    }
  }

 private:
  template <class Bits>
  INTERLANE_DETAIL_INLINE static Bits choose(bool condition, Bits a, Bits b) {
#ifdef INTERLANE_DETAIL_ON_DEVICE
    return condition ? a : b;
#else
    return blend(condition, a, b);
#endif
  }
};

struct no_notice {
  template <class Bits>
  INTERLANE_DETAIL_INLINE void operator()(const std::byte* /*address*/, Bits /*bits*/,
                                          bool /*changed*/) const {}
};

template <class T>
INTERLANE_DETAIL_INLINE std::byte* raw_bytes(const T& value) {
  return reinterpret_cast<std::byte*>(const_cast<T*>(__builtin_addressof(value)));
}

/// A stored copy, as a `Seen`. That is void without il::as. `Stored` is const if it is only read.
template <class Seen, class Stored>
class seen_copy {
  using place = struct_place<std::remove_const_t<Stored>>;

 public:
  /// `before` is an object of its own, so that a run-time index sends only this one to memory.
  INTERLANE_DETAIL_INLINE explicit seen_copy(Stored& stored, value_room<Seen>&& before = {})
      : stored_{detail::raw_bytes(stored)}, before_(reinterpret_cast<std::byte*>(before.bytes)) {
    detail::visit_matched<Seen>(stored_, 0, seen_leaf_loader{raw_bytes(now_.value), before_});
  }

  INTERLANE_DETAIL_INLINE const_like<Stored, Seen>& value() { return now_.value; }

  template <class Notice>
  INTERLANE_DETAIL_INLINE void store_changes([[maybe_unused]] const Notice& notice) const {
    if constexpr (!std::is_const_v<Stored>) {
      detail::visit_matched<Seen>(
          stored_, 0, seen_leaf_storer<true, Notice>{raw_bytes(now_.value), before_, notice});
    }
  }

 private:
  place stored_;
  std::byte* before_;
  value_room<Seen> now_;
};

template <class Stored>
class seen_copy<void, Stored> {
 public:
  INTERLANE_DETAIL_INLINE explicit seen_copy(Stored& stored) : stored_(stored) {}
  INTERLANE_DETAIL_INLINE Stored& value() { return stored_; }

  template <class Notice>
  INTERLANE_DETAIL_INLINE void store_changes(const Notice& /*notice*/) const {}

 private:
  Stored& stored_;
};

/// Stores the leaves of a value in their partners at a place, and touches no others.
template <class Seen, class Place, class Notice = no_notice>
INTERLANE_DETAIL_INLINE void store_seen(const Place& place, const Seen& value,
                                        const Notice& notice = {}) {
  detail::visit_matched<Seen>(place, 0,
                              seen_leaf_storer<false, Notice>{raw_bytes(value), nullptr, notice});
}

/// An operand whose records the function sees as `Seen`.
template <class Seen, class Operand>
struct seen_operand : Operand {
  using seen = Seen;
};

/// operand_in() for one container of a call, which may come from il::as.
template <class Records>
auto seen_operand_in(Records& records) {
  if constexpr (converted_source<Records>) {
    using seen = typename Records::seen;
    const auto stored = detail::operand_in(records.records);
    if constexpr (std::is_const_v<seen>) {
      return seen_operand<std::remove_const_t<seen>, decltype(stored.read_only())>{
          stored.read_only()};
    } else {
      return seen_operand<seen, operand_for<Records>>{stored};
    }
  } else {
    return detail::operand_in(records);
  }
}

template <class Records>
using seen_operand_for = decltype(detail::seen_operand_in(std::declval<Records&>()));

template <class... Operands>
concept any_seen = (!std::is_void_v<typename Operands::seen> || ...);

/// The struct that the function takes or returns for an operand.
template <class Operand>
using seen_type =
    std::conditional_t<any_seen<Operand>, typename Operand::seen, typename Operand::value>;

template <class Operand>
using seen_element = seen_copy<typename Operand::seen, typename Operand::element>;

template <class Operand>
using seen_value = seen_copy<typename Operand::seen, const typename Operand::value>;

}  // namespace detail

/// The records as `T`, for update, generate, transform, transform_reduce, zip and tune:
///
///     struct stored { il::f16 color[3]; float pos[3]; };
///     il::update(il::as<particle>(compact), [](particle& p) { p.fade(); });
///
/// Each field of `T` needs a stored field of its name and shape, whose numbers may have other
/// types. Other stored fields are left alone. Only leaves that the function changed are converted
/// back, rounded once to nearest even. A value that does not fit an integer is clamped, a NaN
/// becomes 0, and without NDEBUG either stops the program. As a zip does, the result refers to a
/// container that was given by name.
template <class T, class Records>
  requires detail::operand_source<std::remove_reference_t<Records>>
[[nodiscard]] detail::seen_as<T, Records> as(Records&& records) {
  using found = detail::match_of<T, typename detail::operand_for<Records>::value>;
  if constexpr (std::is_void_v<typename found::first_mismatch>) {
    static_assert(found::matches,
                  "interlane: il::as needs two structs with INTERLANE_RECORD, two numbers, or two "
                  "vectors of one length");
    static_assert(detail::leaves_of<std::remove_const_t<T>>.storable,
                  "interlane: this type cannot be copied as bytes");
  } else {
    [[maybe_unused]] const typename found::first_mismatch::error names_the_field;
  }
  return {std::forward<Records>(records)};
}

}  // namespace interlane
