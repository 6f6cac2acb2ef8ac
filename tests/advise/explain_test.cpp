#include "interlane/advise/explain.hpp"

#include <numeric>
#include <random>
#include <set>

#include "advise/picture.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "support/errors.hpp"

namespace interlane {
namespace {

using test::message_of;
using testing::HasSubstr;

TEST(explain, dense_loads_waste_nothing) {
  for (const std::size_t size : {1, 2, 4, 8, 16}) {
    const std::size_t passes = std::max<std::size_t>(1, size / 4);
    EXPECT_EQ(explain({size, size, 0}), (warp_cost{1, size, size, 32 * size, passes, 0})) << size;
  }
}

TEST(explain, a_stride_of_words_costs_its_common_divisor_with_32) {
  for (std::size_t words = 1; words <= 130; ++words) {
    const warp_cost cost = explain({4, 4 * words, 0});
    EXPECT_EQ(cost.shared_passes, std::gcd(words, std::size_t{32})) << words;
    EXPECT_EQ(cost.shared_conflicts, cost.shared_passes - 1);
    EXPECT_EQ(cost.global_sectors, std::min<std::size_t>(32, 4 * words));
  }
}

TEST(explain, a_broadcast_uses_its_bytes_once) {
  EXPECT_EQ(explain({4, 0, 0}), (warp_cost{1, 1, 1, 4, 1, 0}));
  EXPECT_EQ(explain({8, 0, 8}), (warp_cost{1, 1, 1, 8, 1, 0}));
  EXPECT_EQ(explain({16, 0, 0}), (warp_cost{1, 1, 1, 16, 2, 0}));
}

TEST(explain, wide_and_misaligned_loads_are_sums_of_narrower_ones) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const std::size_t piece = std::size_t{1} << random() % 5;
    const strided_load load{piece * (1 + random() % 40), piece * (2 * (random() % 40) + 1),
                            piece * (random() % 9)};
    warp_cost sum;
    std::set<std::size_t> sectors;
    for (std::size_t byte = 0; byte < load.size; byte += piece) {
      const warp_cost one = explain({piece, load.stride, load.offset + byte});
      sum.requests += one.requests;
      sum.global_sectors += one.global_sectors;
      sum.used_bytes += one.used_bytes;
      sum.shared_passes += one.shared_passes;
      sum.shared_conflicts += one.shared_conflicts;
      for (std::size_t l = 0; l < 32; ++l)
        sectors.insert((load.offset + byte + l * load.stride) / 32);
    }
    sum.distinct_sectors = sectors.size();
    ASSERT_EQ(explain(load), sum) << load.size << ' ' << load.stride << ' ' << load.offset;
  }
}

TEST(explain, sectors_and_pictures_follow_the_addresses_of_real_containers) {
  const schema record("a:u8 p:{x:f32 y:f64} h:f16[3] v:bytes16(align=16)");
  for (const layout rule : {"aos", "soa", "columns", "aosoa:3", "aosoa:64", "groups:h,a/v@5"}) {
    const dynamic_vector records(record, rule, 32);
    for (std::size_t leaf = 0; leaf < record.leaves().size(); ++leaf) {
      SCOPED_TRACE(rule.text() + ' ' + record.leaves()[leaf].name);
      const auto picture = detail::picture_of(*detail::arrange(record, rule), std::span(&leaf, 1),
                                              access_order::linear);
      std::set<std::size_t> sectors;
      for (int lane = 0; lane < 32; ++lane) {
        const std::size_t at =
            static_cast<std::byte*>(records.view().address(leaf, lane)) - records.data();
        sectors.insert(at / 32);
        const auto line =
            std::ranges::find(picture.lines, at / 128 * 128, &detail::line_picture::address);
        ASSERT_NE(line, picture.lines.end());
        EXPECT_EQ(line->bytes[at % 128], (detail::byte_picture{lane, static_cast<int>(leaf)}));
      }
      EXPECT_EQ(explain(record, rule, {record.leaves()[leaf].name}).global_sectors, sectors.size());
    }
  }
}

TEST(explain, a_packed_struct_is_loaded_byte_by_byte) {
  const schema record("packed x:f32 y:f32 z:f32 rgb:u8[3]");
  EXPECT_EQ(explain(record, "aos", {"x"}).requests, 4);
  EXPECT_EQ(explain(record, "aos", {"x"}).distinct_sectors, 15);
  EXPECT_EQ(explain(record, "soa", {"x"}), explain({4, 4, 0}));
}

TEST(explain, names_cover_their_parts_and_no_namesakes) {
  const schema record(R"(p:{x:f32 y:f32} pq:f32 m:f32[2][3] "p.z":f32 f:u8[12])");
  const auto requests = [&](const std::vector<std::string>& names) {
    return explain(record, "soa", names).requests;
  };
  EXPECT_EQ(requests({"p"}), 2);
  EXPECT_EQ(requests({"p.z"}), 1);
  EXPECT_EQ(requests({"m[1]"}), 3);
  EXPECT_EQ(requests({"f[1]"}), 1);
  EXPECT_EQ(requests({"p", "p.x", "m[0][2]"}), 3);
  EXPECT_EQ(requests({"all"}), 22);
  EXPECT_EQ(explain("all:f32 b:f32", "soa", {"all"}).requests, 1);
  EXPECT_EQ(explain("all:f32 b:f32", "soa").requests, 2);
}

TEST(explain, takes_every_form_of_a_selection) {
  const schema record("x:f32 y:f32 f_0:f32 f_1:f32 m:f32[2][3] c:{a:f32 b:f32}[4]");
  const auto cost = [&](const selection& fields) { return explain(record, "aos", fields); };
  EXPECT_EQ(cost("f_*"), cost({"f_0", "f_1"}));
  EXPECT_EQ(cost("v=(y,x), w=f_1"), cost({"x", "y", "f_1"}));
  EXPECT_EQ(cost("(r,s,t)=m[1]"), cost({"m[1][0]", "m[1][1]", "m[1][2]"}));
  EXPECT_EQ(cost("c.a").requests, 4);
  EXPECT_EQ(cost("x, ALL"), cost({}));
  EXPECT_EQ(cost("*"), cost({}));
  EXPECT_EQ(explain("x:f32 y:f32", "aos", "v=all").requests, 2);
  EXPECT_EQ(explain(R"("*":f32 y:f32)", "aos", "all").requests, 2);
  for (const char* wrong : {"all, z", "m[", "m[-1]", "g_*"})
    EXPECT_THROW(cost(wrong), unknown_field_error) << wrong;
  EXPECT_THROW(cost("(r,s)=m"), argument_error);
}

TEST(explain, refuses_too_many_leaves_and_names_a_record_that_works) {
  const schema frames("t:f64 frame:u8[720][1280][3]");
  EXPECT_THAT(message_of([&] { explain(frames, "aos", "t"); }), HasSubstr("frame:bytes2764800"));
  EXPECT_THAT(message_of([&] { warp_picture(frames, "soa"); }), HasSubstr("at most 65536 leaves"));
  EXPECT_EQ(explain("t:f64 frame:bytes2764800", "aos", "t").global_sectors, 32);
}

TEST(warp_picture, draws_what_explain_counts) {
  const schema record(R"(a:f32 "<b>\x1b":f32 c:f32)");
  const warp_picture picture(record, "aos", {"<b>\x1b"});
  EXPECT_EQ(picture.cost(), explain({4, 12, 4}));
  EXPECT_DOUBLE_EQ(picture.cost().used_share(), 1.0 / 3);
  EXPECT_THAT(picture.text(), HasSubstr("|..00....11....22|....33....44....|"));
  EXPECT_THAT(picture.text(), testing::Not(HasSubstr("\x1b")));
  EXPECT_THAT(picture.text(true), HasSubstr("\x1b[0;30;46m00"));
  EXPECT_THAT(picture.html(), HasSubstr("<title>&#60;b&#62;\\x1b, lane 31</title>"));
  EXPECT_THAT(warp_picture(strided_load{4, 12, 4}).text(), HasSubstr("4 bytes at 4 + lane * 12"));
}

TEST(explain, an_unknown_name_gets_the_nearest) {
  const schema record("pos:{x:f32 y:f32} vel:f32[3] mass:f32 id:u32");
  for (const auto& [typed, meant] : {std::pair{"mas", "mass"},
                                     {"Pos", "pos"},
                                     {"pso.y", "pos.y"},
                                     {"velocity", "vel"},
                                     {"vel[3]", "vel[0]"},
                                     {"di", "id"}}) {
    const std::vector<std::string> names = {typed};
    EXPECT_THAT(message_of([&] { explain(record, "aos", names); }),
                HasSubstr(std::string("did you mean \"") + meant + '"'));
  }
}

TEST(explain, takes_the_largest_load_and_refuses_more) {
  EXPECT_EQ(explain({16 << 20, (16 << 20) + 1, 0}).requests, 16 << 20);
  EXPECT_THAT(message_of([] { explain({0, 4, 0}); }), HasSubstr("from 1 byte"));
  EXPECT_THAT(message_of([] { explain({4, SIZE_MAX, 0}); }), HasSubstr("2^48"));
}

}  // namespace
}  // namespace interlane
