#pragma once

// All groups of a layout in one block of memory, placed as the run-time layouts place them.

#include <cstddef>
#include <cstdint>

#include "interlane/layout/aos.hpp"
#include "interlane/layout/soa.hpp"
#include "interlane/layout/tiles.hpp"

namespace interlane::detail {

template <class T, class Layout>
struct block_layout {
  using map = mapping<T, Layout>;

  static constexpr std::size_t leaf_alignment =
      alignof(T) < leaves_of<T>.alignment ? leaves_of<T>.alignment : alignof(T);
  static constexpr std::size_t alignment =
      leaf_alignment < group_alignment ? group_alignment : leaf_alignment;

  /// Few enough that no size overflows, whatever padding the tiles and the stagger add.
  static constexpr std::size_t max_records =
      (max_bytes / 2) / (leaves_of<T>.bytes + leaves_of<T>.count * leaf_alignment + sizeof(T));

  /// Hands out each group's offset in turn.
  struct offsets {
    std::size_t count;
    std::size_t next = 0;
    std::size_t end = 0;

    INTERLANE_HOST_DEVICE std::size_t take(std::size_t tile_stride) {
      const std::size_t start = next;
      const std::size_t bytes = divide_up(count, map::width) * tile_stride;
      end = start + bytes;
      if (count != 0) next += round_up(staggered_size(bytes), alignment);
      return start;
    }
  };

  INTERLANE_HOST_DEVICE static std::size_t size_bytes(std::size_t count) {
    require(count <= max_records, "these records would take more than 2^63 bytes");
    return unchecked_size_bytes(count);
  }

  INTERLANE_HOST_DEVICE static std::size_t unchecked_size_bytes(std::size_t count) {
    offsets groups{count};
    map::for_each_group(typename map::bases{},
                        [&](std::byte*, std::size_t tile_stride) { groups.take(tile_stride); });
    return groups.end;
  }

  INTERLANE_HOST_DEVICE static typename map::bases locate(std::byte* block, std::size_t count) {
    offsets groups{count};
    return map::locate([&](std::size_t tile_stride, std::size_t group_needs) {
      return aligned(block + groups.take(tile_stride), group_needs, count);
    });
  }

  INTERLANE_HOST_DEVICE static std::byte* aligned(std::byte* pointer, std::size_t needs,
                                                  std::size_t count) {
    require(pointer != nullptr || count == 0, "a pointer to records is null");
    require(
        reinterpret_cast<std::uintptr_t>(pointer) % needs == 0,
        "a pointer to records is not aligned for their leaves; a dynamic_view takes any alignment");
    return pointer;
  }
};

}  // namespace interlane::detail
