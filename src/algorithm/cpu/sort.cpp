#include "algorithm/cpu/sort.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "algorithm/cpu/numbers.hpp"
#include "interlane/algorithm/arguments.hpp"

namespace interlane::detail::cpu {
namespace {

// A line for each of 2,048 buckets still fits the second-level cache.
constexpr unsigned most_pass_bits = 11;
constexpr unsigned least_pass_bits = 4;

template <class Word>
struct sort_item {
  Word digits;
  Word index;
};

template <class Word>
void sort_pass(const sort_item<Word>* from, sort_item<Word>* to, unsigned shift, unsigned bits,
               const shares& parts) {
  const std::size_t buckets = std::size_t{1} << bits;
  std::vector<std::size_t> counts(buckets * parts.threads);
  parts.run_in_pieces([&](unsigned share, std::size_t first, std::size_t count) {
    std::size_t* mine = &counts[share * buckets];
    const std::size_t mask = buckets - 1;
    for (std::size_t i = first; i < first + count; ++i) ++mine[from[i].digits >> shift & mask];
  });
  std::size_t total = 0;
  for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
    for (std::size_t at = bucket; at < counts.size(); at += buckets)
      total += std::exchange(counts[at], total);
  }
  parts.run_in_pieces(
      [&counts, from, to, shift, buckets](unsigned share, std::size_t first, std::size_t count) {
        std::size_t* next = &counts[share * buckets];
        const std::size_t mask = buckets - 1;
        for (std::size_t i = first; i < first + count; ++i)
          to[next[from[i].digits >> shift & mask]++] = from[i];
      });
}

template <class Word>
ordering sort_items(const number_list& keys, const key_range& range, unsigned thread_limit) {
  using item = sort_item<Word>;
  const shares parts(keys.count, thread_limit);
  const auto borrow = [&] {
    return borrow_memory(keys.count * sizeof(item), device::cpu, nullptr);
  };
  const auto items_in = [](const auto& memory) { return reinterpret_cast<item*>(memory.get()); };
  std::shared_ptr<std::byte> sorted = borrow();
  std::shared_ptr<std::byte> other = borrow();
  const auto make_items = [items = items_in(sorted), code = keys.code, least = range.least](
                              std::size_t first, std::size_t count, const number_batch& bits) {
    for (std::size_t i = 0; i < count; ++i) {
      items[first + i] = {static_cast<Word>(code.encode(bits[i]) - least),
                          static_cast<Word>(first + i)};
    }
  };
  parts.run_in_pieces([&](unsigned, std::size_t first, std::size_t count) {
    for_each_batch(keys, first, count, make_items);
  });

  const auto bits = static_cast<unsigned>(std::bit_width(range.greatest - range.least));
  // Counting into more buckets than there are keys would take longer than another pass.
  const auto pass_bits = std::clamp(static_cast<unsigned>(std::bit_width(keys.count)) + 1,
                                    least_pass_bits, most_pass_bits);
  for (unsigned done = 0, passes = divide_up(bits, pass_bits); passes > 0; --passes) {
    const unsigned taken = divide_up(bits - done, passes);
    sort_pass(items_in(sorted), items_in(other), done, taken, parts);
    std::swap(sorted, other);
    done += taken;
  }
  item* first = items_in(sorted);
  return {{number_list::of(&first->index, keys.count, 2), std::move(sorted)},
          number_list::of(&first->digits, keys.count, 2)};
}

/// Calls `visit(i, previous, code)` with the codes of each key and of the one before it, for as
/// long as `goes_on()`, which is asked once for a batch.
template <class Visit, class GoesOn>
void for_each_step(const number_list& keys, const Visit& visit, const GoesOn& goes_on) {
  number_batch bits;
  const key_code code = keys.code;
  for (std::size_t first = 0; first + 1 < keys.count && goes_on(); first += batch_numbers - 1) {
    if (first % shares::piece < batch_numbers) poll_interruption();
    const std::size_t count = std::min(batch_numbers, keys.count - first);
    read_numbers(keys, first, count, bits);
    std::uint64_t last = code.encode(bits[0]);
    for (std::size_t i = 1; i < count; ++i) {
      const std::uint64_t next = code.encode(bits[i]);
      visit(first + i, std::exchange(last, next), next);
    }
  }
}

/// The order of keys that never rise, in which equal ones keep theirs.
ordering reversed_order(const number_list& keys, bool has_ties) {
  std::shared_ptr<std::byte> memory =
      borrow_memory(keys.count * sizeof(std::uint64_t), device::cpu, nullptr);
  const std::span indices(reinterpret_cast<std::uint64_t*>(memory.get()), keys.count);
  std::iota(indices.rbegin(), indices.rend(), std::uint64_t{0});
  if (has_ties) {
    auto run = indices.rbegin();
    const auto end_run = [&](std::size_t i, std::uint64_t previous, std::uint64_t code) {
      if (code == previous) return;
      std::reverse(run, indices.rbegin() + i);
      run = indices.rbegin() + i;
    };
    for_each_step(keys, end_run, [] { return true; });
    std::reverse(run, indices.rend());
  }
  return {{number_list::of(indices.data(), keys.count), std::move(memory)}, {}};
}

}  // namespace

std::optional<ordering> order_of_trend(const number_list& keys) {
  std::size_t falls = 0;
  std::size_t rises = 0;
  const auto tally = [&](std::size_t /*i*/, std::uint64_t previous, std::uint64_t code) {
    falls += code < previous ? 1 : 0;
    rises += code > previous ? 1 : 0;
  };
  for_each_step(keys, tally, [&] { return falls == 0 || rises == 0; });
  if (falls == 0) return ordering{{}, {}, true};
  if (rises == 0) return reversed_order(keys, falls + 1 < keys.count);
  return std::nullopt;
}

ordering sort_keys(const number_list& keys, const key_range& range, unsigned thread_limit) {
  return std::max<std::uint64_t>(keys.count, range.greatest - range.least) <= UINT32_MAX
             ? sort_items<std::uint32_t>(keys, range, thread_limit)
             : sort_items<std::uint64_t>(keys, range, thread_limit);
}

}  // namespace interlane::detail::cpu
