#include "interlane/container/dynamic_vector.hpp"

#include <utility>

#include "device/cuda.hpp"
#include "device/host_memory.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/view/allocation.hpp"
#include "view/storage.hpp"

namespace interlane {

using detail::view_access;

dynamic_vector::dynamic_vector(const interlane::schema& record, const interlane::layout& layout,
                               std::size_t count, interlane::device where)
    : view_(record, layout, std::span<std::byte>(), 0, where) {
  const detail::shared_geometry shape = view_access::shape(view_);
  size_bytes_ = shape->block_bytes(count);
  allocated_bytes_ = detail::allocation_bytes(size_bytes_);
  const auto allocate = where == device::cuda ? detail::allocate_cuda : detail::allocate_host;
  memory_ = allocate(allocated_bytes_, shape->block_alignment());
  view_ = view_access::make_block(shape, memory_.get(), count, where);
}

dynamic_vector::dynamic_vector(std::shared_ptr<std::byte> memory, std::size_t bytes,
                               const dynamic_view& records)
    : size_bytes_(bytes),
      allocated_bytes_(detail::allocation_bytes(bytes)),
      memory_(std::move(memory)),
      view_(records) {}

dynamic_vector::dynamic_vector(const dynamic_vector& other) : view_(other.view_) {
  const gpu_scope scope(detail::gpu_of_records(other));
  *this = dynamic_vector(other.schema(), other.layout(), other.size(), other.device());
  // It has no stream of its own, so the work on it may be on any.
  if (device() == device::cuda) detail::wait_unless_ordered(std::nullopt);
  convert(other, *this);
  if (device() == device::cuda) synchronize(nullptr);
}

dynamic_vector::dynamic_vector(dynamic_vector&& other) noexcept
    : size_bytes_(std::exchange(other.size_bytes_, 0)),
      allocated_bytes_(std::exchange(other.allocated_bytes_, 0)),
      memory_(std::move(other.memory_)),
      view_(std::exchange(other.view_, view_access::emptied(other.view_))) {}

dynamic_vector& dynamic_vector::operator=(dynamic_vector other) noexcept {
  size_bytes_ = other.size_bytes_;
  allocated_bytes_ = other.allocated_bytes_;
  memory_ = std::move(other.memory_);
  view_ = other.view_;
  return *this;
}

dynamic_view dynamic_vector::view() const noexcept { return view_access::read_only(view_); }

}  // namespace interlane
