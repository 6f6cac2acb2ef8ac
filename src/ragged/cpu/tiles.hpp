#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>

#include "ragged/cpu/source.hpp"

namespace interlane::detail {

class tile_pipeline;

/// Writes the tiles of a state whose tables are filled in. Once constructed it cannot fail for lack
/// of memory, so it may overwrite the tiles of an earlier packing.
class tile_writer {
 public:
  /// `sequential` is as for pack_source::fetcher().
  tile_writer(const packed_state& packed, const pack_source& source, bool sequential);
  tile_writer(const tile_writer&) = delete;
  tile_writer& operator=(const tile_writer&) = delete;
  ~tile_writer();

  /// Writes these tiles in this order, once the state has their memory. Several threads may call
  /// it.
  void write(std::span<const std::size_t> tiles);

 private:
  const packed_state& packed_;
  const pack_source& source_;
  const bool sequential_;
  std::mutex reserve_mutex_;
  /// It takes the first tiles, and any for which there is no memory to make another.
  std::unique_ptr<tile_pipeline> reserve_;
  std::atomic<bool> is_reserve_new_ = true;
};

}  // namespace interlane::detail
