// A sum for each record, packed and back to back; packing; and the kernels whose bank conflicts
// are counted.

#include <cmath>
#include <cstdio>
#include <cstring>

#include "cuda_support.hpp"
#include "device/cuda_runtime.hpp"
#include "gpu_kernels.hpp"
#include "interlane/ragged/for_each_cuda.cuh"
#include "interlane/ragged/reduce_cuda.cuh"
#include "interlane/ragged/stage.cuh"
#include "ragged/row_set.hpp"
#include "ragged/table.hpp"

namespace interlane::bench {

using detail::items_of;

constexpr unsigned sum_threads = 256;

template <class First, class Second>
struct back_to_back {
  const std::int64_t* offsets;
  const First* first;
  const Second* second;
  std::size_t count;
};

__device__ std::size_t global_thread() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

template <class First, class Second>
__global__ void thread_a_record(back_to_back<First, Second> rows, Second* sums) {
  const std::size_t i = global_thread();
  if (i >= rows.count) return;
  Second sum = 0;
  for (std::int64_t j = rows.offsets[i], end = rows.offsets[i + 1]; j < end; ++j)
    sum += rows.first[j] + rows.second[j];
  sums[i] = sum;
}

template <class First, class Second>
__global__ void warp_a_record(back_to_back<First, Second> rows, Second* sums) {
  const std::size_t i = global_thread() / 32;
  if (i >= rows.count) return;
  Second sum = 0;
  for (std::int64_t j = rows.offsets[i] + threadIdx.x % 32, end = rows.offsets[i + 1]; j < end;
       j += 32)
    sum += rows.first[j] + rows.second[j];
  for (unsigned step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  if (threadIdx.x % 32 == 0) sums[i] = sum;
}

/// If it may stop early, the loop has only one row's loads in flight. No item is `wanted`.
template <class Sum, bool Stops = false>
struct sum_both_lists {
  template <class Row>
  __device__ void operator()(const Row& row) const {
    Sum sum = 0;
    for (unsigned j = 0; j < row.second.size(); ++j) {
      sum += row.first[j] + row.second[j];
      if (Stops && static_cast<int>(row.first[j]) == wanted) break;
    }
    sums[row.index()] = sum;
  }

  Sum* sums;
  int wanted = -1000;
};

template <class Row, class Function>
__global__ void plain_slot_loop(packed_view<Row> rows, Function function) {
  if (global_thread() < rows.size()) function(rows.slot(global_thread()));
}

struct add_both_lists {
  template <class Row>
  __host__ __device__ auto operator()(const Row& row, std::size_t j) const {
    return row.first[j] + row.second[j];
  }
};

template <class Item>
struct one_list {
  std::span<const Item> items;
};
INTERLANE_TEMPLATE_RECORD((class Item), one_list<Item>, items);

constexpr unsigned staging_threads = 64;
constexpr std::size_t staging_bytes = staging_threads * (80 * 8 + 4);

template <class Item>
__global__ void staged_packed(packed_view<one_list<Item>> rows, std::uint64_t* sums) {
  alignas(16) __shared__ std::byte buffer[staging_bytes];
  for (std::size_t t = global_thread(); t < rows.size(); t += gridDim.x * staging_threads) {
    const auto staged = stage(rows, t - threadIdx.x, buffer);
    if (!staged.in_shared_memory(t)) __trap();
    const auto row = staged.slot(t);
    std::uint64_t sum = 0;
    for (const Item item : row.items) sum += item;
    __syncthreads();
    sums[row.index()] = sum;
  }
}

template <class Item>
__global__ void staged_back_to_back(back_to_back<Item, Item> rows, std::uint64_t* sums) {
  __shared__ Item buffer[staging_bytes / sizeof(Item)];
  for (std::size_t i = global_thread(); i < rows.count; i += gridDim.x * staging_threads) {
    const std::int64_t first = rows.offsets[i - threadIdx.x];
    const std::int64_t end = rows.offsets[i - threadIdx.x + staging_threads];
    for (std::int64_t j = first + threadIdx.x; j < end; j += staging_threads)
      buffer[j - first] = rows.first[j];
    __syncthreads();
    std::uint64_t sum = 0;
    for (std::int64_t j = rows.offsets[i]; j < rows.offsets[i + 1]; ++j) sum += buffer[j - first];
    __syncthreads();
    sums[i] = sum;
  }
}

namespace {

dynamic_vector copied_to(device where, const dynamic_vector& array) {
  dynamic_vector copy(array.schema(), "aos", array.size(), where);
  convert(array, copy);
  synchronize(nullptr);
  return copy;
}

row_set uploaded(const row_set& set) {
  table rows{"", copied_to(device::cuda, *set.rows.records)};
  for (const list_field& list : set.rows.lists) {
    rows.lists.push_back(
        {list.name, copied_to(device::cuda, list.offsets), copied_to(device::cuda, list.values)});
  }
  return {std::move(rows), set.generated};
}

/// Runs `work`, and compares what it leaves in `sums` with `term(j)` summed over each record.
template <class Sum, class Term>
void check_sums(const action& work, dynamic_vector& sums, const list_field& list,
                const Term& term) {
  check_cuda(cudaMemset(sums.data(), 0xFF, sums.size() * sizeof(Sum)), "clear the sums");
  work();
  check_cuda(cudaGetLastError(), "launch a kernel");
  const dynamic_vector found = copied_to(device::cpu, sums);
  const auto* offsets = items_of<std::size_t>(list.offsets);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    Sum sum = 0;
    for (std::size_t j = offsets[i]; j < offsets[i + 1]; ++j) sum += term(j);
    const Sum theirs = items_of<Sum>(found)[i];
    if (std::is_integral_v<Sum> ? theirs == sum
                                : std::fabs(theirs - sum) <= 1e-9 * (1 + std::fabs(sum)))
      continue;
    throw error("a kernel has the wrong sum for record " + std::to_string(i));
  }
}

template <class First, class Second>
void time_sums_and_packing(const row_set& set) {
  using row = two_lists<First, Second>;
  const row_set there = uploaded(set);
  const csr_view source = there.view();
  dynamic_packed packed = pack(source);
  const std::size_t count = packed.size();
  const back_to_back<First, Second> plain{items_of<std::int64_t>(there.first().offsets),
                                          items_of<First>(there.first().values),
                                          items_of<Second>(there.second().values), count};
  const packed_view<row> view = packed.view<row>();
  dynamic_vector sums = detail::make_array(detail::type_of_leaf<Second>(), count, device::cuda);
  auto* out = items_of<Second>(sums);
  const auto blocks = static_cast<unsigned>(detail::divide_up<std::size_t>(count, sum_threads));
  std::vector<action> actions = {
      [&] { thread_a_record<<<blocks, sum_threads>>>(plain, out); },
      [&] { warp_a_record<<<32 * blocks, sum_threads>>>(plain, out); },
      [&] { plain_slot_loop<<<blocks, sum_threads>>>(view, sum_both_lists<Second>{out}); },
      [&] { for_each(interlane::on_gpu, view, sum_both_lists<Second>{out}); },
      [&] { reduce_each_on_gpu<&row::second>(view, out, 0, add_both_lists()); },
      [&] { plain_slot_loop<<<blocks, sum_threads>>>(view, sum_both_lists<Second, true>{out}); },
      [&] { for_each(interlane::on_gpu, view, sum_both_lists<Second, true>{out}); }};
  const auto* first = items_of<First>(set.first().values);
  const auto* second = items_of<Second>(set.second().values);
  for (const action& work : actions)
    check_sums<Second>(work, sums, set.first(),
                       [=](std::size_t j) { return first[j] + second[j]; });

  const std::size_t bytes = set.bytes();
  const auto from = detail::allocate_cuda(bytes, 1);
  const auto to = detail::allocate_cuda(bytes, 1);
  fill_randomly_on_gpu(from.get(), bytes, nullptr);
  dynamic_packed again;
  actions.emplace_back([&] { again.assign(source); });
  actions.emplace_back([&] { pack(source); });
  const auto seconds = beside_fastest(gpu_copies(to.get(), from.get(), bytes, nullptr), actions,
                                      busy_gpu_stopwatch(nullptr));
  check_packed(again, set.rows);

  // A copy reads and writes its bytes. A sum only reads, and only its items count.
  const double copy = *seconds[0];
  const double bandwidth = 2 * static_cast<double>(bytes) / copy;
  const auto share = [&](int i) {
    return static_cast<double>(set.item_bytes()) / *seconds[1 + i] / bandwidth;
  };
  std::printf("%8zu%7.3f%7.0f%8.2f%7.2f%11.2f%10.2f%13.2f%12.2f%10.2f%7.2f%12.2f\n",
              packed.sort_window(), whole_size_ratio(packed, set), bandwidth / 1e9, share(0),
              share(1), share(2), share(3), share(4), share(5), share(6), copy / *seconds[8],
              copy / *seconds[9]);
}

template <class Item>
void launch_staged(const row_set& set) {
  const std::size_t count = set.rows.size();
  list_field list =
      detail::make_list("items", detail::type_of_leaf<Item>(), count, set.first().values.size());
  convert(set.first().offsets, list.offsets);
  fill_randomly(list.values.data(), list.values.size() * sizeof(Item));
  dynamic_vector sums = detail::make_array(leaf_type::of(scalar::u64), count, device::cuda);
  auto* out = items_of<std::uint64_t>(sums);
  const auto run = [&](const char* name, const std::function<void(unsigned)>& launch) {
    for (const auto blocks : {static_cast<unsigned>(count / staging_threads), 1U}) {
      check_sums<std::uint64_t>([&] { launch(blocks); }, sums, list,
                                [&](std::size_t j) { return items_of<Item>(list.values)[j]; });
    }
    std::printf("kernel: %zu-byte items, %s\n", sizeof(Item), name);
  };

  const csr_view source{.lists = {{"items", list.offsets.view(), list.values.view()}}};
  for (const std::size_t window : {std::size_t{1}, sort_all}) {
    const dynamic_packed packed = pack(source, {.sort_window = window}).to(device::cuda);
    run(window == 1 ? "packed" : "packed and sorted", [&](unsigned blocks) {
      staged_packed<<<blocks, staging_threads>>>(packed.view<one_list<Item>>(), out);
    });
  }
  const dynamic_vector offsets = copied_to(device::cuda, list.offsets);
  const dynamic_vector items = copied_to(device::cuda, list.values);
  const back_to_back<Item, Item> plain{items_of<std::int64_t>(offsets), items_of<Item>(items),
                                       nullptr, count};
  run("back to back",
      [&](unsigned blocks) { staged_back_to_back<<<blocks, staging_threads>>>(plain, out); });
}

}  // namespace

void bench_on_gpu(const row_set* set) {
  if (!set) {
    std::printf("%8s%7s%7s%8s%7s%11s%10s%13s%12s%10s%7s%12s\n", "window", "size", "copy", "thread",
                "warp", "slot loop", "for_each", "reduce_each", "with break", "for_each", "pack",
                "new memory");
  } else if (set->generated) {
    time_sums_and_packing<char, std::uint32_t>(*set);
  } else {
    time_sums_and_packing<std::uint32_t, double>(*set);
  }
}

void launch_for_conflicts() {
  const row_set set = generated_rows(lengths::even, 1 << 16);
  launch_staged<std::uint8_t>(set);
  launch_staged<std::uint16_t>(set);
  launch_staged<std::uint32_t>(set);
  launch_staged<std::uint64_t>(set);
}

}  // namespace interlane::bench
