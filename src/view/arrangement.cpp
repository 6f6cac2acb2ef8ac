#include "interlane/view/arrangement.hpp"

#include <cstdint>

#include "base/names.hpp"
#include "record/name_patterns.hpp"
#include "view/storage.hpp"

namespace interlane {
namespace detail {
namespace {

/// The offset of the first leaf in an element. Padding may come before it.
std::size_t first_leaf_offset(const field& member) {
  const auto* nested = std::get_if<schema>(&member.element);
  return nested ? locate_leaf(*nested, 0).first : 0;
}

/// Takes a part's strides from its first elements, and then checks them against all of its runs.
class part_locator {
 public:
  part_locator(const records& all, const part& wanted)
      : all_(all), shape_(*all.shape), part_(wanted), lead_(first_leaf_offset(wanted)) {}

  std::optional<placement> locate() {
    const std::size_t first = *part_.offset;
    const leaf_place place = shape_.place_at(first + lead_);
    const std::uintptr_t start = element_address(first);
    tile_stride_ = shape_.groups[place.group].tile_stride;
    for (std::size_t axis = 0; axis < part_.extents.size(); ++axis) {
      strides_.push_back(static_cast<std::ptrdiff_t>(
          part_.extents[axis] > 1 ? element_address(first + part_.strides[axis]) - start
                                  : part_.element_size()));
    }
    owns_padding_ = (shape_.rule && shape_.rule->text() == "aos") || fills_group(place);
    if (!holds(0, first, start)) return std::nullopt;
    return placement{reinterpret_cast<std::byte*>(start), tile_stride_, shape_.width, part_.extents,
                     strides_};
  }

 private:
  std::uintptr_t address_of(const leaf_place& place) const {
    return reinterpret_cast<std::uintptr_t>(all_.tile(place.group, 0)) + place.offset;
  }

  std::uintptr_t element_address(std::size_t offset) const {
    return address_of(shape_.place_at(offset + lead_)) - lead_;
  }

  /// Whether the tiles of a group are just this part, as those of a field in `columns` are.
  bool fills_group(const leaf_place& place) const {
    const group_geometry& group = shape_.groups[place.group];
    if (!group.owned || place.offset != lead_ || part_.strides != part_of(part_).strides ||
        group.tile_stride != static_cast<std::ptrdiff_t>(part_.size()))
      return false;
    std::size_t bytes = 0;
    shape_.for_each_run(*part_.offset, part_.size(),
                        [&](const leaf_run& run) { bytes += run.size; });
    return bytes == group.leaf_bytes;
  }

  /// Whether a run of the record's bytes from `offset` on lies as far from `address`.
  bool is_at(const leaf_run& run, std::size_t offset, std::uintptr_t address) const {
    return address_of(run.place) == address + run.offset - offset &&
           shape_.groups[run.place.group].tile_stride == tile_stride_;
  }

  /// Whether the array of the axes from `axis` on, which is at `offset` in the record, is at
  /// `address` with the strides that were taken.
  bool holds(std::size_t axis, std::size_t offset, std::uintptr_t address) const {
    if (axis == part_.extents.size()) return holds_element(offset, address);
    if (is_one_run(axis, offset, address)) return true;
    for (std::size_t i = 0; i < part_.extents[axis]; ++i) {
      if (!holds(axis + 1, offset + i * part_.strides[axis], address + i * strides_[axis]))
        return false;
    }
    return true;
  }

  /// The quick answer for an array that lies in memory as it does in the record.
  bool is_one_run(std::size_t axis, std::size_t offset, std::uintptr_t address) const {
    std::size_t span = part_.element_size();
    for (; axis < part_.extents.size(); ++axis) {
      if (part_.extents[axis] > 1 &&
          strides_[axis] != static_cast<std::ptrdiff_t>(part_.strides[axis]))
        return false;
      span += (part_.extents[axis] - 1) * part_.strides[axis];
    }
    const leaf_run& run = shape_.runs_from(offset)[0];
    return run.offset <= offset && offset + span <= run.offset + run.size &&
           is_at(run, offset, address);
  }

  bool holds_element(std::size_t offset, std::uintptr_t address) const {
    if (shape_.width > 1 && std::holds_alternative<schema>(part_.element)) return false;
    std::size_t bytes = 0;
    bool in_place = true;
    shape_.for_each_run(offset, part_.element_size(), [&](const leaf_run& run) {
      bytes += run.size;
      in_place &= is_at(run, offset, address);
    });
    return in_place && (owns_padding_ || bytes == part_.element_size());
  }

  const records& all_;
  const geometry& shape_;
  const part& part_;
  std::size_t lead_;
  std::ptrdiff_t tile_stride_ = 0;
  std::vector<std::ptrdiff_t> strides_;
  bool owns_padding_ = false;
};

}  // namespace
}  // namespace detail

arrangement::arrangement(const interlane::schema& record, const interlane::layout& layout)
    : shape_(detail::arrange(record, layout)) {}

const schema& arrangement::schema() const noexcept { return shape_->record; }
const layout& arrangement::layout() const noexcept { return *shape_->rule; }
std::size_t arrangement::width() const noexcept { return shape_->width; }
std::size_t arrangement::run_count() const noexcept { return shape_->runs.size(); }
std::size_t arrangement::size_bytes(std::size_t count) const { return shape_->block_bytes(count); }
std::size_t arrangement::alignment() const { return shape_->block_alignment(); }

dynamic_view arrangement::view(void* block, std::size_t count, device where) const {
  return detail::view_access::make_block(shape_, static_cast<std::byte*>(block), count, where);
}

dynamic_view arrangement::view(const void* block, std::size_t count, device where) const {
  return view(const_cast<void*>(block), count, where).read_only();
}

std::optional<placement> locate(const dynamic_view& view, std::string_view name) {
  const schema& record = view.schema();
  const std::optional<part> wanted = record.find(name);
  if (!wanted) detail::refuse_unknown_field(name, detail::names_of(record.fields()), record);
  const detail::records all = detail::view_access::records_of(view);
  if (all.first % all.shape->width != 0) return std::nullopt;
  return detail::part_locator(all, *wanted).locate();
}

}  // namespace interlane
