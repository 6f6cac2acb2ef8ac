#pragma once

// What a dynamic_packed holds.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "interlane/device/gpu_scope.hpp"
#include "interlane/ragged/dynamic_packed.hpp"
#include "ragged/format.hpp"

namespace interlane::detail {

/// Memory on the host or the GPU that is kept while it is large enough.
class reusable_block {
 public:
  /// What it held is lost, and what it holds is not initialised. A GPU's is for work on `stream`
  /// and after it.
  void resize(std::size_t bytes, device where, cuda_stream stream = nullptr);

  /// The same memory, of size 0 until it is resized.
  reusable_block emptied() const {
    reusable_block same = *this;
    same.size_ = 0;
    return same;
  }

  std::size_t size() const { return size_; }

  template <class Item = std::byte>
  Item* data() const {
    return reinterpret_cast<Item*>(memory_.get());
  }

 private:
  std::shared_ptr<std::byte> memory_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  int gpu_ = any_gpu;  ///< On the host, any_gpu.
};

struct packed_state {
  std::optional<schema> record;
  std::optional<schema> in_lane;  ///< The same fields, at their places in a lane.
  std::vector<list_info> lists;
  tile_shape shape{32, 0, 0};
  std::size_t count = 0;
  std::size_t window = 1;
  device where = device::cpu;

  // As in packed_parts.
  reusable_block tiles;
  reusable_block sections;
  reusable_block to_index;
  reusable_block to_slot;

  /// The packer's, kept by assign() for its next call.
  std::vector<reusable_block> scratch;
  /// The three tables of the call before the last. assign() fills these, so that a failure finds
  /// the present ones intact.
  std::array<reusable_block, 3> spare_tables;

  /// Sets everything but the window, the lists' totals and the memory. Throws argument_error for a
  /// wrong number of lanes or a name that is used twice.
  void describe(const std::optional<schema>& fields, std::vector<list_info> all_lists,
                std::size_t records, std::size_t lanes, device place);

  std::size_t section_count() const { return shape.tiles_for(count) * shape.sections(); }

  /// Sizes the sections and the permutation, once the window is known.
  void allocate_tables(cuda_stream stream = nullptr);

  packed_parts parts() const;

  /// Of the fields, the lengths and the items.
  std::size_t useful_bytes() const;
};

inline double padding_ratio(std::size_t stored, std::size_t useful) {
  return useful == 0 ? 1 : static_cast<double>(stored) / static_cast<double>(useful);
}

/// What the tiles would take if the records kept their order. They are on the host.
std::size_t unsorted_bytes(const packed_state& state);

/// A slot's word in the first row of a section, on the host.
inline const packed_word* lane_of(const packed_parts& parts, std::size_t slot,
                                  std::size_t section) {
  const std::byte* start = parts.tiles + parts.sections_of(slot >> parts.lane_bits)[section];
  return reinterpret_cast<const packed_word*>(start) + (slot & (parts.lanes - 1));
}

inline std::uint32_t length_in(const packed_parts& parts, std::size_t slot, std::size_t list) {
  return lane_of(parts, slot, 0)[(parts.first_length_row + list) * parts.lanes];
}

const packed_state& state_of(const dynamic_packed& packed);
dynamic_packed share(packed_state state);

/// Throws argument_error unless there is a list of this name.
std::size_t list_number(const packed_state& state, const std::string& name);

/// Copies between host and device memory in any pairing, and waits until that is done.
void copy_memory(void* to, device to_device, const void* from, device from_device,
                 std::size_t bytes);

[[noreturn]] void fail_list_too_long(const list_info& list, std::size_t index);

}  // namespace interlane::detail
