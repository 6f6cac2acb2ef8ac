#include "algorithm/cpu/sort.hpp"

#include <algorithm>
#include <bit>
#include <functional>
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

/// Sorts items whose digits never rise, and keeps equal ones in order.
template <class Item>
void reverse_runs(std::span<Item> items) {
  std::ranges::reverse(items);
  for (auto run = items.begin(); run != items.end();) {
    const auto end = std::find_if(run, items.end(),
                                  [&](const Item& next) { return next.digits != run->digits; });
    std::reverse(std::exchange(run, end), end);
  }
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

  // Keys in no order end both of these searches at once.
  const std::span all(items_in(sorted), keys.count);
  const bool rises = std::ranges::is_sorted(all, {}, &item::digits);
  const bool falls = !rises && std::ranges::is_sorted(all, std::greater(), &item::digits);
  if (falls) reverse_runs(all);
  const auto bits =
      static_cast<unsigned>(rises || falls ? 0 : std::bit_width(range.greatest - range.least));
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
          number_list::of(&first->digits, keys.count, 2),
          rises};
}

}  // namespace

std::optional<ordering> order_of_trend(const number_list& keys) {
  std::size_t falls = 0;
  number_batch bits;
  for (std::size_t first = 0; first + 1 < keys.count; first += batch_numbers - 1) {
    if (first % shares::piece < batch_numbers) poll_interruption();
    const std::size_t count = std::min(batch_numbers, keys.count - first);
    read_numbers(keys, first, count, bits);
    const key_code code = keys.code;
    std::uint64_t last = code.encode(bits[0]);
    for (std::size_t i = 1; i < count; ++i) {
      const std::uint64_t next = code.encode(bits[i]);
      falls += next < std::exchange(last, next) ? 1 : 0;
    }
    if (falls != 0 && falls != first + count - 1) return std::nullopt;
  }
  if (falls == 0) return ordering{{}, {}, true};
  std::shared_ptr<std::byte> memory =
      borrow_memory(keys.count * sizeof(std::uint64_t), device::cpu, nullptr);
  const std::span indices(reinterpret_cast<std::uint64_t*>(memory.get()), keys.count);
  std::iota(indices.rbegin(), indices.rend(), std::uint64_t{0});
  return ordering{{number_list::of(indices.data(), keys.count), std::move(memory)}, {}};
}

ordering sort_keys(const number_list& keys, const key_range& range, unsigned thread_limit) {
  return std::max<std::uint64_t>(keys.count, range.greatest - range.least) <= UINT32_MAX
             ? sort_items<std::uint32_t>(keys, range, thread_limit)
             : sort_items<std::uint64_t>(keys, range, thread_limit);
}

}  // namespace interlane::detail::cpu
