#pragma once

// What `v[i]` is: a struct with the record's member names, each a reference to where the layout has
// it. docs/containers.md gives the rules.

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <vector>  // For the iterator tags, which <iterator> would bring with much else.

#include "interlane/base/checks.hpp"
#include "interlane/view/address.hpp"
#include "interlane/view/values.hpp"

// GCC takes a leaf that a temporary proxy returns for a reference into that proxy.
#pragma GCC diagnostic push
#if !defined(__clang__) && __GNUC__ >= 13
#pragma GCC diagnostic ignored "-Wdangling-reference"
#endif

namespace interlane::detail {

enum class reference_role {
  whole,  ///< From an index or an iterator, also into an array, so `auto t = v[0]` can name it.
  part,   ///< A member.
  loose,  ///< From a device iterator, or a part of such a one. Thrust must copy these.
};

template <class Access>
class record_reference;
template <class Access>
class array_reference;

/// A place, and what may be done there. `Alignment` is what the plain struct guarantees, so that a
/// leaf is a plain reference in every layout or in none.
template <class Place, bool Writable, std::size_t Alignment, reference_role Role>
struct access {
  using type = typename Place::type;
  static constexpr bool writable = Writable;
  static constexpr reference_role role = Role;

  /// Whether to refuse conversions that would send a write to a copy.
  static constexpr bool guards_writes = Writable && Role != reference_role::loose;

  template <class Inner, std::size_t Step, reference_role Usual>
  using inner = access<Inner, Writable, alignment_at<Alignment, Step>,
                       Role == reference_role::loose ? Role : Usual>;

  using stored =
      std::conditional_t<Alignment >= alignof(type), type, packed_leaf<type, Place::aligns_leaves>>;
  using leaf = std::conditional_t<Writable, stored, const stored>;
  using reference =
      std::conditional_t<array_field<type>, array_reference<access>,
                         std::conditional_t<record<type>, record_reference<access>, leaf&>>;

  Place place;

  INTERLANE_DETAIL_INLINE reference refer() const {
    if constexpr (!leaf_field<type>) {
      return reference(*this);
    } else {
      return *reinterpret_cast<leaf*>(place.address());
    }
  }

  template <std::size_t Offset>
  using member_access = inner<decltype(std::declval<Place>().template member<Offset>()), Offset,
                              reference_role::part>;

  template <std::size_t Offset>
  using member_reference = typename member_access<Offset>::reference;

  template <std::size_t Offset>
  INTERLANE_DETAIL_INLINE member_access<Offset> member() const {
    return {place.template member<Offset>()};
  }

  INTERLANE_DETAIL_INLINE auto element(std::size_t k) const {
    return inner<decltype(place.element(k)), sizeof(element_of<type>), reference_role::whole>{
        place.element(k)};
  }
};

template <class Access, class Value>
using converted = std::conditional_t<Access::guards_writes, loaded<Value>, Value>;

/// A reference that could be copied would turn `auto t = std::move(*it)` into a lost record.
template <class Access, bool Copyable = Access::role == reference_role::loose>
struct copy_rule {};

template <class Access>
struct copy_rule<Access, false> {
  copy_rule() = default;
  copy_rule(const copy_rule&) = delete;
};

template <class Reference>
struct access_of {};
template <class Access>
struct access_of<record_reference<Access>> : Access {};
template <class Access>
struct access_of<array_reference<Access>> : Access {};

template <class Reference>
using referred = typename access_of<std::remove_cvref_t<Reference>>::type;

template <class Reference>
concept proxy = requires { typename referred<Reference>; };

template <class Reference, class Field>
concept proxy_of = std::is_same_v<referred<Reference>, Field>;

template <class Reference>
inline constexpr bool is_whole =
    access_of<std::remove_cvref_t<Reference>>::role == reference_role::whole;

/// Refuses what would lose a record if `auto t = v[i]` were taken for a copy.
template <class Target, class Source>
INTERLANE_DETAIL_INLINE void check_assignment() {
  constexpr bool named_target = is_whole<Target> && std::is_lvalue_reference_v<Target>;
  static_assert(!(is_whole<Source> && (named_target || std::is_lvalue_reference_v<Source>)),
                "interlane: `auto t = v[i]` is a reference, and no copy; write `Type t = v[i]`, or "
                "`t = Type(v[j])` to overwrite the record");
}

template <class Base, class T>
concept base_of = std::is_base_of_v<Base, T> && !std::is_same_v<std::remove_const_t<Base>, T>;

/// Whether `T{reference}` would initialise only this base of `T`, and leave members out.
template <class Base, class T>
concept sliced_by_braces = std::is_aggregate_v<T> && base_of<Base, T> &&
                           (std::is_empty_v<Base> || !std::is_standard_layout_v<T>);

template <class Access>
using named_members = typename decltype(interlane_members(
    tag<typename Access::type>(), static_cast<const Access*>(nullptr)))::type;

/// It has no data and no named function of its own, which would break structured bindings or hide a
/// member.
template <class Access>
class record_reference : public named_members<Access>, copy_rule<Access> {
 public:
  INTERLANE_DETAIL_INLINE explicit record_reference(const Access& at) : named_members<Access>(at) {}
  record_reference(const record_reference&) = default;

  INTERLANE_DETAIL_INLINE operator converted<Access, typename Access::type>() const {
    return load_value<typename Access::type>(*this);
  }

  INTERLANE_DETAIL_INLINE auto operator&() const&& {
    return record_address<typename Access::type>(*this);
  }
  INTERLANE_DETAIL_INLINE auto operator&() const& {
    return named_address<record_reference, typename Access::type>(*this);
  }

  INTERLANE_DETAIL_INLINE const record_reference& operator=(
      const typename Access::type& value) const
    requires Access::writable
  {
    store_value(*this, value);
    return *this;
  }

  INTERLANE_DETAIL_CALLS_USER_CODE
  template <class Source>
    requires Access::writable && (!proxy<Source>) &&
             assigns_other_type<typename Access::type, Source>
  INTERLANE_DETAIL_INLINE const record_reference& operator=(Source&& source) const {
    auto value = load_value<typename Access::type>(*this);
    value = static_cast<Source&&>(source);
    return *this = value;
  }

  template <proxy_of<typename Access::type> Source>
    requires Access::writable
  INTERLANE_DETAIL_INLINE const record_reference& operator=(Source&& source) const&& {
    check_assignment<record_reference, Source>();
    return *this = load_value<typename Access::type>(source);
  }

  template <proxy_of<typename Access::type> Source>
    requires Access::writable
  INTERLANE_DETAIL_INLINE const record_reference& operator=(Source&& source) const& {
    check_assignment<record_reference&, Source>();
    return *this = load_value<typename Access::type>(source);
  }

 private:
  // These are never defined. Deleted ones would not have the same effect in every compiler.

  /// Whatever would take a `T&` from a std::vector picks this, and so cannot change a copy instead:
  /// `(c ? v[i] : variable) += d`, or a call with overloads for `T&` and `const T&`.
  template <std::same_as<typename Access::type> Variable>
    requires Access::guards_writes
  operator Variable&() const;

  /// The same for a base. The `volatile` ranks it below the public conversion for a `const Base&`.
  template <base_of<typename Access::type> Base>
    requires Access::guards_writes && (!std::is_const_v<Base>)
  operator Base&() const volatile;

  /// Stops `T t{v[i]}`. GCC binds a `const Base&` by the same conversion, so that is refused too.
  template <sliced_by_braces<typename Access::type> Base>
  operator Base() const;  // Copy the whole record first: write T(v[i]).

  /// Displaces the implicit assignment. It also keeps std::bit_cast from copying the reference.
  void operator=(const volatile record_reference&) const;  // NOLINT(modernize-use-equals-delete)
};

/// A C array or a std::array.
template <class Access>
class array_reference : copy_rule<Access> {
  using array = typename Access::type;

 public:
  struct iterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = element_of<array>;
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

  INTERLANE_DETAIL_INLINE explicit array_reference(const Access& at) : at_(at) {}
  array_reference(const array_reference&) = default;

  INTERLANE_DETAIL_INLINE static constexpr std::size_t size() { return extent_of<array>; }
  INTERLANE_DETAIL_INLINE iterator begin() const { return {at_, 0}; }
  INTERLANE_DETAIL_INLINE iterator end() const { return {at_, size()}; }

  INTERLANE_DETAIL_INLINE decltype(auto) operator[](std::size_t k) const {
    INTERLANE_DETAIL_ASSERT(k < size(), "an index into a record's array is out of range");
    return at_.element(k).refer();
  }

  /// A C array converts to a std::array too.
  using value_type = std::conditional_t<std::is_array_v<array>,
                                        std::array<element_of<array>, extent_of<array>>, array>;

  INTERLANE_DETAIL_INLINE operator converted<Access, value_type>() const {
    return load_value<value_type>(*this);
  }

  INTERLANE_DETAIL_INLINE auto operator&() const&& { return record_address<array>(*this); }
  INTERLANE_DETAIL_INLINE auto operator&() const& {
    return named_address<array_reference, array>(*this);
  }

  INTERLANE_DETAIL_INLINE const array_reference& operator=(const value_type& value) const
    requires Access::writable
  {
    store_value(*this, value);
    return *this;
  }

  template <proxy_of<array> Source>
    requires Access::writable
  INTERLANE_DETAIL_INLINE const array_reference& operator=(Source&& source) const&& {
    check_assignment<array_reference, Source>();
    return *this = load_value<value_type>(source);
  }

  template <proxy_of<array> Source>
    requires Access::writable
  INTERLANE_DETAIL_INLINE const array_reference& operator=(Source&& source) const& {
    check_assignment<array_reference&, Source>();
    return *this = load_value<value_type>(source);
  }

 private:
  // As in record_reference.
  template <std::same_as<value_type> Variable>
    requires Access::guards_writes
  operator Variable&() const;
  void operator=(const volatile array_reference&) const;  // NOLINT(modernize-use-equals-delete)

  Access at_;
};

template <class A, class B>
INTERLANE_DETAIL_INLINE void swap_records(const A& a, const B& b) {
  const auto first = load_value<referred<A>>(a);
  store_value(a, load_value<referred<A>>(b));
  store_value(b, first);
}

/// The second overload outranks std::swap, which would copy a reference instead of its record.
template <class A, class B>
  requires(A::writable && B::writable && std::is_same_v<typename A::type, typename B::type>)
INTERLANE_DETAIL_INLINE void swap(const record_reference<A>& a,
                                  const record_reference<B>& b) noexcept {
  swap_records(a, b);
}

template <class Access>
  requires Access::writable
INTERLANE_DETAIL_INLINE void swap(record_reference<Access>& a,
                                  record_reference<Access>& b) noexcept {
  swap_records(a, b);
}

}  // namespace interlane::detail

#pragma GCC diagnostic pop

// For nvcc, whose conditional operator keeps the `const` of the conversion in one order only. The
// iterators would then fail the standard's concepts.
// NOLINTBEGIN(bugprone-std-namespace-modification): the standard provides for these.

template <class Access, std::same_as<typename Access::type> T, template <class> class A,
          template <class> class B>
struct std::basic_common_reference<interlane::detail::record_reference<Access>, T, A, B> {
  using type = T;
};

template <class Access, std::same_as<typename Access::type> T, template <class> class A,
          template <class> class B>
struct std::basic_common_reference<T, interlane::detail::record_reference<Access>, A, B> {
  using type = T;
};
// NOLINTEND(bugprone-std-namespace-modification)
