// Changes the values in a chunk (convert/staging.hpp). Its columns start on cache lines, and those
// with the same change follow each other, so one launch takes them all as a plain array, together
// with the unused bytes between them. A thread changes 16 bytes.

#include "convert/cuda/backend.hpp"
#include "device/cuda_runtime.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cuda {
namespace {

constexpr unsigned change_threads = 256;

/// `size` is that of each number: 2, 4, 8 or 16 bytes.
__global__ void __launch_bounds__(change_threads)
    reverse_numbers(uint4* quads, std::size_t count, unsigned size) {
  const std::size_t i = std::size_t{blockIdx.x} * change_threads + threadIdx.x;
  if (i >= count) return;
  const uint4 old = quads[i];
  const auto turn = [&](unsigned word) {
    return __byte_perm(word, 0, size == 2 ? 0x2301 : 0x0123);
  };
  const uint4 words{turn(old.x), turn(old.y), turn(old.z), turn(old.w)};
  quads[i] = size == 16  ? uint4{words.w, words.z, words.y, words.x}
             : size == 8 ? uint4{words.y, words.x, words.w, words.z}
                         : words;
}

}  // namespace

void change_on_gpu(const staging& steps, const records& chunk, std::size_t count,
                   cuda_stream stream) {
  const std::vector<route>& columns = steps.columns;
  for (std::size_t first = 0, last = 0; first < columns.size(); first = ++last) {
    const value_change& change = columns[first].change;
    while (last + 1 < columns.size() && columns[last + 1].change == change) ++last;
    if (change.is_none()) continue;
    const auto quads = divide_up<std::size_t>(
        chunk.bases[last] + count * columns[last].size - chunk.bases[first], sizeof(uint4));
    const auto blocks = static_cast<unsigned>(divide_up<std::size_t>(quads, change_threads));
    forget_cuda_error();
    reverse_numbers<<<blocks, change_threads, 0, stream>>>(
        reinterpret_cast<uint4*>(chunk.bases[first]), quads,
        static_cast<unsigned>(change.swapped_size));
    check_cuda(cudaGetLastError(), "change the byte order");
  }
}

}  // namespace interlane::detail::cuda
