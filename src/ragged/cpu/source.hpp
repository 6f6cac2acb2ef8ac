#pragma once

// Records as the CPU's packer reads them: first their lengths in order, and then tile by tile.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ragged/cpu/kernels.hpp"
#include "ragged/csr.hpp"
#include "ragged/state.hpp"

namespace interlane::detail {

/// The records of one tile, as their source has them. Lanes without a record are zero.
struct fetched_tile {
  std::vector<std::uint32_t> fields;   ///< Their rows.
  std::vector<std::uint32_t> lengths;  ///< For each length set, every lane.
  std::vector<std::uint64_t> starts;   ///< Likewise.
  std::vector<section_source> lists;   ///< These point into the two above.
};

/// The records in the lanes of a tile.
struct tile_records {
  std::size_t first_slot;
  std::size_t count;
  const std::int32_t* to_index;  ///< As in packed_parts, from that slot on, and never null.

  std::size_t index(std::size_t lane) const { return first_slot + lane + to_index[lane]; }
};

/// Serves one thread.
class tile_fetcher {
 public:
  virtual ~tile_fetcher() = default;

  /// These records will be fetched soon.
  virtual void expect(const tile_records& /*records*/) {}

  /// Each list of `into` comes with its rows, its item size and its two arrays.
  virtual void fetch(const tile_records& records, fetched_tile& into) = 0;
};

class pack_source {
 public:
  virtual ~pack_source() = default;

  /// Lists that are known to have the same lengths, such as a matrix's indices and values, form one
  /// length set, which is measured once.
  std::size_t length_sets() const { return length_sets_; }
  std::size_t length_set_of(std::size_t list) const { return length_set_of_[list]; }

  /// Whether neighbouring records' items are neighbours in memory.
  virtual bool back_to_back() const = 0;

  /// Gives the lengths of up to `survey_block` records, with `pitch` numbers from one length set to
  /// the next. Throws argument_error for a list that does not fit 32 bits.
  virtual void measure(std::size_t first, std::size_t count, std::uint32_t* lengths,
                       std::size_t pitch) const = 0;

  /// With `sequential`, tiles must come in the order of their last records, and the fetcher sets
  /// each list's `ahead`. That is only for records that lie back to back.
  virtual std::unique_ptr<tile_fetcher> fetcher(bool sequential) const = 0;

 protected:
  std::size_t length_sets_ = 0;
  std::vector<std::size_t> length_set_of_;
};

/// Writes the rows of the fields, which for a lane are the `bytes` at `place(lane)`.
template <class Place>
void gather_fields(const Place& place, std::size_t bytes, std::size_t count, std::size_t lanes,
                   std::uint32_t* row) {
  // A constant size needs no call of memcpy.
  const auto gather = [&]<std::size_t Size>(std::size_t at) {
#pragma GCC unroll 4
    for (std::size_t l = 0; l < count; ++l) {
      std::uint32_t word = 0;
      __builtin_memcpy(&word, place(l) + at, Size);
      row[l] = word;
    }
  };
  for (std::size_t at = 0; at < bytes; at += word_bytes, row += lanes) {
    switch (bytes - at) {
      case 1: gather.template operator()<1>(at); break;
      case 2: gather.template operator()<2>(at); break;
      case 3: gather.template operator()<3>(at); break;
      default: gather.template operator()<word_bytes>(at);
    }
  }
}

/// Fills a state that is already described.
void pack_from(packed_state& packed, const pack_source& source, const pack_options& options);

}  // namespace interlane::detail
