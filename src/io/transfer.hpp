#pragma once

#include <functional>

#include "interlane/base/device.hpp"
#include "interlane/convert/convert.hpp"
#include "io/stream.hpp"

namespace interlane::detail {

struct transfer_options {
  convert_options convert = {};
  /// With `cuda`, each batch changes its layout on the GPU on its way from host to host.
  device through = device::cpu;
  /// Told the fraction that is done, after each batch.
  std::function<void(double)> progress = {};
};

/// Moves `wanted`, which is some of what `from` holds and all that `to` was made for.
void transfer(const source& from, const contents& wanted, sink& to,
              const transfer_options& options);

}  // namespace interlane::detail
