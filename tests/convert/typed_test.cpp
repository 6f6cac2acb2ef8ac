#include <gmock/gmock.h>

#include <span>
#include <vector>

#include "interlane/interlane.hpp"
#include "support/errors.hpp"
#include "support/records.hpp"

namespace interlane::test {
namespace {

struct light {
  float mass;
  vec3<float> pos;
};
INTERLANE_RECORD(light, mass, pos);

std::vector<particle> numbered_particles(std::size_t count) {
  std::vector<particle> all(count);
  for (std::size_t i = 0; i < count; ++i) all[i] = numbered_particle(i);
  return all;
}

TEST(typed_convert, goes_through_every_kind_of_container) {
  const std::vector<particle> original = numbered_particles(1001);
  vector<particle, soa> leaves;
  leaves.reserve(5000);
  leaves.resize(1001);
  vector<particle, aosoa<>> tiles(1004);
  dynamic_vector untyped(schema_of<particle>(), "columns", 1001);
  vector<particle, groups<group<&particle::kind>>> grouped(1001);
  std::vector<particle> back(1001);

  convert(original, leaves);
  EXPECT_EQ(leaves[1000], original[1000]);
  convert(leaves, tiles.view().slice(3, 1001), {.threads = 1});
  EXPECT_EQ(tiles[1003], original[1000]);
  convert(std::as_const(tiles).view().slice(3, 1001), untyped);
  convert(untyped, grouped);
  convert(grouped, std::span(back));
  EXPECT_EQ(back, original);
}

TEST(typed_convert, matches_different_records_by_name_or_by_a_map) {
  const std::vector<particle> original = numbered_particles(50);
  vector<light, aosoa<8>> some(50);
  convert(original, some);
  EXPECT_EQ(some[49].pos, original[49].pos);
  convert(original, some, {{"vel", "pos"}}, {});
  EXPECT_EQ(some[49].pos, original[49].vel);
  EXPECT_EQ(some[49].mass, original[49].mass);

  std::vector<particle> whole(50);
  EXPECT_THAT(message_of([&] { convert(some, whole); }), testing::HasSubstr("\"vel\" is missing"));
  EXPECT_THAT(message_of([&] { convert(std::span(original).first(3), some); }),
              testing::HasSubstr("has 3 records"));
}

TEST(typed_convert, takes_empty_containers_and_keeps_constness) {
  std::vector<particle> none;
  vector<particle, soa> also_none;
  convert(none, also_none);
  EXPECT_TRUE(as_dynamic(also_none).writable());
  EXPECT_FALSE(as_dynamic(std::as_const(also_none)).writable());
  EXPECT_FALSE(as_dynamic(std::as_const(none)).writable());
}

}  // namespace
}  // namespace interlane::test
