// Checks and sorts keys. Whatever their type, CUB sorts the same pairs, a key's 32 low digits and
// its index, over just the bits that the range needs. A wider range takes a second round:
//
//   keys --> (low digits, i) --sort--> (high digits of key i, i) --sort--> indices

#include <algorithm>
#include <bit>
#include <cub/device/device_radix_sort.cuh>
#include <span>
#include <string>

#include "algorithm/cuda/kernels.hpp"
#include "algorithm/cuda/numbers.cuh"
#include "convert/cuda/channel.hpp"
#include "device/cuda_runtime.hpp"
#include "device/sharing.hpp"
#include "interlane/algorithm/warp_sums.cuh"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cuda {
namespace {

constexpr unsigned number_threads = 256;
// Loads in flight, since a number is too few bytes to keep the memory busy.
constexpr unsigned numbers_per_thread = 8;
constexpr unsigned digit_bits = 32;

/// Calls `use(i, read(i))` for this thread's share of a list, with the reads first.
template <class Read, class Use>
__device__ void for_my_numbers(std::size_t count, const Read& read, const Use& use) {
  constexpr std::size_t block_numbers = number_threads * numbers_per_thread;
  for (std::size_t first = blockIdx.x * block_numbers + threadIdx.x; first < count;
       first += gridDim.x * block_numbers) {
    std::uint64_t values[numbers_per_thread];
#pragma unroll
    for (unsigned turn = 0; turn < numbers_per_thread; ++turn) {
      const std::size_t i = first + turn * number_threads;
      values[turn] = read(i < count ? i : first);
    }
#pragma unroll
    for (unsigned turn = 0; turn < numbers_per_thread; ++turn) {
      if (const std::size_t i = first + turn * number_threads; i < count) use(i, values[turn]);
    }
  }
}

/// All are maxima, so that they can start as zeros. The least code is therefore kept inverted.
struct range_totals {
  unsigned long long inverted_least;
  unsigned long long greatest;
  unsigned long long loses_bits;
};

/// Each block gives totals of its own.
__global__ void __launch_bounds__(number_threads)
    range_kernel(const number_list keys, range_totals* of_blocks) {
  __shared__ range_totals totals;
  if (threadIdx.x == 0) totals = {};
  __syncthreads();
  range_totals mine{};
  for_my_numbers(
      keys.count, [&](std::size_t i) { return read_number(keys, i); },
      [&](std::size_t, std::uint64_t bits) {
        const unsigned long long code = keys.code.encode(bits);
        mine.inverted_least = max(mine.inverted_least, ~code);
        mine.greatest = max(mine.greatest, code);
        mine.loses_bits |= keys.code.decode(code) != bits ? 1 : 0;
      });
  const auto raise = [](unsigned long long* total, unsigned long long value) {
    value = warp_most(value);
    if (threadIdx.x % warp_lanes == 0) atomicMax(total, value);
  };
  raise(&totals.inverted_least, mine.inverted_least);
  raise(&totals.greatest, mine.greatest);
  raise(&totals.loses_bits, mine.loses_bits);
  __syncthreads();
  if (threadIdx.x == 0) of_blocks[blockIdx.x] = totals;
}

/// `words` has a bit for each index.
__global__ void __launch_bounds__(number_threads)
    repeats_kernel(const number_list indices, std::uint64_t limit, unsigned* words,
                   unsigned* found) {
  bool is_faulty = false;
  for_my_numbers(
      indices.count, [&](std::size_t i) { return read_number(indices, i); },
      [&](std::size_t, std::uint64_t index) {
        const unsigned bit = 1U << index % 32;
        is_faulty |= index >= limit || (atomicOr(words + index / 32, bit) & bit) != 0;
      });
  if (__syncthreads_or(is_faulty ? 1 : 0) != 0 && threadIdx.x == 0) *found = 1;
}

__global__ void __launch_bounds__(number_threads)
    digits_kernel(const number_list keys, std::uint64_t least, bool high, std::uint32_t* digits,
                  std::uint32_t* indices) {
  for_my_numbers(
      keys.count, [&](std::size_t i) { return read_number(keys, high ? indices[i] : i); },
      [&](std::size_t i, std::uint64_t bits) {
        digits[i] =
            static_cast<std::uint32_t>((keys.code.encode(bits) - least) >> (high ? digit_bits : 0));
        if (!high) indices[i] = static_cast<std::uint32_t>(i);
      });
}

__global__ void __launch_bounds__(number_threads)
    decode_kernel(const number_list keys, const std::uint32_t* digits, std::uint64_t least) {
  for_my_numbers(
      keys.count, [&](std::size_t i) { return digits[i]; },
      [&](std::size_t i, std::uint64_t value) {
        write_number(keys, i, keys.code.decode(value + least));
      });
}

__global__ void __launch_bounds__(number_threads)
    offsets_kernel(const number_list offsets, const std::uint32_t* digits, std::size_t count,
                   std::uint64_t least) {
  const std::size_t bin = std::size_t{blockIdx.x} * number_threads + threadIdx.x;
  if (bin >= offsets.count) return;
  std::size_t below = 0;
  for (std::size_t end = count; below < end;) {
    const std::size_t middle = (below + end) / 2;
    if (digits[middle] + least < bin) {
      below = middle + 1;
    } else {
      end = middle;
    }
  }
  write_number(offsets, bin, below);
}

template <class... Parameters>
void start_on_numbers(void (*kernel)(Parameters...), std::size_t blocks, cuda_stream stream,
                      std::type_identity_t<Parameters>... values) {
  void* arguments[] = {static_cast<void*>(&values)...};
  check_cuda(
      cudaLaunchKernel(kernel, static_cast<unsigned>(blocks), number_threads, arguments, 0, stream),
      "launch a kernel on keys or indices");
}

std::size_t blocks_for(const number_list& numbers) {
  return divide_up<std::size_t>(numbers.count, number_threads * numbers_per_thread);
}

}  // namespace

key_range find_range(const number_list& keys, cuda_stream stream) {
  constexpr std::size_t most_blocks = 1024;  // Enough to fill the GPU.
  static_assert(most_blocks * sizeof(range_totals) <= pinned_answer::size);
  const pinned_answer answer;
  const std::span of_blocks(answer.as<range_totals>(), std::min(most_blocks, blocks_for(keys)));
  start_on_numbers(range_kernel, of_blocks.size(), stream, keys, of_blocks.data());
  synchronize(stream);
  key_range all;
  for (const range_totals& part : of_blocks)
    all.include({~part.inverted_least, part.greatest, part.loses_bits != 0});
  return all;
}

bool are_distinct_below(const number_list& indices, std::size_t limit, cuda_stream stream) {
  const std::size_t bytes = (limit / 32 + 1) * sizeof(unsigned);
  const std::shared_ptr<std::byte> memory = borrow_gpu_memory(bytes, stream);
  clear_on_gpu(memory.get(), bytes, stream);
  const pinned_answer answer;
  auto* found = answer.as<unsigned>();
  *found = 0;
  start_on_numbers(repeats_kernel, blocks_for(indices), stream, indices,
                   indices.unsigned_limit(limit), reinterpret_cast<unsigned*>(memory.get()), found);
  synchronize(stream);
  return *found == 0;
}

ordering sort_keys(const number_list& keys, const key_range& range, cuda_stream stream) {
  if (keys.count > UINT32_MAX) {
    throw argument_error("cannot sort " + std::to_string(keys.count) +
                         " records on the GPU: the most is 2^32 - 1");
  }
  const auto count = static_cast<std::uint32_t>(keys.count);
  const auto bits = static_cast<unsigned>(std::bit_width((range.greatest - range.least) | 1));
  cub::DoubleBuffer<std::uint32_t> digits;
  cub::DoubleBuffer<std::uint32_t> indices;
  std::size_t work_bytes = 0;
  const auto sort = [&](void* work, unsigned round_bits) {
    check_cuda(cub::DeviceRadixSort::SortPairs(work, work_bytes, digits, indices, count, 0,
                                               static_cast<int>(round_bits), stream),
               "sort keys");
  };
  forget_cuda_error();
  sort(nullptr, std::min(bits, digit_bits));
  // These kernels run after the records have moved, when a failure to load them would come too
  // late.
  load_kernel(decode_kernel);
  load_kernel(offsets_kernel);

  const auto pitch = round_up<std::size_t>(count, 256 / sizeof(std::uint32_t));
  std::shared_ptr<std::byte> memory =
      borrow_gpu_memory(4 * pitch * sizeof(std::uint32_t) + work_bytes, stream);
  auto* words = reinterpret_cast<std::uint32_t*>(memory.get());
  digits = {words, words + pitch};
  indices = {words + 2 * pitch, words + 3 * pitch};
  for (unsigned done = 0; done < bits; done += digit_bits) {
    start_on_numbers(digits_kernel, blocks_for(keys), stream, keys, range.least, done != 0,
                     digits.Current(), indices.Current());
    sort(words + 4 * pitch, std::min(bits - done, digit_bits));
  }
  return {{number_list::of(indices.Current(), count), std::move(memory)},
          bits <= digit_bits ? number_list::of(digits.Current(), count) : number_list()};
}

void decode_keys(const number_list& digits, std::uint64_t least, const number_list& keys,
                 cuda_stream stream) {
  start_on_numbers(decode_kernel, blocks_for(keys), stream, keys,
                   reinterpret_cast<const std::uint32_t*>(digits.data), least);
}

void find_bin_offsets(const number_list& digits, std::uint64_t least, const number_list& offsets,
                      cuda_stream stream) {
  start_on_numbers(offsets_kernel, divide_up<std::size_t>(offsets.count, number_threads), stream,
                   offsets, reinterpret_cast<const std::uint32_t*>(digits.data), digits.count,
                   least);
}

}  // namespace interlane::detail::cuda
