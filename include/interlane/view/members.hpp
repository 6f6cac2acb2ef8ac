#pragma once

// The members that a reference has in place of its field's own: names for a record, indices for an
// array, and both for a split type.

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <vector>  // For the iterator tags, which <iterator> would bring with much else.

#include "interlane/base/checks.hpp"
#include "interlane/view/values.hpp"

// GCC takes a leaf that a temporary proxy returns for a reference into that proxy.
#pragma GCC diagnostic push
#if !defined(__clang__) && __GNUC__ >= 13
#pragma GCC diagnostic ignored "-Wdangling-reference"
#endif

namespace interlane::detail {

/// The prefix keeps the name from hiding a member of the user's.
template <class Access>
struct located {
  Access interlane_access;
};

template <class Access>
INTERLANE_DETAIL_INLINE decltype(auto) element_at(const Access& at, std::size_t k) {
  INTERLANE_DETAIL_ASSERT(k < extent_of<typename Access::type>,
                          "an index into a record's array is out of range");
  return at.element(k).refer();
}

template <class Access>
using named_members = typename decltype(interlane_members(
    tag<typename Access::type>(), static_cast<const Access*>(nullptr)))::type;

/// A record.
template <class Access>
struct field_members : located<Access>, named_members<Access> {
  INTERLANE_DETAIL_INLINE explicit field_members(const Access& at)
      : located<Access>{at}, named_members<Access>(at) {}

  /// For a glm vector whose components the macro lists.
  template <std::size_t Number = 0, class Vector = typename Access::type>
    requires glm_type<Vector>
  INTERLANE_DETAIL_INLINE decltype(auto) operator[](std::size_t k) const {
    if constexpr (Number + 1 < fields_of<Vector>::count) {
      if (k != Number) return this->template operator[]<Number + 1>(k);
    }
    INTERLANE_DETAIL_ASSERT(k == Number, "an index into a record's array is out of range");
    return this->interlane_access.template member<offset_numbered<Vector, Number>>().refer();
  }
};

/// A C array or a std::array.
template <class Access>
  requires array_field<typename Access::type> && (!split_field<typename Access::type>)
struct field_members<Access> : located<Access> {
  using value_type = typename Access::value;

  struct iterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = element_of<typename Access::type>;
    using difference_type = std::ptrdiff_t;
    using reference = decltype(std::declval<Access>().element(0).refer());
    using pointer = void;

    Access at;
    std::size_t index;

    INTERLANE_DETAIL_INLINE decltype(auto) operator*() const { return at.element(index).refer(); }
    INTERLANE_DETAIL_INLINE iterator& operator++() { return ++index, *this; }
    INTERLANE_DETAIL_INLINE iterator operator++(int) { return {at, index++}; }
    INTERLANE_DETAIL_INLINE bool operator==(const iterator& other) const {
      return index == other.index;
    }
  };

  INTERLANE_DETAIL_INLINE explicit field_members(const Access& at) : located<Access>{at} {}

  INTERLANE_DETAIL_INLINE static constexpr std::size_t size() {
    return extent_of<typename Access::type>;
  }
  INTERLANE_DETAIL_INLINE iterator begin() const {
    static_assert(Access::role != reference_role::fleeting,
                  "interlane: it->array would be gone before a loop over it starts; write "
                  "(*it).array");
    return {this->interlane_access, 0};
  }
  INTERLANE_DETAIL_INLINE iterator end() const { return {this->interlane_access, size()}; }

  INTERLANE_DETAIL_INLINE decltype(auto) operator[](std::size_t k) const {
    return detail::element_at(this->interlane_access, k);
  }
};

/// Memory for a split type's accessors to point into. Nothing is read or written there, so after
/// inlining only the arithmetic of the index is left, and any order of storage comes out right.
template <class Access>
struct index_probe {
  using whole = typename Access::value;
  using part = typename field_value<element_of<typename Access::type>>::type;

  alignas(whole) unsigned char bytes[sizeof(whole)];

  INTERLANE_DETAIL_INLINE whole& object() { return *reinterpret_cast<whole*>(bytes); }

  /// The element at `at` that corresponds to this part of object().
  INTERLANE_DETAIL_INLINE decltype(auto) find(const Access& at, const void* named) const {
    const auto k = static_cast<const part*>(named) - reinterpret_cast<const part*>(bytes);
    return detail::element_at(at, static_cast<std::size_t>(k));
  }
};

template <class Given, class Access>
concept names_part =
    std::is_lvalue_reference_v<Given> && !std::is_const_v<std::remove_reference_t<Given>> &&
    std::is_same_v<std::remove_reference_t<Given>, typename index_probe<Access>::part>;

// A base with the member `name`, as data or as a function, if the split type has it so.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define INTERLANE_DETAIL_COMPONENT(name)                                                  \
  template <class Access>                                                                 \
  struct component_##name {                                                               \
    INTERLANE_DETAIL_INLINE explicit component_##name(const Access& /*at*/) {}            \
  };                                                                                      \
  template <class Access>                                                                 \
    requires names_part<decltype(*&std::declval<typename Access::value&>().name), Access> \
  struct component_##name<Access> {                                                       \
    decltype(std::declval<Access>().element(0).refer()) name;                             \
    INTERLANE_DETAIL_INLINE explicit component_##name(const Access& at)                   \
        : name(interlane_find(at)) {}                                                     \
    INTERLANE_DETAIL_INLINE static decltype(auto) interlane_find(const Access& at) {      \
      index_probe<Access> probe;                                                          \
      return probe.find(at, &probe.object().name);                                        \
    }                                                                                     \
  };                                                                                      \
  template <class Access>                                                                 \
    requires names_part<decltype(std::declval<typename Access::value&>().name()), Access> \
  struct component_##name<Access> {                                                       \
    INTERLANE_DETAIL_INLINE explicit component_##name(const Access& /*at*/) {}            \
    INTERLANE_DETAIL_CALLS_USER_CODE                                                      \
    template <class Members = field_members<Access>>                                      \
    INTERLANE_DETAIL_INLINE decltype(auto) name() const {                                 \
      index_probe<Access> probe;                                                          \
      return probe.find(static_cast<const Members*>(this)->interlane_access,              \
                        &probe.object().name());                                          \
    }                                                                                     \
  };
// NOLINTEND(bugprone-macro-parentheses)
INTERLANE_DETAIL_COMPONENT(x)
INTERLANE_DETAIL_COMPONENT(y)
INTERLANE_DETAIL_COMPONENT(z)
INTERLANE_DETAIL_COMPONENT(w)
INTERLANE_DETAIL_COMPONENT(r)
INTERLANE_DETAIL_COMPONENT(g)
INTERLANE_DETAIL_COMPONENT(b)
INTERLANE_DETAIL_COMPONENT(a)
#undef INTERLANE_DETAIL_COMPONENT

template <class Access, template <class> class... Components>
struct components : Components<Access>... {
  INTERLANE_DETAIL_INLINE explicit components(const Access& at) : Components<Access>(at)... {}
};

template <class Access>
using named_components = components<Access, component_x, component_y, component_z, component_w,
                                    component_r, component_g, component_b, component_a>;

// A literal index, as in `pos[0]`, is a variable here and would draw a warning.
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wconversion"

/// A type that INTERLANE_SPLIT names.
template <class Access>
  requires split_field<typename Access::type>
struct field_members<Access> : located<Access>, named_components<Access> {
  INTERLANE_DETAIL_INLINE explicit field_members(const Access& at)
      : located<Access>{at}, named_components<Access>(at) {}

  INTERLANE_DETAIL_CALLS_USER_CODE
  template <class Index>
  INTERLANE_DETAIL_INLINE decltype(auto) operator[](const Index& k) const {
    using whole = typename Access::value;
    if constexpr (glm_type<whole> || !requires(whole& v) { v[k]; }) {
      return detail::element_at(this->interlane_access, k);
    } else if constexpr (names_part<decltype(std::declval<whole&>()[k]), Access>) {
      index_probe<Access> probe;
      return probe.find(this->interlane_access, &probe.object()[k]);
    } else {
      auto read = detail::load_value(this->interlane_access)[k];
      return read;
    }
  }

  INTERLANE_DETAIL_CALLS_USER_CODE
  template <class... Indices>
    requires names_part<
        decltype(std::declval<typename Access::value&>()(std::declval<const Indices&>()...)),
        Access>
  INTERLANE_DETAIL_INLINE decltype(auto) operator()(const Indices&... indices) const {
    index_probe<Access> probe;
    return probe.find(this->interlane_access, &probe.object()(indices...));
  }
};

}  // namespace interlane::detail

#pragma GCC diagnostic pop
