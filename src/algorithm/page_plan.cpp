#include "algorithm/page_plan.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {
namespace {

constexpr std::uint32_t no_page = UINT32_MAX;
// Each cut costs the copy of a page.
constexpr std::size_t least_chain_pages = 32;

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

/// Goes through pass 1 without the data.
void place_pages(page_plan& plan, const block_side& from, const block_side& to, std::size_t count,
                 const page_sizes& sizes) {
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
    for (std::size_t i = 0; i < reads.size(); ++i) {
      const std::size_t passed = done / from.shape.width * from.shape.groups[i].tile_stride;
      const std::size_t end =
          done == count ? reads[i].end : (from.offsets[i] + passed) / sizes.page_bytes;
      for (std::size_t& page = reads[i].next; page < end; ++page) {
        if (--readers[page] == 0) free_pages.push_back(static_cast<std::uint32_t>(page));
      }
    }
    for (std::size_t i = 0; i < writes.size(); ++i) {
      const std::size_t end =
          divide_up(to.offsets[i] + to.shape.group_bytes(i, done), sizes.page_bytes);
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

void add_chain(page_chains& chains, std::span<const std::uint32_t> written, std::uint32_t last) {
  chains.pages.insert(chains.pages.end(), written.begin(), written.end());
  chains.pages.push_back(last);
  chains.starts.push_back(static_cast<std::uint32_t>(chains.pages.size()));
}

/// Cuts the permutation into chains that are short enough to share out.
void trace_chains(page_plan& plan, std::size_t window_pages) {
  std::vector<std::uint32_t> pending = plan.built_in;
  pending.resize(plan.block_pages + plan.spare_pages, no_page);
  std::vector<bool> is_full(pending.size());
  for (std::uint32_t page = 0; page < pending.size(); ++page) {
    if (pending[page] != no_page) is_full[pending[page]] = true;
    if (pending[page] == page) pending[page] = no_page;
  }
  // A chain of more than `longest` pages has fewer than two cuts for each `longest`.
  const std::size_t longest =
      window_pages == 0
          ? plan.block_pages
          : std::max(least_chain_pages, divide_up(2 * plan.block_pages, window_pages));
  plan.moves.pages.reserve(plan.block_pages + plan.block_pages / least_chain_pages);
  std::vector<std::uint32_t> path;
  const auto trace = [&](std::uint32_t page) {
    for (path.clear(); pending[page] != no_page; page = std::exchange(pending[page], no_page))
      path.push_back(page);
    for (std::span<const std::uint32_t> rest = path; !rest.empty();) {
      const auto part = rest.first(std::min(longest, rest.size()));
      rest = rest.subspan(part.size());
      std::uint32_t last = rest.empty() ? page : rest[0];
      if (!rest.empty() || (last == path[0] && part.size() < path.size())) {
        const auto slot = static_cast<std::uint32_t>(pending.size() + plan.saves.size());
        add_chain(plan.saves, {&slot, 1}, std::exchange(last, slot));
      }
      add_chain(plan.moves, part, last);
    }
  };
  for (std::uint32_t page = 0; page < plan.block_pages; ++page) {
    if (!is_full[page]) trace(page);
  }
  for (std::uint32_t page = 0; page < plan.block_pages; ++page) trace(page);
}

}  // namespace

page_plan::page_plan(const block_side& from, const block_side& to, std::size_t count,
                     const page_sizes& sizes)
    : block_pages(std::max(from.offsets.back(), to.offsets.back()) / sizes.page_bytes),
      built_in(block_pages + 1, no_page) {
  place_pages(*this, from, to, count, sizes);
  trace_chains(*this, sizes.window_bytes / sizes.page_bytes);
}

}  // namespace interlane::detail
