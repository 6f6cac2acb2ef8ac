#pragma once

// What the library sees of a dynamic_view.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/byte_box.hpp"
#include "interlane/layout/formula.hpp"
#include "interlane/view/arrangement.hpp"
#include "interlane/view/dynamic_view.hpp"
#include "layout/geometry.hpp"
#include "record/pieces.hpp"

struct CUstream_st;  // NOLINT(readability-identifier-naming): CUDA's own name

namespace interlane::detail {

/// The record that a view shows in place of the one that its memory holds.
struct shown_record {
  schema record;
  std::vector<piece> pieces;  ///< From the stored record, in the order of `record`.

  friend bool operator==(const shown_record& a, const shown_record& b) {
    return a.pieces == b.pieces && a.record == b.record;
  }
};

struct storage {
  shared_geometry shape;
  std::vector<std::byte*> bases;  ///< The first tile of each group.
  device where;
  CUstream_st* vector_stream = nullptr;  ///< Of the device_vector that holds the records.
  /// The unused lanes of the last tiles, where the buffer's owner needs them to be zero, and the
  /// number of records before them.
  std::optional<std::pair<byte_box, std::size_t>> zero_lanes = {};
  std::shared_ptr<const shown_record> shown = nullptr;  ///< Null unless values change.
  std::shared_ptr<const storage> stored = nullptr;      ///< If they do, the same without `shown`.
};

/// Records `first` onwards of some groups. It borrows from a storage, or from the like.
struct records {
  const geometry* shape;
  std::byte* const* bases;
  std::size_t first;

  records from(std::size_t skipped) const { return {shape, bases, first + skipped}; }

  /// How many records follow before a tile ends; without tiles, any number.
  std::size_t room_in_tile() const {
    return shape->width == 1 ? SIZE_MAX : shape->width - first % shape->width;
  }

  /// The tile of a group that holds record `i`.
  std::byte* tile(std::size_t group, std::size_t i) const {
    const std::size_t index = shape->width == 1 ? first + i : (first + i) / shape->width;
    return bases[group] + static_cast<std::ptrdiff_t>(index) * shape->groups[group].tile_stride;
  }

  /// The first byte that a leaf uses in the first record's tile.
  std::byte* first_byte(std::size_t group) const {
    return tile(group, 0) + shape->groups[group].begin;
  }
};

/// Where record `i` has the bytes of this size at a place.
inline std::byte* value_at(const records& side, const leaf_place& place, std::size_t size,
                           std::size_t i) {
  const std::ptrdiff_t tile_stride = side.shape->groups[place.group].tile_stride;
  return side.bases[place.group] + place.offset +
         lane_offset(side.first + i, side.shape->width, tile_stride, size);
}

/// Where record `i` has the leaf with this offset and size in the record.
std::byte* address_in(const records& all, std::size_t offset, std::size_t size, std::size_t i);

[[noreturn]] void refuse_changing_view();

struct view_access {
  /// A view of groups that start at `bases`, which need not lie in one block.
  static dynamic_view make(shared_geometry shape, std::vector<std::byte*> bases, std::size_t count,
                           device where = device::cpu, bool writable = true) {
    return make({std::move(shape), std::move(bases), where}, count, writable);
  }

  static dynamic_view make(storage held, std::size_t count, bool writable = true) {
    return {std::make_shared<const storage>(std::move(held)), 0, count, writable};
  }

  /// A view of one block, laid out for `count` records.
  static dynamic_view make_block(shared_geometry shape, std::byte* block, std::size_t count,
                                 device where = device::cpu, bool writable = true);

  /// The same memory as records of another schema, into which `pieces` lead from the view's.
  /// Converting into the result leaves the other leaves alone.
  static dynamic_view relabel(const dynamic_view& view, const schema& record,
                              std::span<const piece> pieces);

  /// The same for pieces that change values. `view` changes none.
  static dynamic_view show_as(const dynamic_view& view, const schema& record,
                              std::vector<piece> pieces);

  static dynamic_view read_only(const dynamic_view& view) noexcept {
    return {view.storage_, view.first_, view.count_, false};
  }

  static dynamic_view emptied(const dynamic_view& view) noexcept {
    return {view.storage_, 0, 0, view.writable_};
  }

  /// The memory of a view that may change values, as the record that it holds.
  static dynamic_view stored(const dynamic_view& view) noexcept {
    const auto& plain = view.storage_->stored;
    return {plain ? plain : view.storage_, view.first_, view.count_, view.writable_};
  }
  static const shared_geometry& stored_shape(const dynamic_view& view) noexcept {
    return view.storage_->shape;
  }
  static records stored_records(const dynamic_view& view) noexcept {
    return {view.storage_->shape.get(), view.storage_->bases.data(), view.first_};
  }
  static const std::shared_ptr<const shown_record>& shown(const dynamic_view& view) noexcept {
    return view.storage_->shown;
  }

  /// Like records_of(), it throws argument_error if the view changes values.
  static const shared_geometry& shape(const dynamic_view& view) {
    if (view.storage_->shown) refuse_changing_view();
    return view.storage_->shape;
  }
  static const shared_geometry& shape(const arrangement& records) { return records.shape_; }

  /// Null unless lanes that must be zero follow the view's last record.
  static const byte_box* zero_lanes_after(const dynamic_view& view) {
    const auto& lanes = view.storage_->zero_lanes;
    return lanes && lanes->second == view.first_ + view.count_ ? &lanes->first : nullptr;
  }

  static CUstream_st* vector_stream(const dynamic_view& view) {
    return view.storage_->vector_stream;
  }

  static records records_of(const dynamic_view& view) {
    return {shape(view).get(), view.storage_->bases.data(), view.first_};
  }
};

}  // namespace interlane::detail
