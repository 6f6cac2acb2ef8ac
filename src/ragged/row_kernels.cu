// The GPU's half of row_copier.hpp. The threads of the copy take consecutive words of the result,
// so they all have the same work however the lengths are spread.

#include <bit>
#include <cub/device/device_scan.cuh>

#include "algorithm/cuda/numbers.cuh"
#include "device/cuda_runtime.hpp"
#include "device/sharing.hpp"
#include "interlane/algorithm/warp_sums.cuh"
#include "interlane/base/arithmetic.hpp"
#include "ragged/row_copier.hpp"

namespace interlane::detail {
namespace {

constexpr unsigned row_threads = 256;
constexpr unsigned words_per_thread = 8;
constexpr unsigned block_words = row_threads * words_per_thread;

__device__ unsigned long long* atomic_word(std::uint64_t& word) {
  return reinterpret_cast<unsigned long long*>(&word);
}

__global__ void __launch_bounds__(row_threads)
    measure_rows_kernel(const csr_arrays list, const number_list indices, std::size_t most,
                        const list_rows rows, row_totals* totals) {
  unsigned long long items = 0;
  unsigned long long longest = 0;
  for (std::size_t i = std::size_t{blockIdx.x} * row_threads + threadIdx.x; i < rows.count;
       i += std::size_t{gridDim.x} * row_threads) {
    const offset_pair run =
        list.bounds(indices.data == nullptr ? i : cuda::read_number(indices, i));
    if (!list.holds(run)) totals->faults = 1;
    const std::size_t length = min(run.length(), most);
    rows.starts[i] = list.values + static_cast<std::size_t>(run.first) * list.item_size;
    rows.lengths[i] = static_cast<std::int64_t>(length);
    items += length;
    longest = max(longest, static_cast<unsigned long long>(run.length()));
  }
  items = warp_sum(items);
  longest = warp_most(longest);
  if (threadIdx.x % warp_lanes != 0) return;
  atomicAdd(atomic_word(totals->items), items);
  atomicMax(atomic_word(totals->longest), longest);
}

/// The first of the lists from `low` to `high` that ends after a word of the result.
__device__ std::size_t list_of_word(const list_rows& rows, std::size_t item_words, std::size_t word,
                                    std::size_t low, std::size_t high) {
  while (low < high) {
    const std::size_t middle = (low + high) / 2;
    if (rows.lengths[middle] * item_words <= word) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// Stores `read(word)` for this thread's words, with the reads first.
template <class Word, class Read>
__device__ void store_my_words(const row_target& to, const Read& read) {
  const std::size_t words = to.items * (to.item_size / sizeof(Word));
  const std::size_t first = std::size_t{blockIdx.x} * block_words + threadIdx.x;
  Word values[words_per_thread];
#pragma unroll
  for (unsigned turn = 0; turn < words_per_thread; ++turn) {
    if (const std::size_t word = first + turn * row_threads; word < words)
      values[turn] = read(word);
  }
#pragma unroll
  for (unsigned turn = 0; turn < words_per_thread; ++turn) {
    if (const std::size_t word = first + turn * row_threads; word < words)
      reinterpret_cast<Word*>(to.values)[word] = values[turn];
  }
}

template <class Word>
__global__ void __launch_bounds__(row_threads)
    join_rows_kernel(const list_rows rows, const row_target to) {
  __shared__ std::size_t outer_lists[2];
  const std::size_t item_words = to.item_size / sizeof(Word);
  if (threadIdx.x < 2) {
    const std::size_t word = (std::size_t{blockIdx.x} + threadIdx.x) * block_words;
    outer_lists[threadIdx.x] = list_of_word(rows, item_words, word, 0, rows.count - 1);
  }
  __syncthreads();
  std::size_t list = outer_lists[0];
  store_my_words<Word>(to, [&](std::size_t word) {
    list = list_of_word(rows, item_words, word, list, outer_lists[1]);
    const std::size_t before = list == 0 ? 0 : rows.lengths[list - 1] * item_words;
    return reinterpret_cast<const Word*>(rows.starts[list])[word - before];
  });
}

template <class Word>
__global__ void __launch_bounds__(row_threads)
    pad_rows_kernel(const list_rows rows, const row_target to) {
  const auto item_words = static_cast<unsigned>(to.item_size / sizeof(Word));
  const std::size_t row_words = to.width * item_words;
  // A thread divides once, and then steps from word to word.
  const std::size_t first = std::size_t{blockIdx.x} * block_words + threadIdx.x;
  const std::size_t list_step = row_threads / row_words;
  std::size_t list = first / row_words;
  std::size_t column = first - list * row_words;
  store_my_words<Word>(to, [&](std::size_t /*word*/) {
    const Word value =
        column < rows.lengths[list] * item_words
            ? reinterpret_cast<const Word*>(rows.starts[list])[column]
            : reinterpret_cast<const Word*>(to.fill)[item_words == 1 ? 0 : column % item_words];
    list += list_step;
    column += row_threads - list_step * row_words;
    if (column >= row_words) {
      column -= row_words;
      ++list;
    }
    return value;
  });
}

template <class Word>
void launch_row_copy(list_rows rows, row_target to, cuda_stream stream) {
  void* arguments[] = {&rows, &to};
  const auto blocks = divide_up<std::size_t>(to.items * (to.item_size / sizeof(Word)), block_words);
  check_cuda(cudaLaunchKernel(to.fill == nullptr ? join_rows_kernel<Word> : pad_rows_kernel<Word>,
                              static_cast<unsigned>(blocks), row_threads, arguments, 0, stream),
             "launch a copy of lists");
}

void sum_lengths(const list_rows& rows, cuda_stream stream) {
  std::size_t work_bytes = 0;
  const auto scan = [&](void* work) {
    check_cuda(cub::DeviceScan::InclusiveSum(work, work_bytes, rows.lengths, rows.lengths,
                                             rows.count, stream),
               "sum the lengths of lists");
  };
  forget_cuda_error();
  scan(nullptr);
  scan(borrow_gpu_memory(work_bytes, stream).get());
}

}  // namespace

row_totals measure_rows_on_gpu(const csr_arrays& list, const number_list& indices, std::size_t most,
                               const list_rows& rows, cuda_stream stream) {
  // Enough to fill the GPU, and few enough that their atomics cost nothing.
  constexpr std::size_t most_blocks = 1024;
  row_totals totals;
  const std::shared_ptr<std::byte> memory = borrow_gpu_memory(sizeof totals, stream);
  clear_on_gpu(memory.get(), sizeof totals, stream);
  const auto blocks = std::min(most_blocks, divide_up<std::size_t>(rows.count, row_threads));
  forget_cuda_error();
  measure_rows_kernel<<<static_cast<unsigned>(blocks), row_threads, 0, stream>>>(
      list, indices, most, rows, reinterpret_cast<row_totals*>(memory.get()));
  check_cuda(cudaGetLastError(), "launch a measurement of lists");
  copy_and_wait(&totals, memory.get(), sizeof totals, stream);
  return totals;
}

void copy_rows_on_gpu(const list_rows& rows, const std::byte* value_start, const row_target& to,
                      cuda_stream stream) {
  if (to.fill == nullptr) sum_lengths(rows, stream);
  switch (std::countr_zero(reinterpret_cast<std::uintptr_t>(value_start) | to.item_size)) {
    case 0: return launch_row_copy<std::uint8_t>(rows, to, stream);
    case 1: return launch_row_copy<std::uint16_t>(rows, to, stream);
    case 2: return launch_row_copy<std::uint32_t>(rows, to, stream);
    default: return launch_row_copy<std::uint64_t>(rows, to, stream);
  }
}

}  // namespace interlane::detail
