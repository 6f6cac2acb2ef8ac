#include <algorithm>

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

/// Structs that are aligned for their leaves, but not for the vectors that their size would allow.
template <class T>
void expect_any_alignment() {
  constexpr std::size_t count = 1000;
  constexpr std::size_t bytes = (count + 1) * sizeof(T);
  unsigned char* memory = nullptr;
  ASSERT_EQ(cudaMallocManaged(&memory, bytes), cudaSuccess);
  std::memset(memory, 0, bytes);
  const device_view structs(reinterpret_cast<T*>(memory + alignof(T)), count);
  update(structs, flip_in_copy<T>{65536});
  std::vector<unsigned char> expected(bytes);
  std::fill_n(expected.begin() + alignof(T), count * sizeof(T), 1);
  EXPECT_EQ(std::vector(memory, memory + bytes), expected);
  cudaFree(memory);
}

TEST_F(structs_on_gpu, at_any_address_that_suits_their_leaves) {
  expect_any_alignment<pair2>();
  expect_any_alignment<mixed>();
}

TEST_F(structs_on_gpu, of_words_and_opaque_leaves) {
  check_structs<pair2, aos, soa>(2'100'007);
  check_structs<abc, aos>(1'100'003);
  check_structs<mixed, aos, aosoa<32>>(0);
  check_structs<opaque, aos, soa, aosoa<32>>(0);
}

}  // namespace
}  // namespace interlane::test
