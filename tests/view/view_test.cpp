#include <gmock/gmock.h>

#include <vector>

#include "support/errors.hpp"
#include "support/records.hpp"

namespace interlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct flagged {
  bool on;
  float values[3];
};
INTERLANE_RECORD(flagged, on, values);

struct long_row {
  float f[9];
};
INTERLANE_RECORD(long_row, f);

static_assert(std::is_trivially_copyable_v<view<arrays, soa>> &&
              std::is_trivially_copyable_v<view<const particle, aosoa<>>>);
static_assert(std::is_convertible_v<view<particle, soa>, view<const particle, soa>>);
static_assert(!std::is_constructible_v<view<particle, soa>, view<const particle, soa>>);
static_assert(!std::is_constructible_v<view<particle, aos>, const particle*, std::size_t>);
static_assert(!std::is_constructible_v<view<particle, soa>, void*, std::size_t>);

TEST(view, takes_a_pointer_for_each_column) {
  bool on[2] = {};
  std::vector<float> x(2);
  std::vector<float> y(2);
  std::vector<float> z(2);
  const view<flagged, soa> v({on, z.data(), x.data(), y.data()}, 2);
  v[1] = {true, {1, 2, 3}};
  EXPECT_TRUE(on[1]);
  EXPECT_THAT((std::vector{x[1], y[1], z[1]}), ElementsAre(2, 3, 1));

  float rows[2][3] = {};
  view<flagged, columns>({on, rows}, 2)[1].values[2] = 4;
  EXPECT_EQ(rows[1][2], 4);
}

TEST(view, names_what_is_wrong_with_its_memory) {
  float f[20][2] = {};
  const view<long_row, soa> even({f[16], f[14], f[12], f[10], f[8], f[6], f[4], f[2], f[0]}, 2);
  EXPECT_EQ(&even[1].f[7], &f[2][1]);
  EXPECT_THAT(message_of([&] {
                return view<long_row, soa>({f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7], f[9]},
                                           2);
              }),
              HasSubstr("equally far apart"));
  EXPECT_THAT(message_of([&] { return view<pair_record, soa>({f[0]}, 2); }), HasSubstr("null"));
  EXPECT_THAT(message_of([&] { return view<pair_record, aos>(reinterpret_cast<char*>(f) + 1, 2); }),
              HasSubstr("not aligned"));
  EXPECT_THAT(
      message_of([&] { return view<pair_record, soa>(std::as_writable_bytes(std::span(f)), 20); }),
      HasSubstr("size_bytes"));
  EXPECT_THAT(message_of([&] { return even.slice(1, 2); }), HasSubstr("past the last"));
}

TEST(view, gives_columns_as_spans) {
  vector<flagged, soa> flags(9);
  flags[8] = {true, {1, 2, 3}};
  const std::span<bool> on = flags.view().column<&flagged::on>();
  EXPECT_EQ(on.size_bytes(), 9U);
  EXPECT_TRUE(on[8]);
  EXPECT_THAT(std::as_const(flags).view().slice(7, 2).column<&flagged::values>(2),
              ElementsAre(0, 3));

  vector<particle, soa> leaves(3, numbered_particle(4));
  EXPECT_THAT((leaves.view().column<&particle::pos, &vec3<float>::y>()), ElementsAre(5, 5, 5));
  vector<particle, columns> fields(3, numbered_particle(4));
  const std::span<vec3<float>> velocities = fields.view().column<&particle::vel>();
  EXPECT_EQ(velocities[2], numbered_particle(4).vel);
  vector<particle, aos> structs(3, numbered_particle(4));
  const std::span<const particle> plain = std::as_const(structs).view().slice(1, 2).as_span();
  EXPECT_EQ(&plain[1].mass, &structs[2].mass);
}

TEST(view, gives_tiles_as_spans_of_fixed_width) {
  constexpr std::size_t k = 8;
  for (const std::size_t count : {std::size_t{0}, k - 1, k, k + 1, 2 * k}) {
    for (const std::size_t skipped : {std::size_t{0}, std::size_t{3}}) {
      vector<particle, aosoa<k>> v(skipped + count);
      const auto part = v.view().slice(skipped, count);
      std::size_t seen = 0;
      for (std::size_t t = 0; t < part.tile_count(); ++t) {
        const auto tile = part.tile(t);
        const std::span<species, k> kinds = tile.lanes<&particle::kind>();
        kinds[k - 1] = species::gas;
        EXPECT_EQ(&kinds[tile.first_lane()], &part[seen].kind);
        EXPECT_EQ(&tile[tile.first_lane()].mass, &part[seen].mass);
        seen += tile.size();
      }
      EXPECT_EQ(seen, count);
    }
  }
}

}  // namespace
}  // namespace interlane::test
