#pragma once

// The line that makes a struct a record. It defines functions beside the struct, which the library
// finds by argument-dependent lookup.

#include <cstddef>
#include <type_traits>

#include "interlane/record/preprocessor.hpp"
#include "interlane/record/traits.hpp"

/// Lists every member of a struct, in order. It stands after the struct, in the struct's namespace
/// or in `interlane`. A type with a comma in it goes in parentheses.
#define INTERLANE_RECORD(Type, ...)                 \
  INTERLANE_DETAIL_CHECK_MEMBERS(Type, __VA_ARGS__) \
  INTERLANE_UNCHECKED_RECORD(Type, __VA_ARGS__)

/// The same without the check that no member is missing, which C++ cannot make on a struct with an
/// anonymous union or with members in a base too. Members that are left out are not stored.
#define INTERLANE_UNCHECKED_RECORD(Type, ...)            \
  INTERLANE_DETAIL_DESCRIBE((), Type, void, __VA_ARGS__) \
  static_assert(::interlane::detail::fields_of<INTERLANE_DETAIL_TYPE(Type)>::count > 0)

/// For a class template: `INTERLANE_TEMPLATE_RECORD((class T), Vec3<T>, x, y, z);`.
#define INTERLANE_TEMPLATE_RECORD(parameters, Type, ...)                         \
  template <INTERLANE_DETAIL_UNPACK parameters>                                  \
  INTERLANE_DETAIL_CHECK_MEMBERS(Type, __VA_ARGS__)                              \
  INTERLANE_DETAIL_DESCRIBE(                                                     \
      (INTERLANE_DETAIL_UNPACK parameters, ), Type,                              \
      decltype(interlane_record_must_list_every_member(interlane_tag, nullptr)), \
      __VA_ARGS__) static_assert(true)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.

#define INTERLANE_DETAIL_TAG(Type) ::interlane::detail::tag<INTERLANE_DETAIL_TYPE(Type)>

#define INTERLANE_DETAIL_CHECK_MEMBERS(Type, ...)                              \
  [[maybe_unused]] inline auto interlane_record_must_list_every_member(        \
      INTERLANE_DETAIL_TAG(Type),                                              \
      ::std::type_identity_t<INTERLANE_DETAIL_TYPE(Type)>* interlane_record) { \
    [[maybe_unused]] auto& [__VA_ARGS__] = *interlane_record;                  \
  }

// A local struct is the one way to name a template's members without naming the template.
#define INTERLANE_DETAIL_DESCRIBE(parameters, Type, Checked, ...)                                 \
  template <INTERLANE_DETAIL_UNPACK parameters class InterlaneRecord =                            \
                INTERLANE_DETAIL_TYPE(Type)>                                                      \
  [[maybe_unused]] constexpr auto interlane_fields([[maybe_unused]] INTERLANE_DETAIL_TAG(Type)    \
                                                       interlane_tag) {                           \
    static_assert(::std::is_void_v<Checked>);                                                     \
    return ::interlane::detail::field_list<INTERLANE_DETAIL_FOR_EACH(                             \
        INTERLANE_DETAIL_FIELD, INTERLANE_DETAIL_COMMA, __VA_ARGS__)>{#__VA_ARGS__};              \
  }                                                                                               \
  template <INTERLANE_DETAIL_UNPACK parameters class InterlanePointer,                            \
            class InterlaneRecord = INTERLANE_DETAIL_TYPE(Type)>                                  \
  [[maybe_unused]] constexpr ::std::size_t interlane_offset(INTERLANE_DETAIL_TAG(Type),           \
                                                            InterlanePointer interlane_pointer) { \
    INTERLANE_DETAIL_FOR_EACH(INTERLANE_DETAIL_MATCH, INTERLANE_DETAIL_NOTHING, __VA_ARGS__)      \
    return ::interlane::detail::no_offset;                                                        \
  }                                                                                               \
  template <INTERLANE_DETAIL_UNPACK parameters class InterlaneAccess,                             \
            class InterlaneRecord = INTERLANE_DETAIL_TYPE(Type)>                                  \
  [[maybe_unused]] INTERLANE_HOST_DEVICE auto interlane_members(INTERLANE_DETAIL_TAG(Type),       \
                                                                const InterlaneAccess*) {         \
    struct interlane_named_members {                                                              \
      INTERLANE_DETAIL_FOR_EACH(INTERLANE_DETAIL_MEMBER, INTERLANE_DETAIL_NOTHING, __VA_ARGS__)   \
      INTERLANE_DETAIL_INLINE explicit interlane_named_members(                                   \
          const InterlaneAccess& interlane_at)                                                    \
          : INTERLANE_DETAIL_FOR_EACH(INTERLANE_DETAIL_BIND, INTERLANE_DETAIL_COMMA,              \
                                      __VA_ARGS__) {}                                             \
    };                                                                                            \
    return ::std::type_identity<interlane_named_members>();                                       \
  }                                                                                               \
  template <INTERLANE_DETAIL_UNPACK parameters class InterlaneMembers, class InterlaneVisitor,    \
            class InterlaneRecord = INTERLANE_DETAIL_TYPE(Type)>                                  \
  [[maybe_unused]] INTERLANE_DETAIL_INLINE void interlane_visit(                                  \
      INTERLANE_DETAIL_TAG(Type), const InterlaneMembers& interlane_all,                          \
      const InterlaneVisitor& interlane_visitor) {                                                \
    INTERLANE_DETAIL_FOR_EACH(INTERLANE_DETAIL_VISIT, INTERLANE_DETAIL_NOTHING, __VA_ARGS__)      \
  }

#define INTERLANE_DETAIL_OFFSET(name) __builtin_offsetof(InterlaneRecord, name)
#define INTERLANE_DETAIL_FIELD(name)                                                 \
  ::interlane::detail::field_of<::std::remove_cv_t<decltype(InterlaneRecord::name)>, \
                                INTERLANE_DETAIL_OFFSET(name)>
#define INTERLANE_DETAIL_MATCH(name)                                                 \
  if (::interlane::detail::same_member(interlane_pointer, &InterlaneRecord::name)) { \
    return INTERLANE_DETAIL_OFFSET(name);                                            \
  }
#define INTERLANE_DETAIL_MEMBER(name) \
  typename InterlaneAccess::template member_reference<INTERLANE_DETAIL_OFFSET(name)> name;
#define INTERLANE_DETAIL_BIND(name) \
  name(interlane_at.template member<INTERLANE_DETAIL_OFFSET(name)>().refer())
#define INTERLANE_DETAIL_VISIT(name) \
  interlane_visitor(INTERLANE_DETAIL_FIELD(name)(), interlane_all.name);

// NOLINTEND(bugprone-macro-parentheses)
