#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include "interlane/base/device.hpp"
#include "interlane/layout/restricted.hpp"
#include "interlane/view/column.hpp"
#include "interlane/view/grid.hpp"
#include "interlane/view/iterator.hpp"
#include "interlane/view/pointer.hpp"

namespace interlane {

namespace detail {

/// Only a container knows this. Other memory may be managed, pinned or shared, whatever its
/// `device`.
enum class reachable_from : unsigned char { unknown, host, device };

/// The members of a view, which the containers and algorithms reach through `parts_of`.
template <class T, class Layout>
struct view_parts {
  typename mapping<T, Layout>::bases bases = {};
  std::size_t first = 0;
  std::size_t count = 0;
  device where = device::cpu;
  reachable_from reach = reachable_from::unknown;

  INTERLANE_DETAIL_INLINE void assert_not_host_memory_in_kernel() const {
#ifdef INTERLANE_DETAIL_ON_DEVICE
    INTERLANE_DETAIL_ASSERT(reach != reachable_from::host,
                            "these records are in host memory; a kernel needs a device_vector");
#endif
  }

  INTERLANE_DETAIL_INLINE void assert_reachable() const {
    assert_not_host_memory_in_kernel();
#ifndef INTERLANE_DETAIL_ON_DEVICE
    INTERLANE_DETAIL_ASSERT(reach != reachable_from::device,
                            "the host cannot index a device_vector; convert it to an il::vector");
#endif
  }
};

struct parts_of_view {
  template <class View>
  INTERLANE_DETAIL_INLINE static auto& get(View& records) {
    return records.parts_;
  }
};

template <class View>
INTERLANE_DETAIL_INLINE auto& parts_of(View& records) {
  return parts_of_view::get(records);
}

/// In `aos`, a view may also be of numbers or other values that are no records.
template <class T, class Layout>
struct viewable : storable<T> {};

template <class T>
  requires(!record<T> && copies_as_bytes<T>)
struct viewable<T, aos> : std::type_identity<T> {};

template <class T, class Layout>
struct viewable<T, restricted<Layout>> : viewable<T, Layout> {};

}  // namespace detail

/// Records of `T`, which may be const, in memory that someone else owns. It is trivially copyable,
/// and goes to a kernel by value. Indices are checked unless NDEBUG is defined.
template <class T, class Layout>
class view {
 public:
  using value_type = typename detail::viewable<std::remove_const_t<T>, Layout>::type;
  using element_type = T;
  using layout_type = Layout;
  using reference = typename detail::references<T, Layout>::type;
  using iterator = detail::record_iterator<T, Layout>;
  using pointer = interlane::pointer<T, Layout>;

 private:
  using map = detail::mapping<value_type, Layout>;
  using block = detail::block_layout<value_type, Layout>;
  using parts = detail::view_parts<value_type, Layout>;
  using indexed = typename detail::references<T, Layout>::result;
  using memory = detail::const_like<T, void>*;

 public:
  /// The records in a tile: 1, unless the layout is `aosoa` or `tiled_groups`.
  static constexpr std::size_t tile_width = map::width;

  view() = default;

  /// One block, of at least `size_bytes(count)` bytes and aligned for the leaves.
  INTERLANE_DETAIL_CALLS_USER_CODE
  INTERLANE_HOST_DEVICE view(std::span<detail::const_like<T, std::byte>> data, std::size_t count,
                             interlane::device where = device::cpu)
      : parts_{block::locate(as_bytes(data.data()), count), 0, count, where} {
    detail::require(
        data.size() >= size_bytes(count),
        "the block is smaller than size_bytes(count), which includes a stagger between groups");
  }

  /// The same without a size, for a layout of one group such as `aos`.
  INTERLANE_HOST_DEVICE view(memory data, std::size_t count, interlane::device where = device::cpu)
    requires(map::group_count == 1)
      : parts_{block::locate(as_bytes(data), count), 0, count, where} {}

  /// A pointer for each group in order: for `soa` each leaf, for `columns` each top-level field.
  INTERLANE_HOST_DEVICE view(const memory (&groups)[map::group_count], std::size_t count,
                             interlane::device where = device::cpu)
    requires(map::group_count > 1)
      : parts_{locate(groups, count), 0, count, where} {}

  template <class Mutable>
    requires std::is_same_v<const Mutable, T> && (!std::is_const_v<Mutable>)
  INTERLANE_DETAIL_INLINE view(const view<Mutable, Layout>& other)
      : parts_(detail::parts_of(other)) {}

  /// The records from `first` on, which is not checked to have so many.
  INTERLANE_DETAIL_INLINE view(const pointer& first, std::size_t count,
                               interlane::device where = device::cpu)
      : parts_{first.bases_, first.index_, count, where} {}

  /// A restricted_view, from any view of the same records.
  template <class Other, class Plain>
    requires std::is_same_v<const Other, T> && std::is_same_v<detail::restricted<Plain>, Layout>
  INTERLANE_DETAIL_INLINE view(const view<Other, Plain>& other) {
    const auto& given = detail::parts_of(other);
    parts_ = {given.bases, given.first, given.count, given.where, given.reach};
  }

  INTERLANE_HOST_DEVICE static std::size_t size_bytes(std::size_t count) {
    return block::size_bytes(count);
  }

  INTERLANE_DETAIL_INLINE std::size_t size() const noexcept { return parts_.count; }
  INTERLANE_DETAIL_INLINE bool empty() const noexcept { return parts_.count == 0; }
  INTERLANE_DETAIL_INLINE interlane::device device() const noexcept { return parts_.where; }

  INTERLANE_DETAIL_INLINE indexed operator[](std::size_t i) const {
    INTERLANE_DETAIL_ASSERT(i < size(), "an index into records is out of range");
    parts_.assert_reachable();
    return detail::references<T, Layout>::at(parts_.bases, parts_.first + i);
  }

  INTERLANE_DETAIL_INLINE iterator begin() const noexcept {
    parts_.assert_not_host_memory_in_kernel();
    return {parts_.bases, parts_.first};
  }
  INTERLANE_DETAIL_INLINE iterator end() const noexcept {
    return {parts_.bases, parts_.first + size()};
  }

  /// Unlike `&records[0]`, this is also right for no records, and on the host for a GPU's.
  INTERLANE_DETAIL_INLINE pointer data() const noexcept {
    parts_.assert_not_host_memory_in_kernel();
    return {parts_.bases, parts_.first};
  }

  /// The same records by row and column, or along any number of axes, of which the last is the
  /// one that neighbours in memory lie along. The extents must multiply to size().
  template <std::integral... Extents>
    requires(sizeof...(Extents) > 0)
  INTERLANE_HOST_DEVICE grid<view, sizeof...(Extents)> reshape(Extents... extents) const {
    return {*this, {static_cast<std::size_t>(extents)...}};
  }

  /// These records as a restricted_view.
  INTERLANE_DETAIL_INLINE view<const T, detail::restricted<Layout>> restricted() const noexcept {
    return *this;
  }

  /// Records `first` to `first + count`. They may start inside a tile.
  INTERLANE_HOST_DEVICE view slice(std::size_t first, std::size_t count) const {
    detail::require(first <= size() && count <= size() - first,
                    "a slice reaches past the last record");
    view part = *this;
    part.parts_.first += first;
    part.parts_.count = count;
    return part;
  }

  /// The array of a field, where the layout has one: `column<&P::pos, &Vec3::x>()`. Each array on
  /// the path takes an index.
  template <auto Member, auto... Members, class... Indices>
  INTERLANE_HOST_DEVICE auto column(Indices... indices) const {
    parts_.assert_not_host_memory_in_kernel();
    const auto at = detail::follow_path(map::place(parts_.bases, parts_.first, 0),
                                        detail::member_path<Member, Members...>(),
                                        static_cast<std::size_t>(indices)...);
    using field = detail::const_like<T, typename decltype(at)::type>;
    static_assert(detail::forms_column<value_type, Layout, Member, typename decltype(at)::type>(),
                  "interlane: in this layout, these values are no plain array; try soa, or tile()");
    return std::span<field>(reinterpret_cast<field*>(at.address()), size());
  }

  INTERLANE_HOST_DEVICE std::span<T> as_span() const noexcept
    requires std::is_same_v<Layout, aos>
  {
    parts_.assert_not_host_memory_in_kernel();
    return {reinterpret_cast<T*>(parts_.bases.pointers[0]) + parts_.first, size()};
  }

  /// One tile. The view's records are in `size()` lanes from `first_lane()` on.
  class tile_view {
   public:
    INTERLANE_DETAIL_INLINE std::size_t first_lane() const noexcept { return begin_; }
    INTERLANE_DETAIL_INLINE std::size_t size() const noexcept { return end_ - begin_; }

    INTERLANE_DETAIL_INLINE indexed operator[](std::size_t lane) const {
      INTERLANE_DETAIL_ASSERT(lane < tile_width, "a lane is out of range");
      return detail::references<T, Layout>::in_tile(bases_, tile_, lane);
    }

    /// Every lane of a leaf, in use or not. The path is as in view::column().
    template <auto... Members, class... Indices>
    INTERLANE_HOST_DEVICE auto lanes(Indices... indices) const {
      const auto at =
          detail::follow_path(map::place(bases_, tile_, 0), detail::member_path<Members...>(),
                              static_cast<std::size_t>(indices)...);
      using leaf = detail::const_like<T, typename decltype(at)::type>;
      static_assert(detail::leaf_field<typename decltype(at)::type>,
                    "interlane: the path must end at a leaf");
      return std::span<leaf, tile_width>(reinterpret_cast<leaf*>(at.address()), tile_width);
    }

   private:
    friend view;
    INTERLANE_DETAIL_INLINE tile_view(const parts& all, std::size_t tile)
        : bases_(all.bases),
          tile_(tile),
          begin_(all.first > tile * tile_width ? all.first - tile * tile_width : 0),
          end_(all.first + all.count - tile * tile_width < tile_width
                   ? all.first + all.count - tile * tile_width
                   : tile_width) {}

    typename map::bases bases_;
    std::size_t tile_;
    std::size_t begin_;
    std::size_t end_;
  };

  INTERLANE_DETAIL_INLINE std::size_t tile_count() const noexcept {
    return empty() ? 0 : detail::divide_up(parts_.first % tile_width + size(), tile_width);
  }

  INTERLANE_DETAIL_INLINE tile_view tile(std::size_t index) const
    requires(!std::is_same_v<Layout, aos>)
  {
    INTERLANE_DETAIL_ASSERT(index < tile_count(), "an index into tiles is out of range");
    parts_.assert_not_host_memory_in_kernel();
    return {parts_, parts_.first / tile_width + index};
  }

 private:
  friend detail::parts_of_view;

  INTERLANE_HOST_DEVICE static std::byte* as_bytes(const void* data) {
    return static_cast<std::byte*>(const_cast<void*>(data));
  }

  INTERLANE_HOST_DEVICE static typename map::bases locate(const memory* groups, std::size_t count) {
    return map::locate([&](std::size_t, std::size_t alignment) {
      return block::aligned(as_bytes(*groups++), alignment, count);
    });
  }

  parts parts_;
};

template <class T>
view(T*, std::size_t, device = device::cpu) -> view<T, aos>;

template <class T, class Layout>
view(pointer<T, Layout>, std::size_t, device = device::cpu) -> view<T, Layout>;

/// A view with the promise of a `const T* __restrict__` parameter: nothing changes these records
/// while the kernel runs. A kernel reads them through the read-only cache, so they must be in
/// global memory, and its leaves are values instead of references. Any view converts to it.
template <class T, class Layout>
using restricted_view = view<const T, detail::restricted<Layout>>;

}  // namespace interlane

template <class T, class Layout>
inline constexpr bool std::ranges::enable_borrowed_range<interlane::view<T, Layout>> = true;

template <class T, class Layout>
inline constexpr bool std::ranges::enable_view<interlane::view<T, Layout>> = true;
