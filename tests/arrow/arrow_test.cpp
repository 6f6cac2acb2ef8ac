// The C data interface against structs that are built and read by hand. tests/python/test_arrow.py
// compares the types with PyArrow's.

#include <cstring>
#include <numeric>

#include "arrow/hand_built.hpp"
#include "support/errors.hpp"

namespace interlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::int16_t counting[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,
                                     10, 11, 12, 13, 14, 15, 16, 17, 18, 19};

built_array shorts(std::int64_t offset = 0) {
  return {.format = "s", .length = 20 - offset, .buffers = {nullptr, counting}, .offset = offset};
}

built_array batch_of(std::int64_t length, std::vector<built_array> columns) {
  return {.format = "+s", .length = length, .children = std::move(columns)};
}

template <class Value>
std::vector<Value> values_at(const void* first, std::size_t count) {
  std::vector<Value> values(count);
  std::memcpy(values.data(), first, count * sizeof(Value));
  return values;
}

template <class Value>
std::vector<Value> in_aos(const table_view& rows) {
  const table joined = to_table(rows, "aos");
  return values_at<Value>(joined.records->data(),
                          joined.size() * joined.records->schema().size() / sizeof(Value));
}

table_view borrowed(const schema& record, const void* data, std::size_t count) {
  return {.batches = {{dynamic_view(record, "aos", data, count)}}};
}

struct exported {
  explicit exported(const table_view& rows) { to_arrow(rows, type.get(), array.get()); }

  std::string format(int i) { return type->children[i]->format; }
  const void* values(int i) { return array->children[i]->buffers[1]; }

  arrow_handle<ArrowSchema> type;
  arrow_handle<ArrowArray> array;
};

TEST(from_arrow, shares_numbers_and_adds_up_the_offsets) {
  built_array pairs{"+w:2", 5, {nullptr}, {shorts(3)}, "pairs", 1};
  built_array batch = batch_of(2, {named("a", shorts(4)), pairs});
  batch.offset = 2;
  batch.metadata = {"source", "lab", "pandas", "{}"};
  arrow_producer producer;
  table_view rows = producer.import(batch);
  EXPECT_EQ(rows.batches[0].records->schema().text(), "a:i16 pairs:i16[2]");
  EXPECT_EQ(rows.batches[0].records->address("a", 0), counting + 6);
  EXPECT_FALSE(rows.batches[0].records->writable());
  EXPECT_THAT(in_aos<std::int16_t>(rows), ElementsAre(6, 9, 10, 7, 11, 12));
  EXPECT_THAT(rows.metadata, ElementsAre(std::pair("source", "lab")));
  EXPECT_EQ(producer.releases, 0);
  rows = {};
  EXPECT_EQ(producer.releases, 1);
}

TEST(from_arrow, reads_arrays_of_structs_of_any_length) {
  std::vector<std::int16_t> numbers(4001);
  std::iota(numbers.begin(), numbers.end(), 0);
  const built_array x{"s", 4000, {nullptr, numbers.data()}, {}, "x"};
  const built_array y{"s", 4000, {nullptr, numbers.data()}, {}, "y", 1};
  for (const int length : {3, 2000}) {
    arrow_producer producer;
    const std::vector<std::int16_t> read = in_aos<std::int16_t>(
        producer.import({"+w:" + std::to_string(length), 2, {nullptr}, {batch_of(4000, {x, y})}}));
    std::vector<std::int16_t> expected;
    expected.reserve(read.size());
    for (int i = 0; i < 4 * length; ++i) expected.push_back(numbers[i / 2 + i % 2]);
    EXPECT_EQ(read, expected);
  }
}

TEST(from_arrow, copies_bools_and_gives_null_times_no_time) {
  const std::uint8_t bits[] = {0b1010'0000, 0b0011'1001, 0b1};
  arrow_producer producer;
  EXPECT_THAT(in_aos<std::uint8_t>(producer.import({"b", 12, {nullptr, bits}, {}, "", 5})),
              ElementsAre(1, 0, 1, 1, 0, 0, 1, 1, 1, 0, 0, 1));
  const std::int32_t days[] = {0, 0, 0, 0, 0, -3, 7, 9};
  const table_view dates = producer.import({"tdD", 3, {bits, days}, {}, "", 5}, {.column = "day"});
  EXPECT_EQ(dates.batches[0].records->schema().text(), "day:datetime(unit=D)");
  EXPECT_THAT(in_aos<std::int64_t>(dates), ElementsAre(-3, INT64_MIN, 9));
}

// The values 9 and 11 of `counting` are null.
constexpr std::uint8_t two_nulls[] = {0xFF, 0b1111'0101, 0xFF};

built_array shorts_with_nulls(std::int64_t offset) {
  built_array made = named("n", shorts(offset));
  made.buffers[0] = two_nulls;
  return made;
}

TEST(from_arrow, fills_nulls_in_the_batches_that_have_them) {
  arrow_producer producer;
  const std::vector batches = {batch_of(2, {named("n", shorts())}),
                               batch_of(4, {shorts_with_nulls(8)})};
  ArrowArrayStream stream = producer.stream(batches);
  const table_view rows = from_arrow(&stream, {.fields = "n:f32(scale=2 missing=-1)"});
  EXPECT_THAT(in_aos<float>(rows), ElementsAre(0, 2, 16, -1, 20, -1));
  EXPECT_TRUE(rows.null_masks.empty());
  EXPECT_THAT(message_of<argument_error>([&] { producer.import(batches[1], {.fields = ":i32"}); }),
              HasSubstr("give missing="));
}

TEST(from_arrow, gives_the_masks_to_a_caller_that_selects_later) {
  arrow_producer producer;
  const table_view rows = producer.import(batch_of(3, {named("a", shorts()), shorts_with_nulls(8)}),
                                          {.fields = "m=n", .applies_fields = false});
  ASSERT_EQ(rows.null_masks.size(), 1U);
  EXPECT_EQ(rows.null_masks[0].from, "n");
  EXPECT_THAT(in_aos<std::uint8_t>(rows), ElementsAre(8, 0, 0, 9, 0, 1, 10, 0, 0));
}

built_array letters(const char* text, const std::int8_t* indices) {
  static constexpr std::int32_t offsets[] = {0, 1, 2};
  return batch_of(2, {{.format = "c",
                       .length = 2,
                       .buffers = {nullptr, indices},
                       .name = "c",
                       .dictionary = {{"u", 2, {nullptr, offsets, text}}}}});
}

TEST(from_arrow, numbers_the_values_of_all_dictionaries_once) {
  const std::int8_t indices[] = {1, 0};
  arrow_producer producer;
  ArrowArrayStream stream = producer.stream({letters("ab", indices), letters("ca", indices)});
  const table_view rows = from_arrow(&stream, {.fields = "code=c:u8(codes)"});
  EXPECT_THAT(in_aos<std::uint8_t>(rows), ElementsAre(1, 0, 0, 2));
  EXPECT_THAT(rows.vocabularies.at("c").strings, ElementsAre("a", "b", "c"));
}

TEST(from_arrow, refuses_codes_that_point_outside_their_dictionary) {
  const auto refusal = [](const built_array& batch) {
    arrow_producer producer;
    return message_of<argument_error>([&] { producer.import(batch, {.fields = ":(codes)"}); });
  };
  const std::int8_t indices[] = {-1, 0, 2};
  EXPECT_THAT(refusal(letters("ab", indices)), HasSubstr("its dictionary has no value -1"));
  EXPECT_THAT(refusal(letters("ab", indices + 1)), HasSubstr("its dictionary has no value 2"));
  const std::int32_t view[] = {13, 0, 0, 4};
  const std::int64_t size = 16;
  built_array batch = letters("ab", indices);
  batch.children[0].dictionary = {{"vu", 1, {nullptr, view, "sixteen letters.", &size}}};
  EXPECT_THAT(refusal(batch), HasSubstr("lies outside its buffers"));
}

TEST(from_arrow, selects_before_it_looks_at_types) {
  const std::int32_t offsets[] = {2, 2, 5};
  const built_array batch = batch_of(2, {named("x", shorts()),
                                         {"d:5,2", 2, {}, {}, "price"},
                                         named("y", shorts(10)),
                                         {"+l", 2, {nullptr, offsets}, {shorts(1)}, "hits"}});
  arrow_producer producer;
  ArrowArray* array = producer.array(batch);
  EXPECT_THAT(message_of<unsupported_type_error>([&] { from_arrow(producer.type(batch), array); }),
              HasSubstr("\"price\" holds decimals"));
  const table_view rows = from_arrow(producer.type(batch), array, {.fields = "h=hits, p=(y,x)"});
  EXPECT_EQ(array->release, nullptr);
  EXPECT_THAT(in_aos<std::int16_t>(rows), ElementsAre(10, 0, 11, 1));
  const csr_list& hits = rows.batches[0].lists.at(0);
  EXPECT_EQ(hits.name, "h");
  EXPECT_THAT(values_at<std::int32_t>(hits.offsets.address(0, 0), 3), ElementsAre(0, 0, 3));
  EXPECT_EQ(hits.values.address(0, 0), counting + 3);
}

TEST(from_arrow, refuses_malformed_structs) {
  const std::int32_t falling[] = {0, 3, 1};
  const std::int32_t too_far[] = {0, 3, 21};
  const std::uint8_t one_null = 0b01;
  const auto tensor = [](const char* text) {
    built_array made{"+w:6", 2, {nullptr}, {shorts()}};
    made.metadata = {"ARROW:extension:name", "arrow.fixed_shape_tensor", "ARROW:extension:metadata",
                     text};
    return made;
  };
  built_array deep = shorts();
  for (int i = 0; i < 70; ++i) deep = {"+w:1", 2, {nullptr}, {deep}};
  const std::pair<built_array, const char*> cases[] = {
      {{"s", 2, {nullptr}}, "buffer 1 is missing"},
      {{"s", -1, {nullptr, counting}}, "negative length"},
      {{"s", 2, {&one_null, counting}}, "has nulls"},
      {{"+s", 2, {&one_null}, {named("x", shorts())}}, "structs has nulls"},
      {batch_of(21, {named("x", shorts())}), "has 20 values, and needs 21"},
      {batch_of(2, {named("x", shorts()), named("x", shorts())}), "the same name"},
      {batch_of(2, {}), "no fields"},
      {{"+l", 2, {nullptr, falling}, {shorts()}}, "offsets fall"},
      {{"+l", 2, {nullptr, too_far}, {shorts()}}, "has 20 values, and needs 21"},
      {{"+w:2", 2}, "one child"},
      {{"+w:x", 2, {nullptr}, {shorts()}}, "type \"+w:x\""},
      {{"tsx:", 2, {nullptr, counting}}, "type \"tsx:\""},
      {tensor(R"({"shape":[2,4]})"), "tensors have 6 values"},
      {tensor("{"), "tensors have 6 values"},
      {tensor(R"({"shape":[2,3],"permutation":[1,0]})"), "permuted"},
      {deep, "nest at most"}};
  for (const auto& refused : cases) {
    arrow_producer producer;
    EXPECT_THAT(message_of([&] { producer.import(refused.first); }), HasSubstr(refused.second));
    EXPECT_EQ(producer.releases, 0);
  }
}

TEST(from_arrow, keeps_the_batches_of_a_stream_that_it_does_not_refuse) {
  const auto batch = [](int length, int first) {
    return batch_of(length, {named("x", shorts(first))});
  };
  arrow_producer producer;
  ArrowArrayStream stream = producer.stream({batch(2, 0), batch(0, 0), batch(1, 7)});
  EXPECT_THROW(from_arrow(&stream, {.fields = "typo"}), unknown_field_error);
  table_view rows = from_arrow(&stream);
  EXPECT_EQ(rows.batches.size(), 2U);
  EXPECT_THAT(in_aos<std::int16_t>(rows), ElementsAre(0, 1, 7));
  EXPECT_THAT(message_of([&] { from_arrow(&stream); }), HasSubstr("has been released"));
  rows = {};
  EXPECT_EQ(producer.releases, 3);

  stream = producer.stream({batch(2, 0), {"", 0}});
  EXPECT_THAT(message_of([&] { from_arrow(&stream); }), HasSubstr("the line is down"));
  EXPECT_EQ(producer.releases, 4);
}

TEST(to_arrow, shares_dense_columns_until_the_last_moved_child_is_released) {
  table_view rows = share({.name = {}, .records = dynamic_vector("p:{x:f32} v:f32[2]", "soa", 3)});
  const std::weak_ptr<const void> owner = rows.owner;
  const void* x = rows.batches[0].records->address("p.x", 0);
  auto batch = std::make_unique<exported>(std::exchange(rows, {}));
  EXPECT_EQ(batch->format(1), "+w:2");
  arrow_handle<ArrowArray> moved(batch->array->children[0]->children[0]);
  arrow_handle<ArrowSchema> moved_type(batch->type->children[0]);
  batch.reset();
  EXPECT_EQ(moved->buffers[1], x);
  EXPECT_STREQ(moved_type->children[0]->name, "x");
  EXPECT_FALSE(owner.expired());
  moved = {};
  EXPECT_TRUE(owner.expired());
}

TEST(to_arrow, copies_what_has_no_owner_or_another_byte_order) {
  exported unowned(borrowed("x:i16", counting, 3));
  EXPECT_NE(unowned.values(0), counting);
  EXPECT_THAT(values_at<std::int16_t>(unowned.values(0), 3), ElementsAre(0, 1, 2));
  table_view big = borrowed("x:>i16", counting, 3);
  big.owner = std::make_shared<int>();
  EXPECT_THAT(values_at<std::int16_t>(exported(big).values(0), 3), ElementsAre(0, 256, 512));
}

TEST(to_arrow, and_back_keeps_a_frame_in_place) {
  const table_view frames =
      share({.name = {}, .records = dynamic_vector("id:u8 frame:u8[720][1280][3]", "columns", 2)});
  exported batch(frames);
  const table_view back = from_arrow(batch.type.get(), batch.array.get());
  EXPECT_EQ(back.batches[0].records->schema(), frames.batches[0].records->schema());
  EXPECT_EQ(back.batches[0].records->address("frame[719][1279][2]", 1),
            frames.batches[0].records->address("frame[719][1279][2]", 1));
}

TEST(to_arrow, and_back_keeps_meanings_and_labels) {
  const schema record(
      "packed t:datetime(timezone=UTC unit=us) s:string4 u:unicode1 "
      "c:{d:f32(unit=km) ok:bool}[1] id:bytes16(arrow=\"arrow.uuid\")");
  std::vector<char> bytes(record.size());
  for (const std::size_t at : {0, 8, 12, 16, 20, 30}) bytes[at] = 1;
  exported batch(borrowed(record, bytes.data(), 1));
  EXPECT_EQ(batch.format(0), "tsu:UTC");
  const table_view back = from_arrow(batch.type.get(), batch.array.get());
  std::vector<char> again(bytes.size());
  const dynamic_view target(record, "aos", again.data(), 1);
  convert(*back.batches[0].records, target);
  EXPECT_EQ(again, bytes);
  for (const leaf& value : record.leaves())
    EXPECT_EQ(std::get<leaf_type>(back.batches[0].records->schema().find(value.name)->element),
              value.type);
}

TEST(to_arrow, gives_a_stream_one_type_whatever_its_batches_hold) {
  const std::int64_t days[] = {1, 2, std::int64_t{1} << 40};
  const dynamic_view all("t:datetime(unit=D)", "aos", days, 3);
  for (const std::size_t second : {1, 2}) {
    arrow_handle<ArrowArrayStream> stream;
    to_arrow({.batches = {{all.slice(0, 1)}, {all.slice(second, 1)}}}, stream.get());
    const table_view back = from_arrow(stream.get());
    const std::int64_t unit = second == 1 ? 1 : 86400;
    EXPECT_EQ(back.batches.size(), second == 1 ? 2U : 1U);
    EXPECT_THAT(in_aos<std::int64_t>(back), ElementsAre(unit, days[second] * unit));
  }
}

TEST(to_arrow, refuses_what_arrow_cannot_hold_and_writes_nothing) {
  const std::uint32_t bytes[] = {0xD800, 1U << 30, 0, 0};
  for (const auto& refused : {std::pair{"x:longdouble", "no type for field \"x\""},
                              {"p:{x:duration(unit=Y)}", "no type for field \"p.x\""},
                              {"x:bytes1(type=posit8)", "no type"},
                              {"x:duration(unit=h)", "overflow"},
                              {"x:unicode1", "U+D800"}}) {
    ArrowArrayStream stream = {};
    EXPECT_THAT(message_of([&] { to_arrow(borrowed(refused.first, bytes, 1), &stream); }),
                HasSubstr(refused.second));
    EXPECT_EQ(stream.release, nullptr);
  }
}

}  // namespace
}  // namespace interlane::test
