#pragma once

// Between a struct with lists and the run-time packer.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "interlane/ragged/traits.hpp"
#include "interlane/record/schema_of.hpp"

namespace interlane::detail {

/// Calls `visit(field_of<Type, Offset>(), number)` for each member of `T`.
template <class T, class Visit>
void visit_members(const Visit& visit) {
  [&]<class... Fields>(field_list<Fields...>) {
    std::size_t number = 0;
    (visit(Fields(), number++), ...);
  }(fields_of<T>{});
}

/// Copies a field but not its padding, which would otherwise reach files.
template <class Field>
void copy_leaves(const std::byte* from, std::byte* to) {
  if constexpr (leaves_of<Field>.bytes == sizeof(Field)) {
    std::memcpy(to, from, sizeof(Field));
  } else if constexpr (array_field<Field>) {
    for (std::size_t at = 0; at < sizeof(Field); at += sizeof(element_of<Field>))
      copy_leaves<element_of<Field>>(from + at, to + at);
  } else {
    visit_members<Field>([&]<class Member>(Member, std::size_t) {
      copy_leaves<typename Member::type>(from + Member::offset, to + Member::offset);
    });
  }
}

/// A member of a struct. A list is described by its item.
struct ragged_member {
  field described;
  bool is_list;
  /// For items with padding: 0xFF for each byte of a leaf, and 0 for the others.
  std::vector<std::byte> item_mask = {};
};

template <class Field>
ragged_member next_member(std::string_view& names) {
  ragged_member made{{}, list_member<Field>};
  if constexpr (list_member<Field>) {
    using item = item_of<Field>;
    made.described.element = type_of_leaf<item>();
    if constexpr (leaves_of<item>.bytes != sizeof(item)) {
      made.item_mask.resize(sizeof(item));
      copy_leaves<item>(std::vector(sizeof(item), std::byte{0xFF}).data(), made.item_mask.data());
    }
  } else {
    made.described = unnamed_field(constants_of<Field>, 0);
  }
  made.described.name = take_name(names);
  return made;
}

template <class T>
const std::vector<ragged_member>& members_of() {
  static const std::vector<ragged_member> made = []<class... Fields>(field_list<Fields...> fields) {
    std::string_view names = fields.names;
    return std::vector<ragged_member>{next_member<typename Fields::type>(names)...};
  }(interlane_fields(tag<typename packable<T>::type>()));
  return made;
}

struct list_items {
  const std::byte* data;
  std::size_t count;
};

/// What the packer wants to know of some records.
struct record_request {
  const std::size_t* indices;
  std::size_t count;
  const std::uint32_t* places;  ///< As in member_places.
  list_items* lists;            ///< List `k` of the `i`th goes to `lists[k * count + i]`.
  std::byte* fields;            ///< Those of the `i`th go to `fields + i * pitch`, unless null.
  std::size_t pitch;
};

/// Records in host memory. Several threads call `fetch`, twice for each record.
struct record_source {
  std::size_t count;
  const void* context;
  void (*fetch)(const void* context, const record_request& request);
};

template <class T>
void answer_request(const T& value, const record_request& request, std::size_t i) {
  const auto* bytes = reinterpret_cast<const std::byte*>(&value);
  visit_members<T>([&]<class Member>(Member, std::size_t number) {
    using type = typename Member::type;
    const std::size_t place = request.places[number];
    if constexpr (list_member<type>) {
      const type& list = *reinterpret_cast<const type*>(bytes + Member::offset);
      request.lists[place * request.count + i] = {reinterpret_cast<const std::byte*>(list.data()),
                                                  list.size()};
    } else if (request.fields) {
      copy_leaves<type>(bytes + Member::offset, request.fields + i * request.pitch + place);
    }
  });
}

}  // namespace interlane::detail
