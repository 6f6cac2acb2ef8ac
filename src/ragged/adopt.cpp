#include "ragged/adopt.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"

namespace interlane::detail {
namespace {

void adopt_order(packed_state& state, std::span<const std::int64_t> order) {
  if (state.window == 0 ||
      state.window >
          std::min<std::size_t>(std::max<std::size_t>(state.count, 1), std::size_t{1} << 31)) {
    fail("the sort window is {}, which does not fit {} records", state.window, state.count);
  }
  std::vector<bool> seen(state.count);
  for (std::size_t slot = 0; slot < state.count; ++slot) {
    const auto index = static_cast<std::size_t>(order[slot]);
    if (index >= state.count || index / state.window != slot / state.window || seen[index]) {
      fail("slot {} claims record {}, which is outside its sort window or in another slot too",
           slot, order[slot]);
    }
    seen[index] = true;
    if (state.window == 1) continue;
    state.to_index.data<std::int32_t>()[slot] = static_cast<std::int32_t>(index - slot);
    state.to_slot.data<std::int32_t>()[index] = static_cast<std::int32_t>(slot - index);
  }
}

/// Checks a tile that starts at `start`, adds its lists to their totals, and returns its end.
std::size_t adopt_tile(packed_state& state, std::size_t tile, std::size_t start) {
  const tile_shape& shape = state.shape;
  const std::int64_t* sections = state.sections.data<std::int64_t>() + tile * shape.sections();
  std::size_t end = start;
  const auto add_section = [&](std::size_t section, std::size_t rows) {
    if (static_cast<std::size_t>(sections[section]) != end) {
      fail("section {} of tile {} starts at byte {}, but the lengths before it end at {}", section,
           tile, sections[section], end);
    }
    if (rows > (state.tiles.size() - end) / shape.row_bytes()) {
      fail("tile {} runs past the {} bytes of the tiles", tile, state.tiles.size());
    }
    end += rows * shape.row_bytes();
  };
  add_section(0, shape.head_rows());
  const auto* lengths =
      state.tiles.data<packed_word>() + start / word_bytes + shape.field_rows() * shape.lanes;
  const std::size_t used = std::min<std::size_t>(shape.lanes, state.count - tile * shape.lanes);
  for (std::size_t k = 0; k < shape.lists; ++k, lengths += shape.lanes) {
    list_info& list = state.lists[k];
    const std::size_t longest = *std::max_element(lengths, lengths + used);
    add_section(1 + k, list_words(longest, list.type.size));
    for (std::size_t l = 0; l < used; ++l) list.values += lengths[l];
    list.longest = std::max(list.longest, longest);
  }
  return end + tile_shape::filler_after(end);
}

}  // namespace

dynamic_packed adopt(packed_state state, std::span<const std::int64_t> order) {
  adopt_order(state, order);
  const std::size_t bytes = state.tiles.size();
  if (bytes % tile_alignment != 0)
    fail("the tiles take {} bytes, which is no multiple of 128", bytes);
  std::size_t end = 0;
  for (std::size_t tile = 0; tile < state.shape.tiles_for(state.count); ++tile)
    end = adopt_tile(state, tile, end);
  const std::int64_t last = state.sections.data<std::int64_t>()[state.section_count()];
  if (end != bytes || static_cast<std::size_t>(last) != bytes) {
    fail("the tiles take {} bytes, but their lengths end at {} and their sections at {}", bytes,
         end, last);
  }
  return share(std::move(state));
}

}  // namespace interlane::detail
