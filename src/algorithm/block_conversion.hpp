#pragma once

// Conversion in place, with scratch memory for a small fraction of the records. Each step converts
// some records into a bounce buffer, with the ordinary engine, and then copies them back over bytes
// that have already been read. There are two ways to find room for them:
//
//   sliding  With one group on each side, a step's records go straight to their final place. The
//            steps run from the front if records shrink, and from the back if they grow.
//   paging   With more groups, that place may hold records that are still unread. The bytes go to
//            any page that is free, and a second pass sorts the pages (page_plan.hpp).
//
// A GPU, or dozens of threads, would need a bounce buffer too large for a cache. Between one group
// and several they mostly do without it (slot_plan.hpp).
//
// The block is the memory that holds the records before and after. A page is a power-of-two piece
// of it, unrelated to the system's pages. A block_worker does the copying, on the CPU or a GPU.

#include <cstddef>
#include <optional>

#include "algorithm/block_worker.hpp"
#include "algorithm/page_plan.hpp"
#include "algorithm/slot_plan.hpp"

namespace interlane::detail {

class page_sorter;

/// What a conversion in place may borrow for records of this size.
std::size_t scratch_allowance(std::size_t bytes);

/// A conversion in place, worked out before anything is allocated or written.
class block_conversion {
 public:
  block_conversion(block_side from, block_side to, std::size_t count, const block_worker& worker,
                   std::size_t allowance);

  /// All that run() borrows, its tables included.
  std::size_t scratch_bytes() const;

  bool uses_slots() const { return slots_.has_value(); }

  void run(std::byte* block, device where, cuda_stream stream) const;

 private:
  void slide(std::byte* block, std::byte* bounce) const;
  void go_by_pages(std::byte* block, std::byte* scratch, device where, page_sorter& sorter) const;
  std::size_t data_bytes() const;
  std::size_t table_bytes() const;

  block_side from_;
  block_side to_;
  std::size_t count_;
  const block_worker& worker_;
  page_sizes sizes_ = {};
  // With neither, the records slide.
  std::optional<page_plan> pages_;
  std::optional<slot_plan> slots_;
};

}  // namespace interlane::detail
