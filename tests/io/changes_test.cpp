// Selections that change values, on their way from and to files.

#include <cmath>
#include <numeric>

#include "interlane/io/writer.hpp"
#include "interlane/io/writing_back.hpp"
#include "interlane/ragged/unpack.hpp"
#include "samples.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"

namespace interlane {
namespace {

using test::leaf_values;
using test::mesh_text;
using test::message_of;
using test::scratch_folder;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

/// Points whose `X` is their index, and whose `flags` are the low byte of that.
class survey_points {
 public:
  explicit survey_points(std::size_t count) : x_(count), flags_(count) {
    std::iota(x_.begin(), x_.end(), 0);
    std::iota(flags_.begin(), flags_.end(), 0);
  }

  std::int32_t& x(std::size_t i) { return x_[i]; }
  dynamic_view view() const {
    return {"X:i32 flags:u8", {strided(x_.data(), 4), strided(flags_.data(), 1)}, x_.size()};
  }

 private:
  std::vector<std::int32_t> x_;
  std::vector<std::uint8_t> flags_;
};

const char* const survey_fields =
    "x=X:f64(scale=0.25 offset=3), low=flags:u8(bits=(0,3)), high=flags:u16(bits=(3,5))";

void expect_survey_points(const dynamic_view& points, std::size_t count) {
  std::vector<double> x;
  std::vector<std::uint8_t> low;
  std::vector<std::uint16_t> high;
  for (std::size_t i = 0; i < count; ++i) {
    x.push_back(static_cast<double>(i) / 4 + 3);
    low.push_back(i % 8);
    high.push_back(i % 256 / 8);
  }
  EXPECT_TRUE(leaf_values<double>(points, "x") == x);
  EXPECT_TRUE(leaf_values<std::uint8_t>(points, "low") == low);
  EXPECT_TRUE(leaf_values<std::uint16_t>(points, "high") == high);
}

const dynamic_vector& records_in(const dataset& data) { return *data.tables.at(0).records; }

std::string records_text(const dataset& data) {
  std::string text;
  for (const table& rows : data.tables) {
    text += rows.name + '(' + (rows.records ? rows.records->schema().text() : "");
    for (const list_field& list : rows.lists) text += " [" + list.values.schema().text() + ']';
    text += ')';
  }
  std::erase_if(text, [](char next) { return next == '"'; });
  for (std::size_t at = 0; (at = text.find("packed ")) != std::string::npos;) text.erase(at, 7);
  return text;
}

void check_reading_and_writing_back(device where, std::size_t count) {
  const scratch_folder folder;
  const survey_points points(count);
  const std::vector<std::pair<std::string, save_options>> files = {
      {".npy", {}},
      {".safetensors", {.layout = "aosoa:4"}},
      {".ply", {.ply_encoding = ply_encoding::binary_big_endian}},
      {".ply", {.ply_encoding = ply_encoding::ascii}}};
  for (auto [ending, options] : files) {
    SCOPED_TRACE(ending);
    save(folder / ("a" + ending), points.view(), options);
    const dataset read =
        load(folder / ("a" + ending), {.layout = "soa", .device = where, .fields = survey_fields});
    expect_survey_points(records_in(read), count);

    // The selection itself and its inverse both give the fields back, in the file's types.
    for (const selection& fields : {selection(survey_fields), selection(survey_fields).inverse()}) {
      options.fields = fields;
      save(folder / ("b" + ending), read, options);
      const dataset again = load(folder / ("b" + ending));
      EXPECT_THAT(records_text(again), HasSubstr("(X:i32 flags:u8)"));
      EXPECT_FALSE(again.metadata.contains("interlane.selection"));
      expect_survey_points(records_in(again).view().select(survey_fields), count);
    }
    convert_file(reader(folder / ("a" + ending)), folder / "c.npy", {.fields = survey_fields},
                 where);
    expect_survey_points(records_in(load(folder / "c.npy")), count);
  }
}

TEST(changed_files, are_read_and_written_back_in_each_format) {
  check_reading_and_writing_back(device::cpu, 1001);
}

TEST(changed_files, are_read_to_the_gpu_and_written_back_from_it) {
  if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
  check_reading_and_writing_back(device::cuda, 1'000'003);
}

void check_index_in_file(device where) {
  const scratch_folder folder;
  constexpr std::size_t count = 3'000'000;
  survey_points points(count);
  for (const std::size_t i : {1'400'000, 1'500'100, 2'999'999}) points.x(i) = -1;
  const std::filesystem::path path = folder / "a.npy";
  save(path, points.view());
  const auto names = [&](const std::filesystem::path& file, const char* index) {
    return AllOf(StartsWith(file.string() + ": record " + index), HasSubstr("\"X\""));
  };
  const auto fault_of = [](const auto& action) { return message_of<value_error>(action); };

  for (const unsigned threads : {1, 2, 4}) {
    EXPECT_THAT(
        fault_of([&] { load(path, {.device = where, .fields = "X:u32", .threads = threads}); }),
        names(path, "1400000"));
  }
  const reader file(path);
  const reader late = file.slice(1'000'000, count).select("X:u32").slice(400'001, count);
  EXPECT_THAT(fault_of([&] { late.read({.device = where}); }), names(path, "1500100"));
  EXPECT_EQ(late.slice(0, 100'000).read({.device = where}).tables[0].size(), 100'000U);
  batch_reader batches = late.batches(60'000, {.device = where});
  EXPECT_TRUE(batches.next());
  EXPECT_THAT(fault_of([&] { batches.next(); }), names(path, "1500100"));

  const std::filesystem::path out = folder.write("b.npy", "old");
  EXPECT_THAT(fault_of([&] { convert_file(late, out, {}, where); }), names(path, "1500100"));
  dynamic_vector held("X:i32", "aos", count, where);
  convert(points.view(), held);
  EXPECT_THAT(fault_of([&] { save(out, held.view(), {.fields = "X:u32"}); }),
              names(out, "1400000"));
  EXPECT_THAT(fault_of([&] { save(out, held.view().select("X:u32")); }), names(out, "1400000"));
  {
    writer batched(out, {.fields = "X:u32"});
    batched.write(held.view().slice(0, 5));
    EXPECT_THAT(fault_of([&] { batched.write(held.view().slice(1'399'998, 4)); }), names(out, "7"));
    EXPECT_THAT(message_of([&] { batched.finish(); }), HasSubstr("has failed"));
  }
  EXPECT_EQ(folder.read("b.npy"), "old");
  EXPECT_EQ(folder.entries(), 2);
}

TEST(changed_files, name_the_first_record_that_does_not_fit) { check_index_in_file(device::cpu); }

TEST(changed_files, name_the_first_record_that_does_not_fit_on_the_gpu) {
  if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
  check_index_in_file(device::cuda);
}

TEST(changed_files, take_one_change_after_another) {
  const scratch_folder folder;
  const survey_points points(4);
  save(folder / "a.npy", points.view().select("X:f32(scale=0.5)"), {.fields = "X:u8"});
  EXPECT_THAT(leaf_values<std::uint8_t>(records_in(load(folder / "a.npy")), "X"),
              ElementsAre(0, 0, 1, 2));
  const dataset twice = reader(folder / "a.npy").select("X:i8(scale=-3)").select("X:f32").read();
  EXPECT_THAT(leaf_values<float>(records_in(twice), "X"), ElementsAre(0, 0, -3, -6));
}

TEST(changed_files, tell_batches_of_one_memory_apart) {
  const scratch_folder folder;
  const survey_points points(2);
  const table_view rows{.batches = {{points.view().select("X:i32(scale=2)")},
                                    {points.view().select("X:i32(scale=3)")}}};
  save(folder / "a.npy", rows, {.fields = "y=X"});
  EXPECT_THAT(leaf_values<std::int32_t>(records_in(load(folder / "a.npy")), "y"),
              ElementsAre(0, 2, 0, 3));
}

TEST(changed_files, stack_fields_of_both_byte_orders) {
  const scratch_folder folder;
  const auto path = folder.write("a.bin", std::string_view("\1\0\0\2", 4));
  for (const char* fields : {"v=(a,b)", "v=(a,b), w=b:f32"}) {
    const dataset read = load(path, {.fields = fields, .record = "a:u16 b:>u16"});
    EXPECT_THAT(leaf_values<std::uint16_t>(records_in(read), "v[0]"), ElementsAre(1));
    EXPECT_THAT(leaf_values<std::uint16_t>(records_in(read), "v[1]"), ElementsAre(2));
  }
}

TEST(changed_files, deal_defaults_and_absent_fields_to_tables) {
  const scratch_folder folder;
  const auto path = folder.write("a.ply", mesh_text);
  const auto read = [&](const char* fields) {
    return records_text(load(path, {.fields = fields}));
  };
  EXPECT_EQ(read(":f16"), "vertex(x:f16 red:u8)face(kind:i16 [value:i32])marker()");
  EXPECT_EQ(read(":i8"), "vertex(x:f32 red:i8)face(kind:i8 [value:i8])marker()");
  EXPECT_EQ(read("x, kind:f32, :f64"), "vertex(x:f64)face(kind:f32)");
  EXPECT_EQ(read("x, kind, t:u8(missing=1)"), "vertex(x:f32 t:u8)face(kind:i16)");
  EXPECT_EQ(read("x, face.t:u8(missing=1)"), "vertex(x:f32)face(t:u8)");
  EXPECT_EQ(read("t:u8(missing=1), corners"), "face(t:u8 [value:i32])");
  EXPECT_EQ(read("x, kind:(missing=1)"), "vertex(x:f32)face(kind:i16)");
  EXPECT_EQ(read("x, red, :f32(matrix=m)"), "vertex(m:f32[2])");
  EXPECT_THAT(message_of([&] { read(":f32(matrix=m)"); }), HasSubstr("load_options::tables"));
  EXPECT_THAT(message_of([&] { read("corners:u8"); }), HasSubstr(R"("corners" is a list)"));

  const dataset colours = load(path, {.fields = "rgb=(red,green):(missing=9)"});
  EXPECT_THAT(leaf_values<std::uint8_t>(records_in(colours), "rgb[0]"), ElementsAre(1, 2, 3));
  EXPECT_THAT(leaf_values<std::uint8_t>(records_in(colours), "rgb[1]"), ElementsAre(9, 9, 9));
  const dataset constant = load(path, {.fields = "t:(missing=0.5)"});
  EXPECT_THAT(leaf_values<double>(*constant.at("vertex").records, "t"), ElementsAre(0.5, 0.5, 0.5));

  const dataset main = reader(path).main_table(":f64").read();
  EXPECT_EQ(records_text(main), "vertex(x:f64 red:u8)");
  EXPECT_THAT(main.notes, ElementsAre(HasSubstr(R"(left out "face")")));
}

TEST(changed_files, give_constants_to_a_table_of_lists) {
  const scratch_folder folder;
  const auto path =
      folder.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 3 2\n1 3 4\n2 1 5\n");
  convert_file(reader(path), folder / "a.libsvm", {.fields = "label:(missing=1), *"});
  EXPECT_EQ(folder.read("a.libsvm"), "1 2:4\n1 0:5\n");
  const dataset alone = load(path, {.fields = "label:u8(missing=7)"});
  EXPECT_THAT(leaf_values<std::uint8_t>(records_in(alone), "label"), ElementsAre(7, 7));
}

TEST(changed_files, cast_the_values_of_lists_by_the_default_type) {
  const scratch_folder folder;
  std::string text;
  for (int row = 0; row < 30'000; ++row)
    text += "1 1:0.5 2:1.5 " + std::to_string(row + 40'000) + ":2\n";
  const auto path = folder.write("a.libsvm", text + "1 1:1 # a remark\n");

  const dataset narrow = load(path, {.fields = ":f32"});
  EXPECT_EQ(records_text(narrow), "(label:f32 [value:u32] [value:f32] [value:u8])");
  const auto values = leaf_values<float>(narrow.tables[0].lists[1].values, "value");
  EXPECT_EQ(std::accumulate(values.begin(), values.end(), 0.0), 30'000 * 4 + 1);
  EXPECT_EQ(records_text(load(path, {.fields = ":i64"})),
            "(label:f64 [value:i64] [value:f64] [value:u8])");

  const auto names_row = AllOf(HasSubstr("a.libsvm: record 25536"), HasSubstr("\"indices\""));
  EXPECT_THAT(message_of<value_error>([&] { load(path, {.fields = ":u16"}); }), names_row);
  EXPECT_THAT(message_of<value_error>([&] { reader(path).select(":u16").slice(9, 29'000).read(); }),
              names_row);
  const dataset clamped = load(path, {.fields = "indices, :u16(overflow=clamp)"});
  EXPECT_EQ(leaf_values<std::uint16_t>(clamped.tables[0].lists[0].values, "value")[89'999], 65535);
}

TEST(changed_files, take_changing_views_as_lists_and_for_packing) {
  const scratch_folder folder;
  const std::vector<std::int64_t> offsets = {0, 0, 200, 300};
  const survey_points points(300);
  const auto rows_with = [&](const char* values) {
    csr_view rows{points.view().slice(0, 3).select("X:f32(offset=0.5)"),
                  {{"near", offsets, offsets}}};
    rows.lists[0].values = points.view().select(values);
    return rows;
  };
  save(folder / "a.safetensors", table_view{.batches = {rows_with("X:u16")}});
  for (const table& rows :
       {std::move(load(folder / "a.safetensors").tables[0]), unpack(pack(rows_with("X:u16"))),
        to_table({.batches = {rows_with("X:u16")}}, "soa")}) {
    EXPECT_THAT(leaf_values<float>(*rows.records, "X"), ElementsAre(0.5, 1.5, 2.5));
    EXPECT_EQ(leaf_values<std::uint16_t>(rows.lists[0].values, "value").at(299), 299);
  }
  EXPECT_THAT(message_of<value_error>([&] {
                save(folder / "a.safetensors", table_view{.batches = {rows_with("X:u8")}});
              }),
              HasSubstr("a.safetensors: record 2"));
}

std::string text_to_save(const char* fields, const table_outline& data,
                         file_format format = file_format::ply) {
  return selection_to_save(fields, {data}, format).text();
}

TEST(writing_back, is_chosen_by_names_then_types_then_metadata) {
  const auto inverse_of = [](const char* fields) { return selection(fields).inverse().text(); };
  EXPECT_EQ(text_to_save("p=(x,y), id", {.record = "x:f32 y:f32 id:u8"}), "p=(x,y), id");
  EXPECT_EQ(text_to_save("p=(x,y), id", {.record = "p:f32[2] id:u8"}), "(x,y)=p, id");
  EXPECT_EQ(text_to_save("p=(x,y), id", {.untyped = {"p", "x", "y", "id"}}), "p=(x,y), id");
  EXPECT_EQ(text_to_save("a=pos.x", {.untyped = {"pos", "a"}}), "a=pos.x");
  EXPECT_EQ(text_to_save("time=t:(missing=0)", {.record = "time:f64"}), "t=time");
  EXPECT_EQ(text_to_save("p=(vertex.x,vertex.y)", {.record = "p:f32[2]"}), "(x,y)=p");

  const char* const typed = "x:f64(scale=2 stored=i32)";
  EXPECT_EQ(text_to_save(typed, {.record = "x:i32"}), selection(typed).text());
  EXPECT_EQ(text_to_save(typed, {.record = "x:f64"}), inverse_of(typed));

  table_outline data{.record = "x:f64"};
  EXPECT_EQ(text_to_save("x:f64(scale=2)", data), selection("x:f64(scale=2)").text());
  data.metadata["interlane.selection"] = typed;
  EXPECT_EQ(text_to_save("x:f64(scale=2)", data), inverse_of(typed));
  EXPECT_EQ(text_to_save("x:f64(scale=3)", data), selection("x:f64(scale=3)").text());
  EXPECT_EQ(text_to_save("x:f16", data), "x:f16");
}

TEST(writing_back, keeps_the_types_of_each_table) {
  const scratch_folder folder;
  const char* const fields =
      "p=vertex.x:f64(offset=1), red:f32(scale=0.5), k=face.kind:f32, corners";
  const dataset read = load(folder.write("a.ply", mesh_text), {.fields = fields});
  save(folder / "between.safetensors", read);
  const file_contents written =
      convert_file(reader(folder / "between.safetensors"), folder / "b.ply", {.fields = fields});
  EXPECT_THAT(written.notes, ElementsAre(HasSubstr("applied backwards")));
  EXPECT_THAT(folder.read("b.ply"), AllOf(HasSubstr("property float x\nproperty uchar red\n"),
                                          HasSubstr("property short kind\n"),
                                          HasSubstr("0.5 1\n1.5 2\n2.5 3\n3 0 1 2 -7\n1 2 9\n")));
}

TEST(writing_back, asks_for_the_stored_type_where_a_guess_will_not_do) {
  const scratch_folder folder;
  const dynamic_vector data("x:f64 n:i64", "aos", 3);
  const auto refusal = [&](const char* file, const char* fields) {
    return message_of([&] { save(folder / file, data.view(), {.fields = fields}); });
  };
  EXPECT_THAT(refusal("a.bin", "x=X:f64(scale=2)"), HasSubstr("stored="));
  EXPECT_THAT(refusal("a.ply", "n=N:i64"), HasSubstr("stored="));
  EXPECT_THAT(refusal("a.npy", "x=X:f64(scale=2), :f16"), HasSubstr("stored="));
  EXPECT_THAT(refusal("a.npy", "x=X:f64(scale=0)"), HasSubstr("cannot be undone"));
  EXPECT_THAT(refusal("a.npy", "x=X, n=N, m=M"), HasSubstr(R"(no field "m")"));
  EXPECT_EQ(folder.entries(), 0);

  writer out(folder / "a.bin", {.fields = "x=X:f64(offset=-7 stored=i8)"});
  out.write(data.view());
  out.finish();
  EXPECT_EQ(folder.read("a.bin"), "\7\7\7");
}

}  // namespace
}  // namespace interlane
