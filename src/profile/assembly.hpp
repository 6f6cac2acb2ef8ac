#pragma once

// From the collector's reports to a trace's kernels.

#include <filesystem>
#include <vector>

#include "profile/plan.hpp"
#include "profile/trace_data.hpp"

namespace interlane::detail {

/// Joins each sampled launch with the times of its call, and keeps as much as a trace may hold.
/// The path of cubin N is `cubins` followed by `.N`.
std::vector<traced_kernel> assemble_kernels(const std::vector<kernel_choice>& choices,
                                            const std::vector<logged_launch>& launches,
                                            const std::filesystem::path& cubins);

/// Drops warps, and then the later requests of those that remain, until at most `most` are left.
void thin_requests(traced_launch& launch, std::size_t most);

}  // namespace interlane::detail
