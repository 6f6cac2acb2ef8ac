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
struct part;

namespace detail {
struct schema_access;
}

/// The most leaves that schema::leaves() lists, and that a layout which splits arrays can hold.
inline constexpr std::size_t max_leaves = 65536;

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

/// The run-time description of a record. Immutable, and cheap to copy. An array costs it no more
/// than one value does, until leaves() is called.
class schema {
 public:
  /// Parses record text, such as `id:u16 pos:{x:f32 y:f32} m:f64[3][3]`.
  template <std::convertible_to<std::string_view> Text>
  schema(const Text& text) : schema(parse(text)) {}

  explicit schema(std::vector<field> fields, const schema_options& options = {});

  /// A record of `size` bytes whose fields all give their offsets, as in a file or a NumPy dtype.
  /// Its alignment is C's if C's rules lead to these offsets and this size, or else it is packed.
  static schema as_placed(std::vector<field> fields, std::size_t size);

  /// These fields with nothing between them.
  static schema dense(std::vector<field> fields);

  // There is no move, so that no schema is ever empty.
  schema(const schema&) = default;
  schema& operator=(const schema&) = default;

  /// The size of one record in the `aos` layout, padding included.
  std::size_t size() const noexcept;
  std::size_t alignment() const noexcept;
  /// The size without padding.
  std::size_t value_bytes() const noexcept;

  /// The top-level fields in declaration order, each with its offset filled in.
  std::span<const field> fields() const noexcept;
  /// The index of the top-level field with this name, if there is one.
  std::optional<std::size_t> find_field(std::string_view name) const;

  /// A field, or a part of one such as `pos.x`, `m[1]` or `corners.x`.
  std::optional<part> find(std::string_view name) const;

  std::size_t leaf_count() const noexcept;
  /// Lists them on the first call. Throws argument_error if there are more than max_leaves.
  std::span<const leaf> leaves() const;
  /// One leaf, of however many.
  leaf leaf_at(std::size_t index) const;
  /// The index of the leaf with this name, if there is one.
  std::optional<std::size_t> find_leaf(std::string_view name) const;

  /// Whether every number is in this machine's byte order.
  bool is_native() const noexcept;
  /// The same record in this machine's byte order.
  schema native() const;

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

  std::size_t element_size() const;
  /// The product of the extents.
  std::size_t element_count() const;
  std::size_t size() const { return element_size() * element_count(); }
};

/// What a name stands for in a record: one element, or an array of them. In `corners:{x:f32
/// y:f32}[4]`, the part `corners.x` has the extent 4 and the stride 8.
struct part : field {
  std::vector<std::size_t> strides = {};  ///< In bytes, for each extent. `offset` is the first's.
  std::size_t first_leaf = 0;
};

/// What follows a field's name and colon in record text, such as `f32[3]`.
std::string type_text(const field& member);

}  // namespace interlane
