#include "convert/cuda/transfer.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <vector>

#include "base/fail.hpp"
#include "convert/cuda/channel.hpp"
#include "convert/cuda/kernels.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/device/streams.hpp"

namespace interlane::detail::cuda {
namespace {

constexpr std::size_t least_chunk_bytes = std::size_t{256} << 10;
// Smaller chunks spend more on CUDA calls. Larger ones lengthen the start and the end of a
// transfer, when the CPU and the bus do not overlap.
constexpr std::size_t largest_chunk_bytes = std::size_t{2} << 20;
constexpr unsigned most_transfer_threads = 16;
// Beyond this the DMA's higher speed makes up for its call.
constexpr std::size_t most_direct_bytes = std::size_t{5} << 19;

/// Whether the host's records can cross the bus as they are, with at most a quarter of the bytes
/// unwanted. The GPU then changes any values.
bool travels_whole(const routing& routes, const geometry& host) {
  if (routes.has_nulls) return false;
  std::size_t wanted = 0;
  for (const route& path : routes.routes) wanted += std::min(path.size, path.source_size());
  std::size_t tile_bytes = 0;
  for (const group_geometry& group : host.groups) {
    if (!group.owned) return false;
    tile_bytes += group.tile_stride;
  }
  return 4 * wanted * host.width >= 3 * tile_bytes &&
         (host.width == 1 || tile_bytes <= least_chunk_bytes);
}

std::variant<cpu::engine, cpu::changer> host_mover(routing routes) {
  if (routes.changes_values) return cpu::changer(routes);
  return cpu::engine(std::move(routes));
}

/// The groups of a chunk in one buffer.
class chunk_groups {
 public:
  chunk_groups(const geometry& shape, const std::vector<std::size_t>& offsets, std::byte* buffer)
      : shape_(shape) {
    for (std::size_t i = 0; i < shape.groups.size(); ++i) bases_.push_back(buffer + offsets[i]);
  }

  operator records() const { return {&shape_, bases_.data(), 0}; }

 private:
  const geometry& shape_;
  std::vector<std::byte*> bases_;
};

void wait_until_idle(const channel::slot& slot) {
  check_cuda(cudaEventSynchronize(slot.idle.get()), "move a chunk between host and GPU");
}

void mark_idle(const channel::slot& slot, cudaStream_t stream) {
  check_cuda(cudaEventRecord(slot.idle.get(), stream), "record a CUDA event");
}

void make_wait(cudaStream_t stream, cudaEvent_t event) {
  check_cuda(cudaStreamWaitEvent(stream, event), "order two CUDA streams");
}

}  // namespace

/// One call, shared by its threads.
struct transfer::call {
  struct chunk {
    std::size_t first = 0;
    std::size_t count = 0;
    std::vector<std::size_t> offsets = {};  ///< Of its groups in a buffer, then its size.
  };

  const geometry& shape;
  records from;
  records to;
  std::size_t count;
  std::size_t chunk_records;
  cpu::stores kind;
  u32* misfit;
  /// For a short transfer, the caller's stream. Its kernels use the pinned chunks themselves.
  optional_stream direct;
  std::atomic<bool> all_fit = true;
  std::atomic<std::size_t> taken = 0;

  /// A chunk of no records if none is left.
  chunk take() {
    const std::size_t first = taken.fetch_add(chunk_records);
    if (first >= count) return {};
    const std::size_t now = std::min(chunk_records, count - first);
    return {first, now, shape.block_offsets(now)};
  }
};

transfer::transfer(const routing& routes, direction way)
    : way_(way),
      steps_(!travels_whole(routes, way == direction::upload ? *routes.from : *routes.to)
                 ? std::optional(staging(routes, way == direction::upload ? changes_at::upload
                                                                          : changes_at::download))
                 : std::nullopt),
      chunk_shape_(steps_                     ? steps_->chunk
                   : way == direction::upload ? routes.from
                                              : routes.to),
      on_host_(host_mover(!steps_                    ? copying_routes(chunk_shape_)
                          : way == direction::upload ? steps_->in
                                                     : steps_->out)),
      on_device_(!steps_                    ? routes
                 : way == direction::upload ? steps_->out
                                            : steps_->in) {
  for (const group_geometry& group : chunk_shape_->groups) {
    chunk_record_bytes_ += divide_up<std::size_t>(group.tile_stride, chunk_shape_->width);
  }
}

void transfer::move_on_host(call& work, const records& from, const records& to,
                            std::size_t count) const {
  if (const auto* plain = std::get_if<cpu::engine>(&on_host_))
    return plain->run_serial(from, to, count, work.kind);
  if (!std::get<cpu::changer>(on_host_).run_serial(from, to, count, work.kind))
    work.all_fit = false;
}

void transfer::upload(call& work, channel& own) const {
  cudaStream_t stream = work.direct.value_or(own.stream.get());
  stream_launcher kernels(stream);
  for (call::chunk part = work.take(); part.count > 0; part = work.take()) {
    std::swap(own.slots[0], own.slots[1]);  // Also from one call to the next.
    const channel::slot& slot = own.slots[0];
    wait_until_idle(slot);
    const chunk_groups pinned(work.shape, part.offsets, slot.pinned.get());
    move_on_host(work, work.from.from(part.first), pinned, part.count);
    std::byte* sent = work.direct ? slot.pinned.get() : slot.on_device.get();
    if (!work.direct) {
      check_cuda(cudaMemcpyAsync(sent, slot.pinned.get(), part.offsets.back(),
                                 cudaMemcpyHostToDevice, stream),
                 "copy to the GPU");
    }
    on_device_.run(kernels, chunk_groups(work.shape, part.offsets, sent), work.to.from(part.first),
                   part.count, work.misfit);
    mark_idle(slot, stream);
  }
}

void transfer::download(call& work, channel& own) const {
  cudaStream_t stream = work.direct.value_or(own.stream.get());
  stream_launcher kernels(stream);
  const auto request = [&](const channel::slot& slot) {
    call::chunk part = work.take();
    if (part.count == 0) return part;
    make_wait(stream, slot.idle.get());  // An upload on another stream may still use it.
    std::byte* sent = work.direct ? slot.pinned.get() : slot.on_device.get();
    on_device_.run(kernels, work.from.from(part.first),
                   chunk_groups(work.shape, part.offsets, sent), part.count, work.misfit);
    if (!work.direct) {
      check_cuda(cudaMemcpyAsync(slot.pinned.get(), sent, part.offsets.back(),
                                 cudaMemcpyDeviceToHost, stream),
                 "copy from the GPU");
    }
    mark_idle(slot, stream);
    return part;
  };
  call::chunk part = request(own.slots[0]);
  for (std::size_t turn = 0; part.count > 0; ++turn) {
    call::chunk next = request(own.slots[(turn + 1) % 2]);
    const channel::slot& slot = own.slots[turn % 2];
    wait_until_idle(slot);
    const chunk_groups pinned(work.shape, part.offsets, slot.pinned.get());
    move_on_host(work, pinned, work.to.from(part.first), part.count);
    part = std::move(next);
  }
}

bool transfer::run(const records& from, const records& to, std::size_t count,
                   const convert_options& options, u32* misfit) const {
  if (is_being_captured(options.stream)) {
    fail("a CUDA graph cannot capture a conversion of ordinary host memory; pin the memory first");
  }

  const std::size_t bytes = count * chunk_record_bytes_;
  unsigned threads = std::min(threads_for(bytes, options.threads), most_transfer_threads);
  // That handle means another stream to each thread.
  const bool is_direct =
      bytes <= most_direct_bytes && (threads == 1 || options.stream != cudaStreamPerThread);
  // Threads queue for CUDA's calls, so each takes one chunk unless it has megabytes to move. A
  // lone thread takes two, and copies the second while the first travels.
  const std::size_t chunk_bytes =
      std::clamp(bytes / std::max(threads, 2U), least_chunk_bytes, largest_chunk_bytes);
  // A chunk is whole tiles, and if they fit also whole slices, which keep its columns aligned for
  // the kernel.
  const std::size_t fitting =
      std::min(chunk_bytes * 17 / 16, largest_chunk_bytes * 15 / 16) / chunk_record_bytes_;
  const std::size_t slices = std::lcm<std::size_t>(chunk_shape_->width, slice_records);
  const std::size_t unit = fitting >= slices ? slices : chunk_shape_->width;
  call work{*chunk_shape_,
            from,
            to,
            count,
            std::max(unit, fitting / unit * unit),
            cpu::stores_for(bytes),
            misfit,
            is_direct ? optional_stream(options.stream) : std::nullopt};

  const std::size_t buffer_bytes =
      std::max(largest_chunk_bytes, chunk_shape_->block_bytes(work.chunk_records));
  threads = std::clamp<unsigned>(static_cast<unsigned>(most_pinned_bytes / (2 * buffer_bytes)), 1,
                                 threads);
  std::vector<channel_lease> channels;
  channels.reserve(threads);
  for (unsigned i = 0; i < threads; ++i) channels.push_back(lease_channel(buffer_bytes));

  const stream_point begun = is_direct ? stream_point() : stream_point(options.stream);
  const int device = current_gpu();
  run_parallel(threads, [&](unsigned thread) {
    const gpu_scope scope(device);
    channel& own = *channels[thread];
    begun.precede(own.stream.get());
    way_ == direction::upload ? upload(work, own) : download(work, own);
  });
  if (way_ == direction::download || is_direct) return work.all_fit;
  for (const channel_lease& own : channels) {
    for (const channel::slot& slot : own->slots) make_wait(options.stream, slot.idle.get());
  }
  return work.all_fit;
}

}  // namespace interlane::detail::cuda
