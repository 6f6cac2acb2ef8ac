#include "convert/cpu/calls.hpp"

#include <algorithm>
#include <array>

namespace interlane::detail::cpu {
namespace {

/// A number of records as whole tiles and further lanes.
struct tile_distance {
  std::ptrdiff_t tiles;
  std::ptrdiff_t lanes;

  static tile_distance of(std::size_t count, std::size_t width) {
    if (width == 1) return {static_cast<std::ptrdiff_t>(count), 0};
    return {static_cast<std::ptrdiff_t>(count / width), static_cast<std::ptrdiff_t>(count % width)};
  }

  std::ptrdiff_t in_bytes(const operand& of) const {
    return tiles * of.tile_stride + lanes * of.size;
  }
};

/// One owner of operands, with its divisions done once for all of them.
struct owner_place {
  std::byte* const* bases;
  tile_distance first;
  tile_distance run;
  bool advances;
};

window_kernel kernel_for(const window_step& step, const kernel_set& kernels) {
  if (step.triples) return step.gather ? kernels.gather_triples : kernels.scatter_triples;
  if (step.square_leaf_bytes != 0)
    return (step.gather ? kernels.gather_squares
                        : kernels.scatter_squares)[step.square_leaf_bytes - 1];
  return (step.gather ? kernels.gather : kernels.scatter)[step.wide][step.narrow];
}

}  // namespace

block next_block(const records& from, const records& to, std::size_t count) {
  const std::size_t length = std::min({from.room_in_tile(), to.room_in_tile(), count});
  const auto reach = [&](const records& side) {
    return length == side.shape->width ? count : std::min(count, side.room_in_tile());
  };
  return {0, std::min(reach(from), reach(to)) / length, length};
}

void call_list::bind(const step_list& steps, std::size_t pitch, const records& from,
                     const records& to, bool reuse_target) {
  const auto place_of = [&](const records& side, bool advances) {
    const std::size_t width = side.shape->width;
    return owner_place{side.bases, tile_distance::of(side.first, width),
                       tile_distance::of(pitch, width), advances};
  };
  std::array<std::byte*, window_words> columns{};
  for (std::size_t i = 0; i < window_words; ++i) columns[i] = scratch_.bytes[i];
  const std::array<owner_place, 3> places = {
      place_of(from, true), place_of(to, !reuse_target),
      owner_place{columns.data(), {0, 0}, tile_distance::of(pitch, 1), false}};
  steps_ = &steps;
  cursors_.resize(steps.operands.size());
  cursor* next = cursors_.data();
  for (const operand& bytes : steps.operands) {
    const owner_place& place = places[static_cast<std::size_t>(bytes.side)];
    const std::ptrdiff_t run_step = place.run.in_bytes(bytes);
    *next++ = {place.bases[bytes.group] + place.first.in_bytes(bytes) + bytes.offset, run_step,
               place.advances ? run_step : 0};
  }
}

void call_list::run(const block& part, memory_work& work) const {
  const cursor* next = cursors_.data();
  for (const window_step& step : steps_->windows) {
    kernel_for(step, kernels_)(step.shape, next, part, work);
    next += 1 + step.shape.slots;
  }
  if (!steps_->copies.empty()) kernels_.copy(steps_->copies, next, part, work);
}

}  // namespace interlane::detail::cpu
