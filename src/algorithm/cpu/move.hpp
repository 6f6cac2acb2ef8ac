#pragma once

#include <cstddef>
#include <optional>

#include "algorithm/cpu/numbers.hpp"
#include "algorithm/cpu/prefetch.hpp"
#include "convert/cpu/engine.hpp"

namespace interlane::detail::cpu {

/// `to[targets[i]] = from[sources[i]]` for one batch, a route at a time. Each route goes through the
/// records in order, so they may also move forward within one view. It fetches as many bytes ahead as it moves.
void move_batch(const routing& routes, const records& from, const number_batch& sources,
                const records& to, const number_batch& targets, std::size_t count, lookahead& ahead);

/// A batch of whole rows is short, so that its misses overlap the work on the next one's indices.
std::size_t row_batch_records(std::size_t row_bytes);

/// Moves records by index. Between rows in any order and columns in their own, whole rows pass
/// through a buffer in the cache, and the conversion engine takes them apart or puts them together.
class mover {
 public:
  mover(const routing& routes, const number_list& sources, const number_list& targets, std::size_t count);

  /// What to give run() at least, if threads share the records out.
  std::size_t chunk_records() const { return chunk_; }

  /// Records `first` to `first + count` of the lists.
  void run(const records& from, const records& to, std::size_t first, std::size_t count) const;

 private:
  const routing& routes_;
  number_list sources_;
  number_list targets_;
  std::size_t chunk_;
  stores kind_;
  routing whole_rows_;
  std::optional<engine> engine_;
};

}  // namespace interlane::detail::cpu
