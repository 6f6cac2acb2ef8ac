#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/io/file.hpp"
#include "io/contents.hpp"
#include "io/format_traits.hpp"
#include "record/pieces.hpp"

namespace interlane::detail {

struct ply_property {
  std::string name;
  scalar type;
  std::optional<scalar> length_type = {};  ///< Only a list has one.

  friend bool operator==(const ply_property&, const ply_property&) = default;
};

struct ply_element {
  std::string name;
  std::size_t count = 0;
  std::vector<ply_property> properties = {};

  friend bool operator==(const ply_element&, const ply_element&) = default;
};

struct ply_header {
  ply_encoding encoding = ply_encoding::binary_little_endian;
  std::vector<ply_element> elements = {};
  std::vector<std::string> comments = {};  ///< Whole `comment` and `obj_info` lines.
  std::string_view newline = "\n";
  std::size_t size = 0;  ///< In bytes, up to the body.
  std::size_t lines = 0;
  /// The numbers of the lines that are taken as comments, though they lack the word.
  std::vector<std::size_t> unmarked_comments = {};
};

/// Parses the header at the start of `text`. Gives nothing if it runs past the text's end and
/// `more_follows`. Throws argument_error, naming the line.
std::optional<ply_header> parse_ply_header(std::string_view text, bool more_follows);

std::string print_ply_header(const ply_header& header);

/// The header of the PLY that the data came from, if it did.
std::optional<ply_header> kept_ply_header(const contents& data);

std::string_view ply_encoding_name(ply_encoding encoding);
std::optional<ply_encoding> ply_encoding_named(std::string_view name);

/// Empty for a type that PLY lacks.
std::string ply_type_name(scalar type);

/// The properties that are not lists, as they lie in a binary file, in its byte order.
std::optional<schema> ply_record(const ply_element& element, ply_encoding encoding);

/// The size to give reverse_numbers() for a list's values, on their way into a file or out of it.
inline std::size_t ply_reversed_size(ply_encoding encoding, std::size_t size) {
  return encoding == ply_encoding::binary_big_endian ? size : 1;
}

/// The place in a list's length, in bits, of byte `i` of the `size` that hold it.
inline std::size_t ply_length_shift(ply_encoding encoding, std::size_t size, std::size_t i) {
  return 8 * (encoding == ply_encoding::binary_big_endian ? size - 1 - i : i);
}

/// A list, or neighbouring properties of one type: the unit in which a record is read and written.
struct ply_run {
  const ply_property* first;
  std::size_t count;  ///< Of properties.
  std::size_t size;   ///< Of one value.
  std::size_t place;  ///< The offset in ply_record(), or the index among the element's lists.
};

std::vector<ply_run> ply_runs(const ply_element& element);

/// Calls `action` with a zero of the C++ type for one of PLY's types.
template <class Action>
decltype(auto) with_ply_type(scalar type, const Action& action) {
  switch (type) {
    case scalar::i8: return action(std::int8_t{});
    case scalar::u8: return action(std::uint8_t{});
    case scalar::i16: return action(std::int16_t{});
    case scalar::u16: return action(std::uint16_t{});
    case scalar::i32: return action(std::int32_t{});
    case scalar::u32: return action(std::uint32_t{});
    case scalar::i64: return action(std::int64_t{});
    case scalar::u64: return action(std::uint64_t{});
    case scalar::f32: return action(float{});
    default: return action(double{});
  }
}

std::unique_ptr<source> ply_source(const input_file& file, const load_options& options,
                                   reading way);

}  // namespace interlane::detail
