#pragma once

// A change of values as a short chain of kernels (change_kernels.hpp). A few packets at a time go
// down the chain, and between two kernels they stay in the first-level cache.

#include <array>
#include <cstddef>

#include "convert/cpu/change_kernels.hpp"

namespace interlane::detail::cpu {

/// The most packets that go down the chain together.
inline constexpr std::size_t stretch_packets = 16;

/// Numbers that follow each other, and if the change has nulls, a bool for each.
struct number_column {
  const std::byte* numbers;
  const std::byte* nulls = nullptr;
};

/// Each call returns false if the change is checked and a number does not fit. Where the change
/// puts bits, `to` gets just those bits.
class column_change {
 public:
  column_change(const value_change& change, const kernel_set& kernels);

  /// Changes one stretch of packets. Without offsets in `to`, it keeps no result.
  bool run(packet_list from, packet_list nulls, packet_list to, std::size_t count) const {
    if (fill_nulls_ != nullptr) return run_with_nulls(from, nulls, to, count);
    return run_chain(from, to, count);
  }

  /// How long a packet takes, as bytes that the cache could move meanwhile.
  std::size_t packet_cost() const { return packet_cost_; }

  /// Changes an array of any length. If `to` is null, it keeps no result.
  bool run(number_column from, std::byte* to, std::size_t count) const;

  /// The same with prefetches and non-temporal stores, for a long array. The caller finishes the
  /// streaming.
  bool stream(const std::byte* from, std::byte* to, std::size_t count) const;

 private:
  void add(change_kernel next) { chain_.at(length_++) = next; }
  void add_cast(const change_kernel_set& loops, scalar from, scalar to);
  bool prefer(change_kernel quicker);
  bool run_chain(packet_list from, packet_list to, std::size_t count) const {
    const bool all_fit = length_ == 1 && to.offsets ? chain_[0](from, to, count, change_)
                                                    : run_through_scratch(from, to, count);
    return all_fit || !is_checked_;
  }
  bool run_through_scratch(packet_list from, packet_list to, std::size_t count) const;
  bool run_with_nulls(packet_list from, packet_list nulls, packet_list to, std::size_t count) const;
  bool run_some(number_column from, std::byte* to, std::size_t count) const;

  value_change change_;
  const kernel_set* kernels_;
  bool is_checked_;
  change_kernel fill_nulls_ = nullptr;
  std::array<change_kernel, 8> chain_{};
  std::size_t length_ = 0;
  std::size_t packet_cost_ = 0;
};

/// Copies `bytes`, and reverses those of each number of `size` bytes. `to` may be `from`.
void reverse_numbers(std::size_t size, const std::byte* from, std::byte* to, std::size_t bytes);

}  // namespace interlane::detail::cpu
