#include "interlane/algorithm/append.hpp"

#include <cstring>

#include "device/cuda.hpp"
#include "device/sharing.hpp"

namespace interlane::detail {

std::shared_ptr<std::byte> start_count(device where, cuda_stream stream) {
  std::shared_ptr<std::byte> counter = borrow_memory(sizeof(std::uint64_t), where, stream);
  if (where == device::cuda) {
    clear_on_gpu(counter.get(), sizeof(std::uint64_t), stream);
  } else {
    std::memset(counter.get(), 0, sizeof(std::uint64_t));
  }
  return counter;
}

std::size_t finish_count(const std::byte* counter, device where, cuda_stream stream) {
  std::uint64_t count = 0;
  if (where == device::cuda) {
    copy_and_wait(&count, counter, sizeof count, stream);
  } else {
    std::memcpy(&count, counter, sizeof count);
  }
  return count;
}

}  // namespace interlane::detail
