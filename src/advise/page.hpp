#pragma once

// One HTML page, with its pictures inline, that runs no script and fetches nothing.

#include <cstddef>
#include <string>
#include <vector>

#include "interlane/advise/advise.hpp"
#include "interlane/advise/explain.hpp"

namespace interlane::detail {

/// The ranking as bars, then for each kernel a warp in `aos`, `soa` and a third layout.
std::string advice_page(const schema& record, std::size_t count,
                        const std::vector<kernel_pattern>& kernels, const advise_options& options,
                        const advice& ranked);

std::string load_page(const strided_load& load);

}  // namespace interlane::detail
