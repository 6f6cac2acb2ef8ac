// The CPU's packer takes the steps of packers.hpp, each shared among threads. It reads CSR arrays
// and structs through one interface (source.hpp). Sorting scatters each tile's records over the
// source, so the cost of interleaving is mostly cache misses. The packer therefore writes the tiles
// in the order in which their records lie in the source, and prefetches (tiles.cpp, prefetch.hpp):
// sequentially if a window fits the cache, and otherwise line by line from a queue.

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "device/threads.hpp"
#include "ragged/cpu/sort.hpp"
#include "ragged/cpu/source.hpp"
#include "ragged/cpu/tiles.hpp"
#include "ragged/window.hpp"

namespace interlane::detail {
namespace {

/// The least that a thread takes at a time, of the lengths and of the tiles.
constexpr std::size_t chunk_records = 8192;
constexpr std::size_t chunk_bytes = std::size_t{2} << 20;
/// Each chunk of tiles starts with nothing prefetched, so a thread gets at most this many chunks.
constexpr std::size_t chunks_per_thread = 8;
/// There are more chunks if they would otherwise be larger than this, and delay an interruption.
constexpr std::size_t most_chunk_bytes = std::size_t{64} << 20;
/// What the passes over the lengths cost for each record, as the bytes that a copy moves in the
/// same time. It decides how many threads they get.
constexpr std::size_t bookkeeping_bytes = 32;
/// A window of up to this size stays in or near the second-level cache while its tiles are written.
constexpr std::size_t most_sequential_bytes = std::size_t{3} << 19;

class cpu_packer {
 public:
  cpu_packer(packed_state& packed, const pack_source& source, const pack_options& options)
      : packed_(packed), source_(source), options_(options) {}

  void run() {
    const std::size_t tiles = shape_.tiles_for(count_);
    packed_.scratch.resize(2);
    packed_.scratch[0].resize(checked_multiply(count_, source_.length_sets() * word_bytes),
                              device::cpu);
    packed_.scratch[1].resize(tiles * sizeof *order_, device::cpu);
    lengths_ = packed_.scratch[0].data<std::uint32_t>();
    order_ = packed_.scratch[1].data<std::size_t>();

    packed_.window = choose_window(options_.sort_window, count_, shape_.lanes, survey());
    packed_.allocate_tables();
    parts_ = packed_.parts();
    sequential_ = source_.back_to_back() && count_ != 0 &&
                  packed_.useful_bytes() / count_ <=
                      most_sequential_bytes / std::max<std::size_t>(packed_.window, shape_.lanes);
    arrange_tiles();
    const std::size_t bytes = place_sections();
    tile_writer writer(packed_, source_, sequential_);
    packed_.tiles.resize(bytes, device::cpu);

    // Long lists come in smaller chunks, so that every thread gets some.
    const unsigned threads = threads_for(bytes, options_.threads);
    const std::size_t chunks = std::clamp(threads * chunks_per_thread, 1 + bytes / most_chunk_bytes,
                                          1 + bytes / chunk_bytes);
    run_chunks(threads, tiles, divide_up(tiles, chunks), [&](std::size_t first, std::size_t count) {
      writer.write({order_ + first, count});
    });
  }

 private:
  const std::uint32_t* lengths_of(std::size_t list) const {
    return lengths_ + source_.length_set_of(list) * count_;
  }
  std::uint32_t item_size(std::size_t list) const {
    return static_cast<std::uint32_t>(packed_.lists[list].type.size);
  }

  length_survey survey() {
    length_survey all{.ranges =
                          std::vector<word_range>(divide_up<std::size_t>(count_, survey_block))};
    std::mutex adding;
    run_chunks(light_threads_, count_, chunk_records, [&](std::size_t first, std::size_t count) {
      length_survey own;
      std::vector<length_totals> totals(shape_.lists);
      for (std::size_t at = first; at < first + count; at += survey_block) {
        const std::size_t size = std::min<std::size_t>(survey_block, first + count - at);
        all.ranges[at / survey_block] = survey_records(at, size, totals, own);
      }
      const std::scoped_lock lock(adding);
      all.words += own.words;
      all.unsorted_words += own.unsorted_words;
      for (std::size_t k = 0; k < totals.size(); ++k) {
        list_info& list = packed_.lists[k];
        list.values += totals[k].values;
        list.longest = std::max<std::size_t>(list.longest, totals[k].longest);
      }
    });
    return all;
  }

  word_range survey_records(std::size_t first, std::size_t count,
                            std::vector<length_totals>& totals, length_survey& sums) const {
    source_.measure(first, count, lengths_ + first, count_);
    std::uint32_t keys[survey_block] = {};
    std::uint32_t longest_of_runs[survey_block / survey_lanes];
    length_totals found;
    for (std::size_t k = 0; k < shape_.lists; ++k) {
      const std::span lengths(lengths_of(k) + first, count);
      if (k == 0 || source_.length_set_of(k) != source_.length_set_of(k - 1))
        found = kernels_.tally(lengths, longest_of_runs);
      if (!list_fits(found.longest, item_size(k))) {
        const auto fits = [&](std::uint32_t length) { return list_fits(length, item_size(k)); };
        fail_list_too_long(packed_.lists[k],
                           first + (std::ranges::find_if_not(lengths, fits) - lengths.begin()));
      }
      totals[k].values += found.values;
      totals[k].longest = std::max(totals[k].longest, found.longest);
      for (std::size_t at = 0; at < count; at += survey_lanes) {
        sums.unsorted_words += std::min<std::size_t>(survey_lanes, count - at) *
                               list_words(longest_of_runs[at / survey_lanes], item_size(k));
      }
      sums.words += kernels_.add_words(lengths, item_size(k), keys);
    }
    return kernels_.range_of({keys, count});
  }

  void arrange_tiles() const {
    const std::size_t windows = round_up(chunk_records, packed_.window);
    // If a chunk of whole windows is also whole tiles, it is sorted, sized and ordered in one go,
    // while its lengths are in the cache.
    const bool at_once = windows % shape_.lanes == 0;
    if (!at_once) {
      run_chunks(light_threads_, count_, windows,
                 [&](std::size_t first, std::size_t count) { sort_windows(first, count); });
      run_chunks(light_threads_, count_, chunk_records,
                 [&](std::size_t first, std::size_t count) { size_sections(first, count); });
    }
    run_chunks(light_threads_, count_, round_up<std::size_t>(windows, shape_.lanes),
               [&](std::size_t first, std::size_t count) {
                 if (at_once) {
                   sort_windows(first, count);
                   size_sections(first, count);
                 }
                 order_tiles(first, count);
               });
  }

  void sort_windows(std::size_t first, std::size_t count) const {
    if (packed_.window == 1) return;
    window_sorter sorter;
    std::vector<std::uint32_t> keys;
    for (const std::size_t end = first + count; first < end; first += keys.size()) {
      keys.assign(std::min(packed_.window, end - first), 0);
      for (std::size_t k = 0; k < shape_.lists; ++k)
        kernels_.add_words({lengths_of(k) + first, keys.size()}, item_size(k), keys.data());
      sorter.sort(keys, kernels_.range_of(keys), packed_.to_index.data<std::int32_t>() + first,
                  packed_.to_slot.data<std::int32_t>() + first);
    }
  }

  /// Whether each list of a tile's first record has as many words as any in the tile. That record
  /// has the tile's largest key, and if all lists have the same lengths, a record with a smaller
  /// key cannot have more words in any list.
  bool first_lane_is_longest() const {
    std::size_t largest_key = 0;
    for (const list_info& list : packed_.lists)
      largest_key += list_words(list.longest, list.type.size);
    return source_.length_sets() == 1 && largest_key <= UINT32_MAX &&
           (packed_.window % shape_.lanes == 0 || packed_.window == count_);
  }

  void size_sections(std::size_t first, std::size_t count) const {
    const std::size_t lanes_to_see = first_lane_is_longest() ? 1 : shape_.lanes;
    auto* sizes = packed_.sections.data<std::int64_t>() + first / shape_.lanes * shape_.sections();
    for (std::size_t slot = first; slot < first + count; slot += shape_.lanes) {
      std::size_t bytes = 0;
      const auto add_section = [&](std::size_t rows) {
        *sizes++ = static_cast<std::int64_t>(rows * shape_.row_bytes());
        bytes += rows * shape_.row_bytes();
      };
      add_section(shape_.head_rows());
      std::uint32_t longest = 0;
      for (std::size_t k = 0; k < shape_.lists; ++k) {
        if (k == 0 || source_.length_set_of(k) != source_.length_set_of(k - 1))
          longest = longest_in(lengths_of(k), slot, std::min(slot + lanes_to_see, count_));
        add_section(list_words(longest, item_size(k)));
      }
      sizes[-1] += static_cast<std::int64_t>(tile_shape::filler_after(bytes));
    }
  }

  std::uint32_t longest_in(const std::uint32_t* lengths, std::size_t slot, std::size_t end) const {
    std::uint32_t longest = 0;
    for (; slot < end; ++slot) longest = std::max(longest, lengths[parts_.index_at(slot)]);
    return longest;
  }

  /// Chooses the order in which tiles are written. The sort is stable, so a tile of a common length
  /// takes its records from a short stretch of the source. In the order of those stretches, a tile
  /// finds cache lines that the tiles before it have loaded.
  void order_tiles(std::size_t first, std::size_t count) const {
    const std::size_t first_tile = first >> parts_.lane_bits;
    const std::size_t tiles = shape_.tiles_for(count);
    std::vector<std::size_t> stretches(tiles);
    std::vector<std::size_t> starts(tiles);
    for (std::size_t i = 0; i < tiles; ++i) {
      const std::size_t index = place_in_source(first + (i << parts_.lane_bits));
      stretches[i] = (std::clamp(index, first, first + count - 1) - first) >> parts_.lane_bits;
      ++starts[stretches[i]];
    }
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), first_tile);
    for (std::size_t i = 0; i < tiles; ++i) order_[starts[stretches[i]]++] = first_tile + i;
  }

  /// The index by which the tile at `slot` is ordered: that of its middle record, or with
  /// sequential prefetching, the highest index among its records.
  std::size_t place_in_source(std::size_t slot) const {
    const auto used = static_cast<std::int32_t>(std::min<std::size_t>(shape_.lanes, count_ - slot));
    if (!sequential_ || !parts_.to_index) return parts_.index_at(slot + used / 2);
    std::int32_t furthest = INT32_MIN;
    for (std::int32_t l = 0; l < used; ++l)
      furthest = std::max(furthest, parts_.to_index[slot + l] + l);
    return slot + furthest;
  }

  /// Turns the sections' sizes into their starts, and returns the bytes of all tiles.
  std::size_t place_sections() const {
    auto* sections = packed_.sections.data<std::int64_t>();
    const std::size_t count = packed_.section_count();
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < count; ++i)
      bytes = checked_add(bytes, std::exchange(sections[i], bytes));
    sections[count] = static_cast<std::int64_t>(bytes);
    return bytes;
  }

  const pack_kernels& kernels_ = active_pack_kernels();
  packed_state& packed_;
  const pack_source& source_;
  const pack_options& options_;
  const tile_shape shape_ = packed_.shape;
  const std::size_t count_ = packed_.count;
  const unsigned light_threads_ = threads_for(count_ * bookkeeping_bytes, options_.threads);
  std::uint32_t* lengths_ = nullptr;  ///< For each length set, of every record.
  std::size_t* order_ = nullptr;      ///< The tiles, in the order in which they are written.
  packed_parts parts_;
  bool sequential_ = false;  ///< Whether the source is prefetched from front to back.
};

}  // namespace

void pack_from(packed_state& packed, const pack_source& source, const pack_options& options) {
  cpu_packer(packed, source, options).run();
}

}  // namespace interlane::detail
