#pragma once

#include <cstddef>
#include <type_traits>

#include "interlane/layout/block.hpp"
#include "interlane/view/operators.hpp"

namespace interlane {

template <class T, class Layout>
class view;

namespace detail {

/// The references to records of `T`, which may be const, in a layout.
template <class T, class Layout, reference_role Role = reference_role::whole>
struct references {
  using value = std::remove_const_t<T>;
  using map = mapping<value, Layout>;
  using bases = typename map::bases;
  using whole = access<decltype(map::place(std::declval<bases>(), 0, 0)), !std::is_const_v<T>,
                       alignof(value), Role, Layout>;
  using type = typename whole::reference;
  using result = typename whole::result;

  INTERLANE_DETAIL_INLINE static result in_tile(const bases& all, std::size_t tile,
                                                std::size_t lane) {
    return whole{map::place(all, tile, lane)}.refer();
  }

  INTERLANE_DETAIL_INLINE static whole find(const bases& all, std::size_t i) {
    return {map::place(all, i / map::width, i % map::width)};
  }

  INTERLANE_DETAIL_INLINE static result at(const bases& all, std::size_t i) {
    return in_tile(all, i / map::width, i % map::width);
  }
};

/// Holds the reference that `it->x` goes through, until the end of the full expression.
template <class Access>
class arrow_holder {
 public:
  INTERLANE_DETAIL_INLINE explicit arrow_holder(const Access& at) : held_(at.refer()) {}

  INTERLANE_DETAIL_INLINE auto operator->() const { return __builtin_addressof(held_); }

#if !defined(__OPTIMIZE__) && !defined(__CUDACC__) && !defined(__HIPCC__)
  /// `auto& pos = it->pos` dangles. This makes its first use crash, where it would seem to work.
  ~arrow_holder() {
    if constexpr (!leaf_field<typename Access::type>)
      __builtin_memset(static_cast<void*>(__builtin_addressof(held_)), 0, sizeof held_);
  }
#endif

 private:
  typename Access::reference held_;
};

/// What an iterator and a pointer share. It holds its own pointers, so it outlives the view that it
/// came from.
template <class Self, class T, class Layout, reference_role Role>
class record_cursor {
 protected:
  using source = references<T, Layout, Role>;
  using arrow = arrow_holder<typename references<T, Layout, reference_role::fleeting>::whole>;

 public:
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::random_access_iterator_tag;

  INTERLANE_DETAIL_INLINE typename source::result operator*() const {
    return source::at(bases_, index_);
  }
  INTERLANE_DETAIL_INLINE typename source::result operator[](difference_type n) const {
    return source::at(bases_, index_ + static_cast<std::size_t>(n));
  }
  INTERLANE_DETAIL_INLINE arrow operator->() const {
    return arrow(references<T, Layout, reference_role::fleeting>::find(bases_, index_));
  }

  INTERLANE_DETAIL_INLINE Self& operator+=(difference_type n) {
    return index_ += static_cast<std::size_t>(n), static_cast<Self&>(*this);
  }
  INTERLANE_DETAIL_INLINE Self& operator-=(difference_type n) { return *this += -n; }
  INTERLANE_DETAIL_INLINE Self& operator++() { return *this += 1; }
  INTERLANE_DETAIL_INLINE Self& operator--() { return *this -= 1; }
  INTERLANE_DETAIL_INLINE Self operator++(int) { return {bases_, index_++}; }
  INTERLANE_DETAIL_INLINE Self operator--(int) { return {bases_, index_--}; }

  INTERLANE_DETAIL_INLINE friend Self operator+(Self a, difference_type n) { return a += n; }
  INTERLANE_DETAIL_INLINE friend Self operator+(difference_type n, Self a) { return a += n; }
  INTERLANE_DETAIL_INLINE friend Self operator-(Self a, difference_type n) { return a -= n; }

  /// A value, so that an algorithm that keeps it keeps the record.
  INTERLANE_DETAIL_INLINE friend value_type iter_move(const Self& a) { return *a; }

  INTERLANE_DETAIL_INLINE friend void iter_swap(const Self& a, const Self& b) noexcept
    requires(!std::is_const_v<T>)
  {
    a.swap_with(b);
  }

 private:
  friend Self;
  friend view<T, Layout>;
  template <class, class, class, reference_role>
  friend class record_cursor;

  record_cursor() = default;
  INTERLANE_DETAIL_INLINE record_cursor(const typename source::bases& all, std::size_t index)
      : bases_(all), index_(index) {}
  template <class Other, class Mutable>
  INTERLANE_DETAIL_INLINE explicit record_cursor(
      const record_cursor<Other, Mutable, Layout, Role>& other)
      : bases_(other.bases_), index_(other.index_) {}

  INTERLANE_DETAIL_INLINE void swap_with(const record_cursor& other) const {
    detail::swap_values(source::find(bases_, index_), source::find(other.bases_, other.index_));
  }

  typename source::bases bases_ = {};
  std::size_t index_ = 0;
};

template <class Mutable, class T>
concept mutable_form_of = std::is_same_v<const Mutable, T> && !std::is_const_v<Mutable>;

/// Iterators into one container have the same pointers, so they compare by index.
template <class T, class Layout, reference_role Role = reference_role::whole>
class record_iterator : public record_cursor<record_iterator<T, Layout, Role>, T, Layout, Role> {
  using cursor = record_cursor<record_iterator, T, Layout, Role>;

 public:
  using reference = typename cursor::source::type;
  using pointer = typename cursor::arrow;

  record_iterator() = default;
  INTERLANE_DETAIL_INLINE record_iterator(const typename cursor::source::bases& all,
                                          std::size_t index)
      : cursor(all, index) {}

  template <mutable_form_of<T> Mutable>
  INTERLANE_DETAIL_INLINE record_iterator(const record_iterator<Mutable, Layout, Role>& other)
      : cursor(other) {}

  INTERLANE_DETAIL_INLINE friend std::ptrdiff_t operator-(const record_iterator& a,
                                                          const record_iterator& b) {
    return static_cast<std::ptrdiff_t>(a.index() - b.index());
  }

  // Spelled out, since the result of <=> cannot be used in device code.
  INTERLANE_DETAIL_INLINE friend bool operator==(const record_iterator& a,
                                                 const record_iterator& b) {
    return a.index() == b.index();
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

 private:
  INTERLANE_DETAIL_INLINE std::size_t index() const { return this->index_; }
};

template <class Iterator>
inline constexpr bool is_device_iterator = false;

template <class T, class Layout>
inline constexpr bool is_device_iterator<record_iterator<T, Layout, reference_role::loose>> = true;

}  // namespace detail
}  // namespace interlane
