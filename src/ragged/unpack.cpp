#include <cstring>
#include <numeric>

#include "device/threads.hpp"
#include "interlane/base/trace.hpp"
#include "interlane/convert/convert.hpp"
#include "ragged/state.hpp"
#include "ragged/table.hpp"

namespace interlane {
namespace detail {
namespace {

/// Reads the lanes of packed records on the host.
class lane_reader {
 public:
  lane_reader(const packed_state& state, unsigned thread_limit)
      : state_(state), parts_(state.parts()), thread_limit_(thread_limit) {}

  dynamic_vector fields() const {
    dynamic_vector in_lanes(*state_.in_lane, "aos", state_.count);
    const std::size_t size = state_.shape.field_bytes;
    each_slot([&](std::size_t slot, std::size_t index) {
      copy_lane(lane_of(parts_, slot, 0), size, in_lanes.data() + index * size);
    });
    dynamic_vector records(*state_.record, "aos", state_.count);
    convert(in_lanes, records, {.threads = thread_limit_});
    return records;
  }

  list_field list(std::size_t k) const {
    const list_info& info = state_.lists[k];
    list_field found = make_list(info, state_.count);
    auto* offsets = items_of<std::size_t>(found.offsets);
    each_slot([&](std::size_t slot, std::size_t index) {
      offsets[index + 1] = length_in(parts_, slot, k);
    });
    std::partial_sum(offsets, offsets + state_.count + 1, offsets);
    each_slot([&](std::size_t slot, std::size_t index) {
      copy_lane(lane_of(parts_, slot, 1 + k),
                (offsets[index + 1] - offsets[index]) * info.type.size,
                found.values.data() + offsets[index] * info.type.size);
    });
    return found;
  }

 private:
  template <class Visit>
  void each_slot(const Visit& visit) const {
    constexpr std::size_t chunk = 4096;
    run_chunks(threads_for(state_.tiles.size(), thread_limit_), state_.count, chunk,
               [&](std::size_t first, std::size_t count) {
                 for (std::size_t slot = first; slot < first + count; ++slot)
                   visit(slot, parts_.index_at(slot));
               });
  }

  void copy_lane(const packed_word* words, std::size_t bytes, std::byte* to) const {
    const std::size_t lanes = parts_.lanes;
    const std::size_t whole = bytes / word_bytes;
    for (std::size_t w = 0; w < whole; ++w)
      std::memcpy(to + w * word_bytes, words + w * lanes, word_bytes);
    if (const std::size_t rest = bytes % word_bytes)
      std::memcpy(to + whole * word_bytes, words + whole * lanes, rest);
  }

  const packed_state& state_;
  packed_parts parts_;
  unsigned thread_limit_;
};

}  // namespace
}  // namespace detail

table unpack(const dynamic_packed& packed, const unpack_options& options) {
  const trace_range traced("unpack");
  const dynamic_packed on_host = packed.to(device::cpu);
  const detail::lane_reader reader(detail::state_of(on_host), options.threads);
  table rows;
  if (packed.schema()) rows.records = reader.fields();
  for (std::size_t k = 0; k < packed.lists().size(); ++k) rows.lists.push_back(reader.list(k));
  return rows;
}

}  // namespace interlane
