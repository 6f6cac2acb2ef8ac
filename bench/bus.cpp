#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "cuda_support.hpp"
#include "interlane/device/threads.hpp"
#include "measure.hpp"

namespace interlane::bench {
namespace {

std::shared_ptr<CUevent_st> make_event() {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create a CUDA event");
  return {event, cudaEventDestroy};
}

/// An unconverted copy of ordinary memory: each thread has a stream and two pinned chunks.
class chunked_copy {
 public:
  explicit chunked_copy(unsigned threads) : workers_(threads) {}

  void upload(std::byte* to, const std::byte* from, std::size_t bytes) {
    std::atomic<std::size_t> taken = 0;
    run_parallel(static_cast<unsigned>(workers_.size()), [&](unsigned thread) {
      const worker& mine = workers_[thread];
      for (std::size_t turn = 0, at = 0; (at = taken.fetch_add(chunk_bytes)) < bytes; ++turn) {
        const std::size_t now = std::min(chunk_bytes, bytes - at);
        std::memcpy(mine.wait_for(turn), from + at, now);
        mine.send(turn, to + at, mine.pinned[turn % 2].get(), now);
      }
      synchronize(mine.stream.get());
    });
  }

  void download(std::byte* to, const std::byte* from, std::size_t bytes) {
    std::atomic<std::size_t> taken = 0;
    run_parallel(static_cast<unsigned>(workers_.size()), [&](unsigned thread) {
      const worker& mine = workers_[thread];
      const auto request = [&](std::size_t turn) {
        const std::size_t at = taken.fetch_add(chunk_bytes);
        if (at < bytes)
          mine.send(turn, mine.pinned[turn % 2].get(), from + at,
                    std::min(chunk_bytes, bytes - at));
        return at;
      };
      for (std::size_t turn = 0, at = request(0); at < bytes; ++turn) {
        const std::size_t next = request(turn + 1);
        std::memcpy(to + at, mine.wait_for(turn), std::min(chunk_bytes, bytes - at));
        at = next;
      }
    });
  }

 private:
  static constexpr std::size_t chunk_bytes = std::size_t{4} << 20;

  struct worker {
    std::shared_ptr<CUstream_st> stream = make_stream();
    std::shared_ptr<std::byte> pinned[2] = {allocate_pinned(chunk_bytes),
                                            allocate_pinned(chunk_bytes)};
    std::shared_ptr<CUevent_st> sent[2] = {make_event(), make_event()};

    std::byte* wait_for(std::size_t turn) const {
      check_cuda(cudaEventSynchronize(sent[turn % 2].get()), "wait for a chunk");
      return pinned[turn % 2].get();
    }
    void send(std::size_t turn, void* to, const void* from, std::size_t bytes) const {
      check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream.get()), "copy a chunk");
      check_cuda(cudaEventRecord(sent[turn % 2].get(), stream.get()), "record a CUDA event");
    }
  };

  std::vector<worker> workers_;
};

void copy_and_wait(void* to, const void* from, std::size_t bytes) {
  check_cuda(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copy between host and GPU");
  synchronize(nullptr);
}

class bus_bench {
 public:
  explicit bus_bench(const settings& asked)
      : asked_(asked),
        size_(buffer_bytes(asked)),
        original_(make_buffer(size_)),
        ordinary_(make_buffer(size_)),
        pinned_(allocate_pinned(size_)),
        on_gpu_(make_buffer(size_, device::cuda)),
        chunks_(asked.thread_count()) {
    fill_randomly(original_.data(), size_);
  }

  cell measure(const subject& each, const conversion& way, bool up) {
    const std::size_t count = asked_.count_for(each);
    const std::size_t bytes = count * each.record.size();
    const dynamic_view on_gpu = view_of(each.record, way.to, on_gpu_.data(), count, device::cuda);
    const plan planned(each.record, up ? way.from : way.to, up ? way.to : way.from);
    const auto converter = [&](std::byte* host) -> action {
      return [&, on_host = view_of(each.record, way.from, host, count)] {
        planned.run(up ? on_host : on_gpu, up ? on_gpu : on_host, {.threads = asked_.threads});
        synchronize(nullptr);
      };
    };
    const auto copier = [&](std::byte* host) -> action {
      return [&, host] {
        up ? copy_and_wait(on_gpu_.data(), host, bytes)
           : copy_and_wait(host, on_gpu_.data(), bytes);
      };
    };
    const action chunked = [&] {
      up ? chunks_.upload(on_gpu_.data(), ordinary_.data(), bytes)
         : chunks_.download(ordinary_.data(), on_gpu_.data(), bytes);
    };
    for (std::byte* host : {ordinary_.data(), pinned_.get()})
      check(each.record, way, count, up, host, converter(host));
    return {each.name,
            up ? "host " + way.from.text() : "GPU " + way.to.text(),
            up ? "GPU " + way.to.text() : "host " + way.from.text(),
            count,
            bytes,
            median_seconds({chunked, converter(ordinary_.data()), copier(ordinary_.data()),
                            copier(pinned_.get()), converter(pinned_.get())})};
  }

 private:
  void check(const schema& record, const conversion& way, std::size_t count, bool up,
             std::byte* host, const action& work) {
    if (up) {
      std::memcpy(host, original_.data(), size_);
      check_cuda(cudaMemset(on_gpu_.data(), 0, size_), "clear a buffer");
    } else {
      copy_and_wait(on_gpu_.data(), original_.data(), size_);
      std::memset(host, 0, size_);
    }
    work();
    if (up) copy_and_wait(host, on_gpu_.data(), size_);
    check_equal(view_of(record, up ? way.from : way.to, original_.data(), count),
                view_of(record, up ? way.to : way.from, host, count), "interlane");
  }

  const settings& asked_;
  std::size_t size_;
  dynamic_vector original_;
  dynamic_vector ordinary_;
  std::shared_ptr<std::byte> pinned_;
  dynamic_vector on_gpu_;
  chunked_copy chunks_;
};

}  // namespace

benchmark across_the_bus(const settings& asked) {
  return {fmt::format("{} and {}, {}", gpu_name(), processor_name(), asked.describe_threads()),
          {"chunked copy", "interlane", "cudaMemcpy", "pinned copy", "interlane pinned"},
          [asked](const auto& report) {
            bus_bench bench(asked);
            for (const subject& each : asked.subjects) {
              for (const conversion& way : each.conversions) {
                for (const bool up : {true, false}) report(bench.measure(each, way, up));
              }
            }
          }};
}

}  // namespace interlane::bench
