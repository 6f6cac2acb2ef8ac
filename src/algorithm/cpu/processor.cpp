#include "algorithm/processor.hpp"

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

/// Replaces a batch of a mask by the indices that it selects, and returns their count.
std::size_t select_in_batch(std::size_t first, std::size_t count, number_batch& bits, bool marked) {
  std::size_t chosen = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const bool wanted = (bits[i] != 0) == marked;
    bits[chosen] = first + i;
    chosen += wanted ? 1 : 0;
  }
  return chosen;
}

void widen_range(key_range& range, const key_code code, std::size_t count,
                 const number_batch& bits) {
  auto [least, greatest, loses_bits] = range;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t encoded = code.encode(bits[i]);
    least = std::min(least, encoded);
    greatest = std::max(greatest, encoded);
    loses_bits |= code.decode(encoded) != bits[i];
  }
  range = {least, greatest, loses_bits};
}

class thread_processor final : public processor {
 public:
  explicit thread_processor(const convert_options& chosen) : processor(device::cpu, chosen) {}

  key_range range_of(const number_list& keys) const override {
    const shares parts(keys.count, options.threads);
    std::vector<key_range> ranges(parts.threads);
    parts.run_in_pieces([&](unsigned share, std::size_t first, std::size_t count) {
      key_range mine = ranges[share];
      for_each_batch(keys, first, count, [&](std::size_t, std::size_t size, number_batch& bits) {
        widen_range(mine, keys.code, size, bits);
      });
      ranges[share] = mine;
    });
    key_range all;
    for (const key_range& part : ranges) {
      all = {std::min(all.least, part.least), std::max(all.greatest, part.greatest),
             all.loses_bits || part.loses_bits};
    }
    return all;
  }

  bool has_repeats(const number_list& indices, std::size_t limit) const override {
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
    return repeats != 0;
  }

  index_list select(const number_list& mask, bool marked) const override {
    const shares parts(mask.count, options.threads);
    std::vector<std::size_t> starts(parts.threads + 1);
    index_list chosen;
    // The first pass only counts.
    const auto pass = [&](unsigned share, std::size_t first, std::size_t count) {
      const bool writes = chosen.memory != nullptr;
      std::size_t& reached = starts[writes ? share : share + 1];
      std::size_t next = reached;
      for_each_batch(mask, first, count, [&](std::size_t at, std::size_t size, number_batch& bits) {
        const std::size_t found = select_in_batch(at, size, bits, marked);
        if (writes) write_numbers(chosen.indices, next, found, bits);
        next += found;
      });
      reached = next;
    };
    parts.run_in_pieces(pass);
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const std::size_t size = mask.count <= UINT32_MAX ? 4 : 8;
    chosen.memory = borrow_memory(starts.back() * size, where, nullptr);
    chosen.indices = {chosen.memory.get(), static_cast<std::ptrdiff_t>(size), starts.back(), size};
    parts.run_in_pieces(pass);
    return chosen;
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
    const mover steps(planned, from_indices, to_indices, count);
    const unsigned threads = threads_for(count * routes.record_bytes, options.threads);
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
