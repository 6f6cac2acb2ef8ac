#include "convert/cpu/calls.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace interlane::detail::cpu {
namespace {

// The fewest scratch words that fill the 32-byte vectors of a segment kernel: four words in a row,
// and four rows in each half of the vectors.
constexpr std::size_t least_folded_words = 32;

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

/// The source, the destination or the scratch memory, with the divisions by its tile width done
/// once for all of its operands.
struct owner_place {
  std::byte* const* bases;
  tile_distance first;
  tile_distance run;
  bool advances;
};

void run_step(const kernel_set& kernels, const segment_step& step, const cursor* cursors,
              const block& part, memory_work& work) {
  const auto& [segments, words, triples, squares] = step.gather ? kernels.gather : kernels.scatter;
  switch (step.kind) {
    case step_kind::segment:
      return segments[step.wide][step.narrow](step.shape, cursors, part, work);
    case step_kind::words: {
      // A segment kernel can also do this, with four words in a row. It stores whole vectors, which
      // is faster only for data in the cache.
      const bool as_segment = !work.streams && part.length >= least_folded_words;
      return (as_segment ? segments : words)[step.wide][step.narrow](step.shape, cursors, part,
                                                                     work);
    }
    case step_kind::triples: return triples(step.shape, cursors, part, work);
    case step_kind::squares: return squares[step.bytes - 1](step.shape, cursors, part, work);
    case step_kind::panel: {
      copy_shape rows{step.bytes, step.shape.record_stride, panel_bytes};
      if (!step.gather) std::swap(rows.from_step, rows.to_step);
      // The panel's segment steps already do the prefetching and streaming for these bytes.
      const bool streams = std::exchange(work.streams, false);
      kernels.copy({&rows, 1}, cursors, part, work);
      work.streams = streams;
    }
  }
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
                     const records& to, owner reused) {
  const auto place_of = [&](const records& side, bool advances) {
    const std::size_t width = side.shape->width;
    return owner_place{side.bases, tile_distance::of(side.first, width),
                       tile_distance::of(pitch, width), advances};
  };
  std::array<std::byte*, segment_words + 1> columns{};
  for (std::size_t i = 0; i < segment_words; ++i) columns[i] = scratch_.bytes[i];
  columns[panel_group] = scratch_.panel;
  const std::array<owner_place, 3> places = {
      place_of(from, reused != owner::source), place_of(to, reused != owner::target),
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
  for (const segment_step& step : steps_->segments) {
    run_step(kernels_, step, next, part, work);
    next += 1 + step.shape.slots;
  }
  if (!steps_->copies.empty()) kernels_.copy(steps_->copies, next, part, work);
  if (!steps_->merges.parts.empty()) kernels_.merge(steps_->merges, next, part, work);
}

void call_list::run(const block& part, memory_work& work, pacer& pace) const {
  const cursor* next = cursors_.data();
  for (const segment_step& step : steps_->segments) {
    run_step(kernels_, step, next, part, work);
    next += 1 + step.shape.slots;
    pace.spend(part.size() * (step.kind == step_kind::words
                                  ? 2 * scratch_word_bytes
                                  : 2 * segment_bytes >> step.shape.fold));
  }
  for (const copy_shape& copy : steps_->copies) {
    kernels_.copy({&copy, 1}, next, part, work);
    next += 2;
    const bool is_of_lanes = copy.from_step == copy.bytes && copy.to_step == copy.bytes;
    pace.spend(part.size() * copy.bytes + (is_of_lanes ? part.runs : part.size()) * segment_bytes);
  }
}

}  // namespace interlane::detail::cpu
