#include "algorithm/processor.hpp"

#include <atomic>
#include <numeric>
#include <utility>
#include <vector>

#include "algorithm/cpu/move.hpp"
#include "algorithm/cpu/sort.hpp"
#include "algorithm/cpu/sweep.hpp"
#include "interlane/algorithm/arguments.hpp"

namespace interlane::detail {
namespace cpu {
namespace {

constexpr std::size_t chunks_per_turn = 2;
// A lone thread takes turns only so that it can be interrupted between them.
constexpr std::size_t chunks_per_lone_turn = 16;

class thread_processor final : public processor {
 public:
  explicit thread_processor(const convert_options& chosen) : processor(device::cpu, chosen) {}

  key_range range_of(const number_list& keys) const override {
    const shares parts(keys.count, options.threads);
    std::vector<key_range> ranges(parts.threads);
    parts.run_in_pieces([&](unsigned share, std::size_t first, std::size_t count) {
      ranges[share].include(range_of_numbers(keys, first, count));
    });
    key_range all;
    for (const key_range& part : ranges) all.include(part);
    return all;
  }

  bool all_below(const number_list& indices, std::size_t limit) const override {
    std::atomic<bool> fit = true;
    shares(indices.count, options.threads)
        .run_in_pieces([&](unsigned, std::size_t first, std::size_t count) {
          if (!are_below(indices, first, count, indices.unsigned_limit(limit))) fit = false;
        });
    return fit;
  }

  bool are_scattered(const number_list& indices) const override {
    return cpu::are_scattered(indices);
  }

  bool all_distinct(const number_list& indices, std::size_t limit) const override {
    if (!all_below(indices, limit)) return false;
    std::vector<std::uint64_t> seen(limit / 64 + 1);
    std::uint64_t repeats = 0;
    const auto note = [&](std::size_t, std::size_t size, number_batch& bits) {
      for (std::size_t i = 0; i < size; ++i) {
        const std::uint64_t bit = std::uint64_t{1} << bits[i] % 64;
        repeats |= seen[bits[i] / 64] & bit;
        seen[bits[i] / 64] |= bit;
      }
    };
    shares(indices.count, 1).run_in_pieces([&](unsigned, std::size_t first, std::size_t count) {
      for_each_batch(indices, first, count, note);
    });
    return repeats == 0;
  }

  index_list select(const number_list& mask, bool marked) const override {
    const shares parts(mask.count, options.threads);
    std::vector<std::size_t> starts(parts.threads + 1);
    parts.run_in_pieces([&](unsigned share, std::size_t first, std::size_t count) {
      const std::size_t marks = count_marks(mask, first, count);
      starts[share + 1] += marked ? marks : count - marks;
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const std::size_t size = mask.count <= UINT32_MAX ? 4 : 8;
    index_list chosen;
    chosen.memory = borrow_memory(starts.back() * size, where, nullptr);
    chosen.indices = {chosen.memory.get(), static_cast<std::ptrdiff_t>(size), starts.back(), size};
    std::vector<std::size_t> reached = starts;
    parts.run_in_pieces([&](unsigned share, std::size_t first, std::size_t count) {
      reached[share] =
          list_marks(mask, first, count, marked, chosen.indices, reached[share], starts[share + 1]);
    });
    return chosen;
  }

  std::optional<ordering> obvious_order(const number_list& keys) const override {
    return order_of_trend(keys);
  }

  ordering sort(const number_list& keys, const key_range& range) const override {
    return sort_keys(keys, range, options.threads);
  }

  void decode(const ordering& order, const key_range& range,
              const number_list& keys) const override {
    const auto write = [&keys, code = keys.code, least = range.least](
                           std::size_t first, std::size_t count, number_batch& bits) {
      for (std::size_t i = 0; i < count; ++i) bits[i] = code.decode(bits[i] + least);
      write_numbers(keys, first, count, bits);
    };
    shares(keys.count, options.threads).run([&](unsigned, std::size_t first, std::size_t count) {
      for_each_batch(order.digits, first, count, write);
    });
  }

  void find_offsets(const ordering& order, std::uint64_t least,
                    const number_list& offsets) const override {
    number_batch pending;
    std::size_t bin = 0;
    const auto start_bins = [&](std::size_t last, std::size_t record) {
      for (; bin <= last; ++bin) {
        const std::size_t slot = bin % batch_numbers;
        pending[slot] = record;
        if (slot + 1 == batch_numbers || bin + 1 == offsets.count)
          write_numbers(offsets, bin - slot, slot + 1, pending);
      }
    };
    for_each_batch(order.digits, 0, order.digits.count,
                   [&](std::size_t first, std::size_t count, number_batch& bits) {
                     for (std::size_t i = 0; i < count; ++i) start_bins(least + bits[i], first + i);
                   });
    start_bins(offsets.count - 1, order.digits.count);
  }

  void move(const converter& planned, const records& from, const number_list& from_indices,
            const records& to, const number_list& to_indices, std::size_t count) const override {
    const routing& routes = planned.routes();
    // A value takes at least as long as a conversion takes for this many bytes.
    constexpr std::size_t least_value_bytes = 16;
    const std::size_t effort =
        std::max(routes.record_bytes, least_value_bytes * routes.routes.size());
    const unsigned threads = threads_for(count * effort, options.threads);
    if (move_columns(routes, from, from_indices, to, to_indices, count, threads)) return;
    const mover steps(planned, from_indices, to_indices, count);
    const std::size_t turn = threads == 1 ? chunks_per_lone_turn : chunks_per_turn;
    run_chunks(threads, count, turn * chunk_records(routes),
               [&](std::size_t first, std::size_t size) { steps.run(from, to, first, size); });
  }

  std::optional<std::size_t> remove_directly(const dynamic_view& all,
                                             const number_list& mask) const override {
    if (!should_sweep(all, options.threads)) return std::nullopt;
    return sweep_marked(all, mask);
  }
};

}  // namespace
}  // namespace cpu

std::unique_ptr<const processor> make_cpu_processor(const convert_options& options) {
  return std::make_unique<cpu::thread_processor>(options);
}

}  // namespace interlane::detail
