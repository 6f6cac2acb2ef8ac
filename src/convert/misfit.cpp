#include "convert/misfit.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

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
  cpu::column_change(change, cpu::active_kernels())
      .run({number}, reinterpret_cast<std::byte*>(&bits), 1);
  if (change.to == scalar::f32)
    return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  return number_text(number_of_bits(bits, change.to));
}

/// The index of the first number that does not fit, or `count`.
std::size_t first_misfit(const value_change& change, cpu::number_column all, std::size_t count) {
  const cpu::column_change column(change, cpu::active_kernels());
  const auto fit = [&](std::size_t begin, std::size_t end) {
    return column.run(
        {all.numbers + begin * change.from_size, all.nulls ? all.nulls + begin : nullptr}, nullptr,
        end - begin);
  };
  if (fit(0, count)) return count;
  std::size_t low = 0;
  for (std::size_t high = count; high - low > 1;) {
    const std::size_t middle = low + (high - low) / 2;
    (fit(low, middle) ? low : high) = middle;
  }
  return low;
}

struct misfit {
  std::size_t record;
  // Among the numbers that the route has for a record.
  std::size_t source;
  std::size_t result;
  value_change change;
};

/// The first among `count` records that each have `each` numbers.
std::optional<misfit> find_misfit(const value_change& change, cpu::number_column all,
                                  std::size_t each, std::size_t count) {
  if (!change.pixels) {
    const std::size_t at = first_misfit(change, all, count * each);
    if (at == count * each) return std::nullopt;
    return misfit{at / each, at % each, at % each, change};
  }
  const pixel_map& map = *change.pixels;
  const std::size_t size = change.from_size;
  std::vector<std::byte> plane(map.pixels * size);
  for (std::size_t record = 0; record < count; ++record, all.numbers += each * size) {
    for (std::size_t channel = 0; channel < map.channels.size(); ++channel) {
      const std::byte* first = all.numbers + map.source_element(channel, 0) * size;
      for (std::size_t i = 0; i < map.pixels; ++i)
        std::memcpy(&plane[i * size], first + i * map.from_together * size, size);
      const std::size_t at = first_misfit(change.of_channel(channel), {plane.data()}, map.pixels);
      if (at == map.pixels) continue;
      return misfit{record, map.source_element(channel, at), map.result_element(channel, at),
                    change.of_channel(channel)};
    }
  }
  return std::nullopt;
}

}  // namespace

void refuse_first_misfit(const routing& routes, std::span<const route> staged, const records& chunk,
                         std::size_t count, std::size_t first) {
  std::string rest;
  for (std::size_t i = 0; i < staged.size(); ++i) {
    const route_change& whole = staged[i].change;
    if (!whole.is_checked()) continue;
    const cpu::number_column numbers{chunk.tile(staged[i].from.group, 0),
                                     whole.has_nulls ? chunk.tile(whole.mask.group, 0) : nullptr};
    const std::size_t each = staged[i].size / whole.to_size;
    // Only the records before the best so far can hold an earlier one.
    const std::optional<misfit> found = find_misfit(whole, numbers, each, count);
    if (!found) continue;
    count = found->record;
    const value_change& change = found->change;
    const route& path = routes.routes[i];
    const std::string source =
        name_of_place(*routes.from, path.from, found->source * change.from_size);
    const std::string target = name_of_place(*routes.to, path.to, found->result * change.to_size);
    rest = fmt::format(
        ": field {} {} {}, which does not fit {}{}; give a type that holds it, or set overflow to "
        "clamp",
        excerpt(source),
        change.scaling != scaling::none ? "scales to"
        : change.bits == bit_use::takes ? "has bits that make"
                                        : "is",
        value_text(change, numbers.numbers + (count * each + found->source) * change.from_size),
        change.puts_bits() ? fmt::format("{} bits", change.bit_count)
                           : std::string(traits_of(change.to).name),
        target == source ? "" : " in " + excerpt(target));
  }
  if (rest.empty()) fail("the source changed while it was being converted");
  throw value_error(first + count, rest);
}

}  // namespace interlane::detail
