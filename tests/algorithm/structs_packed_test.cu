#include "algorithm/struct_cases.cuh"

namespace interlane::test {
namespace {

TEST_F(structs_on_gpu, packed_and_padded) {
  check_structs<xyzrgb, aos, soa>(1'100'003);
  check_structs<lidar, aos, columns>(0);
  check_structs<padded, aos, groups<group<&padded::alive, &padded::kind, &padded::weight>>>(0);
}

}  // namespace
}  // namespace interlane::test
