#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "algorithm/page_plan.hpp"

namespace interlane::detail {

/// In each chain, every page but the last gets the bytes that the next one had. A chain that ends
/// with its first page is a cycle. No chain writes what another reads.
struct page_chains {
  std::vector<std::uint32_t> pages;
  std::vector<std::uint32_t> starts = {0};  ///< Of each chain in `pages`, then the end.

  std::size_t size() const { return starts.size() - 1; }
};

/// Pass 2 of a conversion in place: its permutation, cut into chains that are short enough to share
/// out. Only the constructor allocates, so the tracing can wait until a GPU is busy with pass 1.
class chain_tracer {
 public:
  /// `sources` has for each page the one whose bytes it gets, or no_page, and `moved` of them have
  /// one. After these pages come `saving_pages` that it may overwrite.
  chain_tracer(std::vector<std::uint32_t> sources, std::size_t moved, std::size_t saving_pages);

  /// The most numbers that the two lists hold together.
  static std::size_t most_words(std::size_t moved, std::size_t saving_pages);

  void trace();

  /// These run first. Each cuts a long chain, by saving one of its pages.
  page_chains saves;
  page_chains moves;

 private:
  void trace_from(std::uint32_t page);

  std::size_t longest_;
  std::vector<std::uint32_t> pending_;  ///< Where each page's bytes are yet to come from.
  std::vector<char> is_full_;
  std::vector<std::uint32_t> path_;
};

}  // namespace interlane::detail
