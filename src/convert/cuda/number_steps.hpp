#pragma once

#include "convert/cuda/table.hpp"
#include "record/value_change.hpp"

namespace interlane::detail::cuda {

/// The size of the registers in which a lane holds the numbers. A division needs so many registers
/// that it gets the larger ones, of which a lane has half as many.
inline u8 word_bytes(const change_steps& steps) {
  return steps.from_size == 8 || steps.to_size == 8 || steps.scaling == scaling::backwards ? 8 : 4;
}

/// A change in the kernel's terms. The batch's two ends and its operands are left to the caller.
changing_batch batch_of(const value_change& change);

}  // namespace interlane::detail::cuda
