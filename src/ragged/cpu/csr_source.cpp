// Records that lie back to back, behind arrays of offsets.

#include <algorithm>
#include <cstring>

#include "ragged/cpu/source.hpp"
#include "ragged/packers.hpp"

namespace interlane::detail {
namespace {

std::size_t offset_size(const csr_arrays& list) {
  return list.with_offset_type([](auto type) { return sizeof type; });
}

/// What the lanes of a tile take from one array of offsets.
struct offsets_extent {
  std::size_t values = 0;
  std::size_t last_start = 0;
};

/// The offsets are checked by now, so none is negative.
template <class Offset>
offsets_extent read_offsets(const std::byte* offsets, const tile_records records,
                            std::uint64_t* starts, std::uint32_t* lengths) {
  offsets_extent extent;
#pragma GCC unroll 4
  for (std::size_t l = 0; l < records.count; ++l) {
    const std::byte* pair = offsets + records.index(l) * sizeof(Offset);
    Offset first;
    Offset end;
    std::memcpy(&first, pair, sizeof first);
    std::memcpy(&end, pair + sizeof first, sizeof end);
    starts[l] = first;
    lengths[l] = static_cast<std::uint32_t>(end - first);
    extent.values += end - first;
    extent.last_start = std::max<std::size_t>(extent.last_start, first);
  }
  return extent;
}

class csr_source final : public pack_source {
 public:
  csr_source(const packed_state& packed, const std::vector<csr_arrays>& lists, field_array fields)
      : packed_(packed), lists_(lists), fields_(fields) {
    for (const csr_arrays& list : lists) {
      const auto same = std::ranges::find_if(
          offsets_, [&](const csr_arrays& other) { return same_offsets(other, list); });
      length_set_of_.push_back(same - offsets_.begin());
      if (same == offsets_.end()) offsets_.push_back(list);
    }
    length_sets_ = offsets_.size();
  }

  bool back_to_back() const override { return true; }

  void measure(std::size_t first, std::size_t count, std::uint32_t* lengths,
               std::size_t pitch) const override {
    bool sound = true;
    for (const csr_arrays& length_set : offsets_) {
      sound &= kernels_.lengths_from(length_set.offsets + first * offset_size(length_set),
                                     length_set.offset_type, count, lengths);
      lengths += pitch;
    }
    for (const csr_arrays& list : lists_)
      sound &= list.holds({list.bounds(first).first, list.bounds(first + count - 1).end});
    if (!sound) find_fault(first, count);
  }

  std::unique_ptr<tile_fetcher> fetcher(bool sequential) const override {
    return std::make_unique<csr_fetcher>(*this, sequential);
  }

 private:
  class csr_fetcher final : public tile_fetcher {
   public:
    csr_fetcher(const csr_source& source, bool sequential)
        : source_(source),
          shape_(source.packed_.shape),
          sequential_(sequential),
          extents_(source.length_sets_),
          fronts_(shape_.lists) {}

    void expect(const tile_records& records) override {
      for (const csr_arrays& length_set : source_.offsets_)
        prefetch(records, length_set.offsets, offset_size(length_set));
      if (shape_.field_bytes != 0) prefetch(records, source_.fields_.data, source_.fields_.pitch);
      expected_ += records.count;
    }

    void fetch(const tile_records& records, fetched_tile& into) override {
      for (std::size_t c = 0; c < extents_.size(); ++c) {
        const csr_arrays& length_set = source_.offsets_[c];
        const auto read = offset_size(length_set) == 4 ? read_offsets<std::uint32_t>
                                                       : read_offsets<std::uint64_t>;
        extents_[c] = read(length_set.offsets, records, &into.starts[c * shape_.lanes],
                           &into.lengths[c * shape_.lanes]);
      }
      gather_fields([records, fields = source_.fields_](
                        std::size_t l) { return fields.data + records.index(l) * fields.pitch; },
                    shape_.field_bytes, records.count, shape_.lanes, into.fields.data());
      for (std::size_t k = 0; k < shape_.lists; ++k) {
        const csr_arrays& list = source_.lists_[k];
        const auto [values, last_start] = extents_[source_.length_set_of(k)];
        section_source& section = into.lists[k];
        section.base = address_of(list.values);
        section.scale = list.item_size;
        section.roomy = (list.value_count - last_start) * list.item_size >=
                        round_up(section.rows, step_rows) * word_bytes;
        if (!sequential_) continue;
        const std::uintptr_t furthest =
            section.base + last_start * list.item_size + section.rows * word_bytes;
        section.ahead = fronts_[k].advance(furthest, values * list.item_size);
      }
    }

   private:
    /// For an array that has `pitch` bytes for each record.
    void prefetch(const tile_records records, const std::byte* array, std::size_t pitch) {
      if (sequential_ && pitch <= cpu::line_bytes) {
        // No tile is further than a window ahead of the records that have been used.
        const std::size_t window = source_.packed_.window;
        if (expected_ == 0) first_ = records.first_slot;
        prefetch_bytes(address_of(array) + (first_ + expected_ + window) * pitch,
                       records.count * pitch);
        return;
      }
#pragma GCC unroll 4
      for (std::size_t l = 0; l < records.count; ++l)
        cpu::prefetch(address_of(array) + records.index(l) * pitch);
    }

    const csr_source& source_;
    const tile_shape shape_;
    const bool sequential_;
    std::vector<offsets_extent> extents_;
    std::vector<prefetch_front> fronts_;  ///< Of each list's values.
    std::size_t first_ = 0;
    std::size_t expected_ = 0;
  };

  void find_fault(std::size_t first, std::size_t count) const {
    for (std::size_t k = 0; k < lists_.size(); ++k) {
      for (std::size_t i = first; i < first + count; ++i) {
        const offset_pair run = lists_[k].bounds(i);
        if (!lists_[k].holds(run)) fail_offsets(packed_.lists[k], lists_[k], i, run);
        if (run.length() > max_list_length) fail_list_too_long(packed_.lists[k], i);
      }
    }
  }

  const pack_kernels& kernels_ = active_pack_kernels();
  const packed_state& packed_;
  const std::vector<csr_arrays>& lists_;
  field_array fields_;
  std::vector<csr_arrays> offsets_;  ///< The first list of each length set.
};

}  // namespace

void pack_on_cpu(packed_state& packed, const std::vector<csr_arrays>& lists,
                 const field_array& fields, const pack_options& options) {
  pack_from(packed, csr_source(packed, lists, fields), options);
}

}  // namespace interlane::detail
