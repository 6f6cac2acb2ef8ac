#include "algorithm/block_conversion.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>
#include <vector>

#include "algorithm/page_sorter.hpp"
#include "algorithm/slot_conversion.hpp"
#include "interlane/algorithm/arguments.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t least_page_bytes = 256;
// An estimate for the plan's arrays: those that making it needs, and their copies on the GPU.
constexpr std::size_t table_bytes_per_page = 32;
// The share of the scratch memory that is left for the tables of slots.
constexpr std::size_t slot_table_share = 64;

/// The most records, in whole units and at least one, that a bounce buffer of about `bytes` holds.
std::size_t records_in_bounce_buffer(const geometry& shape, std::size_t bytes, std::size_t unit) {
  const std::size_t stagger = (shape.groups.size() - 1) * 2 * shape.block_alignment();
  const std::size_t fitting = (bytes - std::min(bytes, stagger)) / shape.tile_bytes() * shape.width;
  const std::size_t aligned = std::lcm(unit, aligning_tiles * shape.width);
  return fitting >= aligned ? fitting / aligned * aligned : std::max(unit, fitting / unit * unit);
}

}  // namespace

std::size_t scratch_allowance(std::size_t bytes) {
  return std::max(least_scratch_bytes, bytes / 50);
}

block_conversion::block_conversion(block_side from, block_side to, std::size_t count,
                                   const block_worker& worker, std::size_t allowance)
    : from_(std::move(from)), to_(std::move(to)), count_(count), worker_(worker) {
  const auto choose_step = [&](std::size_t bounce_bytes, std::size_t unit) {
    sizes_.step_records = std::min(round_up(count, to_.shape.width),
                                   records_in_bounce_buffer(to_.shape, bounce_bytes, unit));
    sizes_.bounce_bytes = to_.shape.block_bytes(sizes_.step_records);
  };
  const std::size_t groups = from_.shape.groups.size() + to_.shape.groups.size();
  const std::size_t unit = std::lcm(from_.shape.width, to_.shape.width);
  const bool slides = groups == 2 && unit / to_.shape.width <= allowance / to_.shape.tile_bytes();
  if (slides) {
    // A worker that needs no bounce buffer still takes the last, partial tile through one.
    choose_step(
        worker.needs_no_bounce_buffer() ? 0 : std::min(allowance, worker.best_bounce_bytes()),
        unit);
    return;
  }

  // A bounce buffer costs a further pass unless it is small enough to stay in a cache.
  const std::size_t room = std::min(allowance, worker.best_bounce_bytes());
  if (room >= std::min(allowance, least_scratch_bytes) && to_.offsets.back() > room &&
      (from_.shape.groups.size() == 1) != (to_.shape.groups.size() == 1)) {
    slots_ = slot_plan::within(room - room / slot_table_share, {from_, to_}, count);
    if (slots_ && scratch_bytes() <= allowance) return;
    slots_.reset();
  }

  // Each group may have two pages that are only partly in use: the one in which it starts, and the
  // one that pass 1 has reached. Together they mostly waste one page, so the smaller estimate is
  // tried first.
  for (const std::size_t open_pages : {groups + groups / 8 + 2, 2 * groups + 2}) {
    sizes_.page_bytes = std::clamp(std::bit_floor(allowance / 3 / open_pages), least_page_bytes,
                                   worker.best_page_bytes());
    const std::size_t pages =
        std::max(from_.offsets.back(), to_.offsets.back()) / sizes_.page_bytes;
    const std::size_t overhead = open_pages * sizes_.page_bytes + pages * table_bytes_per_page +
                                 (groups + allowance / page_piece_bytes) * sizeof(paged_group) +
                                 from_.shape.tile_bytes() + to_.shape.tile_bytes();
    choose_step(
        std::min(allowance - std::min(overhead, allowance * 3 / 4), worker.best_bounce_bytes()),
        to_.shape.width);
    pages_.reset();
    if (sizes_.step_records < count) pages_.emplace(from_, to_, count, sizes_);
    if (scratch_bytes() <= allowance) return;
  }
}

std::size_t block_conversion::data_bytes() const {
  if (slots_) return slots_->scratch_bytes();
  return round_up(sizes_.bounce_bytes, group_alignment) +
         (pages_ ? pages_->spare_pages * sizes_.page_bytes : 0);
}

std::size_t block_conversion::table_bytes() const {
  if (slots_) {
    return chain_tracer::most_words(slots_->block_slots(), slots_->saving_slots()) *
           sizeof(std::uint32_t);
  }
  if (!pages_) return 0;
  const std::size_t pieces = to_.shape.groups.size() + sizes_.bounce_bytes / page_piece_bytes;
  const std::size_t words = pages_->built_in.size() +
                            chain_tracer::most_words(pages_->block_pages, sizes_.bounce_pages());
  return pieces * sizeof(paged_group) + words * sizeof(std::uint32_t);
}

std::size_t block_conversion::scratch_bytes() const { return data_bytes() + table_bytes(); }

void block_conversion::run(std::byte* block, device where, cuda_stream stream) const {
  const std::shared_ptr<std::byte> scratch =
      borrow_memory(where == device::cuda ? scratch_bytes() : data_bytes(), where, stream);
  page_sorter sorter(worker_, scratch.get() + data_bytes(), where, stream);
  if (slots_)
    return convert_by_slots(*slots_, {from_, to_}, count_, block, scratch.get(), worker_, sorter);
  pages_ ? go_by_pages(block, scratch.get(), where, sorter) : slide(block, scratch.get());
}

/// For one group on each side, or for a single step. Records that grow are taken from the back, so
/// that no step overwrites what another has yet to read.
void block_conversion::slide(std::byte* block, std::byte* bounce) const {
  const std::vector<std::size_t> bounce_offsets = to_.shape.block_offsets(sizes_.step_records);
  const std::vector<std::byte*> sources = bases_in(block, from_.offsets);
  const std::vector<std::byte*> targets = bases_in(block, to_.offsets);
  const std::vector<std::byte*> bounce_bases = bases_in(bounce, bounce_offsets);
  const records from{&from_.shape, sources.data(), 0};
  const records to{&to_.shape, targets.data(), 0};

  std::size_t done = 0;
  if (worker_.needs_no_bounce_buffer()) {
    done = count_ - count_ % std::lcm(from_.shape.width, to_.shape.width);
    worker_.convert(from, to, done);
  }
  const bool grows =
      to_.shape.tile_bytes() * from_.shape.width > from_.shape.tile_bytes() * to_.shape.width;
  const std::size_t steps = divide_up(count_ - done, sizes_.step_records);
  const auto step_at = [&](std::size_t step) -> next_step {
    if (step == steps) return {};
    const std::size_t first = done + (grows ? steps - 1 - step : step) * sizes_.step_records;
    return {from.from(first), std::min(sizes_.step_records, count_ - first)};
  };
  for (std::size_t step = 0; step < steps; ++step) {
    const auto [source, count] = step_at(step);
    worker_.convert(source, {&to_.shape, bounce_bases.data(), 0}, count);
    if (bounce_bases.size() > 1 && bounce_offsets == to_.offsets)
      return worker_.copy(block, bounce, bounce_offsets.back(), {});
    for (std::size_t i = 0; i < bounce_bases.size(); ++i) {
      worker_.copy(to.tile(i, source.first), bounce_bases[i], to_.shape.group_bytes(i, count),
                   step_at(step + 1));
    }
  }
}

void block_conversion::go_by_pages(std::byte* block, std::byte* scratch, device where,
                                   page_sorter& sorter) const {
  const geometry& shape = to_.shape;
  const std::vector<std::size_t> bounce_offsets = shape.block_offsets(sizes_.step_records);
  std::byte* bounce = scratch + pages_->spare_pages * sizes_.page_bytes;
  const std::vector<std::byte*> sources = bases_in(block, from_.offsets);
  const std::vector<std::byte*> bounce_bases = bases_in(bounce, bounce_offsets);
  std::vector<paged_group> groups;
  for (std::size_t i = 0; i < bounce_bases.size(); ++i) {
    const auto stride = static_cast<std::size_t>(shape.groups[i].tile_stride);
    const std::size_t end = where == device::cuda ? shape.group_bytes(i, sizes_.step_records) : 1;
    for (std::size_t skipped = 0; skipped < end; skipped += page_piece_bytes)
      groups.push_back({bounce_offsets[i], to_.offsets[i], stride, skipped});
  }
  chain_tracer chains(pages_->sources(), pages_->block_pages, sizes_.bounce_pages());

  const paged_group* shared_groups = sorter.share(groups);
  const std::size_t step_tiles = sizes_.step_records / shape.width;
  const page_space space{
      .block = block,
      .spare = scratch,
      .bounce = bounce,
      .built_in = sorter.share(pages_->built_in),
      .groups = shared_groups,
      .group_count = groups.size(),
      .block_pages = pages_->block_pages,
      .page_bytes = sizes_.page_bytes,
      .page_shift = static_cast<unsigned>(std::countr_zero(sizes_.page_bytes)),
      .aligned = (reinterpret_cast<std::uintptr_t>(block) | step_tiles) % aligning_tiles == 0};

  for (std::size_t first = 0; first < count_; first += sizes_.step_records) {
    const std::size_t count = std::min(sizes_.step_records, count_ - first);
    const records from{&from_.shape, sources.data(), first};
    worker_.convert(from, {&shape, bounce_bases.data(), 0}, count);
    worker_.write_pages(space, first / shape.width, divide_up(count, shape.width),
                        {from.from(count), std::min(count, count_ - first - count)});
  }
  chains.trace();
  sorter.sort(space, chains);
  const std::size_t paged = pages_->block_pages * sizes_.page_bytes;
  if (to_.offsets.back() > paged)
    worker_.copy(block + paged, scratch, to_.offsets.back() - paged, {});
}

}  // namespace interlane::detail
