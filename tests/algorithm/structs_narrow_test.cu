#include "algorithm/struct_cases.cuh"

namespace interlane::test {
namespace {

TEST_F(structs_on_gpu, with_leaves_of_one_and_two_bytes) {
  check_structs<bytes4, aos, soa, aosoa<8>>(4'200'011);
  check_structs<halves7, aos, soa>(2'100'007);
  check_structs<bytes3, aos, aosoa<3>>(2'100'007);
}

struct __attribute__((packed)) packed5 {
  std::uint8_t kind;
  float value;
  BENCH_EACH(BENCH_LEAF(std::uint8_t, p.kind); BENCH_LEAF(float, p.value))
};
INTERLANE_RECORD(packed5, kind, value);

struct short_rows {
  std::uint16_t a[3];
  std::uint16_t number;
  std::uint16_t b[5];
  BENCH_EACH(BENCH_ARRAY(std::uint16_t, p.a, 3); BENCH_LEAF(std::uint16_t, p.number);
             BENCH_ARRAY(std::uint16_t, p.b, 5))
};
INTERLANE_RECORD(short_rows, a, number, b);

TEST_F(structs_on_gpu, short_and_not_of_whole_words) {
  check_structs<packed5, aos>(2'100'007);
  check_structs<halves3, aos>(1'100'003);
  check_structs<short_rows, columns>(2'100'007);
}

/// Its tiles of 8 are 72 bytes apart, so every second one misaligns a pair of doubles.
struct tagged {
  double value;
  std::uint8_t tag;
  BENCH_EACH(BENCH_LEAF(double, p.value); BENCH_LEAF(std::uint8_t, p.tag))
};
INTERLANE_RECORD(tagged, value, tag);

/// One number, but no array of numbers.
struct alignas(4) spaced {
  std::uint16_t value;
  BENCH_EACH(BENCH_LEAF(std::uint16_t, p.value))
};
INTERLANE_RECORD(spaced, value);

TEST_F(structs_on_gpu, several_to_a_thread) {
  constexpr std::size_t count = 4'200'011;
  struct_case<tagged, soa>(1, count).check_one_leaf<1>();
  struct_case<tagged, aosoa<32>>(3, count).check_one_leaf<0>();
  struct_case<tagged, aosoa<8>>(0, count).check_one_leaf<0>();
  struct_case<tagged, columns>(1, count).check_one_leaf<1>();
  struct_case<spaced, aos>(0, count).check_one_leaf<0>();
}

}  // namespace
}  // namespace interlane::test
