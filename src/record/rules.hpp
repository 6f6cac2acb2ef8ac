#pragma once

// The limits on a record, and C's rules for laying one out.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "interlane/record/schema.hpp"

namespace interlane::detail {

/// As declared, at all levels of nesting together. An array counts once.
inline constexpr std::size_t max_fields = 65536;
inline constexpr std::size_t max_record_bytes = std::size_t{16} << 20;
inline constexpr std::size_t max_nesting = 32;
inline constexpr std::size_t max_leaf_name_bytes = 1024;
/// Each level of nesting keeps its own text.
inline constexpr std::size_t max_total_name_bytes = std::size_t{96} << 20;
inline constexpr std::size_t max_alignment = 4096;

void check_record_size(std::size_t size);
void check_alignment(std::size_t alignment, std::string_view owner);

std::size_t element_alignment(const field& member);
/// The largest alignment of any leaf in it.
std::size_t leaf_alignment(const field& member);
std::size_t leaves_in_element(const field& member);

/// Where a field that gives no offset goes, when the one before it ends at `cursor`.
std::size_t default_offset(const field& member, std::size_t cursor, bool packed);
std::size_t default_alignment(std::span<const field> fields, bool packed);
/// For these two, every field must have its offset.
bool has_default_offsets(std::span<const field> fields, bool packed);
std::size_t default_size(std::span<const field> fields, std::size_t alignment);

/// Whether a record is best described as packed: it is less aligned than C would have it.
bool is_packed(std::span<const field> fields, std::size_t alignment);

/// Whether some bytes between the leaves come from explicit offsets or sizes and not from the rules
/// for padding. Such holes may be someone else's fields.
bool has_holes(const schema& record);

/// The index of a top-level field, or an error that lists the fields that there are.
std::size_t field_index(const schema& record, std::string_view name);

/// The top-level names, shortened if there are many, for an error message.
std::string list_fields(const schema& record);

}  // namespace interlane::detail
