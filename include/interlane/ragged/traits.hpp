#pragma once

// Which members of a record are lists, and which records can be packed.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "interlane/record/traits.hpp"

namespace interlane::detail {

template <class Item, bool Owns>
struct list_of {
  using item = std::remove_cv_t<Item>;
  static constexpr bool owns = Owns;
};

template <class Field>
struct list_traits {};
template <class Item, std::size_t Extent>
struct list_traits<std::span<Item, Extent>> : list_of<Item, false> {};
template <class Item, class Traits>
struct list_traits<std::basic_string_view<Item, Traits>> : list_of<Item, false> {};
template <class Item, class Allocator>
struct list_traits<std::vector<Item, Allocator>> : list_of<Item, true> {};
template <class Item, class Traits, class Allocator>
struct list_traits<std::basic_string<Item, Traits, Allocator>> : list_of<Item, true> {};

template <class Field>
concept list_member = requires { typename list_traits<Field>::item; };

template <class List>
using item_of = typename list_traits<List>::item;

/// Whether `Test` holds for a field or for anything inside it.
template <template <class> class Test, class Field>
constexpr bool anywhere_in() {
  if constexpr (array_field<Field>) {
    return anywhere_in<Test, element_of<Field>>();
  } else if constexpr (record<Field>) {
    return []<class... Fields>(field_list<Fields...>) {
      return (anywhere_in<Test, typename Fields::type>() || ...);
    }(fields_of<Field>{});
  } else {
    return Test<Field>::value;
  }
}

template <class Field>
using is_list = std::bool_constant<list_member<Field>>;
template <class Field>
using is_owning_list = std::bool_constant<requires { requires list_traits<Field>::owns; }>;
template <class Field>
using is_borrowed_list = std::bool_constant<requires { requires !list_traits<Field>::owns; }>;

template <class Field>
constexpr bool check_packed_member() {
  if constexpr (list_member<Field>) {
    static_assert(
        requires(const Field& list) { list.data(); },
        "interlane: std::vector<bool> holds bits; use a list of std::uint8_t");
    static_assert(!list_member<item_of<Field>>, "interlane: a list of lists cannot be packed");
    return list_member<item_of<Field>> || check_packed_member<item_of<Field>>();
  } else {
    constexpr bool nested_list = anywhere_in<is_list, Field>();
    static_assert(!anywhere_in<std::is_pointer, Field>(),
                  "interlane: a raw pointer has no length, so it cannot be packed; give pack() a "
                  "projection that makes it a std::span");
    static_assert(!nested_list, "interlane: a list must be a member of the outermost record");
    static_assert(nested_list || leaves_of<Field>.storable,
                  "interlane: a member of this record is no std::span, std::vector or string, and "
                  "cannot be copied as bytes");
    return true;
  }
}

/// `type` is `T`, unless it cannot be packed.
template <class T>
struct packable {
  static_assert(record<T>,
                "interlane: this type is no record; put INTERLANE_RECORD(Type, members...) after "
                "it, or give pack() a projection to a record");
};

template <record T>
struct packable<T> {
  static_assert([]<class... Fields>(field_list<Fields...>) {
    return (check_packed_member<typename Fields::type>() && ...);
  }(fields_of<T>{}));
  using type = T;
};

}  // namespace interlane::detail
