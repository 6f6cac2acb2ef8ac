#include "ragged/cpu/prefetch.hpp"

#include <new>

#include "ragged/cpu/kernels.hpp"

namespace interlane::detail {

void prefetch_queue::add(const section_source& section, std::size_t lanes) {
  constexpr std::size_t most_lines = 64;  // Of a lane. With 64 lanes they fill a small L2 cache.
  constexpr std::size_t together = 4;
  if (section.rows == 0) return;
  const std::size_t lines =
      std::min(divide_up(section.rows * word_bytes, cpu::line_bytes) + 1, most_lines);
  try {
    lines_.resize(std::max(lines_.size(), count_ + lines * lanes + together));
  } catch (const std::bad_alloc&) {
    return;  // The tiles are being written, and can do without.
  }
  std::uintptr_t* to = lines_.data() + count_;
  const section_source from = section;  // The stores cannot alias a copy.
  for (std::size_t l = 0; l < lanes; ++l) {
    const std::uintptr_t start = from.address(l);
    // Every lane writes the same number of entries and keeps only those that it needs, so that no
    // branch is mispredicted.
    for (std::size_t line = 0; line < lines; line += together) {
      for (std::size_t i = line; i < line + together; ++i) to[i] = start + i * cpu::line_bytes;
    }
    to += std::min(lines, divide_up(start % cpu::line_bytes + from.bytes(l), cpu::line_bytes));
  }
  count_ = to - lines_.data();
}

void prefetch_queue::catch_up(std::size_t lines) {
  for (; dropped_ + done_ < lines; ++done_) cpu::prefetch(lines_[done_]);
  // Moving the rest to the front then costs a fraction of what adding them did.
  if (done_ <= 4 * (count_ - done_)) return;
  std::copy_n(lines_.data() + done_, count_ - done_, lines_.data());
  dropped_ += done_;
  count_ -= done_;
  done_ = 0;
}

}  // namespace interlane::detail
