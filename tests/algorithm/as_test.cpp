// il::as on the CPU. Like structs_test.cpp, this is built with assertions and at -O2 without them.

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <atomic>
#include <cmath>
#include <functional>
#include <span>
#include <stdexcept>
#include <utility>

#include "algorithm/as_cases.hpp"
#include "interlane/advise/tune.hpp"

namespace interlane::test {
namespace {

constexpr std::size_t grain_count = 9001;

template <class Layout>
class as_in : public testing::Test {
 protected:
  std::vector<stored_grain> stored() const { return {grains.begin(), grains.end()}; }

  std::vector<stored_grain> start = numbered_grains(grain_count);
  vector<stored_grain, Layout> grains{start.begin(), start.end()};
};

#ifdef __OPTIMIZE__
using as_layouts = testing::Types<soa>;
#else
using as_layouts = testing::Types<aos, soa, aosoa<8>, columns>;
#endif
TYPED_TEST_SUITE(as_in, as_layouts);

TYPED_TEST(as_in, update_rounds_once_and_only_what_changed) {
  update(as<wide_grain>(this->grains), grain_step());
  EXPECT_TRUE(this->stored() == stepped_grains(grain_count));
}

TYPED_TEST(as_in, threads_keep_atomics_on_a_field_that_is_not_seen) {
  const auto all = this->grains.view();
  const auto step = [all](std::size_t i, wide_grain& g) {
    grain_step()(i, g);
    std::atomic_ref(all[(i + 4099) % grain_count].visits).fetch_add(1);
  };
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "the thread sanitizer reports the copy's load of a leaf that is never used";
#endif
  update(as<wide_grain>(all), step, {.threads = 3});
  std::vector<stored_grain> expected = stepped_grains(grain_count);
  for (stored_grain& one : expected) ++one.visits;
  EXPECT_TRUE(this->stored() == expected);
}

TYPED_TEST(as_in, generate_leaves_the_other_fields) {
  generate(as<wide_grain>(this->grains), grain_maker(), {.threads = 3});
  EXPECT_TRUE(this->stored() == made_grains(grain_count));
}

TYPED_TEST(as_in, transform_and_reduce_read_wide_values) {
  std::vector<f16> halves(grain_count);
  const auto sum = [](const wide_grain& g) { return g.pos.x + g.heat.now + g.time; };
  transform(as<wide_grain>(std::as_const(this->grains)), as<float>(halves), sum);
  double expected = 0;
  for (std::size_t i = 0; i < grain_count; ++i) {
    ASSERT_EQ(halves[i], static_cast<float>(i % 64 * 3));
    expected += halves[i];
  }
  EXPECT_NEAR(transform_reduce(as<wide_grain>(this->grains), 0.0, std::plus<>(), sum), expected,
              1e-6);
}

TEST(as, stands_in_a_zip_on_either_side) {
  std::vector<stored_grain> grains = numbered_grains(5);
  bf16 scales[5] = {1, 2, 3, 4, 5};
  std::vector<int> plain(5);
  update(zip(as<wide_grain>(std::span(grains)), as<const double>(scales), plain),
         [](wide_grain& g, auto& scale, int& out) {
           static_assert(std::is_same_v<decltype(scale), const double&>);
           g.pos.x *= static_cast<float>(scale);
           out = g.heat.steps;
         });
  EXPECT_EQ(grains[4].pos[0], 20.0F);
  EXPECT_EQ(plain[4], 4);

  transform(as<wide_grain>(view(grains.data(), 5)), zip(plain, as<double>(scales)),
            [](std::size_t i, const wide_grain& g) {
              return std::pair(static_cast<int>(i) + 1, g.pos.x + 1);
            });
  EXPECT_EQ(plain[4], 5);
  EXPECT_EQ(scales[4], 21.0F);
}

struct opaque_name {
  char text[6];
};

struct named_value {
  opaque_name name;
  bool on;
  double value[2][2];
};
INTERLANE_RECORD(named_value, name, on, value);

struct __attribute__((packed)) packed_value {
  std::uint8_t on;
  float value[2][2];
  opaque_name name;
};
INTERLANE_RECORD(packed_value, on, value, name);

TEST(as, takes_packed_records_with_opaque_leaves) {
  packed_value all[2] = {{}, {2, {{1, 2}, {3, 4}}, {"abcde"}}};
  update(as<named_value>(all), [](named_value& v) {
    if (v.on) v.value[1][0] += v.value[0][1], v.name.text[4] = v.name.text[0];
  });
  EXPECT_EQ(all[1].on, 2);
  EXPECT_EQ(float{all[1].value[1][0]}, 5);
  EXPECT_STREQ(all[1].name.text, "abcda");
}

TEST(as, a_double_is_rounded_once) {
  std::vector<f16> halves(1);
  generate(as<double>(halves), [] { return 1 + 0x1p-11 + 0x1p-40; });
  EXPECT_EQ(halves[0].bits, 0x3C01);
}

TEST(as, an_exception_leaves_the_record_as_it_was) {
  std::vector<f16> halves(3, 1);
  const auto fail = [](std::size_t i, float& x) {
    x = 2;
    if (i == 1) throw std::runtime_error("stop");
  };
  EXPECT_THROW(update(as<float>(halves), fail), std::runtime_error);
  EXPECT_EQ(halves, (std::vector<f16>{2, 1, 1}));
}

TEST(as_DeathTest, an_integer_that_does_not_fit_clamps_or_stops_a_debug_build) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  std::vector<std::int8_t> bytes(3, 1);
  const auto overflow = [](std::size_t i, float& x) { x = i == 0 ? 127.5F : i == 1 ? -1e9F : NAN; };
  EXPECT_DEBUG_DEATH(update(as<float>(bytes), overflow), "does not fit");
#ifdef NDEBUG
  EXPECT_EQ(bytes, (std::vector<std::int8_t>{127, -128, 0}));
#endif
}

TEST(as, a_column_that_is_not_seen_is_not_touched) {
#ifndef __OPTIMIZE__
  GTEST_SKIP() << "only an optimising compiler drops the loads";
#else
  std::vector<std::int8_t> steps(1000);
  std::vector<bf16> now(1000);
  void* closed = mmap(nullptr, 1000, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(closed, MAP_FAILED);
  const view<stored_heat, soa> heats({steps.data(), closed, now.data()}, 1000);
  generate(as<wide_heat>(heats), [] { return wide_heat{1, 2}; });
  update(as<wide_heat>(heats), [](wide_heat& h) { h.now += static_cast<float>(h.steps); });
  EXPECT_EQ(now.back(), 3.0F);
  munmap(closed, 1000);
#endif
}

#ifndef __OPTIMIZE__
TEST(as, tune_times_the_stored_records) {
  const std::vector<stored_heat> heats(100, {5, 0, 1});
  int seen = 0;
  const auto step = [&](wide_heat& h) { seen = h.steps; };
  EXPECT_EQ((tune<wide_heat, aos, soa>(as<wide_heat>(heats), step, {.rounds = 3}).layouts.size()),
            2U);
  EXPECT_EQ(seen, 5);
}
#endif

}  // namespace
}  // namespace interlane::test
