#pragma once

#include <cstddef>
#include <type_traits>

#include "interlane/base/annotations.hpp"

// clang-format off
#define INTERLANE_DETAIL_UPDATES(each) \
  each(+=) each(-=) each(*=) each(/=) each(%=) each(&=) each(|=) each(^=) each(<<=) each(>>=)
// clang-format on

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
template <class Leaf>
INTERLANE_DETAIL_INLINE Leaf read_leaf(const void* from, bool aligned) {
  if (aligned) return *static_cast<const Leaf*>(from);
  value_room<Leaf> room;
  __builtin_memcpy(room.bytes, from, sizeof(Leaf));
  return room.value;
}

INTERLANE_DETAIL_CALLS_USER_CODE
template <class Leaf>
INTERLANE_DETAIL_INLINE void write_leaf(void* to, bool aligned, const Leaf& value) {
  if (aligned) {
    *static_cast<Leaf*>(to) = value;
  } else {
    __builtin_memcpy(to, static_cast<const void*>(&value), sizeof(Leaf));
  }
}

/// Stands for `Leaf&` where a packed struct may misalign the leaf. Like `auto x = reference`, a
/// copy holds a value of its own, unless it is part of a record's reference that can be copied.
template <class Leaf, bool CopiesRefer = false>
class unaligned_reference {
 public:
  using value_type = std::remove_const_t<Leaf>;

  /// `aligned` is constant in each layout, and so costs nothing once this is inlined.
  INTERLANE_DETAIL_INLINE unaligned_reference(std::byte* address, bool aligned)
      : address_(address), aligned_(aligned) {}

  INTERLANE_DETAIL_INLINE unaligned_reference(const unaligned_reference& other)
      : address_(other.address_), aligned_(other.aligned_), is_copy_(!CopiesRefer) {
    if (is_copy_) store(other);
  }

  INTERLANE_DETAIL_INLINE operator value_type() const {
    return is_copy_ ? read_leaf<value_type>(own_.bytes, false)
                    : read_leaf<value_type>(address_, aligned_);
  }

  // As with `Leaf&`, the constness of the record's reference does not reach the value.
  // NOLINTBEGIN(bugprone-unhandled-self-assignment): a value is read, then written.
  INTERLANE_DETAIL_INLINE const unaligned_reference& operator=(const value_type& value) const {
    static_assert(!std::is_const_v<Leaf>, "interlane: this record is read-only");
    store(value);
    return *this;
  }
  INTERLANE_DETAIL_INLINE const unaligned_reference& operator=(
      const unaligned_reference& other) const {
    return *this = value_type(other);
  }
  // NOLINTEND(bugprone-unhandled-self-assignment)

// A literal operand, as in `x *= 2`, is a variable here and would draw a warning.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#define INTERLANE_DETAIL_UPDATE(operation)                                                         \
  template <class Operand>                                                                         \
  INTERLANE_DETAIL_INLINE const unaligned_reference& operator operation(Operand&& operand) const { \
    value_type value = *this;                                                                      \
    value operation static_cast<Operand&&>(operand);                                               \
    return *this = value;                                                                          \
  }
  INTERLANE_DETAIL_UPDATES(INTERLANE_DETAIL_UPDATE)
#undef INTERLANE_DETAIL_UPDATE
#pragma GCC diagnostic pop

  INTERLANE_DETAIL_INLINE const unaligned_reference& operator++() const {
    return *this += value_type{1};
  }
  INTERLANE_DETAIL_INLINE const unaligned_reference& operator--() const {
    return *this -= value_type{1};
  }
  INTERLANE_DETAIL_INLINE value_type operator++(int) const {
    const value_type before = *this;
    ++*this;
    return before;
  }
  INTERLANE_DETAIL_INLINE value_type operator--(int) const {
    const value_type before = *this;
    --*this;
    return before;
  }

 private:
  INTERLANE_DETAIL_INLINE void store(const value_type& value) const {
    is_copy_ ? write_leaf(own_.bytes, false, value) : write_leaf(address_, aligned_, value);
  }

  std::byte* address_ = nullptr;
  bool aligned_ = false;
  bool is_copy_ = false;
  mutable struct {
    unsigned char bytes[sizeof(Leaf)];
  } own_ = {};
};

/// The same for an array's element, which `auto x = array[k]` would name without any copy. So that
/// this cannot pass for a value, only a temporary can be read or written.
template <class Leaf>
class unaligned_element {
 public:
  using value_type = std::remove_const_t<Leaf>;

  INTERLANE_DETAIL_INLINE unaligned_element(std::byte* address, bool aligned)
      : leaf_(address, aligned) {}
  unaligned_element(const unaligned_element&) = delete;

  INTERLANE_DETAIL_INLINE operator value_type() && { return leaf_; }

  INTERLANE_DETAIL_INLINE value_type operator=(const value_type& value) && { return leaf_ = value; }
  INTERLANE_DETAIL_INLINE value_type operator=(unaligned_element&& other) && noexcept {
    return leaf_ = other.leaf_;
  }

#define INTERLANE_DETAIL_UPDATE(operation)                                      \
  template <class Operand>                                                      \
  INTERLANE_DETAIL_INLINE value_type operator operation(Operand&& operand) && { \
    return leaf_ operation static_cast<Operand&&>(operand);                     \
  }
  INTERLANE_DETAIL_UPDATES(INTERLANE_DETAIL_UPDATE)
#undef INTERLANE_DETAIL_UPDATE

  INTERLANE_DETAIL_INLINE value_type operator++() && { return ++leaf_; }
  INTERLANE_DETAIL_INLINE value_type operator--() && { return --leaf_; }
  INTERLANE_DETAIL_INLINE value_type operator++(int) && { return leaf_++; }
  INTERLANE_DETAIL_INLINE value_type operator--(int) && { return leaf_--; }

 private:
  unaligned_reference<Leaf> leaf_;
};

}  // namespace interlane::detail
