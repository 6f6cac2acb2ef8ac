#include "interlane/advise/advise.hpp"

#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "advise/calibrate.hpp"
#include "support/errors.hpp"

namespace interlane {
namespace {

using test::message_of;
using testing::Contains;
using testing::HasSubstr;

constexpr std::size_t many = 20'000'000;
constexpr const char* particle_text = "pos:f32[3] vel:f32[3] mass:f32 id:u64 colour:u8[4]";

const layout_advice& entry_for(const advice& ranked, const layout& rule) {
  const auto found = std::ranges::find(ranked.layouts, rule, &layout_advice::layout);
  if (found == ranked.layouts.end()) throw error("the advice lacks " + rule.text());
  return *found;
}

TEST(advise, whole_records_want_soa_in_order_and_aos_at_random) {
  const advice writing = advise("f:f64[6]", many, {"write=all"});
  EXPECT_EQ(writing.best().layout, "soa");
  EXPECT_GT(entry_for(writing, "aos").predicted_us, 3 * writing.best().predicted_us);
  EXPECT_THAT(entry_for(writing, "aos").reason, HasSubstr("stores parts of sectors"));
  EXPECT_TRUE(entry_for(writing, "aosoa").ties_with_best);

  const advice picking = advise("f:f64[6]", many, {"read=all order=random"});
  EXPECT_EQ(picking.best().layout, "aos");
  EXPECT_THAT(entry_for(picking, "soa").reason, HasSubstr("6 scattered DRAM accesses"));
  EXPECT_FALSE(entry_for(picking, "soa").ties_with_best);
  EXPECT_FALSE(picking.launch_bound);
}

TEST(advise, orders_and_visits_count) {
  const auto time = [](const std::string& settings, const layout& rule) {
    return entry_for(advise("f:f32[8]", many, {"read=all " + settings}), rule).predicted_us;
  };
  EXPECT_NEAR(time("order=random visits=4", "aos") / time("order=random", "aos"), 4, 0.2);
  EXPECT_GT(time("visits=100", "aos"), 10 * time("", "aos"));
  EXPECT_LT(time("order=clustered", "soa"), time("order=random", "soa") / 2);
  EXPECT_GT(time("order=clustered visits=8", "soa"), time("visits=8", "soa"));
  EXPECT_LT(time("order=strided:16", "aos"), time("order=strided:16", "soa") / 2);
  EXPECT_LT(time("order=uniform visits=100", "aos"), time("visits=100", "aos") / 2);
}

TEST(advise, a_mix_gets_groups_of_what_is_picked_together) {
  const advice ranked =
      advise(particle_text, many, {"read=pos,mass order=random", "read=id write=id weight=20"},
             {.type_name = "sim::P"});
  EXPECT_EQ(ranked.best().layout, "groups:pos,mass/id");
  EXPECT_EQ(ranked.best().cpp_type,
            "il::device_vector<sim::P, il::groups<il::group<&sim::P::pos, &sim::P::mass>, "
            "il::group<&sim::P::id>>>");
  EXPECT_FALSE(entry_for(ranked, "aos").ties_with_best);
  EXPECT_FALSE(entry_for(ranked, "soa").ties_with_best);
}

TEST(advise, a_round_is_the_weighted_sum_of_its_kernels) {
  const auto in_aos = [](const std::vector<kernel_pattern>& kernels) {
    return entry_for(advise(particle_text, many, kernels), "aos").predicted_us;
  };
  const double expected = 7 * in_aos({"write=vel"}) + 0.5 * in_aos({"read=id order=random"});
  EXPECT_NEAR(in_aos({"write=vel weight=7", "read=id order=random weight=0.5"}), expected,
              expected / 500);
}

TEST(advise, says_when_layouts_tie_and_when_launches_hide_them) {
  const advice tie = advise("a:f32 b:f32 c:f32", many, {"read=all"});
  EXPECT_THAT(tie.notes, Contains(HasSubstr("tie")));
  EXPECT_FALSE(tie.launch_bound);
  EXPECT_FALSE(entry_for(tie, "soa").break_even_calls);

  const advice small = advise("f:f64[6]", 1000, {"write=all weight=50"});
  EXPECT_TRUE(small.launch_bound);
  EXPECT_THAT(small.notes, Contains(HasSubstr("launch time")));
}

TEST(advise, a_conversion_pays_once_the_savings_match_a_copy) {
  const schema record("f:f32[8]");
  const double copy_us =
      entry_for(advise(record, many, {"read=all write=all"}), "soa").predicted_us;
  const advice ranked = advise(record, many, {"read=f[0],f[1],f[2],f[3],f[4],f[5],f[6] weight=4"});
  const double saving = (entry_for(ranked, "aos").predicted_us - ranked.best().predicted_us) / 4;
  EXPECT_NEAR(ranked.best().break_even_calls.value(), copy_us / saving, 1.5);
  EXPECT_FALSE(entry_for(ranked, "aos").break_even_calls);

  const advice back = advise(record, many, {"read=all order=random"}, {.current = "aosoa:16"});
  EXPECT_EQ(entry_for(back, "aos").break_even_calls, 1);
  EXPECT_THAT(back.notes[0], HasSubstr("as fast as aosoa:16"));
}

TEST(advise, more_records_never_take_less_time) {
  for (const char* kernel : {"read=pos", "write=all", "read=id write=mass order=random"}) {
    double before = 0;
    for (std::size_t count = 1; count < std::size_t{1} << 50; count = count * 7 + 1) {
      const double now = entry_for(advise(particle_text, count, {kernel}), "aos").predicted_us;
      ASSERT_TRUE(std::isfinite(now) && now >= before) << kernel << ' ' << count;
      before = now;
    }
  }
}

TEST(advise, a_huge_leaf_costs_its_bytes) {
  const auto time_of = [](const char* record, std::size_t count) {
    return advise(record, count, {"read=all"}).best().predicted_us;
  };
  EXPECT_NEAR(time_of("b:bytes16777216", 100'000) / time_of("b:bytes1024", 100'000), 16384, 800);
}

TEST(advise, like_columns_cost_alike_and_others_do_not) {
  const auto in_soa = [](const char* record, const char* kernel) {
    return entry_for(advise(record, many, {kernel}), "soa").predicted_us;
  };
  const double bytes_16 = in_soa("a:f32[4]", "read=a");
  EXPECT_NEAR(in_soa("a:f32[2] b:f64", "read=a,b") / bytes_16, 1, 0.02);
  EXPECT_NEAR(in_soa("a:f32[4000]", "read=a") / bytes_16, 1000, 50);
  EXPECT_NEAR(in_soa("a:f32[2] b:f32[2]", "read=all write=b") / bytes_16, 1.5, 0.1);
}

TEST(advise, the_type_to_paste_has_only_identifiers) {
  const advice ranked =
      advise(R"("a b":f32 a_b:f32 class:f32 "2>x":f32 größe:f32 rest:f64[9])", many,
             {R"(read="a b",a_b,class,"2>x",größe order=random)", "read=rest weight=9"},
             {.type_name = "P"});
  EXPECT_THAT(ranked.best().cpp_type,
              testing::ContainsRegex("<&P::a_b_[0-9]+, &P::a_b, &P::class_, &P::_2_x, &P::größe>"));
  for (const char* name : {"", "P; exit(1)", "P>", "P<int", "2P", "P\n#x", "P, Q"}) {
    EXPECT_THAT(message_of([&] { advise("x:f32", 1, {"read=x"}, {.type_name = name}); }),
                HasSubstr("no name of a C++ type"));
  }
}

TEST(advise, byte_order_and_labels_change_nothing) {
  const std::vector<kernel_pattern> kernels = {"read=t,z order=random", "write=name,x weight=3"};
  const advice plain =
      advise("x:f32[3] t:i64 name:bytes12(align=4) z:bytes8(align=4) k:u8", many, kernels);
  const advice typed = advise(
      R"(x:>f32[3] t:>datetime(unit=ns timezone="</code>") name:unicode3 z:complex64 k:u8(unit=m))",
      many, kernels);
  EXPECT_EQ(typed.text(), plain.text());
  EXPECT_THAT(typed.html(), HasSubstr("timezone=&#34;&#60;/code&#62;&#34;"));
}

TEST(advise, prints_itself_and_makes_a_page) {
  const advice ranked =
      advise(particle_text, many, {"read=p*", "write=id"}, {.current = "aosoa:4"});
  for (const std::string& shown : {ranked.text(), ranked.html()}) {
    EXPECT_THAT(shown, HasSubstr("20,000,000 records of 48 bytes"));
    EXPECT_THAT(shown, HasSubstr("read=p* order=linear"));
    EXPECT_THAT(shown, HasSubstr(gpu_model::h100().name()));
    for (const layout_advice& each : ranked.layouts) EXPECT_THAT(shown, HasSubstr(each.reason));
  }
  EXPECT_THAT(ranked.html(), HasSubstr("<h3>aosoa:4</h3>"));
  EXPECT_THAT(message_of([] { advice().text(); }), HasSubstr("empty"));
  EXPECT_THAT(message_of([] { advice().html(); }), HasSubstr("empty"));
}

TEST(advise, any_layout_has_a_type_to_paste) {
  EXPECT_EQ(cpp_type(particle_text, "aosoa:8", "P"), "il::device_vector<P, il::aosoa<8>>");
  EXPECT_EQ(cpp_type(particle_text, "groups:id@4", "P"),
            "il::device_vector<P, il::tiled_groups<4, il::group<&P::id>>>");
  EXPECT_THROW(cpp_type(particle_text, "groups:size", "P"), argument_error);
  EXPECT_THROW(cpp_type(particle_text, "soa", "P;"), argument_error);
}

TEST(advise, refuses_what_it_cannot_rank) {
  kernel_pattern unweighted = "read=x";
  unweighted.weight = NAN;
  EXPECT_THAT(message_of([] { advise("x:f32", 0, {"read=x"}); }), HasSubstr("at least one record"));
  EXPECT_THAT(message_of([] { advise("x:f32", 1, {}); }), HasSubstr("from 1 to 256 kernels"));
  EXPECT_THAT(message_of([] { advise("x:f32", 1, {kernel_pattern()}); }),
              HasSubstr("read or write"));
  EXPECT_THAT(message_of([&] { advise("x:f32", 1, {unweighted}); }), HasSubstr("weight"));
  EXPECT_THAT(message_of([] { advise("x:u16[65537]", 1, {"write=x"}); }),
              HasSubstr("x:bytes131074(align=2)"));
  EXPECT_THAT(message_of([] { advise("x:f32", SIZE_MAX, {"read=x"}); }), HasSubstr("2^63"));
}

TEST(calibrate, recovers_another_gpu_from_its_timings_and_saves_it) {
  using namespace detail;
  const gpu_facts facts{"a \"slow\" card", 40, 40960, 4 << 20, std::size_t{1} << 30};
  gpu_constants truth{facts.name, 40, 40960, 4 << 20};
  const double slower[] = {0.6, 3, 4.4, 3.5, 4.5, 3.2, 3.4, 4.6, 11, 6.6, 6.2, 9, 5.3};
  const double* factor = slower;
  const gpu_model h100 = gpu_model::h100();
  for (const named_constant& each : named_constants) {
    if (each.fitted) truth.*each.value = gpu_constants::of(h100).*each.value * *factor++;
  }
  ASSERT_EQ(factor, std::end(slower));
  const std::vector<trial> trials = calibration_trials(facts);
  std::vector<timing> timings;
  timings.reserve(trials.size());
  for (const trial& each : trials) {
    const traffic moved = traffic_of(*each.shape, each.kernel);
    timings.push_back({predict(truth, moved, each.kernel.order, each.count).microseconds});
  }
  const std::filesystem::path path =
      testing::TempDir() + "gpu" + std::to_string(getpid()) + ".json";
  fit_constants(facts, trials, timings).model().save(path);
  const gpu_model loaded = gpu_model::load(path);
  std::filesystem::remove(path);

  EXPECT_EQ(loaded.name(), facts.name);
  for (const named_constant& each : named_constants) {
    EXPECT_NEAR(gpu_constants::of(loaded).*each.value / truth.*each.value, 1, 0.1) << each.name;
  }
  EXPECT_THAT(
      message_of<device_error>([] { calibration_trials({"full", 40, 40960, 4 << 20, 1 << 20}); }),
      HasSubstr("free bytes"));
}

}  // namespace
}  // namespace interlane
