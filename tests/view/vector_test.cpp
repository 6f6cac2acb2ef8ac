#include <gtest/gtest.h>

#include <iterator>
#include <memory_resource>
#include <random>
#include <sstream>
#include <vector>

#include "support/records.hpp"

namespace interlane::test {

inline std::istream& operator>>(std::istream& in, pair_record& value) {
  return in >> value.id >> value.twice;
}

namespace {

template <class Layout>
class typed_vector : public testing::Test {};
using vector_layouts = testing::Types<aos, soa, columns, aosoa<8>,
                                      tiled_groups<3, group<&particle::mass, &particle::pos>>>;
TYPED_TEST_SUITE(typed_vector, vector_layouts);

template <class Vector>
void change_randomly(Vector& v, std::mt19937 random) {
  const auto below = [&](std::size_t limit) {
    return static_cast<std::ptrdiff_t>(random() % limit);
  };
  const particle value = numbered_particle(below(1000));
  const std::ptrdiff_t at = below(v.size() + 1);
  const std::ptrdiff_t count = below(20);
  const std::vector<particle> others(count, value);
  switch (below(v.empty() ? 9 : 13)) {
    case 0: return v.push_back(value);
    case 1: return v.resize(at + count);
    case 2: return v.resize(at + count, value);
    case 3: return v.reserve(v.size() + count);
    case 4: return v.shrink_to_fit();
    case 5: v.insert(v.begin() + at, count, value); return;
    case 6: v.insert(v.begin() + at, others.begin(), others.end()); return;
    case 7: v.erase(v.begin() + at / 2, v.begin() + at); return;
    case 8: (*v.emplace(v.begin() + at, value)).mass = -1; return;
    case 9: return v.push_back(v[0]);
    case 10: v.insert(v.begin(), v.back()); return;
    case 11: return v.pop_back();
    default: return count < 3 ? v.assign(at, value) : static_cast<void>(v.erase(v.begin()));
  }
}

TYPED_TEST(typed_vector, follows_std_vector_through_random_changes) {
  std::vector<particle> expected;
  vector<particle, TypeParam> ours;
  for (unsigned seed = 0; seed < 600; ++seed) {
    change_randomly(expected, std::mt19937(seed));
    change_randomly(ours, std::mt19937(seed));
    ASSERT_TRUE(std::equal(ours.begin(), ours.end(), expected.begin(), expected.end()))
        << "seed " << seed;
    ASSERT_GE(ours.capacity(), ours.size());
  }
}

TYPED_TEST(typed_vector, appends_its_own_record_while_it_grows) {
  vector<particle, TypeParam> v(1, numbered_particle(3));
  const std::size_t capacity = v.capacity();
  while (v.size() <= capacity) v.push_back(v[0]);
  EXPECT_EQ(v.back(), numbered_particle(3));
}

TYPED_TEST(typed_vector, copies_deeply_and_moves_without_touching_records) {
  vector<particle, TypeParam> first(9, numbered_particle(3));
  vector<particle, TypeParam> copy = first;
  copy[8].mass = 0;
  EXPECT_NE(copy, first);
  copy = first;
  EXPECT_EQ(copy, first);

  const auto kept = first.begin() + 8;
  vector<particle, TypeParam> moved = std::move(first);
  EXPECT_EQ(&(*kept).mass, &moved[8].mass);
  EXPECT_TRUE(first.empty());  // NOLINT(bugprone-use-after-move)
  first = std::move(moved);
  swap(first, copy);
  EXPECT_EQ(&(*kept).mass, &copy[8].mass);
  static_assert(std::is_nothrow_move_assignable_v<vector<particle, TypeParam>>);
}

/// Counts blocks, fills them with ones, and fails on request.
class watched_memory : public std::pmr::memory_resource {
 public:
  int blocks = 0;
  std::size_t bytes = 0;
  bool fails = false;

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    if (fails) throw std::bad_alloc();
    ++blocks;
    bytes += size;
    return std::memset(std::pmr::new_delete_resource()->allocate(size, alignment), 1, size);
  }
  void do_deallocate(void* block, std::size_t size, std::size_t alignment) override {
    --blocks;
    bytes -= size;
    std::pmr::new_delete_resource()->deallocate(block, size, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

using watched_vector = vector<pair_record, soa, std::pmr::polymorphic_allocator<pair_record>>;

TEST(vector_memory, is_one_block_from_the_allocator_which_stays_with_its_vector) {
  watched_memory here;
  watched_memory there;
  {
    watched_vector a(100, {1, 2}, &here);
    EXPECT_EQ(here.blocks, 1);
    watched_vector b(&there);
    b = std::move(a);
    EXPECT_EQ(there.blocks, 1);
    EXPECT_EQ(b.get_allocator().resource(), &there);
    EXPECT_EQ(b[99], (pair_record{1, 2}));
    const watched_vector c(std::move(b), &there);
    EXPECT_EQ(there.blocks, 1);
  }
  EXPECT_EQ(here.bytes + there.bytes, 0U);
}

TEST(vector_memory, may_be_left_uninitialised) {
  watched_memory memory;
  watched_vector v(3, uninitialized, &memory);
  v.resize(5);
  v.resize(40, uninitialized);
  EXPECT_EQ(v[2].id, 0x01010101);
  EXPECT_EQ(v[4].id, 0);
  EXPECT_EQ(v[39].twice, 0x01010101);
}

TEST(vector_memory, that_cannot_be_had_changes_nothing) {
  watched_memory memory;
  watched_vector v({{1, 2}, {3, 6}}, &memory);
  const watched_vector before = v;
  const watched_vector larger(50);
  memory.fails = true;
  EXPECT_THROW(v.push_back({}), std::bad_alloc);
  EXPECT_THROW(v.insert(v.begin(), 3, {}), std::bad_alloc);
  EXPECT_THROW(v.resize(9), std::bad_alloc);
  EXPECT_THROW(v.assign(9, {}), std::bad_alloc);
  EXPECT_THROW(v = larger, std::bad_alloc);
  EXPECT_THROW(v.reserve(v.max_size() + 1), std::length_error);
  EXPECT_THROW(v.insert(v.begin(), SIZE_MAX, {}), std::length_error);
  EXPECT_THROW(v.at(2), std::out_of_range);
  EXPECT_EQ(v, before);
}

TEST(vector_input, may_be_a_range_that_is_read_once) {
  vector<pair_record, aosoa<2>> v = {{0, 0}, {9, 9}};
  std::istringstream text("1 2 3 6");
  v.insert(v.begin() + 1, std::istream_iterator<pair_record>(text), {});
  EXPECT_EQ(v, (vector<pair_record, aosoa<2>>{{0, 0}, {1, 2}, {3, 6}, {9, 9}}));
}

}  // namespace
}  // namespace interlane::test
