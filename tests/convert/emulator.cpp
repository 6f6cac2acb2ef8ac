#include "convert/emulator.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <stdexcept>
#include <vector>

#include "convert/cuda/phases.hpp"

namespace interlane::test {
namespace {

using namespace detail::cuda;
using detail::warp_lanes;

void require(bool condition, const char* fault) {
  if (!condition) throw std::logic_error(fault);
}

struct shared_access {
  u32 address;
  u32 size;
};

class emulated_memory {
 public:
  emulated_memory(std::size_t shared_bytes, emulator::tally& counts)
      : shared_(shared_bytes, std::byte{0xCD}), users_(shared_bytes), counts_(counts) {}

  void barrier() { ++phase_; }
  void become(u32 thread, std::vector<shared_access>* log) {
    thread_ = thread;
    log_ = log;
  }

  template <class T>
  const T* in_bulk(const T* items) const {
    return items;
  }
  /// Reading both ends lets the sanitizers see a run that leaves its array.
  void prefetch_global(u64 address, u32 bytes) {
    counts_.prefetched_bytes += bytes;
    for (const u64 at : {address, address + bytes - 1}) *reinterpret_cast<const volatile char*>(at);
  }
  template <class T>
  T load_global(u64 address) {
    T value;
    std::memcpy(&value, global(address, sizeof value), sizeof value);
    return value;
  }
  template <class T>
  void store_global(u64 address, T value) {
    std::memcpy(global(address, sizeof value), &value, sizeof value);
  }
  template <class T>
  T load_shared(u32 address) {
    T value;
    std::memcpy(&value, shared(address, sizeof value, false), sizeof value);
    return value;
  }
  template <class T>
  void store_shared(u32 address, T value) {
    std::memcpy(shared(address, sizeof value, true), &value, sizeof value);
  }

 private:
  struct last_use {
    u32 phase = 0;
    u32 thread = 0;
    bool wrote = false;
  };

  void* global(u64 address, u32 size) {
    require(address % size == 0, "misaligned global access");
    counts_.global_bytes += size;
    ++counts_.global_accesses;
    return reinterpret_cast<void*>(address);
  }

  void* shared(u32 address, u32 size, bool writes) {
    require(address % size == 0, "misaligned shared access");
    require(u64{address} + size <= shared_.size(), "access outside shared memory");
    for (u32 i = address; i < address + size; ++i) {
      last_use& last = users_[i];
      const bool same_phase = last.phase == phase_;
      require(!same_phase || last.thread == thread_ || !(writes || last.wrote),
              "shared-memory race");
      last = {phase_, thread_, writes || (same_phase && last.wrote)};
    }
    if (log_) log_->push_back({address, size});
    return &shared_[address];
  }

  std::vector<std::byte> shared_;
  std::vector<last_use> users_;
  emulator::tally& counts_;
  u32 phase_ = 1;
  u32 thread_ = 0;
  std::vector<shared_access>* log_ = nullptr;
};

/// The lanes' n-th accesses form one request, which is served 128 bytes at a time.
void count_requests(const std::array<std::vector<shared_access>, warp_lanes>& lanes,
                    emulator::tally& counts) {
  for (std::size_t request = 0; request < lanes[0].size(); ++request) {
    ++counts.shared_requests;
    const u32 together = std::min(warp_lanes, line_bytes / lanes[0][request].size);
    for (u32 first = 0; first < warp_lanes; first += together) {
      std::array<std::set<u32>, warp_lanes> banks;
      std::size_t passes = 1;
      for (u32 lane = first; lane < first + together && request < lanes[lane].size(); ++lane) {
        const auto [address, size] = lanes[lane][request];
        for (u32 word = address / 4; word * 4 < address + size; ++word) {
          banks[word % warp_lanes].insert(word);
          passes = std::max(passes, banks[word % warp_lanes].size());
        }
      }
      counts.bank_conflicts += passes - 1;
    }
  }
}

}  // namespace

void emulator::launch(const detail::cuda::table& work, std::size_t bytes,
                      const launch_shape& shape) {
  require(bytes <= largest_table_bytes && shape.shared_bytes <= 48 << 10 && shape.blocks > 0 &&
              shape.blocks <= INT32_MAX && shape.threads <= most_threads,
          "a launch beyond CUDA's limits");
  ++counts_.launches;
  const u32 warps = shape.threads / warp_lanes;
  for (u32 block = 0; block < shape.blocks; ++block) {
    emulated_memory memory(shape.shared_bytes, counts_);
    std::vector<thread_context> threads;
    threads.reserve(shape.threads);
    for (u32 i = 0; i < shape.threads; ++i)
      threads.emplace_back(work, block, i / warp_lanes, i % warp_lanes);
    for (u32 i = 0; i < shape.threads; i += warp_lanes) prefetch_phase(memory, threads[i], block);
    const auto moves = shape.jobs == extra::changes ? move_phase<extra::changes, emulated_memory>
                       : shape.jobs == extra::teams ? move_phase<extra::teams, emulated_memory>
                                                    : move_phase<extra::none, emulated_memory>;
    for (const auto phase : {load_phase<emulated_memory>, moves, store_phase<emulated_memory>}) {
      for (u32 warp = 0; warp < warps; ++warp) {
        std::array<std::vector<shared_access>, warp_lanes> lanes;
        for (u32 lane = 0; lane < warp_lanes; ++lane) {
          memory.become(warp * warp_lanes + lane, count_conflicts_ ? &lanes[lane] : nullptr);
          phase(memory, threads[warp * warp_lanes + lane]);
        }
        count_requests(lanes, counts_);
      }
      memory.barrier();
    }
  }
}

void emulator::launch(const span_copy& work, u32 blocks) {
  ++counts_.launches;
  emulated_memory memory(0, counts_);
  for (u32 block = 0; block < blocks; ++block) {
    for (u32 thread = 0; thread < span_threads; ++thread) copy_spans(memory, work, block, thread);
  }
}

void emulator::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  ++counts_.copies;
  std::memcpy(to, from, bytes);
}

}  // namespace interlane::test
