#pragma once

// A function of each packed record. for_each_cuda.cuh has the one for the GPU.

#include <cstddef>

#include "interlane/algorithm/for_each.hpp"
#include "interlane/ragged/view.hpp"

namespace interlane {

/// Calls `function(reference)` for each packed record on the host, in the order of their slots.
/// Several threads take slices, each with a new copy of the function.
template <class T, class Function>
void for_each(const packed_view<T>& records, Function function,
              const for_each_options& options = {}) {
  detail::require(records.empty() || detail::packed_access::parts(records).where == device::cpu,
                  "these packed records are on the GPU; use for_each(on_gpu, ...)");
  const auto visit = [&](Function& own, std::size_t first, std::size_t end) {
    for (std::size_t slot = first; slot < end; ++slot) {
      const auto one = records.slot(slot);
      own(one);
    }
  };
  if (options.threads == 1) return visit(function, 0, records.size());
  detail::in_slices(records.size(), records.lanes(), options.threads,
                    [&](std::size_t first, std::size_t end) {
                      Function own = function;
                      visit(own, first, end);
                    });
}

}  // namespace interlane
