#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/base/device.hpp"
#include "interlane/layout/layout.hpp"
#include "interlane/record/schema.hpp"

namespace interlane {

namespace detail {
struct storage;
struct view_access;
}  // namespace detail

/// Where one field lies in memory that the caller owns: record `i` has it at `data + i * stride`.
/// The stride is in bytes. It may be negative, or zero in a source.
class strided {
 public:
  strided(void* data, std::ptrdiff_t stride) : data_(data), stride_(stride), writable_(true) {}
  strided(const void* data, std::ptrdiff_t stride)
      : data_(data), stride_(stride), writable_(false) {}

  const void* data() const noexcept { return data_; }
  std::ptrdiff_t stride() const noexcept { return stride_; }
  bool writable() const noexcept { return writable_; }

 private:
  const void* data_;
  std::ptrdiff_t stride_;
  bool writable_;
};

/// Records whose schema and layout are known at run time, in memory that someone else owns, at any
/// alignment. A view made from a pointer to const is read-only. Views are cheap to copy.
class dynamic_view {
 public:
  /// One block, of at least `layout.size_bytes(record, count)` bytes.
  dynamic_view(const interlane::schema& record, const interlane::layout& layout,
               std::span<std::byte> block, std::size_t count,
               interlane::device where = device::cpu);
  dynamic_view(const interlane::schema& record, const interlane::layout& layout,
               std::span<const std::byte> block, std::size_t count,
               interlane::device where = device::cpu);

  /// The same without a size, for a layout of one group such as `aos`. Several groups stand
  /// staggered, and would overrun an array that holds just their values.
  dynamic_view(const interlane::schema& record, const interlane::layout& layout, void* data,
               std::size_t count, interlane::device where = device::cpu);
  dynamic_view(const interlane::schema& record, const interlane::layout& layout, const void* data,
               std::size_t count, interlane::device where = device::cpu);

  /// A pointer and a stride for each top-level field, or for each leaf. The bytes between them are
  /// never written.
  dynamic_view(const interlane::schema& record, const std::vector<strided>& fields,
               std::size_t count, interlane::device where = device::cpu);

  // There is no move, so that every view has a schema.
  dynamic_view(const dynamic_view&) = default;
  dynamic_view& operator=(const dynamic_view&) = default;

  const interlane::schema& schema() const noexcept;

  /// Nothing for memory described field by field, and for a selection.
  const std::optional<interlane::layout>& layout() const noexcept;

  std::size_t size() const noexcept { return count_; }
  bool empty() const noexcept { return count_ == 0; }
  interlane::device device() const noexcept;
  bool writable() const noexcept { return writable_; }

  /// Where record `i` has a leaf. Both arguments are checked. The address may be misaligned, and
  /// must not be written through if the view is read-only.
  void* address(std::size_t leaf, std::size_t i) const;
  void* address(std::string_view leaf, std::size_t i) const;

  /// Records `first` to `first + count`.
  dynamic_view slice(std::size_t first, std::size_t count) const;

  /// Only these top-level fields, in this order. Converting into it leaves the others alone.
  dynamic_view select(const std::vector<std::string>& fields) const;

 private:
  friend struct detail::view_access;
  dynamic_view(std::shared_ptr<const detail::storage> storage, std::size_t first, std::size_t count,
               bool writable);

  std::shared_ptr<const detail::storage> storage_;
  std::size_t first_;
  std::size_t count_;
  bool writable_;
};

}  // namespace interlane
