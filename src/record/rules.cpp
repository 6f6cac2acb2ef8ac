#include "record/rules.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/scanner.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {

std::size_t element_size(const field& member) {
  const auto* nested = std::get_if<schema>(&member.element);
  return nested ? nested->size() : std::get<leaf_type>(member.element).size;
}

std::size_t element_alignment(const field& member) {
  const auto* nested = std::get_if<schema>(&member.element);
  return nested ? nested->alignment() : std::get<leaf_type>(member.element).alignment;
}

std::size_t element_count(const field& member) {
  std::size_t count = 1;
  for (const std::size_t extent : member.extents) count *= extent;
  return count;
}

std::size_t default_offset(const field& member, std::size_t cursor, bool packed) {
  return packed ? cursor : round_up(cursor, element_alignment(member));
}

std::size_t default_alignment(std::span<const field> fields, bool packed) {
  std::size_t alignment = 1;
  if (packed) return alignment;
  for (const field& member : fields) alignment = std::max(alignment, element_alignment(member));
  return alignment;
}

std::size_t default_size(std::span<const field> fields, std::size_t alignment) {
  std::size_t end = 0;
  for (const field& member : fields) end = std::max(end, *member.offset + field_size(member));
  return round_up(end, alignment);
}

bool is_packed(std::span<const field> fields, std::size_t alignment) {
  return alignment < default_alignment(fields, false);
}

bool has_holes(const schema& record) {
  const bool packed = is_packed(record.fields(), record.alignment());
  std::size_t cursor = 0;
  for (const field& member : record.fields()) {
    if (*member.offset != default_offset(member, cursor, packed)) return true;
    const auto* nested = std::get_if<schema>(&member.element);
    if (nested && has_holes(*nested)) return true;
    cursor = *member.offset + field_size(member);
  }
  return record.size() != default_size(record.fields(), record.alignment());
}

std::optional<std::size_t> find_field(const schema& record, std::string_view name) {
  // A quoted name such as "a.b" may look like a part of another field.
  std::vector<std::size_t> candidates = leaves_inside(record, name);
  if (const auto exact = record.find_leaf(name)) candidates.push_back(*exact);
  for (const std::size_t i : candidates) {
    const std::size_t owner = record.leaves()[i].field;
    if (record.fields()[owner].name == name) return owner;
  }
  return std::nullopt;
}

std::size_t field_index(const schema& record, std::string_view name) {
  if (const auto found = find_field(record, name)) return *found;
  fail("there is no top-level field {}; the fields are {}", quote(name), list_fields(record));
}

schema select_fields(const schema& record, const std::vector<std::string>& names) {
  std::vector<field> chosen;
  for (const std::string& name : names) {
    chosen.push_back(record.fields()[field_index(record, name)]);
    chosen.back().offset.reset();
  }
  return schema(std::move(chosen), {.packed = is_packed(record.fields(), record.alignment())});
}

std::string list_fields(const schema& record) {
  return list_some(names_of(record.fields()), quote_if_needed);
}

}  // namespace interlane::detail
