#include "algorithm/struct_cases.cuh"

namespace interlane::test {
namespace {

TEST_F(structs_on_gpu, packed_and_padded) {
  check_structs<xyzrgb, aos, soa>(1'100'003);
  check_structs<lidar, aos, columns>(0);
  check_structs<padded, aos, groups<group<&padded::alive, &padded::kind, &padded::weight>>>(0);
}

/// In `columns`, its rows take every kind of shared memory that a kernel has.
struct three_rows {
  float words[9];
  std::uint8_t bytes[37];
  float few[6];
  BENCH_EACH(BENCH_ARRAY(float, p.words, 9); BENCH_ARRAY(std::uint8_t, p.bytes, 37);
             BENCH_ARRAY(float, p.few, 6))
};
INTERLANE_RECORD(three_rows, words, bytes, few);

TEST_F(structs_on_gpu, with_rows_of_every_kind) {
  struct_case<three_rows, columns>(1, 700).check_update(50000);
}

}  // namespace
}  // namespace interlane::test
