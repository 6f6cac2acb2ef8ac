#pragma once

// Random records with lists, and a slow, obvious account of what packing them must give.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "interlane/interlane.hpp"

namespace interlane::test {

using byte_string = std::vector<std::byte>;

struct random_list {
  std::size_t item_size;
  std::vector<std::int64_t> offsets;
  byte_string items;  ///< Of its exact size, for the sanitizers.

  std::size_t length(std::size_t i) const { return offsets[i + 1] - offsets[i]; }
  std::size_t words(std::size_t i) const { return (length(i) * item_size + 3) / 4; }
};

/// Each record is `tag:u8 id:u16 weight:f64` or has no fields, and has up to three lists.
struct random_rows {
  static constexpr const char* record = "packed tag:u8 id:u16 weight:f64";
  static constexpr std::size_t record_bytes = 11;

  explicit random_rows(unsigned seed) : random(seed) {
    count = pick({0, 1, 7, 31, 32, 33, 64, 65, 300, 700});
    options = {.lanes = pick({8, 16, 32, 64}), .sort_window = pick({0, 1, 5, 32, 100, sort_all})};
    lists.resize(pick({0, 1, 2, 3}));
    has_fields = lists.empty() || pick({0, 1}) == 1;
    fields = random_bytes(count * record_bytes);
    for (random_list& list : lists) {
      list.item_size = pick({1, 2, 3, 4, 6, 8, 12});
      list.offsets = {static_cast<std::int64_t>(pick({0, 0, 3}))};
      const std::size_t usual = pick({1, 4, 20, 70});
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t length = random() % (random() % 100 == 0 ? 30 * usual : usual);
        list.offsets.push_back(list.offsets.back() + static_cast<std::int64_t>(length));
      }
      list.items = random_bytes(list.offsets.back() * list.item_size);
    }
  }

  std::size_t pick(std::initializer_list<std::size_t> choices) {
    return choices.begin()[random() % choices.size()];
  }

  byte_string random_bytes(std::size_t size) {
    byte_string bytes(size);
    for (std::byte& one : bytes) one = static_cast<std::byte>(random());
    return bytes;
  }

  csr_view view() const {
    csr_view source;
    if (has_fields) source.records = dynamic_view(record, "aos", fields.data(), count);
    for (const random_list& list : lists) {
      source.lists.emplace_back("list" + std::to_string(source.lists.size()),
                                dynamic_view("offset:i64", "aos", list.offsets.data(), count + 1),
                                dynamic_view("item:bytes" + std::to_string(list.item_size), "aos",
                                             list.items.data(), list.offsets.back()));
    }
    return source;
  }

  std::mt19937 random;
  std::size_t count;
  pack_options options;
  bool has_fields;
  byte_string fields;
  std::vector<random_list> lists;
};

inline byte_string bytes_of(const dynamic_packed& packed) {
  const dynamic_packed on_host = packed.to(device::cpu);
  return {on_host.bytes().begin(), on_host.bytes().end()};
}

template <class Item>
std::vector<Item> items_in(const dynamic_vector& array) {
  std::vector<Item> items(array.size());
  convert(array, dynamic_view(array.schema(), "aos", items.data(), items.size()));
  return items;
}

/// Rows of a real file, with whichever type their values have.
template <class Value>
struct sparse_row {
  std::span<const std::uint32_t> indices;
  std::span<const Value> values;
};
INTERLANE_TEMPLATE_RECORD((class Value), sparse_row<Value>, indices, values);

struct pattern_row {
  std::span<const std::uint32_t> indices;
};
INTERLANE_RECORD(pattern_row, indices);

/// An entry's value times its index plus one, as in a product with the vector 1, 2, 3, ...
struct weigh_entry {
  template <class Row>
  INTERLANE_HOST_DEVICE double operator()(const Row& row, std::size_t j) const {
    if constexpr (std::is_same_v<Row, packed_reference<pattern_row>>) {
      return row.indices[j] + 1.0;
    } else {
      return (row.indices[j] + 1.0) * static_cast<double>(row.values[j]);
    }
  }
};

/// The same summed over each row, back to back.
inline std::vector<double> weighed_rows(const table& rows) {
  const auto offsets = items_in<std::int64_t>(rows.lists[0].offsets);
  const auto indices = items_in<std::uint32_t>(rows.lists[0].values);
  std::vector<double> values(indices.size(), 1);
  if (rows.lists.size() > 1 && rows.lists[1].values.schema() == schema("value:i64")) {
    const auto integers = items_in<std::int64_t>(rows.lists[1].values);
    for (std::size_t j = 0; j < values.size(); ++j) values[j] = static_cast<double>(integers[j]);
  } else if (rows.lists.size() > 1) {
    values = items_in<double>(rows.lists[1].values);
  }
  std::vector<double> sums(rows.size());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    for (auto j = offsets[i]; j < offsets[i + 1]; ++j) sums[i] += (indices[j] + 1.0) * values[j];
  }
  return sums;
}

/// Calls `use(view)` with the struct that fits the packed rows of a file.
template <class Use>
void with_file_rows(const dynamic_packed& packed, const Use& use) {
  if (packed.lists().size() == 1) return use(packed.view<pattern_row>(), pattern_row());
  if (packed.lists()[1].type.kind == scalar::i64)
    return use(packed.view<sparse_row<std::int64_t>>(), sparse_row<std::int64_t>());
  use(packed.view<sparse_row<double>>(), sparse_row<double>());
}

inline void expect_close(const std::vector<double>& found, const std::vector<double>& expected) {
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i)
    ASSERT_NEAR(found[i], expected[i], 1e-10 * (1 + std::abs(expected[i]))) << "row " << i;
}

/// The LIBSVM and Matrix Market files in INTERLANE_DATA, or beside the checkout.
inline std::vector<std::filesystem::path> real_sparse_files() {
  const char* chosen = std::getenv("INTERLANE_DATA");
  const char* beside = INTERLANE_SHARED_FOLDER "/data";
  std::vector<std::filesystem::path> files;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(chosen ? chosen : beside, absent)) {
    if (entry.path().extension() == ".libsvm" || entry.path().extension() == ".mtx")
      files.push_back(entry.path());
  }
  return files;
}

}  // namespace interlane::test
