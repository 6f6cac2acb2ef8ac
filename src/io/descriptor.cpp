#include "io/descriptor.hpp"

#include <algorithm>

#include "base/interruption.hpp"

namespace interlane::detail {
namespace {

/// Moves the bytes in steps, and returns how many it moved before the file's end or a failure.
template <class Byte, class Move>
std::size_t move_in_steps(std::size_t offset, std::span<Byte> bytes, const Move& move) {
  std::size_t done = 0;
  while (done < bytes.size()) {
    poll_interruption();
    const ssize_t moved = move(bytes.data() + done, std::min(bytes.size() - done, file_step_bytes),
                               static_cast<off_t>(offset + done));
    if (moved < 0 && errno == EINTR) continue;
    if (moved == 0) errno = ENODATA;
    if (moved <= 0) break;
    done += static_cast<std::size_t>(moved);
  }
  return done;
}

}  // namespace

std::size_t descriptor::read(std::size_t offset, std::span<std::byte> bytes) const {
  return move_in_steps(offset, bytes, [this](std::byte* to, std::size_t size, off_t at) {
    return pread(number_, to, size, at);
  });
}

std::size_t descriptor::write(std::size_t offset, std::span<const std::byte> bytes) const {
  return move_in_steps(offset, bytes, [this](const std::byte* from, std::size_t size, off_t at) {
    return pwrite(number_, from, size, at);
  });
}

}  // namespace interlane::detail
