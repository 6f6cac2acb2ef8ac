#pragma once

// Runs the algorithms on structs over one record in one layout, beside plain kernels.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <random>
#include <vector>

#include "interlane/algorithm/structs_cuda.cuh"
#include "interlane/container/device_vector.hpp"
#include "structs/records.hpp"

namespace interlane::test {

using namespace bench::structs;  // NOLINT(google-build-using-namespace)

class structs_on_gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
  }
};

__host__ __device__ inline unsigned mix(std::size_t i, int n) {
  const unsigned x = (static_cast<unsigned>(i) * 1031 + static_cast<unsigned>(n)) * 2654435761U;
  return (x ^ x >> 15) * 2246822519U >> 16;
}

/// Takes about `share` of 65,536 leaves, or else the others, and flips a bit in each of its bytes.
struct flip_some {
  std::size_t i;
  unsigned share;
  bool others;

  __device__ bool takes(int n) const { return (mix(i, n) < share) != others; }
  template <class Leaf>
  __device__ Leaf operator()(Leaf value) const {
    unsigned char bytes[sizeof(Leaf)];
    memcpy(bytes, &value, sizeof value);
#pragma unroll
    for (unsigned char& byte : bytes) byte ^= 1;
    memcpy(static_cast<void*>(&value), bytes, sizeof value);
    return value;
  }
};

/// Changes some leaves in the copy, and the others by another path. A store of one that it left
/// alone in the copy would undo that.
template <class T, class Layout>
struct flip_both_ways {
  view<T, Layout> records;
  unsigned share;

  __device__ void operator()(std::size_t i, T& p) const {
    T::each(p, flip_some{i, share, false});
    T::each(records[i], flip_some{i, share, true});
  }
};

template <class T>
struct flip_in_copy {
  unsigned share;

  __device__ void operator()(std::size_t i, T& p) const { T::each(p, flip_some{i, share, false}); }
};

/// Uses only leaf `Leaf`, which is so little of a record that a thread takes several.
template <class T, int Leaf>
struct flip_one_leaf {
  struct only : flip_some {
    __device__ bool takes(int n) const { return n == Leaf && flip_some::takes(n); }
  };
  unsigned share;

  __device__ void operator()(std::size_t i, T& p) const { T::each(p, only{{i, share, false}}); }
};

template <class T>
struct flipped {
  __device__ T operator()(T p) const {
    T::each(p, flip_some{0, 0, true});
    return p;
  }
};

template <class T>
struct flipped_at {
  const T* structs;

  __device__ T operator()(std::size_t i) const { return flipped<T>()(structs[i]); }
};

struct first_bytes {
  unsigned sum = 0;

  __device__ static bool takes(int /*n*/) { return true; }
  template <class Leaf>
  __device__ Leaf operator()(Leaf value) {
    sum += *reinterpret_cast<const unsigned char*>(&value);
    return value;
  }
};

template <class T>
struct weighed_bytes {
  __device__ std::size_t operator()(std::size_t i, T p) const {
    first_bytes all;
    T::each(p, all);
    return all.sum * (i % 7 + 1);
  }
};

/// Which leaves of which records should differ from the original.
struct expected_flips {
  std::size_t first;
  std::size_t count;
  unsigned share;
  int only_leaf;  ///< Or -1.
};

/// A thread takes one byte of an array of structs. `leaf_at` has its leaf, or -1 for padding.
template <class T>
__global__ void count_wrong_bytes(const unsigned char* original, const unsigned char* result,
                                  std::size_t size, const int* leaf_at, expected_flips expected,
                                  unsigned* wrong) {
  const std::size_t at = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const int n = leaf_at[at % sizeof(T)];
  if (at >= size || n < 0) return;
  const std::size_t i = at / sizeof(T) - expected.first;
  const bool flips = i < expected.count && (expected.only_leaf < 0 || n == expected.only_leaf) &&
                     mix(i, n) < expected.share;
  if (result[at] != (original[at] ^ flips)) atomicAdd(wrong, 1U);
}

template <class T, class Layout>
class struct_case {
 public:
  /// The records stand between others, from `first` on. In `aos` that may misalign them.
  struct_case(std::size_t first, std::size_t count)
      : first_(first),
        count_(count),
        original_((first + count + 3) * sizeof(T)),
        all_(first + count + 3) {
    std::mt19937_64 random(count);
    for (std::size_t at = 0; at < original_.size(); at += 8) {
      const std::uint64_t bits = random();
      std::memcpy(&original_[at], &bits, std::min<std::size_t>(8, original_.size() - at));
    }
    source_.assign(host_view(original_));
  }

  void check_update(unsigned share) {
    update(reset(), flip_in_copy<T>{share});
    expect_flipped(share);
  }

  template <int Leaf>
  void check_one_leaf() {
    constexpr unsigned share = 50000;
    update(reset(), flip_one_leaf<T, Leaf>{share});
    expect_flipped(share, Leaf);
  }

  void check_made() {
    const auto structs = source_.view().slice(first_, count_);
    generate(reset(), flipped_at<T>{structs.as_span().data()});
    expect_flipped(every);
    transform(reset(), records(), flipped<T>());
    expect_flipped(every);
  }

  void check() {
    for (const unsigned share : {0U, 300U, 20000U, 65400U, every}) {
      if (count_ > 100'000 && (share == 0 || share == 300)) continue;
      SCOPED_TRACE(share);
      check_update(share);
      update(reset(), flip_both_ways<T, Layout>{records(), share});
      expect_flipped(every);
    }
    check_made();

    std::size_t sum = 5;
    for (const leaf& value : schema_of<T>().leaves()) {
      for (std::size_t i = 0; i < count_; ++i)
        sum += original_[(first_ + i) * sizeof(T) + value.offset] * (i % 7 + 1);
    }
    EXPECT_EQ(transform_reduce(reset(), std::size_t{5}, std::plus<>(), weighed_bytes<T>()), sum);
  }

 private:
  static constexpr unsigned every = 65536;

  view<T, aos> host_view(std::vector<unsigned char>& bytes) const {
    return {bytes.data(), bytes.size() / sizeof(T)};
  }
  device_view<T, Layout> records() { return all_.view().slice(first_, count_); }

  device_view<T, Layout> reset() {
    convert(source_, all_);
    return records();
  }

  static const unsigned char* bytes_of(const device_vector<T, aos>& structs) {
    return reinterpret_cast<const unsigned char*>(structs.view().as_span().data());
  }

  void expect_flipped(unsigned share, int only_leaf = -1) {
    struct tally {
      unsigned wrong;
      int leaf_at[sizeof(T)];
    } on_host{};
    std::ranges::fill(on_host.leaf_at, -1);
    int n = 0;
    for (const leaf& value : schema_of<T>().leaves())
      std::fill_n(on_host.leaf_at + value.offset, value.type.size, n++);
    tally* on_gpu = nullptr;
    ASSERT_EQ(cudaMalloc(&on_gpu, sizeof(tally)), cudaSuccess);
    cudaMemcpy(on_gpu, &on_host, sizeof(tally), cudaMemcpyDefault);
    const device_vector<T, aos> result(all_);
    count_wrong_bytes<T><<<static_cast<unsigned>(original_.size() / 256 + 1), 256>>>(
        bytes_of(source_), bytes_of(result), original_.size(), on_gpu->leaf_at,
        {first_, count_, share, only_leaf}, &on_gpu->wrong);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    EXPECT_EQ(cudaMemcpy(&on_host, on_gpu, sizeof(tally), cudaMemcpyDefault), cudaSuccess);
    EXPECT_EQ(on_host.wrong, 0U);
    cudaFree(on_gpu);
  }

  std::size_t first_;
  std::size_t count_;
  std::vector<unsigned char> original_;
  device_vector<T, aos> source_;
  device_vector<T, Layout> all_;
};

/// `large` is a count for which a launch takes its large form, or 0.
template <class T, class... Layouts>
void check_structs(std::size_t large) {
  const auto check = [large]<class Layout>(Layout) {
    SCOPED_TRACE(schema_of<T>().text() + " in " + (layout_of<T, Layout>().text()));
    for (const auto& [first, count] :
         std::vector<std::pair<std::size_t, std::size_t>>{{0, 0},
                                                          {0, 1},
                                                          {2, 31},
                                                          {0, 64},
                                                          {1, 700},
                                                          {32, 257},
                                                          {3, 333},
                                                          {1, large},
                                                          {16, large}}) {
      SCOPED_TRACE(testing::Message() << count << " from " << first);
      struct_case<T, Layout>(first, count).check();
    }
  };
  (check(Layouts()), ...);
}

}  // namespace interlane::test
