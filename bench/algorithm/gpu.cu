// Times sort_by_key, erase_if and convert_in_place on 1 GiB. Each call starts on an idle GPU, so
// the host's share counts. Our calls borrow their own scratch memory; the baselines are given
// theirs.

#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <exception>

#include "algorithm/subjects.hpp"
#include "cuda_support.hpp"
#include "interlane/cuda.hpp"

namespace interlane::bench {
namespace {

using word = std::uint32_t;

constexpr unsigned block_threads = 256;

unsigned blocks_for(std::size_t count) {
  return static_cast<unsigned>(round_up(count, block_threads) / block_threads);
}

__device__ std::size_t thread_index() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__global__ void find_difference(const std::byte* a, const std::byte* b, std::size_t bytes,
                                bool* differs) {
  const std::size_t i = thread_index();
  if (i < bytes && a[i] != b[i]) *differs = true;
}

__global__ void count_up(word* indices, std::size_t count) {
  const std::size_t i = thread_index();
  if (i < count) indices[i] = static_cast<word>(i);
}

__global__ void gather_column(const word* from, const word* indices, word* to, std::size_t count) {
  const std::size_t i = thread_index();
  if (i < count) to[i] = from[indices[i]];
}

void copy_on_gpu(std::byte* to, const std::byte* from, std::size_t bytes) {
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault), "copy");
}

std::shared_ptr<std::byte> allocate_on_gpu(std::size_t bytes) {
  void* block = nullptr;
  check_cuda(cudaMalloc(&block, bytes), "allocate GPU memory");
  return {static_cast<std::byte*>(block), cudaFree};
}

void require_same_on_gpu(const std::byte* a, const std::byte* b, std::size_t bytes,
                         const char* contender) {
  static const auto flag = allocate_pinned(1);
  auto* differs = reinterpret_cast<bool*>(flag.get());
  *differs = false;
  find_difference<<<blocks_for(bytes), block_threads>>>(a, b, bytes, differs);
  check_cuda(cudaDeviceSynchronize(), "compare results");
  if (*differs) throw error(std::string(contender) + " gave a wrong result");
}

double idle_gpu_stopwatch(const action& work, std::size_t repeats) {
  static const stopwatch clock = gpu_stopwatch();
  synchronize(nullptr);
  return clock(work, repeats);
}

/// Hands Thrust or CUB the same block again.
struct kept_allocator {
  using value_type = char;

  char* allocate(std::ptrdiff_t bytes) {
    if (bytes > size) memory = allocate_on_gpu(size = bytes);
    return reinterpret_cast<char*>(memory.get());
  }
  void deallocate(char* /*block*/, std::size_t /*bytes*/) {}

  std::shared_ptr<std::byte> memory;
  std::ptrdiff_t size = 0;
};

struct is_less {
  __device__ bool operator()(word a, word b) const { return a < b; }
};

/// The keys are random 32-bit integers.
template <std::size_t Count>
void time_sort(const workspace& space, const char* name) {
  using record = floats<Count>;
  const schema& fields = schema_of<record>();
  const std::size_t count = space.bytes / sizeof(record) | 1;
  const std::size_t bytes = count * sizeof(record);
  const auto pitch = round_up(count, 64);
  const auto numbers = allocate_on_gpu(4 * pitch * sizeof(word));
  auto* keys = reinterpret_cast<word*>(numbers.get());
  const auto expected = allocate_on_gpu(bytes);
  kept_allocator scratch;
  const auto timer_for = [&](const layout& rule) {
    const action restore = [&space, &fields, &numbers, count, rule] {
      convert(space.view(space.original, fields, "aos", count),
              space.view(space.work, fields, rule, count));
      copy_on_gpu(numbers.get(), space.original, count * sizeof(word));
    };
    return restoring(restore, idle_gpu_stopwatch);
  };
  const auto check = [&](std::byte* result, const layout& rule, const char* contender) {
    std::byte* structs = result == space.work ? space.other : space.work;
    convert(space.view(result, fields, rule, count), space.view(structs, fields, "aos", count));
    require_same_on_gpu(structs, expected.get(), bytes, contender);
  };

  const action on_structs = [&] {
    const auto policy = thrust::cuda::par_nosync(scratch);
    auto* structs = reinterpret_cast<record*>(space.work);
    // In CUDA 13.0, Thrust's radix sort does not compile for splats. A comparator picks its merge
    // sort.
    if constexpr (sizeof(record) <= 128) {
      thrust::stable_sort_by_key(policy, keys, keys + count, structs);
    } else {
      thrust::stable_sort_by_key(policy, keys, keys + count, structs, is_less());
    }
  };
  const double thrust_seconds = *median_seconds({on_structs}, timer_for("aos"))[0];
  copy_on_gpu(expected.get(), space.work, bytes);

  // It leaves the result in a second buffer, and is not charged for copying that back.
  const dynamic_view from = space.view(space.work, fields, "soa", count);
  const dynamic_view to = space.view(space.other, fields, "soa", count);
  const action on_columns = [&] {
    cub::DoubleBuffer<word> digits(keys, keys + pitch);
    cub::DoubleBuffer<word> indices(keys + 2 * pitch, keys + 3 * pitch);
    count_up<<<blocks_for(count), block_threads>>>(indices.Current(), count);
    std::size_t needed = 0;
    const auto sort = [&](void* memory) {
      check_cuda(cub::DeviceRadixSort::SortPairs(memory, needed, digits, indices,
                                                 static_cast<word>(count)),
                 "sort");
    };
    sort(nullptr);
    sort(scratch.allocate(static_cast<std::ptrdiff_t>(needed)));
    for (std::size_t leaf = 0; leaf < Count; ++leaf) {
      gather_column<<<blocks_for(count), block_threads>>>(
          static_cast<word*>(from.address(leaf, 0)), indices.Current(),
          static_cast<word*>(to.address(leaf, 0)), count);
    }
  };
  const double cub_seconds = *median_seconds({on_columns}, timer_for("soa"))[0];
  check(space.other, "soa", "CUB and a gather per column");
  std::printf("%-10s %8.2f %13.2f", name, thrust_seconds * 1e3, cub_seconds * 1e3);

  for (const layout rule : timed_layouts) {
    const dynamic_view records = space.view(space.work, fields, rule, count);
    const action ours = [&] { sort_by_key(std::span(keys, count), records); };
    std::printf(" %8.2f", *median_seconds({ours}, timer_for(rule))[0] * 1e3);
    check(space.work, rule, "sort_by_key");
  }
  std::printf("\n");
}

struct is_negative {
  template <class Record>
  __host__ __device__ bool operator()(const Record& r) const {
    return std::bit_cast<std::int32_t>(float{r.f[0]}) < 0;
  }
};

/// erase_if must read every record and write half, so it moves three quarters of a copy's bytes.
template <std::size_t Count, class... Layouts>
void time_erase(const workspace& space, const std::byte* on_host, const char* name) {
  using record = floats<Count>;
  const std::size_t count = space.bytes / sizeof(record) | 1;
  const auto* structs = reinterpret_cast<const record*>(on_host);
  dynamic_vector kept = make_buffer(count * sizeof(record));
  auto* first_kept = reinterpret_cast<record*>(kept.data());
  const std::span expected(
      first_kept, std::remove_copy_if(structs, structs + count, first_kept, is_negative()));
  copy_on_gpu(space.work, kept.data(), expected.size_bytes());
  const double moved =
      static_cast<double>(count + expected.size()) / static_cast<double>(2 * count);

  const auto time_layout = [&]<class Layout>(Layout) {
    device_vector<record, Layout> records;
    const action restore = [&] {
      records.resize(count, uninitialized);
      convert(space.view(space.original, schema_of<record>(), "aos", count), records);
    };
    const action copy = [&] { copy_on_gpu(space.other, space.original, count * sizeof(record)); };
    const action ours = [&] { erase_if(records, is_negative()); };
    const auto seconds = median_seconds({copy, ours}, restoring(restore, idle_gpu_stopwatch));
    convert(records, space.view(space.other, schema_of<record>(), "aos", expected.size()));
    require_same_on_gpu(space.other, space.work, expected.size_bytes(), "erase_if");
    std::printf(" %8.2f", moved * *seconds[0] / *seconds[1]);
  };
  std::printf("%-10s", name);
  (time_layout(Layouts()), ...);
  std::printf("\n");
}

void run_on_gpu() {
  constexpr std::size_t bytes = std::size_t{1} << 30;
  const std::size_t room = with_margin(bytes);
  const std::shared_ptr<std::byte> buffers[] = {allocate_on_gpu(room), allocate_on_gpu(room),
                                                allocate_on_gpu(room)};
  dynamic_vector on_host = make_buffer(room);
  fill_randomly(on_host.data(), room);
  copy_on_gpu(buffers[0].get(), on_host.data(), room);
  synchronize(nullptr);
  const workspace space{bytes,
                        device::cuda,
                        buffers[0].get(),
                        buffers[1].get(),
                        buffers[2].get(),
                        copy_on_gpu,
                        [&](std::size_t size, const char* contender) {
                          require_same_on_gpu(buffers[1].get(), buffers[2].get(), size, contender);
                        },
                        restoring([] {}, idle_gpu_stopwatch)};

  std::printf("%s, 1 GiB\n\nsort_by_key, in ms\n%-10s %8s %13s %8s %8s %8s\n", gpu_name().c_str(),
              "record", "Thrust", "CUB + gathers", "aos", "soa", "aosoa");
  time_sort<7>(space, "particle");
  time_sort<62>(space, "splat");
  std::printf("\nerase_if of half, as a share of a plain copy's bandwidth\n%-10s %8s %8s %8s\n",
              "record", "aos", "soa", "aosoa");
  time_erase<7, aos, soa, aosoa<>>(space, on_host.data(), "particle");
  time_erase<62, aos, soa, aosoa<>>(space, on_host.data(), "splat");
  time_in_place(space);
}

}  // namespace
}  // namespace interlane::bench

int main() try {
  interlane::bench::run_on_gpu();
  return 0;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
