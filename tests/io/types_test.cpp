// What a schema says of types, and long arrays, on their way through each format.

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "interlane/convert/convert.hpp"
#include "interlane/io/file.hpp"
#include "interlane/io/numpy_form.hpp"
#include "io/formats.hpp"
#include "io/table_metadata.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"

namespace interlane {
namespace {

using test::message_of;
using test::scratch_folder;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

/// No byte is zero, not even in the padding.
dynamic_vector patterned(const schema& record, std::size_t count) {
  dynamic_vector records(record, "aos", count);
  for (std::size_t i = 0; i < records.size_bytes(); ++i)
    records.data()[i] = static_cast<std::byte>(1 + i % 61);
  return records;
}

std::string bytes_of(const dynamic_vector& records) {
  return {reinterpret_cast<const char*>(records.data()), records.size_bytes()};
}

dynamic_vector loaded_structs(const std::filesystem::path& path) {
  return *std::move(load(path, {.layout = "aos"}).tables.at(0).records);
}

TEST(file_types, meanings_are_kept_and_labels_are_kept_or_noted) {
  const scratch_folder folder;
  const dynamic_vector records = patterned(
      R"(t:datetime(timezone="Asia/Tokyo" unit=10ms) z:complex64 s:string4 u:unicode1 x:f64(unit=km))",
      3);
  EXPECT_THAT(save(folder / "a.safetensors", records), IsEmpty());
  EXPECT_EQ(loaded_structs(folder / "a.safetensors").schema(), records.schema());

  EXPECT_THAT(save(folder / "a.npy", records),
              ElementsAre(EndsWith(R"(no place for the time zone "Asia/Tokyo" of field "t")"),
                          EndsWith(R"(no place for the unit "km" of field "x")")));
  const dynamic_vector again = loaded_structs(folder / "a.npy");
  EXPECT_EQ(again.schema().text(), "t:datetime(unit=10ms) z:complex64 s:string4 u:unicode1 x:f64");
  EXPECT_EQ(bytes_of(again), bytes_of(records));

  EXPECT_THAT(message_of([&] { save(folder / "a.ply", records); }),
              HasSubstr(R"(PLY has no type for field "t", which is datetime)"));
  EXPECT_THAT(message_of([&] { save(folder / "a.npy", patterned("t:duration(unit=ticks)", 1)); }),
              HasSubstr(R"(NumPy has no type for field "t")"));
}

TEST(file_types, version_2_is_written_only_where_version_1_falls_short) {
  const scratch_folder folder;
  for (const auto& [record, version] : {std::pair{"x:>f32[65536]", "1"},
                                        {"p:{v:bytes8(align=4)}", "1"},
                                        {"x:u8[65537]", "2"},
                                        {"p:{z:complex64}", "2"},
                                        {"x:f32(unit=m)", "2"}}) {
    save(folder / "a.safetensors", dynamic_vector(record, "columns", 0));
    EXPECT_THAT(folder.read("a.safetensors"),
                HasSubstr(std::string(R"("interlane.version":")") + version))
        << record;
  }
}

TEST(file_types, the_keys_of_version_1_are_never_written) {
  const scratch_folder folder;
  dataset data;
  for (const char* name : {"a", "b"}) data.tables.push_back({name, patterned("x:f32", 1)});
  for (const char* key : {"interlane.meanings", "interlane.table/b/interlane.meanings"})
    data.metadata[key] = R"({"x": {"unit": "m"}})";
  save(folder / "a.safetensors", data);
  EXPECT_THAT(folder.read("a.safetensors"), testing::Not(HasSubstr("meanings")));
  EXPECT_THAT(save(folder / "a.ply", data), IsEmpty());
}

TEST(file_types, the_items_of_lists_keep_their_types) {
  const scratch_folder folder;
  for (const char* item : {"value:f32(unit=m)", "value:i16[2]", "value:datetime(unit=s)",
                           R"(value:{"100%":i32 z:complex64}[1])"}) {
    list_field list{"l", {"offset:i64", "aos", 2}, patterned(item, 3)};
    list.offsets.data()[sizeof(std::int64_t)] = std::byte{3};
    dataset data;
    data.tables.push_back({"", std::nullopt, {list}});
    save(folder / "a.safetensors", data);
    save(folder / "packed.safetensors", pack(data.tables[0]));
    for (const char* name : {"a.safetensors", "packed.safetensors"}) {
      const dynamic_vector values = load(folder / name).tables.at(0).lists.at(0).values;
      EXPECT_EQ(values.schema(), list.values.schema()) << name;
      EXPECT_EQ(bytes_of(values), bytes_of(list.values)) << name;
    }
  }
}

TEST(file_types, big_endian_records_are_written_and_read_with_their_values) {
  const scratch_folder folder;
  const dynamic_vector big = patterned("a:>u16 b:i16 c:>f32 d:>f64", 5);
  std::string native = bytes_of(big);
  for (auto record = native.begin(); record != native.end(); record += 16) {
    for (const auto& [begin, end] : {std::pair{0, 2}, {4, 8}, {8, 16}})
      std::reverse(record + begin, record + end);
  }
  const auto check = [&](const char* name, const save_options& options) {
    save(folder / name, big, options);
    const dynamic_vector again = loaded_structs(folder / name);
    EXPECT_EQ(again.schema().text(), "a:u16 b:i16 c:f32 d:f64") << name;
    EXPECT_EQ(bytes_of(again), native) << name;
  };
  for (const char* rule : {"aos", "columns", "aosoa:2"}) check("a.safetensors", {.layout = rule});
  for (const auto encoding :
       {ply_encoding::ascii, ply_encoding::binary_little_endian, ply_encoding::binary_big_endian})
    check("a.ply", {.ply_encoding = encoding});
  check("a.npy", {});
  EXPECT_THAT(folder.read("a.npy"), EndsWith(bytes_of(big)));

  EXPECT_THAT(save(folder / "a.bin", big), testing::Contains(HasSubstr("is little-endian")));
  EXPECT_EQ(folder.read("a.bin"), native);
  const dataset raw = load(folder.write("b.bin", bytes_of(big)), {.record = big.schema()});
  EXPECT_EQ(bytes_of(*raw.tables.at(0).records), native);
}

TEST(file_types, big_endian_labels_and_lists_become_the_right_text) {
  const scratch_folder folder;
  list_field list{"indices", {"offset:i64", "aos", 2}, patterned("value:>u16", 1)};
  list.offsets.data()[sizeof(std::int64_t)] = std::byte{1};
  dataset data;
  data.tables.push_back({"", patterned("label:>i16", 1), {list}});
  save(folder / "a.libsvm", data);
  EXPECT_EQ(folder.read("a.libsvm"), "258 258:1\n");
}

TEST(file_types, a_numpy_form_applies_to_the_fields_that_it_fits) {
  std::map<std::string, std::string> metadata;
  numpy_form{"m:>f32[2] p:{x:>i16 y:i16}", {{"p", "Place"}, {"m", "n"}}}.keep_in(metadata);
  const numpy_form form = numpy_form::of(R"("m[1]":f32 p:{x:i16 y:i16} n:u8)", metadata);
  EXPECT_EQ(form.record, schema(R"("m[1]":>f32 p:{x:>i16 y:i16} n:u8)"));
  EXPECT_THAT(form.titles, ElementsAre(Pair("p", "Place")));

  numpy_form{.record = "value:f32[3]", .plain = true}.keep_in(metadata);
  EXPECT_TRUE(numpy_form::of("value:u8", metadata).plain);
  EXPECT_FALSE(numpy_form::of("value:u8 more:u8", metadata).plain);
  numpy_form{"x:f32"}.keep_in(metadata);
  EXPECT_THAT(metadata, IsEmpty());
  EXPECT_THAT(message_of([] { numpy_form::of("x:f32", {{"interlane.numpy", R"({"plain":1})"}}); }),
              HasSubstr("interlane.numpy must have true or false"));
}

TEST(file_types, tables_get_their_own_metadata_back) {
  const std::vector<detail::table_metadata> tables = {
      {"a/%\xff", {{"same", "1"}, {"unlike", "a"}, {"only", "a"}}},
      {"", {{"same", "1"}, {"unlike", "b"}}}};
  const detail::metadata_map joined = detail::join_metadata(tables);
  EXPECT_EQ(joined.at("same"), "1");
  EXPECT_EQ(joined.at("interlane.table/a%2F%25%FF/only"), "a");
  for (const auto& [name, metadata] : tables)
    EXPECT_EQ(detail::metadata_of_table(joined, name), metadata);
}

TEST(long_arrays, frames_pass_through_every_format_that_keeps_them_whole) {
  const scratch_folder folder;
  const dynamic_vector frames = patterned("frame:u8[720][1280][3] t:f64", 3);
  save(folder / "a.npy", frames);
  EXPECT_TRUE(bytes_of(loaded_structs(folder / "a.npy")) == bytes_of(frames));
  save(folder / "a.bin", frames);
  EXPECT_TRUE(folder.read("a.bin") == bytes_of(frames));
  for (const char* rule : {"aos", "groups:t", "columns"}) {
    save(folder / "a.safetensors", frames, {.layout = rule});
    EXPECT_TRUE(bytes_of(loaded_structs(folder / "a.safetensors")) == bytes_of(frames)) << rule;
  }
  EXPECT_THAT(folder.read("a.safetensors").substr(0, 1000),
              HasSubstr(R"("frame":{"dtype":"U8","shape":[3,720,1280,3])"));

  EXPECT_THAT(message_of([&] { save(folder / "a.ply", frames); }),
              testing::AllOf(HasSubstr(R"(field "frame")"), HasSubstr(".safetensors or .npy")));
  EXPECT_THAT(message_of([&] { save(folder / "a.safetensors", frames, {.layout = "soa"}); }),
              HasSubstr("columns keeps each array whole"));
}

TEST(long_arrays, the_padding_inside_structs_is_written_as_zero) {
  const scratch_folder folder;
  const dynamic_vector records = patterned("id:u32 p:{x:u16 a:u8}[40000]", 3);
  std::string expected = bytes_of(records);
  for (std::size_t i = 3; i < expected.size(); i += 4) {
    if (i % records.schema().size() != 3) expected[i] = 0;
  }
  for (const char* name : {"a.bin", "a.npy", "a.safetensors"}) {
    save(folder / name, records);
    EXPECT_TRUE(folder.read(name).ends_with(expected)) << name;
  }
  // The largest items come first, so the structs end the file.
  save(folder / "a.safetensors", records, {.layout = "columns"});
  EXPECT_TRUE(folder.read("a.safetensors").ends_with(expected.substr(expected.size() - 160000)));
}

TEST(long_arrays, structs_that_are_aligned_beyond_their_fields_come_back_from_npy) {
  const scratch_folder folder;
  const schema record = "id:u8 p:{x:f32 y:f32 z:f32 align=16}[30000]";
  save(folder / "a.npy", dynamic_vector(record, "aos", 1));
  EXPECT_EQ(loaded_structs(folder / "a.npy").schema(), record);
  const dynamic_vector gapped("p:{a:u8 v:bytes4(align=4)}[70000]", "aos", 1);
  EXPECT_THAT(message_of([&] { save(folder / "a.npy", gapped); }), HasSubstr("separate places"));
}

TEST(file_types, the_padding_of_a_lists_items_is_written_as_zero) {
  const scratch_folder folder;
  list_field list{"l", {"offset:i64", "aos", 2}, patterned("value:{x:u16 a:u8}", 2)};
  list.offsets.data()[sizeof(std::int64_t)] = std::byte{2};
  dataset data;
  data.tables.push_back({"", std::nullopt, {list}});
  save(folder / "a.safetensors", data);
  EXPECT_THAT(folder.read("a.safetensors"), EndsWith(std::string("\1\2\3\0\5\6\7\0", 8)));
}

TEST(table_reader, starts_at_any_record) {
  const scratch_folder folder;
  constexpr std::size_t count = 20;
  list_field list{"l", {"offset:i64", "aos", count + 1}, patterned("value:u8", count)};
  auto* offsets = reinterpret_cast<std::int64_t*>(list.offsets.data());
  std::iota(offsets, offsets + count + 1, 0);
  dataset data;
  data.tables.push_back({"", patterned("a:u8", count), {list}});
  for (const auto& [name, options] :
       {std::pair{"a.safetensors", save_options{.layout = "aosoa:8"}}, {"a.ply", {}}}) {
    save(folder / name, data, options);
    const detail::input_file file((folder / name).string());
    const auto source = detail::inspect_source(file, {});
    const auto reader = source->read(source->contents().tables.at(0));
    for (const int number : {4, 8, 12, 16, 20}) {
      reader->skip(3);
      const detail::batch read = reader->next(1);
      EXPECT_EQ(*static_cast<const std::uint8_t*>(read.records->address("a", 0)), number);
      EXPECT_EQ(static_cast<int>(read.lists.at(0).take(1)[0]), number);
    }
  }
  save(folder / "b.safetensors", *data.tables[0].records, {.layout = "aosoa:8"});
  const detail::input_file file((folder / "b.safetensors").string());
  const auto source = detail::inspect_source(file, {});
  const auto part = source->read(source->contents().tables.at(0))->part(11, 7, device::cpu);
  const detail::batch read = part->next(7);
  ASSERT_EQ(read.count, 7U);
  EXPECT_EQ(*static_cast<const std::uint8_t*>(read.records->address("a", 6)), 18);
}

}  // namespace
}  // namespace interlane
