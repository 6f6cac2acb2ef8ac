#include "convert/cpu/column_change.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace interlane::detail::cpu {
namespace {

/// The numbers that go down the chain together. Longer stretches would leave the memory idle
/// between their bursts of prefetches and streamed lines.
constexpr std::size_t stretch_numbers = 256;
/// Only a reversal has numbers of 16 bytes.
constexpr std::size_t stretch_bytes = stretch_numbers * segment_bytes;
constexpr std::size_t prefetch_distance = 2048;

template <std::uint8_t change_steps::* Size>
bool reverse_step(const std::byte* from, std::byte* to, std::size_t count,
                  const value_change& change) {
  reverse_numbers(change.*Size, from, to, count * (change.*Size));
  return true;
}

constexpr std::size_t type_index(scalar kind) { return static_cast<std::size_t>(kind); }

}  // namespace

void reverse_numbers(std::size_t size, const std::byte* from, std::byte* to, std::size_t bytes) {
  if (size > 1) return active_kernels().reverse(from, to, bytes, size);
  if (to != from) std::memcpy(to, from, bytes);
}

column_change::column_change(const value_change& change, const kernel_set& kernels)
    : change_(change), kernels_(&kernels), is_checked_(change.is_checked()) {
  const change_kernel_set& loops = change_kernels_beside(kernels);
  const int to_log = std::countr_zero(change.to_size);
  if (change.is_constant()) {
    add(loops.fill[to_log]);
    return;
  }
  if (change.has_nulls) fill_nulls_ = loops.fill_nulls[to_log];
  if (change.reverses_source) add(reverse_step<&change_steps::from_size>);
  scalar type = change.from;
  if (change.bits == bit_use::takes) {
    add(loops.take_bits[std::countr_zero(change.from_size)]);
    type = change.bit_count < 32 && change.from_size == 4 ? scalar::i32
                                                          : unsigned_scalar(change.from_size);
  }
  if (change.scaling == scaling::forwards) {
    const scalar wide = loops.scale[type_index(type)] ? type
                        : traits_of(type).size < 4    ? scalar::f32
                                                      : scalar::f64;
    add_cast(loops, type, wide);
    add(loops.scale[type_index(wide)]);
  } else if (change.scaling == scaling::backwards) {
    add_cast(loops, type, scalar::f64);
    add(loops.unscale);
  }
  add_cast(loops, change.scaling == scaling::none ? type : scalar::f64,
           change.puts_bits() ? unsigned_scalar(change.to_size) : change.to);
  if (change.puts_bits()) add(loops.place_bits[to_log]);
  if (change.reverses_result) add(reverse_step<&change_steps::to_size>);
}

void column_change::add_cast(const change_kernel_set& loops, scalar from, scalar to) {
  if (from == to) return;
  if (const change_kernel direct = loops.casts[type_index(from)][type_index(to)])
    return add(direct);
  const scalar between = is_float(from) || is_float(to) ? scalar::f32 : scalar::i32;
  from == scalar::f64 ? add(loops.round_to_odd) : add_cast(loops, from, between);
  add_cast(loops, between, to);
}

bool column_change::run_chain(const std::byte* from, std::byte* to, std::size_t count) const {
  if (length_ == 0) std::memcpy(to, from, count * change_.to_size);
  alignas(line_bytes) std::byte between[2][stretch_bytes];
  bool all_fit = true;
  for (std::size_t i = 0; i < length_; ++i) {
    std::byte* out = i + 1 == length_ ? to : between[i % 2];
    all_fit &= chain_[i](from, out, count, change_);
    from = out;
  }
  return all_fit || !is_checked_;
}

bool column_change::run_stretch(number_column from, std::byte* to, std::size_t count) const {
  bool all_fit = run_chain(from.numbers, to, count);
  if (fill_nulls_ == nullptr) return all_fit;
  // What lies under a null need not fit, so the numbers between the nulls are tried again.
  for (std::size_t first = 0, end = 0; !all_fit; first = end + 1) {
    end = first;
    while (end < count && from.nulls[end] == std::byte{0}) ++end;
    if (!run_chain(after(from, first).numbers, to + first * change_.to_size, end - first)) break;
    all_fit = end + 1 >= count;
  }
  fill_nulls_(from.nulls, to, count, change_);
  return all_fit;
}

number_column column_change::after(number_column from, std::size_t count) const {
  return {from.numbers + count * change_.from_size, from.nulls ? from.nulls + count : nullptr};
}

bool column_change::run(number_column from, std::byte* to, std::size_t count,
                        memory_work& work) const {
  const std::size_t size = std::max(change_.from_size, change_.to_size);
  // Plain bytes have no numbers to count.
  const std::size_t most = change_.is_none() ? stretch_bytes / 2 : stretch_numbers;
  bool all_fit = true;
  for (std::size_t done = 0; done < count; done += most) {
    const std::size_t now = std::min(most, count - done);
    if (work.streams) kernels_->advance(work, now * size / line_bytes);
    all_fit &= run_stretch(after(from, done), to + done * change_.to_size, now);
  }
  return all_fit;
}

bool column_change::fits(number_column from, std::size_t count) const {
  alignas(line_bytes) std::byte unused[stretch_bytes];
  for (std::size_t done = 0; is_checked_ && done < count; done += stretch_numbers) {
    if (!run_stretch(after(from, done), unused, std::min(stretch_numbers, count - done)))
      return false;
  }
  return true;
}

bool column_change::stream(const std::byte* from, std::byte* to, std::size_t count) const {
  const std::size_t from_size = change_.from_size;
  const std::size_t to_size = change_.to_size;
  const std::size_t to_line = -address_of(to) % line_bytes;
  const std::size_t head = to_line % to_size == 0 ? std::min(count, to_line / to_size) : count;
  memory_work idle;
  bool all_fit = run({from}, to, head, idle);

  // While one image is filled, the other is streamed.
  alignas(line_bytes) std::byte images[2][stretch_bytes];
  const std::size_t most = std::max(stretch_numbers, 1024 / std::max(from_size, to_size));
  const line_span no_more{};
  memory_work work{true, {&no_more}, {&no_more}};
  std::size_t done = head;
  for (std::size_t turn = 0; done + most <= count; done += most, turn ^= 1) {
    const std::uintptr_t ahead = address_of(from + done * from_size) + prefetch_distance;
    work.prefetches.current = {ahead, ahead + most * from_size};
    kernels_->drain(work, true);
    all_fit &= run({from + done * from_size}, images[turn], most, idle);
    const std::uintptr_t image = address_of(images[turn]);
    work.writes.current = {image, image + most * to_size, address_of(to + done * to_size) - image};
  }
  kernels_->drain(work, false);
  return run({from + done * from_size}, to + done * to_size, count - done, idle) && all_fit;
}

}  // namespace interlane::detail::cpu
