#pragma once

// The CPU's conversion engine. Converting between whole records and columns is a transposition: a
// SIMD kernel loads 16 bytes from each of several records, shuffles them, and stores one vector for
// each leaf. The constructor compiles the routes into a list of such steps and of plain copies
// (program.hpp). A call runs the whole list on one block of records after another, so that later
// steps find the block in the cache.
//
//   run      Consecutive records that cross no tile's end, so each leaf is a plain strided array.
//   block    One or more runs of equal length, which every step takes in one kernel call.
//   segment  The 16 bytes of each record that one step transposes (simd/segments.hpp).
//   row      One record's segment. Short records are "folded": two or four share a row.
//   slot     A leaf's place in a shuffled row: 8 bytes ("wide") or 4 ("narrow").
//   gather   From records to columns. A scatter is the reverse.
//   line     A cache line.
//
// Large outputs are written with non-temporal stores (streaming.hpp). Tiles that are narrow or do
// not line up have paths of their own (merging.hpp, retiling.hpp), as do records whose size causes
// cache conflicts (panels.hpp).

#include <cstddef>
#include <vector>

#include "base/lazy.hpp"
#include "convert/cpu/calls.hpp"
#include "convert/cpu/tuning.hpp"
#include "convert/routes.hpp"
#include "view/storage.hpp"

namespace interlane::detail::cpu {

enum class stores {
  cached,    ///< For output that is small, or read again at once.
  streamed,  ///< Non-temporal, which saves reading each line before it is overwritten.
};

/// For output of this size, which may be a part of `whole_bytes`.
stores stores_for(std::size_t bytes, std::size_t whole_bytes = 0);

/// How many records come before both sides start a tile, or SIZE_MAX if they never do.
std::size_t records_to_common_tile(const records& from, const records& to);

/// Moves bytes between two geometries in host memory; changer.hpp changes values. Only the
/// constructor can fail: a call that cannot allocate what its kernels need copies value by value
/// instead.
class engine {
 public:
  explicit engine(routing routes, const block_sizes& sizes = block_sizes());

  /// Chooses the threads, up to `thread_limit`, and the kind of stores from the size of the data,
  /// or of the `whole_count` records that it is a part of.
  void run(const records& from, const records& to, std::size_t count, unsigned thread_limit,
           std::size_t whole_count = 0) const;

  /// On the calling thread alone.
  void run_serial(const records& from, const records& to, std::size_t count, stores kind) const;

  /// For a caller that runs one block of `count` records after another, each of whole tiles. They
  /// all have the same memory on the side `reused`, and may touch a segment past their last record.
  block bind(const kernel_set& kernels, call_list& calls, const records& from, const records& to,
             std::size_t count, owner reused) const;
  std::size_t most_bound_records() const { return program_.most_records; }

 private:
  struct merging {
    const kernel_set* kernels;  ///< The SIMD target that the steps were planned for.
    step_list steps;
  };

  /// Converts whole periods, and the records before the first. Returns how many records that was.
  std::size_t run_merges(const kernel_set& kernels, const records& from, const records& to,
                         std::size_t count, stores kind) const;
  void run_kernels(const records& from, const records& to, std::size_t count, stores kind) const;
  /// With `exact`, no byte outside these records is touched.
  void run_cached(const kernel_set& kernels, const records& from, const records& to,
                  std::size_t count, bool exact) const;
  const step_list& steps(const kernel_set& kernels, std::size_t run_length) const;

  routing routes_;
  block_sizes sizes_;
  program program_;
  /// The untiled group with the longest records, which run_cached() prefetches a block ahead.
  operand widest_ = {};
  std::vector<std::size_t> prefetched_groups_;
  bool is_plain_copy_;  ///< Every route is contiguous on both sides.
  std::size_t cached_block_;
  std::size_t streamed_block_;  ///< 0 if the destination cannot be streamed.
  std::size_t period_;          ///< 0 if merges are impossible, or no faster.
  /// Counted atomically, until the calls so far would have repaid `merging_`.
  mutable std::size_t periods_met_ = 0;
  lazy<merging> merging_;
};

}  // namespace interlane::detail::cpu
