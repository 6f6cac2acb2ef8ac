#include "algorithm/struct_cases.cuh"

namespace interlane::test {
namespace {

/// It has padding, and a size that gets a gap in shared memory.
struct wide_padded {
  std::uint8_t kind;
  double values[10];
  std::uint16_t flags;
  BENCH_EACH(BENCH_LEAF(std::uint8_t, p.kind); BENCH_ARRAY(double, p.values, 10);
             BENCH_LEAF(std::uint16_t, p.flags))
};
INTERLANE_RECORD(wide_padded, kind, values, flags);

TEST_F(structs_on_gpu, wide_and_up_to_a_kilobyte) {
  check_structs<words37, aos>(530'001);
  check_structs<packed73, aos>(530'001);
  // Only these kernels, since each takes the compiler a while.
  for (const unsigned share : {60000, 65536}) {
    struct_case<wide_padded, aos>(1, 350'001).check_update(share);
    struct_case<kilobyte, aos>(1, 100).check_update(share);
    struct_case<kilobyte, aos>(1, 33'001).check_update(share);
  }
}

/// In `columns`, two of its groups are wide, and of one size.
struct two_wide {
  float a[17];
  std::uint16_t small[3];
  float b[17];
  BENCH_EACH(BENCH_ARRAY(float, p.a, 17); BENCH_ARRAY(std::uint16_t, p.small, 3);
             BENCH_ARRAY(float, p.b, 17))
};
INTERLANE_RECORD(two_wide, a, small, b);

TEST_F(structs_on_gpu, with_wide_columns) {
  struct_case<two_wide, columns>(1, 250'001).check_made();
  struct_case<words37, columns>(3, 230'001).check_update(60000);
}

BENCH_ARRAY_RECORD(words17, float, 17);

void expect_wide_structs_side_by_side() {
  constexpr std::size_t count = 500'009;
  device_vector<words17, aos> a(count);
  device_vector<words17, aos> b(count);
  device_vector<abc, aos> small(count);
  generate(zip(a, b), [] __device__(std::size_t i) {
    std::pair<words17, words17> made;
    for (std::size_t k = 0; k < 17; ++k)
      made.second.f[k] = -(made.first.f[k] = static_cast<float>(i + k + 1));
    return made;
  });
  update(zip(a, b, small), [] __device__(words17 & p, words17 & q, abc & s) {
    const words17 old = p;
    p = q;
    q = old;
    s.f[1] = old.f[16];
  });
  const auto count_right = [] __device__(std::size_t i, const words17& p, const words17& q,
                                         const abc& s) {
    bool right = s.f[1] == q.f[16];
    for (std::size_t k = 0; k < 17; ++k)
      right &= q.f[k] == static_cast<float>(i + k + 1) && p.f[k] == -q.f[k];
    return right;
  };
  EXPECT_EQ(transform_reduce(zip(a, b, small), std::size_t{0}, std::plus<>(), count_right), count);
}

TEST_F(structs_on_gpu, wide_in_a_zip) { expect_wide_structs_side_by_side(); }

}  // namespace
}  // namespace interlane::test
