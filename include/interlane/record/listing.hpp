#pragma once

// Turns the macro's list into a record's fields, and finds the first mistake in it. A list with a
// mistake still gives fields, so that the one error is not followed by thousands from their users.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "interlane/record/left_out.hpp"
#include "interlane/record/traits.hpp"

namespace interlane::detail {

/// The base of a struct that each use of the macro defines. That struct's own `interlane_type` is
/// the user's type, and hides this stand-in unless the type is undeclared.
template <class Use>
struct macro_use {  // NOLINT(bugprone-crtp-constructor-accessibility): none is ever made
  struct interlane_stand_in;
  using interlane_type = interlane_stand_in;
};

template <class Use>
inline constexpr bool repeats_macro =
    requires { interlane_has_macro(tag<typename Use::interlane_type>()); };

template <class Use>
struct subject : macro_use<Use> {};

template <class Use>
  requires(!repeats_macro<Use>) && requires { typename Use::interlane_type; }
struct subject<Use> : Use {};

/// The type that the macro describes: after an error, the stand-in.
template <class Use>
using subject_of = typename subject<Use>::interlane_type;

template <class Use>
constexpr bool finds_macro() {
  if constexpr (std::is_same_v<subject_of<Use>, typename macro_use<Use>::interlane_stand_in>) {
    return true;
  } else {
    return record<subject_of<Use>>;
  }
}

template <class Pointer, std::size_t Offset>
struct listed_member;

/// `owner` declares the member: the record, or one of its bases.
template <class Field, class Owner, std::size_t Offset>
struct listed_member<Field Owner::*, Offset> {
  using type = std::remove_cv_t<Field>;
  using owner = Owner;
  static constexpr std::size_t offset = Offset;
  static constexpr misuse mistake = misuse::none;
};

/// Stands in for a name that cannot be a field.
template <misuse Mistake>
struct refused_member {
  using type = int;
  static constexpr std::size_t offset = 0;
  static constexpr misuse mistake = Mistake;
};

/// A call is well-formed if the pointer names data at a fixed offset in `T`. It is no concept
/// because clang 19 crashes on a nested requirement in the macro's lambdas.
template <class T, class Field, class Owner>
  requires std::is_object_v<Field> && std::is_convertible_v<Field Owner::*, Field T::*> &&
           (!std::is_unbounded_array_v<Field>)
void is_fixed_in(Field Owner::* member);

template <class T>
concept complete_class = (std::is_class_v<T> || std::is_union_v<T>) && requires { sizeof(T); };

template <class T, class... Members>
constexpr mistake_at first_bad_member() {
  if constexpr (!complete_class<T>) {
    return {misuse::no_struct};
  } else {
    constexpr misuse mistakes[] = {Members::mistake...};
    constexpr std::size_t offsets[] = {Members::offset...};
    constexpr std::size_t sizes[] = {sizeof(typename Members::type)...};
    if (std::is_polymorphic_v<T>) return {misuse::virtual_functions};
    for (std::size_t i = 0; i < sizeof...(Members); ++i) {
      if (mistakes[i] != misuse::none) return {mistakes[i], i};
      if (i > 0 && offsets[i] < offsets[i - 1] + sizes[i - 1]) return {misuse::out_of_order, i};
    }
    return {};
  }
}

template <class T, class First, class... Others>
constexpr mistake_at first_left_out() {
  using gaps = gaps_in<T, First, Others...>;
  constexpr listing counted = gaps::by_initialisers();
  if constexpr (counted == listing::complete) {
    return {};
  } else {
    constexpr std::size_t gap = gaps::first_with_member();
    if (gap == 0) return {misuse::left_out_before};
    if (gap < gaps::count) return {misuse::left_out_after, gap - 1};
    const bool one_owner = (std::is_same_v<typename First::owner, typename Others::owner> && ...);
    if (counted == listing::incomplete || (!one_owner && gaps::some_class_has_more()))
      return {misuse::left_out};
    return {one_owner ? misuse::perhaps_left_out : misuse::none};
  }
}

template <class T, class... Members>
struct member_list {
  static constexpr mistake_at bad_member = first_bad_member<T, Members...>();

  static constexpr mistake_at first_mistake() {
    if constexpr (bad_member.kind == misuse::none) {
      return first_left_out<T, Members...>();
    } else {
      return bad_member;
    }
  }

  /// After a bad member, the offsets are made up: they only have to rise.
  template <std::size_t... Positions>
  static auto fields(std::index_sequence<Positions...> /*each*/) {
    constexpr bool real = bad_member.kind == misuse::none;
    return field_list<
        field_of<typename Members::type, real ? Members::offset : Positions * 256>...>{};
  }

  static constexpr auto describe(const char* names,
                                 const std::uint64_t (&keys)[sizeof...(Members)]) {
    decltype(fields(std::index_sequence_for<Members...>())) made{names, {}, first_mistake()};
    for (std::size_t i = 0; i < sizeof...(Members); ++i) made.keys[i] = keys[i];
    return made;
  }
};

/// The key of the first item in the text of a list that is no plain name, or that repeats one. It
/// is 0 if there is none.
template <std::size_t Length>
constexpr std::uint64_t first_bad_name(const char (&list)[Length]) {
  std::uint64_t seen[Length] = {};
  std::size_t count = 0;
  for (const char* item = list; item < list + Length; ++item) {
    if (*item == ' ') ++item;
    const std::uint64_t key = seen[count] = name_key(item);
    if (*item == ',' || *item == 0) return key;
    for (; *item != ',' && *item != 0; ++item) {
      if (*item == '.' || *item == '[' || *item == ':' || *item == '&' || *item == '(') return key;
      if (*item == '"' || (*item == ' ' && item[1] != ',')) return key;
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (seen[i] == key) return key;
    }
    ++count;
  }
  return 0;
}

/// Each probe is a function of a `T*` that returns a listed_member or a refused_member.
template <class T, class... Probes>
constexpr auto list_members(Probes... /*each*/) {
  return member_list<T, decltype(std::declval<Probes>()(static_cast<T*>(nullptr)))...>();
}

}  // namespace interlane::detail
