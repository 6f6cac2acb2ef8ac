#pragma once

#include <cstddef>
#include <memory>

namespace interlane::detail {

/// Zeroed memory, aligned to at most a page. Large blocks ask for huge pages: a conversion walks
/// one page of every column at a time, which is more than the TLB holds for a wide record.
std::shared_ptr<std::byte> allocate_host(std::size_t bytes, std::size_t alignment);

}  // namespace interlane::detail
