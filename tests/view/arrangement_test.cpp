#include "interlane/view/arrangement.hpp"

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "interlane/algorithm/compact.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "interlane/convert/convert.hpp"
#include "support/errors.hpp"

namespace interlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* mesh_record =
    "id:u16 m:f32[2][3] pos:{x:f32 y:f32} tag:{a:f64 b:u8} corners:{u:i16 v:i16}[4]";

/// Compares a placement with address() for each element of an array of up to two axes.
void expect_addresses(const dynamic_view& view, const placement& at, const std::string& name,
                      const std::string& member, std::size_t size, std::size_t inside = 0) {
  const auto extent = [&](std::size_t axis) {
    return axis < at.extents.size() ? at.extents[axis] : 1;
  };
  for (std::size_t element = 0; element < extent(0) * extent(1); ++element) {
    const std::size_t indices[] = {element / extent(1), element % extent(1)};
    std::string leaf = name;
    std::byte* start = at.data + inside;
    for (std::size_t axis = 0; axis < at.extents.size(); ++axis) {
      leaf += '[' + std::to_string(indices[axis]) + ']';
      start += indices[axis] * at.axis_strides[axis];
    }
    for (std::size_t i = 0; i < view.size(); ++i) {
      ASSERT_EQ(start + i / at.width * at.tile_stride + i % at.width * size,
                view.address(leaf + member, i))
          << leaf << member << " of record " << i;
    }
  }
}

TEST(arrangement, sizes_and_views_a_block_as_a_vector_does) {
  for (const char* rule : {"aos", "soa", "columns", "aosoa:4", "groups:id,pos/m"}) {
    const arrangement records(mesh_record, rule);
    dynamic_vector owner(mesh_record, rule, 10);
    EXPECT_EQ(records.size_bytes(10), owner.size_bytes());
    EXPECT_EQ(records.width(), owner.layout().width());
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(owner.data()) % records.alignment(), 0U);
    const dynamic_view view = records.view(owner.data(), 10);
    EXPECT_EQ(view.layout(), records.layout());
    EXPECT_EQ(view.address("corners[3].v", 9), owner.view().address("corners[3].v", 9));
    EXPECT_TRUE(view.writable());
    EXPECT_FALSE(records.view(std::as_const(owner).data(), 10).writable());
  }
  EXPECT_EQ(arrangement("id:u8 frame:u8[720][1280][3]", "columns").run_count(), 2U);
}

TEST(locate, leads_to_every_element) {
  for (const char* rule : {"aos", "soa", "columns", "aosoa:4", "groups:id,pos/m@2"}) {
    SCOPED_TRACE(rule);
    dynamic_vector owner(mesh_record, rule, 13);
    const dynamic_view view = owner.view().slice(4, 9);
    expect_addresses(view, locate(view, "id").value(), "id", "", 2);
    expect_addresses(view, locate(view, "m").value(), "m", "", 4);
    expect_addresses(view, locate(view, "m[1]").value(), "m[1]", "", 4);
    expect_addresses(view, locate(view, "corners.v").value(), "corners", ".v", 2);
    if (const auto corners = locate(view, "corners"))
      expect_addresses(view, *corners, "corners", ".v", 4, 2);
  }
}

TEST(locate, gives_a_nested_record_only_where_it_is_a_struct) {
  const auto located = [](const char* record, const char* rule) {
    dynamic_vector owner(record, rule, 5);
    std::set<std::string> names;
    for (const char* name : {"pos", "tag", "corners", "outer.tag"}) {
      if (owner.schema().find(name) && locate(owner, name)) names.insert(name);
    }
    return names;
  };
  EXPECT_THAT(located(mesh_record, "aos"), ElementsAre("corners", "pos", "tag"));
  EXPECT_THAT(located(mesh_record, "columns"), ElementsAre("corners", "pos", "tag"));
  EXPECT_THAT(located(mesh_record, "soa"), ElementsAre());
  EXPECT_THAT(located(mesh_record, "aosoa:4"), ElementsAre());
  // In these two, another leaf lies where the struct has padding.
  EXPECT_THAT(located(mesh_record, "groups:tag,corners"), ElementsAre("corners", "pos"));
  EXPECT_THAT(located("outer:{tag:{a:f64 b:u8} c:u8}", "columns"), ElementsAre());
}

TEST(locate, finds_the_strides_of_long_arrays_and_of_described_memory) {
  dynamic_vector frames("id:u8 frame:{r:u8 g:u8 b:u8}[720][1280]", "columns", 1);
  const placement green = locate(frames, "frame.g").value();
  EXPECT_EQ(green.data, frames.view().address("frame[0][0].g", 0));
  EXPECT_THAT(green.axis_strides, ElementsAre(3840, 3));

  std::vector<float> values(60);
  const dynamic_view transposed("m:f32[2][3]", {strided(values.data(), 4, {40, 80})}, 10);
  EXPECT_THAT(locate(transposed, "m").value().axis_strides, ElementsAre(40, 80));
  const std::vector<strided> uneven{{&values[0], 4}, {&values[10], 4}, {&values[30], 4}};
  EXPECT_FALSE(locate(dynamic_view("v:f32[3]", uneven, 10), "v"));
}

TEST(locate, refuses_an_unknown_name_and_a_slice_inside_a_tile) {
  dynamic_vector owner(mesh_record, "aosoa:4", 9);
  EXPECT_THAT(message_of<unknown_field_error>([&] { locate(owner, "poss"); }),
              HasSubstr("did you mean \"pos\""));
  EXPECT_FALSE(locate(owner.view().slice(1, 4), "id"));
}

TEST(plan, fits_views_that_are_arranged_alike) {
  dynamic_vector from(mesh_record, "aos", 3);
  dynamic_vector to(mesh_record, "soa", 3);
  const plan made(from, to);
  EXPECT_TRUE(made.fits(dynamic_vector(mesh_record, "aos", 7), to));
  EXPECT_FALSE(made.fits(to, to));
  EXPECT_FALSE(made.fits(from, dynamic_vector("id:u16", "soa", 3)));
  EXPECT_LT(100 * plan("v:u8[9000]", "aos", "columns").size_bytes(),
            plan("v:u8[9000]", "aos", "soa").size_bytes());
}

TEST(may_overlap, compares_the_ranges_of_the_fields) {
  dynamic_vector owner("x:f32 y:f32", "soa", 8);
  const dynamic_view all = owner;
  EXPECT_TRUE(may_overlap(all.slice(0, 5), all.slice(4, 4)));
  EXPECT_FALSE(may_overlap(all.slice(0, 4), all.slice(4, 4)));
  EXPECT_FALSE(may_overlap(all.select("x"), all.select("y")));
  EXPECT_FALSE(may_overlap(all, all.slice(2, 0)));
}

TEST(copy_if, fills_the_room_that_the_caller_makes) {
  const arrangement numbers("n:i32", "aos");
  const std::int32_t values[] = {5, 6, 7, 8};
  const std::int32_t marks[] = {0, 1, 1, 1};
  std::vector<std::int32_t> copies;
  const auto make_room = [&](std::size_t count) {
    copies.resize(count);
    return numbers.view(copies.data(), count);
  };
  EXPECT_EQ(copy_if(numbers.view(values, 4), make_room, numbers.view(marks, 4)), 3U);
  EXPECT_THAT(copies, ElementsAre(6, 7, 8));
  EXPECT_EQ(remove_copy_if(numbers.view(values, 4), make_room, numbers.view(marks, 4)), 1U);
  EXPECT_THAT(copies, ElementsAre(5));
  EXPECT_TRUE(all_zero_or_one(numbers.view(marks, 4)));
  EXPECT_FALSE(all_zero_or_one(numbers.view(values, 4)));
}

TEST(selection, tells_where_its_fields_come_from) {
  EXPECT_THAT(selection("id, xy=pos.*, (a,b,c)=m[1]").resolve(schema(mesh_record)).origins(),
              ElementsAre("id", "pos.x", "m[1]", "m[1]", "m[1]"));
  const std::vector<std::string> names{"index", "x", "y"};
  EXPECT_THAT(selection("all=*").needs(names, {"index"}), ElementsAre("x", "y"));
  EXPECT_THAT(selection("*").needs(names, {"index"}), ElementsAre("index", "x", "y"));
  EXPECT_THAT(selection("all=i*").needs(names, {"index"}), ElementsAre("index"));
}

}  // namespace
}  // namespace interlane::test
