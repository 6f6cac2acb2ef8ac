#include "convert/staged_plan.hpp"

#include <algorithm>
#include <vector>

#include "convert/misfit.hpp"
#include "device/cuda.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/device/scratch.hpp"

namespace interlane::detail {
namespace {

/// A GPU's cache holds this, and its kernels then take longer than their launches. On the host it
/// gives every thread of a transfer or a gather some work.
constexpr std::size_t shared_chunk_bytes = std::size_t{16} << 20;
/// With fewer, each column would have less than a cache line or two.
constexpr std::size_t least_chunk_records = 64;

/// Whole tiles of the usual widths, unless the records are too large for that.
std::size_t chunk_records(std::size_t record_bytes, std::size_t count) {
  const std::size_t whole =
      std::max(shared_chunk_bytes / record_bytes / least_chunk_records, std::size_t{1});
  return std::min(
      {count, whole * least_chunk_records, divide_up(shared_chunk_bytes, record_bytes)});
}

}  // namespace

staged_plan::staged_plan(const routing& routes, changes_at where)
    : whole_(routes), steps_(routes, where), in_(steps_.in), out_(steps_.out) {}

bool staged_plan::run(const dynamic_view& from, const dynamic_view& to, device middle,
                      const convert_options& options) const {
  bool all_fit = true;
  for_each_chunk(
      from.size(), middle, options.stream, [&](std::size_t first, const dynamic_view& chunk) {
        all_fit = all_fit && in_.try_run(from.slice(first, chunk.size()), chunk, options) &&
                  out_.try_run(chunk, to.slice(first, chunk.size()), options);
      });
  return all_fit;
}

void staged_plan::for_each_chunk(
    std::size_t count, device middle, cuda_stream stream,
    function_ref<void(std::size_t first, const dynamic_view& chunk)> use) const {
  if (count == 0) return;
  const std::size_t most = chunk_records(steps_.in.record_bytes, count);
  const auto memory = borrow_memory(steps_.chunk->block_bytes(most), middle, stream);
  for (std::size_t first = 0; first < count; first += most) {
    use(first,
        view_access::make_block(steps_.chunk, memory.get(), std::min(most, count - first), middle));
  }
}

void staged_plan::check_chunk(const dynamic_view& chunk, std::size_t first,
                              const convert_options& options) const {
  if (out_.fits(chunk, options)) return;
  std::vector<std::byte> copy;
  dynamic_view on_host = chunk;
  if (chunk.device() == device::cuda) {
    copy.resize(steps_.chunk->block_bytes(chunk.size()));
    copy_and_wait(copy.data(), view_access::records_of(chunk).bases[0], copy.size(),
                  options.stream);
    on_host = view_access::make_block(steps_.chunk, copy.data(), chunk.size());
  }
  refuse_first_misfit(whole_, steps_.staged, view_access::records_of(on_host), chunk.size(), first);
}

}  // namespace interlane::detail
