#include "convert/cpu/column_change.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

namespace interlane::detail::cpu {
namespace {

/// Only a reversal has numbers of 16 bytes.
constexpr std::size_t packet_bytes = packet_numbers * segment_bytes;
constexpr std::size_t stretch_numbers = stretch_packets * packet_numbers;
constexpr std::size_t prefetch_distance = 2048;
/// Longer bursts of prefetches and streamed lines would leave the memory idle in between.
constexpr std::size_t burst_bytes = 1024;

/// The offsets of packets that follow each other, by the logarithm of the number's size.
constexpr auto array_offsets = [] {
  std::array<std::array<std::uintptr_t, stretch_packets>, 5> made{};
  for (std::size_t log = 0; log < made.size(); ++log) {
    for (std::size_t i = 0; i < stretch_packets; ++i) made[log][i] = i * packet_numbers << log;
  }
  return made;
}();

packet_list array_at(const std::byte* first, std::size_t size) {
  return {address_of(first), first ? array_offsets[std::countr_zero(size)].data() : nullptr};
}

/// Whether scaling in f32 gives what f64 does, for numbers that an f32 holds. A power of two, as in
/// fixed-point data, changes only the exponent. A product beyond the normal floats is then rounded
/// twice, which shows only in a bf16.
bool scales_exactly(const value_change& change, scalar from, scalar to) {
  constexpr int most_exponent = 64;  // Keeps the factor, and its product with an integer, normal.
  int exponent = 0;
  return change.scaling == scaling::forwards && std::bit_cast<double>(change.offset) == 0 &&
         std::abs(std::frexp(std::bit_cast<double>(change.scale), &exponent)) == 0.5 &&
         std::abs(exponent) <= most_exponent && (to != scalar::bf16 || !is_float(from));
}

}  // namespace

void reverse_numbers(std::size_t size, const std::byte* from, std::byte* to, std::size_t bytes) {
  if (size > 1) return active_kernels().reverse(from, to, bytes, size);
  if (to != from) std::memcpy(to, from, bytes);
}

column_change::column_change(const value_change& change, const kernel_set& kernels)
    : change_(change), kernels_(&kernels), is_checked_(change.is_checked()) {
  const change_kernel_set& loops = change_kernels_beside(kernels);
  const int from_log = std::countr_zero(change.from_size);
  const int to_log = std::countr_zero(change.to_size);
  if (change.is_constant()) {
    add(loops.fill[to_log]);
    return;
  }
  if (change.has_nulls) fill_nulls_ = loops.fill_nulls[to_log];
  if (change.reverses_source) add(loops.reverse[from_log]);
  scalar type = change.from;
  const scalar result = change.puts_bits() ? unsigned_scalar(change.to_size) : change.to;
  if (change.bits == bit_use::takes) {
    add(loops.take_bits[from_log]);
    type = change.bit_count < 32 && change.from_size == 4 ? scalar::i32
                                                          : unsigned_scalar(change.from_size);
  }
  bool is_wide = std::max(from_log, to_log) > 2;
  if (scales_exactly(change, type, result) && loops.scale_in_floats(type, result)) {
    add(loops.scale_in_floats(type, result));
    type = result;
  } else if (change.scaling != scaling::none) {
    const bool forwards = change.scaling == scaling::forwards;
    const scalar loaded = forwards && loops.scale(type, scalar::f64) ? type : scalar::f64;
    add_cast(loops, type, loaded);
    type = forwards && loops.scale(loaded, result) ? result : scalar::f64;
    add(forwards ? loops.scale(loaded, type) : loops.unscale);
    const bool is_in_floats = forwards && length_ == 1 && change.from_size == 1 &&
                              (prefer(loops.scale_in_floats(loaded, type)) ||
                               prefer(loops.scale_in_float_pairs(loaded, type)));
    is_wide = !is_in_floats;
  }
  add_cast(loops, type, result);
  if (change.puts_bits()) add(loops.place_bits[to_log]);
  if (change.reverses_result) add(loops.reverse[to_log]);
  if (length_ == 0) add(loops.copy[to_log]);
  packet_cost_ = packet_numbers * length_ * (is_wide ? sizeof(double) : sizeof(float));
}

void column_change::add_cast(const change_kernel_set& loops, scalar from, scalar to) {
  if (from == to) return;
  if (const change_kernel direct = loops.cast(from, to)) return add(direct);
  const scalar between = is_float(from) || is_float(to) ? scalar::f32 : scalar::i32;
  add_cast(loops, from, between);
  add_cast(loops, between, to);
}

/// Replaces the first kernel, which takes bytes, if the other gives the same for each of the 256.
bool column_change::prefer(change_kernel quicker) {
  if (quicker == nullptr) return false;
  std::array<std::uint8_t, 256> inputs;
  std::iota(inputs.begin(), inputs.end(), 0);
  const auto results_of = [&](change_kernel kernel) {
    std::array<std::byte, sizeof(float) * inputs.size()> results{};
    kernel(array_at(reinterpret_cast<const std::byte*>(inputs.data()), 1),
           array_at(results.data(), sizeof(float)), inputs.size() / packet_numbers, change_);
    return results;
  };
  if (results_of(quicker) != results_of(chain_[0])) return false;
  chain_[0] = quicker;
  return true;
}

bool column_change::run_through_scratch(packet_list from, packet_list to, std::size_t count) const {
  alignas(line_bytes) std::byte between[2][stretch_numbers * sizeof(double)];
  bool all_fit = true;
  for (std::size_t i = 0; i < length_; ++i) {
    const packet_list out =
        i + 1 == length_ && to.offsets ? to : array_at(between[i % 2], sizeof(double));
    all_fit &= chain_[i](from, out, count, change_);
    from = out;
  }
  return all_fit;
}

bool column_change::run_with_nulls(packet_list from, packet_list nulls, packet_list to,
                                   std::size_t count) const {
  bool all_fit = run_chain(from, to, count);
  if (!all_fit) {
    // What lies under a null need not fit.
    all_fit = true;
    for (std::size_t i = 0; i < count; ++i)
      all_fit &= run_some({from[i], nulls[i]}, nullptr, packet_numbers);
  }
  if (to.offsets) fill_nulls_(nulls, to, count, change_);
  return all_fit;
}

/// At most a packet. One of its numbers stands in for the nulls, and fills it up.
bool column_change::run_some(number_column from, std::byte* to, std::size_t count) const {
  const std::size_t size = change_.from_size;
  std::array<std::byte, packet_numbers> nulls{};
  if (from.nulls) std::memcpy(nulls.data(), from.nulls, count);
  const std::size_t present = std::ranges::find(nulls, std::byte{0}) - nulls.begin();
  alignas(line_bytes) std::byte numbers[packet_bytes] = {};
  for (std::size_t i = 0; size > 0 && present < count && i < packet_numbers; ++i) {
    const std::size_t taken = i < count && nulls[i] == std::byte{0} ? i : present;
    std::memcpy(numbers + i * size, from.numbers + taken * size, size);
  }
  alignas(line_bytes) std::byte results[packet_bytes] = {};
  const bool all_fit = run_chain(array_at(numbers, 1), array_at(results, 1), 1) || present >= count;
  if (fill_nulls_) fill_nulls_(array_at(nulls.data(), 1), array_at(results, 1), 1, change_);
  if (to) std::memcpy(to, results, count * change_.to_size);
  return all_fit;
}

bool column_change::run(number_column from, std::byte* to, std::size_t count) const {
  if (to == nullptr && !is_checked_) return true;
  const auto source = [&](std::size_t done) -> number_column {
    return {from.numbers + done * change_.from_size, from.nulls ? from.nulls + done : nullptr};
  };
  const auto target = [&](std::size_t done) { return to ? to + done * change_.to_size : nullptr; };
  if (count < packet_numbers) return count == 0 || run_some(from, to, count);
  bool all_fit = true;
  for (std::size_t done = 0; done < count;) {
    // The last packet ends with the array, and so may repeat some numbers of the one before.
    done = std::min(done, count - packet_numbers);
    const std::size_t packets = std::min(stretch_numbers, count - done) / packet_numbers;
    const auto [numbers, nulls] = source(done);
    all_fit &= run(array_at(numbers, change_.from_size), array_at(nulls, 1),
                   array_at(target(done), change_.to_size), packets);
    done += packets * packet_numbers;
  }
  return all_fit;
}

bool column_change::stream(const std::byte* from, std::byte* to, std::size_t count) const {
  const std::size_t from_size = change_.from_size;
  const std::size_t to_size = change_.to_size;
  const std::size_t to_line = -address_of(to) % line_bytes;
  const std::size_t head = to_line % to_size == 0 ? std::min(count, to_line / to_size) : count;
  bool all_fit = run({from}, to, head);
  const auto target = [&](std::size_t done) { return to ? to + done * to_size : nullptr; };

  // While one image is filled, the other is streamed.
  alignas(line_bytes) std::byte images[2][burst_bytes];
  const std::size_t most = std::min(stretch_numbers, burst_bytes / std::max(from_size, to_size));
  memory_work work{.streams = true};
  std::size_t done = head;
  for (std::size_t turn = 0; done + most <= count; done += most, turn ^= 1) {
    const std::uintptr_t ahead = address_of(from + done * from_size) + prefetch_distance;
    work.prefetches.from = ahead;
    work.prefetches.end = ahead + most * from_size;
    kernels_->drain(work, true);
    all_fit &= run_chain(array_at(from + done * from_size, from_size),
                         array_at(images[turn], to_size), most / packet_numbers);
    const std::uintptr_t image = address_of(images[turn]);
    if (to) work.writes.current = {image, image + most * to_size, address_of(target(done)) - image};
  }
  kernels_->drain(work, false);
  return run({from + done * from_size}, target(done), count - done) && all_fit;
}

}  // namespace interlane::detail::cpu
