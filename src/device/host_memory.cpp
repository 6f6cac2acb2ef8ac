#include "device/host_memory.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <new>

#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

std::shared_ptr<std::byte> map_pages(std::size_t bytes) {
  const std::size_t length = bytes + huge_page_bytes;
  void* pages = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  madvise(pages, length, MADV_HUGEPAGE);
#endif
  const auto start =
      round_up<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(pages), huge_page_bytes);
  return {reinterpret_cast<std::byte*>(start), [=](std::byte*) { munmap(pages, length); }};
}

}  // namespace

std::shared_ptr<std::byte> allocate_host(std::size_t bytes, std::size_t alignment) {
  if (bytes == 0) return nullptr;
  if (bytes >= 2 * huge_page_bytes) return map_pages(bytes);
  const std::align_val_t aligned{alignment};
  void* block = ::operator new(bytes, aligned);
  std::memset(block, 0, bytes);
  return {static_cast<std::byte*>(block), [=](std::byte* p) { ::operator delete(p, aligned); }};
}

}  // namespace interlane::detail
