// Mapped files, joined files, and batches of files and of memory.

#include "interlane/ragged/rows.hpp"

#include <numeric>

#include "interlane/io/reader.hpp"
#include "interlane/io/writer.hpp"
#include "numbered_rows.hpp"
#include "support/errors.hpp"
#include "support/samples.hpp"
#include "support/scratch_folder.hpp"

namespace interlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// The rows in each way that a file can hold lists.
std::vector<std::filesystem::path> save_every_way(const scratch_folder& folder,
                                                  const std::string& stem,
                                                  const numbered_rows& rows) {
  const table_view whole{.name = "vertex", .batches = {rows.view()}};
  std::vector<std::filesystem::path> paths;
  const auto next = [&](const char* ending) {
    return paths.emplace_back(folder / (stem + ending));
  };
  save(next("-text.ply"), whole, {.ply_encoding = ply_encoding::ascii});
  save(next("-big.ply"), whole, {.ply_encoding = ply_encoding::binary_big_endian});
  save(next("-tiles.safetensors"), whole, {.layout = "aosoa:8"});
  save(next("-packed.safetensors"), pack(rows.view()));
  save(next(".libsvm"), whole);
  return paths;
}

TEST(mapped_file, shows_records_in_every_format_and_layout) {
  const scratch_folder folder;
  std::mt19937_64 random(3);
  for (const std::size_t count : {0, 1, 77}) {
    const sample records(random, "a:u8 b:f64 c:i16", "aos", count, device::cpu);
    const record_values expected = records.values();
    const auto check = [&](const char* name, const save_options& options,
                           const open_options& opening = {}) {
      SCOPED_TRACE(name + (" " + std::to_string(count)));
      save(folder / name, records.view(), options);
      // The mapping outlives its reader.
      const table_view all = reader(folder / name, opening).map();
      EXPECT_TRUE(values_of(*to_table(all, "aos").records) == expected);
      const std::size_t first = count / 3;
      const table_view rest = reader(folder / name, opening).slice(first, SIZE_MAX).map();
      EXPECT_TRUE(values_of(*to_table(rest, "aos").records) ==
                  record_values(expected.begin() + first, expected.end()));
      return *all.batches.at(0).records;
    };
    EXPECT_EQ(check("a.npy", {}).layout(), layout("aos"));
    check("a.bin", {}, {.record = records.view().schema()});
    check("little.ply", {});
    EXPECT_FALSE(
        check("big.ply", {.ply_encoding = ply_encoding::binary_big_endian}).schema().is_native());
    for (const layout& rule : sample_layouts)
      EXPECT_EQ(check("a.safetensors", {.layout = rule}).layout(), rule);
  }
}

TEST(mapped_file, shows_lists_and_selections) {
  const scratch_folder folder;
  save(folder / "a.safetensors", table_view{"rows", {numbered_rows(0, 100).view()}, {{"k", "v"}}});
  const reader file(folder / "a.safetensors");
  EXPECT_EQ(file.map().name, "rows");
  EXPECT_EQ(file.map().metadata.at("k"), "v");
  numbered_rows(0, 100).expect_in(to_table(file.map(), "soa"));
  numbered_rows(18, 9).expect_in(to_table(file.slice(18, 9).map(), "soa"));
  std::vector<int> indices{8, 9, 10};
  numbered_rows(13, 3).expect_in(gather(file.slice(5, 50).map(), numbers_in(indices), "aos"));

  for (const reader& part : {file.select("n=label:u8(scale=2), ids=indices").slice(2, 2),
                             file.slice(2, 2).select("n=label:u8(scale=2), ids=indices")}) {
    const table rows = to_table(part.map(), "aos");
    EXPECT_THAT(leaf_values<std::uint8_t>(*rows.records, "n"), ElementsAre(4, 6));
    EXPECT_EQ(rows.lists.at(0).name, "ids");
    EXPECT_EQ(leaf_values<std::uint32_t>(rows.lists[0].values, "value"),
              numbered_rows(2, 2).indices);
  }
  EXPECT_FALSE(file.select("indices").map().batches.at(0).records);
}

TEST(mapped_file, is_apart_from_the_file) {
  const scratch_folder folder;
  save(folder / "a.npy", numbered_rows(0, 4).records());
  const std::string before = folder.read("a.npy");
  const table_view rows = reader(folder / "a.npy").map();
  const dynamic_view& records = *rows.batches.at(0).records;
  EXPECT_EQ(std::string(static_cast<const char*>(rows.owner.get()), before.size()), before);
  const table_view untouched = reader(folder / "a.npy").map();
  convert(numbered_rows(7, 2).records(), records.slice(1, 2));
  EXPECT_EQ(folder.read("a.npy"), before);
  save(folder / "a.npy", numbered_rows(50, 1).records());
  EXPECT_THAT(leaf_values<double>(records, "label"), ElementsAre(0, 7, 8, 3));
  EXPECT_THAT(leaf_values<double>(*untouched.batches[0].records, "label"), ElementsAre(0, 1, 2, 3));
}

TEST(mapped_file, is_refused_for_what_must_be_decoded) {
  const scratch_folder folder;
  const auto paths = save_every_way(folder, "a", {0, 10});
  const auto mapping = [](const reader& file) { return message_of([&] { file.map(); }); };
  for (const std::size_t i : {0, 1, 3, 4})
    EXPECT_THAT(mapping(reader(paths[i])), HasSubstr("cannot be mapped")) << paths[i];
  const reader plain(paths[2]);
  EXPECT_THAT(mapping(plain.select(":u8")), HasSubstr("in their own type"));
  EXPECT_THAT(mapping(plain.followed_by(plain).slice(0, 1)), HasSubstr("several files"));
  EXPECT_THAT(mapping(reader(folder.write("mesh.ply", mesh_text))), HasSubstr("choose one"));
  std::filesystem::resize_file(paths[2], 20);
  EXPECT_THAT(message_of<file_error>([&] { plain.map(); }), HasSubstr("changed"));
}

TEST(joined_files, may_have_any_formats) {
  const scratch_folder folder;
  const auto firsts = save_every_way(folder, "a", {0, 30});
  const auto seconds = save_every_way(folder, "b", {30, 45});
  const selection fields = "label, indices";  // LIBSVM has values besides.
  for (const auto& first : firsts) {
    for (const auto& second : seconds) {
      SCOPED_TRACE(first.filename().string() + " " + second.filename().string());
      const reader both = reader(first).select(fields).followed_by(reader(second).select(fields));
      numbered_rows(0, 75).expect_in(both.read().tables.at(0));
      numbered_rows(25, 10).expect_in(both.slice(25, 10).read().tables.at(0));
      numbered_rows(40, 35).expect_in(both.slice(40, 99).read({.layout = "soa"}).tables.at(0));
      std::size_t done = 0;
      for (const table& batch : both.batches(25))
        numbered_rows(std::exchange(done, done + 25), 25).expect_in(batch);
      EXPECT_EQ(done, 75U);
    }
  }
}

TEST(joined_files, may_be_parts_and_may_be_empty) {
  const scratch_folder folder;
  for (const auto& path : save_every_way(folder, "a", {0, 30})) {
    SCOPED_TRACE(path);
    const reader file(path);
    const reader none = file.slice(9, 0);
    const reader all = none.followed_by(file.slice(2, 5))
                           .followed_by(none)
                           .followed_by(file.slice(7, 1).followed_by(file.slice(8, 4)));
    numbered_rows(2, 10).expect_in(all.read().tables.at(0));
    numbered_rows(0, 0).expect_in(none.followed_by(none).read().tables.at(0));
    EXPECT_EQ(leaf_values<float>(*all.select("n=label:f32").read().tables.at(0).records, "n")[9],
              11);
    convert_file(all, folder / "b.safetensors");
    numbered_rows(2, 10).expect_in(load(folder / "b.safetensors").tables.at(0));
  }
}

TEST(joined_files, keep_comment_lines_and_tell_of_lost_metadata) {
  const scratch_folder folder;
  const reader first(folder.write("a.libsvm", "#a\n0 0:1\n"));
  convert_file(first.followed_by(reader(folder.write("b.libsvm", "1 5:1\n#b\n2 0:1\n"))),
               folder / "c.libsvm");
  EXPECT_EQ(folder.read("c.libsvm"), "#a\n0 0:1\n1 5:1\n#b\n2 0:1\n");

  const numbered_rows rows(0, 3);
  const auto file_of = [&](const std::string& name, const std::string& day) {
    save(folder / name, table_view{day, {rows.view()}, {{"site", "x"}, {"day", day}}});
    return reader(folder / name);
  };
  const dataset both =
      file_of("a.safetensors", "monday").followed_by(file_of("b.safetensors", "friday")).read();
  EXPECT_EQ(both.tables.at(0).name, "monday");
  EXPECT_EQ(both.metadata.at("day"), "monday");
  EXPECT_THAT(both.notes, ElementsAre(HasSubstr(R"(b.safetensors: its metadata "day" is left)")));
}

TEST(joined_files, need_one_table_each_and_the_same_fields) {
  const scratch_folder folder;
  const reader mesh(folder.write("mesh.ply", mesh_text));
  const reader points = mesh.main_table();
  const auto joining = [](const reader& a, const reader& b) {
    return message_of([&] { a.followed_by(b); });
  };
  EXPECT_THAT(joining(mesh, points), HasSubstr("choose one of its tables"));
  EXPECT_THAT(joining(points, mesh), HasSubstr("choose one of its tables"));
  EXPECT_THAT(
      joining(points, points.select("x")),
      HasSubstr(
          "mesh.ply: the file before it has `packed x:f32 red:u8`, but this one has `x:f32`"));
  EXPECT_THAT(joining(points, points.select("x:f64, red")), HasSubstr("x:f64"));
  EXPECT_THAT(joining(mesh.select("kind"), mesh.select_tables({"face"})), HasSubstr("corners"));
}

/// The parameter is the device that the batches go to.
class batches_to : public on_each_device {
 protected:
  /// Checks that the batches hold 0, 1, 2 and so on, and counts the records in `done`.
  void expect_counting(batch_reader all, std::size_t size, std::size_t total,
                       std::size_t& done) const {
    for (const table& batch : all) {
      ASSERT_EQ(batch.records->device(), where);
      std::vector<std::int32_t> expected(std::min(size, total - done));
      std::iota(expected.begin(), expected.end(), static_cast<std::int32_t>(done));
      std::vector<std::int32_t> held(batch.size());
      convert(batch.records->view().select("value"), numbers_in(held));
      ASSERT_TRUE(held == expected) << "from record " << done;
      done += batch.size();
    }
  }

  /// `value` counts from 0, and `wide` does too but for one record, where it needs 64 bits.
  static dynamic_vector counting_records(std::size_t count, std::size_t misfit) {
    dynamic_vector records("value:i32 rest:u8[244] wide:i64", "aos", count);
    std::vector<std::int64_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    convert(numbers_in(numbers).select("value:i32"), records.view().select("value"));
    numbers.at(misfit) = INT64_MAX;
    convert(numbers_in(numbers), records.view().select("value=wide"));
    return records;
  }
};
INTERLANE_TEST_ON_EACH_DEVICE(batches_to);

TEST_P(batches_to, come_from_memory_in_any_layout) {
  const numbered_rows first(0, 13), none(13, 0), second(13, 287);
  const table_view on_host{.name = "rows", .batches = {first.view(), none.view(), second.view()}};
  const table uploaded = *batches(on_host, SIZE_MAX, {.device = where}).next();
  for (const table_view& rows : {on_host, table_view{"rows", {uploaded.view()}}}) {
    for (const device target : {where, device::cpu}) {
      // The smallest size needs several rounds of reading ahead.
      for (const auto& [size, rule] : {std::pair{1U, "aos"}, {7U, "aosoa:4"}, {300U, "soa"}}) {
        std::size_t done = 0;
        for (const table& batch : batches(rows, size, {rule, target})) {
          numbered_rows(done, std::min<std::size_t>(size, 300 - done)).expect_in(batch);
          EXPECT_EQ(batch.name, "rows");
          EXPECT_EQ(batch.records->layout(), layout(rule));
          EXPECT_EQ(batch.records->device(), target);
          EXPECT_EQ(batch.lists[0].values.device(), target);
          done += batch.size();
        }
        EXPECT_EQ(done, 300U);
      }
    }
  }
  EXPECT_FALSE(batches({.batches = {none.view()}}, 5, {.device = where}).next());
}

TEST_P(batches_to, keep_the_owner_of_the_memory) {
  const numbered_rows rows(0, 500);
  batch_reader all =
      batches(share(to_table({.batches = {rows.view()}}, "soa")), 2, {.device = where});
  numbered_rows(0, 2).expect_in(*all.next());
  numbered_rows(2, 2).expect_in(*all.next());
  // The reader ends here, perhaps while it reads ahead.
}

TEST_P(batches_to, refuse_bad_arguments) {
  const numbered_rows rows(0, 5);
  const auto reading = [&](const table_view& all, std::size_t count, const char* rule = "aos") {
    return message_of([&] { batches(all, count, {rule, where}); });
  };
  EXPECT_THAT(reading({.batches = {rows.view()}}, 0), HasSubstr("at least one record"));
  EXPECT_THAT(reading({}, 1), HasSubstr("needs a batch"));
  EXPECT_THAT(reading({.batches = {rows.view(), {rows.records()}}}, 1), HasSubstr("a batch of it"));
  EXPECT_THAT(reading({.batches = {rows.view()}}, 1, "groups:x"), HasSubstr(R"(no field "x")"));
  EXPECT_THAT(reading({.batches = {rows.view()}, .null_masks = {{"label", "mask"}}}, 1),
              HasSubstr("has nulls"));
}

// Threads read parts of these, and on a GPU the file takes two rounds.
TEST_P(batches_to, come_from_a_large_file_up_to_a_misfit) {
  const scratch_folder folder;
  const std::size_t count = where == device::cuda ? 330'001 : 130'001;
  const std::size_t misfit = count - 5000;
  const dynamic_vector records = counting_records(count, misfit);
  save(folder / "a.npy", records);
  const reader file(folder / "a.npy", {.threads = 3});
  const char* const narrowed = "value, rest, wide:i32";
  for (const auto& [size, rule] : {std::pair{3001U, "aosoa:32"}, {40'001U, "columns"}}) {
    const read_options options{rule, where};
    std::size_t done = 0;
    expect_counting(file.batches(size, options), size, count, done);
    EXPECT_EQ(done, count);

    const std::string place = "record " + std::to_string(misfit) + ":";
    const auto fault_of = [&, size = size](batch_reader all) {
      done = 0;
      return message_of<value_error>([&] { expect_counting(std::move(all), size, count, done); });
    };
    EXPECT_THAT(fault_of(file.select(narrowed).batches(size, options)), HasSubstr("npy: " + place));
    EXPECT_EQ(done, misfit / size * size);
    EXPECT_THAT(fault_of(batches({.batches = {{records.view().select(narrowed)}}}, size, options)),
                testing::StartsWith(place));
    EXPECT_EQ(done, misfit / size * size);
  }
}

TEST_P(batches_to, end_when_the_file_is_cut_short) {
  const scratch_folder folder;
  save(folder / "a.npy", counting_records(40'000, 0));
  batch_reader all = reader(folder / "a.npy").batches(10, {.device = where});
  ASSERT_TRUE(all.next());
  std::filesystem::resize_file(folder / "a.npy", 1000);
  const auto read_on = [&] {
    while (all.next()) continue;
  };
  EXPECT_THAT(message_of<file_error>(read_on), HasSubstr("a.npy"));
  EXPECT_FALSE(all.next());
}

}  // namespace
}  // namespace interlane::test
