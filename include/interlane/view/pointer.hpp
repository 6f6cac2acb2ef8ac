#pragma once

#include <cstddef>
#include <type_traits>

#include "interlane/view/iterator.hpp"

namespace interlane {

/// What a `T*` is to an array of structs: `&v[i]` or `v.data()`. `T` may be const. It has `*`,
/// `->`, `[]`, arithmetic and comparisons, may be null, and goes to a kernel by value. Like a `T*`,
/// it does not know which processor its records are on, so Thrust needs `thrust::device` with it.
template <class T, class Layout>
class pointer
    : public detail::record_cursor<pointer<T, Layout>, T, Layout, detail::reference_role::pointed>,
      public detail::compared_by_address<std::remove_const_t<T>> {
  using cursor = detail::record_cursor<pointer, T, Layout, detail::reference_role::pointed>;
  using source = typename cursor::source;

 public:
  /// `*` gives a guarded reference, which converts to this one for Thrust to copy.
  using reference = typename detail::references<T, Layout, detail::reference_role::loose>::type;

  pointer() = default;
  INTERLANE_DETAIL_INLINE pointer(std::nullptr_t /*none*/) {}
  INTERLANE_DETAIL_INLINE pointer(const typename source::bases& all, std::size_t index)
      : cursor(all, index) {}

  template <detail::mutable_form_of<T> Mutable>
  INTERLANE_DETAIL_INLINE pointer(const pointer<Mutable, Layout>& other) : cursor(other) {}

  INTERLANE_DETAIL_INLINE explicit operator bool() const {
    return this->bases_.pointers[0] != nullptr;
  }

  INTERLANE_DETAIL_INLINE operator detail::field_address<std::remove_const_t<T>>() const {
    return detail::field_address<std::remove_const_t<T>>(first_leaf(this->index_));
  }

  INTERLANE_DETAIL_INLINE friend std::ptrdiff_t operator-(const pointer& a, const pointer& b) {
    return a.distance_from(b);
  }

 private:
  INTERLANE_DETAIL_INLINE const std::byte* first_leaf(std::size_t index) const {
    return detail::first_leaf(source::find(this->bases_, index).place);
  }

  /// Pointers into the same memory may count their indices from different tiles.
  INTERLANE_DETAIL_INLINE std::ptrdiff_t distance_from(const pointer& other) const {
    const auto indices = static_cast<std::ptrdiff_t>(this->index_ - other.index_);
    const std::ptrdiff_t bytes = first_leaf(0) - other.first_leaf(0);
    if (bytes == 0) return indices;
    constexpr std::size_t width = source::map::width;
    const std::ptrdiff_t tiles = bytes / (first_leaf(width) - first_leaf(0));
    return tiles * static_cast<std::ptrdiff_t>(width) + indices;
  }
};

}  // namespace interlane

// A class cannot have a member type with its own name, which these traits would look for.
template <class T, class Layout>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): the standard provides for this.
struct std::iterator_traits<interlane::pointer<T, Layout>> {
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using reference = typename interlane::pointer<T, Layout>::reference;
  using pointer = typename interlane::detail::record_iterator<T, Layout>::pointer;
  using iterator_category = std::random_access_iterator_tag;
};
