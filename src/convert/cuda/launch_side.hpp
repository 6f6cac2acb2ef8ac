#pragma once

#include <cstddef>
#include <cstdint>

#include "convert/cuda/schedule.hpp"
#include "interlane/base/arithmetic.hpp"
#include "view/storage.hpp"

namespace interlane::detail::cuda {

/// The addresses of one side of a launch.
class launch_side {
 public:
  launch_side(const records& all, std::size_t count)
      : shape_(*all.shape),
        bases_(all.bases),
        first_tile_(static_cast<i64>(all.first / shape_.width)),
        first_lane_(static_cast<u32>(all.first % shape_.width)),
        tiles_(static_cast<i64>(divide_up(first_lane_ + count, shape_.width))) {}

  side tiles() const { return {divisor::of(static_cast<u32>(shape_.width)), first_lane_}; }
  std::size_t width() const { return shape_.width; }

  endpoint global(const leaf_place& place) const {
    const i64 stride = shape_.groups[place.group].tile_stride;
    return {
        reinterpret_cast<std::uintptr_t>(bases_[place.group]) + first_tile_ * stride + place.offset,
        stride};
  }

  /// The address and the strides, or-ed together: it is a multiple of a power of two only if every
  /// value from `at` on is aligned to that.
  u64 alignment(const endpoint& at, u32 lane_step) const {
    return at.address | at.stride | (shape_.width > 1 ? lane_step : 0);
  }

  /// The same for every vector of a column.
  u64 vector_alignment(const endpoint& at) const {
    if (shape_.width == 1) return at.address;
    return at.address | at.stride | (first_lane_ % 4 != 0 ? 1 : 0);
  }

  stage place_stage(const stage_plan& plan, u32 offset, u32 block_records, bool source) const {
    const group_geometry& group = shape_.groups[plan.group];
    const auto [tile, stride] = global({plan.group, 0});
    const u64 address = tile + plan.begin;
    const auto lead = static_cast<u32>(address % quad_bytes);
    const auto tiles = static_cast<u32>(block_records / shape_.width);
    // A misaligned load is rounded up to whole quads. The extra bytes must lie in the next block's
    // records, of which there may be only one.
    const bool plain =
        plan.excerpt_bytes == 0 && (lead == 0 || (source && group.end - plan.begin >= quad_bytes));
    return {address,
            stride,
            tile + group.begin,
            tile + (tiles_ - 1) * stride + group.end,
            offset + lead,
            plan.excerpt_bytes,
            plan.pitch,
            plan.quads_per_excerpt,
            plan.order,
            plain ? divide_up(lead + tiles * plan.pitch, quad_bytes) : 0,
            plan.has_padding && !source ? static_cast<u32>(plan.shared_bytes(tiles)) : 0};
  }

 private:
  const geometry& shape_;
  std::byte* const* bases_;
  i64 first_tile_;
  u32 first_lane_;
  i64 tiles_;
};

}  // namespace interlane::detail::cuda
