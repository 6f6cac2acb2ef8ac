#include "algorithm/struct_cases.cuh"

namespace interlane::test {
namespace {

struct three_bytes {
  char bytes[3];
};

struct opaque {
  float3 position;
  float4 colour;
  three_bytes tag;
  BENCH_EACH(BENCH_LEAF(float3, p.position); BENCH_LEAF(float4, p.colour);
             BENCH_LEAF(three_bytes, p.tag))
};
INTERLANE_RECORD(opaque, position, colour, tag);

BENCH_ARRAY_RECORD(pair2, float, 2);

TEST_F(structs_on_gpu, of_words_and_opaque_leaves) {
  check_structs<pair2, aos, soa>(2'100'007);
  check_structs<abc, aos>(1'100'003);
  check_structs<mixed, aos, aosoa<32>>(0);
  check_structs<opaque, aos, soa, aosoa<32>>(0);
}

}  // namespace
}  // namespace interlane::test
