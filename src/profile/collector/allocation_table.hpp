#pragma once

#include <bit>
#include <map>
#include <mutex>
#include <vector>

#include "profile/collector/protocol.hpp"

namespace interlane::detail {

/// The program's memory that kernels can reach.
class allocation_table {
 public:
  void add(std::uint64_t address, std::uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    // A pool's memory is reported as a whole and then in parts, and graphs free theirs unseen.
    auto first = live_.lower_bound(address);
    if (first != live_.begin() && end_of(std::prev(first)->second) > address) --first;
    live_.erase(first, live_.lower_bound(address + bytes));
    live_[address] = {++serials_, address, bytes};
  }

  void remove(std::uint64_t address) {
    const std::scoped_lock lock(mutex_);
    live_.erase(address);
  }

  /// Those that the logged requests touch.
  std::vector<live_allocation> touched_by(const std::vector<logged_warp>& warps) {
    const std::scoped_lock lock(mutex_);
    std::map<std::uint64_t, live_allocation> touched;
    for (const logged_warp& warp : warps) {
      for (const logged_request& request : warp.requests) {
        for (std::uint32_t lanes = request.lanes; lanes != 0; lanes &= lanes - 1) {
          const std::uint64_t address = request.addresses[std::countr_zero(lanes)];
          const auto next = live_.upper_bound(address);
          if (next != live_.begin() && address < end_of(std::prev(next)->second))
            touched.insert(*std::prev(next));
        }
      }
    }
    std::vector<live_allocation> listed;
    listed.reserve(touched.size());
    for (const auto& [address, each] : touched) listed.push_back(each);
    return listed;
  }

 private:
  static std::uint64_t end_of(const live_allocation& each) { return each.address + each.bytes; }

  std::mutex mutex_;
  std::map<std::uint64_t, live_allocation> live_;
  std::uint64_t serials_ = 0;
};

}  // namespace interlane::detail
