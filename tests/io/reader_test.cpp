#include "interlane/io/reader.hpp"

#include <fmt/core.h>

#include <fstream>
#include <functional>

#include "interlane/io/writer.hpp"
#include "numbered_rows.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"

namespace interlane {
namespace {

using test::leaf_values;
using test::mesh_text;
using test::message_of;
using test::numbered_rows;
using test::scratch_folder;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Each table as `name: record text | list list`.
std::vector<std::string> outline(const reader& file) {
  std::vector<std::string> lines;
  for (const table_info& table : file.contents().tables) {
    std::string& line = lines.emplace_back(table.name + ":");
    if (table.record) line += ' ' + table.record->text();
    for (const list_info& list : table.lists) line += " | " + list.name;
  }
  return lines;
}

/// The same 100 rows in each way that a file can hold lists.
std::vector<std::filesystem::path> files_of_rows(const scratch_folder& folder) {
  const numbered_rows rows(0, 100);
  const table_view whole{.name = "vertex", .batches = {rows.view()}};
  save(folder / "text.ply", whole, {.ply_encoding = ply_encoding::ascii});
  save(folder / "big.ply", whole, {.ply_encoding = ply_encoding::binary_big_endian});
  save(folder / "tiles.safetensors", whole, {.layout = "aosoa:8"});
  save(folder / "packed.safetensors", pack(rows.view()));
  save(folder / "rows.libsvm", whole);
  return {folder / "text.ply", folder / "big.ply", folder / "tiles.safetensors",
          folder / "packed.safetensors", folder / "rows.libsvm"};
}

/// What the process reads from files during `action`. Nothing if the system does not tell.
std::optional<std::size_t> bytes_read_by(const std::function<void()>& action) {
  const auto so_far = [] {
    std::string key;
    std::size_t bytes = 0;
    std::ifstream("/proc/self/io") >> key >> bytes;
    return bytes;
  };
  const std::size_t before = so_far();
  action();
  const std::size_t bytes = so_far() - before;
  return bytes == 0 ? std::nullopt : std::optional(bytes);
}

TEST(reader, describes_a_file) {
  const scratch_folder folder;
  const file_contents held = reader(folder.write("a.txt", mesh_text)).contents();
  EXPECT_EQ(held.format, file_format::ply);
  EXPECT_EQ(held.bytes, mesh_text.size());
  EXPECT_EQ(held.encoding(), ply_encoding::ascii);
  EXPECT_THAT(held.comments(), ElementsAre("comment a test"));
  EXPECT_THAT(held.user_metadata(), IsEmpty());
  ASSERT_EQ(held.tables.size(), 3U);
  EXPECT_EQ(held.tables[1].count, 2U);
  EXPECT_EQ(held.tables[1].lists.at(0).values, 4U);
  EXPECT_EQ(held.tables[1].lists.at(0).longest, 3U);
}

TEST(reader, deals_a_selection_out_to_the_tables) {
  const scratch_folder folder;
  dataset data;
  data.tables.push_back({"a", dynamic_vector("x:u8 y:u8 p:{u:u8 v:u8}", "aos", 1)});
  data.tables.push_back({"b", dynamic_vector("x:u8 f_1:u8 f_0:u8 p:u8", "aos", 1)});
  data.tables.push_back({"a.b", dynamic_vector("z:u8", "aos", 1)});
  save(folder / "a.safetensors", data);
  const reader file(folder / "a.safetensors");
  EXPECT_THAT(outline(file.select("x")), ElementsAre("a: x:u8", "b: x:u8"));
  EXPECT_THAT(outline(file.select("w=b.x, a.b.z")), ElementsAre("b: w:u8", "a.b: z:u8"));
  EXPECT_THAT(outline(file.select("xy=(x,y), f=f_*")), ElementsAre("a: xy:u8[2]", "b: f:u8[2]"));
  EXPECT_THAT(outline(file.select("v=p.v")), ElementsAre("a: v:u8"));
  EXPECT_THAT(outline(file.select("b.f_*").select("f_1")), ElementsAre("b: f_1:u8"));
  EXPECT_THAT(message_of([&] { file.select("w=(y,z)"); }), HasSubstr("no table has all of"));
  EXPECT_THAT(message_of<unknown_field_error>([&] { file.select("x, b.y"); }),
              HasSubstr(R"(a.safetensors: there is no field "b.y")"));
  EXPECT_THAT(message_of([&] { file.select_tables({"c"}); }), HasSubstr(R"(no table "c")"));
}

TEST(reader, gives_a_list_under_two_names) {
  const scratch_folder folder;
  const numbered_rows rows(0, 100);
  for (const auto& path : files_of_rows(folder)) {
    const dataset data = reader(path).select("label, a=indices, b=indices").read();
    rows.expect_in(data.tables.at(0));
    EXPECT_EQ(data.tables[0].lists.at(1).name, "b");
    EXPECT_EQ(leaf_values<std::uint32_t>(data.tables[0].lists[1].values, "value"), rows.indices);
  }
}

TEST(reader, finds_the_main_table_and_tells_of_the_others) {
  const scratch_folder folder;
  const reader file(folder.write("a.ply", mesh_text));
  EXPECT_THAT(file.main_table().read().notes, ElementsAre(HasSubstr(R"(left out "face")")));
  EXPECT_THAT(file.contents().notes, IsEmpty());
  EXPECT_THAT(outline(file.main_table("corners")), ElementsAre("face: | corners"));
  EXPECT_THAT(file.main_table("x").read().notes, IsEmpty());
  EXPECT_THAT(message_of([&] { file.main_table("x, corners"); }), HasSubstr(R"(field "corners")"));
  EXPECT_THAT(message_of([&] { file.slice(0, 1); }), HasSubstr("choose one of its tables"));
  EXPECT_THAT(message_of([&] { file.batches(1); }), HasSubstr("choose one of its tables"));
}

TEST(reader, makes_a_table_of_any_tensors_that_fit_together) {
  const scratch_folder folder;
  const std::string header = R"({"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},)"
                             R"("b":{"dtype":"U8","shape":[1,3],"data_offsets":[2,5]}})";
  const std::string length = static_cast<char>(header.size()) + std::string(7, '\0');
  const reader file(folder.write("a.safetensors", length + header + "12345"));
  EXPECT_EQ(file.contents().tensors.size(), 2U);
  EXPECT_TRUE(file.contents().obstacle);
  EXPECT_THAT(message_of<file_error>([&] { file.read(); }), HasSubstr("first dimension"));
  EXPECT_THAT(leaf_values<char>(*file.select("a").read().tables.at(0).records, "a"),
              ElementsAre('1', '2'));
  EXPECT_THAT(leaf_values<char>(*file.select("c=b[1]").read().tables.at(0).records, "c"),
              ElementsAre('4'));
}

TEST(reader, reads_any_range_of_any_format) {
  const scratch_folder folder;
  for (const auto& path : files_of_rows(folder)) {
    SCOPED_TRACE(path);
    const reader file(path);
    for (const auto& [first, count] : {std::pair{0U, 100U}, {13U, 30U}, {99U, 1U}, {100U, 0U}})
      numbered_rows(first, count).expect_in(file.slice(first, count).read().tables.at(0));
    numbered_rows(27, 73).expect_in(file.slice(20, 500).slice(7, SIZE_MAX).read().tables.at(0));
    EXPECT_EQ(
        leaf_values<double>(*file.slice(9, 3).select("n=label").read().tables[0].records, "n"),
        numbered_rows(9, 3).labels);
    EXPECT_THAT(message_of([&] { file.slice(101, 1); }), HasSubstr("there is no record 101"));
  }
}

TEST(reader, a_slice_of_slices_costs_as_one) {
  const scratch_folder folder;
  constexpr std::size_t count = 30'000;
  save(folder / "a.npy", numbered_rows(0, count + 1).records());
  reader rest(folder / "a.npy");
  // As a chain, these would overflow the stack.
  for (std::size_t i = 0; i < count; ++i) rest = rest.slice(1, SIZE_MAX);
  EXPECT_THAT(leaf_values<double>(*rest.read().tables.at(0).records, "label"), ElementsAre(count));
}

TEST(reader, keeps_the_comment_lines_of_a_range) {
  const scratch_folder folder;
  const reader file(folder.write("a.libsvm", "#a\n0 0:1\n#b\n1 0:1\n#c\n2 0:1\n#d\n"));
  convert_file(file.slice(1, 1), folder / "b.libsvm");
  EXPECT_EQ(folder.read("b.libsvm"), "#b\n1 0:1\n");
  convert_file(file.slice(2, 1), folder / "b.libsvm");
  EXPECT_EQ(folder.read("b.libsvm"), "#c\n2 0:1\n#d\n");
}

void check_batches(device where) {
  const scratch_folder folder;
  for (const auto& path : files_of_rows(folder)) {
    SCOPED_TRACE(path);
    // Two passes at once, which outlive their readers, and batches that outlive both.
    std::vector<table> held;
    {
      batch_reader other = reader(path).batches(7);
      for (table& batch : reader(path).slice(5, 95).batches(30, {"aosoa:4", where})) {
        numbered_rows(7 * held.size(), 7).expect_in(*other.next());
        held.push_back(std::move(batch));
      }
    }
    ASSERT_EQ(held.size(), 4U);
    for (std::size_t i = 0; i < held.size(); ++i) {
      numbered_rows(5 + 30 * i, i < 3 ? 30 : 5).expect_in(held[i]);
      EXPECT_EQ(held[i].records->layout(), layout("aosoa:4"));
      EXPECT_EQ(held[i].lists[0].values.device(), where);
    }
  }
}

TEST(reader, gives_batches_that_own_their_memory) { check_batches(device::cpu); }

TEST(reader, gives_batches_on_the_gpu) {
  if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
  check_batches(device::cuda);
}

TEST(reader, hands_over_held_rows_only_if_nobody_shares_them) {
  const scratch_folder folder;
  reader file(files_of_rows(folder).back(), {.hold_sparse_rows = true});
  {
    const reader part = file.slice(3, 4);
    numbered_rows(0, 100).expect_in(reader(file).read().tables.at(0));
    numbered_rows(0, 100).expect_in(static_cast<reader&&>(file).read().tables.at(0));
    numbered_rows(3, 4).expect_in(part.read().tables.at(0));
  }
  numbered_rows(0, 100).expect_in(static_cast<reader&&>(file).read().tables.at(0));
  EXPECT_THAT(message_of<file_error>([&] { file.read(); }), HasSubstr("handed over"));
  EXPECT_THAT(message_of<file_error>([&] { file.select("label").read(); }),
              HasSubstr("handed over"));
  EXPECT_THAT(message_of<file_error>([&] { file.slice(0, 1).read(); }), HasSubstr("handed over"));
}

TEST(reader, reads_only_the_rows_and_columns_that_it_needs) {
  const scratch_folder folder;
  constexpr std::size_t count = 100'000;
  const dynamic_vector records("a:f32 m:f32[4][2] b:f32", "aos", count);
  save(folder / "soa.safetensors", records, {.layout = "soa"});
  save(folder / "columns.safetensors", records, {.layout = "columns"});
  const auto bytes_for = [&](const std::function<reader()>& part) {
    return bytes_read_by([&] { part().read(); });
  };
  const reader leaves(folder / "soa.safetensors");
  const reader fields(folder / "columns.safetensors");
  if (!bytes_read_by([&] { std::ifstream(folder / "soa.safetensors").get(); }))
    GTEST_SKIP() << "/proc/self/io does not count reads";
  ASSERT_GE(bytes_for([&] { return leaves; }), 40 * count);
  constexpr std::size_t slack = 4096;
  EXPECT_LT(bytes_for([&] { return leaves.select("v=(a,m[1])"); }), 12 * count + slack);
  EXPECT_LT(bytes_for([&] { return fields.select("v=(a,b)"); }), 8 * count + slack);
  EXPECT_LT(bytes_for([&] { return fields.select("m").slice(77'777, 10); }), slack);
}

TEST(reader, selects_from_thousands_of_tables) {
  const scratch_folder folder;
  std::string text = "ply\nformat ascii 1.0\n";
  selection fields;
  for (int i = 0; i < 4000; ++i) {
    text += fmt::format("element t{0} 0\nproperty int x\nproperty int y{0}\n", i);
    fields.push_back(i % 2 == 0 ? fmt::format("t{}.x", i) : fmt::format("y{}", i));
  }
  const auto lines = outline(reader(folder.write("a.ply", text + "end_header\n")).select(fields));
  ASSERT_EQ(lines.size(), 4000U);
  EXPECT_EQ(lines[3998], "t3998: x:i32");
  EXPECT_EQ(lines[3999], "t3999: y3999:i32");
}

}  // namespace
}  // namespace interlane
