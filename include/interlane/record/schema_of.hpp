#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "interlane/record/numbers.hpp"
#include "interlane/record/schema.hpp"
#include "interlane/record/traits.hpp"

namespace interlane {

/// The run-time schema of a record.
template <class T>
const schema& schema_of();

namespace detail {

/// Removes the first of `names`, which has a comma between any two.
std::string_view take_name(std::string_view& names);

schema name_fields(std::vector<field> fields, std::string_view names, std::size_t size,
                   std::size_t alignment);

template <class Leaf>
constexpr scalar scalar_of() {
  if constexpr (std::is_enum_v<Leaf>) {
    return scalar_of<std::underlying_type_t<Leaf>>();
  } else if constexpr (std::is_same_v<Leaf, bool>) {
    return scalar::boolean;
  } else if constexpr (std::is_integral_v<Leaf> && sizeof(Leaf) <= 8) {
    constexpr bool sign = std::is_signed_v<Leaf>;
    return sizeof(Leaf) == 1   ? (sign ? scalar::i8 : scalar::u8)
           : sizeof(Leaf) == 2 ? (sign ? scalar::i16 : scalar::u16)
           : sizeof(Leaf) == 4 ? (sign ? scalar::i32 : scalar::u32)
                               : (sign ? scalar::i64 : scalar::u64);
  } else {
    return std::is_same_v<Leaf, float>                                         ? scalar::f32
           : std::is_same_v<Leaf, double>                                      ? scalar::f64
           : std::is_same_v<Leaf, f16> || std::is_same_v<Leaf, __half>         ? scalar::f16
           : std::is_same_v<Leaf, bf16> || std::is_same_v<Leaf, __nv_bfloat16> ? scalar::bf16
                                                                               : scalar::bytes;
  }
}

template <class Leaf>
leaf_type type_of_leaf() {
  constexpr scalar kind = scalar_of<Leaf>();
  return kind == scalar::bytes ? leaf_type::bytes(sizeof(Leaf), alignof(Leaf))
                               : leaf_type::of(kind);
}

/// A field's type as constants. The library makes a `field` of it, since compiling that would take
/// each file longer than a small kernel does.
struct field_constants {
  const field_constants* element;  ///< For an array, with `extent` of them.
  std::size_t extent;
  const schema& (*nested)();  ///< For a record.
  scalar kind;                ///< For a leaf, like the rest.
  std::size_t size;
  std::size_t alignment;
};

template <class Field>
inline constexpr field_constants constants_of = {
    nullptr, 0, nullptr, scalar_of<Field>(), sizeof(Field), alignof(Field)};

template <array_field Field>
inline constexpr field_constants constants_of<Field> = {
    &constants_of<element_of<Field>>, extent_of<Field>, nullptr, scalar::bytes, 0, 0};

template <record Field>
  requires(!array_field<Field>)
inline constexpr field_constants constants_of<Field> = {nullptr,       0, &schema_of<Field>,
                                                        scalar::bytes, 0, 0};

struct placed_constants {
  const field_constants* type;
  std::size_t offset;
};

field unnamed_field(const field_constants& type, std::size_t offset);

schema typed_schema(std::span<const placed_constants> fields, const char* names, std::size_t size,
                    std::size_t alignment);

template <class T, class... Fields>
schema make_schema(field_list<Fields...> fields) {
  const placed_constants all[] = {{&constants_of<typename Fields::type>, Fields::offset}...};
  return typed_schema(all, fields.names, sizeof(T), alignof(T));
}

}  // namespace detail

template <class T>
const schema& schema_of() {
  using checked = typename detail::storable<std::remove_const_t<T>>::type;
  static const schema made = detail::make_schema<checked>(interlane_fields(detail::tag<checked>()));
  return made;
}

}  // namespace interlane
