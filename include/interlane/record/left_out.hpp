#pragma once

// Finds whether the macro's list leaves out a member. C++ cannot list a struct's members, but one
// that is left out must lie in a gap between the listed ones, and four tests tell it from padding:
//
//   1. An aggregate takes one initialiser for each member, those of its bases included.
//   2. A constant bit_cast leaves padding undefined. It works on literal types without pointers
//      or unions.
//   3. Padding is no longer than some alignment needs.
//   4. A class with a constructor lends the padding at its end to a class derived from it.

#include <cstddef>
#include <type_traits>
#include <utility>

#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {

/// Tests 1 and 2 cost the compiler time for each initialiser or byte.
inline constexpr std::size_t most_probes = 1024;

template <class Member, std::size_t Bytes>
concept larger_union = std::is_union_v<Member> && (sizeof(Member) > Bytes);

/// Initialises any member of `T`, but no base, whose members then take the next initialisers.
/// It refuses an anonymous union of which only `Bytes` bytes are listed.
template <class T, std::size_t Bytes = sizeof(T)>
struct any_member {
  template <class Member>
    requires(!std::is_base_of_v<Member, T> && !larger_union<Member, Bytes>)
  operator Member() const;

 private:  // clang would go on into the union if this were deleted.
  template <larger_union<Bytes> Member>
  operator Member() const;
};

template <class T, class... Initialisers>
concept takes = requires { T{Initialisers()...}; };

/// 1, unless it is a C array.
template <class Member>
inline constexpr std::size_t elements_in = 1;
template <class Element, std::size_t Extent>
inline constexpr std::size_t elements_in<Element[Extent]> = Extent * elements_in<Element>;

template <class Member>
struct one_member {
  Member only;
};

/// The same for each `Index`, so that a pack of indices can repeat a type.
template <class Type, std::size_t Index>
using repeated = Type;

template <std::size_t Bytes>
struct plain_bytes {
  unsigned char at[Bytes];
};

template <class T>
constexpr auto bytes_of_zeroed() {
  return __builtin_bit_cast(plain_bytes<sizeof(T)>,
                            __builtin_bit_cast(T, plain_bytes<sizeof(T)>{}));
}

/// False for padding, and for every byte of a type that bit_cast cannot make at compile time.
template <class T, std::size_t Byte>
concept holds_value_at =
    requires { typename std::bool_constant<bytes_of_zeroed<T>().at[Byte] == 0>; };

struct padded_probe {
  char first;
  int second;
};

template <class Base, std::size_t Bytes>
struct with_tail : Base {
  char tail[Bytes];
};

enum class listing { complete, incomplete, unknown };

/// `Members` are the listed ones, by rising offset. Gap `k` is the one before member `k`, and the
/// last gap follows them all.
template <class T, class... Members>
class gaps_in {
 public:
  static constexpr std::size_t count = sizeof...(Members) + 1;

  /// Test 1 on `Scope`, which is `T` or a base, unless it has no gap at all.
  template <class Scope = T>
  static constexpr listing by_initialisers() {
    constexpr std::size_t listed = (0 + ... + initialisers<Scope, Members>);
    if constexpr ((0 + ... + (initialisers<Scope, Members> * sizeof(element<Members>))) ==
                  sizeof(Scope)) {
      return listing::complete;
    } else if constexpr (std::is_aggregate_v<Scope> && !std::is_union_v<Scope> &&
                         listed <= most_probes) {
      return count_initialisers<Scope>(std::make_index_sequence<listed>());
    } else {
      return listing::unknown;
    }
  }

  /// Tests 1 and 4 on each class that declares a listed member.
  static constexpr bool some_class_has_more() {
    return ((by_initialisers<typename Members::owner>() == listing::incomplete ||
             has_more_at_end<typename Members::owner>()) ||
            ...);
  }

  /// The first gap that holds a member by test 2, or else by test 3. It is `count` if none does.
  static constexpr std::size_t first_with_member() {
    if constexpr (shows_padding()) {
      return first_with_value(std::make_index_sequence<sizeof(T)>());
    } else {
      std::size_t gap = 0;
      while (gap < count && could_be_padding(gap)) ++gap;
      return gap;
    }
  }

 private:
  static constexpr std::size_t starts[count] = {
      0, Members::offset + sizeof(typename Members::type)...};
  static constexpr std::size_t ends[count] = {Members::offset..., sizeof(T)};

  /// A C array takes an initialiser for each element.
  template <class Member>
  using element = std::remove_all_extents_t<typename Member::type>;
  template <class Scope, class Member>
  static constexpr std::size_t initialisers =
      std::is_base_of_v<typename Member::owner, Scope> || std::is_same_v<Scope, T>
          ? elements_in<typename Member::type>
          : 0;

  template <class Scope>
  static constexpr std::size_t bytes_of_initialiser(std::size_t index) {
    constexpr std::size_t counts[] = {initialisers<Scope, Members>...};
    constexpr std::size_t sizes[] = {sizeof(element<Members>)...};
    std::size_t member = 0;
    while (index >= counts[member]) index -= counts[member++];
    return sizes[member];
  }

  template <class Scope, std::size_t... Indices>
  static constexpr listing count_initialisers(std::index_sequence<Indices...> /*each*/) {
    using any = any_member<Scope>;
    if constexpr ((takes<one_member<element<Members>>, any, any> || ...)) {
      return listing::unknown;  // A SIMD type, or a member of a base's type, takes several.
    } else if constexpr (takes<Scope, repeated<any, Indices>..., any>) {
      return listing::incomplete;
    } else if constexpr (takes<Scope, any_member<Scope, bytes_of_initialiser<Scope>(Indices)>...>) {
      return listing::complete;
    } else {
      return takes<Scope, repeated<any, Indices>...> ? listing::incomplete : listing::unknown;
    }
  }

  /// From the first listed member of `Scope` to the end of the last.
  template <class Scope>
  static constexpr std::size_t listed_extent() {
    constexpr std::size_t counts[] = {initialisers<Scope, Members>...};
    std::size_t first = 0;
    std::size_t last = sizeof...(Members) - 1;
    while (counts[first] == 0) ++first;
    while (counts[last] == 0) --last;
    return starts[last + 1] - ends[first];
  }

  template <class Scope>
  static constexpr bool has_more_at_end() {
    constexpr std::size_t spare = sizeof(Scope) - listed_extent<Scope>();
    if constexpr (spare > 0 && std::is_class_v<Scope> && !std::is_final_v<Scope> &&
                  !std::is_aggregate_v<Scope> && !std::is_trivial_v<Scope>) {
      return sizeof(with_tail<Scope, spare>) > sizeof(Scope);
    } else {
      return false;
    }
  }

  static constexpr bool shows_padding() {
    if constexpr (std::is_trivially_copyable_v<T> && sizeof(T) <= most_probes) {
      return holds_value_at<T, ends[0]> && !holds_value_at<padded_probe, 1>;
    } else {
      return false;
    }
  }

  static constexpr std::size_t gap_at(std::size_t byte) {
    std::size_t gap = 0;
    while (gap < count && !(starts[gap] <= byte && byte < ends[gap])) ++gap;
    return gap;
  }

  template <std::size_t Byte>
  static constexpr std::size_t gap_with_value_at() {
    if constexpr (gap_at(Byte) < count) {
      if (holds_value_at<T, Byte>) return gap_at(Byte);
    }
    return count;
  }

  template <std::size_t... Bytes>
  static constexpr std::size_t first_with_value(std::index_sequence<Bytes...> /*each*/) {
    constexpr std::size_t found[] = {gap_with_value_at<Bytes>()...};
    for (const std::size_t gap : found) {
      if (gap < count) return gap;
    }
    return count;
  }

  /// A packed struct may have a base that is not packed, so the bases' alignments count too.
  static constexpr bool could_be_padding(std::size_t gap) {
    constexpr std::size_t alignments = (alignof(T) | ... | alignof(typename Members::owner));
    for (std::size_t alignment = 1; alignment <= alignments; alignment *= 2) {
      if (round_up(starts[gap], alignment) == ends[gap]) return true;
    }
    return false;
  }
};

}  // namespace interlane::detail
