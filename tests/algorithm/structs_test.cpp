// The CPU's algorithms on structs. This is built twice: unoptimised with assertions, and at -O2,
// where update has other loops.

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>

#include "interlane/algorithm/threaded.hpp"
#include "support/errors.hpp"
#include "support/records.hpp"

namespace interlane::test {

struct foreign_vector {
  float x, y, z;
};

struct with_foreign {
  foreign_vector pos;
  bool seen;
  double weight;
};
INTERLANE_RECORD(with_foreign, pos, seen, weight);

struct kilobyte {
  std::int32_t id;
  std::int16_t samples[510];
};
INTERLANE_RECORD(kilobyte, id, samples);

namespace {

/// Enough for several stretches of update, and a multiple of no width.
constexpr std::size_t long_count = 21'001;
constexpr for_each_options on_three{.threads = 3};

/// Slices start inside a tile, and have records on both sides that must not change.
constexpr std::size_t margin = 5;

template <class Records>
auto inner_of(Records& records) {
  return records.view().slice(margin, records.size() - 2 * margin);
}

template <class T, class Layout>
std::vector<T> structs_of(const vector<T, Layout>& records) {
  return {records.begin(), records.end()};
}

std::vector<particle> numbered_particles(std::size_t count) {
  std::vector<particle> all(count);
  for (std::size_t i = 0; i < count; ++i) all[i] = numbered_particle(i);
  return all;
}

/// By turns it changes several leaves, one that keeps its bits, every third record, and none.
void step_particle(std::size_t i, particle& p) {
  const auto phase = static_cast<int>(i / 4500 % 4);
  p.pos.x += phase == 0 ? p.vel.z : 0;
  p.pos.y += phase <= 1 ? 1 : 0;
  p.mass += phase == 2 && i % 3 == 0 ? 1.0F : 0.0F;
}

template <class Layout>
class structs_in : public testing::Test {};

#ifdef __OPTIMIZE__
using struct_layouts = testing::Types<aos, soa, aosoa<8>>;
#else
using struct_layouts = layouts_for<&particle::pos, &particle::mass>;
#endif
TYPED_TEST_SUITE(structs_in, struct_layouts);

TYPED_TEST(structs_in, update_matches_a_plain_loop) {
  for (const std::size_t count : {std::size_t{0}, std::size_t{1}, std::size_t{9}, long_count}) {
    for (const unsigned threads : {1U, 3U}) {
      std::vector<particle> expected = numbered_particles(count + 2 * margin);
      vector<particle, TypeParam> records(expected.begin(), expected.end());
      update(inner_of(records), [](std::size_t i, particle& p) { step_particle(i, p); },
             {.threads = threads});
      for (std::size_t i = 0; i < count; ++i) step_particle(i, expected[margin + i]);
      EXPECT_TRUE(structs_of(records) == expected) << count << " on " << threads;
    }
  }
}

TYPED_TEST(structs_in, generate_and_transform_write_just_their_records) {
  for (const unsigned threads : {1U, 3U}) {
    vector<particle, TypeParam> records(1001 + 2 * margin);
    std::vector<particle> expected(records.size());
    std::ranges::copy(numbered_particles(1001), expected.begin() + margin);
    generate(inner_of(records), [](std::size_t i) { return numbered_particle(i); },
             {.threads = threads});
    EXPECT_TRUE(structs_of(records) == expected);

    vector<pair_record, aosoa<4>> pairs(1001);
    const auto pair_for = [](std::size_t i, const particle& p) {
      return pair_record{static_cast<int>(i), static_cast<int>(p.vel.y)};
    };
    transform(inner_of(std::as_const(records)), pairs, pair_for, {.threads = threads});
    for (int i = 0; i < 1001; ++i) ASSERT_EQ(pair_record(pairs[i]), (pair_record{i, 2 * i}));
  }
}

/// The order that the manual gives, for a sum.
float documented_sum(float total, const std::vector<float>& terms) {
  for (std::size_t first = 0; first < terms.size(); first += 1024) {
    std::vector<float> round(terms.begin() + static_cast<std::ptrdiff_t>(first), terms.end());
    round.resize(std::min<std::size_t>(round.size(), 1024));
    while (round.size() > 1) {
      std::vector<float> next;
      for (std::size_t i = 0; i < round.size(); i += 2)
        next.push_back(i + 1 < round.size() ? round[i] + round[i + 1] : round[i]);
      round = next;
    }
    total += round[0];
  }
  return total;
}

TYPED_TEST(structs_in, transform_reduce_has_one_order) {
  const auto term = [](const particle& p) { return 1 / p.pos.y; };
  for (const std::size_t count : {0U, 1U, 7U, 1024U, 1025U, 9001U}) {
    const std::vector<particle> all = numbered_particles(count + 2 * margin);
    const vector<particle, TypeParam> records(all.begin(), all.end());
    std::vector<float> terms(count);
    std::transform(all.begin() + margin, all.end() - margin, terms.begin(), term);
    for (const unsigned threads : {1U, 2U, 5U}) {
      EXPECT_EQ(
          transform_reduce(inner_of(records), 0.1F, std::plus<>(), term, {.threads = threads}),
          documented_sum(0.1F, terms));
    }
  }
}

TEST(structs, transform_reduce_keeps_the_order_of_any_type) {
  std::vector<int> digits(2500);
  std::string expected = "<";
  for (std::size_t i = 0; i < digits.size(); ++i)
    expected += std::to_string(digits[i] = static_cast<int>(i * i % 11));
  const auto text = [](int digit) { return std::to_string(digit); };
  const auto last = [](double, double later) { return later; };
  const auto place = [](std::size_t i, int) { return i; };
  for (const for_each_options options : {for_each_options(), on_three}) {
    EXPECT_EQ(transform_reduce(digits, std::string("<"), std::plus<>(), text, options), expected);
    EXPECT_EQ(transform_reduce(digits, -1.0, last, place, options), 2499);
  }
}

TEST(structs, a_zip_takes_any_layouts_and_arrays) {
  for (const unsigned threads : {1U, 3U}) {
    vector<pair_record, aosoa<8>> tiled(long_count + 2 * margin);
    vector<pair_record, aosoa<12>> others(long_count);
    std::vector<std::int16_t> shorts(long_count);
    generate(zip(inner_of(tiled), others, std::span(shorts)),
             [](std::size_t i) {
               const auto n = static_cast<int>(i);
               return std::tuple(pair_record{n, 1}, pair_record{2, -n}, std::int16_t{7});
             },
             {.threads = threads});
    update(zip(inner_of(tiled), std::as_const(others), shorts),
           [](pair_record& a, const pair_record& b, std::int16_t& c) { a.twice += b.twice, ++c; },
           {.threads = threads});
    for (std::size_t i = 0; i < long_count; ++i) {
      const auto n = static_cast<int>(i);
      ASSERT_EQ(pair_record(tiled[margin + i]), (pair_record{n, 1 - n}));
      ASSERT_EQ(shorts[i], 8);
    }
  }
}

TEST(structs, unequal_counts_are_refused) {
  std::vector<int> three{1, 2, 3};
  int two[] = {4, 5};
  EXPECT_THROW(update(zip(three, two), [](int& a, int& b) { a = b; }), argument_error);
  EXPECT_THROW(transform(two, three, std::identity(), on_three), argument_error);
  EXPECT_EQ(three, (std::vector{1, 2, 3}));
}

TEST(structs, two_copies_of_one_record_keep_both_changes) {
  vector<pair_record, soa> records(long_count);
  update(zip(records, records), [](std::size_t i, pair_record& a, pair_record& b) {
    a.id += static_cast<int>(i % 2);
    b.id += static_cast<int>(1 - i % 2);
  });
  EXPECT_TRUE(structs_of(records) == std::vector(long_count, pair_record{1, 0}));
}

TEST(structs, one_thread_goes_in_order_with_one_function) {
  vector<pair_record, soa> records(long_count);
  const auto all = records.view();
  generate(records, [next = 0]() mutable { return pair_record{1, next++}; });
  update(inner_of(records),
         [all](std::size_t i, pair_record& r) { r.id += all[margin + i - 1].id; });
  const auto last = static_cast<int>(long_count - margin - 1);
  EXPECT_EQ(pair_record(records[last]), (pair_record{last - static_cast<int>(margin) + 2, last}));
}

TEST(structs, update_keeps_what_another_path_changed) {
  vector<pair_record, soa> records(long_count);
  update(records, [all = records.view()](std::size_t i, pair_record& r) {
    if (i % 100 == 99) {
      all[i].id = 2;
    } else {
      r.id = 1;
    }
  });
  for (std::size_t i = 0; i < long_count; ++i) ASSERT_EQ(records[i].id, i % 100 == 99 ? 2 : 1);
}

TEST(structs_DeathTest, a_leaf_changed_both_ways_stops_a_debug_build) {
#ifdef NDEBUG
  GTEST_SKIP() << "assertions are off";
#endif
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  vector<pair_record, soa> records(1);
  const auto both = [&](pair_record& r) { r.id = 1, records[0].id = 2; };
  EXPECT_DEATH(update(records, both), "changed both");
}

TEST(structs, a_change_is_one_of_bits) {
  std::vector<float> values{0.0F, std::nanf("1")};
  update(values, [](float& x) { x = -x; });
  EXPECT_TRUE(std::signbit(values[0]) && std::signbit(values[1]));
}

template <class Layout>
void check_odd_records(const for_each_options& options) {
  vector<packed_by_pragma, Layout> points(300);
  vector<with_foreign, Layout> bodies(300);
  update(
      zip(points, bodies),
      [](std::size_t i, packed_by_pragma& point, with_foreign& body) {
        point.z = body.pos.y = static_cast<float>(i);
        point.rgb[2] = 9;
        body.seen = i % 2 == 1;
        body.weight = 0.5;
      },
      options);
  for (std::size_t i = 0; i < 300; ++i) {
    const packed_by_pragma point = points[i];
    const with_foreign body = bodies[i];
    const auto n = static_cast<float>(i);
    ASSERT_TRUE(point.y == 0 && point.z == n && point.rgb[1] == 0 && point.rgb[2] == 9);
    ASSERT_TRUE(body.pos.x == 0 && body.pos.y == n && body.seen == (i % 2 == 1));
    ASSERT_EQ(body.weight, 0.5);
  }
}

TEST(structs, records_may_be_packed_padded_or_opaque) {
  for (const for_each_options options : {for_each_options(), on_three}) {
    check_odd_records<aos>(options);
    check_odd_records<aosoa<3>>(options);
  }
}

TEST(structs, a_record_may_have_a_kilobyte) {
  vector<kilobyte, soa> records(600);
  update(records, [](std::size_t i, kilobyte& r) { r.samples[i % 510] = 3, r.id = 1; }, on_three);
  const auto sum = [](const kilobyte& r) {
    return std::accumulate(r.samples, r.samples + 510, r.id);
  };
  EXPECT_EQ(transform_reduce(records, 0, std::plus<>(), sum), 600 * 4);
  EXPECT_EQ(records[512].samples[2], 3);
}

TEST(structs, an_exception_leaves_whole_records) {
  constexpr std::size_t failing = 10'007;
  for (const unsigned threads : {1U, 3U}) {
    vector<pair_record, soa> records(long_count);
    const auto step = [](std::size_t i, pair_record& r) {
      r.id = 1;
      if (i == failing) throw error("!");
      r.twice = 2;
    };
    EXPECT_EQ(message_of<error>([&] { update(records, step, {.threads = threads}); }), "!");
    for (std::size_t i = 0; i < long_count; ++i) {
      const pair_record r = records[i];
      ASSERT_EQ(r.twice, 2 * r.id);
      ASSERT_TRUE((threads > 1 && i != failing) || (r.id == 1) == (i < failing));
    }
  }
}

TEST(structs, parallel_for_visits_each_index_once) {
  for (const for_each_options options : {for_each_options(), on_three}) {
    vector<pair_record, soa> records(1000);
    generate(records, [](std::size_t i) { return pair_record{static_cast<int>(i), 0}; });
    const auto step = [all = records.view()](std::size_t i) {
      all[i].twice += all[i - 1].id + all[i + 1].id;
    };
    parallel_for(3, 998, step, options);
    parallel_for(5, 4, step, options);
    for (int i = 0; i < 1000; ++i) ASSERT_EQ(records[i].twice, i >= 3 && i < 998 ? 2 * i : 0);
  }
}

TEST(structs, parallel_for_takes_a_negative_bound_as_a_loop_of_ints_does) {
  const int count = 0;
  const auto never = [](std::size_t) { throw std::logic_error("called"); };
  for (const for_each_options options : {for_each_options(), on_three}) {
    EXPECT_NO_THROW(parallel_for(1, count - 1, never, options));
    EXPECT_THROW(parallel_for(count - 1, 5, never, options), argument_error);
  }
}

/// Like one of Eigen's expressions, it reads the record only when it is converted.
struct lazy_sum {
  const pair_record& of;
  operator int() const { return of.id + of.twice; }
};

TEST(structs, a_result_may_refer_to_the_copy) {
  const vector<pair_record, soa> records(9, pair_record{3, 6});
  std::vector<int> sums(9);
  std::vector<int> ids(9);
  const auto sum = [](const pair_record& r) { return lazy_sum{r}; };
  transform(records, sums, sum);
  EXPECT_EQ(sums, std::vector(9, 9));
  EXPECT_EQ(transform_reduce(records, 0, std::plus<>(), sum), 81);
  transform(records, zip(ids, sums), [](const pair_record& r) { return std::tie(r.id, r.twice); });
  EXPECT_EQ(ids, std::vector(9, 3));
  EXPECT_EQ(sums, std::vector(9, 6));
}

[[gnu::noinline]] void count_up(pair_record& r) { ++r.id; }

/// While `pass()` adds 1 to each `id`, another thread adds to each `twice`. None may be lost.
template <class Layout, class Pass>
void check_beside_atomics(const Pass& pass) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "the thread sanitizer reports the copy's load of a leaf that is never used";
#endif
  vector<pair_record, Layout> records(2000);
  std::atomic<int> rounds = 0;
  int passes = 0;
  {
    const std::jthread other([&, all = records.view()](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++rounds) {
        for (std::size_t i = 0; i < all.size(); ++i) ++std::atomic_ref(all[i].twice);
      }
    });
    for (; passes < 50 || rounds < 50; ++passes) pass(records);
  }
  EXPECT_TRUE(structs_of(records) == std::vector(2000, pair_record{passes, rounds}));
}

TEST(structs, atomics_on_a_neighbouring_leaf_are_kept) {
  for (const for_each_options options : {for_each_options(), on_three}) {
    const auto inlined = [&](auto& all) { update(all, [](pair_record& r) { ++r.id; }, options); };
    const auto called = [&](auto& all) {
      update(all, [](pair_record& r) { count_up(r); }, options);
    };
    check_beside_atomics<aos>(inlined);
    check_beside_atomics<soa>(inlined);
    check_beside_atomics<aos>(called);
    check_beside_atomics<soa>(called);
  }
}

/// Two columns of zeros, each on pages of its own.
class paged_pairs {
 public:
  static constexpr std::size_t count = std::size_t{1} << 16;

  paged_pairs()
      : start_(static_cast<int*>(mmap(nullptr, 2 * count * sizeof(int), PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {}
  paged_pairs(const paged_pairs&) = delete;
  paged_pairs& operator=(const paged_pairs&) = delete;
  ~paged_pairs() { munmap(start_, 2 * count * sizeof(int)); }

  view<pair_record, soa> all() const { return {{start_, start_ + count}, count}; }

  /// Sets what may be done with `twice` from record `first` on.
  void protect_twice(int access, std::size_t first = 0) const {
    ASSERT_EQ(mprotect(start_ + count + first, (count - first) * sizeof(int), access), 0);
  }

 private:
  int* start_;
};

TEST(structs, threads_store_no_leaf_that_keeps_its_bits) {
  const paged_pairs pages;
  constexpr std::size_t half = paged_pairs::count / 2;
  pages.protect_twice(PROT_READ, half);
  update(
      pages.all(), [](std::size_t i, pair_record& r) { ++r.id, r.twice += i < half ? 1 : 0; },
      on_three);
  EXPECT_EQ(pair_record(pages.all()[half - 1]), (pair_record{1, 1}));
  EXPECT_EQ(pair_record(pages.all()[half]), (pair_record{1, 0}));
}

TEST(structs, one_thread_stores_no_leaf_that_is_not_assigned) {
  const paged_pairs pages;
  pages.protect_twice(PROT_READ);
  void (*volatile unknown)(pair_record&) = count_up;
  update(pages.all(), [](pair_record& r) { r.id += 1 + r.twice; });
  update(pages.all(), [](pair_record& r) { count_up(r); });
  update(pages.all(), unknown);
  EXPECT_EQ(pages.all()[paged_pairs::count - 1].id, 3);
}

TEST(structs, an_unused_column_is_not_touched) {
#ifndef __OPTIMIZE__
  GTEST_SKIP() << "only an optimising compiler drops the loads";
#endif
  const paged_pairs pages;
  pages.protect_twice(PROT_NONE);
  std::vector<int> ids(paged_pairs::count);
  const auto id = [](const pair_record& r) { return r.id; };
  for (const for_each_options options : {for_each_options(), on_three}) {
    update(pages.all(), [](pair_record& r) { ++r.id; }, options);
    transform(pages.all(), ids, id, options);
    EXPECT_EQ(transform_reduce(pages.all(), 0.0, std::plus<>(), id, options),
              ids.back() * static_cast<double>(ids.size()));
  }
  EXPECT_EQ(ids.front(), 2);
}

}  // namespace
}  // namespace interlane::test
