#include "convert/misfit.hpp"

#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "convert/cpu/column_change.hpp"
#include "record/number_bits.hpp"

namespace interlane::detail {
namespace {

std::string name_of_place(const geometry& shape, const leaf_place& place, std::size_t skipped) {
  const auto run = std::ranges::find_if(shape.runs, [&](const leaf_run& next) {
    return next.place.group == place.group &&
           place.offset + skipped - next.place.offset < next.size;
  });
  return name_at(shape.record, run->offset + place.offset + skipped - run->place.offset);
}

/// The value just before its last step.
std::string value_text(value_change change, const std::byte* number) {
  change.to = change.scaling != scaling::none ? scalar::f64
              : change.bits == bit_use::takes ? scalar::u64
                                              : change.from;
  change.to_size = static_cast<std::uint8_t>(traits_of(change.to).size);
  change.reverses_result = change.has_nulls = false;
  if (change.puts_bits()) change.bits = bit_use::none;
  std::uint64_t bits = 0;
  cpu::memory_work idle;
  cpu::column_change(change, cpu::active_kernels())
      .run({number}, reinterpret_cast<std::byte*>(&bits), 1, idle);
  if (change.to == scalar::f32)
    return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  return number_text(number_of_bits(bits, change.to));
}

}  // namespace

void refuse_first_misfit(const routing& routes, std::span<const route> staged, const records& chunk,
                         std::size_t count, std::size_t first) {
  std::string rest;
  for (std::size_t i = 0; i < staged.size(); ++i) {
    const value_change& change = staged[i].change;
    if (!change.is_checked()) continue;
    const cpu::column_change column(change, cpu::active_kernels());
    const auto from = [&](std::size_t number) -> cpu::number_column {
      return {chunk.tile(staged[i].from.group, 0) + number * change.from_size,
              change.has_nulls ? chunk.tile(staged[i].change.mask.group, 0) + number : nullptr};
    };
    // Only the records before the best so far can hold an earlier one.
    const std::size_t each = staged[i].size / change.to_size;
    std::size_t low = 0;
    std::size_t high = count * each;
    if (column.fits(from(0), high)) continue;
    while (high - low > 1) {
      const std::size_t middle = low + (high - low) / 2;
      (column.fits(from(low), middle - low) ? low : high) = middle;
    }
    count = low / each;
    const route& path = routes.routes[i];
    const std::string source =
        name_of_place(*routes.from, path.from, low % each * change.from_size);
    const std::string target = name_of_place(*routes.to, path.to, low % each * change.to_size);
    rest = fmt::format(
        ": field {} {} {}, which does not fit {}{}; give a type that holds it, or set overflow to "
        "clamp",
        excerpt(source),
        change.scaling != scaling::none ? "scales to"
        : change.bits == bit_use::takes ? "has bits that make"
                                        : "is",
        value_text(change, from(low).numbers),
        change.puts_bits() ? fmt::format("{} bits", change.bit_count)
                           : std::string(traits_of(change.to).name),
        target == source ? "" : " in " + excerpt(target));
  }
  if (rest.empty()) fail("the source changed while it was being converted");
  throw value_error(first + count, rest);
}

}  // namespace interlane::detail
