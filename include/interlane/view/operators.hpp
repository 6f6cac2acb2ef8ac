#pragma once

// Operators on references forward to the struct's own, be they members, friends or templates.

#include "interlane/view/reference.hpp"

namespace interlane {
namespace detail {

template <class Operand>
struct plain_type {
  using type = const Operand&;
};
template <class Access>
struct plain_type<field_reference<Access>> {
  using type = typename Access::value;
};
template <class Leaf, bool Aligned>
struct plain_type<packed_leaf<Leaf, Aligned>> {
  using type = Leaf;
};

INTERLANE_DETAIL_CALLS_USER_CODE
template <class Operand>
INTERLANE_DETAIL_INLINE typename plain_type<Operand>::type plain(const Operand& operand) {
  return operand;  // NOLINT(bugprone-return-const-ref-from-parameter): used within the expression
}

/// Eigen's operators return expressions that refer to their operands, which here are temporaries.
template <class Result>
struct evaluated_type : std::type_identity<Result> {};
template <class Result>
  requires requires { typename Result::PlainObject; }
struct evaluated_type<Result> : std::type_identity<typename Result::PlainObject> {};

template <class Result>
using evaluated = typename evaluated_type<std::remove_cvref_t<Result>>::type;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator.
#define INTERLANE_DETAIL_BINARY(operation)                                                \
  INTERLANE_DETAIL_CALLS_USER_CODE                                                        \
  template <class A, class B>                                                             \
    requires(proxy<A> || proxy<B>) &&                                                     \
            requires(const A& a, const B& b) { plain(a) operation plain(b); }             \
  INTERLANE_DETAIL_INLINE auto operator operation(const A& a, const B& b) {               \
    return evaluated<decltype(plain(a) operation plain(b))>(plain(a) operation plain(b)); \
  }

// The second is for `sum += v[i].pos`, where the type's own operator is a template that cannot
// deduce its parameter from a reference.
#define INTERLANE_DETAIL_UPDATE(operation)                                                      \
  INTERLANE_DETAIL_CALLS_USER_CODE                                                              \
  template <class Access, class B>                                                              \
    requires Access::writable &&                                                                \
             requires(typename Access::value a, const B& b) { a operation plain(b); }           \
  INTERLANE_DETAIL_INLINE const auto& operator operation(const field_reference<Access>& a,      \
                                                         const B& b) {                          \
    auto value = plain(a);                                                                      \
    value operation plain(b);                                                                   \
    return a = value;                                                                           \
  }                                                                                             \
  INTERLANE_DETAIL_CALLS_USER_CODE                                                              \
  template <class A, class Access>                                                              \
    requires(!proxy<A>) &&                                                                      \
            (!requires(A& a, const field_reference<Access>& b) { a.operator operation(b); }) && \
            requires(A& a, const typename Access::value& b) { a operation b; }                  \
  INTERLANE_DETAIL_INLINE A& operator operation(A& a, const field_reference<Access>& b) {       \
    a operation plain(b);                                                                       \
    return a;                                                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

INTERLANE_DETAIL_BINARY(+)
INTERLANE_DETAIL_BINARY(-)
INTERLANE_DETAIL_BINARY(*)
INTERLANE_DETAIL_BINARY(/)
INTERLANE_DETAIL_BINARY(==)
INTERLANE_DETAIL_BINARY(!=)
INTERLANE_DETAIL_BINARY(<)
INTERLANE_DETAIL_BINARY(>)
INTERLANE_DETAIL_BINARY(<=)
INTERLANE_DETAIL_BINARY(>=)
INTERLANE_DETAIL_UPDATE(+=)
INTERLANE_DETAIL_UPDATE(-=)
INTERLANE_DETAIL_UPDATE(*=)
INTERLANE_DETAIL_UPDATE(/=)

#undef INTERLANE_DETAIL_BINARY
#undef INTERLANE_DETAIL_UPDATE

INTERLANE_DETAIL_CALLS_USER_CODE
template <class Access>
  requires requires(typename Access::value a) { -a; }
INTERLANE_DETAIL_INLINE auto operator-(const field_reference<Access>& a) {
  return evaluated<decltype(-plain(a))>(-plain(a));
}

}  // namespace detail

/// A copy of a record or of any part of one, with its own type: `glm::length(il::value(v[i].pos))`.
/// A C array comes as a std::array. Anything that is no reference of ours is copied as it is.
INTERLANE_DETAIL_CALLS_USER_CODE
template <class Reference>
  requires(!std::is_array_v<Reference>)
INTERLANE_DETAIL_INLINE auto value(const Reference& stored) {
  return detail::plain(stored);
}

}  // namespace interlane
