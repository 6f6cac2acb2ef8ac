#pragma once

// update on the calling thread.
//
// Comparing each leaf before its store makes a scalar loop, since most CPUs have no quick masked
// store. So there are two loops, and a sample of a few records chooses one for the next stretch:
//
//   exact  Stores the pieces that changed. It suits a function that seldom writes, and is the only
//          loop for one that the compiler cannot see through.
//   dense  Stores the *candidates*: the pieces that the compiler cannot prove unchanged. This is
//          the loop that one would write by hand. Threads have another: see
//          algorithm/staged_update.hpp.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "interlane/view/operand_loop.hpp"

namespace interlane {
namespace detail {

/// Only in a constexpr function does nvcc leave the question to the host's compiler.
INTERLANE_DETAIL_HOST_INLINE constexpr bool provably(bool condition) {
  return __builtin_constant_p(condition) && condition;
}

/// Of the pieces of the records that a loop has seen.
struct change_tally {
  std::size_t changed = 0;
  std::size_t candidates = 0;  ///< In one record.
  /// The bits that differ in any. One test of this lets a rare write skip its loads too.
  std::uint64_t difference = 0;
  /// Whether the compiler can prove that the function writes no candidate by another path.
  bool transparent = true;
};

/// The copy that the function gets of one operand's record. `T` is const if it is only read.
template <class T>
struct working_copy : struct_copy<std::remove_const_t<T>> {
  INTERLANE_DETAIL_HOST_INLINE T& value() { return this->now.value; }

  template <class Place>
  INTERLANE_DETAIL_HOST_INLINE void load(const Place& place) {
    detail::visit_record(place, loader{*this});
  }

  /// Calls `visit(piece, before, after)` for each candidate.
  template <class Place, class Visit>
  INTERLANE_DETAIL_HOST_INLINE void visit_candidates(const Place& place, const Visit& visit) const {
    if constexpr (!std::is_const_v<T>) detail::visit_record(place, filter<Visit>{*this, visit});
  }

 private:
  struct loader {
    working_copy& copy;

    template <class Piece>
    INTERLANE_DETAIL_HOST_INLINE void operator()(const Piece& piece) const {
      const auto bits = piece.load();
      piece.put(copy.now.bytes, bits);
      if constexpr (!std::is_const_v<T>) piece.put(copy.before.bytes, bits);
    }
  };

  template <class Visit>
  struct filter {
    const working_copy& copy;
    const Visit& visit;

    template <class Piece>
    INTERLANE_DETAIL_HOST_INLINE void operator()(const Piece& piece) const {
      const auto before = piece.in(copy.before.bytes);
      const auto after = piece.in(copy.now.bytes);
      if (!detail::provably(before == after)) visit(piece, before, after);
    }
  };
};

struct candidate_inspector {
  change_tally& tally;

  template <class Piece, class Bits>
  INTERLANE_DETAIL_HOST_INLINE void operator()(const Piece& piece, Bits before,
                                               [[maybe_unused]] Bits after) const {
    ++tally.candidates;
    tally.difference |= static_cast<Bits>(before ^ after);
    // The load is dead code once the compiler has its answer. Unoptimised, it would be a race.
    tally.transparent &= expands_loops && detail::provably(before == piece.load());
    INTERLANE_DETAIL_ASSERT(before == after || before == piece.load(),
                            "a leaf was changed both in its copy and by another path");
  }
};

struct change_storer {
  std::size_t& changed;

  template <class Piece, class Bits>
  INTERLANE_DETAIL_HOST_INLINE void operator()(const Piece& piece, Bits before, Bits after) const {
    if (before == after) return;
    piece.store(after);
    ++changed;
  }
};

struct candidate_storer {
  template <class Piece, class Bits>
  INTERLANE_DETAIL_HOST_INLINE void operator()(const Piece& piece, Bits /*before*/,
                                               Bits after) const {
    piece.store(after);
  }
};

/// The body of a loop. `Dense` is void for the exact one, and otherwise what takes the candidates:
/// `dense.for_operand<K>(i)` gives the visitor for those of operand `K`.
template <class Function, class Dense, class Indices, class... Ts>
struct update_step;

template <class Function, class Dense, std::size_t... Indices, class... Ts>
struct update_step<Function, Dense, std::index_sequence<Indices...>, Ts...> {
  Function& function;
  change_tally& tally;
  Dense* dense;

  template <class... Places>
  INTERLANE_DETAIL_HOST_INLINE void operator()(std::size_t i, const Places&... places) const {
    run(i, working_copy<Ts>()..., places...);
  }

  template <class... Places>
  INTERLANE_DETAIL_HOST_INLINE void run(std::size_t i, working_copy<Ts>&&... copies,
                                        const Places&... places) const {
    (copies.load(places), ...);
    detail::call_on_structs(function, i, copies.value()...);
    change_tally seen;
    (copies.visit_candidates(places, candidate_inspector{seen}), ...);
    if constexpr (std::is_void_v<Dense>) {
      tally.candidates = seen.candidates;
      tally.transparent = seen.transparent;
    } else if (seen.transparent) {
      (copies.visit_candidates(places, dense->template for_operand<Indices>(i)), ...);
      return;
    }
    if (seen.transparent && seen.difference == 0) return;
    (copies.visit_candidates(places, change_storer{tally.changed}), ...);
  }
};

template <class Dense, class Function, class... Operands>
using step_over = update_step<Function, Dense, std::index_sequence_for<Operands...>,
                              typename Operands::element...>;

/// A function of stored structs, which calls the user's with those that il::as asks for.
template <class Function, class... Operands>
struct seen_updater {
  Function function;

  INTERLANE_DETAIL_HOST_INLINE void operator()(std::size_t i,
                                               typename Operands::element&... stored) {
    run(i, seen_element<Operands>(stored)...);
  }
  INTERLANE_DETAIL_HOST_INLINE void run(std::size_t i, seen_element<Operands>&&... copies) {
    detail::call_on_structs(function, i, copies.value()...);
    (copies.store_changes(no_notice()), ...);
  }
};

template <class Function, class... Operands>
using updater_for =
    std::conditional_t<any_seen<Operands...>, seen_updater<Function, Operands...>, Function>;

/// The dense loop for one thread.
struct direct_stores {
  template <std::size_t Operand>
  INTERLANE_DETAIL_HOST_INLINE static candidate_storer for_operand(std::size_t /*i*/) {
    return {};
  }

  template <class Function, class... Operands>
  INTERLANE_DETAIL_HOST_INLINE static void run(Function& function, std::size_t first,
                                               std::size_t end, const Operands&... operands) {
    change_tally ignored;
    direct_stores stores;
    detail::visit_tiles(first, end,
                        step_over<direct_stores, Function, Operands...>{function, ignored, &stores},
                        operands...);
  }
};

/// The addresses from the first to the last byte that a call may write in an operand.
struct written_range {
  std::uintptr_t low = UINTPTR_MAX;
  std::uintptr_t high = 0;

  template <class Operand>
  explicit written_range(const Operand& records) {
    using map = typename Operand::map;
    if (std::is_const_v<typename Operand::element>) return;
    map::for_each_group(records.bases, [&](const std::byte* group, std::size_t tile_stride) {
      const auto start = reinterpret_cast<std::uintptr_t>(group);
      const auto from = start + records.first / map::width * tile_stride;
      const auto to = start + divide_up(records.first + records.count, map::width) * tile_stride;
      low = from < low ? from : low;
      high = to > high ? to : high;
    });
  }
};

/// If two operands share a leaf, storing it unchanged from one copy would undo the other's change.
template <class... Operands>
bool are_apart([[maybe_unused]] const Operands&... operands) {
  if constexpr (sizeof...(Operands) > 1) {
    const written_range ranges[] = {written_range(operands)...};
    for (std::size_t a = 1; a < sizeof...(Operands); ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        if (ranges[a].low < ranges[b].high && ranges[b].low < ranges[a].high) return false;
      }
    }
  }
  return true;
}

/// `Dense` runs the dense loop, or is void. The function and the operands are copies, which no
/// store to a record can change.
template <class Dense, class Function, class... Operands>
INTERLANE_DETAIL_HOT_LOOP void update_records(Function given, std::size_t first, std::size_t end,
                                              bool apart, const Operands... operands) {
  constexpr std::size_t sample = 8;
  // Stretches grow while the samples agree, so that one odd sample decides little.
  // A wrong choice of the exact loop costs more than one of the dense loop.
  constexpr std::size_t least_stretch = 4096;
  constexpr std::size_t least_dense_stretch = 32768;
  constexpr std::size_t most_stretch = 65536;
  using updater = updater_for<Function, Operands...>;
  updater function{std::move(given)};
  std::size_t stretch = least_stretch;
  bool was_dense = false;
  for (bool samples = true; first < end;) {
    const std::size_t length = samples ? sample : stretch - sample;
    std::size_t stop = end - first < length ? end : first + length;
    change_tally tally;
    detail::visit_runs(first, stop, step_over<void, updater, Operands...>{function, tally, nullptr},
                       operands...);
    first = stop;
    samples = !samples;
    if (samples) continue;
    // The conversions of il::as cost more than any store, and only the dense loop vectorises them.
    const bool writes_often =
        any_seen<Operands...> || 4 * tally.changed >= sample * tally.candidates;
    const bool dense = apart && tally.transparent && writes_often;
    if (dense != was_dense) {
      stretch = dense ? least_dense_stretch : least_stretch;
    } else if (stretch < most_stretch) {
      stretch *= 4;
    }
    was_dense = dense;
    if constexpr (expands_loops && !std::is_void_v<Dense>) {
      if (!dense) continue;
      stop = end - first < stretch - sample ? end : first + stretch - sample;
      Dense::run(function, first, stop, operands...);
      first = stop;
      samples = true;
    }
  }
}

}  // namespace detail

/// Calls `function(T&)` or `function(index, T&)` with a copy of each record in order, and stores
/// the leaves that it changed. A zip gives one struct for each container. If the function throws,
/// that record and the later ones stay as they were.
///
/// A leaf that the function assigns, if only for some records, may be stored again with the bits
/// that it has. An assignment by a run-time index counts for its whole array. Other threads may use
/// all other leaves meanwhile.
template <detail::offered_to_host Records, class Function>
void update(Records&& records, Function function) {
  if constexpr (detail::runs_on_host<Records>()) {
    detail::with_operands(records, [&](const auto&... operands) {
      detail::update_records<detail::direct_stores, Function>(
          std::move(function), 0, detail::common_count(operands...), detail::are_apart(operands...),
          operands...);
    });
  }
}

}  // namespace interlane
