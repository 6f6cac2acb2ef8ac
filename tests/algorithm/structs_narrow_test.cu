#include "algorithm/struct_cases.cuh"

namespace interlane::test {
namespace {

BENCH_ARRAY_RECORD(bytes3, std::uint8_t, 3);

TEST_F(structs_on_gpu, with_leaves_of_one_and_two_bytes) {
  check_structs<bytes4, aos, soa, aosoa<8>>(4'200'011);
  check_structs<halves7, aos, soa>(4'200'011);
  check_structs<bytes3, aos, aosoa<3>>(0);
}

}  // namespace
}  // namespace interlane::test
