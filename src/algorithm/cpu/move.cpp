#include "algorithm/cpu/move.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>
#include <utility>
#include <vector>

#include "interlane/algorithm/arguments.hpp"

namespace interlane::detail::cpu {
namespace {

// This batch and the prefetched one fit the first-level cache.
constexpr std::size_t batch_bytes = std::size_t{12} << 10;
// With one route each record is visited only once, so the batch need not stay in the cache. A short
// one lets its misses overlap the work on the next batch's indices.
constexpr std::size_t row_batch_bytes = 1536;
constexpr std::size_t least_engine_routes = 3;
// With fewer values in all, an engine that is planned already does not repay its buffer.
constexpr std::size_t least_engine_values = 1024;
constexpr std::size_t least_batch_records = 8;
// A buffer of rows stays in the second-level cache.
constexpr std::size_t chunk_bytes = std::size_t{256} << 10;
// The indices of a piece stay in the second-level cache while it goes through every column. It is
// long enough for the processor to prefetch each.
constexpr std::size_t column_piece_records = 16384;
constexpr std::size_t column_turn_pieces = 8;
// Longer values gain from being fetched ahead.
constexpr std::size_t most_column_bytes = 32;
// The processor's own prefetcher follows a longer record.
constexpr std::size_t most_prefetched_bytes = 512;

/// Where a batch's records have the bytes of one route.
struct value_places {
  std::byte* base;
  const std::uint64_t* steps;
  std::ptrdiff_t step_bytes;

  std::byte* operator()(std::size_t i) const {
    return base + static_cast<std::ptrdiff_t>(steps[i]) * step_bytes;
  }
};

class batch_places {
 public:
  batch_places(const records& side, const number_batch& indices, std::size_t count)
      : side_(side), indices_(indices), count_(count) {}

  value_places of(const leaf_place& place, std::size_t size) {
    const std::ptrdiff_t stride = side_.shape->groups[place.group].tile_stride;
    const std::size_t width = side_.shape->width;
    if (width == 1) return {side_.tile(place.group, 0) + place.offset, indices_.data(), stride};
    const auto fill = [&, first = side_.first, count = count_](const auto& tile_of) {
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t tile = tile_of(first + indices_[i]);
        offsets_[i] = tile * stride + (first + indices_[i] - tile * width) * size;
      }
    };
    // Neighbouring routes mostly share their offsets.
    if (stride != stride_ || size != size_) {
      std::has_single_bit(width)
          ? fill([shift = std::countr_zero(width)](std::size_t record) { return record >> shift; })
          : fill([width](std::size_t record) { return record / width; });
      stride_ = stride;
      size_ = size;
    }
    return {side_.bases[place.group] + place.offset, offsets_, 1};
  }

 private:
  const records& side_;
  const number_batch& indices_;
  std::size_t count_;
  std::ptrdiff_t stride_ = 0;
  std::size_t size_ = 0;
  std::uint64_t offsets_[batch_numbers];
};

/// Values of `Word` bytes, or with `Twice` of up to twice that, as two words that may overlap.
template <std::size_t Word, bool Twice, class From, class To>
void move_values(const From from, const To to, std::size_t count, std::size_t size) {
  const std::size_t second = size - Word;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    std::byte words[2][Word];
    const std::byte* source = from(i);
    std::memcpy(words[0], source, Word);
    if constexpr (Twice) std::memcpy(words[1], source + second, Word);
    std::byte* target = to(i);
    std::memcpy(target, words[0], Word);
    if constexpr (Twice) std::memcpy(target + second, words[1], Word);
  }
}

/// `to(i)` is called once for each value, in order.
template <class From, class To>
void move_route(const From& from, const To& to, std::size_t count, std::size_t size) {
  if (size == 4) return move_values<4, false>(from, to, count, size);
  if (size == 8) return move_values<8, false>(from, to, count, size);
  if (size == 1) return move_values<1, false>(from, to, count, size);
  if (size < 4) return move_values<2, true>(from, to, count, size);
  if (size < 8) return move_values<4, true>(from, to, count, size);
  if (size == 16) return move_values<16, false>(from, to, count, size);
  if (size < 16) return move_values<8, true>(from, to, count, size);
  if (size <= 32) return move_values<16, true>(from, to, count, size);
  for (std::size_t i = 0; i < count; ++i) std::memmove(to(i), from(i), size);
}

/// One route of untiled records, by the indices of one side where they lie.
template <class Index, std::ptrdiff_t IndexStride>
void move_column(const route& path, const records& from, const records& to,
                 const number_list& indices, bool gathers) {
  const auto places = [&](const records& side, const leaf_place& place, auto record) {
    return [record, base = side.tile(place.group, 0) + place.offset,
            stride = side.shape->groups[place.group].tile_stride](std::size_t i) {
      return base + static_cast<std::ptrdiff_t>(record(i)) * stride;
    };
  };
  const auto listed = [data = indices.data](std::size_t i) {
    Index index = 0;
    std::memcpy(&index, data + i * IndexStride, sizeof index);
    return index;
  };
  const auto same = [](std::size_t i) { return i; };
  if (gathers) {
    move_route(places(from, path.from, listed), places(to, path.to, same), indices.count,
               path.size);
  } else {
    move_route(places(from, path.from, same), places(to, path.to, listed), indices.count,
               path.size);
  }
}

/// Null unless the indices are an array, or those of a sort, which lie beside their digits.
auto* column_mover_for(const number_list& indices) {
  const auto are = [&](std::size_t size, std::ptrdiff_t stride) {
    return indices.size == size && indices.stride == stride;
  };
  return are(8, 8)   ? move_column<std::uint64_t, 8>
         : are(4, 4) ? move_column<std::uint32_t, 4>
         : are(4, 8) ? move_column<std::uint32_t, 8>
                     : nullptr;
}

bool is_rows(const geometry& shape) { return shape.width == 1 && shape.groups.size() == 1; }

/// Rows that are read at random are fetched a batch ahead.
void prefetch_rows(const records& side, const number_batch& indices, std::size_t count) {
  const group_geometry& group = side.shape->groups[0];
  const std::size_t last = std::min(group.end - group.begin, most_prefetched_bytes) - 1;
  const std::byte* first = side.tile(0, 0) + group.begin;
  for (std::size_t i = 0; i < count; ++i) {
    const std::byte* row = first + static_cast<std::ptrdiff_t>(indices[i]) * group.tile_stride;
    for (std::size_t at = 0; at < last; at += line_bytes) prefetch(row + at);
    prefetch(row + last);
  }
}

/// A side without indices starts at its own first record.
void move_listed(const routing& routes, const records& from, const number_list& from_indices,
                 const records& to, const number_list& to_indices, std::size_t count,
                 lookahead ahead = {}) {
  const bool gathers = from_indices.data != nullptr;
  const bool scatters = to_indices.data != nullptr;
  const std::size_t batch = batch_records(routes);
  number_batch sources[2];
  number_batch targets;
  if (gathers) read_numbers(from_indices, 0, std::min(batch, count), sources[0]);
  for (std::size_t done = 0, turn = 0; done < count; done += batch, turn ^= 1) {
    const std::size_t size = std::min(batch, count - done);
    if (const std::size_t next = std::min(batch, count - done - size); next != 0 && gathers) {
      read_numbers(from_indices, done + size, next, sources[turn ^ 1]);
      if (is_rows(*from.shape)) prefetch_rows(from, sources[turn ^ 1], next);
    }
    if (scatters) read_numbers(to_indices, done, size, targets);
    move_batch(routes, gathers ? from : from.from(done), gathers ? sources[turn] : counting_up,
               scatters ? to : to.from(done), scatters ? targets : counting_up, size, ahead);
  }
}

}  // namespace

void move_batch(const routing& routes, const records& from, const number_batch& sources,
                const records& to, const number_batch& targets, std::size_t count,
                lookahead& ahead) {
  batch_places reads(from, sources, count);
  batch_places writes(to, targets, count);
  for (const auto& [source, target, size, no_change] : routes.routes) {
    ahead.fetch(divide_up(count * size, line_bytes));
    move_route(reads.of(source, size), writes.of(target, size), count, size);
  }
}

bool are_scattered(const number_list& indices) {
  constexpr std::size_t samples = 32;
  constexpr std::uint64_t near_records = 64;
  std::size_t far = 0;
  number_batch pair;
  for (std::size_t k = 0; k < samples && indices.count > 1; ++k) {
    read_numbers(indices, (indices.count - 2) * k / samples, 2, pair);
    far += pair[1] - pair[0] + near_records > 2 * near_records ? 1 : 0;
  }
  return far > samples / 2;
}

bool move_columns(const routing& routes, const records& from, const number_list& from_indices,
                  const records& to, const number_list& to_indices, std::size_t count,
                  unsigned threads) {
  const bool gathers = from_indices.data != nullptr;
  const number_list& indices = gathers ? from_indices : to_indices;
  const auto is_short_column = [&](const route& path) {
    return path.size <= most_column_bytes && is_contiguous(routes, path);
  };
  auto* const move = column_mover_for(indices);
  if (gathers == (to_indices.data != nullptr) || move == nullptr ||
      !std::ranges::all_of(routes.routes, is_short_column))
    return false;
  const std::size_t columns = routes.routes.size();
  const std::size_t pieces = divide_up(count, column_piece_records);
  const bool by_column = pieces > 1 && columns > 1 && are_scattered(indices);
  // Threads that scatter into one column would take its cache lines from each other.
  const std::size_t turn = by_column && !gathers && columns >= threads ? pieces
                           : by_column ? std::min(pieces, column_turn_pieces)
                                       : std::max(columns, column_turn_pieces);
  run_chunks(threads, pieces * columns, turn, [&](std::size_t task, std::size_t tasks) {
    for (const std::size_t end = task + tasks; task < end; ++task) {
      const route& path = routes.routes[by_column ? task / pieces : task % columns];
      const std::size_t first = (by_column ? task % pieces : task / columns) * column_piece_records;
      const number_list some = indices.slice(first, std::min(column_piece_records, count - first));
      move(path, gathers ? from : from.from(first), gathers ? to.from(first) : to, some, gathers);
    }
  });
  return true;
}

void permute_in_cycles(const routing& routes, const records& all, const number_list& order) {
  std::vector<bool> is_placed(order.count);
  std::size_t bytes = 0;  // With any padding that the routes carry, unlike `record_bytes`.
  for (const route& path : routes.routes) bytes += path.size;
  std::vector<std::byte> held(bytes);
  number_batch read;
  const auto each_route = [&](const auto& step) {
    std::byte* spare = held.data();
    for (const route& path : routes.routes) {
      step([&](std::size_t i) { return value_at(all, path.from, path.size, i); }, spare, path.size);
      spare += path.size;
    }
  };
  for (std::size_t start = 0; start < order.count; ++start) {
    for (std::size_t hole = start; !is_placed[hole]; hole = read[0]) {
      is_placed[hole] = true;
      read_numbers(order, hole, 1, read);
      if (read[0] == hole) break;
      each_route([&](const auto& of, std::byte* spare, std::size_t size) {
        if (hole == start) std::memcpy(spare, of(start), size);
        std::memcpy(of(hole), read[0] == start ? spare : of(read[0]), size);
      });
    }
  }
}

void append_to_bins(std::byte* rows, std::size_t row_bytes, const number_batch& bins,
                    std::size_t count, std::byte** bin_ends) {
  // Prefetch each bin ahead of its end, since a store that misses holds up all later stores.
  static constexpr std::size_t ahead_bytes = 2048;
  const auto take_end = [bin = bins.data(), bin_ends, row_bytes](std::size_t i) {
    const auto ahead = reinterpret_cast<std::uintptr_t>(bin_ends[bin[i]]) + ahead_bytes;
    for (std::size_t at = 0; at < std::min(row_bytes, ahead_bytes); at += line_bytes)
      prefetch<cache_level::first>(ahead + at);
    return std::exchange(bin_ends[bin[i]], bin_ends[bin[i]] + row_bytes);
  };
  move_route(value_places{rows, counting_up.data(), static_cast<std::ptrdiff_t>(row_bytes)},
             take_end, count, row_bytes);
}

std::size_t batch_records(const routing& routes) {
  const std::size_t bytes = routes.routes.size() == 1 ? row_batch_bytes : batch_bytes;
  return std::clamp(bytes / routes.record_bytes, least_batch_records, batch_numbers);
}

std::size_t chunk_records(const routing& routes) {
  return std::bit_floor(divide_up(chunk_bytes, routes.record_bytes));
}

bool gains_from_engine(const routing& routes, std::size_t count) {
  return routes.routes.size() >= least_engine_routes && count >= chunk_records(routes);
}

mover::mover(const converter& planned, const number_list& sources, const number_list& targets,
             std::size_t count)
    : routes_(planned.routes()),
      sources_(sources),
      targets_(targets),
      chunk_(std::min(count, chunk_records(routes_))),
      kind_(stores_for(count * routes_.record_bytes)) {
  const routing& routes = routes_;
  const shared_geometry& rows = sources.data != nullptr ? routes.from : routes.to;
  const group_geometry& group = rows->groups[0];
  const auto stride = static_cast<std::size_t>(group.tile_stride);
  const bool streams_records = has_long_routes(routes) && kind_ == stores::streamed;
  if (!streams_records &&
      ((sources.data != nullptr && targets.data != nullptr) || !is_rows(*rows) || !group.owned ||
       stride > 2 * routes.record_bytes || routes.routes.size() < least_engine_routes ||
       count * routes.routes.size() < least_engine_values))
    return;
  const leaf_place start{0, group.begin};
  try {
    if (!streams_records)
      whole_rows_ = {rows, rows, {{start, start, group.end - group.begin}}, stride};
    engine_ = &planned.host_engine();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // The records then move without it.
  }
}

std::shared_ptr<std::byte> mover::borrow_buffer() const {
  if (engine_ == nullptr) return nullptr;
  try {
    return borrow_memory(whole_rows_.from->groups[0].end + chunk_ * whole_rows_.record_bytes,
                         device::cpu, nullptr);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void mover::run(const records& from, const records& to, std::size_t first,
                std::size_t count) const {
  const bool gathers = sources_.data != nullptr;
  const bool scatters = targets_.data != nullptr;
  if (engine_ != nullptr && whole_rows_.routes.empty()) {
    const auto index = [](const number_list& listed, std::size_t i) {
      if (listed.data == nullptr) return i;
      number_batch read;
      read_numbers(listed, i, 1, read);
      return static_cast<std::size_t>(read[0]);
    };
    for (std::size_t i = first; i < first + count; ++i)
      engine_->run_serial(from.from(index(sources_, i)), to.from(index(targets_, i)), 1, kind_);
    return;
  }
  const std::shared_ptr<std::byte> memory = borrow_buffer();
  if (!memory) {
    return move_listed(routes_, gathers ? from : from.from(first), sources_.slice(first, count),
                       scatters ? to : to.from(first), targets_.slice(first, count), count);
  }
  std::byte* base = memory.get();
  const records buffer{whole_rows_.from.get(), &base, 0};
  for (const std::size_t end = first + count; first < end; first += chunk_) {
    const std::size_t size = std::min(chunk_, end - first);
    if (gathers) {
      move_listed(whole_rows_, from, sources_.slice(first, size), buffer, in_order, size);
      engine_->run_serial(buffer, to.from(first), size, kind_);
    } else {
      engine_->run_serial(from.from(first), buffer, size, stores::cached);
      move_listed(whole_rows_, buffer, in_order, to, targets_.slice(first, size), size,
                  {from.from(first + size), std::min(size, end - first - size)});
    }
  }
}

}  // namespace interlane::detail::cpu
