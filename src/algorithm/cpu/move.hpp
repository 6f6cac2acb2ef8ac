#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "algorithm/cpu/lookahead.hpp"
#include "algorithm/cpu/numbers.hpp"
#include "convert/cpu/engine.hpp"

namespace interlane::detail::cpu {

/// `to[targets[i]] = from[sources[i]]` for one batch, a route at a time. Each route goes through
/// the records in order, so they may also move forward within one view. It fetches as many bytes
/// ahead as it moves.
void move_batch(const routing& routes, const records& from, const number_batch& sources,
                const records& to, const number_batch& targets, std::size_t count,
                lookahead& ahead);

/// Puts neighbouring rows on piles, and advances the top of each. A pile may lie just before them.
void append_to_bins(std::byte* rows, std::size_t row_bytes, const number_batch& bins,
                    std::size_t count, std::byte** bin_ends);

std::size_t batch_records(const routing& routes);

/// How many records a buffer of rows holds.
std::size_t chunk_records(const routing& routes);

/// Whether the conversion engine, which moves many leaves at once, repays its set-up and a buffer.
bool gains_from_engine(const routing& routes, std::size_t count);

/// Moves records by index. Between rows in any order and columns in their own, whole rows pass
/// through a buffer in the cache, and the conversion engine takes them apart or puts them together.
/// That is left out if memory is short, so a move never stops half-way.
class mover {
 public:
  mover(const routing& routes, const number_list& sources, const number_list& targets,
        std::size_t count);

  /// Records `first` to `first + count` of the lists.
  void run(const records& from, const records& to, std::size_t first, std::size_t count) const;

 private:
  std::shared_ptr<std::byte> borrow_buffer() const;

  const routing& routes_;
  number_list sources_;
  number_list targets_;
  std::size_t chunk_;
  stores kind_;
  routing whole_rows_;
  std::optional<engine> engine_;
};

}  // namespace interlane::detail::cpu
