#pragma once

// The limits on a record, and C's rules for laying one out.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "interlane/record/schema.hpp"

namespace interlane::detail {

inline constexpr std::size_t max_leaves = 65536;
inline constexpr std::size_t max_record_bytes = std::size_t{16} << 20;
inline constexpr std::size_t max_nesting = 32;
inline constexpr std::size_t max_leaf_name_bytes = 1024;
/// Each level of nesting keeps the names of its own leaves.
inline constexpr std::size_t max_total_name_bytes = std::size_t{96} << 20;
inline constexpr std::size_t max_alignment = 4096;

std::size_t element_size(const field& member);
std::size_t element_alignment(const field& member);
std::size_t element_count(const field& member);
inline std::size_t field_size(const field& member) {
  return element_size(member) * element_count(member);
}

/// Where a field that gives no offset goes, when the one before it ends at `cursor`.
std::size_t default_offset(const field& member, std::size_t cursor, bool packed);
std::size_t default_alignment(std::span<const field> fields, bool packed);
/// Every field must have its offset.
std::size_t default_size(std::span<const field> fields, std::size_t alignment);

/// Whether a record is best described as packed: it is less aligned than C would have it.
bool is_packed(std::span<const field> fields, std::size_t alignment);

/// Whether some bytes between the leaves come from explicit offsets or sizes and not from the rules
/// for padding. Such holes may be someone else's fields.
bool has_holes(const schema& record);

/// The leaves of the nested record or array with this name, like `pos` or `m[1]`, in their order.
std::vector<std::size_t> leaves_inside(const schema& record, std::string_view name);

/// The index of the top-level field with this name, if there is one.
std::optional<std::size_t> find_field(const schema& record, std::string_view name);

/// The same, or an error that lists the fields that there are.
std::size_t field_index(const schema& record, std::string_view name);

/// A record of these top-level fields, in this order, without holes, and packed if `record` is.
schema select_fields(const schema& record, const std::vector<std::string>& names);

/// The top-level names, shortened if there are many, for an error message.
std::string list_fields(const schema& record);

}  // namespace interlane::detail
