#include <new>

#include "algorithm/gpu_memory.hpp"
#include "device/host_memory.hpp"
#include "interlane/algorithm/arguments.hpp"

namespace interlane::detail {

std::shared_ptr<std::byte> borrow_memory(std::size_t bytes, device where, cuda_stream stream) {
  if (where == device::cuda) return borrow_gpu_memory(bytes, stream);
  constexpr std::size_t least_mapped_bytes = std::size_t{4} << 20;
  if (bytes >= least_mapped_bytes) return allocate_host(bytes, group_alignment);
  constexpr std::align_val_t aligned{group_alignment};
  return {static_cast<std::byte*>(::operator new(bytes, aligned)),
          [](std::byte* block) { ::operator delete(block, aligned); }};
}

}  // namespace interlane::detail
