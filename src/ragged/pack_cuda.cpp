// The GPU's packer runs the four steps of packers.hpp as kernels: survey.cuh, sort.cuh,
// size_sections in kernels.cu, and interleave.cuh. The host waits for the GPU three times: to
// choose the window, to learn the size of the tiles and allocate them, and at the end.

#include <algorithm>

#include <cstring>

#include "base/fail.hpp"
#include "device/cuda_runtime.hpp"
#include "ragged/kernels.hpp"
#include "ragged/packers.hpp"

namespace interlane::detail {
namespace {

bool share_offsets(const std::vector<csr_arrays>& lists) {
  return !lists.empty() && std::all_of(lists.begin(), lists.end(), [&](const csr_arrays& list) {
    return same_offsets(list, lists[0]);
  });
}

class gpu_packer {
 public:
  gpu_packer(packed_state& packed, const std::vector<csr_arrays>& lists, const field_array& fields,
             const pack_options& options)
      : packed_(packed),
        lists_(lists),
        options_(options),
        job_{nullptr, fields, packed.shape, packed.count, options.stream, share_offsets(lists)} {
    packed_.scratch.resize(3);
  }

  void run() {
    const length_survey lengths = survey();
    packed_.window = choose_window(options_.sort_window, job_.count, job_.shape.lanes, lengths);
    packed_.allocate_tables(job_.stream);
    // A block that is too small is freed after the kernels that use it.
    const cuda::workspace work = [&](std::size_t bytes) { return scratch(2, bytes); };
    std::size_t falling = 1;
    if (packed_.window > 1) {
      word_range all = lengths.ranges[0];
      for (const word_range& range : lengths.ranges) all = join_ranges(all, range);
      // Lists with the same offsets get shorter as the key falls, unless keys have saturated at
      // UINT32_MAX and so left their records unsorted.
      if (job_.shares_offsets && all.most < UINT32_MAX) falling = packed_.window;
      cuda::launch_sort(job_, keys_, all, packed_.window, work,
                        packed_.to_index.data<std::int32_t>(),
                        packed_.to_slot.data<std::int32_t>());
    }
    const std::int32_t* to_index = packed_.parts().to_index;
    auto* sections = packed_.sections.data<std::int64_t>();
    cuda::launch_sections(job_, to_index, falling, work, sections);
    std::size_t bytes = 0;
    copy_and_wait(&bytes, sections + packed_.section_count(), sizeof bytes, job_.stream);
    std::byte* prepared = cuda::prepare_interleave(bytes, work);
    packed_.tiles.resize(bytes, device::cuda, job_.stream);
    cuda::launch_interleave(job_, to_index, sections, prepared, {packed_.tiles.data(), bytes});
    synchronize(job_.stream);
  }

 private:
  std::byte* scratch(std::size_t number, std::size_t bytes) {
    packed_.scratch[number].resize(bytes, device::cuda, job_.stream);
    return packed_.scratch[number].data();
  }

  /// One block holds the lists' arrays, the sums, the totals and the ranges, so that one copy goes
  /// each way.
  length_survey survey() {
    length_survey found{
        .ranges = std::vector<word_range>(divide_up(job_.count, cuda::records_per_range))};
    const std::size_t sums_at = lists_.size() * sizeof(csr_arrays);
    const std::size_t totals_at = sums_at + sizeof(cuda::survey_sums);
    const std::size_t ranges_at = totals_at + lists_.size() * sizeof(cuda::list_totals);
    std::vector<std::byte> mirror(ranges_at + found.ranges.size() * sizeof(word_range));
    std::copy_n(reinterpret_cast<const std::byte*>(lists_.data()), sums_at, mirror.data());
    std::byte* block = scratch(0, mirror.size());
    job_.lists = reinterpret_cast<const csr_arrays*>(block);
    upload_bytes(block, mirror.data(), ranges_at, job_.stream);
    if (job_.count == 0) return found;

    keys_ = reinterpret_cast<std::uint32_t*>(scratch(1, job_.count * sizeof *keys_));
    cuda::launch_survey(job_, reinterpret_cast<cuda::survey_sums*>(block + sums_at),
                        reinterpret_cast<cuda::list_totals*>(block + totals_at),
                        reinterpret_cast<word_range*>(block + ranges_at), keys_);
    copy_and_wait(mirror.data(), block, mirror.size(), job_.stream);
    cuda::survey_sums sums{};
    std::memcpy(&sums, &mirror[sums_at], sizeof sums);
    if (sums.first_fault_inverted != 0) fail_record(~sums.first_fault_inverted);
    for (std::size_t k = 0; k < lists_.size(); ++k) {
      cuda::list_totals totals{};
      std::memcpy(&totals, &mirror[totals_at + k * sizeof totals], sizeof totals);
      packed_.lists[k].values = totals.values;
      packed_.lists[k].longest = totals.longest;
    }
    std::memcpy(found.ranges.data(), &mirror[ranges_at], mirror.size() - ranges_at);
    found.spreads.assign(std::begin(sums.spreads), std::end(sums.spreads));
    found.words = sums.words;
    found.unsorted_words = sums.unsorted_words;
    return found;
  }

  [[noreturn]] void fail_record(std::size_t index) const {
    for (std::size_t k = 0; k < lists_.size(); ++k) {
      csr_arrays list = lists_[k];
      const std::size_t size = leaf_type::of(list.offset_type).size;
      std::byte pair[2 * sizeof(std::int64_t)];
      copy_and_wait(pair, list.offsets + index * size, 2 * size, job_.stream);
      list.offsets = pair;
      const offset_pair run = list.bounds(0);
      if (!list.holds(run)) fail_offsets(packed_.lists[k], list, index, run);
      if (!list_fits(run.length(), list.item_size)) fail_list_too_long(packed_.lists[k], index);
    }
    fail("the offsets of record {} changed while it was being packed", index);
  }

  packed_state& packed_;
  const std::vector<csr_arrays>& lists_;
  const pack_options& options_;
  cuda::pack_job job_;
  std::uint32_t* keys_ = nullptr;
};

}  // namespace

void pack_on_gpu(packed_state& packed, const std::vector<csr_arrays>& lists,
                 const field_array& fields, const pack_options& options) {
  forget_cuda_error();
  gpu_packer(packed, lists, fields, options).run();
}

}  // namespace interlane::detail
