#include "algorithm/page_plan.hpp"

#include <algorithm>
#include <bit>

#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {
namespace {

/// The pages of a group that pass 1 has not yet come to.
struct page_cursor {
  std::size_t next;
  std::size_t end;
};

std::vector<page_cursor> cursors_for(const block_side& side, std::size_t count,
                                     std::size_t page_bytes) {
  std::vector<page_cursor> cursors(side.shape.groups.size());
  for (std::size_t i = 0; i < cursors.size(); ++i) {
    cursors[i] = {side.offsets[i] / page_bytes,
                  divide_up(side.offsets[i] + side.shape.group_bytes(i, count), page_bytes)};
  }
  return cursors;
}

/// Simulates pass 1, to choose the page in which each page of the result is built.
void place_pages(page_plan& plan, const block_side& from, const block_side& to, std::size_t count,
                 const page_sizes& sizes) {
  const int page_shift = std::countr_zero(sizes.page_bytes);
  std::vector<page_cursor> reads = cursors_for(from, count, sizes.page_bytes);
  std::vector<page_cursor> writes = cursors_for(to, count, sizes.page_bytes);
  std::vector<std::uint16_t> readers(plan.block_pages + 1);
  for (const auto [first, end] : reads) {
    for (std::size_t page = first; page < end; ++page) ++readers[page];
  }
  // The page that was read last is written first, while it is still in the cache.
  std::vector<std::uint32_t> free_pages;
  for (std::uint32_t page = 0; page < plan.block_pages; ++page) {
    if (readers[page] == 0) free_pages.push_back(page);
  }
  ++readers.back();
  plan.built_in.back() = static_cast<std::uint32_t>(plan.block_pages);

  for (std::size_t done = 0; done < count;) {
    done = std::min(count, done + sizes.step_records);
    const std::size_t tiles_read = done / from.shape.width;
    const std::size_t tiles_written = divide_up(done, to.shape.width);
    for (std::size_t i = 0; i < reads.size(); ++i) {
      const std::size_t passed = tiles_read * from.shape.groups[i].tile_stride;
      const std::size_t end =
          done == count ? reads[i].end : (from.offsets[i] + passed) >> page_shift;
      for (std::size_t& page = reads[i].next; page < end; ++page) {
        if (--readers[page] == 0) free_pages.push_back(static_cast<std::uint32_t>(page));
      }
    }
    for (std::size_t i = 0; i < writes.size(); ++i) {
      const std::size_t reached = tiles_written * to.shape.groups[i].tile_stride;
      const std::size_t end = ((to.offsets[i] + reached - 1) >> page_shift) + 1;
      for (std::size_t& page = writes[i].next; page < end; ++page) {
        if (plan.built_in[page] != no_page) continue;
        if (free_pages.empty())
          free_pages.push_back(static_cast<std::uint32_t>(plan.block_pages + plan.spare_pages++));
        plan.built_in[page] = free_pages.back();
        free_pages.pop_back();
      }
    }
  }
}

}  // namespace

page_plan::page_plan(const block_side& from, const block_side& to, std::size_t count,
                     const page_sizes& sizes)
    : block_pages(std::max(from.offsets.back(), to.offsets.back()) / sizes.page_bytes),
      built_in(block_pages + 1, no_page) {
  place_pages(*this, from, to, count, sizes);
}

}  // namespace interlane::detail
