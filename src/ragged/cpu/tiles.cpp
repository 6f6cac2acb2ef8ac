// Writing tiles is a software pipeline. Each stage finds the addresses that the next one reads, so
// the stages work on different tiles at once:
//
//   prefetch the tables --> prefetch offsets and fields --> fetch them --> interleave
//                                                           and prefetch the items

#include "ragged/cpu/tiles.hpp"

#include <algorithm>
#include <new>
#include <optional>

namespace interlane::detail {
namespace {

/// Larger output gets non-temporal stores. In the cache it would only push out its own source.
constexpr std::size_t least_streamed_bytes = std::size_t{16} << 20;

/// How many tiles each stage runs ahead of the next. One would not do, since a small tile takes
/// less time than a load from memory.
constexpr std::size_t stage_tiles = 4;
/// Tiles differ in size, so several are queued. There are then always lines to prefetch while a
/// tile is written.
constexpr std::size_t most_fetched_tiles = 8;
constexpr std::size_t most_queued_lines = 2048;

}  // namespace

class tile_pipeline {
 public:
  tile_pipeline(const packed_state& packed, const pack_source& source, bool sequential)
      : packed_(packed), sequential_(sequential), fetcher_(source.fetcher(sequential)) {
    for (std::size_t i = 0; i < std::min(parts_.tile_count(), most_fetched_tiles); ++i)
      make_room(fetched_[i], source);
  }

  void run(std::span<const std::size_t> tiles) {
    tiles_ = tiles;
    const pack_kernels& kernels = active_pack_kernels();
    const bool streaming = packed_.tiles.size() >= least_streamed_bytes;
    for (std::size_t i = 0, next = 0; i < tiles_.size(); ++i) {
      const std::size_t now = i % most_fetched_tiles;
      while (next < std::min(i + most_fetched_tiles, tiles_.size()) &&
             (next <= i + 1 || queue_.added() - queued_[now] < most_queued_lines)) {
        fetch(next++);
      }
      queue_.catch_up(queued_[now]);
      kernels.interleave({shape_.lanes, fetched_[now].fields, fetched_[now].lists},
                         packed_.tiles.data() + *parts_.sections_of(tiles_[i]), queue_, streaming);
    }
    kernels.finish_streaming();
  }

 private:
  void make_room(fetched_tile& tile, const pack_source& source) const {
    const std::size_t field_bytes = shape_.field_rows() * shape_.row_bytes();
    // Without lists, the fields' section is the last, and gets the filler.
    const std::size_t filler = shape_.lists == 0 ? tile_shape::filler_after(field_bytes) : 0;
    tile.fields.resize((field_bytes + filler) / word_bytes);
    tile.lengths.resize(source.length_sets() * shape_.lanes);
    tile.starts.resize(tile.lengths.size());
    for (std::size_t k = 0; k < shape_.lists; ++k) {
      const std::size_t first = source.length_set_of(k) * shape_.lanes;
      tile.lists.push_back({.item_size = static_cast<std::uint32_t>(packed_.lists[k].type.size),
                            .lengths = &tile.lengths[first],
                            .starts = &tile.starts[first]});
    }
  }

  tile_records records_of(std::size_t tile) const {
    static constexpr std::int32_t unmoved[most_lanes] = {};
    const std::size_t first = tile << parts_.lane_bits;
    return {first, std::min<std::size_t>(shape_.lanes, parts_.count - first),
            parts_.to_index ? parts_.to_index + first : unmoved};
  }

  void fetch(std::size_t i) {
    if (i + 2 * stage_tiles < tiles_.size()) {
      const std::size_t tile = tiles_[i + 2 * stage_tiles];
      prefetch_bytes(address_of(records_of(tile).to_index), shape_.row_bytes());
      cpu::prefetch(address_of(parts_.sections_of(tile)));
      cpu::prefetch(address_of(parts_.sections_of(tile + 1)));
    }
    if (i + stage_tiles < tiles_.size()) fetcher_->expect(records_of(tiles_[i + stage_tiles]));

    fetched_tile& into = fetched_[i % most_fetched_tiles];
    const std::int64_t* start = parts_.sections_of(tiles_[i]);
    for (section_source& list : into.lists) {
      ++start;
      list.rows = static_cast<std::size_t>(start[1] - start[0]) / word_bytes >> parts_.lane_bits;
    }
    const tile_records records = records_of(tiles_[i]);
    if (records.count < shape_.lanes) {
      std::ranges::fill(into.fields, 0);
      std::ranges::fill(into.lengths, 0);
      std::ranges::fill(into.starts, 0);
    }
    fetcher_->fetch(records, into);
    if (sequential_) return;
    for (const section_source& list : into.lists) queue_.add(list, shape_.lanes);
    queued_[i % most_fetched_tiles] = queue_.added();
  }

  const packed_state& packed_;
  const tile_shape shape_ = packed_.shape;
  const packed_parts parts_ = packed_.parts();
  std::span<const std::size_t> tiles_;
  const bool sequential_;
  const std::unique_ptr<tile_fetcher> fetcher_;
  prefetch_queue queue_;
  fetched_tile fetched_[most_fetched_tiles];
  std::size_t queued_[most_fetched_tiles] = {};  ///< The queue's lines, up to each of those.
};

tile_writer::tile_writer(const packed_state& packed, const pack_source& source, bool sequential)
    : packed_(packed),
      source_(source),
      sequential_(sequential),
      reserve_(std::make_unique<tile_pipeline>(packed, source, sequential)) {}

tile_writer::~tile_writer() = default;

void tile_writer::write(std::span<const std::size_t> tiles) {
  // Each call wants a new pipeline, which prefetches from where its tiles start. A used one would
  // go on from where its last tiles ended, so the reserve is reused only if memory is short.
  std::optional<tile_pipeline> own;
  if (!is_reserve_new_.exchange(false)) {
    try {
      own.emplace(packed_, source_, sequential_);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the reserve is for this
    }
  }
  if (own) return own->run(tiles);
  const std::scoped_lock lock(reserve_mutex_);
  reserve_->run(tiles);
}

}  // namespace interlane::detail
