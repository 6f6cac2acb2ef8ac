#pragma once

// Leaves at addresses that need not be aligned for them.

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "interlane/base/annotations.hpp"
#include "interlane/record/numbers.hpp"

namespace interlane::detail {

/// Room for a value of a type that may have no default constructor.
template <class Value>
union value_room {
  Value value;
  unsigned char bytes[sizeof(Value)];

  INTERLANE_DETAIL_INLINE value_room() : bytes{} {}
};

// A GPU copies single bytes unless it knows the alignment, so aligned leaves go by their own type.

INTERLANE_DETAIL_CALLS_USER_CODE
template <class Leaf, bool Aligned>
INTERLANE_DETAIL_INLINE Leaf read_leaf(const void* from) {
  if constexpr (Aligned) {
    return *static_cast<const Leaf*>(from);
  } else {
    value_room<Leaf> room;
    __builtin_memcpy(room.bytes, from, sizeof(Leaf));
    return room.value;
  }
}

INTERLANE_DETAIL_CALLS_USER_CODE
template <class Leaf, bool Aligned>
INTERLANE_DETAIL_INLINE void write_leaf(void* to, const Leaf& value) {
  if constexpr (Aligned) {
    *static_cast<Leaf*>(to) = value;
  } else {
    __builtin_memcpy(to, static_cast<const void*>(__builtin_addressof(value)), sizeof(Leaf));
  }
}

/// What converting a reference to its value returns. The `const` stops `T&& r = v[i]`, whose writes
/// would be lost. clang would then refuse `a = v[i]` too, since it picks the move assignment first.
#if defined(__clang__)
template <class Value>
using loaded = Value;
#else
template <class Value>
using loaded = std::conditional_t<std::is_scalar_v<Value>, Value, const Value>;
#endif

/// The struct may have an `operator=` for `Source` that keeps some members, which converting the
/// source to a whole new value would overwrite.
template <class Value, class Source>
concept assigns_other_type = !std::is_same_v<std::remove_cvref_t<Source>, Value> &&
                             std::is_class_v<Value> && std::is_assignable_v<Value&, Source>;

/// Whether `condition ? leaf : other` would convert the leaf to `Other` where the usual arithmetic
/// conversions go the other way, as from a double to the int in `x > 0 ? x : 0`.
template <class Other, class Leaf>
concept narrower_than = std::is_scalar_v<Leaf> && std::is_arithmetic_v<Other> &&
                        !std::is_same_v<std::common_type_t<Leaf, Other>, Other>;

/// The bytes of a leaf that a packed struct may misalign. A reference to this stands for `Leaf&`:
/// it has the leaf's address and size, and a copy of it is a copy of the leaf. `Aligned` says that
/// the layout does align it.
template <class Leaf, bool Aligned>
class __attribute__((may_alias)) packed_leaf {
 public:
  using value_type = Leaf;

  /// `auto x = leaf` calls this.
  template <class = void>
  INTERLANE_DETAIL_INLINE packed_leaf(const packed_leaf& other) {
    *this = other;
  }
  INTERLANE_DETAIL_INLINE packed_leaf(packed_leaf&& other) noexcept { *this = other; }

  /// GCC calls this for printf("%f", leaf), and would pass the copy's address.
  INTERLANE_DETAIL_INLINE explicit packed_leaf(const packed_leaf& /*other*/) {
    static_assert(
        sizeof(Leaf) == 0,
        "interlane: a packed struct's member cannot go to printf, a capture or a pair as it is; "
        "convert it to its type first, as in double(v[i].x)");
  }

  INTERLANE_DETAIL_INLINE operator loaded<Leaf>() const { return read_leaf<Leaf, Aligned>(bytes_); }

  /// C++ would not go on from an f16 to a float by itself.
  INTERLANE_DETAIL_INLINE operator float() const
    requires narrow_float<Leaf>
  {
    return read_leaf<Leaf, Aligned>(bytes_);
  }

  INTERLANE_DETAIL_INLINE packed_leaf& operator=(const Leaf& value) {
    write_leaf<Leaf, Aligned>(bytes_, value);
    return *this;
  }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): a value is read, then written.
  INTERLANE_DETAIL_INLINE packed_leaf& operator=(const packed_leaf& other) {
    return *this = read_leaf<Leaf, Aligned>(other.bytes_);
  }

  INTERLANE_DETAIL_CALLS_USER_CODE
  template <class Source>
    requires(!std::is_same_v<std::remove_cvref_t<Source>, packed_leaf>) &&
            assigns_other_type<Leaf, Source>
  INTERLANE_DETAIL_INLINE packed_leaf& operator=(Source&& source) {
    Leaf value = *this;
    value = static_cast<Source&&>(source);
    return *this = value;
  }

// A literal operand, as in `x *= 2`, is a variable here and would draw a warning.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator.
#define INTERLANE_DETAIL_UPDATE(operation)                                     \
  INTERLANE_DETAIL_CALLS_USER_CODE                                             \
  template <class Operand>                                                     \
  INTERLANE_DETAIL_INLINE packed_leaf& operator operation(Operand&& operand) { \
    Leaf value = *this;                                                        \
    value operation static_cast<Operand&&>(operand);                           \
    return *this = value;                                                      \
  }
  INTERLANE_DETAIL_UPDATE(+=)
  INTERLANE_DETAIL_UPDATE(-=)
  INTERLANE_DETAIL_UPDATE(*=)
  INTERLANE_DETAIL_UPDATE(/=)
  INTERLANE_DETAIL_UPDATE(%=)
  INTERLANE_DETAIL_UPDATE(&=)
  INTERLANE_DETAIL_UPDATE(|=)
  INTERLANE_DETAIL_UPDATE(^=)
  INTERLANE_DETAIL_UPDATE(<<=)
  INTERLANE_DETAIL_UPDATE(>>=)
#undef INTERLANE_DETAIL_UPDATE
// NOLINTEND(bugprone-macro-parentheses)
#pragma GCC diagnostic pop

  INTERLANE_DETAIL_INLINE packed_leaf& operator++() {
    Leaf value = *this;
    return *this = ++value;
  }
  INTERLANE_DETAIL_INLINE packed_leaf& operator--() {
    Leaf value = *this;
    return *this = --value;
  }
  INTERLANE_DETAIL_INLINE Leaf operator++(int) {
    const Leaf before = *this;
    ++*this;
    return before;
  }
  INTERLANE_DETAIL_INLINE Leaf operator--(int) {
    const Leaf before = *this;
    --*this;
    return before;
  }

 private:
  /// Never defined. With a conversion each way, the conditional operator refuses the pair.
  template <narrower_than<Leaf> Other>
  packed_leaf(Other);

  /// As in record_reference, this keeps a write from going to a copy.
  template <std::same_as<Leaf> Variable>
    requires(!std::is_scalar_v<Leaf>)
  operator Variable&() const;

  alignas(Aligned ? alignof(Leaf) : 1) unsigned char bytes_[sizeof(Leaf)];
};

}  // namespace interlane::detail

// std::common_type would ask the conditional operator, which refuses these pairs.
// NOLINTBEGIN(bugprone-std-namespace-modification): the standard provides for these.

template <class Leaf, bool Aligned, interlane::detail::narrower_than<Leaf> Other>
struct std::common_type<interlane::detail::packed_leaf<Leaf, Aligned>, Other>
    : std::common_type<Leaf, Other> {};

template <class Leaf, bool Aligned, interlane::detail::narrower_than<Leaf> Other>
struct std::common_type<Other, interlane::detail::packed_leaf<Leaf, Aligned>>
    : std::common_type<Leaf, Other> {};
// NOLINTEND(bugprone-std-namespace-modification)
