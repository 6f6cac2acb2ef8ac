#pragma once

// The instruction set that conversions use on the CPU. Choosing one is for benchmarks: the widest
// is used by default, and all give the same bits.

#include <string>
#include <string_view>
#include <vector>

namespace interlane {

/// Those that this processor runs, widest first, like `avx2`, `ssse3` and `scalar`.
std::vector<std::string> simd_targets();

/// The one in use.
std::string simd_target();

/// Chooses for the whole process. Neither this nor simd_targets() may be called while another
/// thread converts. Throws argument_error if the processor lacks the target.
void use_simd_target(std::string_view name);

}  // namespace interlane
