// The library's side of files. tests/cli checks the formats against other programs.

#include "interlane/io/file.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <clocale>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <locale>
#include <numeric>

#include "interlane/advise/advise.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/io/writer.hpp"
#include "io/formats.hpp"
#include "io/notebook.hpp"
#include "io/output_file.hpp"
#include "samples.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"

namespace interlane {
namespace {

namespace fs = std::filesystem;
using test::leaf_values;
using test::mesh_text;
using test::message_of;
using test::scratch_folder;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

void check_mesh_round_trip(const layout& rule, device where) {
  const scratch_folder folder;
  const dataset mesh = load(folder.write("a.ply", mesh_text), {.layout = rule, .device = where});
  const dynamic_vector& vertices = *mesh.at("vertex").records;
  EXPECT_EQ(vertices.layout(), rule);
  EXPECT_EQ(vertices.device(), where);
  EXPECT_THAT(leaf_values<float>(vertices, "x"), ElementsAre(0.5, 1.5, 2.5));
  const table& faces = mesh.at("face");
  EXPECT_THAT(leaf_values<std::int16_t>(*faces.records, "kind"), ElementsAre(-7, 9));
  EXPECT_THAT(leaf_values<std::int64_t>(faces.lists.at(0).offsets, "offset"), ElementsAre(0, 3, 4));
  EXPECT_THAT(leaf_values<int>(faces.lists.at(0).values, "value"), ElementsAre(0, 1, 2, 2));

  save(folder / "b.safetensors", mesh);
  const dataset again = load(folder / "b.safetensors");
  EXPECT_EQ(again.at("vertex").records->layout(), rule);
  save(folder / "c.ply", again);
  EXPECT_EQ(folder.read("c.ply"), mesh_text);
}

TEST(file, loads_and_saves_a_mesh_without_loss) {
  for (const char* rule : {"aos", "soa", "columns", "aosoa:2", "groups:red@2"}) {
    check_mesh_round_trip(rule, device::cpu);
  }
}

TEST(file, loads_to_the_gpu_and_saves_from_it) {
  if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
  for (const char* rule : {"aos", "soa", "aosoa:2"}) check_mesh_round_trip(rule, device::cuda);
}

TEST(file, loads_only_what_is_asked) {
  const scratch_folder folder;
  const fs::path path = folder.write("a.ply", mesh_text);
  const dataset part = load(path, {.fields = {"red", "face.corners"}});
  ASSERT_EQ(part.tables.size(), 2U);
  EXPECT_EQ(part.at("vertex").records->schema().text(), "red:u8");
  EXPECT_FALSE(part.at("face").records);
  EXPECT_EQ(part.at("face").size(), 2U);
  EXPECT_EQ(load(path, {.tables = {"face"}}).tables.size(), 1U);
  EXPECT_THAT(message_of([&] { part.at("edge"); }), HasSubstr(R"(are "vertex", "face")"));
  EXPECT_THAT(message_of([&] { load(path, {.layout = "groups:y"}); }), HasSubstr(R"(field "y")"));
  EXPECT_THAT(message_of<file_error>([&] { load(folder / "b.ply"); }), HasSubstr("b.ply"));
}

TEST(file, returns_notes_and_takes_a_format) {
  const scratch_folder folder;
  dataset rows =
      load(folder.write("a.npy", "1 0:1700000000123456789\n"), {.format = file_format::libsvm});
  EXPECT_THAT(rows.notes, ElementsAre(HasSubstr("a.npy: ")));
  rows.metadata["unit"] = "m";
  EXPECT_THAT(save(folder / "b.txt", rows, {.index_base = 1, .format = file_format::libsvm}),
              ElementsAre(HasSubstr(R"(no place for the metadata "unit")")));
  EXPECT_THAT(folder.read("b.txt"), testing::StartsWith("1 1:"));
  EXPECT_THAT(load(folder / "b.txt").tables.at(0).size(), 1U);
}

TEST(file, names_options_as_in_cpp_and_gives_them_as_hints) {
  const scratch_folder folder;
  try {
    load(folder.write("a.bin", mesh_text), {.record = "x:u8"});
    FAIL() << "a PLY was read as raw bytes";
  } catch (const file_error& fault) {
    const std::string message = fault.what();
    std::vector<std::tuple<file_option, std::string_view, std::string>> hints;
    for (const option_hint& hint : fault.hints())
      hints.emplace_back(hint.option, hint.value, message.substr(hint.at, hint.size));
    EXPECT_THAT(hints, ElementsAre(FieldsAre(file_option::record, "", "load_options::record"),
                                   FieldsAre(file_option::format, "raw",
                                             "load_options::format = file_format::raw")));
  }
}

TEST(file, loses_no_table_by_being_saved_over_from_itself) {
  const scratch_folder folder;
  const fs::path path = folder.write("a.ply", mesh_text);
  EXPECT_THAT(message_of([&] { save(path, load(path, {.tables = {"vertex"}})); }),
              HasSubstr(R"(would lose its table "face")"));
  EXPECT_THAT(message_of([&] { save(path, load(path).at("vertex").records->view()); }),
              HasSubstr(R"(would lose its table "face")"));
  save(path, load(path, {.tables = {"vertex", "face"}}));
  EXPECT_EQ(folder.read("a.ply"), mesh_text);

  const dataset mesh = load(path);
  const dynamic_packed faces = pack(mesh.at("face"));
  detail::contents both{{detail::packed_table("face", faces), detail::packed_table("edge", faces)}};
  const fs::path packed = folder / "a.safetensors";
  detail::output_file file(packed);
  detail::open_sink(file, file_format::safetensors, both, {})->finish();
  file.publish();
  EXPECT_THAT(message_of([&] { save(packed, load_packed(packed, {.table = "face"})); }),
              HasSubstr(R"(would lose its table "edge")"));
}

TEST(file, keeps_the_dates_of_a_table_among_others) {
  const scratch_folder folder;
  dataset data;
  data.tables.push_back({"a", dynamic_vector("t:bytes8", "aos", 1)});
  data.tables.push_back({"b", dynamic_vector("t:datetime(unit=s)", "aos", 1)});
  save(folder / "both.safetensors", data);
  for (const auto& [name, type] : {std::pair{"a", "|V8"}, {"b", "<M8[s]"}}) {
    save(folder / "one.npy", load(folder / "both.safetensors", {.tables = {name}}));
    EXPECT_THAT(folder.read("one.npy"), HasSubstr(type));
  }
}

TEST(file, saves_an_edited_dataset) {
  const scratch_folder folder;
  dataset mesh = load(folder.write("a.ply", mesh_text), {.tables = {"vertex"}});
  mesh.at("vertex").records = dynamic_vector("red:u8 w:f64", "soa", 1);
  list_field list{"near", {"n:i64", "aos", 2}, {"v:u8", "aos", 256}};
  const std::int64_t end = 256;
  std::memcpy(list.offsets.view().address(0, 1), &end, sizeof end);
  mesh.at("vertex").lists.push_back(std::move(list));
  save(folder / "b.ply", mesh);
  EXPECT_THAT(folder.read("b.ply"),
              testing::StartsWith("ply\nformat ascii 1.0\ncomment a test\nelement vertex 1\n"
                                  "property uchar red\nproperty double w\n"
                                  "property list uint uchar near\nend_header\n0 0 256 0 0 "));

  mesh.at("vertex").lists[0].values = dynamic_vector("v:u8", "aos", 3);
  EXPECT_THAT(message_of([&] { save(folder / "c.ply", mesh); }), HasSubstr("last offset"));
  mesh.at("vertex").records = dynamic_vector("red:u8", "soa", 5);
  EXPECT_THAT(message_of([&] { save(folder / "c.ply", mesh); }), HasSubstr("need 6"));
  EXPECT_EQ(folder.entries(), 2);
}

TEST(file, saves_a_slice_of_described_memory_in_every_format) {
  const scratch_folder folder;
  std::vector<std::int32_t> numbers(20);
  std::iota(numbers.begin(), numbers.end(), 0);
  const schema record = "even:i32 falling:i32";
  const dynamic_view view(record, {{numbers.data(), 8}, {&numbers.back(), -4}}, 10);
  for (const std::string name : {"a.ply", "a.npy", "a.safetensors", "a.bin"}) {
    save(folder / name, view.slice(2, 3));
    load_options options;
    if (name == "a.bin") options.record = record;
    const dynamic_vector loaded = *load(folder / name, options).tables.at(0).records;
    EXPECT_EQ(loaded.schema(), record);
    EXPECT_THAT(leaf_values<int>(loaded, "even"), ElementsAre(4, 6, 8));
    EXPECT_THAT(leaf_values<int>(loaded, "falling"), ElementsAre(17, 16, 15));
  }
  EXPECT_THAT(message_of([&] { save(folder / "b.npy", view, {.layout = "soa"}); }),
              HasSubstr(".safetensors"));
}

TEST(file, saves_six_arrays_without_a_second_copy) {
  const auto peak_bytes = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<std::size_t>(usage.ru_maxrss) * 1024;
  };
  const schema splat = "pos:f32[3] dc:f32[3] sh:f32[45] opacity:f32 scale:f32[3] rot:f32[4]";
  constexpr std::size_t count = 500'000;
  std::vector<std::vector<float>> arrays;
  std::vector<strided> fields;
  for (const std::ptrdiff_t floats : {3, 3, 45, 1, 3, 4}) {
    fields.emplace_back(arrays.emplace_back(count * floats, 1.0F).data(), 4 * floats);
  }
  const scratch_folder folder;
  const std::size_t before = peak_bytes();
  save(folder / "splats.ply", dynamic_view(splat, fields, count));
  EXPECT_LT(peak_bytes() - before, count * splat.size() / 3);
  EXPECT_GT(fs::file_size(folder / "splats.ply"), count * splat.size());
}

TEST(file, a_damaged_file_is_refused_by_name_or_loads) {
  const scratch_folder folder;
  const dataset mesh = load(folder.write("text.ply", mesh_text));
  save(folder / "binary.ply", mesh, {.ply_encoding = ply_encoding::binary_big_endian});
  save(folder / "mesh.safetensors", mesh, {.layout = "aosoa:2"});
  save(folder / "array.npy", dynamic_vector("a:u8 p:{x:f32[2] s:bytes3}[2]", "aos", 2));
  constexpr std::string_view likely_bytes = "0129-[]{}(),:'\"\\ \n\xFF";
  for (const std::string name : {"text.ply", "binary.ply", "mesh.safetensors", "array.npy"}) {
    const std::string whole = folder.read(name);
    int refused = 0;
    for (std::size_t i = 0; i < 2 * whole.size(); ++i) {
      std::string damaged = whole;
      damaged[i / 2] = likely_bytes[i * 7 % likely_bytes.size()];
      try {
        load(folder.write(name, damaged));
      } catch (const file_error& fault) {
        EXPECT_THAT(fault.what(), HasSubstr(name));
        ++refused;
      }
    }
    EXPECT_GT(refused, 0);
  }
}

/// Makes C and C++ print 1234.5 as 1.234,5 while it lives. Few machines have such a locale, so it
/// compiles one.
class decimal_comma {
 public:
  explicit decimal_comma(const scratch_folder& folder) {
    const fs::path source = folder.write(
        "source",
        "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
    const std::string command = fmt::format("localedef -c -i '{}' '{}' 2>/dev/null",
                                            source.string(), (folder / "comma").string());
    // It warns of the categories that are missing, so its status says nothing.
    // NOLINTNEXTLINE(bugprone-command-processor)
    [[maybe_unused]] const int status = std::system(command.c_str());
    setenv("LOCPATH", source.parent_path().c_str(), 1);
    std::locale::global(std::locale(std::locale::classic(), new punctuation));
    std::setlocale(LC_NUMERIC, "comma");
    unsetenv("LOCPATH");
  }
  ~decimal_comma() { std::locale::global(std::locale::classic()); }

 private:
  struct punctuation : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
};

TEST(file, text_is_the_same_in_a_locale_with_a_decimal_comma) {
  const scratch_folder folder;
  const decimal_comma locale(folder);
  if (std::to_string(0.5) != "0,500000") GTEST_SKIP() << "localedef cannot make a locale here";

  const std::string ply =
      "ply\nformat ascii 1.0\nelement é 1\nproperty float größe\nproperty int n\nend_header\n";
  const std::string mtx = "%%MatrixMarket matrix coordinate real general\n1000 2000 1\n";
  const std::string cases[][3] = {{"à b.PLY", ply + "1234.5 +2.5E3\n", ply + "1234.5 2500\n"},
                                  {"à b.SVM", "+0.5 1.5e3:1234.5\n", "0.5 1500:1234.5\n"},
                                  {"à b.MTX", mtx + "1000 1 1.25D+01\n", mtx + "1000 1 12.5\n"}};
  for (const auto& [name, given, clean] : cases) {
    save(folder / "à b.safetensors", load(folder.write(name, given)));
    save(folder / name, load(folder / "à b.safetensors"));
    EXPECT_EQ(folder.read(name), clean);
  }

  gpu_model::h100().save(folder / "gpu.json");
  EXPECT_THAT(folder.read("gpu.json"), HasSubstr("\"launch_us\": 3.68,"));
  const auto page = [](const gpu_model& gpu) {
    const schema record = "x:f32 y:f64[300]";
    const std::vector<kernel_pattern> kernels = {"read=x weight=1234.5"};
    return advise(record, 1'000'000, kernels, {gpu}).html();
  };
  const std::string with_comma = page(gpu_model::load(folder / "gpu.json"));
  std::locale::global(std::locale::classic());
  EXPECT_EQ(with_comma, page(gpu_model::h100()));
}

TEST(notebook, drops_repeats_and_stays_short) {
  detail::notebook book;
  for (const char* note : {"a", "b", "a"}) book.add(note);
  EXPECT_THAT(book.notes(), ElementsAre("a", "b"));
  for (int i = 0; i < 1000; ++i) book.add(std::to_string(i));
  EXPECT_EQ(book.notes().size(), 33U);
  EXPECT_EQ(book.notes().back(), "further notes are left out");
}

TEST(output_file, appears_only_when_published) {
  using detail::output_file;
  for (const auto kind : {output_file::draft::unnamed, output_file::draft::hidden}) {
    const scratch_folder folder;
    const std::string path = folder / "out";
    for (const std::string text : {"first", "second"}) {
      const std::string before = folder.read("out");
      output_file(path, kind).append("abandoned");
      output_file file(path, kind);
      file.append(text);
      EXPECT_EQ(folder.read("out"), before);
      file.publish();
      EXPECT_EQ(folder.read("out"), text);
      EXPECT_EQ(folder.entries(), 1);
    }
  }
}

TEST(output_file, a_signal_handler_can_remove_a_hidden_draft) {
  const scratch_folder folder;
  const detail::output_file file(folder / "out", detail::output_file::draft::hidden);
  EXPECT_EQ(folder.entries(), 1);
  remove_unfinished_file();
  EXPECT_EQ(folder.entries(), 0);
}

}  // namespace
}  // namespace interlane
