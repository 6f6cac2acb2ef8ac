#pragma once

// What `v[i]` is: a struct with the record's member names, each a reference to where the layout has
// it. docs/containers.md gives the rules.

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "interlane/layout/layouts.hpp"
#include "interlane/view/address.hpp"
#include "interlane/view/members.hpp"

namespace interlane {

template <class T, class Layout>
class pointer;

namespace detail {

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
struct access_of<field_reference<Access>> : Access {};

template <class Reference>
using referred = typename access_of<std::remove_cvref_t<Reference>>::type;

template <class Reference>
concept proxy = requires { typename referred<Reference>; };

/// A reference with the same type of value, so that a C array and a std::array match.
template <class Reference, class Value>
concept proxy_of = std::is_same_v<typename access_of<std::remove_cvref_t<Reference>>::value, Value>;

/// Refuses what would lose a record if `auto t = v[i]` were taken for a copy. `ToVariable` says
/// that the target was declared so, and not as `auto&`.
template <bool ToVariable, class Source>
INTERLANE_DETAIL_INLINE void check_assignment() {
  using source = access_of<std::remove_cvref_t<Source>>;
#ifdef __CUDACC__
  // thrust::copy assigns from a const parameter, which looks just like `const auto t = *p`.
  constexpr bool for_thrust =
      source::role == reference_role::pointed && std::is_const_v<std::remove_reference_t<Source>>;
#else
  constexpr bool for_thrust = false;
#endif
  constexpr bool from_variable = std::is_lvalue_reference_v<Source> && !for_thrust;
  static_assert(!(source::is_whole && (ToVariable || from_variable)),
                "interlane: auto t = v[i] is a reference, and no copy; write Type t = v[i], or "
                "assign il::value(...) to overwrite the record");
}

template <class Base, class T>
concept base_of = std::is_base_of_v<Base, T> && !std::is_same_v<std::remove_const_t<Base>, T>;

/// Whether `T{reference}` would initialise only this base of `T`, and leave members out.
template <class Base, class T>
concept sliced_by_braces = std::is_aggregate_v<T> && base_of<Base, T> &&
                           (std::is_empty_v<Base> || !std::is_standard_layout_v<T>);

template <class Access>
INTERLANE_DETAIL_INLINE auto address_at(const Access& at) {
  using field = typename Access::type;
  if constexpr (std::is_void_v<typename Access::layout>) {
    return field_address<typename Access::value>(detail::first_leaf(at.place));
  } else {
    using map = mapping<field, typename Access::layout>;
    return pointer<std::conditional_t<Access::writable, field, const field>,
                   typename Access::layout>(map::bases_of(at.place), map::index_of(at.place));
  }
}

template <class Access>
struct glm_operand {};

/// glm's `+=` is a template that would take the reference for a scalar. Only a function that is no
/// template outranks it.
template <class Access>
  requires glm_type<typename Access::value>
struct glm_operand<Access> {
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator.
#define INTERLANE_DETAIL_UPDATE(operation)                                   \
  INTERLANE_DETAIL_INLINE friend typename Access::value& operator operation( \
      typename Access::value& a, const field_reference<Access>& b) {         \
    return a operation detail::load_value(b.interlane_access);               \
  }
  INTERLANE_DETAIL_UPDATE(+=)
  INTERLANE_DETAIL_UPDATE(-=)
  INTERLANE_DETAIL_UPDATE(*=)
  INTERLANE_DETAIL_UPDATE(/=)
#undef INTERLANE_DETAIL_UPDATE
  // NOLINTEND(bugprone-macro-parentheses)
};

/// A record, an array or a split type. It has no names of its own, which would hide a member.
template <class Access>
class field_reference : public field_members<Access>, copy_rule<Access>, glm_operand<Access> {
 public:
  INTERLANE_DETAIL_INLINE explicit field_reference(const Access& at) : field_members<Access>(at) {}
  field_reference(const field_reference&) = default;

  /// This copies only a reference that is itself a variable or a parameter declared `auto`.
  template <std::same_as<field_reference> Variable>
    requires(Access::role == reference_role::pointed)
  INTERLANE_DETAIL_INLINE field_reference(Variable& other)
      : field_members<Access>(other.interlane_access) {}

  /// Thrust keeps what a pointer refers to in the pointer's `reference` type, which is loose.
  template <class Strict>
    requires(Access::role == reference_role::loose && Strict::role == reference_role::pointed &&
             std::is_same_v<typename Strict::template in_role<reference_role::loose>, Access>)
  INTERLANE_DETAIL_INLINE field_reference(const field_reference<Strict>& other)
      : field_members<Access>(Access{other.interlane_access.place}) {}

  INTERLANE_DETAIL_CALLS_USER_CODE
  INTERLANE_DETAIL_INLINE operator converted<Access, typename Access::value>() const {
    return detail::load_value(this->interlane_access);
  }

  INTERLANE_DETAIL_INLINE auto operator&() const&& {
    return detail::address_at(this->interlane_access);
  }
  INTERLANE_DETAIL_INLINE auto operator&() const& {
    const auto address = detail::address_at(this->interlane_access);
    return named_address<field_reference, std::remove_const_t<decltype(address)>>(address, this);
  }

  INTERLANE_DETAIL_INLINE const field_reference& operator=(
      const typename Access::value& value) const
    requires Access::writable
  {
    detail::store_value(this->interlane_access, value);
    return *this;
  }

  INTERLANE_DETAIL_CALLS_USER_CODE
  template <class Source>
    requires Access::writable && (!proxy<Source>) &&
             assigns_other_type<typename Access::value, Source>
  INTERLANE_DETAIL_INLINE const field_reference& operator=(Source&& source) const {
    auto value = detail::load_value(this->interlane_access);
    value = static_cast<Source&&>(source);
    return *this = value;
  }

  INTERLANE_DETAIL_CALLS_USER_CODE
  template <proxy_of<typename Access::value> Source>
    requires Access::writable
  INTERLANE_DETAIL_INLINE const field_reference& operator=(Source&& source) const& {
    check_assignment<false, Source>();
    return *this = detail::load_value(source.interlane_access);
  }

  INTERLANE_DETAIL_CALLS_USER_CODE
  template <proxy_of<typename Access::value> Source>
    requires Access::writable
  INTERLANE_DETAIL_INLINE const field_reference& operator=(Source&& source) & {
    check_assignment<Access::is_whole, Source>();
    return *this = detail::load_value(source.interlane_access);
  }

 private:
  // These are never defined. Deleted ones would not have the same effect in every compiler.

  /// Whatever would take a `T&` from a std::vector picks this, and so cannot change a copy instead:
  /// `(c ? v[i] : variable) += d`, or a call with overloads for `T&` and `const T&`.
  template <std::same_as<typename Access::value> Variable>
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
  void operator=(const volatile field_reference&) const;  // NOLINT(modernize-use-equals-delete)
};

template <std::size_t Number, class Access>
INTERLANE_DETAIL_INLINE decltype(auto) get(const field_reference<Access>& whole) {
  constexpr std::size_t offset = offset_numbered<typename Access::type, Number>;
  using member = typename Access::template member_access<offset>;
  if constexpr (leaf_field<typename member::type>) {
    return whole.interlane_access.template member<offset>().refer();
  } else {
    return field_reference<member>(whole.interlane_access.template member<offset>());
  }
}

/// The second overload outranks std::swap, which would copy a reference instead of its record.
template <class A, class B>
  requires(A::writable && B::writable && std::is_same_v<typename A::value, typename B::value>)
INTERLANE_DETAIL_INLINE void swap(const field_reference<A>& a,
                                  const field_reference<B>& b) noexcept {
  detail::swap_values(a.interlane_access, b.interlane_access);
}

template <class Access>
  requires Access::writable
INTERLANE_DETAIL_INLINE void swap(field_reference<Access>& a, field_reference<Access>& b) noexcept {
  detail::swap_values(a.interlane_access, b.interlane_access);
}

}  // namespace detail
}  // namespace interlane

// For nvcc, whose conditional operator keeps the `const` of the conversion in one order only. The
// iterators would then fail the standard's concepts.
// NOLINTBEGIN(bugprone-std-namespace-modification): the standard provides for these.

template <class Access, std::same_as<typename Access::type> T, template <class> class A,
          template <class> class B>
struct std::basic_common_reference<interlane::detail::field_reference<Access>, T, A, B> {
  using type = T;
};

template <class Access, std::same_as<typename Access::type> T, template <class> class A,
          template <class> class B>
struct std::basic_common_reference<T, interlane::detail::field_reference<Access>, A, B> {
  using type = T;
};

// Structured bindings, which would otherwise count the reference's own member too.

template <class Access>
  requires interlane::record<typename Access::type>
struct std::tuple_size<interlane::detail::field_reference<Access>>
    : std::integral_constant<std::size_t,
                             interlane::detail::fields_of<typename Access::type>::count> {};

template <std::size_t Number, class Access>
struct std::tuple_element<Number, interlane::detail::field_reference<Access>> {
  using type = typename Access::template member_reference<
      interlane::detail::offset_numbered<typename Access::type, Number>>;
};
// NOLINTEND(bugprone-std-namespace-modification)
