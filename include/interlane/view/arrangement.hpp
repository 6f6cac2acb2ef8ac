#pragma once

// Where records lie in memory: for a whole block, and for one field of a view.

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "interlane/base/device.hpp"
#include "interlane/layout/layout.hpp"
#include "interlane/record/schema.hpp"
#include "interlane/view/dynamic_view.hpp"

namespace interlane {

namespace detail {
struct geometry;
}

/// A schema in a layout, worked out once, to size and view many blocks of memory. Immutable, and
/// cheap to copy.
class arrangement {
 public:
  arrangement(const interlane::schema& record, const interlane::layout& layout);

  // There is no move, so that every arrangement has a schema.
  arrangement(const arrangement&) = default;
  arrangement& operator=(const arrangement&) = default;

  const interlane::schema& schema() const noexcept;
  const interlane::layout& layout() const noexcept;

  /// The records in a tile.
  std::size_t width() const noexcept;
  /// In how many separate places each record lies. The cost of a view or a plan grows with it.
  std::size_t run_count() const noexcept;

  /// The size of a block of `count` records.
  std::size_t size_bytes(std::size_t count) const;
  /// A block that starts at a multiple of this has every leaf aligned.
  std::size_t alignment() const;

  /// The block has at least `size_bytes(count)` bytes, which may be more than the values take.
  dynamic_view view(void* block, std::size_t count, device where = device::cpu) const;
  dynamic_view view(const void* block, std::size_t count, device where = device::cpu) const;

 private:
  friend struct detail::view_access;

  std::shared_ptr<const detail::geometry> shape_;
};

/// Where a field lies, in the terms of a kernel or an array library. Strides are in bytes. Record
/// `i` has the field's first element at `data + i / width * tile_stride + i % width * element
/// size`.
struct placement {
  std::byte* data;  ///< It must not be written through if the view is read-only.
  std::ptrdiff_t tile_stride;
  std::size_t width;  ///< 1 in a layout without tiles.
  std::vector<std::size_t> extents;
  std::vector<std::ptrdiff_t> axis_strides;  ///< For each extent.
};

/// Where a view has a field, or a part of one such as `pos.x` or `m[1]`. Gives nothing if no
/// strides describe it: for a nested record whose leaves lie apart, or whose padding may hold other
/// values, and for a slice that starts inside a tile. Throws unknown_field_error if there is no
/// such part.
std::optional<placement> locate(const dynamic_view& view, std::string_view name);

}  // namespace interlane
