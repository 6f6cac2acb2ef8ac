#pragma once

#include <span>
#include <vector>

#include "advise/gpu.hpp"
#include "advise/model.hpp"

namespace interlane::detail {

/// Kernels that read, write or update a record's first leaves, among which each constant limits
/// some.
std::vector<trial> calibration_trials(const gpu_facts& facts);

/// The constants whose predictions come nearest to the timings.
gpu_constants fit_constants(const gpu_facts& facts, std::span<const trial> trials,
                            std::span<const timing> timings);

}  // namespace interlane::detail
