#pragma once

#include <cstddef>
#include <cstring>
#include <utility>
#include <vector>

#include "interlane/ragged/packed_vector.hpp"

namespace interlane {

template <class T>
class unpacked;

namespace detail {

/// The list, or else the field, that has this name.
list_field& list_named(table& rows, const std::string& name);
const std::byte* first_field_named(const table& rows, const std::string& name);

/// Members that are spans point into `rows`.
template <class T>
std::vector<T> records_of(table& rows) {
  static_assert(
      std::is_default_constructible_v<T>,
      "interlane: this record has no default constructor; unpack packed.dynamic() instead");
  std::vector<T> records(rows.size());
  if (records.empty()) return records;
  visit_members<T>([&]<class Member>(Member, std::size_t number) {
    using type = typename Member::type;
    const std::string& name = members_of<T>()[number].described.name;
    const auto member = [&](std::size_t i) {
      return reinterpret_cast<std::byte*>(&records[i]) + Member::offset;
    };
    if constexpr (list_member<type>) {
      list_field& list = list_named(rows, name);
      const auto* offsets = reinterpret_cast<const std::int64_t*>(list.offsets.data());
      auto* items = reinterpret_cast<item_of<type>*>(list.values.data());
      for (std::size_t i = 0; i < records.size(); ++i)
        *reinterpret_cast<type*>(member(i)) = type(items + offsets[i], items + offsets[i + 1]);
    } else {
      const std::byte* first = first_field_named(rows, name);
      const std::size_t pitch = rows.records->schema().size();
      for (std::size_t i = 0; i < records.size(); ++i)
        std::memcpy(member(i), first + i * pitch, sizeof(type));
    }
  });
  return records;
}

struct unpacker {
  template <class T>
  static unpacked<T> keep(table rows) {
    return unpacked<T>(std::move(rows));
  }
};

}  // namespace detail

/// Records together with the items that their spans point to.
template <class T>
class unpacked {
 public:
  unpacked(unpacked&&) noexcept = default;
  unpacked& operator=(unpacked&&) noexcept = default;

  std::size_t size() const noexcept { return records_.size(); }
  bool empty() const noexcept { return records_.empty(); }
  const T& operator[](std::size_t i) const { return records_[i]; }
  auto begin() const noexcept { return records_.begin(); }
  auto end() const noexcept { return records_.end(); }

 private:
  friend struct detail::unpacker;
  explicit unpacked(table rows) : rows_(std::move(rows)), records_(detail::records_of<T>(rows_)) {}

  table rows_;
  std::vector<T> records_;
};

/// The records in their original order, on the host: a `std::vector<T>` if they own their lists,
/// and otherwise an `unpacked<T>`.
template <class T>
auto unpack(const packed_vector<T>& packed, const unpack_options& options = {}) {
  table rows = unpack(packed.dynamic(), options);
  if constexpr (detail::anywhere_in<detail::is_borrowed_list, T>()) {
    return detail::unpacker::keep<T>(std::move(rows));
  } else {
    return detail::records_of<T>(rows);
  }
}

}  // namespace interlane
