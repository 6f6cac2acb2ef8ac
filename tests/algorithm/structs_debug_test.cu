#include "algorithm/as_cases.hpp"
#include "algorithm/struct_cases.cuh"

namespace interlane::test {
namespace {

struct changes_both_ways {
  view<abc, soa> records;

  __device__ void operator()(std::size_t i, abc& p) const {
    p.f[0] = 1;
    records[i].f[0] = 2;
  }
};

TEST_F(structs_on_gpu, unoptimised_and_with_assertions) {
  check_structs<xyzrgb, aos, soa>(0);
  check_structs<mixed, aos>(0);
}

TEST_F(structs_on_gpu, narrow_storage_with_assertions) {
  device_vector<stored_grain, soa> grains(numbered_grains(100));
  update(as<wide_grain>(grains), grain_step());
  std::vector<stored_grain> found(100);
  convert(grains, found);
  EXPECT_TRUE(found == stepped_grains(100));
  generate(as<wide_grain>(grains), grain_maker());
  convert(grains, found);
  EXPECT_TRUE(found == made_grains(100));
}

// A failed assertion ends all use of the GPU, so this test comes last.
TEST_F(structs_on_gpu, a_leaf_changed_both_ways_stops_the_kernel) {
  device_vector<abc, soa> all(1);
  update(all, changes_both_ways{all.view()});
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorAssert);
}

}  // namespace
}  // namespace interlane::test
