#pragma once

#include "convert/cuda/table.hpp"
#include "record/value_change.hpp"

namespace interlane::detail::cuda {

/// A change in the kernel's terms. The batch's two ends and its operands are left to the caller.
changing_batch batch_of(const value_change& change);

}  // namespace interlane::detail::cuda
