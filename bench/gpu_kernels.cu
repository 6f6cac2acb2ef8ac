#include <cuda_runtime.h>

#include "cuda_support.hpp"
#include "gpu_kernels.hpp"

namespace interlane::bench {
namespace {

constexpr unsigned block_threads = 256;

unsigned blocks_for(std::size_t items) {
  return static_cast<unsigned>((items + block_threads - 1) / block_threads);
}

__device__ std::size_t item_index() {
  return std::size_t{blockIdx.x} * block_threads + threadIdx.x;
}

/// Like the library's kernels, it may start while the one before it still runs.
__global__ void copy_words(uint4* to, const uint4* from, std::size_t words) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  if (const std::size_t i = item_index(); i < words) to[i] = from[i];
}

/// A member of a packed struct is read and written in the widest pieces that are always aligned.
template <class Record, std::size_t Leaf, fixed_layout Layout>
struct member {
  static constexpr std::size_t size = Record::size_of(Leaf);
  static constexpr std::size_t mixed = size | Record::size | Record::offset_of(Leaf);
  static constexpr std::size_t piece = Layout == fixed_layout::aos ? mixed & -mixed : size;
  bits_of<piece> pieces[size / piece];
};

template <class Record, fixed_layout From, fixed_layout To, std::size_t... Leaves>
__device__ void copy_record(const fixed_arrays<Record, From>& from,
                            const fixed_arrays<Record, To>& to, std::size_t i,
                            std::index_sequence<Leaves...>) {
  const std::size_t lane = i % suite_width;
  std::byte record[Record::size];
  const auto read = [&](auto value, const std::byte* at, std::size_t offset) {
    value = *reinterpret_cast<const decltype(value)*>(at);
    memcpy(record + offset, &value, sizeof value);
  };
  const auto write = [&](auto value, std::byte* at, std::size_t offset) {
    memcpy(&value, record + offset, sizeof value);
    *reinterpret_cast<decltype(value)*>(at) = value;
  };
  (read(member<Record, Leaves, From>{}, from.template at<Leaves>(i - lane, lane),
        std::integral_constant<std::size_t, Record::offset_of(Leaves)>::value),
   ...);
  (write(member<Record, Leaves, To>{}, to.template at<Leaves>(i - lane, lane),
         std::integral_constant<std::size_t, Record::offset_of(Leaves)>::value),
   ...);
}

template <class Record, fixed_layout From, fixed_layout To>
__global__ void copy_records(fixed_arrays<Record, From> from, fixed_arrays<Record, To> to,
                             std::size_t count) {
  if (item_index() < count)
    copy_record(from, to, item_index(), std::make_index_sequence<Record::leaves>());
}

struct launcher_maker {
  const dynamic_view& from;
  const dynamic_view& to;
  cuda_stream stream;

  template <class Record, class From, class To>
  action operator()(Record, From, To) const {
    const fixed_arrays<Record, From::value> source(from);
    const fixed_arrays<Record, To::value> target(to);
    return [source, target, count = from.size(), on = stream] {
      copy_records<<<blocks_for(count), block_threads, 0, on>>>(source, target, count);
    };
  }
};

__global__ void fill(std::byte* data, std::size_t bytes) {
  const std::size_t first = item_index() * 8;
  std::uint64_t bits = (first + 1) * 0x9E3779B97F4A7C15;
  for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 29) * 0xD6E8FEB86659FD93;
  bits ^= bits >> 32;
  for (std::size_t i = first; i < first + 8 && i < bytes; ++i, bits >>= 8)
    data[i] = static_cast<std::byte>(bits);
}

/// A thread for each byte, since there may be only a few large records.
__global__ void compare(compared_bytes bytes, std::size_t total, int* differs) {
  if (item_index() >= total) return;
  const std::size_t value = item_index() / bytes.size;
  const std::size_t record = value / bytes.repeats;
  const std::size_t inside = value % bytes.repeats * bytes.step + item_index() % bytes.size;
  if (bytes.a.at(record, bytes.size)[inside] != bytes.b.at(record, bytes.size)[inside])
    *differs = 1;
}

}  // namespace

action thread_per_record(const dynamic_view& from, const dynamic_view& to, cuda_stream stream) {
  return if_in_suite(from, to, launcher_maker{from, to, stream});
}

std::vector<action> gpu_copies(std::byte* to, const std::byte* from, std::size_t bytes,
                               cuda_stream stream) {
  cudaFuncAttributes code{};
  check_cuda(cudaFuncGetAttributes(&code, copy_words), "load a kernel");
  const action by_kernel = [=, is_early = code.ptxVersion >= 90] {
    cudaLaunchAttribute early{};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const std::size_t words = bytes / sizeof(uint4);
    const cudaLaunchConfig_t launch{blocks_for(words + 1), block_threads, 0, stream, &early,
                                    is_early ? 1U : 0U};
    check_cuda(cudaLaunchKernelEx(&launch, copy_words, reinterpret_cast<uint4*>(to),
                                  reinterpret_cast<const uint4*>(from), words),
               "copy on the GPU");
  };
  return {[=] {
            check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream),
                       "copy on the GPU");
          },
          by_kernel};
}

void fill_randomly_on_gpu(std::byte* data, std::size_t bytes, cuda_stream stream) {
  fill<<<blocks_for(bytes / 8 + 1), block_threads, 0, stream>>>(data, bytes);
  check_cuda(cudaGetLastError(), "fill a buffer");
}

void check_equal_on_gpu(const dynamic_view& a, const dynamic_view& b, const std::string& contender,
                        cuda_stream stream) {
  static const auto flag = allocate_pinned(sizeof(int));
  int* differs = reinterpret_cast<int*>(flag.get());
  *differs = 0;
  for (const compared_bytes& bytes : bytes_to_compare(a, b)) {
    const std::size_t total = a.size() * bytes.repeats * bytes.size;
    compare<<<blocks_for(total), block_threads, 0, stream>>>(bytes, total, differs);
  }
  check_cuda(cudaGetLastError(), "compare two buffers");
  synchronize(stream);
  if (*differs) report_wrong(a, b, contender);
}

}  // namespace interlane::bench
