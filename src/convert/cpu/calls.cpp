#include "convert/cpu/calls.hpp"

#include <algorithm>
#include <cstdint>

namespace interlane::detail::cpu {
namespace {

/// An operand's first value in a block, and the distances in bytes to its next ones.
struct operand_cursor {
  std::byte* data;
  std::ptrdiff_t lane_step;
  std::ptrdiff_t run_step;
  std::ptrdiff_t advance;
};

/// One side of a block, with its divisions done once for all operands.
class side_locator {
 public:
  side_locator(const records& side, std::size_t length, std::size_t advance)
      : side_(side), first_(split(side.first)), run_(split(length)), advance_(split(advance)) {}

  operand_cursor locate(std::size_t group, const operand& bytes) const {
    const std::ptrdiff_t stride = side_.shape->groups[group].tile_stride;
    const std::ptrdiff_t size = bytes.size;
    const auto in_bytes = [&](distance by) { return by.tiles * stride + by.lanes * size; };
    return {side_.bases[group] + in_bytes(first_) + bytes.offset,
            side_.shape->width == 1 ? stride : size, in_bytes(run_), in_bytes(advance_)};
  }

 private:
  struct distance {
    std::ptrdiff_t tiles;
    std::ptrdiff_t lanes;
  };

  distance split(std::size_t count) const {
    const auto total = static_cast<std::ptrdiff_t>(count);
    const auto width = static_cast<std::ptrdiff_t>(side_.shape->width);
    return width == 1 ? distance{total, 0} : distance{total / width, total % width};
  }

  const records& side_;
  distance first_;
  distance run_;
  distance advance_;
};

}  // namespace

block_shape next_block(const records& from, const records& to, std::size_t count) {
  const std::size_t length = std::min({from.room_in_tile(), to.room_in_tile(), count});
  const auto reach = [&](const records& side) {
    return length == side.shape->width ? count : std::min(count, side.room_in_tile());
  };
  return {std::min(reach(from), reach(to)) / length, length};
}

void call_list::bind(const program& steps, block_shape shape, const records& from,
                     std::size_t from_advance, const records& to, std::size_t to_advance, bool exact) {
  const side_locator source(from, shape.length, from_advance);
  const side_locator target(to, shape.length, to_advance);
  const std::size_t first_target = from.shape->groups.size();
  const std::size_t first_scratch = first_target + to.shape->groups.size();
  const auto runs = static_cast<std::ptrdiff_t>(shape.runs);
  const auto length = static_cast<std::ptrdiff_t>(shape.length);
  const auto locate = [&](const operand& bytes) -> operand_cursor {
    if (bytes.group < first_target) return source.locate(bytes.group, bytes);
    if (bytes.group < first_scratch) return target.locate(bytes.group - first_target, bytes);
    return {scratch_.bytes[bytes.group - first_scratch], bytes.size, length * bytes.size, 0};
  };
  exact |= shape.length < steps.least_run || !kernels_.has_windows;

  windows_.resize(exact ? 0 : steps.windows.size());
  for (std::size_t i = 0; i < windows_.size(); ++i) {
    const window_step& step = steps.windows[i];
    const operand_cursor rows = locate(step.records);
    bound_window& bound = windows_[i];
    bound.kernel = (step.gather ? kernels_.gather : kernels_.scatter)[step.wide][step.narrow];
    bound.call.mask = step.shuffles ? &step.mask : nullptr;
    bound.call.records = rows.data;
    bound.call.record_stride = rows.lane_step;
    bound.call.runs = shape.runs;
    bound.call.length = shape.length;
    bound.call.fold = step.fold;
    bound.records_advance = rows.advance;
    for (unsigned slot = 0; slot < step.wide + step.narrow; ++slot) {
      const operand_cursor column = locate(step.columns[slot]);
      bound.call.columns[slot] = column.data;
      bound.call.column_steps[slot] = column.run_step;
      bound.column_advances[slot] = column.advance;
    }
  }

  const std::vector<copy_step>& copies = exact ? steps.exact : steps.copies;
  copies_.clear();
  copies_.reserve(copies.size());
  for (const copy_step& step : copies) {
    const operand_cursor in = locate(step.from);
    const operand_cursor out = locate(step.to);
    const std::size_t size = step.from.size;
    const copy_call across_runs{out.data, in.data, out.run_step, in.run_step, shape.runs, size};
    bound_copy& bound = copies_.emplace_back(
        bound_copy{across_runs, length, out.lane_step, in.lane_step, out.advance, in.advance});
    if (in.lane_step == step.from.size && out.lane_step == step.from.size) {
      bound.call.bytes *= shape.length;
      bound.repeats = 1;
    } else if (runs <= length) {
      std::swap(bound.call.to_step, bound.to_step);
      std::swap(bound.call.from_step, bound.from_step);
      bound.call.count = shape.length;
      bound.repeats = runs;
    }
  }
}

void call_list::run(memory_work* work) {
  for (bound_window& bound : windows_) {
    bound.kernel(bound.call, work);
    bound.call.records += bound.records_advance;
    for (std::size_t slot = 0; slot < window_words; ++slot) {
      bound.call.columns[slot] += bound.column_advances[slot];
    }
  }
  for (bound_copy& bound : copies_) {
    kernels_.copy(bound.call, work);
    for (std::ptrdiff_t i = 1; i < bound.repeats; ++i) {
      copy_call call = bound.call;
      call.to += i * bound.to_step;
      call.from += i * bound.from_step;
      kernels_.copy(call, work);
    }
    bound.call.to += bound.to_advance;
    bound.call.from += bound.from_advance;
  }
}

}  // namespace interlane::detail::cpu
