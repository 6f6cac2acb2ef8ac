#include "convert/cpu/panels.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace interlane::detail::cpu {
namespace {

// Records whose size is a multiple of this fall into at most 4 of the cache's 64 sets, which hold
// fewer lines than a block has records. The misses cost a gather about half as much as a scatter,
// so a gather gets panels only at twice this stride.
constexpr std::ptrdiff_t conflicting_stride = 1024;
// Fewer segments would not repay the copy.
constexpr std::ptrdiff_t least_panel_bytes = 3 * segment_bytes;

struct placed_step {
  segment_step step;
  std::vector<operand> operands;

  operand& records() { return operands[0]; }
};

using step_iterator = std::vector<placed_step>::iterator;

/// The steps of one segment: the segment itself, and those for its scratch words.
struct segment_steps {
  step_iterator segment;
  step_iterator end;
};

segment_steps segment_at(step_iterator first, step_iterator last) {
  const auto is_segment = [](const placed_step& placed) {
    return placed.step.kind != step_kind::words;
  };
  const auto segment = std::find_if(first, last, is_segment);
  // Words are taken apart after their segment, and put together before it.
  const auto is_later = [&](const placed_step& next) {
    return is_segment(next) || !next.step.gather;
  };
  return {segment, std::find_if(segment + 1, last, is_later)};
}

/// Grows `bytes` by the segments from `first` on, while they leave no gap and fit a panel. Returns
/// the first step that is left out.
step_iterator fill_panel(operand& bytes, step_iterator first, step_iterator last) {
  while (first != last) {
    const auto [segment, end] = segment_at(first, last);
    const operand& next = segment->records();
    const std::ptrdiff_t start = next.offset - bytes.offset;
    const std::ptrdiff_t size = start + std::ptrdiff_t{segment_bytes};
    if (next.side != bytes.side || next.group != bytes.group || start < 0 || start > bytes.size ||
        size > panel_bytes) {
      break;
    }
    bytes.size = std::max(bytes.size, size);
    first = end;
  }
  return first;
}

}  // namespace

void add_panels(program& steps) {
  const auto conflicts = [](const segment_step& step) {
    return step.shape.record_stride % (step.gather ? 2 * conflicting_stride : conflicting_stride) ==
           0;
  };
  step_list& list = steps.fast;
  if (std::ranges::none_of(list.segments, conflicts)) return;

  std::vector<placed_step> all;
  auto next = list.operands.begin();
  for (const segment_step& step : list.segments) {
    all.push_back({step, {next, next + 1 + step.shape.slots}});
    next += 1 + step.shape.slots;
  }
  list = {};
  const auto add = [&](const placed_step& placed) {
    list.segments.push_back(placed.step);
    list.operands.insert(list.operands.end(), placed.operands.begin(), placed.operands.end());
  };
  for (auto first = all.begin(); first != all.end();) {
    placed_step& leader = *segment_at(first, all.end()).segment;
    operand bytes = leader.records();
    const auto last = fill_panel(bytes, first, all.end());
    if (!conflicts(leader.step) || bytes.size < least_panel_bytes) {
      std::for_each(std::exchange(first, last), last, add);
      continue;
    }
    const bool gather = leader.step.gather;
    const operand panel{owner::scratch, panel_group, 0, bytes.size, panel_bytes};
    const placed_step copy{{.shape = {{}, bytes.tile_stride, 0, false, 1},
                            .gather = gather,
                            .kind = step_kind::panel,
                            .bytes = bytes.size},
                           {gather ? bytes : panel, gather ? panel : bytes}};
    if (gather) add(copy);
    for (; first != last; ++first) {
      if (first->step.kind != step_kind::words) {
        first->records() = {owner::scratch, panel_group, first->records().offset - bytes.offset, 0,
                            panel_bytes};
        first->step.shape.record_stride = panel_bytes;
      }
      add(*first);
    }
    if (!gather) add(copy);
    steps.most_records = panel_records;
  }
}

}  // namespace interlane::detail::cpu
