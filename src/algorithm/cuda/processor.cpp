#include "algorithm/processor.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "algorithm/cpu/move.hpp"
#include "algorithm/cuda/kernels.hpp"
#include "algorithm/cuda/strips.hpp"
#include "algorithm/operands.hpp"
#include "base/fail.hpp"
#include "device/cuda.hpp"
#include "device/sharing.hpp"
#include "device/vector_streams.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/base/trace.hpp"

namespace interlane::detail {
namespace cuda {
namespace {

/// Returns how many records it kept.
std::size_t run_compaction(compaction& work, const compaction_launcher& launch,
                           cuda_stream stream) {
  const auto blocks = divide_up<std::size_t>(work.count, work.rows.count);
  const std::shared_ptr<std::byte> progress =
      borrow_gpu_memory(blocks * sizeof(std::uint64_t), stream);
  clear_on_gpu(progress.get(), blocks * sizeof(std::uint64_t), stream);
  work.progress = reinterpret_cast<std::uint64_t*>(progress.get());
  launch(work, {static_cast<unsigned>(blocks), work.rows.count * work.rows.pitch, stream});
  std::uint64_t last = 0;
  copy_and_wait(&last, work.progress + blocks - 1, sizeof last, stream);
  return last >> progress_shift;
}

index_list list_kept(std::size_t count, const compaction_launcher& launch, cuda_stream stream) {
  std::shared_ptr<std::byte> memory = borrow_gpu_memory(count * sizeof(std::uint64_t), stream);
  compaction work{};
  work.count = count;
  work.indices = reinterpret_cast<std::uint64_t*>(memory.get());
  work.rows.count = most_rows_per_thread * strip_threads;
  work.records.width = 1;
  return {number_list::of(work.indices, run_compaction(work, launch, stream)), std::move(memory)};
}

std::optional<std::size_t> compact_in_one_pass(const dynamic_view& all,
                                               const compaction_launcher& launch,
                                               cuda_stream stream) {
  compaction work{};
  work.count = all.size();
  if (!describe_whole(routes_between(all, all), view_access::records_of(all), work))
    return std::nullopt;
  return run_compaction(work, launch, stream);
}

compaction_launcher by_mask(const number_list& mask, bool marked) {
  return [&mask, marked](const compaction& work, const strip_launch& shape) {
    launch_masked(work, shape, mask, marked);
  };
}

class stream_processor final : public processor {
 public:
  stream_processor(const convert_options& chosen, int gpu)
      : processor(device::cuda, chosen), scope_(gpu, chosen.stream) {
    require_cuda();
  }

  ~stream_processor() override {
    try {
      if (uses_shared_memory_) finish_with_shared_memory(options.stream);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // A kernel's failure stays with the context, and CUDA's next call reports it.
    }
  }

  void admit(const dynamic_view& operand, const char* name) const override {
    if (operand.device() == device::cpu) return;
    const view_place place = locate_records(operand, name);
    uses_shared_memory_ |= place.is_shared;
    if (place.gpu != any_gpu && place.gpu != current_gpu()) {
      fail("the view of the {} is on GPU {}, but the call works on GPU {}; convert it first", name,
           place.gpu, current_gpu());
    }
    order_.follow(operand);
  }

  key_range range_of(const number_list& keys) const override {
    return find_range(keys, options.stream);
  }

  bool all_distinct(const number_list& indices, std::size_t limit) const override {
    return are_distinct_below(indices, limit, options.stream);
  }

  bool are_scattered(const number_list& indices) const override {
    std::array<std::uint64_t, 64> middle{};
    if (indices.stride != static_cast<std::ptrdiff_t>(indices.size)) return false;
    number_list sample =
        indices.slice(indices.count / 2, std::min(middle.size(), indices.count / 2));
    copy_and_wait(middle.data(), sample.data, sample.count * sample.size, options.stream);
    sample.data = reinterpret_cast<std::byte*>(middle.data());
    return cpu::are_scattered(sample);
  }

  index_list select(const number_list& mask, bool marked) const override {
    return list_kept(mask.count, by_mask(mask, marked), options.stream);
  }

  ordering sort(const number_list& keys, const key_range& range) const override {
    return sort_keys(keys, range, options.stream);
  }

  void decode(const ordering& order, const key_range& range,
              const number_list& keys) const override {
    decode_keys(order.digits, range.least, keys, options.stream);
  }

  void find_offsets(const ordering& order, std::uint64_t least,
                    const number_list& offsets) const override {
    find_bin_offsets(order.digits, least, offsets, options.stream);
  }

  void move(const converter& steps, const records& from, const number_list& from_indices,
            const records& to, const number_list& to_indices, std::size_t count) const override {
    const routing& routes = steps.routes();
    indexed_move work{count, from_indices, to_indices, {}, {}, {}};
    const bool has_spans = std::ranges::any_of(routes.routes, is_span);
    if (has_spans) load_span_kernel();
    for_each_pass(routes, from, to, work, [&] { launch_move(work, options.stream); });
    const auto side = [](const records& all, const leaf_place& place, const number_list& indices) {
      return span_side{all.bases[place.group] + place.offset,
                       all.shape->groups[place.group].tile_stride, all.shape->width, all.first,
                       indices};
    };
    for (const route& path : routes.routes) {
      if (!is_span(path)) continue;
      launch_span_move(
          {count, path.size, side(from, path.from, from_indices), side(to, path.to, to_indices)},
          options.stream);
    }
  }

  std::optional<std::size_t> remove_directly(const dynamic_view& all,
                                             const number_list& mask) const override {
    return compact_in_one_pass(all, by_mask(mask, false), options.stream);
  }

 private:
  gpu_scope scope_;
  mutable vector_streams order_{options.stream};
  mutable bool uses_shared_memory_ = false;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<const processor> make_cuda_processor(const convert_options& options, int gpu) {
  return std::make_unique<cuda::stream_processor>(options, gpu);
}

std::size_t compact_on_gpu(const dynamic_view& records, const compaction_launcher& launch,
                           cuda_stream stream) {
  const trace_range traced("remove_if");
  check_writable(records, "records");
  if (records.empty()) return 0;
  const auto on = processor_for(records, {.stream = stream});
  if (const auto kept = cuda::compact_in_one_pass(records, launch, stream)) return *kept;
  const index_list kept = cuda::list_kept(records.size(), launch, stream);
  keep_only(records, kept.indices, borrow_wave(records, *on), *on);
  return kept.indices.count;
}

}  // namespace interlane::detail
