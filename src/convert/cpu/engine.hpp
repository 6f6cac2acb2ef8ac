#pragma once

#include <cstddef>
#include <vector>

#include "base/lazy.hpp"
#include "convert/cpu/program.hpp"
#include "convert/cpu/tuning.hpp"
#include "convert/routes.hpp"
#include "view/storage.hpp"

namespace interlane::detail::cpu {

enum class stores {
  cached,    ///< For output that is small, or read again at once.
  streamed,  ///< Past the cache, which saves reading each line before it is overwritten.
};

stores stores_for(std::size_t bytes);

/// Converts between two geometries in host memory. Only the constructor can fail: a run that gets
/// no memory for its kernels copies value by value.
class engine {
 public:
  explicit engine(routing routes, const stream_tuning& tuning = processor_tuning());

  /// Chooses the threads, up to `thread_limit`, and the kind of stores from the size of the data.
  void run(const records& from, const records& to, std::size_t count, unsigned thread_limit) const;

  /// On the calling thread alone.
  void run_serial(const records& from, const records& to, std::size_t count, stores kind) const;

 private:
  struct merging {
    const kernel_set* kernels;  ///< Those whose vectors the steps are made for.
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
  stream_tuning tuning_;
  program program_;
  operand widest_ = {};  ///< The group with the longest records, for cached data's prefetches.
  std::vector<std::size_t> prefetched_groups_;
  bool is_plain_copy_;  ///< Every route is contiguous on both sides.
  std::size_t cached_block_;
  std::size_t streamed_block_;  ///< 0 if the destination cannot be streamed.
  std::size_t period_;          ///< 0 if merges are impossible, or no faster.
  lazy<merging> merging_;       ///< Small conversions would not repay planning it.
};

}  // namespace interlane::detail::cpu
