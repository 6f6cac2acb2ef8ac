#include "convert/cpu/streaming.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cpu {
namespace {

std::size_t bytes_to_line(const std::byte* at) {
  return -reinterpret_cast<std::uintptr_t>(at) % line_bytes;
}

}  // namespace

void stream_bytes(const kernel_set& kernels, std::byte* to, const std::byte* from, std::size_t bytes) {
  const std::size_t head = std::min(bytes, bytes_to_line(to));
  const std::size_t lines = (bytes - head) / line_bytes;
  const std::size_t tail = head + lines * line_bytes;
  std::memcpy(to, from, head);
  kernels.stream_lines(to + head, from + head, lines);
  std::memcpy(to + tail, from + tail, bytes - tail);
  kernels.finish_streaming();
}

// Each image has a line in front of it, for the bytes of the block before that did not fill a line,
// and one behind it for a window's spill.
line_writer::line_writer(const kernel_set& kernels, std::span<const output> outputs)
    : kernels_(kernels), current_(outputs.size()) {
  std::size_t bytes = 0;
  for (const auto [start, block_bytes] : outputs) {
    streams_.push_back({start, start, block_bytes, bytes + line_bytes});
    bytes += round_up(block_bytes, line_bytes) + 2 * line_bytes;
  }
  memory_.resize(2 * bytes + line_bytes);
  images_[0] = memory_.data() + bytes_to_line(memory_.data());
  images_[1] = images_[0] + bytes;
}

void line_writer::advance(std::size_t lines) {
  for (; current_ < streams_.size(); ++current_) {
    stream& out = streams_[current_];
    if (const std::size_t head = bytes_to_line(out.next)) {
      const std::size_t bytes = std::min<std::size_t>(head, out.end - out.next);
      std::memcpy(out.next, pending(out), bytes);
      out.next += bytes;
    }
    const std::size_t whole = (out.end - out.next) / line_bytes;
    const std::size_t now = std::min(whole, lines);
    kernels_.stream_lines(out.next, pending(out), now);
    out.next += now * line_bytes;
    if (now < whole) return;
    lines -= now;
    if (out.next != out.end) {
      std::memcpy(image(current_) - line_bytes, pending(out) + (out.end - out.next) - line_bytes,
                  line_bytes);
    }
  }
}

void line_writer::submit() {
  advance(SIZE_MAX);
  for (stream& out : streams_) out.end += out.block_bytes;
  filling_ = 1 - filling_;
  current_ = 0;
}

void line_writer::finish() {
  advance(SIZE_MAX);
  for (const stream& out : streams_) std::memcpy(out.next, pending(out), out.end - out.next);
  kernels_.finish_streaming();
}

}  // namespace interlane::detail::cpu
