#pragma once

#include <cstddef>

#include "base/cache.hpp"
#include "view/storage.hpp"

namespace interlane::detail::cpu {

/// Fetches the records that come next, a few lines at a time, during work that stays in the cache.
/// The memory would otherwise idle then, and the conversion that follows would wait for it.
class lookahead {
 public:
  lookahead() = default;
  lookahead(const records& next, std::size_t count)
      : next_(next), count_(count), groups_(count == 0 ? 0 : next.shape->groups.size()) {}

  void fetch(std::size_t lines) {
    for (; lines > 0; --lines, at_ += line_bytes) {
      if (at_ >= end_ && !start_group()) return;
      prefetch(at_);
    }
  }

 private:
  bool start_group() {
    while (group_ < groups_ && !next_.shape->groups[group_].owned) ++group_;
    if (group_ == groups_) return false;
    at_ = next_.tile(group_, 0);
    end_ = next_.tile(group_, count_ - 1) + next_.shape->groups[group_].end;
    ++group_;
    return true;
  }

  records next_ = {};
  std::size_t count_ = 0;
  std::size_t groups_ = 0;
  std::size_t group_ = 0;
  const std::byte* at_ = nullptr;
  const std::byte* end_ = nullptr;
};

}  // namespace interlane::detail::cpu
