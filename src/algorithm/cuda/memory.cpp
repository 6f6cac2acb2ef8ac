#include "device/cuda_runtime.hpp"
#include "device/sharing.hpp"
#include "interlane/algorithm/arguments.hpp"

namespace interlane::detail {

device device_of(const void* data) {
  return locate_memory(data).kind == memory_kind::ordinary ? device::cpu : device::cuda;
}

}  // namespace interlane::detail
