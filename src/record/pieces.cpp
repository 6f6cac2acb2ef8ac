#include "record/pieces.hpp"

#include <algorithm>
#include <iterator>

#include "base/fail.hpp"
#include "base/scanner.hpp"

namespace interlane::detail {

void check_piece_count(std::size_t count) {
  if (count < max_pieces) return;
  fail(
      "this takes the values of each record from more than {} separate places, or changes them in "
      "as many ways; move long arrays whole",
      max_pieces);
}

void append_piece(std::vector<piece>& pieces, const piece& next) {
  if (!pieces.empty() && next.change.can_join()) {
    piece& last = pieces.back();
    if (last.from + last.source_size() == next.from && last.to + last.size == next.to &&
        last.change == next.change) {
      last.size += next.size;
      return;
    }
  }
  check_piece_count(pieces.size());
  pieces.push_back(next);
}

std::vector<piece> one_by_one(const piece& array, std::size_t begin, std::size_t end) {
  const value_change& change = array.change;
  const pixel_map& map = *change.pixels;
  std::vector<piece> each;
  for (std::size_t to = begin; to < end; to += change.to_size) {
    const std::size_t element = (to - array.to) / change.to_size;
    const std::size_t channel = map.channel_of(element);
    const std::size_t source = map.source_element(channel, map.pixel_of(element));
    append_piece(each, {array.from + source * change.from_size, to, change.to_size,
                        change.of_channel(channel)});
  }
  return each;
}

std::vector<piece> pieces_within(std::span<const piece> pieces, std::size_t begin,
                                 std::size_t size) {
  std::vector<piece> within;
  auto next = std::ranges::partition_point(
      pieces, [&](const piece& one) { return one.to + one.size <= begin; });
  for (; size > 0 && next != pieces.end() && next->to < begin + size; ++next) {
    const std::size_t first = std::max(next->to, begin);
    const std::size_t end = std::min(next->to + next->size, begin + size);
    if (next->change.pixels && end - first < next->size) {
      std::ranges::move(one_by_one(*next, first, end), std::back_inserter(within));
    } else {
      within.push_back(next->filling(first, end));
    }
  }
  for (piece& part : within) part.to -= begin;
  return within;
}

namespace {

std::vector<piece> without_pixel_maps(std::span<const piece> pieces) {
  std::vector<piece> plain;
  for (const piece& next : pieces) {
    if (!next.change.pixels) plain.push_back(next);
    if (next.change.pixels)
      std::ranges::move(one_by_one(next, next.to, next.to + next.size), std::back_inserter(plain));
  }
  return plain;
}

bool scales_by_zero(const value_change& change) {
  const auto is_zero = [](const auto& scaled) { return scaled.scale << 1 == 0; };
  return change.scaling != scaling::none &&
         (change.pixels ? std::ranges::any_of(change.pixels->channels, is_zero) : is_zero(change));
}

}  // namespace

std::vector<piece> chain_pieces(std::span<const piece> first, std::span<const piece> second,
                                const schema& middle) {
  std::vector<piece> whole;
  for (const piece& late : second) {
    if (late.change.is_constant()) append_piece(whole, late);
    std::vector<piece> sources = pieces_within(first, late.from, late.source_size());
    // An array with pixels stays one piece only if the other step moves it whole and unchanged.
    if (late.change.pixels && (sources.size() != 1 || !sources[0].change.is_none())) {
      for (const piece& one :
           chain_pieces(first, one_by_one(late, late.to, late.to + late.size), middle))
        append_piece(whole, one);
      continue;
    }
    if (!late.change.is_none()) sources = without_pixel_maps(sources);
    for (const piece& early : sources) {
      const std::optional<value_change> change = chained(early.change, late.change);
      if (!change || late.change.has_nulls) {
        fail("two selections would both change field {}; convert the records between them",
             excerpt(name_at(middle, late.from + early.to)));
      }
      append_piece(whole, {early.from, late.to + late.change.result_bytes(early.to),
                           late.change.result_bytes(early.size), *change, early.mask});
    }
  }
  return whole;
}

std::vector<piece> undo_pieces(std::span<const piece> pieces, const schema& shown) {
  std::vector<piece> back;
  for (const piece& ahead : pieces) {
    const value_change& change = ahead.change;
    if (change.is_constant()) continue;
    if (change.has_nulls || scales_by_zero(change)) {
      fail("field {} cannot be written, because its {}", excerpt(name_at(shown, ahead.to)),
           change.has_nulls ? "source has nulls" : "scale is 0");
    }
    const piece turned{ahead.to, ahead.from, ahead.source_size(), undone(change)};
    const std::size_t step = turned.change.is_solitary() ? change.from_size : turned.size;
    for (std::size_t at = turned.to; at < turned.to + turned.size; at += step)
      append_piece(back, turned.filling(at, at + step));
  }
  std::ranges::stable_sort(back, {}, &piece::to);
  std::size_t end = 0;
  std::uint64_t bits_put = 0;
  for (const piece& next : back) {
    const std::uint64_t bits = next.change.puts_bits() ? next.change.stored_bit_mask() : UINT64_MAX;
    if (next.to >= end) bits_put = 0;
    if ((bits & bits_put) != 0) {
      fail("field {} cannot be written, because the selection takes its source twice",
           excerpt(name_at(shown, next.from)));
    }
    bits_put |= bits;
    end = next.to + next.size;
  }
  return back;
}

std::size_t elements_together(const part& array) {
  const std::size_t size = array.element_size();
  std::size_t together = 1;
  for (std::size_t axis = array.extents.size(); axis-- > 0; together *= array.extents[axis]) {
    if (array.extents[axis] > 1 && array.strides[axis] != together * size) break;
  }
  return together;
}

void append_elements(std::vector<piece>& pieces, const part& from, std::size_t to,
                     const value_change& change) {
  const std::size_t size = from.element_size();
  const std::size_t together = elements_together(from);
  for (std::size_t first = 0, count = from.element_count(); first < count; first += together)
    append_piece(pieces, {element_offset(from, first), to + first * size, together * size, change});
}

part part_of(const field& member, std::size_t start) {
  part whole{member, std::vector<std::size_t>(member.extents.size())};
  whole.offset = start + *member.offset;
  std::size_t stride = member.element_size();
  for (std::size_t axis = whole.extents.size(); axis-- > 0; stride *= whole.extents[axis])
    whole.strides[axis] = stride;
  return whole;
}

part part_at(part array, std::size_t index, std::size_t axis) {
  *array.offset += index * array.strides[axis];
  array.extents.erase(array.extents.begin() + static_cast<std::ptrdiff_t>(axis));
  array.strides.erase(array.strides.begin() + static_cast<std::ptrdiff_t>(axis));
  return array;
}

std::size_t element_offset(const part& array, std::size_t element) {
  std::size_t offset = *array.offset;
  for (std::size_t axis = array.extents.size(); axis-- > 0; element /= array.extents[axis])
    offset += element % array.extents[axis] * array.strides[axis];
  return offset;
}

}  // namespace interlane::detail
