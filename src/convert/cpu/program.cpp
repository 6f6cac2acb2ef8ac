#include "convert/cpu/program.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cpu {
namespace {

constexpr std::uint8_t zero_byte = 0x80;
constexpr std::size_t rows_per_step = 4;
constexpr unsigned scratch_fold = 2;
// A window may read across a gap to the next record only if no unmapped page can lie in it.
constexpr std::ptrdiff_t longest_gap = 4096;

/// A leaf that lies in records on one side and in lanes on the other.
struct crossing {
  std::size_t offset;  ///< In its record.
  operand lanes;
  bool done = false;

  std::size_t size() const { return lanes.size; }
  std::size_t end() const { return offset + size(); }
};

/// A column of a window, and the offset in the record of each of its bytes.
struct slot {
  operand column;
  std::vector<std::size_t> bytes;
};

/// Plans the windows of one group of records.
class window_planner {
 public:
  window_planner(program& result, bool gather, std::uint32_t group, const group_geometry& shape,
                 std::size_t longest_run, std::uint32_t first_scratch)
      : result_(result),
        gather_(gather),
        group_(group),
        stride_(shape.tile_stride),
        begin_(shape.owned ? 0 : shape.begin),
        end_(shape.owned ? shape.tile_stride : shape.end),
        usable_(longest_run >= rows_per_step && stride_ > 0 &&
                (shape.owned || (gather && (!overruns() || stride_ <= longest_gap)))),
        longest_run_(longest_run),
        first_scratch_(first_scratch) {}

  void plan(std::vector<crossing> leaves) {
    std::stable_sort(leaves.begin(), leaves.end(),
                     [](const crossing& a, const crossing& b) { return a.offset < b.offset; });
    for (auto next = leaves.begin(); usable_ && next != leaves.end(); ++next) {
      if (!next->done && fits_slot(*next)) plan_window(leaves, next);
    }
    for (const crossing& leaf : leaves) {
      if (leaf.done) continue;
      const operand record{group_, leaf.lanes.size, leaf.offset};
      result_.copies.push_back(gather_ ? copy_step{record, leaf.lanes}
                                       : copy_step{leaf.lanes, record});
    }
  }

 private:
  using members = std::vector<crossing*>;

  bool overruns() const { return end_ - begin_ < window_bytes; }
  bool can_fold(unsigned fold) const { return longest_run_ >= rows_per_step << fold; }

  bool fits_slot(const crossing& leaf) const {
    return leaf.size() == 4 || leaf.size() == 8 || (leaf.size() <= 2 && can_fold(scratch_fold));
  }

  void plan_window(std::vector<crossing>& leaves, std::vector<crossing>::iterator first) {
    // A window that would pass the record's end moves back. When it writes, it then covers leaves
    // of the window before: it writes those again, and leaves one that it cuts to an exact copy.
    const std::size_t start = overruns() ? begin_ : std::min(first->offset, end_ - window_bytes);
    auto from = first;
    while (!gather_ && from != leaves.begin() && std::prev(from)->end() > start) --from;

    members chosen;
    std::size_t bytes = 0;
    std::size_t fresh = 0;
    for (auto leaf = from; leaf != leaves.end() && leaf->end() <= start + window_bytes; ++leaf) {
      if (leaf->offset < start || !fits_slot(*leaf)) continue;
      if ((bytes += leaf->size()) > window_bytes) break;
      chosen.push_back(&*leaf);
      fresh += leaf->done ? 0 : 1;
    }
    const unsigned fold = choose_fold(chosen, start);
    if (fresh < 2 && fold == 0) return;  // An exact copy of one leaf costs no more.

    if (from->offset < start) from->done = false;
    for (crossing* leaf : chosen) leaf->done = true;
    std::stable_sort(chosen.begin(), chosen.end(),
                     [](const crossing* a, const crossing* b) { return a->size() > b->size(); });
    emit(chosen, start, fold);
    if (overruns()) {
      result_.margin = std::max(result_.margin, divide_up<std::size_t>(window_bytes, stride_));
    }
  }

  /// Short records go two or four to a row, as if they were one with wider leaves.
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
      if (can_fold(fold) && reach <= window_bytes && bytes << fold <= window_bytes &&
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

  /// `chosen` is sorted from large to small.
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
    if (gather_) add_step({group_, 0, start}, stride_, slots, fold);
    for (std::size_t i = 0; i < words.size(); ++i) {
      add_step(scratch_column(i), scratch_word_bytes, words[i], scratch_fold);
    }
    if (!gather_) add_step({group_, 0, start}, stride_, slots, fold);
  }

  operand scratch_column(std::size_t index) {
    result_.scratch_columns = std::max(result_.scratch_columns, index + 1);
    return {first_scratch_ + static_cast<std::uint32_t>(index), scratch_word_bytes, 0};
  }

  void add_step(const operand& records, std::size_t stride, const std::vector<slot>& slots,
                unsigned fold) {
    window_step step{gather_, false, fold, 0, 0, records, {}, {}};
    step.mask.fill(gather_ ? 0 : zero_byte);
    std::size_t position = 0;
    for (const auto& [column, bytes] : slots) {
      step.columns[step.wide + step.narrow] = column;
      ++(column.size << fold == 8 ? step.wide : step.narrow);
      for (std::size_t record = 0; record < std::size_t{1} << fold; ++record) {
        for (std::size_t i = 0; i < bytes.size(); ++i) {
          const std::size_t in_row = record * stride + bytes[i];
          const std::size_t in_slots = position + i;
          step.mask[gather_ ? in_slots : in_row] =
              static_cast<std::uint8_t>(gather_ ? in_row : in_slots);
          step.shuffles |= in_row != in_slots;
        }
        // Unused bytes of a scratch word must not reach the destination's padding.
        step.shuffles |= !gather_ && bytes.size() < column.size;
        position += column.size;
      }
    }
    result_.least_run = std::max(result_.least_run, rows_per_step << fold);
    result_.windows.push_back(step);
  }

  program& result_;
  bool gather_;
  std::uint32_t group_;
  std::ptrdiff_t stride_;
  std::size_t begin_;  ///< With `end_`, the part of a record that a window may touch.
  std::size_t end_;
  bool usable_;
  std::size_t longest_run_;
  std::uint32_t first_scratch_;
};

}  // namespace

program compile(const routing& routes) {
  const geometry& from = *routes.from;
  const geometry& to = *routes.to;
  const std::size_t first_target = from.groups.size();
  const auto first_scratch = static_cast<std::uint32_t>(first_target + to.groups.size());

  program result;
  std::map<std::uint32_t, std::vector<crossing>> crossings;
  for (const auto& [source, target, size] : routes.routes) {
    const auto bytes = static_cast<std::uint32_t>(size);
    const copy_step copy{
        {static_cast<std::uint32_t>(source.group), bytes, source.offset},
        {static_cast<std::uint32_t>(first_target + target.group), bytes, target.offset}};
    result.exact.push_back(copy);
    const bool to_lanes = in_lanes(to, target, size);
    if (in_lanes(from, source, size) == to_lanes) {
      result.copies.push_back(copy);
    } else if (to_lanes) {
      crossings[copy.from.group].push_back({source.offset, copy.to});
    } else {
      crossings[copy.to.group].push_back({target.offset, copy.from});
    }
  }

  const std::size_t width = std::max(from.width, to.width);
  for (auto& [group, leaves] : crossings) {
    const bool gather = group < first_target;
    const group_geometry& shape = gather ? from.groups[group] : to.groups[group - first_target];
    window_planner(result, gather, group, shape, width > 1 ? width : SIZE_MAX, first_scratch)
        .plan(std::move(leaves));
  }
  return result;
}

}  // namespace interlane::detail::cpu
