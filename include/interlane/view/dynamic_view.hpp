#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "interlane/base/device.hpp"
#include "interlane/base/function_ref.hpp"
#include "interlane/layout/layout.hpp"
#include "interlane/record/schema.hpp"
#include "interlane/record/selection.hpp"

namespace interlane {

namespace detail {
struct storage;
struct view_access;
}  // namespace detail

/// Where one field lies in memory that the caller owns: record `i` has it at `data + i * stride`.
/// Strides are in bytes. They may be negative, or zero in a source. An array field whose elements
/// do not follow each other in row-major order also gives a stride for each of its axes.
class strided {
 public:
  strided(void* data, std::ptrdiff_t stride, std::vector<std::ptrdiff_t> axis_strides = {})
      : data_(data), stride_(stride), axis_strides_(std::move(axis_strides)), writable_(true) {}
  strided(const void* data, std::ptrdiff_t stride, std::vector<std::ptrdiff_t> axis_strides = {})
      : data_(data), stride_(stride), axis_strides_(std::move(axis_strides)), writable_(false) {}

  const void* data() const noexcept { return data_; }
  std::ptrdiff_t stride() const noexcept { return stride_; }
  std::span<const std::ptrdiff_t> axis_strides() const noexcept { return axis_strides_; }
  bool writable() const noexcept { return writable_; }

 private:
  const void* data_;
  std::ptrdiff_t stride_;
  std::vector<std::ptrdiff_t> axis_strides_;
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
  /// Whether it comes from a selection that changes values. It then has no addresses, and can only
  /// be sliced, selected from, converted, gathered, scattered, copied from or saved.
  bool changes_values() const noexcept;

  /// Where record `i` has a leaf. Both arguments are checked. The address may be misaligned, and
  /// must not be written through if the view is read-only.
  void* address(std::size_t leaf, std::size_t i) const;
  void* address(std::string_view leaf, std::size_t i) const;

  /// Records `first` to `first + count`.
  dynamic_view slice(std::size_t first, std::size_t count) const;

  /// `count` records that are arranged alike in other memory, without the cost of describing them.
  /// The view has the address of a first record for each array that it spans, and `move` gives the
  /// new one for each of those. A slice, or a block with several groups, cannot be moved.
  dynamic_view moved(detail::function_ref<std::byte*(std::byte*)> move, std::size_t count) const;

  /// The same records, which cannot be written through the result.
  dynamic_view read_only() const noexcept {
    dynamic_view view = *this;
    view.writable_ = false;
    return view;
  }

  /// The same memory as the selected fields. Converting into it undoes any change of values, and
  /// leaves the other fields and bits alone. Its record is padded by C's rules unless this view's
  /// is packed.
  dynamic_view select(const selection& fields) const;
  /// The same for a selection that was resolved against this view's schema.
  dynamic_view select(const selected& fields) const;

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
