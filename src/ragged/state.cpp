#include "ragged/state.hpp"

#include <bit>
#include <cstring>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "device/cuda.hpp"
#include "device/host_memory.hpp"
#include "device/sharing.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

schema place_in_lane(const schema& record) {
  std::vector<field> fields(record.fields().begin(), record.fields().end());
  std::size_t end = 0;
  for (field& member : fields) {
    member.offset = round_up(end, lane_unit(member.size()));
    end = *member.offset + member.size();
  }
  return schema(std::move(fields), {.packed = true, .size = end});
}

/// A tile is tall if its warp would still run when the other tiles are done.
std::size_t tall_tile_bytes(const packed_state& state) {
  // A warp takes up to 50 us over this many rows.
  constexpr std::size_t least_rows = 256;
  // As many as a large GPU runs at once.
  constexpr std::size_t running_warps = 8192;
  if (state.shape.lanes != warp_lanes || state.count == 0) return 0;
  const std::size_t most_tiles = std::max(state.shape.tiles_for(state.count) / 2, running_warps);
  const std::size_t bytes =
      std::max(least_rows * state.shape.row_bytes(), state.tiles.size() / most_tiles);
  std::size_t most_rows = 0;
  for (const list_info& list : state.lists) most_rows += list_words(list.longest, list.type.size);
  return most_rows * state.shape.row_bytes() > bytes ? bytes : 0;
}

}  // namespace

void reusable_block::resize(std::size_t bytes, device where, cuda_stream stream) {
  const int gpu = where == device::cuda ? current_gpu() : any_gpu;
  if (bytes > capacity_ || gpu != gpu_) {
    *this = {};
    memory_ = where == device::cuda ? allocate_lendable(bytes, tile_alignment, stream)
                                    : allocate_host(bytes, tile_alignment);
    capacity_ = bytes;
    gpu_ = gpu;
  }
  size_ = bytes;
}

void packed_state::describe(const std::optional<schema>& fields, std::vector<list_info> all_lists,
                            std::size_t records, std::size_t lanes, device place) {
  if (lanes != 8 && lanes != 16 && lanes != 32 && lanes != 64) {
    fail("records are packed in 32 or 64 lanes for GPUs, or 8 or 16 for CPUs, not in {}", lanes);
  }
  if (!fields && all_lists.empty()) fail("there is no field or list to pack");
  std::set<std::string_view> names;
  if (fields) {
    for (const field& member : fields->fields()) names.insert(member.name);
  }
  for (const list_info& list : all_lists) {
    if (list.name.empty()) fail("a list has no name");
    if (!names.insert(list.name).second) fail("two fields are named {}", quote(list.name));
  }
  in_lane = fields ? std::optional(place_in_lane(*fields)) : std::nullopt;
  // A file must not make unpack() allocate far more than it holds.
  const bool mostly_gaps = fields && fields->size() > 4 * in_lane->size() + 64;
  record = mostly_gaps ? in_lane : fields;
  lists = std::move(all_lists);
  shape = {static_cast<std::uint32_t>(lanes),
           static_cast<std::uint32_t>(in_lane ? in_lane->size() : 0),
           static_cast<std::uint32_t>(lists.size())};
  count = records;
  where = place;
}

void packed_state::allocate_tables(cuda_stream stream) {
  sections.resize((section_count() + 1) * sizeof(std::int64_t), where, stream);
  to_index.resize(window == 1 ? 0 : count * sizeof(std::int32_t), where, stream);
  to_slot.resize(to_index.size(), where, stream);
}

packed_parts packed_state::parts() const {
  std::size_t longest = 0;
  for (const list_info& list : lists) longest = std::max(longest, list.longest);
  return {.tiles = tiles.data(),
          .sections = sections.data<std::int64_t>(),
          .to_index = window == 1 ? nullptr : to_index.data<std::int32_t>(),
          .to_slot = window == 1 ? nullptr : to_slot.data<std::int32_t>(),
          .count = count,
          .lanes = shape.lanes,
          .lane_bits = static_cast<std::uint32_t>(std::countr_zero(shape.lanes)),
          .sections_per_tile = static_cast<std::uint32_t>(shape.sections()),
          .first_length_row = static_cast<std::uint32_t>(shape.field_rows()),
          .longest_list = static_cast<std::uint32_t>(longest),
          .tall_tile_bytes = static_cast<std::int64_t>(tall_tile_bytes(*this)),
          .where = where};
}

std::size_t packed_state::useful_bytes() const {
  std::size_t bytes = record ? count * record->value_bytes() : 0;
  for (const list_info& list : lists) bytes += count * word_bytes + list.values * list.type.size;
  return bytes;
}

std::size_t unsorted_bytes(const packed_state& state) {
  const packed_parts parts = state.parts();
  const tile_shape& shape = state.shape;
  std::size_t bytes = 0;
  for (std::size_t first = 0; first < state.count; first += shape.lanes) {
    std::size_t rows = shape.head_rows();
    for (std::size_t k = 0; k < shape.lists; ++k) {
      std::uint32_t longest = 0;
      for (std::size_t i = first; i < std::min(first + shape.lanes, state.count); ++i)
        longest = std::max(longest, length_in(parts, parts.slot_of(i), k));
      rows += list_words(longest, state.lists[k].type.size);
    }
    bytes += round_up(rows * shape.row_bytes(), tile_alignment);
  }
  return bytes;
}

const packed_state& state_of(const dynamic_packed& packed) { return *packed_access::state(packed); }

dynamic_packed share(packed_state state) {
  dynamic_packed packed;
  *packed_access::state(packed) = std::move(state);
  return packed;
}

std::size_t list_number(const packed_state& state, const std::string& name) {
  std::string known;
  for (std::size_t k = 0; k < state.lists.size(); ++k) {
    if (state.lists[k].name == name) return k;
    known += (k == 0 ? "" : ", ") + quote(state.lists[k].name);
  }
  fail("the packed records have no list {}; their lists are {}", quote(name),
       known.empty() ? "none" : known);
}

void copy_memory(void* to, device to_device, const void* from, device from_device,
                 std::size_t bytes) {
  if (bytes == 0) return;
  if (to_device == device::cuda || from_device == device::cuda) {
    copy_and_wait(to, from, bytes, nullptr);
  } else {
    std::memcpy(to, from, bytes);
  }
}

void fail_list_too_long(const list_info& list, std::size_t index) {
  fail("list {} of record {} is too long: it may have 2^32 - 1 items, and as many 4-byte words",
       quote(list.name), index);
}

}  // namespace interlane::detail
