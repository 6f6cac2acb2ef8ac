#include "convert/staged_plan.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/cache.hpp"
#include "base/interruption.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/device/scratch.hpp"
#include "interlane/layout/formula.hpp"

namespace interlane::detail {
namespace {

/// With the source and the destination passing through, this stays in a core's own cache.
constexpr std::size_t core_chunk_bytes = std::size_t{128} << 10;
/// A GPU's cache holds this, and its kernels then take longer than their launches. On the host it
/// gives every thread of a transfer or a gather some work.
constexpr std::size_t shared_chunk_bytes = std::size_t{16} << 20;
/// With fewer, each column would have less than a cache line or two.
constexpr std::size_t least_chunk_records = 64;

/// Whole tiles of the usual widths, unless the records are too large for that.
std::size_t chunk_records(std::size_t record_bytes, std::size_t bytes, std::size_t count) {
  const std::size_t whole = std::max(bytes / record_bytes / least_chunk_records, std::size_t{1});
  return std::min(
      {count, whole * least_chunk_records, divide_up(shared_chunk_bytes, record_bytes)});
}

bool is_in_columns(const routing& routes, const geometry& shape, leaf_place route::* side) {
  return shape.width == 1 && std::ranges::all_of(routes.routes, [&](const route& path) {
           return in_lanes(shape, path.*side, path.size);
         });
}

std::byte* column_at(const records& all, const leaf_place& place) {
  return all.tile(place.group, 0) + place.offset;
}

}  // namespace

staged_plan::staged_plan(const routing& routes)
    : steps_(routes),
      in_(steps_.in),
      out_(steps_.out),
      reads_columns_(is_in_columns(routes, *routes.from, &route::from)),
      writes_columns_(is_in_columns(routes, *routes.to, &route::to)) {}

void staged_plan::run_on_host(const records& from, const records& to, std::size_t count,
                              unsigned thread_limit) const {
  const std::size_t record_bytes = steps_.in.record_bytes;
  const std::size_t most = chunk_records(record_bytes, core_chunk_bytes, count);
  const auto threads = static_cast<unsigned>(std::min<std::size_t>(
      threads_for(count * record_bytes, thread_limit), divide_up(count, most)));
  const cpu::stores kind = cpu::stores_for(count * record_bytes);

  // Whatever can fail comes before the first write.
  const cpu::engine* reader = reads_columns_ ? nullptr : &in_.on_host();
  const cpu::engine* writer = writes_columns_ ? nullptr : &out_.on_host();
  const std::size_t chunk_bytes = round_up(steps_.chunk->block_bytes(most), cpu::page_bytes);
  const auto memory =
      borrow_memory(reader || writer ? threads * chunk_bytes : 0, device::cpu, nullptr);
  std::vector<dynamic_view> chunks;
  for (unsigned i = 0; (reader || writer) && i < threads; ++i)
    chunks.push_back(view_access::make_block(steps_.chunk, memory.get() + i * chunk_bytes, most));

  std::atomic<std::size_t> taken = 0;
  run_parallel(threads, [&](unsigned thread) {
    const records chunk = chunks.empty() ? records{} : view_access::records_of(chunks[thread]);
    for (std::size_t first = 0; (first = taken.fetch_add(most)) < count;) {
      try {
        poll_while_writing();
      } catch (...) {
        taken = count;
        throw;
      }
      const std::size_t size = std::min(most, count - first);
      if (reader) reader->run_serial(from.from(first), chunk, size, cpu::stores::cached);
      for (std::size_t i = 0; i < steps_.columns.size(); ++i) {
        const route& path = steps_.columns[i];
        change_on_host(
            path.change, reader ? chunk.bases[i] : column_at(from.from(first), path.from),
            writer ? chunk.bases[i] : column_at(to.from(first), path.to), size * path.size);
      }
      if (writer) writer->run_serial(chunk, to.from(first), size, kind);
    }
  });
}

void staged_plan::run(const dynamic_view& from, const dynamic_view& to, device middle,
                      const convert_options& options) const {
  run(
      from.size(), middle, options.stream,
      [&](std::size_t first, const dynamic_view& chunk) {
        in_.run(from.slice(first, chunk.size()), chunk, options);
      },
      [&](std::size_t first, const dynamic_view& chunk) {
        out_.run(chunk, to.slice(first, chunk.size()), options);
      });
}

void staged_plan::run(std::size_t count, device middle, cuda_stream stream, move fill,
                      move drain) const {
  if (count == 0) return;
  const std::size_t most = chunk_records(steps_.in.record_bytes, shared_chunk_bytes, count);
  // A change may round the last column up to whole vectors.
  const std::size_t bytes = round_up(steps_.chunk->block_bytes(most), group_alignment);
  const auto memory = borrow_memory(bytes, middle, stream);
  for (std::size_t first = 0; first < count; first += most) {
    const dynamic_view chunk =
        view_access::make_block(steps_.chunk, memory.get(), std::min(most, count - first), middle);
    fill(first, chunk);
    const records columns = view_access::records_of(chunk);
    middle == device::cpu ? change_on_host(steps_, columns, chunk.size())
                          : cuda::change_on_gpu(steps_, columns, chunk.size(), stream);
    drain(first, chunk);
  }
}

}  // namespace interlane::detail
