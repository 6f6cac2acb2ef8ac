#pragma once

// Runs a staging (staging.hpp), one chunk after another. Conversions use it to pass between two
// GPUs, gathers and scatters put a move by index in place of one of its halves, and files use it to
// convert on a GPU.

#include <cstddef>

#include "convert/converter.hpp"
#include "convert/staging.hpp"
#include "interlane/base/function_ref.hpp"

namespace interlane::detail {

class staged_plan {
 public:
  explicit staged_plan(const routing& routes, changes_at where = changes_at::out);

  /// Through a chunk on `middle`. A chunk on a GPU is on the current one, in the stream's order.
  /// Returns false, perhaps half done, if a value does not fit.
  bool run(const dynamic_view& from, const dynamic_view& to, device middle,
           const convert_options& options) const;

  /// Calls `use` with a chunk for each stretch of `count` records, and with the index of its first.
  void for_each_chunk(std::size_t count, device middle, cuda_stream stream,
                      function_ref<void(std::size_t first, const dynamic_view& chunk)> use) const;

  /// Throws value_error for the first value in a filled chunk that would not fit on its way out.
  /// The chunk starts with record `first`.
  void check_chunk(const dynamic_view& chunk, std::size_t first,
                   const convert_options& options) const;

  const converter& in() const { return in_; }
  const converter& out() const { return out_; }

 private:
  routing whole_;
  staging steps_;
  converter in_;
  converter out_;
};

}  // namespace interlane::detail
