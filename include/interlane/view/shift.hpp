#pragma once

// Moves of many records in host memory, for vector.

#include <cstddef>
#include <cstring>

#include "interlane/view/view.hpp"

namespace interlane::detail {

/// Copies the first `count` records of one block to another, as whole tiles.
template <class Map>
void copy_groups(const typename Map::bases& from, const typename Map::bases& to,
                 std::size_t count) noexcept {
  if (count == 0) return;
  const std::byte* sources[Map::group_count];
  const std::byte** next = sources;
  Map::for_each_group(from, [&](const std::byte* start, std::size_t) { *next++ = start; });
  next = sources;
  Map::for_each_group(to, [&](std::byte* start, std::size_t tile_stride) {
    std::memcpy(start, *next++, divide_up(count, Map::width) * tile_stride);
  });
}

/// Like memmove, by record.
template <class T, class Layout>
void shift_records(const typename mapping<T, Layout>::bases& all, std::size_t from, std::size_t to,
                   std::size_t count) noexcept {
  using source = references<T, Layout>;
  constexpr std::size_t width = source::map::width;
  if (count == 0 || from == to) return;
  if constexpr (width == 1) {
    source::map::for_each_group(all, [&](std::byte* start, std::size_t stride) {
      std::memmove(start + to * stride, start + from * stride, count * stride);
    });
  } else {
    for (std::size_t done = 0; done < count; ++done) {
      const std::size_t i = to < from ? done : count - 1 - done;
      source::at(all, to + i) = source::at(all, from + i);
    }
  }
}

}  // namespace interlane::detail
