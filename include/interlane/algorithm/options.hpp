#pragma once

#include "interlane/convert/convert.hpp"

namespace interlane {

/// The most CPU threads to use, and the stream that orders work on the GPU.
using algorithm_options = convert_options;

}  // namespace interlane
