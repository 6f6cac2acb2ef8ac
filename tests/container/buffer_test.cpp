// Buffers, and the calls that order GPUs and streams around them.

#include "interlane/container/buffer.hpp"

#include "interlane/algorithm/in_place.hpp"
#include "support/errors.hpp"
#include "support/samples.hpp"

namespace interlane::test {
namespace {

using testing::HasSubstr;

class buffers : public on_each_device {
 protected:
  std::string bytes_of(const buffer& memory) const {
    std::string bytes(memory.size(), '\0');
    const arrangement plain("byte:u8", "aos");
    convert(plain.view(memory.data(), bytes.size(), where), plain.view(bytes.data(), bytes.size()));
    return bytes;
  }

  buffer holding(const dynamic_view& records, const arrangement& wanted) const {
    buffer memory(wanted, records.size(), where);
    convert(records, wanted.view(memory.data(), records.size(), where));
    return memory;
  }
};
INTERLANE_TEST_ON_EACH_DEVICE(buffers);

TEST_P(buffers, are_aligned_and_can_be_cleared) {
  buffer memory(1000, where);
  EXPECT_EQ(memory.size(), 1000U);
  EXPECT_EQ(memory.device(), where);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory.data()) % 128, 0U);
  const std::string ones(1000, '\1');
  const arrangement plain("byte:u8", "aos");
  convert(plain.view(ones.data(), 1000), plain.view(memory.data(), 1000, where));
  EXPECT_EQ(bytes_of(memory), ones);
  memory.fill_with_zeros();
  EXPECT_EQ(bytes_of(memory), std::string(1000, '\0'));
  EXPECT_THROW(buffer(SIZE_MAX, where), argument_error);
}

TEST_P(buffers, take_over_a_vector_and_move) {
  dynamic_vector records("x:f32 y:f32", "soa", 100, where);
  const std::byte* start = records.data();
  const std::size_t size = records.size_bytes();
  buffer first(std::move(records));
  first.set_lent(true);
  buffer second;
  second = std::move(first);
  EXPECT_EQ(second.data(), start);
  EXPECT_EQ(second.size(), size);
  EXPECT_EQ(second.device(), where);
  EXPECT_TRUE(second.is_lent());
}

TEST_P(buffers, have_zeros_in_unused_lanes_whether_new_moved_or_converted_in_place) {
  const schema record = "a:u32 b:u32";
  const std::vector<std::uint32_t> values(2 * 13, 0xffffffff);
  const dynamic_view structs(record, "aos", values.data(), 13);
  arrangement from(record, "aosoa:16");
  buffer memory = holding(structs, from);
  for (const auto& [rule, stays] :
       {std::pair{"aosoa:16", true}, {"aos", true}, {"aosoa:8", true}, {"aosoa:64", false}}) {
    SCOPED_TRACE(rule);
    const arrangement to(record, rule);
    const std::byte* start = memory.data();
    EXPECT_EQ(convert_in_place(memory, from, to, 13).layout(), layout(rule));
    EXPECT_EQ(memory.data() == start, stays);
    std::string expected(to.size_bytes(13), '\0');
    convert(structs, to.view(expected.data(), 13));
    EXPECT_EQ(bytes_of(memory), expected);
    from = to;
  }
}

TEST_P(buffers, refuse_a_conversion_in_place_that_cannot_be_right) {
  const arrangement columns("a:u8 b:f64", "soa");
  const arrangement structs("a:u8 b:f64", "aos");
  buffer memory(columns, 2'000'000, where);
  EXPECT_THAT(message_of([&] { convert_in_place(memory, columns, structs, 2'000'000); }),
              HasSubstr("their container has only"));
  EXPECT_THAT(message_of([&] { convert_in_place(memory, structs, columns, 2'000'000); }),
              HasSubstr("but the buffer has"));
  EXPECT_THAT(message_of([&] { convert_in_place(memory, columns, {"b:f64", "aos"}, 10); }),
              HasSubstr("only the layout"));
  EXPECT_EQ(memory.size(), columns.size_bytes(2'000'000));
}

TEST_P(buffers, to_fill_keep_nothing_of_an_earlier_block) {
  // The larger count takes a block that the library keeps, and the smaller one the heap's.
  for (const std::size_t count : {0UL, 1UL, 1001UL, 300'001UL}) {
    for (const schema record : {"a:u64 b:u32[2]", "a:u8 b:f64"}) {
      for (const layout rule : {"aos", "soa", "aosoa:7"}) {
        SCOPED_TRACE(record.text() + " " + rule.text() + " " + std::to_string(count));
        const arrangement wanted(record, rule);
        const std::string expected(wanted.size_bytes(count), '\0');
        const dynamic_vector zeros(record, "soa", count);
        if (where == device::cpu) {
          buffer earlier = buffer::to_fill(wanted, count);
          std::fill_n(earlier.data(), earlier.size(), std::byte{0xAB});
        }
        buffer memory = buffer::to_fill(wanted, count, where);
        ASSERT_EQ(memory.size(), wanted.size_bytes(count));
        EXPECT_EQ(memory.device(), where);
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory.data()) % 128, 0U);
        if (where == device::cuda) continue;  // There it is the constructor's.
        convert(zeros, wanted.view(memory.data(), count));
        EXPECT_TRUE(bytes_of(memory) == expected);
      }
    }
  }
  EXPECT_THROW(buffer::to_fill({"a:u64", "aos"}, SIZE_MAX / 4, where), argument_error);
}

TEST(streams, name_the_missing_gpu) {
  if (cuda_available()) GTEST_SKIP() << "there is a GPU";
  EXPECT_EQ(message_of<device_error>(require_cuda), cuda_unavailable_reason());
  EXPECT_THROW(current_gpu(), device_error);
  EXPECT_THROW(gpu_scope(0), device_error);
  EXPECT_THROW(buffer(8, device::cuda), device_error);
  EXPECT_THROW(synchronize(nullptr), device_error);
  EXPECT_THROW(stream_point(nullptr), device_error);
  const gpu_scope unchanged(any_gpu);
  stream_point().wait();
}

TEST(streams, find_the_gpu_of_an_address) {
  if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
  EXPECT_EQ(gpu_of(buffer(8).data()), std::nullopt);
  EXPECT_EQ(gpu_of(dynamic_vector("x:f32", "aos", 8, device::cuda).data()), current_gpu());
}

}  // namespace
}  // namespace interlane::test
