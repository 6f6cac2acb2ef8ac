#include "failing_heap.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace interlane::test {
namespace {

std::atomic<long> left_to_grant = LONG_MAX;
std::atomic<bool> shortage_lasts = false;
std::atomic<long> blocks = 0;

bool grants_one() {
  const long left = left_to_grant--;
  return left > 0 || (left < 0 && !shortage_lasts);
}

void* take_block(std::size_t bytes, std::align_val_t alignment) {
  void* block = nullptr;
  const auto boundary = static_cast<std::size_t>(alignment);
  if (!grants_one() ||
      posix_memalign(&block, boundary < sizeof block ? sizeof block : boundary, bytes) != 0)
    return nullptr;
  ++blocks;
  return block;
}

void return_block(void* block) {
  if (block != nullptr) --blocks;
  std::free(block);
}

constexpr std::align_val_t usual_alignment{alignof(std::max_align_t)};

}  // namespace

void start_shortage(long granted, bool lasting) {
  shortage_lasts = lasting;
  left_to_grant = granted;
}

bool end_shortage() { return left_to_grant.exchange(LONG_MAX) < 0; }

long live_blocks() { return blocks; }

}  // namespace interlane::test

namespace heap = interlane::test;

// The standard library's other forms call these.

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  void* block = heap::take_block(bytes, alignment);
  return block != nullptr ? block : throw std::bad_alloc();
}
void* operator new(std::size_t bytes) { return operator new(bytes, heap::usual_alignment); }
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return heap::take_block(bytes, heap::usual_alignment);
}

void operator delete(void* block) noexcept { heap::return_block(block); }
void operator delete(void* block, std::size_t) noexcept { heap::return_block(block); }
void operator delete(void* block, std::align_val_t) noexcept { heap::return_block(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept {
  heap::return_block(block);
}

extern "C" void* mmap(void* address, std::size_t bytes, int protection, int flags, int file,
                      off_t offset) noexcept {
  if (!heap::grants_one()) {
    errno = ENOMEM;
    return reinterpret_cast<void*>(-1);
  }
  ++heap::blocks;
  return reinterpret_cast<void*>(
      syscall(SYS_mmap, address, bytes, protection, flags, file, offset));
}

extern "C" int munmap(void* address, std::size_t bytes) noexcept {
  --heap::blocks;
  return static_cast<int>(syscall(SYS_munmap, address, bytes));
}
