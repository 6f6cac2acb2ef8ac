#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "interlane/record/leaf_type.hpp"

namespace interlane {

struct field;

namespace detail {
struct schema_access;
}

/// One value of a flattened record.
struct leaf {
  std::string name;  ///< Like `mass`, `pos.x` or `m[1][2]`.
  leaf_type type;
  std::size_t offset;  ///< From the start of the record, in the `aos` layout.
  std::size_t field;   ///< The index of the top-level field that holds it.
};

/// How a schema places the fields that give no offset, and how large the record is.
struct schema_options {
  bool packed = false;  ///< No padding, where C's rules would add some.
  std::optional<std::size_t> size = {};
  std::optional<std::size_t> alignment = {};
};

/// The run-time description of a record. Immutable, and cheap to copy.
class schema {
 public:
  /// Parses record text, such as `id:u16 pos:{x:f32 y:f32} m:f64[3][3]`.
  template <std::convertible_to<std::string_view> Text>
  schema(const Text& text) : schema(parse(text)) {}

  explicit schema(std::vector<field> fields, const schema_options& options = {});

  // There is no move, so that no schema is ever empty.
  schema(const schema&) = default;
  schema& operator=(const schema&) = default;

  /// The size of one record in the `aos` layout, padding included.
  std::size_t size() const noexcept;
  std::size_t alignment() const noexcept;

  /// The top-level fields in declaration order, each with its offset filled in.
  std::span<const field> fields() const noexcept;
  std::span<const leaf> leaves() const noexcept;

  /// The index of the leaf with this name, if there is one.
  std::optional<std::size_t> find_leaf(std::string_view name) const;

  /// Record text that parses back to an equal schema.
  const std::string& text() const noexcept;

  friend bool operator==(const schema& a, const schema& b) noexcept {
    return a.state_ == b.state_ || a.text() == b.text();
  }

 private:
  friend detail::schema_access;
  struct state;
  static schema parse(std::string_view text);

  std::shared_ptr<const state> state_;
};

/// A member of a record: a leaf or a nested record, or an array of either.
struct field {
  std::string name;
  std::variant<leaf_type, schema> element;
  std::vector<std::size_t> extents = {};  ///< `{3, 4}` for `[3][4]`; empty if it is no array.
  std::optional<std::size_t> offset = {};
};

/// The type as record text spells it: `f32`, `bytes12`.
std::string to_string(const leaf_type& type);

}  // namespace interlane
