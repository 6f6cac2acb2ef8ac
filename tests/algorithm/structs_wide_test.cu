#include "algorithm/struct_cases.cuh"

namespace interlane::test {
namespace {

struct __attribute__((packed)) wide_packed {
  std::uint8_t kind;
  float values[18];
  BENCH_EACH(BENCH_LEAF(std::uint8_t, p.kind); BENCH_ARRAY(float, p.values, 18))
};
INTERLANE_RECORD(wide_packed, kind, values);

TEST_F(structs_on_gpu, wide_and_up_to_a_kilobyte) {
  check_structs<words37, aos>(530'001);
  check_structs<wide_packed, aos>(530'001);
  // One kernel, since each takes the compiler a while.
  struct_case<kilobyte, aos>(1, 100).check_update(60000);
}

}  // namespace
}  // namespace interlane::test
