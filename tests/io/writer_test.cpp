#include "interlane/io/writer.hpp"

#include <algorithm>
#include <array>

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
using testing::Pair;

constexpr std::array endings_with_lists = {".ply", ".safetensors", ".libsvm"};

template <class Number>
std::vector<Number> with_bytes_reversed(std::vector<Number> numbers) {
  for (Number& number : numbers)
    std::ranges::reverse(std::as_writable_bytes(std::span(&number, 1)));
  return numbers;
}

/// 100 rows in four batches: plain; empty; big-endian, with 32-bit offsets that do not start at 0;
/// and in tiles.
class unlike_batches {
 public:
  explicit unlike_batches(device where = device::cpu)
      : tiles_("label:f64", "aosoa:4", 60, where), big_endian_("label:>f64", "aos", 30, where) {
    convert(last_.records(), tiles_);
    convert(numbered_rows(10, 30).records(), big_endian_);
    const dynamic_view offsets("o:>i32", "aos", offsets_.data(), offsets_.size());
    const dynamic_view indices("i:>u32", "aos", indices_.data(), indices_.size());
    rows.batches = {first_.view(),
                    {first_.records().slice(0, 0), {{"indices", offsets.slice(9, 1), indices}}},
                    {big_endian_.view(), {{"indices", offsets.slice(10, 31), indices}}},
                    {tiles_.view(), last_.view().lists}};
  }

  table_view rows{.name = "vertex"};

 private:
  numbered_rows first_{0, 10};
  numbered_rows all_{0, 100};
  numbered_rows last_{40, 60};
  dynamic_vector tiles_;
  dynamic_vector big_endian_;
  std::vector<std::int32_t> offsets_ =
      with_bytes_reversed(std::vector<std::int32_t>(all_.offsets.begin(), all_.offsets.end()));
  std::vector<std::uint32_t> indices_ = with_bytes_reversed(all_.indices);
};

void check_unlike_batches(device where) {
  const scratch_folder folder;
  const unlike_batches given(where);
  for (const std::string ending : endings_with_lists) {
    SCOPED_TRACE(ending);
    save(folder / ("saved" + ending), given.rows);
    numbered_rows(0, 100).expect_in(load(folder / ("saved" + ending)).tables.at(0));
    save(folder / ("selected" + ending), given.rows, {.fields = "indices, label"});
    numbered_rows(0, 100).expect_in(load(folder / ("selected" + ending)).tables.at(0));

    const table_info declared{
        "vertex", 100, "label:f64", "aos", {{"indices", leaf_type::of(scalar::u32), 150, 3}}};
    writer spooled(folder / ("spooled" + ending));
    writer direct(folder / ("direct" + ending), {declared});
    for (writer* out : {&spooled, &direct}) {
      for (const csr_view& batch : given.rows.batches) out->write(batch, "vertex");
      const file_contents written = out->finish();
      EXPECT_EQ(written.tables.at(0).count, 100U);
      EXPECT_EQ(written.bytes, std::filesystem::file_size(written.path));
      EXPECT_EQ(folder.read(written.path), folder.read("saved" + ending));
    }
  }
}

TEST(writer, takes_batches_of_any_layout_and_byte_order) { check_unlike_batches(device::cpu); }

TEST(writer, gives_big_endian_records_their_values_in_every_format) {
  const scratch_folder folder;
  const std::vector<std::int32_t> numbers = with_bytes_reversed(std::vector{1, 2, 3});
  const dynamic_view records("n:>i32", "aos", numbers.data(), numbers.size());
  for (const char* name : {"a.ply", "a.npy", "a.safetensors"}) {
    writer spooled(folder / name);
    writer direct(folder / name, {{"", 3, records.schema()}});
    for (writer* out : {&spooled, &direct}) {
      out->write(records);
      const dataset data = load(out->finish().path);
      EXPECT_THAT(leaf_values<int>(*data.tables.at(0).records, "n"), ElementsAre(1, 2, 3)) << name;
    }
  }
}

TEST(writer, takes_batches_from_the_gpu) {
  if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
  check_unlike_batches(device::cuda);
}

TEST(writer, lets_tables_take_turns_and_selects_from_each_batch) {
  const scratch_folder folder;
  writer out(folder / "a.safetensors", {.layout = "soa", .fields = "n=label"}, {{"run", "7"}});
  for (std::size_t i = 0; i < 6; ++i) out.write(numbered_rows(i, 1).view(), i % 2 ? "odd" : "even");
  out.finish();
  const dataset data = load(folder / "a.safetensors");
  EXPECT_THAT(leaf_values<double>(*data.at("even").records, "n"), ElementsAre(0, 2, 4));
  EXPECT_THAT(leaf_values<double>(*data.at("odd").records, "n"), ElementsAre(1, 3, 5));
  EXPECT_EQ(data.at("odd").records->layout(), layout("soa"));
  EXPECT_THAT(data.metadata, ElementsAre(Pair("run", "7")));
  EXPECT_THAT(message_of([&] { out.finish(); }), HasSubstr("has finished"));
}

TEST(writer, leaves_the_old_file_unless_it_finishes) {
  const scratch_folder folder;
  const auto path = folder.write("a.npy", "old");
  const numbered_rows rows(0, 5);
  writer(path).write(rows.records());
  writer(path, {{"", 5, "label:f64"}}).write(rows.records());
  writer vetoed(path, {.review = [](const auto& /*notes*/) { throw argument_error("no"); }});
  vetoed.write(rows.records());
  EXPECT_EQ(message_of([&] { vetoed.finish(); }), "no");
  vetoed = writer(folder / "b.npy");
  EXPECT_EQ(folder.read("a.npy"), "old");
}

TEST(writer, refuses_a_batch_that_does_not_fit_and_goes_on) {
  const scratch_folder folder;
  const numbered_rows rows(0, 5);
  writer out(folder / "a.npy");
  EXPECT_THAT(message_of([&] { out.write(rows.view()); }), HasSubstr("cannot hold the list"));
  out.write(rows.records());
  EXPECT_THAT(message_of([&] { out.write(rows.records(), "b"); }), HasSubstr("hold one table"));
  for (const char* other : {"label:i64", "label:f64 more:u8", "label:f64(unit=m)"}) {
    EXPECT_THAT(message_of([&] { out.write(dynamic_vector(other, "aos", 1).view()); }),
                HasSubstr("but a batch of it has"));
  }
  EXPECT_EQ(out.finish().tables.at(0).count, 5U);
}

TEST(writer, holds_declared_tables_to_their_counts_and_order) {
  const scratch_folder folder;
  const numbered_rows rows(0, 5);
  const list_info list{"indices", leaf_type::of(scalar::u32), rows.indices.size()};
  double done = 0;
  writer out(folder / "a.ply", {{"a", 7, "label:f64"}, {"b", 5, "label:f64", "aos", {list}}},
             {.progress = [&](double fraction) { done = fraction; }});
  out.write(rows.records(), "a");
  EXPECT_DOUBLE_EQ(done, 40.0 / 120);
  EXPECT_THAT(message_of([&] { out.write(rows.records(), "a"); }), HasSubstr("would make more"));
  EXPECT_THAT(message_of([&] { out.write(rows.view(), "b"); }), HasSubstr("still lacks 2"));
  EXPECT_THAT(message_of([&] { out.finish(); }), HasSubstr("still lacks 2"));
  EXPECT_THAT(message_of([&] { out.write(rows.records()); }), HasSubstr("there is no table"));
  out.write(rows.records().slice(0, 2), "a");
  EXPECT_THAT(message_of([&] { out.write(numbered_rows(1, 5).view(), "b"); }),
              HasSubstr("declared with 6 values"));
  out.write(rows.view(), "b");
  out.finish();
  EXPECT_EQ(done, 1);
  rows.expect_in(load(folder / "a.ply").at("b"));
}

TEST(writer, needs_no_name_for_the_only_declared_table) {
  const scratch_folder folder;
  const numbered_rows rows(0, 5);
  writer out(folder / "a.ply", std::vector<table_info>{{"points", 5, "label:f64"}});
  out.write(rows.records());
  out.finish();
  EXPECT_EQ(leaf_values<double>(*load(folder / "a.ply").at("points").records, "label"),
            rows.labels);
}

TEST(save, refuses_borrowed_offsets_that_leave_their_values) {
  const scratch_folder folder;
  const std::vector<float> values(4);
  for (const std::vector<std::int32_t>& offsets :
       {std::vector{0, 2, 5}, std::vector{-1, 2, 3}, std::vector{1, 4, 3}, std::vector{1, 0, 3}}) {
    const table_view rows{.batches = {csr_view{.lists = {{"l", offsets, values}}}}};
    EXPECT_THAT(message_of([&] { save(folder / "a.ply", rows); }), HasSubstr(R"(of list "l")"));
  }
  EXPECT_EQ(folder.entries(), 0);
}

TEST(convert_file, streams_a_part_and_reports_its_progress) {
  const scratch_folder folder;
  const numbered_rows rows(0, 1'200'000);
  save(folder / "a.npy", rows.records());
  std::vector<double> fractions;
  const file_contents written =
      convert_file(reader(folder / "a.npy").slice(3, SIZE_MAX), folder / "b.safetensors",
                   {.fields = "v=(label)", .progress = [&](double f) { fractions.push_back(f); }});
  EXPECT_EQ(written.tables.at(0).layout, layout("columns"));
  EXPECT_GT(fractions.size(), 2U);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_NEAR(fractions.back(), 1, 1e-9);
  const dataset last = reader(written.path).slice(1'199'995, 5).read();
  EXPECT_THAT(leaf_values<double>(*last.tables.at(0).records, "v[0]"),
              ElementsAre(1'199'998, 1'199'999));
}

TEST(save, prints_the_same_text_on_any_number_of_threads) {
  const scratch_folder folder;
  constexpr std::size_t count = 40'000;
  std::vector<double> values(2 * count);
  std::string expected;
  for (std::size_t i = 0; i < count; ++i) {
    values[2 * i] = static_cast<double>(i) + 0.25;
    values[2 * i + 1] = -static_cast<double>(i) - 0.5;
    expected += std::to_string(i) + ".25 -" + std::to_string(i) + ".5\n";
  }
  for (const unsigned threads : {1U, 3U}) {
    save(folder / "a.ply", dynamic_view("x:f64 y:f64", "aos", values.data(), count),
         {.ply_encoding = ply_encoding::ascii, .threads = threads});
    EXPECT_TRUE(folder.read("a.ply").ends_with("end_header\n" + expected)) << threads;
  }
}

TEST(convert_file, may_replace_its_input_unless_that_loses_a_table) {
  const scratch_folder folder;
  const auto path = folder.write("a.ply", mesh_text);
  EXPECT_THAT(message_of([&] { convert_file(reader(path), path, {.fields = "x"}); }),
              HasSubstr(R"(would lose its table "face")"));
  EXPECT_THAT(
      message_of([&] { convert_file(reader(path).select_tables({"face"}).slice(0, 1), path); }),
      HasSubstr(R"(would lose its table "vertex")"));
  convert_file(reader(path), path);
  EXPECT_EQ(folder.read("a.ply"), mesh_text);
}

TEST(pack_file, packs_the_tables_that_have_lists) {
  const scratch_folder folder;
  const reader mesh(folder.write("a.ply", mesh_text));
  pack_file(mesh, folder / "b.safetensors", {.packing = {.lanes = 8}});
  const reader packed(folder / "b.safetensors");
  EXPECT_EQ(packed.contents().tables.at(0).layout, layout("columns"));
  EXPECT_EQ(packed.contents().tables.at(1).packed->lanes(), 8U);
  convert_file(packed, folder / "c.ply");
  EXPECT_EQ(folder.read("c.ply"), mesh_text);
  EXPECT_THAT(message_of([&] { pack_file(mesh.select("x"), folder / "d.safetensors"); }),
              HasSubstr("no lists to pack"));
}

}  // namespace
}  // namespace interlane
