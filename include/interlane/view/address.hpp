#pragma once

// What `&` gives for a reference. The address of the reference itself would differ for one record,
// and would let memcpy take the reference for the data.

#include <cstddef>
#include <type_traits>

#include "interlane/record/traits.hpp"

namespace interlane::detail {

/// It rises with the record's index in every layout.
template <class Place>
INTERLANE_DETAIL_INLINE const std::byte* first_leaf(const Place& at) {
  using field = typename Place::type;
  if constexpr (array_field<field>) {
    return detail::first_leaf(at.element(0));
  } else if constexpr (record<field>) {
    return detail::first_leaf(at.template member<offset_numbered<field, 0>>());
  } else {
    return at.address();
  }
}

template <class Field>
class field_address;

/// The base of whatever converts to a field_address. Any two of those compare, in any layouts.
template <class Field>
struct compared_by_address {
  using address = field_address<Field>;

  INTERLANE_DETAIL_INLINE friend bool operator==(address a, address b) { return a.leaf == b.leaf; }
  INTERLANE_DETAIL_INLINE friend bool operator<(address a, address b) { return a.leaf < b.leaf; }
  INTERLANE_DETAIL_INLINE friend bool operator>(address a, address b) { return b < a; }
  INTERLANE_DETAIL_INLINE friend bool operator<=(address a, address b) { return !(b < a); }
  INTERLANE_DETAIL_INLINE friend bool operator>=(address a, address b) { return !(a < b); }
};

/// `&v[i].pos`: it says which field this is, and nothing else.
template <class Field>
class field_address : public compared_by_address<Field> {
 public:
  // Thrust looks for these two in a named_address.
  using reference = void;
  using difference_type = std::ptrdiff_t;

  INTERLANE_DETAIL_INLINE field_address(std::nullptr_t /*none*/) {}
  INTERLANE_DETAIL_INLINE explicit field_address(const std::byte* first) : leaf(first) {}

  const std::byte* leaf = nullptr;
};

/// The pointer or field_address of a named reference. Thrust passes each reference to the user's
/// function by way of `*raw_pointer_cast(&reference)`, which needs these members.
template <class Reference, class Address>
class named_address : public Address {
 public:
  using raw_pointer = Reference*;

  INTERLANE_DETAIL_INLINE named_address(const Address& address, const Reference* named = nullptr)
      : Address(address), named_(const_cast<Reference*>(named)) {}
  INTERLANE_DETAIL_INLINE named_address(std::nullptr_t none) : Address(none) {}

  INTERLANE_DETAIL_INLINE raw_pointer get() const { return named_; }

 private:
  Reference* named_ = nullptr;
};

}  // namespace interlane::detail
