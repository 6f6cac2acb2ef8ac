#include "algorithm/cpu/move.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace interlane::detail::cpu {
namespace {

// This batch and the prefetched one fit the first-level cache.
constexpr std::size_t batch_bytes = std::size_t{12} << 10;
constexpr std::size_t least_batch_records = 16;
constexpr std::size_t cache_line_bytes = 64;
// The processor's own prefetcher follows a longer record.
constexpr std::size_t most_prefetched_bytes = 512;

/// Where a batch's records have a route's bytes, from the first record's. Neighbouring routes
/// mostly share them.
class batch_offsets {
 public:
  batch_offsets(const records& side, const number_batch& indices, std::size_t count)
      : side_(side), indices_(indices), count_(count) {}

  const std::ptrdiff_t* of(std::size_t group, std::size_t size) {
    const std::ptrdiff_t stride = side_.shape->groups[group].tile_stride;
    const std::size_t width = side_.shape->width;
    if (size_ != 0 && stride == stride_ && (width == 1 || size == size_)) return offsets_;
    stride_ = stride;
    size_ = size;
    const auto fill = [&, first = side_.first, count = count_](const auto& tile_of) {
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t record = first + indices_[i];
        const std::size_t tile = tile_of(record);
        offsets_[i] = static_cast<std::ptrdiff_t>(tile) * stride +
                      static_cast<std::ptrdiff_t>((record - tile * width) * size);
      }
    };
    if (width == 1) {
      fill([](std::size_t record) { return record; });
    } else if (std::has_single_bit(width)) {
      fill([shift = std::countr_zero(width)](std::size_t record) { return record >> shift; });
    } else {
      fill([width](std::size_t record) { return record / width; });
    }
    return offsets_;
  }

 private:
  const records& side_;
  const number_batch& indices_;
  std::size_t count_;
  std::ptrdiff_t stride_ = 0;
  std::size_t size_ = 0;
  std::ptrdiff_t offsets_[batch_numbers];
};

struct value_moves {
  const std::byte* from;
  const std::ptrdiff_t* sources;
  std::byte* to;
  const std::ptrdiff_t* targets;
  std::size_t count;
};

/// Values of `Word` bytes, or with `Twice` of up to twice that, as two words that may overlap.
template <std::size_t Word, bool Twice>
void move_values(const value_moves moves, std::size_t size) {
  const std::size_t second = size - Word;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < moves.count; ++i) {
    const std::byte* from = moves.from + moves.sources[i];
    std::byte* to = moves.to + moves.targets[i];
    std::byte words[2][Word];
    std::memcpy(words[0], from, Word);
    if constexpr (Twice) std::memcpy(words[1], from + second, Word);
    std::memcpy(to, words[0], Word);
    if constexpr (Twice) std::memcpy(to + second, words[1], Word);
  }
}

void move_route(const value_moves& moves, std::size_t size) {
  if (size == 4) return move_values<4, false>(moves, size);
  if (size == 8) return move_values<8, false>(moves, size);
  if (size == 1) return move_values<1, false>(moves, size);
  if (size < 4) return move_values<2, true>(moves, size);
  if (size < 8) return move_values<4, true>(moves, size);
  if (size <= 16) return move_values<8, true>(moves, size);
  if (size <= 32) return move_values<16, true>(moves, size);
  for (std::size_t i = 0; i < moves.count; ++i)
    std::memmove(moves.to + moves.targets[i], moves.from + moves.sources[i], size);
}

/// Rows that are read at random are fetched a batch ahead. Only the first route would miss them,
/// and the memory would idle during the others.
void prefetch_rows(const records& side, const number_batch& indices, std::size_t count) {
  const group_geometry& group = side.shape->groups[0];
  const std::size_t last = std::min(group.end - group.begin, most_prefetched_bytes) - 1;
  for (std::size_t i = 0; i < count; ++i) {
    const std::byte* row = side.tile(0, indices[i]) + group.begin;
    for (std::size_t at = 0; at < last; at += cache_line_bytes) __builtin_prefetch(row + at);
    __builtin_prefetch(row + last);
  }
}

}  // namespace

void move_batch(const routing& routes, const records& from, const number_batch& sources,
                const records& to, const number_batch& targets, std::size_t count) {
  batch_offsets reads(from, sources, count);
  batch_offsets writes(to, targets, count);
  for (const auto& [source, target, size] : routes.routes) {
    move_route({from.bases[source.group] + source.offset, reads.of(source.group, size),
                to.bases[target.group] + target.offset, writes.of(target.group, size), count},
               size);
  }
}

std::size_t batch_records(const routing& routes) {
  return std::clamp(batch_bytes / routes.record_bytes, least_batch_records, batch_numbers);
}

void move_listed(const routing& routes, const records& from, const number_list& from_indices,
                 const records& to, const number_list& to_indices, std::size_t first,
                 std::size_t count) {
  const bool prefetches =
      from_indices.data != nullptr && from.shape->width == 1 && from.shape->groups.size() == 1;
  const std::size_t batch = batch_records(routes);
  const std::size_t end = first + count;
  number_batch sources[2];
  number_batch targets;
  read_numbers(from_indices, first, std::min(batch, count), sources[0]);
  for (unsigned turn = 0; first < end; first += batch, turn ^= 1) {
    const std::size_t size = std::min(batch, end - first);
    if (const std::size_t next = std::min(batch, end - first - size); next != 0) {
      read_numbers(from_indices, first + size, next, sources[turn ^ 1]);
      if (prefetches) prefetch_rows(from, sources[turn ^ 1], next);
    }
    read_numbers(to_indices, first, size, targets);
    move_batch(routes, from, sources[turn], to, targets, size);
  }
}

}  // namespace interlane::detail::cpu
