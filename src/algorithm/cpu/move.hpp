#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "algorithm/cpu/numbers.hpp"
#include "convert/cpu/engine.hpp"

namespace interlane::detail::cpu {

/// `to[targets[i]] = from[sources[i]]` for one batch, a route at a time. Each route goes through the
/// records in order, so they may also move forward within one view.
void move_batch(const routing& routes, const records& from, const number_batch& sources,
                const records& to, const number_batch& targets, std::size_t count);

/// Fills a batch with the indices of records `first` to `first + count` of a list. It is called for
/// one batch after another, and is empty for 0, 1, 2 and so on.
using index_reader = std::function<void(std::size_t first, std::size_t count, number_batch& out)>;

/// Moves records by index. Between rows in any order and columns in their own, whole rows pass
/// through a buffer in the cache, and the conversion engine takes them apart or puts them together.
class mover {
 public:
  mover(const routing& routes, bool reads_in_order, bool writes_in_order, std::size_t count);

  /// What to give run() at least, if threads share the records out.
  std::size_t chunk_records() const { return chunk_; }

  /// Records `first` to `first + count` of the lists.
  void run(const records& from, const index_reader& sources, const records& to,
           const index_reader& targets, std::size_t first, std::size_t count) const;

 private:
  const routing& routes_;
  std::size_t chunk_;
  stores kind_;
  routing whole_rows_;
  std::optional<engine> engine_;
};

}  // namespace interlane::detail::cpu
