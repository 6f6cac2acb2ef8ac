#include "record/rules.hpp"

#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/scanner.hpp"
#include "interlane/base/arithmetic.hpp"
#include "record/schema_state.hpp"

namespace interlane::detail {

void check_record_size(std::size_t size) {
  if (size > max_record_bytes) fail("a record takes at most 16 MiB, and this one is larger");
}

void check_alignment(std::size_t alignment, std::string_view owner) {
  if (!std::has_single_bit(alignment) || alignment > max_alignment) {
    fail("the alignment of {} is {}; it must be a power of two up to {}", owner, alignment,
         max_alignment);
  }
}

std::size_t element_alignment(const field& member) {
  const auto* nested = std::get_if<schema>(&member.element);
  return nested ? nested->alignment() : std::get<leaf_type>(member.element).alignment;
}

std::size_t leaf_alignment(const field& member) {
  const auto* nested = std::get_if<schema>(&member.element);
  return nested ? state_of(*nested).leaf_alignment : element_alignment(member);
}

std::size_t leaves_in_element(const field& member) {
  const auto* nested = std::get_if<schema>(&member.element);
  return nested ? nested->leaf_count() : 1;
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

bool has_default_offsets(std::span<const field> fields, bool packed) {
  std::size_t cursor = 0;
  for (const field& member : fields) {
    if (*member.offset != default_offset(member, cursor, packed)) return false;
    cursor = *member.offset + member.size();
  }
  return true;
}

std::size_t default_size(std::span<const field> fields, std::size_t alignment) {
  std::size_t end = 0;
  for (const field& member : fields) end = std::max(end, *member.offset + member.size());
  return round_up(end, alignment);
}

bool is_packed(std::span<const field> fields, std::size_t alignment) {
  return alignment < default_alignment(fields, false);
}

bool has_holes(const schema& record) { return state_of(record).has_holes; }

std::size_t field_index(const schema& record, std::string_view name) {
  if (const auto found = record.find_field(name)) return *found;
  fail("there is no top-level field {}; the fields are {}", quote(name), list_fields(record));
}

std::string list_fields(const schema& record) {
  return list_some(names_of(record.fields()), quote_if_needed);
}

}  // namespace interlane::detail
