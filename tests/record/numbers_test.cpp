#include "interlane/record/numbers.hpp"

#include <cmath>
#include <limits>
#include <type_traits>
#include <vector>

#include "interlane/record/record.hpp"
#include "interlane/record/schema_of.hpp"
#include "interlane/view/view.hpp"
#include "record/number_cases.hpp"

namespace interlane::test {
namespace {

static_assert(std::is_trivial_v<f16> && sizeof(f16) == 2 && alignof(f16) == 2);
static_assert(std::is_trivial_v<bf16> && sizeof(bf16) == 2 && alignof(bf16) == 2);
static_assert(f16(1).bits == 0x3C00 && bf16(-2.0).bits == 0xC000 && f16(bf16(0.5F)) == 0.5F);

TEST(Numbers, EveryConversionRoundsOnceAndClamps) {
  expect_every_conversion([]<class To, class From>(To, const std::vector<From>& inputs) {
    std::vector<converted_number<To>> results(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      results[i] = convert_and_check<To, From>(inputs[i]);
    return results;
  });
}

TEST(Numbers, NarrowFloatsComputeAsFloats) {
  f16 a = 1.5;
  const bf16 b = 2;
  static_assert(std::is_same_v<decltype(a * b), float>);
  a += b;
  a *= 2;
  a -= 0.25;
  a /= f16(0.5F);
  EXPECT_EQ(a, 13.5F);
  EXPECT_LT(-a, b);
  EXPECT_EQ(std::sqrt(f16(9)), 3.0F);
  EXPECT_EQ(f16(0.0F), f16(-0.0F));
}

TEST(Numbers, NarrowFloatsHaveLimits) {
  using half = std::numeric_limits<f16>;
  using brain = std::numeric_limits<bf16>;
  EXPECT_EQ(half::max(), 65504.0F);
  EXPECT_EQ(half::lowest(), -65504.0F);
  EXPECT_EQ(half::min(), 0x1p-14F);
  EXPECT_EQ(half::epsilon(), 0x1p-10F);
  EXPECT_EQ(brain::max(), 0x1.FEp127F);
  EXPECT_EQ(brain::min(), std::numeric_limits<float>::min());
  EXPECT_EQ(brain::epsilon(), 0x1p-7F);
  EXPECT_TRUE(std::isinf(half::infinity()) && std::isinf(brain::infinity()));
  EXPECT_TRUE(std::isnan(half::quiet_NaN()) && std::isnan(brain::signaling_NaN()));
}

struct narrow_pair {
  f16 a[2];
  bf16 b;
};
INTERLANE_RECORD(narrow_pair, a, b);

TEST(Numbers, NarrowFloatsAreLeaves) {
  EXPECT_EQ(schema_of<narrow_pair>(), schema("a:f16[2], b:bf16"));
}

#pragma pack(push, 1)
struct packed_half {
  char tag;
  f16 value;
};
#pragma pack(pop)
INTERLANE_RECORD(packed_half, tag, value);

TEST(Numbers, APackedNarrowFloatComputesThroughAProxy) {
  packed_half both[2] = {};
  const view records(both, 2);
  records[0].value = 1.5;
  records[1].value = records[0].value;
  records[1].value *= records[0].value;
  const f16 copy = records[1].value;
  EXPECT_EQ(copy + records[0].value * 2, 5.25F);
}

}  // namespace
}  // namespace interlane::test
