#pragma once

// The CPU's loop over operands of any layouts, in a shape that a compiler can vectorise.

#include <cstddef>
#include <type_traits>
#include <utility>

#include "interlane/view/as.hpp"
#include "interlane/view/struct_copy.hpp"
#include "interlane/view/zip.hpp"

/// INTERLANE_DETAIL_INLINE for code that runs only on the host.
#ifdef __OPTIMIZE__
#define INTERLANE_DETAIL_HOST_INLINE inline __attribute__((always_inline))
#else
#define INTERLANE_DETAIL_HOST_INLINE inline
#endif

/// For a function that holds a loop around the user's. At -O2, GCC would not unroll `for (k < 3)`
/// in there, and so not vectorise the loop. A short loop that crosses a cache line can take twice
/// as long. Before GCC 12 the attribute would reset other options,
/// and it would undo -Ofast.
#if __GNUC__ >= 12 && !defined(__clang__) && defined(__OPTIMIZE__) && \
    !defined(__OPTIMIZE_SIZE__) && !defined(__FAST_MATH__)
#define INTERLANE_DETAIL_HOT_LOOP \
  __attribute__((noinline, flatten, optimize("O3", "align-loops=64")))
#else
#define INTERLANE_DETAIL_HOT_LOOP __attribute__((noinline, flatten))
#endif

namespace interlane::detail {

template <class Records>
concept any_operands = operand_counts<std::remove_reference_t<Records>>::on_host > 0 ||
                       operand_counts<std::remove_reference_t<Records>>::on_gpu > 0;

/// The CPU's overloads also take what no other does, so that runs_on_host() can say what is wrong.
template <class... Records>
concept offered_to_host =
#ifdef __CUDACC__
    !gpu_operands<Records...> &&
#endif
    (any_operands<Records> && ...);

template <class... Records>
constexpr bool runs_on_host() {
  static_assert(!gpu_operands<Records...>,
                "interlane: a function of records on the GPU needs nvcc and <interlane/cuda.hpp>");
  static_assert(host_operands<Records...> || gpu_operands<Records...>,
                "interlane: some of these records are on the host, and some on the GPU");
  return host_operands<Records...>;
}

/// Calls `use` with an operand for each container.
template <class Records, class Use>
decltype(auto) with_operands(Records& records, const Use& use) {
  return detail::with_containers(records, [&](auto&... each) -> decltype(auto) {
    return use(detail::seen_operand_in(each)...);
  });
}

/// `Map::place(bases, tile, lane)`, with each leaf at a constant distance from its tile. A compiler
/// then knows that leaves of different sizes do not overlap.
template <class Map, std::size_t... Groups>
INTERLANE_DETAIL_HOST_INLINE auto place_in_tile(const typename Map::bases& all, std::size_t tile,
                                                std::size_t lane,
                                                std::index_sequence<Groups...> /*each*/) {
  return Map::place({{all.pointers[Groups] + tile * Map::template tile_stride<Groups>...}}, 0,
                    lane);
}

/// The place of record `first + step`, which is in the same tile as record `first`.
template <class Operand>
INTERLANE_DETAIL_HOST_INLINE auto place_after(const Operand& records, std::size_t first,
                                              std::size_t step) {
  using map = typename Operand::map;
  const std::size_t start = records.first + first;
  if constexpr (map::width == 1) {
    return map::place(records.bases, start + step, 0);
  } else {
    return detail::place_in_tile<map>(records.bases, start / map::width, start % map::width + step,
                                      std::make_index_sequence<map::group_count>());
  }
}

/// How many of the records from `first` to `end` lie in one tile of every operand that has tiles.
template <class... Operands>
INTERLANE_DETAIL_HOST_INLINE std::size_t tile_run(std::size_t first, std::size_t end,
                                                  const Operands&... operands) {
  std::size_t length = end - first;
  const auto shorten = [&](std::size_t width, std::size_t start) {
    if (width > 1 && width - start % width < length) length = width - start % width;
  };
  (shorten(Operands::map::width, operands.first + first), ...);
  return length;
}

/// The greatest common divisor of the widths above 1, or 0 if there are none.
template <class... Operands>
constexpr std::size_t common_tile_width() {
  std::size_t common = 0;
  for (std::size_t width : {Operands::map::width...}) {
    if (width == 1) continue;
    while (width != 0) width = std::exchange(common, width) % width;
  }
  return common;
}

/// Calls `body(i, place...)` for each record from `first` to `end`, in order. A flat loop over
/// `i / width` and `i % width` would stay scalar, so the inner loops stay within a tile.
template <class Body, class... Operands>
INTERLANE_DETAIL_HOST_INLINE void visit_runs(std::size_t first, std::size_t end, Body&& body,
                                             const Operands&... operands) {
  constexpr std::size_t width = common_tile_width<Operands...>();
  if constexpr (width == 0) {
    for (std::size_t i = first; i < end; ++i) body(i, detail::place_after(operands, 0, i)...);
  } else {
    while (first < end) {
      const std::size_t length = detail::tile_run(first, end, operands...);
      for (std::size_t step = 0; step < length; ++step)
        body(first + step, detail::place_after(operands, first, step)...);
      first += length;
    }
  }
}

/// The place of record `first + steps * Width + lane`. `Width` divides the width of any tiles, and
/// the position of record `first` in them.
template <std::size_t Width, class Operand>
INTERLANE_DETAIL_HOST_INLINE auto place_in_step(const Operand& records, std::size_t first,
                                                std::size_t steps, std::size_t lane) {
  using map = typename Operand::map;
  if constexpr (map::width == Width) {
    return detail::place_in_tile<map>(records.bases, (records.first + first) / Width + steps, lane,
                                      std::make_index_sequence<map::group_count>());
  } else {
    return detail::place_after(records, first + steps * Width, lane);
  }
}

/// visit_runs(), and faster for whole tiles, whose loop has a constant length. It has two copies of
/// the body.
template <class Body, class... Operands>
INTERLANE_DETAIL_HOST_INLINE void visit_tiles(std::size_t first, std::size_t end, Body&& body,
                                              const Operands&... operands) {
  constexpr std::size_t width = common_tile_width<Operands...>();
  if constexpr (width <= 1) {
    detail::visit_runs(first, end, body, operands...);
  } else {
    while (first < end) {
      if (end - first >= width &&
          ((Operands::map::width == 1 || (operands.first + first) % width == 0) && ...)) {
        const std::size_t steps = (end - first) / width;
        for (std::size_t step = 0; step < steps; ++step) {
          // Unrolled first, it would get no test for overlap, and so might stay scalar.
#if !defined(__clang__) && !defined(__CUDACC__)
#pragma GCC unroll 1
#endif
          for (std::size_t lane = 0; lane < width; ++lane) {
            body(first + step * width + lane,
                 detail::place_in_step<width>(operands, first, step, lane)...);
          }
        }
        first += steps * width;
      } else {
        const std::size_t length = detail::tile_run(first, end, operands...);
        for (std::size_t step = 0; step < length; ++step)
          body(first + step, detail::place_after(operands, first, step)...);
        first += length;
      }
    }
  }
}

/// Calls `visit(leaf_piece)` for each piece of a whole record or plain value.
template <class Place, class Visit>
INTERLANE_DETAIL_HOST_INLINE void visit_record(const Place& place, const Visit& visit) {
  detail::visit_pieces<alignof(typename Place::type)>(place, 0, visit);
}

}  // namespace interlane::detail
