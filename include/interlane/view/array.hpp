#pragma once

#include <cstddef>

#include "interlane/layout/fixed.hpp"
#include "interlane/view/view.hpp"

namespace interlane {

/// `Count` records in any layout, inside the object. It has no constructor, so it can be
/// `__shared__`: its records start as the memory was, or as zeros after `= {}`. A copy copies them.
template <class T, std::size_t Count, class Layout>
class array {
 public:
  using value_type = typename detail::storable<T>::type;
  using layout_type = Layout;
  using iterator = detail::record_iterator<T, Layout>;
  using const_iterator = detail::record_iterator<const T, Layout>;
  using reference = typename iterator::reference;
  using const_reference = typename const_iterator::reference;

  INTERLANE_DETAIL_INLINE static constexpr std::size_t size() noexcept { return Count; }

  INTERLANE_DETAIL_INLINE decltype(auto) operator[](std::size_t i) { return view()[i]; }
  INTERLANE_DETAIL_INLINE decltype(auto) operator[](std::size_t i) const { return view()[i]; }

  INTERLANE_DETAIL_INLINE interlane::view<T, Layout> view() noexcept { return {data(), Count}; }
  INTERLANE_DETAIL_INLINE interlane::view<const T, Layout> view() const noexcept {
    return {data(), Count};
  }

  INTERLANE_DETAIL_INLINE pointer<T, Layout> data() noexcept { return {groups(), 0}; }
  INTERLANE_DETAIL_INLINE pointer<const T, Layout> data() const noexcept { return {groups(), 0}; }

  INTERLANE_DETAIL_INLINE iterator begin() noexcept { return {groups(), 0}; }
  INTERLANE_DETAIL_INLINE iterator end() noexcept { return {groups(), Count}; }
  INTERLANE_DETAIL_INLINE const_iterator begin() const noexcept { return {groups(), 0}; }
  INTERLANE_DETAIL_INLINE const_iterator end() const noexcept { return {groups(), Count}; }

 private:
  static_assert(Count > 0, "interlane: an array needs at least one record");
  using block = detail::fixed_block<T, Layout, Count>;

  INTERLANE_DETAIL_INLINE auto groups() const {
    return block::locate(const_cast<std::byte*>(bytes_));
  }

  alignas(block::alignment) std::byte bytes_[block::size_bytes];
};

}  // namespace interlane
