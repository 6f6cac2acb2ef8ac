#pragma once

// What a record is at compile time: fields, each a leaf, an array or a record again.

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include "interlane/base/annotations.hpp"
#include "interlane/base/device.hpp"
#include "interlane/record/bytes.hpp"
#include "interlane/record/split.hpp"

namespace interlane {
namespace detail {

/// The second argument only makes lookup search `interlane` as well as the namespace of `T`.
template <class T, class = device>
struct tag {};

/// A name as a number that can be a template argument: its FNV-1a hash, up to any comma.
constexpr std::uint64_t name_key(const char* name) {
  std::uint64_t key = 0xCBF29CE484222325;
  for (; *name != 0 && *name != ','; ++name) {
    if (*name != ' ') key = (key ^ static_cast<unsigned char>(*name)) * 0x100000001B3;
  }
  return key;
}

/// What can be wrong with a record. messages.hpp has the words for each.
enum class misuse {
  none,
  no_struct,
  virtual_functions,
  no_public_member,
  bit_field,
  reference,
  no_fixed_place,
  out_of_order,
  left_out_before,
  left_out_after,
  left_out,
  perhaps_left_out,  ///< A structured binding decides.
  not_bytes,
  own_copy,
  not_stored,        ///< By the records of il::as.
  stored_otherwise,  ///< Likewise.
};

constexpr bool is_reported(misuse kind) {
  return kind != misuse::none && kind != misuse::perhaps_left_out;
}

template <misuse Kind, std::uint64_t Key>
struct mistake {
  /// False only for this mistake, so that of all the static_asserts in messages.hpp one fails.
  static constexpr bool spares(misuse asked) { return asked != Kind; }
  static constexpr bool spares(misuse asked, const char* name) {
    return asked != Kind || name_key(name) != Key;
  }
};

/// A mistake, and the position in the macro's list of the member that its message names.
struct mistake_at {
  misuse kind = misuse::none;
  std::size_t position = 0;
};

/// Instantiating this makes the compiler give the error for a misuse, at once.
template <class T, misuse Kind, std::uint64_t Key>
struct report {
  using given = decltype(interlane_report(tag<T>(), mistake<Kind, Key>()));
};

template <class T, std::uint64_t Key>
struct report<T, misuse::none, Key> {};

template <class T, std::uint64_t Key>
struct report<T, misuse::perhaps_left_out, Key> {
  using given =
      decltype(interlane_record_must_list_every_member(tag<T>(), static_cast<T*>(nullptr)));
};

/// For the unchecked macro, which defines no better match.
// NOLINTNEXTLINE(modernize-avoid-variadic-functions): only an ellipsis is the worst match
inline void interlane_record_must_list_every_member(...) {}

template <class T>
inline constexpr auto named_fields = interlane_fields(tag<T>());

template <class T>
using report_on = report<T, named_fields<T>.first_mistake.kind,
                         named_fields<T>.keys[named_fields<T>.first_mistake.position]>;

}  // namespace detail

/// A type that INTERLANE_RECORD describes. Asking also reports any misuse of the macro.
template <class T>
concept record =
    // NOLINTNEXTLINE(bugprone-sizeof-expression): it instantiates the report.
    requires { interlane_fields(detail::tag<T>()).names; } && (sizeof(detail::report_on<T>) > 0);

namespace detail {

template <class Field>
struct array_traits {};

template <class Element, std::size_t Extent>
struct array_traits<Element[Extent]> {
  using element = Element;
  static constexpr std::size_t extent = Extent;
};

template <class Element, std::size_t Extent>
  requires(Extent > 0)
struct array_traits<std::array<Element, Extent>> : array_traits<Element[Extent]> {};

/// Where padding follows the scalars, as in an aligned vec3, it counts as more of them.
template <class T>
struct split_traits
    : array_traits<split_element<T>[sizeof(T) / sizeof(split_element<T>)]> { using whole = T; };

template <class T>
  requires is_split<T>
struct array_traits<T> : split_traits<T> {};

template <class Column>
struct array_traits<split_column<Column>> : split_traits<Column> {};

/// An array field that is a class of the user's, with its own members and operators.
template <class Field>
concept split_field = requires { typename array_traits<Field>::whole; };

template <class Field>
concept array_field = requires { typename array_traits<Field>::element; };

template <class Field>
concept leaf_field = !array_field<Field> && !record<Field>;

template <class Array>
using element_of = std::remove_cv_t<typename array_traits<Array>::element>;

template <class Array>
inline constexpr std::size_t extent_of = array_traits<Array>::extent;

template <class Field, std::size_t Offset>
struct field_of {
  using type = Field;
  static constexpr std::size_t offset = Offset;
};

/// The library knows fields by their offsets, and the macro by the keys of their names.
template <class... Fields>
struct field_list {
  static constexpr std::size_t count = sizeof...(Fields);

  static constexpr std::size_t index_at(std::size_t offset) {
    constexpr std::size_t offsets[] = {Fields::offset...};
    std::size_t index = 0;
    while (offsets[index] != offset) ++index;
    return index;
  }

  static constexpr std::size_t offset_at(std::size_t index) {
    constexpr std::size_t offsets[] = {Fields::offset...};
    return offsets[index];
  }

  constexpr std::size_t offset_named(std::uint64_t key) const {
    std::size_t index = 0;
    while (keys[index] != key) ++index;
    return offset_at(index);
  }

  struct lookup : Fields... {};

  const char* names;  ///< As the macro got them, with commas between.
  std::uint64_t keys[count];
  mistake_at first_mistake;
};

template <class T>
using fields_of = decltype(interlane_fields(tag<T>()));

template <class T, std::uint64_t Key>
inline constexpr std::size_t offset_named = named_fields<T>.offset_named(Key);

template <std::size_t Offset, class Field>
std::type_identity<Field> field_type_at(const field_of<Field, Offset>*);

template <class T, std::size_t Offset>
using field_type = typename decltype(field_type_at<Offset>(
    static_cast<typename fields_of<T>::lookup*>(nullptr)))::type;

template <class T, std::size_t Offset>
inline constexpr std::size_t field_number = fields_of<T>::index_at(Offset);

template <class T, std::size_t Number>
inline constexpr std::size_t offset_numbered = fields_of<T>::offset_at(Number);

inline constexpr std::size_t no_offset = ~std::size_t{0};

template <class A, class B>
constexpr bool same_member(A a, B b) {
  if constexpr (requires { a == b; }) {
    return a == b;
  } else {
    return false;
  }
}

template <class T, auto Member>
constexpr std::size_t find_member() {
  constexpr std::size_t offset = interlane_offset(tag<T>(), Member);
  static_assert(offset != no_offset, "interlane: this pointer names no member of the record");
  return offset;
}

template <class T, auto Member>
inline constexpr std::size_t offset_of = find_member<T, Member>();

/// Sums over the leaves of a field.
struct leaf_totals {
  std::size_t count = 0;
  std::size_t bytes = 0;
  std::size_t alignment = 1;  ///< The largest.
  bool storable = true;

  friend constexpr leaf_totals operator+(const leaf_totals& a, const leaf_totals& b) {
    return {a.count + b.count, a.bytes + b.bytes,
            a.alignment < b.alignment ? b.alignment : a.alignment, a.storable && b.storable};
  }
};

/// Whether copying a record does no more than copy its members. A member with its own copy, such as
/// `__half2`, makes the record's non-trivial in any case, so then only declarations can tell.
template <class T, class... Fields>
constexpr bool copies_by_member(field_list<Fields...> /*each*/) {
  if constexpr (copies_as_bytes<T>) {
    return true;
  } else {
    return std::is_trivially_destructible_v<T> && !declares_copy<T> &&
           !(trivially_copied<std::remove_all_extents_t<typename Fields::type>> && ...);
  }
}

template <class Field>
constexpr leaf_totals sum_leaves() {
  if constexpr (array_field<Field>) {
    constexpr leaf_totals one = sum_leaves<element_of<Field>>();
    return {one.count * extent_of<Field>, one.bytes * extent_of<Field>, one.alignment,
            one.storable};
  } else if constexpr (record<Field>) {
    return []<class... Fields>(field_list<Fields...>) {
      leaf_totals total{.storable = copies_by_member<Field>(field_list<Fields...>{})};
      for (const leaf_totals& part : {sum_leaves<typename Fields::type>()...}) total = total + part;
      return total;
    }(fields_of<Field>{});
  } else {
    return {1, sizeof(Field), alignof(Field), copies_as_bytes<Field>};
  }
}

template <class Field>
inline constexpr leaf_totals leaves_of = sum_leaves<Field>();

template <class Field>
struct innermost : std::type_identity<Field> {};
template <array_field Field>
struct innermost<Field> : innermost<element_of<Field>> {};

/// The report on the first member that cannot be stored, in the innermost record that has it.
template <class T, class First, class... Others>
auto first_unstorable(field_list<First, Others...> /*each*/) {
  using inner = typename innermost<typename First::type>::type;
  if constexpr (leaves_of<inner>.storable && sizeof...(Others) > 0) {
    return first_unstorable<T>(field_list<Others...>{});
  } else if constexpr (leaves_of<inner>.storable) {
    return std::type_identity<report<T, misuse::own_copy, 0>>();
  } else if constexpr (record<inner>) {
    return first_unstorable<inner>(fields_of<inner>{});
  } else {
    return std::type_identity<
        report<T, misuse::not_bytes, named_fields<T>.keys[field_number<T, First::offset>]>>();
  }
}

template <class T>
auto report_no_record() {
  static_assert(record<T>,
                "interlane: this type is no record; put INTERLANE_RECORD(Type, members...) after "
                "it, in its namespace");
}

/// `type` is `T`. If that cannot be stored, naming it gives the error.
template <class T>
struct storable {
  using checked = decltype(report_no_record<T>());
  using type = T;
};

template <record T>
  requires(!leaves_of<T>.storable && !is_reported(named_fields<T>.first_mistake.kind))
struct storable<T> : decltype(first_unstorable<T>(fields_of<T>{}))::type {
  using type = T;
};

}  // namespace detail
}  // namespace interlane
