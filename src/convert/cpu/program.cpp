#include "convert/cpu/program.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "convert/cpu/panels.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cpu {
namespace {

constexpr std::size_t rows_per_step = 4;
constexpr unsigned scratch_fold = 2;
// A segment may read across a gap to the next record only if no unmapped page can lie in it.
constexpr std::ptrdiff_t longest_gap = page_bytes;

/// A leaf that lies in records on one side and in lanes on the other.
struct crossing {
  std::size_t offset;  ///< In its record.
  operand lanes;
  bool done = false;

  std::size_t size() const { return static_cast<std::size_t>(lanes.size); }
  std::size_t end() const { return offset + size(); }
};

/// A column of a segment, and the offset in the record of each of its bytes.
struct slot {
  operand column;
  std::vector<std::size_t> bytes;
};

struct copy_step {
  operand from;
  operand to;
};

operand operand_at(owner side, const geometry& shape, const leaf_place& place, std::size_t size) {
  return {side, static_cast<std::uint32_t>(place.group), static_cast<std::ptrdiff_t>(place.offset),
          static_cast<std::ptrdiff_t>(size), shape.groups[place.group].tile_stride};
}

/// Plans the segments of one group of records, and adds to `copies` what they leave out.
class segment_planner {
 public:
  segment_planner(program& result, std::vector<copy_step>& copies, owner side,
                  const geometry& shape, std::size_t group, std::size_t longest_run)
      : result_(result),
        copies_(copies),
        gather_(side == owner::source),
        records_(operand_at(side, shape, {group, 0}, 0)),
        stride_(records_.tile_stride),
        begin_(shape.groups[group].owned ? 0 : shape.groups[group].begin),
        end_(shape.groups[group].owned ? stride_ : shape.groups[group].end),
        usable_(
            longest_run >= rows_per_step && stride_ > 0 &&
            (shape.groups[group].owned || (gather_ && (!overruns() || stride_ <= longest_gap)))),
        longest_run_(longest_run) {}

  void plan(std::vector<crossing> leaves) {
    std::stable_sort(leaves.begin(), leaves.end(),
                     [](const crossing& a, const crossing& b) { return a.offset < b.offset; });
    for (auto next = leaves.begin(); usable_ && next != leaves.end(); ++next) {
      if (!next->done && fits_slot(*next)) plan_segment(leaves, next);
    }
    for (const crossing& leaf : leaves) {
      if (leaf.done) continue;
      const operand record = in_records(leaf.offset, leaf.size());
      copies_.push_back(gather_ ? copy_step{record, leaf.lanes} : copy_step{leaf.lanes, record});
    }
  }

 private:
  using members = std::vector<crossing*>;

  operand in_records(std::size_t offset, std::size_t size) const {
    operand bytes = records_;
    bytes.offset = static_cast<std::ptrdiff_t>(offset);
    bytes.size = static_cast<std::ptrdiff_t>(size);
    return bytes;
  }

  bool overruns() const { return end_ - begin_ < segment_bytes; }
  bool can_fold(unsigned fold) const { return longest_run_ >= rows_per_step << fold; }

  static bool fits_slot(const crossing& leaf) {
    return leaf.size() <= 8 && std::has_single_bit(leaf.size());
  }

  void plan_segment(std::vector<crossing>& leaves, std::vector<crossing>::iterator first) {
    // A segment that would pass the record's end is shifted back to end with it. In a scatter it
    // then overwrites leaves of the previous segment, so it carries those again. A leaf that it
    // overwrites only in part is left to an exact copy.
    const std::size_t start = overruns() ? begin_ : std::min(first->offset, end_ - segment_bytes);
    auto from = first;
    while (!gather_ && from != leaves.begin() && std::prev(from)->end() > start) --from;

    members chosen;
    std::size_t bytes = 0;
    std::size_t fresh = 0;
    for (auto leaf = from; leaf != leaves.end() && leaf->end() <= start + segment_bytes; ++leaf) {
      if (leaf->offset < start || !fits_slot(*leaf)) continue;
      bytes += leaf->size();
      if (bytes > segment_bytes) break;
      chosen.push_back(&*leaf);
      fresh += leaf->done ? 0 : 1;
    }
    const unsigned fold = choose_fold(chosen, start);
    if (fresh < 2 && fold == 0) return;  // An exact copy of one leaf costs no more.

    if (from->offset < start) from->done = false;
    for (crossing* leaf : chosen) leaf->done = true;
    std::stable_sort(chosen.begin(), chosen.end(),
                     [](const crossing* a, const crossing* b) { return a->size() > b->size(); });
    is_square(chosen, fold) ? emit_square(chosen, start, fold) : emit(chosen, start, fold);
    if (overruns() && result_.fast.segments.back().kind != step_kind::triples) {
      result_.margin = std::max(result_.margin, divide_up<std::size_t>(segment_bytes, stride_));
    }
  }

  /// Returns the logarithm of how many short records share a row. Two or four are transposed as if
  /// they were one record with wider leaves.
  unsigned choose_fold(const members& chosen, std::size_t start) const {
    if (!overruns()) return 0;
    std::size_t bytes = 0;
    std::size_t largest = 0;
    for (const crossing* leaf : chosen) {
      bytes += leaf->size();
      largest = std::max(largest, leaf->size());
    }
    for (const unsigned fold : {2U, 1U}) {
      const std::size_t reach = stride_ * ((1 << fold) - 1) + chosen.back()->end() - start;
      if (can_fold(fold) && reach <= segment_bytes && bytes << fold <= segment_bytes &&
          largest << fold <= 8) {
        return fold;
      }
    }
    return 0;
  }

  static slot slot_of(const operand& column, std::size_t offset) {
    slot made{column, std::vector<std::size_t>(column.size)};
    std::iota(made.bytes.begin(), made.bytes.end(), offset);
    return made;
  }

  /// Here and below, `chosen` is sorted from large to small.
  bool is_square(const members& chosen, unsigned fold) const {
    const std::size_t size = chosen.front()->size();
    return size << fold <= 2 && chosen.back()->size() == size &&
           chosen.size() * size > scratch_word_bytes && longest_run_ >= segment_bytes / size;
  }

  void emit_square(const members& chosen, std::size_t start, unsigned fold) {
    std::vector<slot> slots;
    for (const crossing* leaf : chosen) slots.push_back(slot_of(leaf->lanes, leaf->offset - start));
    add_step(in_records(start, 0), slots, fold);
    const std::size_t size = chosen.front()->size();
    result_.fast.segments.back().kind = step_kind::squares;
    result_.fast.segments.back().bytes = static_cast<std::ptrdiff_t>(size << fold);
    result_.least_run = std::max(result_.least_run, segment_bytes / size);
  }

  void emit(const members& chosen, std::size_t start, unsigned fold) {
    const bool needs_words = chosen.back()->size() << fold < 4;
    std::vector<slot> slots;
    std::vector<std::vector<slot>> words;
    for (const crossing* leaf : chosen) {
      const slot whole = slot_of(leaf->lanes, leaf->offset - start);
      if (!needs_words || leaf->size() >= 4) {
        slots.push_back(whole);
        continue;
      }
      if (words.empty() || slots.back().bytes.size() == scratch_word_bytes) {
        slots.push_back({scratch_column(words.size()), {}});
        words.emplace_back();
      }
      std::vector<std::size_t>& word = slots.back().bytes;
      words.back().push_back(slot_of(leaf->lanes, word.size()));
      word.insert(word.end(), whole.bytes.begin(), whole.bytes.end());
    }
    if (gather_) add_step(in_records(start, 0), slots, fold);
    for (std::size_t i = 0; i < words.size(); ++i) {
      add_step(scratch_column(i), words[i], scratch_fold);
    }
    if (!gather_) add_step(in_records(start, 0), slots, fold);
  }

  static operand scratch_column(std::size_t index) {
    return {owner::scratch, static_cast<std::uint32_t>(index), 0, scratch_word_bytes,
            scratch_word_bytes};
  }

  void add_step(const operand& records, const std::vector<slot>& slots, unsigned fold) {
    const bool of_words = records.side == owner::scratch;
    segment_step step{
        .shape = {{}, records.tile_stride, fold, false, static_cast<unsigned>(slots.size())},
        .gather = gather_,
        .kind = of_words ? step_kind::words : step_kind::segment};
    auto& [mask, stride, folded, shuffles, count] = step.shape;
    mask.fill(gather_ ? 0 : zero_byte);
    result_.fast.operands.push_back(records);
    std::size_t position = 0;
    for (const auto& [column, bytes] : slots) {
      result_.fast.operands.push_back(column);
      ++(column.size << fold == 8 ? step.wide : step.narrow);
      for (std::size_t record = 0; record < std::size_t{1} << fold; ++record) {
        for (std::size_t i = 0; i < bytes.size(); ++i) {
          const std::size_t in_row = record * stride + bytes[i];
          const std::size_t in_slots = position + i;
          mask[gather_ ? in_slots : in_row] =
              static_cast<std::uint8_t>(gather_ ? in_row : in_slots);
          shuffles |= in_row != in_slots;
        }
        // Unused bytes of a scratch word must not reach the destination's padding.
        shuffles |= !gather_ && std::ssize(bytes) < column.size;
        position += column.size;
      }
    }
    result_.least_run = std::max(result_.least_run, rows_per_step << (of_words ? 0 : fold));
    const bool no_scratch = std::all_of(
        slots.begin(), slots.end(), [](const slot& s) { return s.column.side != owner::scratch; });
    if (stride == 12 && position == 12 && step.narrow == 3 && fold == 0 && !shuffles && no_scratch)
      step.kind = step_kind::triples;
    result_.fast.segments.push_back(step);
  }

  program& result_;
  std::vector<copy_step>& copies_;
  bool gather_;
  operand records_;
  std::ptrdiff_t stride_;
  std::size_t begin_;  ///< With `end_`, the part of a record that a segment may touch.
  std::size_t end_;
  bool usable_;
  std::size_t longest_run_;
};

void add_copies(step_list& steps, const routing& routes, const std::vector<copy_step>& copies) {
  for (const auto& [from, to] : copies) {
    steps.copies.push_back({from.size, routes.from->width == 1 ? from.tile_stride : from.size,
                            routes.to->width == 1 ? to.tile_stride : to.size});
    steps.operands.insert(steps.operands.end(), {from, to});
  }
}

}  // namespace

program compile(const routing& routes) {
  const geometry& from = *routes.from;
  const geometry& to = *routes.to;
  std::vector<copy_step> all;
  std::vector<copy_step> left;
  std::map<std::pair<owner, std::size_t>, std::vector<crossing>> crossings;
  for (const auto& [source, target, size, no_change] : routes.routes) {
    const copy_step& copy =
        all.emplace_back(copy_step{operand_at(owner::source, from, source, size),
                                   operand_at(owner::target, to, target, size)});
    const bool to_lanes = in_lanes(to, target, size);
    if (in_lanes(from, source, size) == to_lanes) {
      left.push_back(copy);
    } else if (to_lanes) {
      crossings[{owner::source, source.group}].push_back({source.offset, copy.to});
    } else {
      crossings[{owner::target, target.group}].push_back({target.offset, copy.from});
    }
  }

  program result;
  const std::size_t width = std::max(from.width, to.width);
  for (auto& [records, leaves] : crossings) {
    const auto [side, group] = records;
    segment_planner(result, left, side, side == owner::source ? from : to, group,
                    width > 1 ? width : SIZE_MAX)
        .plan(std::move(leaves));
  }
  add_panels(result);
  add_copies(result.fast, routes, left);
  add_copies(result.exact, routes, all);
  return result;
}

}  // namespace interlane::detail::cpu
