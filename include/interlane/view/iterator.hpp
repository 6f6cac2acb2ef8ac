#pragma once

#include <cstddef>
#include <type_traits>

#include "interlane/layout/block.hpp"
#include "interlane/view/operators.hpp"

namespace interlane::detail {

/// The references to records of `T`, which may be const, in a layout.
template <class T, class Layout, reference_role Role = reference_role::whole>
struct references {
  using value = std::remove_const_t<T>;
  using map = mapping<value, Layout>;
  using bases = typename map::bases;
  using whole = access<decltype(map::place(std::declval<bases>(), 0, 0)), !std::is_const_v<T>,
                       alignof(value), Role>;
  using type = typename whole::reference;

  INTERLANE_DETAIL_INLINE static type in_tile(const bases& all, std::size_t tile,
                                              std::size_t lane) {
    return whole{map::place(all, tile, lane)}.refer();
  }

  INTERLANE_DETAIL_INLINE static type at(const bases& all, std::size_t i) {
    return in_tile(all, i / map::width, i % map::width);
  }
};

/// It holds its own pointers, so it outlives the view that it came from. It has no `->`, whose
/// temporary would leave `for (int x : it->array)` dangling.
template <class T, class Layout, reference_role Role = reference_role::whole>
class record_iterator {
  using source = references<T, Layout, Role>;

 public:
  using value_type = std::remove_const_t<T>;
  using reference = typename source::type;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::random_access_iterator_tag;
  using pointer = void;

  record_iterator() = default;
  INTERLANE_DETAIL_INLINE record_iterator(const typename source::bases& all, std::size_t index)
      : bases_(all), index_(index) {}

  template <class Mutable>
    requires std::is_same_v<const Mutable, T> && (!std::is_const_v<Mutable>)
  INTERLANE_DETAIL_INLINE record_iterator(const record_iterator<Mutable, Layout, Role>& other)
      : bases_(other.bases_), index_(other.index_) {}

  INTERLANE_DETAIL_INLINE reference operator*() const { return source::at(bases_, index_); }
  INTERLANE_DETAIL_INLINE reference operator[](difference_type n) const {
    return source::at(bases_, index_ + static_cast<std::size_t>(n));
  }

  INTERLANE_DETAIL_INLINE record_iterator& operator+=(difference_type n) {
    return index_ += static_cast<std::size_t>(n), *this;
  }
  INTERLANE_DETAIL_INLINE record_iterator& operator-=(difference_type n) { return *this += -n; }
  INTERLANE_DETAIL_INLINE record_iterator& operator++() { return *this += 1; }
  INTERLANE_DETAIL_INLINE record_iterator& operator--() { return *this -= 1; }
  INTERLANE_DETAIL_INLINE record_iterator operator++(int) { return {bases_, index_++}; }
  INTERLANE_DETAIL_INLINE record_iterator operator--(int) { return {bases_, index_--}; }

  INTERLANE_DETAIL_INLINE friend record_iterator operator+(record_iterator a, difference_type n) {
    return a += n;
  }
  INTERLANE_DETAIL_INLINE friend record_iterator operator+(difference_type n, record_iterator a) {
    return a += n;
  }
  INTERLANE_DETAIL_INLINE friend record_iterator operator-(record_iterator a, difference_type n) {
    return a -= n;
  }
  INTERLANE_DETAIL_INLINE friend difference_type operator-(const record_iterator& a,
                                                           const record_iterator& b) {
    return static_cast<difference_type>(a.index_ - b.index_);
  }

  // Spelled out, since the result of <=> cannot be used in device code.
  INTERLANE_DETAIL_INLINE friend bool operator==(const record_iterator& a,
                                                 const record_iterator& b) {
    return a.index_ == b.index_;
  }
  INTERLANE_DETAIL_INLINE friend bool operator<(const record_iterator& a,
                                                const record_iterator& b) {
    return a - b < 0;
  }
  INTERLANE_DETAIL_INLINE friend bool operator>(const record_iterator& a,
                                                const record_iterator& b) {
    return b < a;
  }
  INTERLANE_DETAIL_INLINE friend bool operator<=(const record_iterator& a,
                                                 const record_iterator& b) {
    return !(b < a);
  }
  INTERLANE_DETAIL_INLINE friend bool operator>=(const record_iterator& a,
                                                 const record_iterator& b) {
    return !(a < b);
  }

  /// A value, so that an algorithm that keeps it keeps the record.
  INTERLANE_DETAIL_INLINE friend value_type iter_move(const record_iterator& a) { return *a; }

  INTERLANE_DETAIL_INLINE friend void iter_swap(const record_iterator& a,
                                                const record_iterator& b) noexcept
    requires(!std::is_const_v<T>)
  {
    swap_records(*a, *b);
  }

 private:
  template <class, class, reference_role>
  friend class record_iterator;

  typename source::bases bases_ = {};
  std::size_t index_ = 0;
};

template <class Iterator>
inline constexpr bool is_device_iterator = false;

template <class T, class Layout>
inline constexpr bool is_device_iterator<record_iterator<T, Layout, reference_role::loose>> = true;

}  // namespace interlane::detail
