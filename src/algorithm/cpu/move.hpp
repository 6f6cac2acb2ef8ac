#pragma once

// Moving records by index on the CPU. A random access costs a cache miss, so the indices are read a
// batch at a time, and a source of whole records is prefetched one batch ahead. A batch is small
// enough for the first-level cache. It is copied one route at a time, so that each inner loop moves
// values of one size.
//
// A chunk is many batches: as many records as fit a buffer of rows in the second-level cache.

#include <cstddef>
#include <memory>

#include "algorithm/cpu/lookahead.hpp"
#include "algorithm/cpu/numbers.hpp"
#include "convert/converter.hpp"

namespace interlane::detail::cpu {

/// `to[targets[i]] = from[sources[i]]` for one batch, a route at a time. Each route goes through
/// the records in order, so they may also move forward within one view. It fetches as many bytes
/// ahead as it moves.
void move_batch(const routing& routes, const records& from, const number_batch& sources,
                const records& to, const number_batch& targets, std::size_t count,
                lookahead& ahead);

/// Whether a sample of the indices mostly leaps from one to the next.
bool are_scattered(const number_list& indices);

/// As processor::move(), if each route is a column of short values on both sides. Scattered indices
/// go through one whole column after another, which then stays in the cache. Otherwise it does
/// nothing, and returns false.
bool move_columns(const routing& routes, const records& from, const number_list& from_indices,
                  const records& to, const number_list& to_indices, std::size_t count,
                  unsigned threads);

/// `all[i] = all[order[i]]` for a permutation, which moves each record once. It allocates first.
void permute_in_cycles(const routing& routes, const records& all, const number_list& order);

/// Copies row `i` to `bin_ends[bins[i]]`, and advances that pointer past it. A bin may end at or
/// before the row that is being read, which compacts the rows in place.
void append_to_bins(std::byte* rows, std::size_t row_bytes, const number_batch& bins,
                    std::size_t count, std::byte** bin_ends);

std::size_t batch_records(const routing& routes);

/// How many records a buffer of rows holds.
std::size_t chunk_records(const routing& routes);

/// Whether the conversion engine, which moves many leaves at once, repays its set-up and a buffer.
bool gains_from_engine(const routing& routes, std::size_t count);

/// Moves records by index. If the indexed side is rows and the other side needs several routes, as
/// columns do, whole rows move between their places and a buffer in the cache. The conversion
/// engine then converts between that buffer and the other side. If memory is short the records move
/// without the buffer, so a move never stops half-way. Records of long routes, such as images, need
/// no buffer: the engine streams each to its place.
class mover {
 public:
  mover(const converter& planned, const number_list& sources, const number_list& targets,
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
  const engine* engine_ = nullptr;
};

}  // namespace interlane::detail::cpu
