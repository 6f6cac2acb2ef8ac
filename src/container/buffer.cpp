#include "interlane/container/buffer.hpp"

#include <algorithm>

#include "container/block_to_fill.hpp"
#include "device/host_memory.hpp"
#include "device/sharing.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/layout/formula.hpp"
#include "interlane/view/allocation.hpp"
#include "view/storage.hpp"

namespace interlane {
namespace {

std::shared_ptr<std::byte> allocate_buffer(std::size_t bytes, std::size_t alignment, device where,
                                           cuda_stream stream) {
  if (bytes > detail::max_bytes) detail::throw_too_large();
  return where == device::cpu ? detail::allocate_host(bytes, alignment)
                              : detail::allocate_lendable(bytes, alignment, stream);
}

}  // namespace

buffer::buffer(std::size_t bytes, interlane::device where, cuda_stream stream)
    : buffer(allocate_buffer(bytes, detail::group_alignment, where, stream), bytes, where) {}

buffer::buffer(const arrangement& records, std::size_t count, interlane::device where,
               cuda_stream stream)
    : where_(where) {
  const detail::geometry& shape = *detail::view_access::shape(records);
  const std::vector<std::size_t> starts = shape.block_offsets(count);
  size_ = starts.back();
  capacity_ = detail::allocation_bytes(size_);
  memory_ = allocate_buffer(capacity_, shape.block_alignment(), where, stream);
  if (where == device::cpu || count % shape.width == 0) return;
  for (std::size_t group = 0; group < shape.groups.size(); ++group) {
    const std::size_t tile = shape.groups[group].tile_stride;
    detail::clear_on_gpu(data() + starts[group] + count / shape.width * tile, tile, stream);
  }
}

buffer buffer::to_fill(const arrangement& records, std::size_t count, interlane::device where,
                       cuda_stream stream) {
  if (where == device::cuda) return {records, count, where, stream};
  buffer made(detail::host_block_to_fill(*detail::view_access::shape(records), count),
              records.size_bytes(count), where);
  made.capacity_ = detail::allocation_bytes(made.size_);
  return made;
}

buffer::buffer(dynamic_vector records)
    : memory_(std::move(records.memory_)),
      size_(records.size_bytes_),
      capacity_(records.allocated_bytes_),
      where_(records.device()) {}

buffer::buffer(buffer&& other) noexcept { swap(other); }

buffer& buffer::operator=(buffer other) noexcept {
  swap(other);
  return *this;
}

buffer::~buffer() {
  if (!is_lent_ && last_use_.is_set()) detail::set_last_use(memory_, last_use_);
}

void buffer::swap(buffer& other) noexcept {
  std::swap(memory_, other.memory_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
  std::swap(where_, other.where_);
  std::swap(last_use_, other.last_use_);
  std::swap(is_lent_, other.is_lent_);
}

void buffer::fill_with_zeros(cuda_stream stream) {
  if (where_ == device::cpu) {
    std::fill_n(data(), size_, std::byte{0});
    return;
  }
  const gpu_scope scope(detail::gpu_of_memory(data()));
  detail::clear_on_gpu(data(), size_, stream);
}

}  // namespace interlane
