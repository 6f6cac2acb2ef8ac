#pragma once

#include <cstddef>
#include <optional>

#include "algorithm/block_worker.hpp"
#include "algorithm/page_plan.hpp"

namespace interlane::detail {

/// What a conversion in place may borrow for records of this size.
std::size_t scratch_allowance(std::size_t bytes);

/// A conversion in place, worked out before anything is allocated or written.
class block_conversion {
 public:
  block_conversion(block_side from, block_side to, std::size_t count, const block_worker& worker,
                   std::size_t allowance);

  /// All that run() borrows, its tables included.
  std::size_t scratch_bytes() const;

  void run(std::byte* block, device where, cuda_stream stream) const;

 private:
  void slide(std::byte* block, std::byte* bounce) const;
  void go_by_pages(std::byte* block, std::byte* scratch, device where, cuda_stream stream) const;
  std::size_t data_bytes() const;
  std::size_t table_bytes() const;

  block_side from_;
  block_side to_;
  std::size_t count_;
  const block_worker& worker_;
  page_sizes sizes_ = {};
  std::optional<page_plan> pages_;  ///< Nothing if the records can slide.
};

}  // namespace interlane::detail
