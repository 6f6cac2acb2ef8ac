#pragma once

// Random records on either device, and their values as the oracles see them. It finds each leaf
// with dynamic_view::address(), and copies whole buffers across the bus.

#include <gtest/gtest.h>

#include <cstddef>
#include <cstring>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "device/cuda.hpp"
#include "interlane/algorithm/arguments.hpp"
#include "interlane/container/dynamic_vector.hpp"

namespace interlane::test {

/// For each record, the bytes of its leaves in order.
using record_values = std::vector<std::string>;

inline record_values values_in(const dynamic_view& host) {
  record_values values(host.size());
  std::size_t index = 0;
  for (const leaf& each : host.schema().leaves()) {
    std::string* next = values.data();
    for (std::size_t i = 0, count = host.size(); i < count; ++i)
      next++->append(static_cast<const char*>(host.address(index, i)), each.type.size);
    ++index;
  }
  return values;
}

inline record_values values_of(const dynamic_vector& records) {
  dynamic_vector host(records.schema(), records.layout(), records.size());
  convert(records, host);
  return values_in(host);
}

/// Random bytes between two guards, which its destructor checks.
class guarded_block {
 public:
  guarded_block(std::mt19937_64& random, std::size_t bytes, std::size_t misalignment, device where)
      : where_(where),
        start_(guard_bytes + misalignment),
        bytes_(bytes),
        original_((start_ + bytes + guard_bytes) / 8 * 8, '\0') {
    for (char *at = original_.data(), *end = at + original_.size(); at < end; at += 8) {
      const std::uint64_t word = random();
      std::memcpy(at, &word, 8);
    }
    memory_ = detail::borrow_memory(original_.size(), where, nullptr);
    copy(memory_.get(), original_.data());
  }
  guarded_block(const guarded_block&) = delete;
  guarded_block& operator=(const guarded_block&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): a failed GPU may well end the test
  ~guarded_block() {
    EXPECT_TRUE(everything().replace(start_, bytes_, original_, start_, bytes_) == original_)
        << "a byte outside the block was written";
  }

  std::span<std::byte> span() const { return {memory_.get() + start_, bytes_}; }
  std::string contents() const { return everything().substr(start_, bytes_); }
  bool is_unchanged() const { return everything() == original_; }

  record_values values(const schema& record, const layout& rule, std::size_t count) const {
    const std::string now = contents();
    return values_in({record, rule, std::as_bytes(std::span(now)), count});
  }

 private:
  static constexpr std::size_t guard_bytes = 256;

  void copy(void* to, const void* from) const {
    where_ == device::cuda ? detail::copy_and_wait(to, from, original_.size(), nullptr)
                           : static_cast<void>(std::memcpy(to, from, original_.size()));
  }

  std::string everything() const {
    std::string now(original_.size(), '\0');
    copy(now.data(), memory_.get());
    return now;
  }

  device where_;
  std::size_t start_;
  std::size_t bytes_;
  std::string original_;
  std::shared_ptr<std::byte> memory_;
};

/// Random records, which now and then start inside a tile or at an odd address.
class sample {
 public:
  sample(std::mt19937_64& random, const schema& record, const layout& rule, std::size_t count,
         device where)
      : margin_(random() % 3 == 0 ? 1 + random() % 9 : 0),
        block_(random, rule.size_bytes(record, count + 2 * margin_),
               random() % 3 == 0 ? random() % 16 : 0, where),
        whole_(record, rule, block_.span(), count + 2 * margin_, where),
        original_(block_.values(record, rule, whole_.size())) {}

  dynamic_view view() const { return whole_.slice(margin_, whole_.size() - 2 * margin_); }
  operator dynamic_view() const { return view(); }
  bool is_unchanged() const { return block_.is_unchanged(); }

  /// It also checks that the records on either side of the view are as they were.
  record_values values() const {
    const record_values all = block_.values(whole_.schema(), *whole_.layout(), whole_.size());
    for (std::size_t i = 0; i < margin_; ++i)
      EXPECT_TRUE(all[i] == original_[i] && all.rbegin()[i] == original_.rbegin()[i]);
    return {all.begin() + margin_, all.end() - margin_};
  }

 private:
  std::size_t margin_;
  guarded_block block_;
  dynamic_view whole_;
  record_values original_;
};

// NOLINTBEGIN(bugprone-throwing-static-initialization): the texts are constant, and valid

/// Words, bytes, padding, holes, odd and long leaves, and more than a kernel takes in one pass.
inline const std::vector<schema> sample_records = {
    "a:f32 b:f32[3] c:f32[3]",
    "packed a:f32 b:f32[2] c:u8[3]",
    "a:u8 b:f64 c:u16",
    "packed a:i32[3] b:u16 c:u8[4] d:f64 e:u16[3]",
    "a:bytes3 b:{x:u16 y:bytes12}[2] c:bytes21",
    schema({{"a", leaf_type::of(scalar::u16), {}, 2}, {"b", leaf_type::of(scalar::f32), {}, 12}}),
    "a:f32 b:f32[61]",
    "a:u8[101] b:f32[30]",
    "a:u16 b:bytes1301",
};

inline const std::vector<layout> sample_layouts = {"aos",     "soa",      "columns",   "aosoa:32",
                                                   "aosoa:3", "aosoa:64", "groups:b@4"};

// NOLINTEND(bugprone-throwing-static-initialization)

template <class Item>
const Item& any_of(std::mt19937_64& random, const std::vector<Item>& items) {
  return items[random() % items.size()];
}

/// Often near a tile's or a block's edge, and small enough for slow oracles.
inline std::size_t sample_count(std::mt19937_64& random, const schema& record) {
  const std::size_t count = any_of<std::size_t>(random, {0, 1, 31, 33, 257, 1024, 2500});
  return std::min(count, 20'000 / record.leaves().size());
}

/// A suite that runs on the CPU, and on the GPU if there is one.
class on_each_device : public testing::TestWithParam<device> {
 protected:
  void SetUp() override {
    if (where == device::cuda && !cuda_available()) GTEST_SKIP() << "there is no GPU";
  }

  const device where = GetParam();
  std::mt19937_64 random{7};
};

#define INTERLANE_TEST_ON_EACH_DEVICE(suite)                          \
  INSTANTIATE_TEST_SUITE_P(cpu, suite, testing::Values(device::cpu)); \
  INSTANTIATE_TEST_SUITE_P(gpu, suite, testing::Values(device::cuda))

template <class Number>
dynamic_view numbers_in(std::vector<Number>& numbers) {
  return detail::view_of_numbers(numbers.data(), numbers.size(), device::cpu);
}

}  // namespace interlane::test
