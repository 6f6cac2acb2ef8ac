#include "algorithm/cpu/sweep.hpp"

#include <algorithm>
#include <utility>

#include "algorithm/cpu/gaps.hpp"
#include "algorithm/cpu/move.hpp"
#include "algorithm/operands.hpp"

namespace interlane::detail::cpu {
namespace {

constexpr unsigned least_compacting_threads = 3;
// The partial lines at both ends of a write to a column cannot be streamed. With many columns, a
// chunk gives each so few bytes that those ends cost the most, so several chunks are written back
// together.
constexpr std::size_t many_columns = 16;
constexpr std::size_t chunks_for_many_columns = 4;

/// Where the records go that do not stay.
struct outlet {
  dynamic_view rows;
  std::vector<std::size_t> next;
};

/// Compacts the records of one view. If that view is a buffer, it prefetches the source's next
/// chunk meanwhile.
class sweeper {
 public:
  sweeper(const dynamic_view& all, std::uint64_t kept_number, outlet* others)
      : side_(view_access::records_of(all)),
        origin_(side_.first),
        closing_(routes_between(all, all)),
        leaving_(others != nullptr ? routes_between(all, others->rows) : routing()),
        kept_number_(kept_number),
        others_(others) {
    if (others == nullptr || *leaving_.from != *leaving_.to) return;
    const records rows = view_access::records_of(others->rows);
    for (const std::size_t first : others->next) bin_ends_.push_back(rows.tile(0, first));
  }

  const routing& routes() const { return closing_; }

  /// Takes the records from `start` on, and returns how many of them stay.
  std::size_t run(std::size_t start, const number_list& numbers,
                  std::optional<lookahead> next_chunk = {}) {
    side_.first = origin_ + start;
    const std::size_t batch = batch_records(closing_);
    number_batch bits;
    std::size_t kept = 0;
    for (std::size_t first = 0; first < numbers.count; first += batch) {
      const std::size_t count = std::min(batch, numbers.count - first);
      // The processor's own prefetcher loses track of a sweep, which skips what it drops.
      const std::size_t soon = std::min(first + 2 * batch, numbers.count);
      lookahead next_batch(side_.from(soon),
                           next_chunk ? 0 : std::min(batch, numbers.count - soon));
      lookahead& ahead = next_chunk ? *next_chunk : next_batch;
      read_numbers(numbers, first, count, bits);
      kept = bin_ends_.empty() ? part_by_lists(first, count, kept, bits, ahead)
                               : part_by_appending(first, count, kept, bits, ahead);
    }
    return kept;
  }

 private:
  // Each of these splits a batch into the records that stay and those that leave, and returns the
  // new `kept`.

  std::size_t part_by_lists(std::size_t first, std::size_t count, std::size_t kept,
                            number_batch& bits, lookahead& ahead) const {
    number_batch staying;
    number_batch leaving;
    std::size_t stay = 0;
    for (std::size_t i = 0, kept_number = kept_number_; i < count; ++i) {
      const std::uint64_t number = bits[i];
      staying[stay] = leaving[i - stay] = first + i;
      bits[i - stay] = number;
      stay += number == kept_number ? 1 : 0;
    }
    if (others_ != nullptr) {
      std::size_t* next = others_->next.data();
      for (std::size_t i = 0; i < count - stay; ++i) bits[i] = next[bits[i]]++;
      move_batch(leaving_, side_, leaving, view_access::records_of(others_->rows), bits,
                 count - stay, ahead);
    } else {
      ahead.fetch((count - stay) * closing_.record_bytes / line_bytes);
    }
    if (kept + stay != first + count)
      move_batch(closing_, side_, staying, side_.from(kept), counting_up, stay, ahead);
    return kept + stay;
  }

  std::size_t part_by_appending(std::size_t first, std::size_t count, std::size_t kept,
                                const number_batch& bits, lookahead& ahead) {
    const auto row_bytes = static_cast<std::size_t>(side_.shape->groups[0].tile_stride);
    ahead.fetch(divide_up(count * row_bytes, line_bytes));
    bin_ends_[kept_number_] = side_.tile(0, kept);
    append_to_bins(side_.tile(0, first), row_bytes, bits, count, bin_ends_.data());
    return static_cast<std::size_t>(bin_ends_[kept_number_] - side_.tile(0, 0)) / row_bytes;
  }

  records side_;
  std::size_t origin_;
  routing closing_;
  routing leaving_;
  std::uint64_t kept_number_;
  outlet* others_;
  std::vector<std::byte*> bin_ends_;  ///< Empty unless the records are rows like the outlet's.
};

/// Columns and tiles are swept as rows, a chunk at a time.
std::size_t sweep(const dynamic_view& all, const number_list& numbers, std::uint64_t kept_number,
                  outlet* others, const dynamic_view& spare_rows) {
  sweeper direct(all, kept_number, others);
  if (!gains_from_engine(direct.routes(), all.size())) return direct.run(0, numbers);
  const std::size_t chunk = std::min(chunk_records(direct.routes()), spare_rows.size());
  const std::size_t chunks =
      view_access::shape(all)->groups.size() > many_columns ? chunks_for_many_columns : 1;
  const dynamic_view buffer = spare_rows.slice(0, std::min(chunks * chunk, spare_rows.size()));
  sweeper in_buffer(buffer, kept_number, others);
  const engine to_rows(routes_between(all, buffer));
  const engine from_rows(routes_between(buffer, all));
  const records side = view_access::records_of(all);
  const records rows = view_access::records_of(buffer);
  std::size_t kept = 0;
  std::size_t waiting = 0;
  for (std::size_t first = 0; first < all.size(); first += chunk) {
    const std::size_t count = std::min(chunk, all.size() - first);
    const std::size_t end = first + count;
    to_rows.run_serial(side.from(first), rows.from(waiting), count, stores::cached);
    waiting += in_buffer.run(waiting, numbers.slice(first, count),
                             lookahead(side.from(end), std::min(chunk, all.size() - end)));
    if (kept + waiting != end) {
      if (end != all.size() && waiting + chunk <= buffer.size()) continue;
      // If the writes trail far behind the reads, their lines have left the cache. Streaming then
      // saves loading those lines only to overwrite them.
      const stores kind = stores_for((first - kept) * direct.routes().record_bytes);
      from_rows.run_serial(rows, side.from(kept), waiting, kind);
    }
    kept += std::exchange(waiting, 0);
  }
  return kept;
}

}  // namespace

bool should_sweep(const dynamic_view& all, unsigned thread_limit) {
  return threads_for(all.size() * all.schema().size(), thread_limit) < least_compacting_threads;
}

std::size_t sweep_marked(const dynamic_view& all, const number_list& mask) {
  if (const std::optional<std::size_t> kept = close_gaps(all, mask)) return *kept;
  return sweep(all, mask, 0, nullptr, borrow_wave(all, *make_cpu_processor({})).view);
}

std::optional<std::vector<std::size_t>> count_bins(const number_list& bins, std::size_t limit) {
  const std::size_t outside = bins.unsigned_limit(limit);
  // Each bin has several counters. Neighbouring records mostly share a bin, and increments of a
  // single counter would wait for each other.
  constexpr std::size_t ways = 8;
  std::vector<std::size_t> tallies((outside + 1) * ways);
  const auto tally = [outside, all = tallies.data()](std::size_t, std::size_t count,
                                                     const number_batch& bits) {
    for (std::size_t i = 0; i < count; ++i) ++all[std::min(bits[i], outside) * ways + i % ways];
  };
  for_each_batch(bins, 0, bins.count, tally);
  std::vector<std::size_t> counts(limit + 1);
  for (std::size_t i = 0; i < tallies.size(); ++i) counts[i / ways] += tallies[i];
  if (counts[outside] != 0) return std::nullopt;
  counts.pop_back();
  return counts;
}

void sweep_bins(const dynamic_view& all, const number_list& bins, std::size_t kept,
                const dynamic_view& rows, std::vector<std::size_t> next,
                const dynamic_view& spare_rows) {
  outlet others{rows, std::move(next)};
  sweep(all, bins, kept, &others, spare_rows);
}

}  // namespace interlane::detail::cpu
