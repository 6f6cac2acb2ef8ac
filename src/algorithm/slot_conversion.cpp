#include "algorithm/slot_conversion.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "interlane/base/arithmetic.hpp"
#include "interlane/layout/formula.hpp"

namespace interlane::detail {

void convert_by_slots(const slot_plan& slots, const slot_sides& sides, std::size_t count,
                      std::byte* block, std::byte* scratch, const block_worker& worker,
                      page_sorter& sorter) {
  const bool joins = sides.joins;
  const block_side& whole = sides.whole;
  const block_side& split = sides.split;
  // Pass 2 knows a slot by its offset, in units of the groups' alignment.
  const page_space space{.block = block,
                         .spare = scratch,
                         .block_pages = divide_up(split.offsets.back(), group_alignment),
                         .page_bytes = slots.slot_bytes(),
                         .page_shift = static_cast<unsigned>(std::countr_zero(group_alignment)),
                         .aligned = reinterpret_cast<std::uintptr_t>(block) % aligning_tiles == 0};
  const std::vector<std::uint32_t> pages = slots.places(space.block_pages);
  const auto page_of = [&](std::uint32_t slot) { return pages[slot]; };
  chain_tracer chains(slots.sources(joins), slots.block_slots(), slots.saving_slots());
  const auto sort_slots = [&] {
    chains.trace();
    for (page_chains* list : {&chains.saves, &chains.moves})
      std::ranges::transform(list->pages, list->pages.begin(), page_of);
    sorter.sort(space, chains);
  };

  const std::vector<std::byte*> own_places = bases_in(block, split.offsets);
  std::vector<std::byte*> places(own_places.size());
  const auto convert = [&](const records& joined, const records& apart, std::size_t size) {
    joins ? worker.convert(apart, joined, size) : worker.convert(joined, apart, size);
  };
  const auto convert_step = [&](std::size_t step) {
    for (std::size_t i = 0; i < places.size(); ++i)
      places[i] = space.page(page_of(slots.slot_of(step, i)));
    convert({&whole.shape, &block, step * slots.step_records()}, {&split.shape, places.data(), 0},
            slots.step_records());
  };
  const std::size_t stepped = slots.steps() * slots.step_records();
  const std::size_t tail_bytes = whole.shape.group_bytes(0, count - stepped);
  std::byte* tail = block + whole.shape.group_bytes(0, stepped);
  std::byte* held = scratch + slots.tail_offset();
  const auto convert_tail = [&] {
    if (tail_bytes == 0) return;
    if (!joins) worker.copy(held, tail, tail_bytes, {});
    convert({&whole.shape, &held, 0}, {&split.shape, own_places.data(), stepped}, count - stepped);
    if (joins) worker.copy(tail, held, tail_bytes, {});
  };

  if (joins) {
    sort_slots();
    convert_tail();
    for (std::size_t step = slots.steps(); step-- > 0;) convert_step(step);
  } else {
    for (std::size_t step = 0; step < slots.steps(); ++step) convert_step(step);
    convert_tail();
    sort_slots();
  }
}

}  // namespace interlane::detail
