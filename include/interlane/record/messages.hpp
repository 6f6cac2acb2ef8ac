#pragma once

// What the compiler says about each misuse of INTERLANE_RECORD. A static_assert takes only a
// literal, so the macro spells out every message for every member, and `InterlaneMistake` picks
// one.

#include "interlane/record/listing.hpp"
#include "interlane/record/preprocessor.hpp"

// As in preprocessor.hpp, this keeps GCC's errors short.
#if __INCLUDE_LEVEL__ > 0
#pragma GCC system_header
#endif

#define INTERLANE_DETAIL_TYPE_MESSAGE(which, message)                         \
  static_assert(InterlaneMistake::spares(::interlane::detail::misuse::which), \
                "interlane: " message);

#define INTERLANE_DETAIL_TYPE_MESSAGES(type)                                                 \
  INTERLANE_DETAIL_TYPE_MESSAGE(no_struct, "'" type                                          \
                                           "' is no struct, or is not defined yet; put "     \
                                           "the macro after the struct's definition")        \
  INTERLANE_DETAIL_TYPE_MESSAGE(virtual_functions,                                           \
                                "'" type                                                     \
                                "' has virtual functions, which a record cannot; put "       \
                                "its data in a plain struct")                                \
  INTERLANE_DETAIL_TYPE_MESSAGE(left_out,                                                    \
                                "a member of '" type                                         \
                                "' is left out; list every member, "                         \
                                "those of bases too, and of an anonymous union the largest") \
  INTERLANE_DETAIL_TYPE_MESSAGE(                                                             \
      own_copy, "'" type                                                                     \
                "' has its own operator=, copy constructor or "                              \
                "destructor, which copying its members would skip; default "                 \
                "them, or specialise interlane::copies_as_bytes if they do no more")

#define INTERLANE_DETAIL_MESSAGE(name, which, message)                              \
  static_assert(InterlaneMistake::spares(::interlane::detail::misuse::which, name), \
                "interlane: " message);

#define INTERLANE_DETAIL_MEMBER_MESSAGES(name)                                                    \
  INTERLANE_DETAIL_MESSAGE(#name, no_public_member,                                               \
                           "'" #name                                                              \
                           "' is no public member; check its spelling, or make it public")        \
  INTERLANE_DETAIL_MESSAGE(#name, bit_field,                                                      \
                           "'" #name                                                              \
                           "' is a bit-field; make it a whole integer, or put the "               \
                           "bit-fields in a struct without the macro")                            \
  INTERLANE_DETAIL_MESSAGE(#name, reference, "'" #name "' is a reference; make it a pointer")     \
  INTERLANE_DETAIL_MESSAGE(                                                                       \
      #name, no_fixed_place,                                                                      \
      "'" #name                                                                                   \
      "' is static, a function, an array without a size, or in a "                                \
      "virtual or private base; list only data with a fixed place in the struct")                 \
  INTERLANE_DETAIL_MESSAGE(#name, out_of_order,                                                   \
                           "'" #name                                                              \
                           "' is out of place; list the members once each, in the order "         \
                           "of their declaration, and only one member of a union")                \
  INTERLANE_DETAIL_MESSAGE(#name, left_out_before,                                                \
                           "the member before '" #name                                            \
                           "' is left out; list every member, "                                   \
                           "starting with those of bases")                                        \
  INTERLANE_DETAIL_MESSAGE(#name, left_out_after,                                                 \
                           "the member after '" #name                                             \
                           "' is left out; list every member, those "                             \
                           "of bases too, and of an anonymous union the largest")                 \
  INTERLANE_DETAIL_MESSAGE(                                                                       \
      #name, not_bytes,                                                                           \
      "'" #name                                                                                   \
      "' cannot be copied as bytes; use a plain type, INTERLANE_RECORD for a struct, pack() for " \
      "lists and strings, or specialise interlane::copies_as_bytes if its "                       \
      "own operator= and copy constructor do no more")                                            \
  INTERLANE_DETAIL_MESSAGE(#name, not_stored,                                                     \
                           "'" #name "' is missing from the records given to il::as")             \
  INTERLANE_DETAIL_MESSAGE(                                                                       \
      #name, stored_otherwise,                                                                    \
      "'" #name                                                                                   \
      "' has another shape in the records given to il::as, or a type that does not convert")

#define INTERLANE_DETAIL_REFUSE_LENGTH(...) \
  static_assert(false, "interlane: list 1 to 256 members; put more in arrays or nested records");

#define INTERLANE_DETAIL_NOT_FOUND(type) \
  "interlane: put the macro for '" type  \
  "' in the struct's namespace or in namespace interlane, before its first use"

#define INTERLANE_DETAIL_GIVEN_TWICE(type) \
  "interlane: '" type "' has the macro twice; keep one, or give its header an include guard"

/// Comes before the list is used as code, where a bad name is a syntax error.
#define INTERLANE_DETAIL_CHECK_NAMES(...)                                              \
  INTERLANE_DETAIL_DEPRECATION_IS_FATAL                                                \
  static_assert([] {                                                                   \
    constexpr auto interlane_bad = ::interlane::detail::first_bad_name(#__VA_ARGS__);  \
    INTERLANE_DETAIL_FOR_EACH(INTERLANE_DETAIL_NAME_MESSAGE, INTERLANE_DETAIL_NOTHING, \
                              __VA_ARGS__)                                             \
    return true;                                                                       \
  }());                                                                                \
  INTERLANE_DETAIL_END_DEPRECATION_IS_FATAL

#define INTERLANE_DETAIL_NAME_MESSAGE(name)                                 \
  static_assert(interlane_bad != ::interlane::detail::name_key(#name),      \
                "interlane: '" #name                                        \
                "' is listed twice, or is no plain name; list each member " \
                "once, and an array or a nested struct by its name alone"); \
  INTERLANE_DETAIL_STOP_IF(interlane_bad == ::interlane::detail::name_key(#name))

// clang would go on to explain each of those syntax errors in 40 lines. It stops at a fatal error,
// which a program can only make out of a warning.
#if defined(__clang__) && !defined(__NVCC__)
namespace interlane::detail {
constexpr void stop_if(std::false_type /*mistake*/) {}
[[deprecated("interlane: stopping at the error above")]] constexpr void stop_if(
    std::true_type /*mistake*/) {}
}  // namespace interlane::detail

#define INTERLANE_DETAIL_STOP_IF(condition) \
  ::interlane::detail::stop_if(::std::bool_constant<(condition)>());
#define INTERLANE_DETAIL_DEPRECATION_IS_FATAL \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic fatal \"-Wdeprecated-declarations\"")
#define INTERLANE_DETAIL_END_DEPRECATION_IS_FATAL _Pragma("clang diagnostic pop")
#else
#define INTERLANE_DETAIL_STOP_IF(condition)
#define INTERLANE_DETAIL_DEPRECATION_IS_FATAL
#define INTERLANE_DETAIL_END_DEPRECATION_IS_FATAL
#endif
