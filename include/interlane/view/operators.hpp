#pragma once

// Operators on references forward to the struct's own, be they members, friends or templates.

#include "interlane/view/reference.hpp"

namespace interlane::detail {

template <class Operand>
struct plain_type {
  using type = const Operand&;
};
template <class Access>
struct plain_type<record_reference<Access>> {
  using type = typename Access::type;
};
template <class Access>
struct plain_type<array_reference<Access>> {
  using type = typename array_reference<Access>::value_type;
};
template <class Leaf, bool Aligned>
struct plain_type<packed_leaf<Leaf, Aligned>> {
  using type = Leaf;
};

template <class Operand>
INTERLANE_DETAIL_INLINE typename plain_type<Operand>::type plain(const Operand& operand) {
  return operand;  // NOLINT(bugprone-return-const-ref-from-parameter): used within the expression
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator.
#define INTERLANE_DETAIL_BINARY(operation)                                    \
  INTERLANE_DETAIL_CALLS_USER_CODE                                            \
  template <class A, class B>                                                 \
    requires(proxy<A> || proxy<B>) &&                                         \
            requires(const A& a, const B& b) { plain(a) operation plain(b); } \
  INTERLANE_DETAIL_INLINE auto operator operation(const A& a, const B& b) {   \
    return plain(a) operation plain(b);                                       \
  }

#define INTERLANE_DETAIL_UPDATE(operation)                                                  \
  INTERLANE_DETAIL_CALLS_USER_CODE                                                          \
  template <class Access, class B>                                                          \
    requires Access::writable &&                                                            \
             requires(typename Access::type a, const B& b) { a operation plain(b); }        \
  INTERLANE_DETAIL_INLINE const auto& operator operation(const record_reference<Access>& a, \
                                                         const B& b) {                      \
    auto value = plain(a);                                                                  \
    value operation plain(b);                                                               \
    return a = value;                                                                       \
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
  requires requires(typename Access::type a) { -a; }
INTERLANE_DETAIL_INLINE auto operator-(const record_reference<Access>& a) {
  return -plain(a);
}

}  // namespace interlane::detail
