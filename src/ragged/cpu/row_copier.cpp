#include "ragged/row_copier.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "algorithm/cpu/numbers.hpp"
#include "base/cache.hpp"

namespace interlane::detail {
namespace {

// A list's first lines are asked for this many lists ahead. The processor fetches the rest itself.
constexpr std::size_t lists_ahead = 8;
constexpr std::size_t fetched_lines = 4;
// The filling is copied from a run of items that stays in the first-level cache.
constexpr std::size_t filling_bytes = 4096;
constexpr std::size_t turn_bytes = std::size_t{512} << 10;

std::vector<std::byte> filling_for(const row_target& to) {
  if (to.fill == nullptr) return {};
  const std::size_t items = std::min(to.width, divide_up(filling_bytes, to.item_size));
  std::vector<std::byte> run(items * to.item_size);
  std::memcpy(run.data(), to.fill, to.item_size);
  for (std::size_t done = to.item_size; done < run.size(); done *= 2)
    std::memcpy(&run[done], run.data(), std::min(done, run.size() - done));
  return run;
}

}  // namespace

row_totals measure_rows_on_cpu(std::span<const csr_arrays> batches, const batch_index& table,
                               const number_list& indices, std::size_t most, const list_rows& rows,
                               unsigned threads) {
  const cpu::shares parts(rows.count, threads);
  std::vector<row_totals> totals(parts.threads);
  parts.run_in_pieces([&](unsigned share, std::size_t first, std::size_t count) {
    row_totals mine = totals[share];
    const auto measure = [&](std::size_t i, std::size_t record) {
      const std::size_t batch = table.batch_of(record);
      const csr_arrays& list = batches[batch];
      const offset_pair run = list.bounds(record - table.first_of(batch));
      if (!list.holds(run)) return static_cast<void>(++mine.faults);
      const std::size_t length = std::min(run.length(), most);
      rows.starts[i] = list.values + static_cast<std::size_t>(run.first) * list.item_size;
      rows.lengths[i] = static_cast<std::int64_t>(length);
      mine.items = checked_add(mine.items, length);
      mine.longest = std::max<std::uint64_t>(mine.longest, run.length());
    };
    if (indices.data == nullptr) {
      for (std::size_t i = first; i < first + count; ++i) measure(i, i);
    } else {
      cpu::for_each_batch(indices, first, count,
                          [&](std::size_t at, std::size_t size, const cpu::number_batch& read) {
                            for (std::size_t i = 0; i < size; ++i) measure(at + i, read[i]);
                          });
    }
    totals[share] = mine;
  });
  return std::reduce(totals.begin(), totals.end(), row_totals(), [](row_totals a, row_totals b) {
    return row_totals{checked_add(a.items, b.items), std::max(a.longest, b.longest),
                      a.faults + b.faults};
  });
}

void copy_rows_on_cpu(const list_rows& rows, const row_target& to, unsigned threads) {
  if (to.fill == nullptr) std::partial_sum(rows.lengths, rows.lengths + rows.count, rows.lengths);
  const std::vector<std::byte> filling = filling_for(to);
  const std::size_t bytes = to.items * to.item_size;
  const auto copy = [&, rows, to](std::size_t first, std::size_t count) {
    for (std::size_t i = first, end = first + count; i < end; ++i) {
      if (i + lists_ahead < end) {
        const auto ahead = reinterpret_cast<std::uintptr_t>(rows.starts[i + lists_ahead]);
        for (std::size_t line = 0; line < fetched_lines; ++line)
          __builtin_prefetch(reinterpret_cast<const void*>(ahead + line * cpu::line_bytes));
      }
      const std::size_t before = to.fill != nullptr || i == 0 ? 0 : rows.lengths[i - 1];
      const std::size_t size = (rows.lengths[i] - before) * to.item_size;
      std::byte* out = to.values + (before + i * to.width) * to.item_size;
      if (size > 0) std::memcpy(out, rows.starts[i], size);
      const std::size_t row_bytes = to.width * to.item_size;
      for (std::size_t done = size; done < row_bytes; done += filling.size())
        std::memcpy(out + done, filling.data(), std::min(filling.size(), row_bytes - done));
    }
  };
  run_chunks(threads_for(bytes, threads), rows.count,
             divide_up(turn_bytes, divide_up(bytes, rows.count)), copy);
}

}  // namespace interlane::detail
