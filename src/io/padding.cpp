#include "io/padding.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

namespace interlane::detail {
namespace {

/// Sets the bits of a record's values, and leaves its padding alone.
void mark_values(const schema& record, std::byte* start) {
  for (const field& member : record.fields()) {
    std::byte* array = start + *member.offset;
    const std::size_t size = member.size();
    const auto* nested = std::get_if<schema>(&member.element);
    if (!nested) {
      std::memset(array, 0xFF, size);
      continue;
    }
    mark_values(*nested, array);
    for (std::size_t done = nested->size(); done < size; done *= 2)
      std::memcpy(array + done, array, std::min(done, size - done));
  }
}

}  // namespace

tile_padding::tile_padding(const geometry& shape, std::size_t lanes) : shape_(shape) {
  std::vector<gap> used;
  used.reserve(shape.runs.size() + shape.groups.size());
  std::size_t run_bytes = 0;
  for (const leaf_run& run : shape.runs) {
    used.push_back({run.place, lanes * run.size});
    run_bytes += run.size;
  }
  for (std::size_t group = 0; group < shape.groups.size(); ++group)
    used.push_back({{group, static_cast<std::size_t>(shape.groups[group].tile_stride)}, 0});
  std::ranges::sort(used, {}, &gap::start);

  leaf_place cursor;
  for (const auto& [start, size] : used) {
    if (start.group != cursor.group) cursor = {start.group, 0};
    if (start.offset > cursor.offset) gaps_.push_back({cursor, start.offset - cursor.offset});
    cursor.offset = start.offset + size;
  }

  if (run_bytes == shape.record.value_bytes()) return;
  mask_.resize(shape.record.size());
  mark_values(shape.record, mask_.data());
  for (const leaf_run& run : shape.runs) {
    if (std::memchr(mask_.data() + run.offset, 0, run.size)) padded_runs_.push_back(run);
  }
}

void tile_padding::clear(std::span<std::byte* const> groups, std::size_t first_tile,
                         std::size_t tiles) const {
  const auto for_each_tile = [&](leaf_place place, const auto& change) {
    const auto stride = static_cast<std::size_t>(shape_.groups[place.group].tile_stride);
    std::byte* start = groups[place.group] + place.offset;
    for (std::size_t tile = first_tile; tile < first_tile + tiles; ++tile)
      change(start + tile * stride);
  };
  for (const gap& unused : gaps_)
    for_each_tile(unused.start, [size = unused.size](std::byte* at) { std::memset(at, 0, size); });
  for (const leaf_run& run : padded_runs_) {
    for_each_tile(run.place, [&](std::byte* at) {
      std::transform(at, at + run.size, mask_.data() + run.offset, at, std::bit_and<>());
    });
  }
}

}  // namespace interlane::detail
