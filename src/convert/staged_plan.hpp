#pragma once

// Runs a staging (staging.hpp): move, change, move, one chunk after another. Conversions use it to
// change values and to pass between two GPUs, gathers and scatters put a move by index in place of
// one of its moves, and files use it to convert on a GPU.

#include <cstddef>

#include "convert/converter.hpp"
#include "convert/staging.hpp"
#include "interlane/base/function_ref.hpp"

namespace interlane::detail {

class staged_plan {
 public:
  explicit staged_plan(const routing& routes);

  /// Between two places in host memory. Each thread has a chunk that stays in its core's cache.
  void run_on_host(const records& from, const records& to, std::size_t count,
                   unsigned thread_limit) const;

  /// Through a chunk on `middle`. A chunk on a GPU is on the current one, in the stream's order.
  void run(const dynamic_view& from, const dynamic_view& to, device middle,
           const convert_options& options) const;

  /// Moves the records from `first` on into a chunk, or out of it.
  using move = function_ref<void(std::size_t first, const dynamic_view& chunk)>;

  /// The same with the caller's own moves, along the routes of in() and out().
  void run(std::size_t count, device middle, cuda_stream stream, move fill, move drain) const;

  const converter& in() const { return in_; }
  const converter& out() const { return out_; }

 private:
  staging steps_;
  converter in_;
  converter out_;
  // A side whose values already lie in plain columns needs no move on the host.
  bool reads_columns_;
  bool writes_columns_;
};

}  // namespace interlane::detail
