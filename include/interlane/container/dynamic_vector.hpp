#pragma once

#include <cstddef>
#include <memory>

#include "interlane/base/device.hpp"
#include "interlane/layout/layout.hpp"
#include "interlane/record/schema.hpp"
#include "interlane/view/dynamic_view.hpp"

namespace interlane {

namespace detail {
struct dynamic_vector_access;
struct vector_filler;
}  // namespace detail

/// Records whose schema and layout are known at run time, in one allocation on the host or the GPU.
/// Its groups are aligned to 128 bytes and staggered. Views of it last until it is destroyed or
/// assigned to, and follow it when it is moved.
class dynamic_vector {
 public:
  /// `count` records, every byte zero.
  dynamic_vector(const interlane::schema& record, const interlane::layout& layout,
                 std::size_t count, interlane::device where = device::cpu);

  /// On a GPU it waits for the device, so that any stream may come before or after.
  dynamic_vector(const dynamic_vector& other);
  /// Leaves `other` empty.
  dynamic_vector(dynamic_vector&& other) noexcept;
  dynamic_vector& operator=(dynamic_vector other) noexcept;
  ~dynamic_vector() = default;

  const interlane::schema& schema() const noexcept { return view_.schema(); }
  const interlane::layout& layout() const noexcept { return *view_.layout(); }
  interlane::device device() const noexcept { return view_.device(); }
  std::size_t size() const noexcept { return view_.size(); }
  bool empty() const noexcept { return view_.empty(); }

  std::byte* data() noexcept { return memory_.get(); }
  const std::byte* data() const noexcept { return memory_.get(); }
  std::size_t size_bytes() const noexcept { return size_bytes_; }

  dynamic_view view() noexcept { return view_; }
  /// Read-only.
  dynamic_view view() const noexcept;
  operator dynamic_view() noexcept { return view(); }
  operator dynamic_view() const noexcept { return view(); }

 private:
  friend class buffer;
  friend detail::dynamic_vector_access;
  friend detail::vector_filler;

  dynamic_vector(std::shared_ptr<std::byte> memory, std::size_t bytes, const dynamic_view& records);

  std::size_t size_bytes_ = 0;
  std::size_t allocated_bytes_ = 0;
  std::shared_ptr<std::byte> memory_;
  dynamic_view view_;
};

}  // namespace interlane
