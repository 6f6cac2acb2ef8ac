#pragma once

#include <cstddef>
#include <type_traits>

#include "interlane/record/traits.hpp"

namespace interlane::detail {

/// What `&v[i]` and `&v[i].pos` give: it says which record this is, and nothing else. The address
/// of the reference would differ for one record, and would let memcpy take the reference for the
/// data.
template <class Field>
class record_address {
 public:
  template <class Reference>
    requires(!std::is_base_of_v<record_address, Reference>)
  INTERLANE_DETAIL_INLINE explicit record_address(const Reference& stored) {
    look_in<Field>(stored);
  }

  INTERLANE_DETAIL_INLINE friend bool operator==(record_address a, record_address b) {
    return a.first_leaf_ == b.first_leaf_;
  }
  INTERLANE_DETAIL_INLINE friend bool operator<(record_address a, record_address b) {
    return a.first_leaf_ < b.first_leaf_;
  }
  INTERLANE_DETAIL_INLINE friend bool operator>(record_address a, record_address b) {
    return b < a;
  }
  INTERLANE_DETAIL_INLINE friend bool operator<=(record_address a, record_address b) {
    return !(b < a);
  }
  INTERLANE_DETAIL_INLINE friend bool operator>=(record_address a, record_address b) {
    return !(a < b);
  }

 private:
  template <class Record>
  struct first_member {
    record_address& found;

    template <class Member, std::size_t Offset, class Reference>
    INTERLANE_DETAIL_INLINE void operator()(field_of<Member, Offset> /*field*/,
                                            const Reference& stored) const {
      if constexpr (field_number<Record, Offset> == 0) found.template look_in<Member>(stored);
    }
  };

  template <class Part, class Reference>
  INTERLANE_DETAIL_INLINE void look_in(const Reference& stored) {
    if constexpr (array_field<Part>) {
      look_in<element_of<Part>>(stored[0]);
    } else if constexpr (record<Part>) {
      interlane_visit(tag<Part>(), stored, first_member<Part>{*this});
    } else {
      first_leaf_ = __builtin_addressof(stored);
    }
  }

  const void* first_leaf_ = nullptr;
};

/// The same from a named reference. Thrust passes each one to the user's function by way of
/// `*raw_pointer_cast(&reference)`, which needs these members.
template <class Reference, class Field>
class named_address : public record_address<Field> {
 public:
  using element_type = Reference;
  using reference = Reference&;
  using raw_pointer = Reference*;
  using difference_type = std::ptrdiff_t;

  INTERLANE_DETAIL_INLINE explicit named_address(const Reference& named)
      : record_address<Field>(named), named_(const_cast<Reference*>(__builtin_addressof(named))) {}

  INTERLANE_DETAIL_INLINE raw_pointer get() const { return named_; }

 private:
  Reference* named_;
};

}  // namespace interlane::detail
