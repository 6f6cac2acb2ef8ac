// convert() and plan as users call them, on the host.

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <future>
#include <numeric>

#include "support/errors.hpp"
#include "support/scenario.hpp"

namespace interlane::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

template <class T>
T read(const dynamic_view& view, std::string_view leaf, std::size_t i) {
  T value;
  std::memcpy(&value, view.address(leaf, i), sizeof value);
  return value;
}

std::string fault_of_convert(const scenario& task, unsigned threads) {
  const host_copy from(task.from);
  const host_copy to(task.to);
  convert(from.view(), to.view(), {.threads = threads});
  return task.fault_in(to.bytes());
}

std::string refusal(const schema& from, const schema& to, const field_map& map = {}) {
  return message_of([&] { return plan(from, "aos", to, "soa", map); });
}

TEST(convert, accepts_every_random_pair_of_views) {
  for (std::uint64_t seed = 10'000; seed < 10'000 + random_rounds(1500); ++seed) {
    ASSERT_EQ(fault_of_convert(random_scenario(seed, 4000), 0), "") << "seed " << seed;
  }
}

TEST(convert, splits_large_data_over_threads) {
  for (std::uint64_t seed = 0; seed < random_rounds(12); ++seed) {
    ASSERT_EQ(fault_of_convert(random_scenario(seed, 4'000'000), 2 + seed % 4), "")
        << "seed " << seed;
  }
  EXPECT_EQ(fault_of_convert(simple_scenario("packed t:f64 b:u8[3]", "soa", "aos", 1'000'003), 3),
            "");
}

TEST(convert, works_from_several_threads_at_once) {
  const scenario task = simple_scenario("f:f64[5]", "aos", "aosoa:16", 80'001);
  const plan shared(task.from.record, "aos", "aosoa:16");
  std::array<std::future<std::string>, 4> faults;
  for (auto& fault : faults) {
    fault = std::async(std::launch::async, [&] {
      const host_copy from(task.from);
      const host_copy to(task.to);
      shared.run(from.view(), to.view(), {.threads = 3});
      return task.fault_in(to.bytes());
    });
  }
  for (auto& fault : faults) EXPECT_EQ(fault.get(), "");
}

TEST(convert, uses_threads_again_in_a_forked_child) {
#ifdef INTERLANE_TESTS_EMULATED
  GTEST_SKIP() << "qemu-user cannot start threads in the child of a threaded process";
#endif
  const scenario task = simple_scenario("f:f64[5]", "aos", "soa", 80'001);
  ASSERT_EQ(fault_of_convert(task, 4), "");
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(fault_of_convert(task, 4).empty() ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(fault_of_convert(task, 4), "");
}

TEST(convert, keeps_the_payload_of_a_signalling_nan) {
  const std::vector<std::uint32_t> bits(300, 0xFF902030);
  dynamic_vector columns("f:f32[3]", "soa", 100);
  convert({"f:f32[3]", "aos", bits.data(), 100}, columns);
  for (std::size_t i = 0; i < 100; ++i)
    EXPECT_EQ(read<std::uint32_t>(columns, "f[1]", i), 0xFF902030);
}

TEST(convert, leaves_the_holes_of_a_selection_from_wider_records) {
  const schema selection = "packed y:f32@4 green:u8@13 nz:f32@23";
  std::vector<std::uint8_t> wide(27 * 50);
  std::iota(wide.begin(), wide.end(), std::uint8_t{0});
  dynamic_vector columns(selection, "soa", 50);
  convert({selection, "aos", wide.data(), 50}, columns);
  std::vector<std::uint8_t> other(wide.size(), 0xEE);
  convert(columns, {selection, "aos", other.data(), 50});
  for (std::size_t i = 0; i < wide.size(); ++i) {
    const std::size_t at = i % 27;
    ASSERT_EQ(other[i], (at >= 4 && at < 8) || at == 13 || at >= 23 ? wide[i] : 0xEE) << i;
  }
}

TEST(convert, reaches_records_beyond_32_bit_offsets) {
  // Only the last pages of each allocation are touched.
  const std::pair<const char*, std::size_t> cases[] = {{"f:f32[62]", 35'000'001},
                                                       {"b:u8", (1ULL << 32) + 1001}};
  for (const auto& [record, count] : cases) {
    const scenario there = simple_scenario(record, "aos", "aos", 1000);
    const host_copy original(there.from);
    const host_copy back(there.to);
    dynamic_vector records(record, "aos", count);
    dynamic_vector tiles(record, "aosoa:32", count);
    convert(original.view(), records.view().slice(count - 1000, 1000));
    convert(records.view().slice(count - 1000, 1000), tiles.view().slice(count - 1000, 1000));
    convert(tiles.view().slice(count - 1000, 1000), back.view());
    EXPECT_EQ(there.fault_in(back.bytes()), "");
    const std::size_t last_tile = (count - 1) / 32 * 32 * records.schema().size();
    const std::size_t size = records.schema().leaves()[0].type.size;
    EXPECT_EQ(std::memcmp(tiles.data() + last_tile + (count - 1) % 32 * size,
                          original.view().address(0, 999), size),
              0);
  }
}

TEST(convert, repeats_a_source_of_stride_zero) {
  const std::int32_t value = 7;
  std::vector<std::int32_t> out(40);
  convert({"n:i32", {strided(&value, 0)}, 40}, {"n:i32", "aos", out.data(), 40});
  EXPECT_EQ(out, std::vector<std::int32_t>(40, 7));
}

TEST(field_map, renames_leaves_records_and_arrays) {
  std::vector<std::int32_t> values(8 * 20);
  std::iota(values.begin(), values.end(), 0);
  const dynamic_view from("x:i32 f_rest_0:i32 f_rest_1:i32 v:{u:i32 w:i32} c:{r:i32 g:i32} id:i32",
                          "aos", values.data(), 20);
  dynamic_vector to("pos:{x:i32} sh:i32[2] speed:{w:i32 u:i32} colour:i32[2] id:i32 twin:i32",
                    "aosoa:8", 20);
  convert(from, to,
          {{"x", "pos.x"},
           {"f_rest_0", "sh[0]"},
           {"f_rest_1", "sh[1]"},
           {"v", "speed"},
           {"c", "colour"},
           {"x", "twin"}},
          {});
  std::vector<std::int32_t> last;
  for (const leaf& value : to.schema().leaves())
    last.push_back(read<std::int32_t>(to, value.name, 19) - 8 * 19);
  EXPECT_THAT(last, ElementsAre(0, 1, 2, 4, 3, 5, 6, 7, 0));
}

TEST(field_map, can_send_one_leaf_to_many) {
  std::vector<std::uint16_t> values(2 * 100);
  std::iota(values.begin(), values.end(), std::uint16_t{0});
  field_map map;
  for (int i = 0; i < 20; ++i) map.push_back({"b", "c[" + std::to_string(i) + "]"});
  dynamic_vector to("c:u16[20]", "soa", 100);
  convert({"a:u16 b:u16", "aos", values.data(), 100}, to, map, {});
  for (const field_pair& pair : map) {
    for (std::size_t i = 0; i < 100; ++i) ASSERT_EQ(read<std::uint16_t>(to, pair.to, i), 2 * i + 1);
  }
}

TEST(convert_errors, name_the_field) {
  EXPECT_THAT(refusal("x:f32 y:f32", "x:f32 z:f32"),
              AllOf(HasSubstr("\"z\" is missing"), HasSubstr("x, y")));
  EXPECT_THAT(refusal("x:f32", "x:i32"), AllOf(HasSubstr("\"x\" is f32"), HasSubstr("is i32")));
  EXPECT_THAT(refusal("x:bytes3", "x:bytes4"), HasSubstr("bytes3"));
  EXPECT_THAT(refusal("x:f32", "y:f32", {{"q", "y"}}),
              HasSubstr("\"q\", but the source has no such"));
  EXPECT_THAT(refusal("x:f32", "y:f32", {{"x", "q"}}),
              HasSubstr("\"q\", but the destination has no such"));
  EXPECT_THAT(refusal("x:f32", "y:f32", {{"x", "y"}, {"x", "y"}}), HasSubstr("fills \"y\" twice"));
  EXPECT_THAT(refusal("x:f32[2]", "y:f32[3]", {{"x", "y"}}), HasSubstr("2 leaves"));
  EXPECT_THAT(refusal("p:{x:f32 y:f32 z:f32}", "q:{y:f32 x:f32 w:f32}", {{"p", "q"}}),
              HasSubstr("but for \"q.w\""));
  EXPECT_THAT(refusal("p:f32[2][3]", "q:f32[3][2]", {{"p", "q"}}), HasSubstr("one by one"));
}

TEST(convert_errors, spare_other_fields_and_records_of_the_same_block) {
  for (const char* rule : {"aos", "soa", "aosoa:8"}) {
    std::vector<std::int32_t> values(4 * 100);
    std::iota(values.begin(), values.end(), 0);
    dynamic_vector block("a:i32 b:i32 c:i32 d:i32", rule, 100);
    convert({block.schema(), "aos", values.data(), 100}, block);
    const dynamic_view all = block;
    convert(all, all.select({"b"}), {{"a", "b"}}, {});
    EXPECT_EQ(read<std::int32_t>(block, "b", 99), 4 * 99);
    convert(all.select({"a", "c"}), all.select({"b", "d"}), {{"c", "b"}, {"a", "d"}}, {});
    EXPECT_EQ(read<std::int32_t>(block, "b", 99), 4 * 99 + 2);
    convert(all.slice(0, 50), all.slice(50, 50).select({"a"}));
    EXPECT_EQ(read<std::int32_t>(block, "a", 99), 4 * 49);
    EXPECT_THAT(
        message_of([&] { convert(all, all.select({"a", "b"}), {{"b", "a"}, {"c", "b"}}, {}); }),
        HasSubstr("overlap"));
    EXPECT_THAT(message_of([&] { convert(all.slice(0, 51), all.slice(49, 51).select({"a"})); }),
                HasSubstr("overlap"));
  }
}

TEST(convert_errors, name_a_block_that_is_too_small_for_its_stagger) {
  std::vector<float> tight(3 * 1000);
  const schema record = "x:f32 y:f32 z:f32";
  EXPECT_THAT(message_of([&] { return dynamic_view(record, "soa", tight.data(), 1000); }),
              HasSubstr("a pointer for each field"));
  EXPECT_THAT(message_of([&] {
                return dynamic_view(record, "soa", std::as_writable_bytes(std::span(tight)), 1000);
              }),
              HasSubstr("the block has 12000"));
}

TEST(described_source, is_not_read_across_a_page_between_its_fields) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  constexpr std::size_t count = 40;
  auto* pages = static_cast<std::byte*>(
      mmap(nullptr, 4 * page * count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_NE(pages, MAP_FAILED);
  for (std::size_t i = 0; i < count; ++i) {
    pages[(4 * i + 1) * page - 4] = static_cast<std::byte>(i);
    ASSERT_EQ(mprotect(pages + (4 * i + 1) * page, page, PROT_NONE), 0);
  }
  const auto stride = static_cast<std::ptrdiff_t>(4 * page);
  dynamic_vector to("x:i32 y:i32 z:i32", "soa", count);
  convert({to.schema(),
           {{pages + page - 8, stride}, {pages + page - 4, stride}, {pages + 2 * page, stride}},
           count},
          to);
  EXPECT_EQ(read<std::int32_t>(to, "y", count - 1), count - 1);
  munmap(pages, 4 * page * count);
}

TEST(convert_errors, name_unequal_counts_and_a_read_only_destination) {
  dynamic_vector three("x:f32", "aos", 3);
  const dynamic_vector constant("x:f32", "aos", 3);
  EXPECT_THAT(message_of([&] { convert(dynamic_vector("x:f32", "soa", 5), three); }),
              HasSubstr("the source has 5 records, but the destination has 3"));
  EXPECT_THAT(message_of([&] { convert(three, constant); }), HasSubstr("read-only"));
}

TEST(convert_errors, name_overlaps_and_change_nothing) {
  std::vector<std::int32_t> data(1000);
  std::iota(data.begin(), data.end(), 0);
  const std::vector<std::int32_t> before = data;
  const schema record = "a:i32 b:i32";
  const dynamic_view source(record, "aos", data.data(), 50);
  const auto into = [&](const dynamic_view& to) {
    return message_of([&] { convert(source, to); });
  };
  EXPECT_THAT(into(source), HasSubstr("the source and the destination overlap"));
  EXPECT_THAT(into({record, "aosoa:2", &data[99], 50}),
              HasSubstr("the source and the destination overlap"));
  EXPECT_THAT(into({record, {{&data[200], 4}, {&data[249], 4}}, 50}),
              HasSubstr("fields \"a\" and \"b\" overlap"));
  EXPECT_THAT(into({record, {{&data[200], 8}, {&data[202], 8}}, 50}),
              HasSubstr("fields \"a\" and \"b\" overlap"));
  EXPECT_THAT(into({record, {{&data[200], 2}, {&data[400], 4}}, 50}), HasSubstr("its stride is 2"));
  EXPECT_EQ(data, before);
}

TEST(convert, allows_parts_of_one_buffer_that_share_no_byte) {
  std::vector<std::int32_t> data(2 * 64);
  std::iota(data.begin(), data.end(), 0);
  const dynamic_view tiles("a:i32 b:i32", "aosoa:64", data.data(), 64);
  convert(tiles.slice(0, 30), tiles.slice(30, 30));
  EXPECT_EQ(read<std::int32_t>(tiles, "b", 59), 64 + 29);
  EXPECT_THAT(message_of([&] { convert(tiles.slice(0, 30), tiles.slice(29, 30)); }),
              HasSubstr("overlap"));

  const dynamic_view records("a:i32 b:i32", "aos", data.data(), 64);
  convert(records.select({"a"}), records.select({"b"}), {{"a", "b"}}, {});
  EXPECT_EQ(data[21], 20);
}

TEST(plan, runs_on_other_buffers_and_counts) {
  const plan planned("id:u16 pos:f32[3]", "aos", "aosoa:8");
  for (const std::size_t count : {0, 1, 9, 1000}) {
    const scenario task = simple_scenario("id:u16 pos:f32[3]", "aos", "aosoa:8", count);
    const host_copy from(task.from);
    const host_copy to(task.to);
    planned.run(from.view(), to.view());
    EXPECT_EQ(task.fault_in(to.bytes()), "");
  }
}

TEST(kept_plans, tell_apart_conversions_that_look_alike) {
  std::array<std::int16_t, 4> source{1, 2, 3, 4};
  const auto converted = [&](const char* record, std::ptrdiff_t stride, const char* fields) {
    std::array<std::int16_t, 2> result{};
    convert(dynamic_view(record, {strided(source.data(), stride)}, 2).select(fields),
            dynamic_view("a:i16", "aos", result.data(), 2));
    return result;
  };
  for (int turn = 0; turn < 3; ++turn) {
    EXPECT_THAT(converted("a:i16", 2, "a"), ElementsAre(1, 2));
    EXPECT_THAT(converted("a:i16", 4, "a"), ElementsAre(1, 3));
    EXPECT_THAT(converted("a:>i16", 2, "a"), ElementsAre(256, 512));
    EXPECT_THAT(converted("a:i16", 2, "a:i16(scale=2)"), ElementsAre(2, 4));
    EXPECT_THAT(converted("a:i16", 2, "a:i16(scale=3)"), ElementsAre(3, 6));
    EXPECT_THROW(converted("a:u16", 2, "a"), argument_error);
    if (turn == 1) release_memory();
  }
}

TEST(kept_plans, may_be_dropped_while_other_threads_use_them) {
  const auto count_faults = [](int thread) {
    int faults = 0;
    // More shapes than are kept.
    for (int i = 0; i < 300; ++i) {
      const schema record = "a:u8[" + std::to_string(1 + i % 100) + "] b:u8";
      const scenario work = simple_scenario(record, "aos", "columns", 5);
      const host_copy from(work.from);
      const host_copy to(work.to);
      convert(from.view(), to.view());
      faults += work.fault_in(to.bytes()).empty() ? 0 : 1;
      if (thread == 0 && i % 70 == 0) release_memory();
    }
    return faults;
  };
  std::future<int> other = std::async(std::launch::async, count_faults, 1);
  EXPECT_EQ(count_faults(0), 0);
  EXPECT_EQ(other.get(), 0);
}

TEST(plan, fits_columns_wherever_they_lie) {
  std::array<std::array<std::int32_t, 2>, 2> columns{};
  const std::array<std::int32_t, 4> records = {1, 2, 3, 4};
  const dynamic_view from("a:i32 b:i32", "aos", records.data(), 2);
  const plan planned(from.schema(), "aos", "soa");
  planned.run(from, {from.schema(), {{columns[1].data(), 4}, {columns[0].data(), 4}}, 2});
  EXPECT_THAT(columns, ElementsAre(ElementsAre(2, 4), ElementsAre(1, 3)));
}

TEST(plan, refuses_views_that_it_was_not_made_for) {
  const plan planned("x:f32 y:f32", "aos", "soa");
  dynamic_vector records("x:f32 y:f32", "aos", 4);
  dynamic_vector tiles("x:f32 y:f32", "aosoa", 4);
  dynamic_vector other("x:f32 z:f32", "soa", 4);
  EXPECT_THAT(message_of([&] { planned.run(records, tiles); }),
              HasSubstr("destination is soa, but this one is aosoa:32"));
  EXPECT_THAT(message_of([&] { planned.run(records, other); }), HasSubstr("`x:f32 z:f32`"));
}

TEST(convert_on_the_cpu, stays_within_its_documented_stack) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer takes stack of its own";
#endif
  const auto work = [](void*) -> void* {
    for (const std::size_t count : {100'001, 1'000'001}) {
      const dynamic_vector from("a:f32 b:f32 c:u8", "aosoa:4", count);
      for (const char* layout : {"aos", "soa", "aosoa:8", "aosoa:64"}) {
        dynamic_vector to(from.schema(), layout, count);
        convert(from, to, {.threads = 1});
      }
    }
    return nullptr;
  };
  constexpr std::uint8_t unused = 0xA5;
  std::vector<std::uint8_t> stack(1 << 20, unused);
  pthread_attr_t attributes;
  pthread_t thread{};
  ASSERT_EQ(pthread_attr_init(&attributes), 0);
  ASSERT_EQ(pthread_attr_setstack(&attributes, stack.data(), stack.size()), 0);
  ASSERT_EQ(pthread_create(&thread, &attributes, work, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  const auto deepest = std::ranges::find_if(stack, [](std::uint8_t b) { return b != unused; });
  EXPECT_LT(stack.end() - deepest, 96 << 10);
}

TEST(convert_errors, say_what_cuda_lacks) {
  if (cuda_available()) GTEST_SKIP() << "this machine has a GPU";
  float value = 0;
  EXPECT_THAT(message_of<device_error>([&] {
                convert(dynamic_vector("x:f32", "aos", 1),
                        {"x:f32", "aos", &value, 1, device::cuda});
              }),
              HasSubstr("CUDA"));
}

}  // namespace
}  // namespace interlane::test
