#pragma once

// The line that makes a struct a record. It defines functions beside the struct, which the library
// finds by argument-dependent lookup.

#include <cstddef>
#include <type_traits>

#include "interlane/record/listing.hpp"
#include "interlane/record/messages.hpp"
#include "interlane/record/preprocessor.hpp"
#include "interlane/record/traits.hpp"

// As in preprocessor.hpp, this keeps GCC's errors short.
#if __INCLUDE_LEVEL__ > 0
#pragma GCC system_header
#endif

// clang-format off

/// Lists every member of a struct, in order, starting with those of its bases. It stands after the
/// struct, in the struct's namespace or in `interlane`. A type with a comma in it goes in
/// parentheses.
#define INTERLANE_RECORD(Type, ...)                                                                \
  INTERLANE_DETAIL_RECORD(INTERLANE_DETAIL_BIND_MEMBERS, INTERLANE_DETAIL_NEW_NAME(), #Type, Type, \
                          __VA_ARGS__)

/// The same without a structured binding as the last check that no member is left out, since that
/// refuses a struct with an anonymous union. The checks of left_out.hpp are still made.
#define INTERLANE_UNCHECKED_RECORD(Type, ...)                                              \
  INTERLANE_DETAIL_RECORD(INTERLANE_DETAIL_SKIP, INTERLANE_DETAIL_NEW_NAME(), #Type, Type, \
                          __VA_ARGS__)

/// For a class template: `INTERLANE_TEMPLATE_RECORD((class T), Vec3<T>, x, y, z);`.
#define INTERLANE_TEMPLATE_RECORD(parameters, Type, ...)                         \
  INTERLANE_DETAIL_IF_LENGTH_FITS(INTERLANE_DETAIL_TEMPLATE_RECORD, __VA_ARGS__) \
  (parameters, Type, __VA_ARGS__)                                                \
  static_assert(true)
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.

#define INTERLANE_DETAIL_IF_LENGTH_FITS(macro, ...)                                                \
  INTERLANE_DETAIL_FIRST(                                                                          \
      __VA_OPT__(INTERLANE_DETAIL_BY_LENGTH(macro, INTERLANE_DETAIL_REFUSE_LENGTH, __VA_ARGS__), ) \
          INTERLANE_DETAIL_REFUSE_LENGTH)

// Only the struct `Use` mentions `Type`, so that a bad type gives one error and not a dozen. It has
// a typedef because GCC would declare a `using` alias even of a template without its arguments.
// clang-format off
#define INTERLANE_DETAIL_RECORD(last_check, Use, type_name, Type, ...)                             \
  struct Use : ::interlane::detail::macro_use<Use> {                                               \
    typedef INTERLANE_DETAIL_TYPE(Type) interlane_type; /* NOLINT(modernize-use-using) */          \
  };                                                                                               \
  static_assert(!::interlane::detail::repeats_macro<Use>, INTERLANE_DETAIL_GIVEN_TWICE(type_name));\
  INTERLANE_DETAIL_IF_LENGTH_FITS(INTERLANE_DETAIL_LIST, __VA_ARGS__)                              \
  (last_check, type_name, ::interlane::detail::subject_of<Use>, __VA_ARGS__)                       \
  static_assert(::interlane::detail::finds_macro<Use>(), INTERLANE_DETAIL_NOT_FOUND(type_name))

#define INTERLANE_DETAIL_LIST(last_check, type_name, Type, ...)                   \
  [[maybe_unused]] inline void interlane_has_macro(INTERLANE_DETAIL_TAG(Type)) {} \
  INTERLANE_DETAIL_CHECK_NAMES(__VA_ARGS__)                                       \
  last_check((), Type, __VA_ARGS__)                                               \
  INTERLANE_DETAIL_DESCRIBE((), type_name, Type, __VA_ARGS__)
// clang-format on

#define INTERLANE_DETAIL_TEMPLATE_RECORD(parameters, Type, ...)                            \
  INTERLANE_DETAIL_CHECK_NAMES(__VA_ARGS__)                                                \
  INTERLANE_DETAIL_BIND_MEMBERS((INTERLANE_DETAIL_UNPACK parameters, ), Type, __VA_ARGS__) \
  INTERLANE_DETAIL_DESCRIBE((INTERLANE_DETAIL_UNPACK parameters, ), #Type, Type, __VA_ARGS__)

#define INTERLANE_DETAIL_TAG(Type) ::interlane::detail::tag<INTERLANE_DETAIL_TYPE(Type)>

#define INTERLANE_DETAIL_BIND_MEMBERS(parameters, Type, ...)           \
  template <INTERLANE_DETAIL_UNPACK parameters class InterlaneRecord>  \
  [[maybe_unused]] auto interlane_record_must_list_every_member(       \
      INTERLANE_DETAIL_TAG(Type), InterlaneRecord* interlane_record) { \
    [[maybe_unused]] auto& [__VA_ARGS__] = *interlane_record;          \
  }

// A local struct is the one way to name a template's members without naming the template. After a
// bad name that struct is broken, so the type gets no fields and is no record.
// clang-format off
#define INTERLANE_DETAIL_DESCRIBE(parameters, type_name, Type, ...)                                \
  template <INTERLANE_DETAIL_UNPACK parameters class InterlaneMistake>                             \
  [[maybe_unused]] auto interlane_report(INTERLANE_DETAIL_TAG(Type), InterlaneMistake) {           \
    INTERLANE_DETAIL_TYPE_MESSAGES(type_name)                                                      \
    INTERLANE_DETAIL_FOR_EACH(INTERLANE_DETAIL_MEMBER_MESSAGES, INTERLANE_DETAIL_NOTHING,          \
                              __VA_ARGS__)                                                         \
  }                                                                                                \
  INTERLANE_DETAIL_ALLOW_OFFSETOF                                                                  \
  template <INTERLANE_DETAIL_UNPACK parameters class InterlaneRecord =                             \
                INTERLANE_DETAIL_TYPE(Type)>                                                       \
  [[maybe_unused]] constexpr auto interlane_fields(INTERLANE_DETAIL_TAG(Type)) {                   \
    if constexpr (::interlane::detail::first_bad_name(#__VA_ARGS__) == 0) {                        \
      auto interlane_list = ::interlane::detail::list_members<InterlaneRecord>(                    \
          INTERLANE_DETAIL_FOR_EACH(INTERLANE_DETAIL_PROBE, INTERLANE_DETAIL_COMMA, __VA_ARGS__)); \
      return interlane_list.describe(                                                              \
          #__VA_ARGS__,                                                                            \
          {INTERLANE_DETAIL_FOR_EACH(INTERLANE_DETAIL_KEY, INTERLANE_DETAIL_COMMA, __VA_ARGS__)}); \
    }                                                                                              \
  }                                                                                                \
  INTERLANE_DETAIL_END_ALLOW_OFFSETOF                                                              \
  template <INTERLANE_DETAIL_UNPACK parameters class InterlanePointer,                             \
            class InterlaneRecord = INTERLANE_DETAIL_TYPE(Type)>                                   \
  [[maybe_unused]] constexpr ::std::size_t interlane_offset(INTERLANE_DETAIL_TAG(Type),            \
                                                            InterlanePointer interlane_pointer) {  \
    INTERLANE_DETAIL_FOR_EACH(INTERLANE_DETAIL_MATCH, INTERLANE_DETAIL_NOTHING, __VA_ARGS__)       \
    return ::interlane::detail::no_offset;                                                         \
  }                                                                                                \
  template <INTERLANE_DETAIL_UNPACK parameters class InterlaneAccess,                              \
            class InterlaneRecord = INTERLANE_DETAIL_TYPE(Type)>                                   \
  [[maybe_unused]] INTERLANE_HOST_DEVICE auto interlane_members(INTERLANE_DETAIL_TAG(Type),        \
                                                                const InterlaneAccess*) {          \
    struct interlane_named_members {                                                               \
      INTERLANE_DETAIL_FOR_EACH(INTERLANE_DETAIL_MEMBER, INTERLANE_DETAIL_NOTHING, __VA_ARGS__)    \
      INTERLANE_DETAIL_INLINE explicit interlane_named_members(                                    \
          const InterlaneAccess& interlane_at)                                                     \
          : INTERLANE_DETAIL_FOR_EACH(INTERLANE_DETAIL_BIND, INTERLANE_DETAIL_COMMA,               \
                                      __VA_ARGS__) {}                                              \
    };                                                                                             \
    return ::std::type_identity<interlane_named_members>();                                        \
  }
// clang-format on

// A struct with members in a base too is not standard-layout. Every compiler still gives the
// offsets of members that are in no virtual base, but warns.
#ifdef __NVCC__
#define INTERLANE_DETAIL_NVCC_PRAGMA(text) _Pragma(text)
#else
#define INTERLANE_DETAIL_NVCC_PRAGMA(text)
#endif
#define INTERLANE_DETAIL_ALLOW_OFFSETOF                                                   \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Winvalid-offsetof\"") \
      INTERLANE_DETAIL_NVCC_PRAGMA("nv_diagnostic push")                                  \
          INTERLANE_DETAIL_NVCC_PRAGMA("nv_diag_suppress 1427")
#define INTERLANE_DETAIL_END_ALLOW_OFFSETOF \
  INTERLANE_DETAIL_NVCC_PRAGMA("nv_diagnostic pop") _Pragma("GCC diagnostic pop")

/// Finds what a name is, in a way that gives no error whatever it is.
#define INTERLANE_DETAIL_PROBE(name)                                                             \
  []<class InterlaneOwner>(InterlaneOwner*) {                                                    \
    using ::interlane::detail::misuse, ::interlane::detail::refused_member;                      \
    if constexpr (requires {                                                                     \
                    ::interlane::detail::is_fixed_in<InterlaneOwner>(&InterlaneOwner::name);     \
                  }) {                                                                           \
      return ::interlane::detail::listed_member<decltype(&InterlaneOwner::name),                 \
                                                __builtin_offsetof(InterlaneOwner, name)>();     \
    } else if constexpr (requires { &InterlaneOwner::name; }) {                                  \
      return refused_member<misuse::no_fixed_place>();                                           \
    } else if constexpr (requires { typename ::std::void_t<decltype(InterlaneOwner::name)>; }) { \
      return refused_member<(::std::is_reference_v<decltype(InterlaneOwner::name)>               \
                                 ? misuse::reference                                             \
                                 : misuse::bit_field)>();                                        \
    } else {                                                                                     \
      return refused_member<misuse::no_public_member>();                                         \
    }                                                                                            \
  }

#define INTERLANE_DETAIL_KEY(name) ::interlane::detail::name_key(#name)
#define INTERLANE_DETAIL_OFFSET(name) \
  ::interlane::detail::offset_named<InterlaneRecord, INTERLANE_DETAIL_KEY(name)>
#define INTERLANE_DETAIL_MATCH(name)                                                 \
  if (::interlane::detail::same_member(interlane_pointer, &InterlaneRecord::name)) { \
    return INTERLANE_DETAIL_OFFSET(name);                                            \
  }
#define INTERLANE_DETAIL_MEMBER(name) \
  typename InterlaneAccess::template member_reference<INTERLANE_DETAIL_OFFSET(name)> name;
#define INTERLANE_DETAIL_BIND(name) \
  name(interlane_at.template member<INTERLANE_DETAIL_OFFSET(name)>().refer())

// NOLINTEND(bugprone-macro-parentheses)
