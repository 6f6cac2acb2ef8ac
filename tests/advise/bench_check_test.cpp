// The check behind every figure of `interlane bench`.

#include <cstring>
#include <random>

#include "check.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "support/errors.hpp"

namespace interlane::bench {
namespace {

TEST(bench_check, notices_each_wrong_value_and_no_padding) {
  const schema record("a:u8 m:u16[2][3] p:{k:u8 v:{s:u8 x:f32}[3]}[3] q:{packed b:u8 y:f32}[4]");
  constexpr std::size_t count = 5;
  std::mt19937 random(1);
  const auto filled = [&](const layout& rule) {
    dynamic_vector records(record, rule, count);
    for (std::byte& byte : std::span(records.data(), records.size_bytes()))
      byte = static_cast<std::byte>(random());
    return records;
  };
  const dynamic_vector source = filled("aos");
  for (const layout rule : {"aos", "columns", "soa", "aosoa:2", "aosoa:8", "groups:p,a/m"}) {
    dynamic_vector target = filled(rule);
    const auto last_byte = [&](const dynamic_view& view, std::size_t leaf, std::size_t i) {
      return static_cast<std::byte*>(view.address(leaf, i)) + record.leaves()[leaf].type.size - 1;
    };
    for (std::size_t leaf = 0; leaf < record.leaf_count(); ++leaf) {
      for (std::size_t i = 0; i < count; ++i) {
        std::memcpy(target.view().address(leaf, i), source.view().address(leaf, i),
                    record.leaves()[leaf].type.size);
      }
    }
    check_equal(source, target, "it");
    for (std::size_t leaf = 0; leaf < record.leaf_count(); ++leaf) {
      std::byte& changed = *last_byte(target, leaf, leaf % count);
      changed = ~changed;
      EXPECT_THROW(check_equal(source, target, "it"), error) << rule.text() << ' ' << leaf;
      changed = ~changed;
    }
  }
}

TEST(bench_check, a_whole_array_costs_as_one_element) {
  const auto entries = [](const schema& record) {
    const dynamic_vector structs(record, "aos", 2);
    const dynamic_vector columns(record, "columns", 2);
    return bytes_to_compare(structs, columns).size();
  };
  EXPECT_EQ(entries("frame:u8[720][1280][3] t:f64"), 2);
  EXPECT_EQ(entries("pixels:{r:u8 g:u8 b:u8}[100000] t:f64"), 2);
  EXPECT_EQ(entries("points:{kind:u8 x:f32}[100000] t:f64"), 3);
}

}  // namespace
}  // namespace interlane::bench
