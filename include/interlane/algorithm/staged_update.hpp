#pragma once

// The dense loop of update on threads, which may store no leaf that is unchanged.
//
// A vectorised loop calls the function for a batch of records, and writes each candidate (see
// view/update.hpp) to a stage, as two columns: its new bits, and those that differ from the old
// ones. A column has usually changed in every record or in none, and is then copied or skipped as a
// whole.

#include <cstddef>
#include <type_traits>
#include <utility>

#include "interlane/view/update.hpp"

namespace interlane::detail {

/// One piece of an operand's records, and its two columns in a stage.
struct staged_column {
  std::byte* start;       ///< In lane 0 of tile 0.
  std::ptrdiff_t stride;  ///< From one record to the next, within any tile.
  std::ptrdiff_t tile_stride;
  std::size_t width;
  std::size_t first;  ///< The operand's.
  std::size_t size;
  const std::byte* values;
  std::byte* differences;
};

/// Few enough for a stage to stay in the first-level cache, and for a byte to count them.
inline constexpr std::size_t staged_records = 128;

/// Stores the staged values that changed, in `count` records from the operand's record `first`,
/// and leaves the differences at zero.
void store_staged(const staged_column& column, std::size_t first, std::size_t count) noexcept;

template <class Operand>
inline constexpr std::size_t staged_bytes =
    std::is_const_v<typename Operand::element> ? 0 : sizeof(typename Operand::value);

/// Larger records would take too much of the stack, and a loop over whole structs stays scalar.
template <class... Operands>
concept gains_from_stage =
    (staged_bytes<Operands> + ...) > 0 && (staged_bytes<Operands> + ...) <= 256 &&
    !((staged_bytes<Operands> > 0 && std::is_same_v<typename Operands::layout, aos> &&
       record<typename Operands::value>) ||
      ...);

/// The operands' structs count as one, and the piece at `offset` in that has its columns at
/// `offset * batch`.
template <class... Operands>
class staged_stores {
  static constexpr std::size_t bytes = (staged_bytes<Operands> + ...);
  static constexpr std::size_t batch = staged_records;

  template <std::size_t Operand>
  static constexpr std::size_t start = [] {
    constexpr std::size_t sizes[] = {0, staged_bytes<Operands>...};
    std::size_t sum = 0;
    for (std::size_t k = 0; k <= Operand; ++k) sum += sizes[k];
    return sum;
  }();

  struct stage {
    alignas(64) std::byte values[bytes * batch];
    alignas(64) std::byte differences[bytes * batch] = {};
    staged_column columns[bytes];
  };

  struct stager {
    const staged_stores& owner;
    std::size_t offset;
    std::size_t slot;

    template <class Piece, class Bits>
    INTERLANE_DETAIL_HOST_INLINE void operator()(const Piece& piece, Bits before,
                                                 Bits after) const {
      const std::size_t at = (offset + piece.offset) * batch;
      const auto difference = static_cast<Bits>(before ^ after);
      __builtin_memcpy(reinterpret_cast<Bits*>(owner.stage_.values + at) + slot, &after,
                       sizeof(Bits));
      __builtin_memcpy(reinterpret_cast<Bits*>(owner.stage_.differences + at) + slot, &difference,
                       sizeof(Bits));
      owner.is_staged_[offset + piece.offset] = true;
    }
  };

  template <std::size_t... Indices>
  [[gnu::noinline]] static void locate(stage& made, std::index_sequence<Indices...> /*each*/,
                                       Operands... operands) {
    const auto locate_one = [&]<class Operand>(const Operand& records, std::size_t offset) {
      if constexpr (staged_bytes<Operand> > 0) {
        using map = typename Operand::map;
        detail::visit_record(map::place(records.bases, 0, 0), [&](const auto& piece) {
          const std::size_t at = offset + piece.offset;
          made.columns[at] = {piece.address,
                              0,
                              0,
                              map::width,
                              records.first,
                              piece.size,
                              made.values + at * batch,
                              made.differences + at * batch};
        });
        detail::visit_record(map::place(records.bases, 1, 0), [&](const auto& piece) {
          staged_column& column = made.columns[offset + piece.offset];
          column.stride = column.tile_stride = piece.address - column.start;
        });
        if constexpr (map::width > 1) {
          detail::visit_record(map::place(records.bases, 0, 1), [&](const auto& piece) {
            staged_column& column = made.columns[offset + piece.offset];
            column.stride = piece.address - column.start;
          });
        }
      }
    };
    (locate_one(operands, start<Indices>), ...);
  }

  staged_stores(stage& room, bool* is_staged, std::size_t first)
      : stage_(room), is_staged_(is_staged), first_(first) {}

  stage& stage_;
  bool* is_staged_;
  std::size_t first_;

 public:
  template <std::size_t Operand>
  INTERLANE_DETAIL_HOST_INLINE stager for_operand(std::size_t i) const {
    return {*this, start<Operand>, i - first_};
  }

  /// If the function throws, no record of its batch is stored.
  template <class Function>
  INTERLANE_DETAIL_HOST_INLINE static void run(Function& function, std::size_t first,
                                               std::size_t end, const Operands&... operands) {
    stage room;
    locate(room, std::index_sequence_for<Operands...>(), operands...);
    // Its address goes nowhere, so the compiler can move the stores to it out of the loop.
    bool is_staged[bytes] = {};
    while (first < end) {
      const std::size_t length = batch - first % batch;
      const std::size_t stop = end - first < length ? end : first + length;
      change_tally ignored;
      staged_stores stores(room, is_staged, first);
      detail::visit_tiles(
          first, stop, step_over<staged_stores, Function, Operands...>{function, ignored, &stores},
          operands...);
      for (std::size_t at = 0; at < bytes; ++at) {
        if (is_staged[at]) detail::store_staged(room.columns[at], first, stop - first);
      }
      first = stop;
    }
  }
};

}  // namespace interlane::detail
