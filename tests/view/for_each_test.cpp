#include "interlane/algorithm/for_each.hpp"

#include <gmock/gmock.h>

#include <thread>

#include "support/errors.hpp"
#include "support/records.hpp"

namespace interlane::test {
namespace {

template <class Layout>
class each_record : public testing::Test {};
using each_layouts = layouts_for<&pair_record::id, &pair_record::twice>;
TYPED_TEST_SUITE(each_record, each_layouts);

TYPED_TEST(each_record, of_a_slice_is_visited_once) {
  for (const unsigned threads : {1, 3, 0}) {
    for (const auto& [first, count] : {std::pair{0, 0}, {0, 1000}, {1, 5}, {5, 987}, {8, 16}}) {
      vector<pair_record, TypeParam> v(1000);
      for_each(v.view().slice(first, count), [](auto r) { ++r.id; }, {.threads = threads});
      for (int i = 0; i < 1000; ++i) ASSERT_EQ(v[i].id, i >= first && i < first + count ? 1 : 0);
    }
  }
}

TYPED_TEST(each_record, may_add_to_a_sum_on_the_calling_thread) {
  const vector<pair_record, TypeParam> v(1001, {1, 2});
  int sum = 0;
  for_each(v, [&, caller = std::this_thread::get_id()](auto r) {
    sum += std::this_thread::get_id() == caller ? r.twice : 0;
  });
  EXPECT_EQ(sum, 2002);
}

TEST(for_each_options, of_one_thread_keep_the_functions_state) {
  vector<pair_record, soa> v(1000);
  for_each(v, [next = 0](auto r) mutable { r.id = next++; }, {.threads = 1});
  EXPECT_EQ(v[999].id, 999);
}

TEST(for_each_errors, reach_the_caller) {
  vector<pair_record, soa> v(1000);
  EXPECT_THROW(for_each(v, [](auto) { throw std::range_error("any"); }, {.threads = 2}),
               std::range_error);
  pair_record elsewhere{};
  EXPECT_THAT(message_of([&] {
                for_each(view<pair_record, aos>(&elsewhere, 1, device::cuda), [](auto) {});
              }),
              testing::HasSubstr("on the GPU"));
}

}  // namespace
}  // namespace interlane::test
