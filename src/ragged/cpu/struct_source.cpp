// Records that are structs, whose lists may lie anywhere.

#include <numeric>

#include "base/fail.hpp"
#include "ragged/cpu/source.hpp"
#include "ragged/packers.hpp"

namespace interlane::detail {
namespace {

class struct_fetcher final : public tile_fetcher {
 public:
  struct_fetcher(const tile_shape& shape, const record_source& source, const std::uint32_t* places)
      : shape_(shape),
        source_(source),
        places_(places),
        lists_(std::size_t{shape.lists} * shape.lanes),
        fields_(shape.lanes * pitch_) {}

  void fetch(const tile_records& records, fetched_tile& into) override {
    const std::size_t count = records.count;
    std::size_t indices[most_lanes];
    for (std::size_t l = 0; l < count; ++l) indices[l] = records.index(l);
    source_.fetch(source_.context,
                  {indices, count, places_, lists_.data(), fields_.data(), pitch_});
    gather_fields(
        [fields = fields_.data(), pitch = pitch_](std::size_t l) { return fields + l * pitch; },
        pitch_, count, shape_.lanes, into.fields.data());
    for (std::size_t k = 0; k < shape_.lists; ++k) {
      const list_items* lists = &lists_[k * count];
      std::uint64_t* starts = &into.starts[k * shape_.lanes];
      std::uint32_t* lengths = &into.lengths[k * shape_.lanes];
      std::size_t longest = 0;
      for (std::size_t l = 0; l < count; ++l) {
        starts[l] = address_of(lists[l].data);
        lengths[l] = static_cast<std::uint32_t>(lists[l].count);
        longest = std::max(longest, lists[l].count);
      }
      if (list_words(longest, into.lists[k].item_size) > into.lists[k].rows)
        fail("a list grew while its record was being packed");
    }
  }

 private:
  const tile_shape shape_;
  const std::size_t pitch_ = shape_.field_rows() * word_bytes;
  const record_source& source_;
  const std::uint32_t* places_;
  std::vector<list_items> lists_;
  std::vector<std::byte> fields_;  ///< Of each lane.
};

class struct_source final : public pack_source {
 public:
  struct_source(const packed_state& packed, const record_source& source,
                const std::uint32_t* places)
      : packed_(packed), source_(source), places_(places) {
    length_set_of_.resize(length_sets_ = packed.lists.size());
    std::iota(length_set_of_.begin(), length_set_of_.end(), 0);
  }

  bool back_to_back() const override { return false; }

  void measure(std::size_t first, std::size_t count, std::uint32_t* lengths,
               std::size_t pitch) const override {
    std::size_t indices[survey_block];
    std::iota(indices, indices + count, first);
    const auto lists = std::make_unique_for_overwrite<list_items[]>(count * length_sets_);
    source_.fetch(source_.context, {indices, count, places_, lists.get(), nullptr, 0});
    for (std::size_t k = 0; k < length_sets_; ++k) {
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t length = lists[k * count + i].count;
        if (length > max_list_length) fail_list_too_long(packed_.lists[k], first + i);
        lengths[k * pitch + i] = static_cast<std::uint32_t>(length);
      }
    }
  }

  std::unique_ptr<tile_fetcher> fetcher(bool /*sequential*/) const override {
    return std::make_unique<struct_fetcher>(packed_.shape, source_, places_);
  }

 private:
  const packed_state& packed_;
  const record_source& source_;
  const std::uint32_t* places_;
};

}  // namespace

void pack_on_cpu(packed_state& packed, const record_source& source, const std::uint32_t* places,
                 const pack_options& options) {
  pack_from(packed, struct_source(packed, source, places), options);
}

}  // namespace interlane::detail
