#include "container/block_to_fill.hpp"

#include <algorithm>
#include <vector>

#include "device/host_memory.hpp"
#include "device/sharing.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/device/scratch.hpp"
#include "interlane/view/allocation.hpp"
#include "view/storage.hpp"

namespace interlane::detail {
namespace {

bool has_padding(const geometry& shape) {
  return std::ranges::any_of(shape.groups, [](const group_geometry& group) {
    return static_cast<std::ptrdiff_t>(group.leaf_bytes) != group.tile_stride;
  });
}

}  // namespace

std::shared_ptr<std::byte> host_block_to_fill(const geometry& shape, std::size_t count) {
  const std::vector<std::size_t> starts = shape.block_offsets(count);
  const std::size_t bytes = allocation_bytes(starts.back());
  if (bytes > max_bytes) throw_too_large();
  if (count == 0 || has_padding(shape) || shape.block_alignment() > group_alignment)
    return allocate_host(bytes, shape.block_alignment());
  std::shared_ptr<std::byte> memory = borrow_memory(bytes, device::cpu, nullptr);
  const std::size_t whole_tiles = count / shape.width;
  for (std::size_t group = 0; group < shape.groups.size(); ++group) {
    std::fill(memory.get() + starts[group] + whole_tiles * shape.groups[group].tile_stride,
              memory.get() + (group + 1 == shape.groups.size() ? bytes : starts[group + 1]),
              std::byte{0});
  }
  return memory;
}

struct vector_filler {
  static dynamic_vector holding(std::shared_ptr<std::byte> memory, const shared_geometry& shape,
                                std::size_t count, device where) {
    const dynamic_view records = view_access::make_block(shape, memory.get(), count, where);
    return {std::move(memory), shape->block_bytes(count), records};
  }
};

dynamic_vector vector_to_fill(const shared_geometry& shape, std::size_t count, device where,
                              cuda_stream stream) {
  if (where == device::cpu)
    return vector_filler::holding(host_block_to_fill(*shape, count), shape, count, where);
  const std::size_t bytes = allocation_bytes(shape->block_bytes(count));
  std::shared_ptr<std::byte> memory = allocate_lendable(bytes, shape->block_alignment(), stream);
  if (shape->groups.size() > 1 || shape->width > 1 || has_padding(*shape))
    clear_on_gpu(memory.get(), bytes, stream);
  return vector_filler::holding(std::move(memory), shape, count, where);
}

}  // namespace interlane::detail
