#pragma once

namespace interlane {

/// Whose memory holds the records. `cuda` is the calling thread's current CUDA device.
enum class device { cpu, cuda };

}  // namespace interlane
