#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "algorithm/block_worker.hpp"
#include "algorithm/chain_tracer.hpp"
#include "device/cuda.hpp"

namespace interlane::detail {

/// Runs the second pass of a conversion in place, and gives a worker's processor the tables of
/// both.
class page_sorter {
 public:
  /// On a GPU, the tables are copied to `room`.
  page_sorter(const block_worker& worker, std::byte* room, device where, cuda_stream stream)
      : worker_(worker), room_(room), where_(where), stream_(stream) {}

  template <class Item>
  const Item* share(const std::vector<Item>& items) {
    if (where_ == device::cpu || items.empty()) return items.data();
    const std::size_t bytes = items.size() * sizeof(Item);
    upload_bytes(room_, items.data(), bytes, stream_);
    return reinterpret_cast<const Item*>(std::exchange(room_, room_ + bytes));
  }

  void sort(const page_space& space, const chain_tracer& chains) {
    for (const chain_list& list : {share(chains.saves), share(chains.moves)}) {
      if (list.count != 0) worker_.move_pages(space, list);
    }
  }

 private:
  chain_list share(const page_chains& list) {
    return {share(list.pages), share(list.starts), list.size()};
  }

  const block_worker& worker_;
  std::byte* room_;
  device where_;
  cuda_stream stream_;
};

}  // namespace interlane::detail
