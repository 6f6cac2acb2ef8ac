#include "layout/runs.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "interlane/base/arithmetic.hpp"
#include "record/pieces.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

bool is_dense(const schema& record) { return record.value_bytes() == record.size(); }

/// The distance from the record to memory, which is the same for runs that could be one.
std::size_t shift_of(const leaf_run& run) { return run.place.offset - run.offset; }

/// The runs of some of an array's elements, and the same again for `further` bytes, as one run.
leaf_run joined(const std::vector<leaf_run>& runs, std::size_t further) {
  leaf_run whole = *std::ranges::min_element(runs, {}, &leaf_run::offset);
  const leaf_run& last = *std::ranges::max_element(runs, {}, &leaf_run::offset);
  whole.size = last.offset + last.size + further - whole.offset;
  return whole;
}

}  // namespace

void check_run_count(std::size_t count) {
  if (count > max_pieces) {
    fail(
        "each record's values would lie in more than {} separate places; a longer array must be "
        "contiguous, and if it holds structs of mixed sizes, be in aos",
        max_pieces);
  }
}

void append_run(std::vector<leaf_run>& runs, const leaf_run& next) {
  if (!runs.empty() && runs.back().is_followed_by(next)) {
    runs.back().size += next.size;
    return;
  }
  check_run_count(runs.size() + 1);
  runs.push_back(next);
}

void append_in_place(std::vector<leaf_run>& runs, const field& member, std::size_t offset,
                     leaf_place place, bool may_pad) {
  const auto* nested = std::get_if<schema>(&member.element);
  if (!nested || is_dense(*nested) || (may_pad && !member.extents.empty() && !has_holes(*nested)))
    return append_run(runs, {offset, member.size(), place});
  for (std::size_t start = 0; start < member.size(); start += nested->size()) {
    for (const field& inner : nested->fields()) {
      const std::size_t inside = start + *inner.offset;
      append_in_place(runs, inner, offset + inside, {place.group, place.offset + inside}, may_pad);
    }
  }
}

void append_aligned(std::vector<leaf_run>& runs, const field& member, std::size_t offset,
                    leaf_place& next, bool may_pad) {
  const auto* nested = std::get_if<schema>(&member.element);
  if (!nested) {
    next.offset = round_up(next.offset, element_alignment(member));
    append_run(runs, {offset, member.size(), next});
    next.offset += member.size();
    return;
  }
  const std::size_t count = member.element_count();
  const auto append_elements = [&](std::vector<leaf_run>& to, std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      for (const field& inner : nested->fields())
        append_aligned(to, inner, offset + i * nested->size() + *inner.offset, next, may_pad);
    }
  };
  if (count == 1) return append_elements(runs, 0, 1);

  // One element decides where it can, or short arrays nested 24 deep would take 2^24 steps.
  std::vector<leaf_run> first;
  append_elements(first, 0, 1);
  if (first[0].size == nested->size() && nested->size() % leaf_alignment(member) == 0) {
    append_run(runs, {offset, member.size(), first[0].place});
    next.offset += member.size() - nested->size();
    return;
  }
  for (const leaf_run& run : first) append_run(runs, run);
  if (count <= 3) return append_elements(runs, 1, count);

  // The first element may use the padding before the array. If the leaves of the next two keep
  // their distances, those of all the others do too.
  std::vector<leaf_run> start;
  append_elements(start, 1, 3);
  const bool keeps_distances = std::ranges::all_of(
      start, [&](const leaf_run& run) { return shift_of(run) == shift_of(start[0]); });
  if (keeps_distances && (is_dense(*nested) || (may_pad && !has_holes(*nested)))) {
    const std::size_t further = (count - 3) * nested->size();
    append_run(runs, joined(start, further));
    next.offset += further;
    return;
  }
  for (const leaf_run& run : start) append_run(runs, run);
  append_elements(runs, 3, count);
}

}  // namespace interlane::detail
