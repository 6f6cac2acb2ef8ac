#pragma once

// Each function runs through the library and in a kernel with a thread a record, which for `aos`
// takes a plain pointer. The two must leave the same values.

#include <cuda_runtime.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/transform_reduce.h>

#include <cmath>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "interlane/advise/timing.hpp"
#include "interlane/algorithm/structs_cuda.cuh"
#include "interlane/container/device_vector.hpp"
#include "records.hpp"

namespace interlane::bench::structs {

/// Adds one to the leaves from `First` up to `End`, `Step` apart.
template <int First, int End, int Step = 1>
struct bump {
  __host__ __device__ static constexpr bool takes(int n) {
    return n >= First && n < End && (n - First) % Step == 0;
  }
  template <class Leaf>
  __device__ Leaf operator()(Leaf value) const {
    return static_cast<Leaf>(value + 1);
  }
};

struct churn {
  __host__ __device__ static constexpr bool takes(int n) { return n == 0; }
  template <class Leaf>
  __device__ Leaf operator()(Leaf value) const {
    auto x = static_cast<float>(value);
    for (int i = 0; i < 64; ++i) x = __sinf(x) * 50 + 60;
    return static_cast<Leaf>(x);
  }
};

template <class T, class Op>
struct apply {
  template <class Record>
  __device__ void operator()(Record&& p) const {
    T::each(p, Op());
  }
};

struct leaf_sum {
  int leaves;
  float sum = 0;

  __device__ bool takes(int n) const { return n < leaves; }
  template <class Leaf>
  __device__ Leaf operator()(Leaf value) {
    sum += static_cast<float>(value);
    return value;
  }
};

template <class T>
struct sum_of_leaves {
  __device__ float operator()(T p) const {
    leaf_sum total{1 << 20};
    T::each(p, total);
    return total.sum;
  }
};

/// Looks at the first leaf, and changes the second in one record of a thousand.
template <class T>
struct rare_write {
  template <class Record>
  __device__ void operator()(Record&& p) const {
    T copy = p;
    leaf_sum first{1};
    T::each(copy, first);
    if (first.sum == 7) T::each(p, bump<1, 2>());
  }
};

struct noise {
  unsigned state;

  __device__ static constexpr bool takes(int) { return true; }
  template <class Leaf>
  __device__ Leaf operator()(Leaf) {
    state = state * 1664525 + 1013904223;
    return static_cast<Leaf>(state >> 22);
  }
};

// The copy has a cost for the next three functions.

/// Writes all leaves but the first without reading them. They get new values in each call, since
/// update would otherwise store nothing.
template <class T>
struct overwrite {
  template <class Record>
  __device__ void operator()(Record&& p) const {
    const float step = p.f[0] += 1;
    unrolled<std::extent_v<decltype(T::f)> - 1>(
        [&](int k) { p.f[k + 1] = step + static_cast<float>(k); });
  }
};

struct bump_by_index {
  template <class Record>
  __device__ void operator()(Record&& p) const {
    p.f[gridDim.y] += 1;  // That is 1, which the compiler does not know.
  }
};

struct bump_in_a_call {
  template <class Record>
  __device__ __noinline__ void operator()(Record&& p) const {
    p.f[1] += 1;
  }
};

template <class T>
struct make {
  __device__ T operator()(std::size_t i) const {
    T made{};
    T::each(made, noise{static_cast<unsigned>(i) * 2654435761U});
    return made;
  }
};

template <class T>
struct bumped {
  __device__ T operator()(T p) const {
    T::each(p, bump<0, 1 << 20>());
    return p;
  }
};

template <class Body>
__global__ void thread_a_record(std::size_t count, Body body) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}

template <class Records, class Function>
struct update_body {
  Records v;
  __device__ void operator()(std::size_t i) const { Function()(v[i]); }
};

template <class Records, class T>
struct generate_body {
  Records v;
  __device__ void operator()(std::size_t i) const { v[i] = make<T>()(i); }
};

template <class From, class To, class Function>
struct transform_body {
  From from;
  To to;
  __device__ void operator()(std::size_t i) const { to[i] = Function()(from[i]); }
};

template <class Records, class T>
struct sum_at {
  Records v;
  __device__ double operator()(std::size_t i) const { return sum_of_leaves<T>()(v[i]); }
};

template <class Records, class T>
struct checksum_body {
  Records v;
  unsigned long long* sum;
  __device__ void operator()(std::size_t i) const {
    const auto value = static_cast<unsigned long long>(sum_of_leaves<T>()(v[i]));
    atomicAdd(sum + i % 1024, value * (2 * i + 1));
  }
};

/// Prints a line for each function: its time, its speed over the hand-written kernel's, and both
/// as the bytes that must move in a second over a copy's.
template <class T, class Layout>
class subject {
 public:
  subject(const char* record, const char* layout, std::size_t count)
      : name_(std::string(record) + '\t' + layout + '\t' + std::to_string(count)),
        count_(count),
        ours_(count),
        theirs_(count),
        source_(count),
        copied_(count * sizeof(T) / 256 * 256),
        spare_(2 * copied_) {
    by_hand(generate_body<records, T>{raw(source_)});
  }

  template <class Function>
  void updates(const char* name, std::size_t record_bytes) {
    compare(
        name, record_bytes, [&] { update(ours_, Function()); },
        [&] { by_hand(update_body<records, Function>{raw(theirs_)}); });
  }

  void makes() {
    constexpr std::size_t moved =
        std::is_same_v<Layout, aos> ? sizeof(T) : detail::leaves_of<T>.bytes;
    compare(
        "generate", moved, [&] { generate(ours_, make<T>()); },
        [&] { by_hand(generate_body<records, T>{raw(theirs_)}); });
    compare(
        "transform", 2 * moved, [&] { transform(source_, ours_, bumped<T>()); },
        [&] { by_hand(transform_body<records, records, bumped<T>>{raw(source_), raw(theirs_)}); });
    double sum = 0;
    double thrust_sum = 0;
    const auto library = [&] {
      sum = transform_reduce(source_, 0.0, std::plus<>(), sum_of_leaves<T>());
    };
    const auto with_thrust = [&] {
      thrust_sum =
          thrust::transform_reduce(thrust::device, thrust::counting_iterator<std::size_t>(0),
                                   thrust::counting_iterator<std::size_t>(count_),
                                   sum_at<records, T>{raw(source_)}, 0.0, thrust::plus<double>());
    };
    compare("reduce", moved, library, with_thrust);
    if (std::abs(sum - thrust_sum) > 1e-9 * sum)
      throw std::runtime_error(name_ + ": the sums differ");
  }

 private:
  static auto raw(device_vector<T, Layout>& all) {
    if constexpr (std::is_same_v<Layout, aos>) {
      return all.view().as_span().data();
    } else {
      return view<T, Layout>(all.view());
    }
  }
  using records = decltype(raw(std::declval<device_vector<T, Layout>&>()));

  template <class Body>
  void by_hand(const Body& body) const {
    thread_a_record<<<static_cast<unsigned>((count_ + 255) / 256), 256>>>(count_, body);
  }

  thrust::device_vector<unsigned long long> checksums(device_vector<T, Layout>& all) const {
    thrust::device_vector<unsigned long long> sums(1024);
    by_hand(checksum_body<records, T>{raw(all), sums.data().get()});
    return sums;
  }

  void compare(const char* name, std::size_t record_bytes, const std::function<void()>& library,
               const std::function<void()>& hand) {
    convert(source_, ours_);
    convert(source_, theirs_);
    library();
    hand();
    if (checksums(ours_) != checksums(theirs_))
      throw std::runtime_error(name_ + ": " + name + " gives other values");
    unsigned char* spare = spare_.data().get();
    const auto copy = [&] {
      cudaMemcpyAsync(spare + copied_, spare, copied_, cudaMemcpyDeviceToDevice);
    };
    const std::vector<timing> times =
        time_in_turns({{library}, {hand}, {copy}},
                      {.clock = gpu_stopwatch(), .rounds = 3, .warms_caches = false});
    const double us = times[0].median_us;
    const double limit_us = times[2].median_us * static_cast<double>(count_ * record_bytes) /
                            static_cast<double>(2 * copied_);
    std::printf("%s\t%s\t%.1f\t%.2f\t%.2f\t%.2f\n", name_.c_str(), name, us,
                times[1].median_us / us, limit_us / us, limit_us / times[1].median_us);
  }

  std::string name_;
  std::size_t count_;
  device_vector<T, Layout> ours_;
  device_vector<T, Layout> theirs_;
  device_vector<T, Layout> source_;
  std::size_t copied_;
  thrust::device_vector<unsigned char> spare_;
};

/// The bytes of the leaves that `Op` takes.
template <class T, class Op>
std::size_t bytes_taken() {
  std::size_t bytes = 0;
  int n = 0;
  for (const leaf& value : schema_of<T>().leaves()) bytes += Op::takes(n++) ? value.type.size : 0;
  return bytes;
}

template <class T, class Layout>
void run_layout(const char* record, const char* layout) {
  constexpr int leaves = detail::leaves_of<T>.count;
  for (const std::size_t count : {(std::size_t{1} << 30) / sizeof(T) - 5, std::size_t{10'000}}) {
    subject<T, Layout> all(record, layout, count);
    const auto updates = [&]<class Op>(const char* name, Op) {
      all.template updates<apply<T, Op>>(name, 2 * bytes_taken<T, Op>());
    };
    updates("all", bump<0, leaves>());
    if constexpr (!std::is_same_v<Layout, columns>) {
      updates("first", bump<0, 1>());
      updates("last", bump<leaves - 1, leaves>());
      if constexpr (leaves > 3) updates("three", bump<0, leaves, (leaves + 2) / 3>());
      if constexpr (leaves > 3) updates("half", bump<0, leaves / 2>());
      if constexpr (leaves > 3) updates("most", bump<1, leaves>());
      updates("arithmetic", churn());
      all.template updates<rare_write<T>>("rare", bytes_taken<T, bump<0, 1>>());
    }
    if constexpr (std::is_same_v<T, splat> && !std::is_same_v<Layout, columns>) {
      all.template updates<bump_by_index>("indexed", 2 * sizeof(float));
      all.template updates<bump_in_a_call>("not inlined", 2 * sizeof(float));
      all.template updates<overwrite<T>>("overwrite", sizeof(T));
    }
    all.makes();
  }
}

template <class T>
void run_record(const char* name) {
  run_layout<T, aos>(name, "aos");
  run_layout<T, soa>(name, "soa");
  run_layout<T, aosoa<32>>(name, "aosoa");
  run_layout<T, columns>(name, "columns");
}

}  // namespace interlane::bench::structs
