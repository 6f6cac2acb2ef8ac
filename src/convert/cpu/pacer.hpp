#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "convert/cpu/kernels.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cpu {

/// Spreads a block's prefetches and streamed writes evenly between its steps, where the steps
/// differ too much for each to take a line for each that it converts. The first block only counts.
class pacer {
 public:
  explicit pacer(const kernel_set& kernels) : kernels_(kernels) {}

  /// From now on, each block like those counted takes so many bytes from the queues of `work`.
  void start(memory_work& work, std::size_t prefetched, std::size_t written) {
    work_ = &work;
    prefetch_rate_ = divide_up(prefetched * (one / line_bytes), counted_);
    write_rate_ = divide_up(written * (one / line_bytes), counted_);
    step_bytes_ = most_burst_lines * one / std::max<std::size_t>(1, prefetch_rate_ + write_rate_);
  }
  void stop() { work_ = nullptr; }

  /// The most that a step should spend, if its caller can choose.
  std::size_t step_bytes() const { return step_bytes_; }

  /// Follows a step that took about as long as moving so many bytes in the cache.
  void spend(std::size_t bytes) {
    if (work_ == nullptr) {
      counted_ += bytes;
      return;
    }
    prefetches_ += bytes * prefetch_rate_;
    writes_ += bytes * write_rate_;
    if (prefetches_ + writes_ < least_burst_lines * one) return;
    kernels_.advance(*work_, prefetches_ / batch, writes_ / batch);
    prefetches_ %= batch;
    writes_ %= batch;
  }

 private:
  static constexpr std::size_t one = std::size_t{1} << 24;  ///< A line, in the members below.
  static constexpr std::size_t batch = batch_lines * one;
  // A short burst does not repay its call. A long one has more misses than a core can keep in
  // flight, so the arithmetic behind it waits.
  static constexpr std::size_t least_burst_lines = 16;
  static constexpr std::size_t most_burst_lines = 32;

  const kernel_set& kernels_;
  memory_work* work_ = nullptr;
  std::size_t counted_ = 1;
  std::size_t step_bytes_ = SIZE_MAX;
  std::size_t prefetch_rate_ = 0;
  std::size_t write_rate_ = 0;
  std::size_t prefetches_ = 0;
  std::size_t writes_ = 0;
};

}  // namespace interlane::detail::cpu
