// PLY tables that are large enough for several threads to decode.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <random>

#include "interlane/io/file.hpp"
#include "interlane/io/reader.hpp"
#include "io/descriptor.hpp"
#include "samples.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"

namespace interlane {
namespace {

constexpr std::size_t face_count = 100'000;
constexpr std::size_t face_header_lines = 7;

std::size_t corners_of_face(std::size_t i) { return i * i % 11; }

/// Face `i` has the area `i / 4`, corners from `-i` up, and one mark.
std::string faces_text(const std::map<std::size_t, std::string>& other_areas = {}) {
  std::string text = fmt::format(
      "ply\nformat ascii 1.0\nelement face {}\nproperty float area\n"
      "property list uchar int corners\nproperty list uchar uchar marks\nend_header\n",
      face_count);
  for (std::size_t i = 0; i < face_count; ++i) {
    const auto other = other_areas.find(i);
    text += other == other_areas.end() ? fmt::format("{}.{}", i / 4, i % 4 * 25) : other->second;
    text += " " + std::to_string(corners_of_face(i));
    for (std::size_t k = 0; k < corners_of_face(i); ++k)
      text += " " + std::to_string(static_cast<int>(k - i));
    text += " 1 7\n";
  }
  return text;
}

template <class T>
std::vector<T> items_in(const dynamic_vector& array) {
  const auto* first = reinterpret_cast<const T*>(array.data());
  return {first, first + array.size()};
}

void expect_faces(const table& read, std::size_t first, std::size_t count) {
  std::vector<float> areas;
  std::vector<std::int64_t> offsets = {0};
  std::vector<std::int32_t> corners;
  for (std::size_t i = first; i < first + count; ++i) {
    areas.push_back(static_cast<float>(i) / 4);
    for (std::size_t k = 0; k < corners_of_face(i); ++k) corners.push_back(static_cast<int>(k - i));
    offsets.push_back(std::ssize(corners));
  }
  EXPECT_EQ(test::leaf_values<float>(*read.records, "area"), areas);
  EXPECT_EQ(items_in<std::int64_t>(read.lists[0].offsets), offsets);
  EXPECT_EQ(items_in<std::int32_t>(read.lists[0].values), corners);
}

TEST(ply_pieces, give_the_records_in_order_in_every_encoding) {
  const test::scratch_folder folder;
  const auto text = folder.write("text.ply", faces_text());
  const dataset all = load(text, {.threads = 1});
  expect_faces(all.tables[0], 0, face_count);
  const auto binary = folder / "binary.ply";
  save(binary, all, {.ply_encoding = ply_encoding::binary_big_endian});
  for (const auto& path : {text, binary}) {
    const reader file(path, {.threads = 3});
    expect_faces(file.read().tables[0], 0, face_count);
    expect_faces(file.select("area, corners").slice(31'001, 50'000).read().tables[0], 31'001,
                 50'000);
    expect_faces(file.slice(face_count - 1, 1).read().tables[0], face_count - 1, 1);
    expect_faces(file.slice(face_count, 0).read().tables[0], face_count, 0);
  }
}

TEST(ply_pieces, name_the_first_fault_and_the_first_oddity) {
  const test::scratch_folder folder;
  // The second lies near the start of its piece, so a thread may well find it sooner.
  const auto bad = folder.write("bad.ply", faces_text({{7'000, "x"}, {8'000, "y"}, {70'000, "z"}}));
  EXPECT_THAT(
      test::message_of<file_error>([&] { load(bad, {.threads = 3}); }),
      testing::HasSubstr(fmt::format("line {}, in record 7001 ", 7'001 + face_header_lines)));
  const auto odd = folder.write(
      "odd.ply", faces_text({{20'000, "1e99"}, {60'000, "2e99"}, {face_count - 1, "3e99"}}));
  EXPECT_THAT(load(odd, {.threads = 3}).notes,
              testing::ElementsAre(testing::AllOf(
                  testing::HasSubstr(fmt::format("line {}: \"1e99\"", 20'001 + face_header_lines)),
                  testing::HasSubstr("3 such numbers"))));
}

TEST(ply_pieces, refuse_a_slice_after_a_record_that_is_broken_over_two_lines) {
  std::string text =
      "ply\nformat ascii 1.0\nelement vertex 400000\nproperty int a\nproperty int b\nend_header\n";
  // A later line has two records, so that the lines are as many as the header declares.
  for (int i = 0; i < 400'000; ++i)
    text += std::to_string(i) + (i == 10 ? "\n7" : " 7") + (i == 390'000 ? " " : "\n");
  const test::scratch_folder folder;
  const reader file(folder.write("a.ply", text), {.threads = 3});
  EXPECT_THAT(test::message_of<file_error>([&] { file.slice(300'000, 2).read(); }),
              testing::HasSubstr("in record 11 of"));
}

TEST(ply_pieces, refuse_lists_whose_lengths_changed_after_the_walk) {
  const test::scratch_folder folder;
  const std::string text = faces_text();
  const auto path = folder.write("a.ply", text);
  const detail::descriptor writable(open(path.c_str(), O_RDWR | O_CLOEXEC));
  void* const map = mmap(nullptr, text.size(), PROT_WRITE, MAP_SHARED, writable.get(), 0);
  ASSERT_NE(map, MAP_FAILED);
  // Only the first write to a mapped page moves the file's times.
  char* const lists = static_cast<char*>(map) + text.find("1 -1 1 7\n");
  for (const std::string_view changed : {"2 1 1  0", "0 2 7  7"}) {
    std::ranges::copy(std::string_view("1 -1 1 7"), lists);
    const reader walked(path, {.threads = 3});
    std::ranges::copy(changed, lists);
    EXPECT_THAT(test::message_of<file_error>([&] { walked.read(); }),
                testing::HasSubstr("a.ply: the file changed while it was being read"));
  }
  munmap(map, text.size());
}

TEST(ply_text, has_the_nearest_float_beside_a_tie) {
  std::mt19937 random(5);
  std::vector<float> expected;
  std::string body;
  std::size_t ties = 0;
  for (int i = 0; i < 20'000; ++i) {
    // A few digits of the point halfway between two floats are sometimes that point in an f64.
    const auto low =
        std::bit_cast<float>(static_cast<std::uint32_t>(0x41000000 + random() % 0x200000));
    const double halfway = (double{low} + std::nextafter(low, 99.0F)) / 2;
    const std::string word = fmt::format("{:.{}f}", i % 2 == 0 ? halfway : -halfway, 12 + i % 3);
    std::from_chars(word.data(), word.data() + word.size(), expected.emplace_back());
    ties += std::fabs(std::stod(word)) == halfway ? 1 : 0;
    body += "0 " + word + "\n";  // After a short real, the next is tried as one.
  }
  ASSERT_GT(ties, 100);
  const test::scratch_folder folder;
  const auto path = folder.write("a.ply",
                                 "ply\nformat ascii 1.0\nelement vertex 20000\nproperty float "
                                 "w\nproperty float x\nend_header\n" +
                                     body);
  EXPECT_EQ(test::leaf_values<float>(*load(path).tables[0].records, "x"), expected);
}

}  // namespace
}  // namespace interlane
