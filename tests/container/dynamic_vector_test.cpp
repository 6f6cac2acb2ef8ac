#include "interlane/container/dynamic_vector.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>

#include "interlane/device/cuda.hpp"
#include "support/errors.hpp"

namespace interlane::test {
namespace {

std::uintptr_t column_start(const dynamic_vector& records, std::size_t leaf) {
  return reinterpret_cast<std::uintptr_t>(records.view().address(leaf, 0));
}

std::uint32_t& id_of(const dynamic_view& records, std::size_t i) {
  return *static_cast<std::uint32_t*>(records.address("id", i));
}

dynamic_vector numbered(const layout& rule, std::uint32_t count) {
  dynamic_vector records("flag:u8 id:u32", rule, count);
  for (std::uint32_t i = 0; i < count; ++i) id_of(records, i) = i + 1;
  return records;
}

TEST(dynamic_vector, starts_as_zeros) {
  // Large blocks come from another allocator than small ones.
  for (const std::size_t count : {100, 1'000'000}) {
    const dynamic_vector records("x:f32 id:u8", "aosoa:7", count);
    EXPECT_EQ(records.size(), count);
    ASSERT_EQ(records.size_bytes(), (count + 6) / 7 * 36);
    EXPECT_TRUE(std::all_of(records.data(), records.data() + records.size_bytes(),
                            [](std::byte value) { return value == std::byte{0}; }));
  }
}

TEST(dynamic_vector, aligns_every_column) {
  for (const std::size_t count : {1, 33, 1000, 1 << 20}) {
    const dynamic_vector records("packed a:u8 b:f64 c:bytes3 d:u16", "soa", count);
    for (std::size_t leaf = 0; leaf < 4; ++leaf) EXPECT_EQ(column_start(records, leaf) % 128, 0U);
  }
  EXPECT_EQ(column_start({"a:u8 b:bytes1024(align=1024)", "soa", 3}, 1) % 1024, 0U);
  EXPECT_EQ(column_start({"a:u8 align=4096", "aos", 3}, 0) % 4096, 0U);
}

TEST(dynamic_vector, staggers_equal_columns_over_a_page) {
  for (const std::size_t count : {32, 64, 1000, 1024, 65536}) {
    const dynamic_vector records("v:f32[32]", "soa", count);
    std::set<std::uintptr_t> places;
    for (std::size_t leaf = 0; leaf < 32; ++leaf) places.insert(column_start(records, leaf) % 4096);
    EXPECT_EQ(places.size(), 32U) << count << " records";
    EXPECT_LE(records.size_bytes(), 32 * (4 * count + 256));
  }
}

TEST(dynamic_vector, its_block_is_what_a_view_expects) {
  dynamic_vector records = numbered("soa", 50);
  EXPECT_EQ(records.size_bytes(), records.layout().size_bytes(records.schema(), 50));
  EXPECT_EQ(id_of(dynamic_view(records.schema(), "soa",
                               std::span(records.data(), records.size_bytes()), 50),
                  49),
            50U);
}

TEST(dynamic_vector, a_const_one_gives_read_only_views) {
  dynamic_vector records = numbered("soa", 1);
  EXPECT_TRUE(records.view().writable());
  EXPECT_TRUE(dynamic_view(records).writable());
  EXPECT_FALSE(std::as_const(records).view().writable());
  EXPECT_FALSE(dynamic_view(std::as_const(records)).writable());
}

TEST(dynamic_vector, copies_are_independent) {
  for (const char* rule : {"aos", "soa", "columns", "aosoa:8", "groups:id@3"}) {
    dynamic_vector original = numbered(rule, 21);
    dynamic_vector copy = original;
    dynamic_vector assigned("other:f64", "aos", 2);
    assigned = original;
    id_of(original, 20) = 0;
    for (dynamic_vector* records : {&copy, &assigned}) {
      EXPECT_EQ(records->layout().text(), rule);
      ASSERT_EQ(records->size(), 21U);
      for (std::uint32_t i = 0; i < 21; ++i) ASSERT_EQ(id_of(*records, i), i + 1) << rule;
    }
  }
}

TEST(dynamic_vector, views_follow_a_move_which_leaves_it_empty) {
  dynamic_vector first = numbered("soa", 10);
  const dynamic_view view = first;
  dynamic_vector second = std::move(first);
  dynamic_vector third("other:f64", "aos", 2);
  third = std::move(second);
  EXPECT_EQ(view.address("id", 9), third.view().address("id", 9));
  EXPECT_EQ(id_of(view, 9), 10U);
  for (const dynamic_vector* moved : {&first, &second}) {  // NOLINT(bugprone-use-after-move)
    EXPECT_TRUE(moved->empty());
    EXPECT_EQ(moved->size_bytes(), 0U);
    EXPECT_EQ(moved->data(), nullptr);
    EXPECT_TRUE(dynamic_vector(*moved).empty());
  }
}

TEST(dynamic_vector, survives_assignment_to_itself) {
  dynamic_vector records = numbered("aosoa:4", 10);
  dynamic_vector& same = records;
  records = same;
  records = std::move(same);
  EXPECT_EQ(id_of(records, 9), 10U);
}

TEST(dynamic_vector, refuses_a_count_that_overflows) {
  EXPECT_THAT(message_of([] { return dynamic_vector("x:f64", "soa", SIZE_MAX / 4); }),
              testing::HasSubstr("more than 2^63 bytes"));
}

// The other tests skip with "there is no GPU", which would hide one that CUDA cannot use.
TEST(dynamic_vector, says_what_is_missing_without_a_gpu) {
  if (cuda_available()) GTEST_SKIP() << "this machine has a GPU";
  EXPECT_THAT(
      message_of<device_error>([] { return dynamic_vector("x:f32", "soa", 1, device::cuda); }),
      testing::ContainsRegex(
          "no NVIDIA driver is installed|no CUDA-capable device|has no CUDA support"));
}

}  // namespace
}  // namespace interlane::test
