#include "algorithm/chain_tracer.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {
namespace {

// Each cut costs the copy of a page.
constexpr std::size_t least_chain_pages = 32;

/// The length at which chains are cut. Each cut saves a page, and a chain of n
/// pages has fewer than 2n / length cuts, so at this length all the saved pages fit.
std::size_t longest_chain(std::size_t pages, std::size_t saving_pages) {
  return std::max(least_chain_pages,
                  saving_pages == 0 ? pages : divide_up(2 * pages, saving_pages));
}

void reserve_chains(page_chains& chains, std::size_t written_pages) {
  chains.pages.reserve(2 * written_pages);
  chains.starts.reserve(written_pages + 1);
}

void add_chain(page_chains& chains, std::span<const std::uint32_t> written, std::uint32_t last) {
  chains.pages.insert(chains.pages.end(), written.begin(), written.end());
  chains.pages.push_back(last);
  chains.starts.push_back(static_cast<std::uint32_t>(chains.pages.size()));
}

}  // namespace

chain_tracer::chain_tracer(std::vector<std::uint32_t> sources, std::size_t moved,
                           std::size_t saving_pages)
    : longest_(longest_chain(moved, saving_pages)),
      pending_(std::move(sources)),
      is_full_(pending_.size()) {
  path_.reserve(moved);
  reserve_chains(saves, saving_pages);
  reserve_chains(moves, moved);
}

std::size_t chain_tracer::most_words(std::size_t moved, std::size_t saving_pages) {
  return 3 * (moved + saving_pages) + 2;
}

void chain_tracer::trace() {
  for (std::uint32_t page = 0; page < pending_.size(); ++page) {
    if (pending_[page] != no_page) is_full_[pending_[page]] = 1;
    if (pending_[page] == page) pending_[page] = no_page;
  }
  // First the open chains, each of which starts at a free page. The pages left after that form
  // cycles.
  for (const int full : {0, 1}) {
    for (std::uint32_t page = 0; page < pending_.size(); ++page) {
      if (is_full_[page] == full && pending_[page] != no_page) trace_from(page);
    }
  }
}

void chain_tracer::trace_from(std::uint32_t page) {
  for (path_.clear(); pending_[page] != no_page; page = std::exchange(pending_[page], no_page))
    path_.push_back(page);
  for (std::span<const std::uint32_t> rest = path_; !rest.empty();) {
    const auto part = rest.first(std::min(longest_, rest.size()));
    rest = rest.subspan(part.size());
    std::uint32_t last = rest.empty() ? page : rest[0];
    if (!rest.empty() || (last == path_[0] && part.size() < path_.size())) {
      const auto slot = static_cast<std::uint32_t>(pending_.size() + saves.size());
      add_chain(saves, {&slot, 1}, std::exchange(last, slot));
    }
    add_chain(moves, part, last);
  }
}

}  // namespace interlane::detail
