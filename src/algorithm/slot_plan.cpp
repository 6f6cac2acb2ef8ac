#include "algorithm/slot_plan.hpp"

#include <algorithm>
#include <numeric>

#include "interlane/base/arithmetic.hpp"
#include "interlane/layout/formula.hpp"

namespace interlane::detail {
namespace {

// The host plans each slot while the GPU waits.
constexpr std::size_t most_step_slots = 256;
// The share of the scratch memory that is left for cutting the long chains of pass 2.
constexpr std::size_t saving_share = 16;

/// The bytes of a slot for each tile of a step.
std::size_t slot_stride(const geometry& split) {
  std::size_t common = 0;
  for (const group_geometry& group : split.groups)
    common = std::gcd(common, static_cast<std::size_t>(group.tile_stride));
  return common;
}

/// Neighbours in one group.
struct free_slots {
  std::size_t group;
  std::uint32_t first;
  std::uint32_t end;
};

}  // namespace

std::optional<slot_plan> slot_plan::within(std::size_t room, const slot_sides& sides,
                                           std::size_t count) {
  const block_side& whole = sides.whole;
  const block_side& split = sides.split;
  const std::size_t stride = slot_stride(split.shape);
  if (split.shape.tile_bytes() / stride > most_step_slots ||
      split.offsets.back() + room > group_alignment * UINT32_MAX)
    return std::nullopt;
  // Slots are then aligned as groups are, and a step starts on 16 bytes in the one group.
  const std::size_t unit = std::lcm(16 * whole.shape.width, split.shape.width * group_alignment /
                                                                std::gcd(stride, group_alignment));
  const std::size_t usable = room - room / saving_share;
  const std::size_t bytes = count / split.shape.width * split.shape.tile_bytes();
  const std::size_t fewest = divide_up(bytes + 1, usable);
  // The tail and slots of unlike groups waste some room, and then the steps must be shorter.
  for (std::size_t steps = fewest; steps <= 2 * fewest;
       steps += divide_up<std::size_t>(fewest, 12)) {
    const std::size_t step_records = count / steps / unit * unit;
    if (step_records == 0) break;
    // The tail takes its room in the block, and again in scratch memory.
    if (bytes / steps + whole.shape.group_bytes(0, count % step_records) > usable) continue;
    slot_plan plan(whole, split, count, step_records);
    if (plan.scratch_bytes() > usable) continue;
    plan.saving_slots_ = (room - plan.scratch_bytes()) / plan.slot_bytes_;
    return plan;
  }
  return std::nullopt;
}

slot_plan::slot_plan(const block_side& whole, const block_side& split, std::size_t count,
                     std::size_t step_records)
    : steps_(count / step_records),
      step_records_(step_records),
      slot_bytes_(step_records / split.shape.width * slot_stride(split.shape)),
      tail_bytes_(round_up(whole.shape.group_bytes(0, count % step_records), group_alignment)) {
  std::size_t slots = 0;
  for (std::size_t i = 0; i < split.shape.groups.size(); ++i) {
    const std::size_t each = split.shape.group_bytes(i, step_records) / slot_bytes_;
    groups_.push_back(
        {split.offsets[i], static_cast<std::uint32_t>(slots), static_cast<std::uint32_t>(each)});
    slots += steps_ * each;
  }
  built_in_.resize(slots);
  place_steps(whole.shape.group_bytes(0, step_records));
}

void slot_plan::place_steps(std::size_t step_bytes_read) {
  // The largest parts choose first, and the others fill what they leave.
  std::vector<std::size_t> order(groups_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t group) { return groups_[group].step_slots; });
  std::vector<free_slots> runs;
  std::size_t freed_groups = 0;
  std::uint32_t freed = 0;
  for (std::size_t step = 0; step < steps_; ++step) {
    for (const std::size_t group : order) {
      const std::uint32_t wanted = groups_[group].step_slots;
      const auto found = std::ranges::find_if(
          runs, [&](const free_slots& run) { return run.end - run.first >= wanted; });
      const std::size_t first = found != runs.end() ? found->first : block_slots() + spare_slots_;
      std::iota(&built_in_[own_slot(step, group)], &built_in_[own_slot(step, group)] + wanted,
                static_cast<std::uint32_t>(first));
      if (found == runs.end()) {
        spare_slots_ += wanted;
        continue;
      }
      found->first += wanted;
      if (found->first == found->end) runs.erase(found);
    }
    for (; freed < block_slots(); ++freed) {
      if (freed == own_slot(steps_, freed_groups)) ++freed_groups;
      const slotted_group& owner = groups_[freed_groups];
      if (owner.offset + (freed + 1 - owner.first_slot) * slot_bytes_ >
          (step + 1) * step_bytes_read)
        break;
      if (runs.empty() || runs.back().group != freed_groups || runs.back().end != freed)
        runs.push_back({freed_groups, freed, freed});
      ++runs.back().end;
    }
  }
}

std::vector<std::uint32_t> slot_plan::places(std::size_t spare_place) const {
  std::vector<std::uint32_t> all(block_slots() + spare_slots_ + saving_slots_);
  auto next = all.begin();
  const auto add = [&](std::size_t place, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i)
      *next++ = static_cast<std::uint32_t>(place + i * (slot_bytes_ / group_alignment));
  };
  for (const slotted_group& group : groups_)
    add(group.offset / group_alignment, steps_ * group.step_slots);
  add(spare_place, spare_slots_ + saving_slots_);
  return all;
}

std::vector<std::uint32_t> slot_plan::sources(bool backwards) const {
  std::vector<std::uint32_t> all(block_slots() + spare_slots_, no_page);
  for (std::uint32_t slot = 0; slot < block_slots(); ++slot)
    backwards ? all[built_in_[slot]] = slot : all[slot] = built_in_[slot];
  return all;
}

}  // namespace interlane::detail
