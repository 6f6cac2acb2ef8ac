// Four passes, each shared among threads: survey the lengths, sort each window, size each section,
// and interleave the tiles.

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <numeric>

#include "base/fail.hpp"
#include "device/threads.hpp"
#include "ragged/interleave.hpp"
#include "ragged/packers.hpp"
#include "ragged/window.hpp"

namespace interlane::detail {
namespace {

/// What a thread takes at a time, of the lengths and of the tiles.
constexpr std::size_t chunk_records = 8192;
constexpr std::size_t chunk_bytes = std::size_t{2} << 20;
/// About what the passes over the lengths cost for a record, in bytes that a copy moves meanwhile.
constexpr std::size_t bookkeeping_bytes = 64;
/// Beyond this the tiles would only push their own source out of the cache.
constexpr std::size_t least_streamed_bytes = std::size_t{16} << 20;

/// Sorts by the upper 32 bits, of which `key_bits` are in use, and keeps the order of equal keys.
void sort_by_upper_half(std::vector<std::uint64_t>& items, std::vector<std::uint64_t>& spare,
                        unsigned key_bits) {
  constexpr unsigned most_digit_bits = 12;  // The counters then stay in the L1 cache.
  const unsigned digit_bits =
      std::min({most_digit_bits, key_bits, static_cast<unsigned>(std::bit_width(items.size()))});
  std::uint32_t starts[1U << most_digit_bits];
  const std::size_t digits = std::size_t{1} << digit_bits;
  spare.resize(items.size());
  for (unsigned shift = 32; shift < 32 + key_bits; shift += digit_bits) {
    std::fill_n(starts, digits, 0);
    for (const std::uint64_t item : items) ++starts[item >> shift & (digits - 1)];
    std::exclusive_scan(starts, starts + digits, starts, std::uint32_t{0});
    for (const std::uint64_t item : items) spare[starts[item >> shift & (digits - 1)]++] = item;
    items.swap(spare);
  }
}

/// The records of one tile, as their source has them.
struct fetched_tile {
  explicit fetched_tile(const tile_shape& shape)
      : heads(shape.lanes * shape.head_rows() * word_bytes),
        sections(shape.sections() * shape.lanes) {}

  std::vector<std::byte> heads;      ///< Each lane's part of the first section.
  std::vector<list_items> sections;  ///< For each section, every lane.
};

class cpu_packer {
 public:
  cpu_packer(packed_state& packed, const record_source& source, const std::uint32_t* places,
             const pack_options& options)
      : packed_(packed), source_(source), places_(places), options_(options) {}

  void run() {
    packed_.scratch.resize(1);
    packed_.scratch[0].resize(checked_multiply(count_, shape_.lists * word_bytes), device::cpu);
    words_ = packed_.scratch[0].data<std::uint32_t>();
    packed_.window = choose_window(options_.sort_window, count_, shape_.lanes, survey());
    packed_.allocate_tables();
    if (packed_.window > 1) {
      run_chunks(light_threads_, count_, round_up(chunk_records, packed_.window),
                 [&](std::size_t first, std::size_t count) { sort_windows(first, count); });
    }
    parts_ = packed_.parts();
    const std::size_t bytes = place_sections();
    packed_.tiles.resize(bytes, device::cpu);
    // Long lists come in smaller chunks, so that every thread gets some.
    const std::vector<std::size_t> tiles = tiles_by_source();
    const std::size_t chunk = divide_up(tiles.size(), 1 + bytes / chunk_bytes);
    run_chunks(threads_for(bytes, options_.threads), tiles.size(), chunk,
               [&](std::size_t first, std::size_t count) {
                 write_tiles(std::span(tiles).subspan(first, count));
               });
  }

 private:
  static std::uint32_t as_key(std::size_t words) {
    return static_cast<std::uint32_t>(std::min<std::size_t>(words, UINT32_MAX));
  }

  length_survey survey() {
    length_survey all{.ranges =
                          std::vector<word_range>(divide_up<std::size_t>(count_, survey_block))};
    std::mutex adding;
    run_chunks(light_threads_, count_, chunk_records, [&](std::size_t first, std::size_t count) {
      length_survey own;
      std::vector<list_info> totals = blank_totals_;
      std::vector<list_items> lists(std::size_t{survey_block} * shape_.lists);
      for (std::size_t at = first; at < first + count; at += survey_block) {
        const std::size_t size = std::min<std::size_t>(survey_block, first + count - at);
        all.ranges[at / survey_block] = survey_records(at, size, lists, totals, own);
      }
      const std::scoped_lock lock(adding);
      all.words += own.words;
      all.unsorted_words += own.unsorted_words;
      for (std::size_t k = 0; k < totals.size(); ++k) {
        packed_.lists[k].values += totals[k].values;
        packed_.lists[k].longest = std::max(packed_.lists[k].longest, totals[k].longest);
      }
    });
    return all;
  }

  word_range survey_records(std::size_t first, std::size_t count, std::vector<list_items>& lists,
                            std::vector<list_info>& totals, length_survey& sums) const {
    std::size_t indices[survey_block];
    std::size_t keys[survey_block] = {};
    std::iota(indices, indices + count, first);
    source_.fetch(source_.context, {indices, count, places_, lists.data(), nullptr, 0});
    for (std::size_t k = 0; k < shape_.lists; ++k) {
      const std::size_t item_size = totals[k].type.size;
      for (std::size_t start = 0; start < count; start += survey_lanes) {
        const std::size_t end = std::min<std::size_t>(start + survey_lanes, count);
        std::size_t longest = 0;
        std::size_t values = 0;
        for (std::size_t i = start; i < end; ++i) {
          const std::size_t length = lists[k * count + i].count;
          if (!list_fits(length, item_size)) fail_list_too_long(totals[k], first + i);
          keys[i] += words_[(first + i) * shape_.lists + k] = as_key(list_words(length, item_size));
          longest = std::max(longest, length);
          values += length;
        }
        totals[k].values += values;
        totals[k].longest = std::max(totals[k].longest, longest);
        sums.unsorted_words += (end - start) * list_words(longest, item_size);
      }
    }
    std::size_t least = SIZE_MAX;
    std::size_t most = 0;
    for (std::size_t i = 0; i < count; ++i) {
      least = std::min(least, keys[i]);
      most = std::max(most, keys[i]);
    }
    sums.words += std::accumulate(keys, keys + count, std::size_t{0});
    return {as_key(least), as_key(most)};
  }

  void sort_windows(std::size_t first, std::size_t count) const {
    auto* to_index = packed_.to_index.data<std::int32_t>();
    auto* to_slot = packed_.to_slot.data<std::int32_t>();
    std::vector<std::uint64_t> items;
    std::vector<std::uint64_t> spare;
    for (const std::size_t end = first + count; first < end; first += items.size()) {
      items.resize(std::min(packed_.window, end - first));
      std::uint64_t least = UINT32_MAX;
      std::uint64_t most = 0;
      const std::uint32_t* words = words_ + first * shape_.lists;
      for (std::uint64_t& item : items) {
        item = as_key(std::accumulate(words, words + shape_.lists, std::size_t{0}));
        words += shape_.lists;
        least = std::min(least, item);
        most = std::max(most, item);
      }
      for (std::size_t i = 0; i < items.size(); ++i) items[i] = (most - items[i]) << 32 | i;
      sort_by_upper_half(items, spare, static_cast<unsigned>(std::bit_width(most - least)));
      for (std::size_t slot = 0; slot < items.size(); ++slot) {
        const auto index = static_cast<std::uint32_t>(items[slot]);
        to_index[first + slot] = static_cast<std::int32_t>(index - slot);
        to_slot[first + index] = static_cast<std::int32_t>(slot - index);
      }
    }
  }

  /// Returns the bytes of all tiles.
  std::size_t place_sections() const {
    auto* sections = packed_.sections.data<std::int64_t>();
    run_chunks(light_threads_, count_, chunk_records, [&](std::size_t first, std::size_t count) {
      for (std::size_t slot = first; slot < first + count; slot += shape_.lanes)
        size_sections(slot, sections + slot / shape_.lanes * shape_.sections());
    });
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < packed_.section_count(); ++i)
      bytes = checked_add(bytes, std::exchange(sections[i], bytes));
    sections[packed_.section_count()] = static_cast<std::int64_t>(bytes);
    return bytes;
  }

  void size_sections(std::size_t first_slot, std::int64_t* sizes) const {
    const std::size_t end = std::min<std::size_t>(first_slot + shape_.lanes, count_);
    std::size_t bytes = sizes[0] =
        static_cast<std::int64_t>(shape_.head_rows() * shape_.row_bytes());
    for (std::size_t k = 0; k < shape_.lists; ++k) {
      std::uint32_t rows = 0;
      for (std::size_t slot = first_slot; slot < end; ++slot)
        rows = std::max(rows, words_[parts_.index_at(slot) * shape_.lists + k]);
      bytes += sizes[1 + k] = static_cast<std::int64_t>(rows * shape_.row_bytes());
    }
    sizes[shape_.lists] += static_cast<std::int64_t>(tile_shape::filler_after(bytes));
  }

  /// The sort is stable, so a tile of a common length draws on a short stretch of the source. Taken
  /// in the order of those stretches, tiles find their neighbours' cache lines already loaded.
  std::vector<std::size_t> tiles_by_source() const {
    std::vector<std::size_t> tiles(shape_.tiles_for(count_));
    const auto stretch = [&](std::size_t tile) {
      const std::size_t middle = std::min(tile * shape_.lanes + shape_.lanes / 2, count_ - 1);
      return parts_.index_at(middle) >> parts_.lane_bits;
    };
    std::vector<std::size_t> starts(tiles.size());
    for (std::size_t tile = 0; tile < tiles.size(); ++tile) ++starts[stretch(tile)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
    for (std::size_t tile = 0; tile < tiles.size(); ++tile) tiles[starts[stretch(tile)]++] = tile;
    return tiles;
  }

  void fetch_tile(std::size_t tile, fetched_tile& into) const {
    const std::size_t lanes = shape_.lanes;
    const std::size_t used = std::min(lanes, count_ - tile * lanes);
    const std::size_t pitch = shape_.head_rows() * word_bytes;
    std::size_t indices[64];
    // Lanes without a record repeat the last, and are then emptied.
    for (std::size_t l = 0; l < lanes; ++l)
      indices[l] = parts_.index_at(tile * lanes + std::min(l, used - 1));
    list_items* lists = into.sections.data() + lanes;
    source_.fetch(source_.context, {indices, lanes, places_, lists, into.heads.data(), pitch});
    for (std::size_t l = 0; l < lanes; ++l)
      into.sections[l] = {into.heads.data() + l * pitch, l < used ? pitch : 0};
    for (std::size_t k = 0; k < shape_.lists; ++k, lists += lanes) {
      std::fill(lists + used, lists + lanes, list_items{});
      std::byte* lengths = into.heads.data() + (shape_.field_rows() + k) * word_bytes;
      std::size_t longest = 0;
      for (std::size_t l = 0; l < used; ++l) {
        const auto length = static_cast<std::uint32_t>(lists[l].count);
        std::memcpy(lengths + l * pitch, &length, sizeof length);
        longest = std::max(longest, lists[l].count);
      }
      if (list_words(longest, packed_.lists[k].type.size) > rows_of(tile, 1 + k))
        fail("a list grew while its record was being packed");
    }
  }

  std::size_t rows_of(std::size_t tile, std::size_t section) const {
    const std::int64_t* start = parts_.sections_of(tile) + section;
    return static_cast<std::size_t>(start[1] - start[0]) / word_bytes >> parts_.lane_bits;
  }

  void write_tiles(std::span<const std::size_t> tiles) const {
    const bool streaming = packed_.tiles.size() >= least_streamed_bytes;
    const auto section = [&](const fetched_tile& tile, std::size_t s) -> section_source {
      return {std::span(tile.sections).subspan(s * shape_.lanes, shape_.lanes),
              s == 0 ? 1 : packed_.lists[s - 1].type.size};
    };
    fetched_tile now(shape_);
    fetched_tile next(shape_);
    prefetch_queue ahead;
    fetch_tile(tiles[0], next);
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      std::swap(now, next);
      if (i + 1 < tiles.size()) {
        fetch_tile(tiles[i + 1], next);
        for (std::size_t s = 1; s < shape_.sections(); ++s)
          ahead.add(section(next, s), rows_of(tiles[i + 1], s));
      }
      const std::int64_t* starts = parts_.sections_of(tiles[i]);

      for (std::size_t s = 0; s < shape_.sections(); ++s) {
        interleave(section(now, s), rows_of(tiles[i], s), packed_.tiles.data() + starts[s], ahead,
                   streaming);
      }
      ahead.finish();
    }
    finish_streaming();
  }

  packed_state& packed_;
  const record_source& source_;
  const std::uint32_t* places_;
  const pack_options& options_;
  const tile_shape shape_ = packed_.shape;
  const std::size_t count_ = packed_.count;
  const std::vector<list_info> blank_totals_ = packed_.lists;
  const unsigned light_threads_ = threads_for(count_ * bookkeeping_bytes, options_.threads);
  std::uint32_t* words_ = nullptr;  ///< Of each list of each record.
  packed_parts parts_;
};

}  // namespace

void pack_on_cpu(packed_state& packed, const record_source& source, const std::uint32_t* places,
                 const pack_options& options) {
  cpu_packer(packed, source, places, options).run();
}

}  // namespace interlane::detail
