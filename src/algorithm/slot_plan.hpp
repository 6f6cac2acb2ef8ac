#pragma once

// Conversion in place between one group and several, such as `aos` and `soa`, without a bounce
// buffer. Each of the several groups is cut into slots of one size, counted from its own start. A
// step's records then fill whole slots in every group, so they can be converted straight into any
// slots that earlier steps have read. A second pass sorts the slots, as it does pages
// (page_plan.hpp).
//
//   block    | r0 r1 | r2 r3 | r4 r5 |     spare |       |
//   pass 1   | x2 y2 | x4 y4 |       |           | x0 y0 |     x2 is a slot with x of r2 and r3
//   pass 2   | x0 x2 | x4 y0 | y2 y4 |           |       |
//
// The records after the last whole step are the tail, which goes through scratch memory. From
// several groups to one, all of this runs backwards.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "algorithm/page_plan.hpp"

namespace interlane::detail {

/// The side with one group and that with several.
struct slot_sides {
  slot_sides(const block_side& from, const block_side& to)
      : joins(to.shape.groups.size() == 1), whole(joins ? to : from), split(joins ? from : to) {}

  bool joins;  ///< Whether the conversion goes to the one group.
  const block_side& whole;
  const block_side& split;
};

/// Slots are numbered through the groups, and then through the spare ones.
class slot_plan {
 public:
  /// Nothing if the slots would be too many, or would need more than `room` bytes of scratch.
  static std::optional<slot_plan> within(std::size_t room, const slot_sides& sides,
                                         std::size_t count);

  std::size_t steps() const { return steps_; }
  std::size_t step_records() const { return step_records_; }
  std::size_t slot_bytes() const { return slot_bytes_; }
  std::size_t block_slots() const { return built_in_.size(); }
  /// Those after the spare ones, in which pass 2 may save slots.
  std::size_t saving_slots() const { return saving_slots_; }

  /// Where the tail lies in scratch memory, after all slots.
  std::size_t tail_offset() const { return (spare_slots_ + saving_slots_) * slot_bytes_; }
  std::size_t scratch_bytes() const { return tail_offset() + tail_bytes_; }

  /// The first of the slots that hold a step's part of a group between the passes.
  std::uint32_t slot_of(std::size_t step, std::size_t group) const {
    return built_in_[own_slot(step, group)];
  }
  /// Where each slot lies, in units of `group_alignment` from the block's start, as if scratch
  /// memory followed at `spare_place`.
  std::vector<std::uint32_t> places(std::size_t spare_place) const;

  /// For each slot, the one whose bytes pass 2 gives it, or no_page.
  std::vector<std::uint32_t> sources(bool backwards) const;

 private:
  struct slotted_group {
    std::size_t offset;
    std::uint32_t first_slot;
    std::uint32_t step_slots;
  };

  slot_plan(const block_side& whole, const block_side& split, std::size_t count,
            std::size_t step_records);

  std::uint32_t own_slot(std::size_t step, std::size_t group) const {
    return static_cast<std::uint32_t>(groups_[group].first_slot + step * groups_[group].step_slots);
  }
  void place_steps(std::size_t step_bytes_read);

  std::size_t steps_;
  std::size_t step_records_;
  std::size_t slot_bytes_;
  std::size_t tail_bytes_;
  std::size_t spare_slots_ = 0;
  std::size_t saving_slots_ = 0;
  std::vector<slotted_group> groups_;
  std::vector<std::uint32_t> built_in_;  ///< Where pass 1 puts each slot of the result.
};

}  // namespace interlane::detail
