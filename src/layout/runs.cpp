#include "layout/runs.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "interlane/base/arithmetic.hpp"
#include "record/pieces.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

/// Whether a field of structs is one run, where their leaves keep their distances.
bool is_one_run(const field& member, bool may_pad) {
  const auto& element = std::get<schema>(member.element);
  return element.value_bytes() == element.size() ||
         (may_pad && !member.extents.empty() && !has_holes(element));
}

/// The distance from the record to memory, which is the same for runs that could be one.
std::size_t shift_of(const leaf_run& run) { return run.place.offset - run.offset; }

/// Whether the runs of one element of an array lie as they do in the record, and the next element
/// `stride` bytes later does too.
bool keeps_distances(const std::vector<leaf_run>& runs, const schema& element, std::size_t stride) {
  const auto is_like_first = [&](const leaf_run& run) {
    return shift_of(run) == shift_of(runs[0]);
  };
  return stride == element.size() && std::ranges::all_of(runs, is_like_first);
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
  if (!nested || is_one_run(member, may_pad))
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
  // An element's runs depend only on where it starts relative to the alignment. The first may use
  // the padding before the array, and all later ones start alike. So at most two are worked out.
  const std::size_t size = nested->size();
  for (std::size_t left = member.element_count(); left > 0; offset += size) {
    const std::size_t start = next.offset;
    std::vector<leaf_run> element;
    for (const field& inner : nested->fields())
      append_aligned(element, inner, offset + *inner.offset, next, may_pad);
    const std::size_t stride = next.offset - start;
    const std::size_t copies = stride % leaf_alignment(member) == 0 ? left : 1;
    left -= copies;
    next.offset = start + copies * stride;

    if (keeps_distances(element, *nested, stride) && is_one_run(member, may_pad)) {
      const std::size_t end = element.back().offset + element.back().size + (copies - 1) * size;
      append_run(runs, {element[0].offset, end - element[0].offset, element[0].place});
      continue;
    }
    for (std::size_t i = 0; i < copies; ++i) {
      for (const auto& [at, bytes, place] : element)
        append_run(runs, {at + i * size, bytes, {place.group, place.offset + i * stride}});
    }
  }
}

}  // namespace interlane::detail
