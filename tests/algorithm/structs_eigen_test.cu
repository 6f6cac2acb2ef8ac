// Eigen's types in kernels. They have their own copy constructors, and their operators return
// expressions that refer to their operands.

#include "algorithm/struct_cases.cuh"

#if __has_include(<eigen3/Eigen/Core>)

#pragma nv_diag_suppress 20012  // Eigen 3.4 marks its defaulted functions, and nvcc warns.

#include <eigen3/Eigen/Core>

#include "interlane/algorithm/for_each_cuda.cuh"

namespace interlane::test {
namespace {

struct mote {
  Eigen::Vector3f pos;
  float mass;
};
INTERLANE_RECORD(mote, pos, mass);

struct stored_mote {
  f16 pos[3];
  bf16 mass;
};
INTERLANE_RECORD(stored_mote, pos, mass);

void expect_captured_vectors() {
  constexpr std::size_t count = 1000;
  const Eigen::Vector3f step(1, 2, 3);
  device_vector<mote, soa> motes(count);
  generate(motes, [step] __device__(std::size_t /*i*/) { return mote{step, 2}; });
  update(motes, [step] __host__ __device__(mote & m) { m.pos += step; });
  for_each(motes, [step] __device__(auto m) { m.pos += step; });
  parallel_for(on_gpu, 0, count,
               [step, all = motes.data()] __device__(std::size_t i) { all[i].pos += step; });
  EXPECT_EQ(motes.at(count - 1).pos, 4 * step);

  device_vector<stored_mote, aos> narrow(count);
  transform(motes, as<mote>(narrow), [] __device__(const mote& m) { return m; });
  const auto moved = [step] __device__(const mote& m) { return m.pos * m.mass + step; };
  const auto add = [] __device__(const Eigen::Vector3f& a, const Eigen::Vector3f& b) {
    return a + b;
  };
  const Eigen::Vector3f zero = Eigen::Vector3f::Zero();
  EXPECT_EQ(transform_reduce(motes, zero, add, moved), 9000 * step);
  EXPECT_EQ(transform_reduce(as<mote>(narrow), zero, add, moved), 9000 * step);

  Eigen::Vector3f* results = nullptr;
  ASSERT_EQ(cudaMallocManaged(&results, count * sizeof step), cudaSuccess);
  transform(motes, device_view(results, count), moved);
  EXPECT_EQ(results[count - 1], 9 * step);
  cudaFree(results);
}

TEST_F(structs_on_gpu, take_and_return_eigens_vectors) { expect_captured_vectors(); }

}  // namespace
}  // namespace interlane::test

#else

TEST(structs_with_eigen, take_and_return_eigens_vectors) {
  GTEST_SKIP() << "Eigen is not installed; on Debian it is libeigen3-dev";
}

#endif
