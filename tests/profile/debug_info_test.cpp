#include <random>

#include "profile/debug_types.hpp"
#include "profile/elf_file.hpp"
#include "profile/source_lines.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"

namespace interlane::detail {
namespace {

std::vector<traced_type> shapes_in(const std::filesystem::path& program) {
  return debug_types(program, [](const std::string& name, std::size_t, bool) {
    return name == "shapes::tile" || name == "shapes::flags";
  });
}

TEST(debug_types, a_struct_becomes_its_record_unless_it_has_bit_fields) {
  const std::vector<traced_type> found = shapes_in(INTERLANE_STAND_IN);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(
      found[0].record,
      schema("kind:u8 tint:i16 corners:{at:f64[2]}[2][2] middle:{at:f64[2]} next:bytes8(align=8)"));
  EXPECT_EQ(found[0].lines.size(), 2);
  EXPECT_EQ(found[0].lines.back(),
            "INTERLANE_RECORD(shapes::tile, kind, tint, corners, middle, next);");
}

TEST(debug_types, no_macro_lists_a_private_member) {
  const auto lines_of = [](const std::string& wanted) {
    const auto is_it = [&](const std::string& name, std::size_t, bool) { return name == wanted; };
    return debug_types(INTERLANE_STAND_IN, is_it).at(0).lines;
  };
  EXPECT_THAT(lines_of("shapes::holder"),
              testing::ElementsAre("INTERLANE_RECORD(shapes::holder, part, count);"));
  EXPECT_THAT(lines_of("shapes::sealed"), testing::ElementsAre(testing::StartsWith("//")));
}

TEST(debug_types, damage_is_refused_or_harmless) {
  const test::scratch_folder folder;
  std::filesystem::copy(INTERLANE_STAND_IN, folder / "whole");
  const std::string whole = folder.read("whole");
  EXPECT_THAT(
      test::message_of<error>([&] { shapes_in(folder.write("cut", whole.substr(0, 5000))); }),
      testing::HasSubstr("cut short"));
  EXPECT_THAT(
      test::message_of<error>([&] { shapes_in(folder.write("text", std::string(99, '#'))); }),
      testing::HasSubstr("ELF"));

  const elf_file file(INTERLANE_STAND_IN);
  std::mt19937 random(1);
  int refused = 0;
  for (const Elf64_Shdr& section : file.sections()) {
    for (int round = 0; round < 3 && file.name_of(section).starts_with(".debug"); ++round) {
      std::string damaged = whole;
      for (int i = 0; i < 1 << 4 * round; ++i)
        damaged[section.sh_offset + random() % section.sh_size] = static_cast<char>(random());
      const std::filesystem::path path = folder.write("damaged", damaged);
      EXPECT_EQ(source_lines(path).line_at("no_function", 0), "");
      try {
        EXPECT_LE(shapes_in(path).size(), 2);
      } catch (const argument_error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace interlane::detail
