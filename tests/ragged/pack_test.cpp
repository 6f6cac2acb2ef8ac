#include <sys/mman.h>
#include <unistd.h>

#include <list>
#include <numeric>

#include "ragged/cpu/kernels.hpp"
#include "ragged/rows.hpp"
#include "support/errors.hpp"

namespace interlane::test {
namespace {

using testing::HasSubstr;

std::vector<std::size_t> expected_order(const random_rows& rows, std::size_t window) {
  const auto words = [&](std::size_t i) {
    std::size_t sum = 0;
    for (const random_list& list : rows.lists) sum += list.words(i);
    return sum;
  };
  std::vector<std::size_t> order(rows.count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return a / window != b / window ? a < b : words(a) > words(b);
  });
  return order;
}

/// Builds each lane as a string of bytes, then places every word by the invariant.
byte_string expected_tile(const random_rows& rows, std::span<const std::size_t> records) {
  const std::size_t lanes = rows.options.lanes;
  std::vector<byte_string> lane(records.size());
  const auto append = [&](std::size_t l, const void* data, std::size_t size) {
    const auto* bytes = static_cast<const std::byte*>(data);
    lane[l].insert(lane[l].end(), bytes, bytes + size);
  };
  for (std::size_t l = 0; l < records.size(); ++l) {
    if (rows.has_fields) {
      const std::byte* fields = &rows.fields[records[l] * rows.record_bytes];
      append(l, fields, 1);
      lane[l].resize(2);
      append(l, fields + 1, 10);
    }
    for (const random_list& list : rows.lists) {
      const auto length = static_cast<std::uint32_t>(list.length(records[l]));
      append(l, &length, 4);
    }
  }
  for (const random_list& list : rows.lists) {
    std::size_t end = 0;
    for (std::size_t l = 0; l < records.size(); ++l) {
      append(l, list.items.data() + list.offsets[records[l]] * list.item_size,
             list.length(records[l]) * list.item_size);
      end = std::max(end, (lane[l].size() + 3) / 4 * 4);
    }
    for (byte_string& bytes : lane) bytes.resize(end);
  }
  byte_string tile((lane[0].size() * lanes + 127) / 128 * 128);
  for (std::size_t l = 0; l < records.size(); ++l) {
    for (std::size_t w = 0; w < lane[l].size() / 4; ++w)
      std::memcpy(&tile[4 * (w * lanes + l)], &lane[l][4 * w], 4);
  }
  return tile;
}

void expect_packed(const dynamic_packed& packed, const random_rows& rows) {
  const std::vector<std::size_t> order = expected_order(rows, packed.sort_window());
  ASSERT_EQ(packed.permutation(), order);
  byte_string tiles;
  std::vector<std::size_t> offsets = {0};
  for (std::size_t first = 0; first < rows.count; first += rows.options.lanes) {
    const byte_string tile = expected_tile(
        rows, std::span(order).subspan(first, std::min(rows.options.lanes, rows.count - first)));
    tiles.insert(tiles.end(), tile.begin(), tile.end());
    offsets.push_back(tiles.size());
  }
  EXPECT_EQ(packed.tile_offsets(), offsets);
  EXPECT_TRUE(bytes_of(packed) == tiles);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(packed.bytes().data()) % 128, 0U);
}

void expect_unpacked(const table& back, const random_rows& rows) {
  ASSERT_EQ(back.size(), rows.count);
  ASSERT_EQ(back.records.has_value(), rows.has_fields);
  if (rows.has_fields) {
    EXPECT_EQ(back.records->schema(), schema(rows.record));
    EXPECT_TRUE(std::equal(rows.fields.begin(), rows.fields.end(), back.records->data()));
  }
  for (std::size_t k = 0; k < rows.lists.size(); ++k) {
    const random_list& list = rows.lists[k];
    std::vector<std::int64_t> offsets = list.offsets;
    for (std::int64_t& offset : offsets) offset -= list.offsets[0];
    ASSERT_EQ(items_in<std::int64_t>(back.lists[k].offsets), offsets);
    EXPECT_TRUE(std::equal(list.items.begin() + list.offsets[0] * list.item_size, list.items.end(),
                           back.lists[k].values.data()));
  }
}

TEST(pack, puts_every_word_where_the_invariant_says_and_unpacks_it) {
  dynamic_packed reused;
  for (unsigned seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const random_rows rows(seed);
    reused.assign(rows.view(), rows.options);
    if (rows.options.sort_window != 0 && rows.count != 0) {
      EXPECT_EQ(reused.sort_window(), std::min(rows.options.sort_window, rows.count));
    }
    expect_packed(reused, rows);
    expect_unpacked(unpack(reused), rows);
  }
}

/// A copy of some bytes that ends where a page starts that cannot be read.
class fenced_bytes {
 public:
  explicit fenced_bytes(const byte_string& bytes)
      : room_((bytes.size() + page_ - 1) / page_ * page_),
        pages_(static_cast<std::byte*>(mmap(nullptr, room_ + page_, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
        data_(pages_ + room_ - bytes.size()) {
    mprotect(pages_ + room_, page_, PROT_NONE);
    std::ranges::copy(bytes, data_);
  }
  fenced_bytes(const fenced_bytes&) = delete;
  fenced_bytes& operator=(const fenced_bytes&) = delete;
  ~fenced_bytes() { munmap(pages_, room_ + page_); }

  const std::byte* data() const { return data_; }

 private:
  std::size_t page_ = sysconf(_SC_PAGESIZE);
  std::size_t room_;
  std::byte* pages_;
  std::byte* data_;
};

TEST(pack, stays_within_its_arrays_on_every_simd_target_with_shared_offsets_or_not) {
  for (unsigned seed = 1000; seed < 1150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    random_rows rows(seed);
    std::vector<bool> shares;
    for (random_list& list : rows.lists) {
      shares.push_back(rows.pick({0, 1, 1}) == 1);
      if (!shares.back()) continue;
      list.offsets = rows.lists[0].offsets;
      list.items = rows.random_bytes(list.offsets.back() * list.item_size);
    }
    csr_view source = rows.view();
    std::list<fenced_bytes> copies;
    for (std::size_t k = 0; k < rows.lists.size(); ++k) {
      dynamic_view& values = source.lists[k].values;
      values = dynamic_view(values.schema(), "aos", copies.emplace_back(rows.lists[k].items).data(),
                            values.size());
      if (shares[k]) source.lists[k].offsets = source.lists[0].offsets;
    }
    const dynamic_packed widest = pack(source, rows.options);
    expect_packed(widest, rows);
    detail::with_each_simd_target(
        [&] { EXPECT_TRUE(bytes_of(pack(source, rows.options)) == bytes_of(widest)); });
  }
}

random_rows many_rows(const std::function<std::size_t(std::mt19937&)>& length,
                      std::size_t count = 100'003) {
  random_rows rows(1);
  rows.count = count;
  rows.options = {};
  rows.has_fields = false;
  rows.lists = {{4, {0}, {}}};
  std::vector<std::int64_t>& offsets = rows.lists[0].offsets;
  while (offsets.size() <= rows.count)
    offsets.push_back(offsets.back() + static_cast<std::int64_t>(length(rows.random)));
  rows.lists[0].items.resize(4 * offsets.back());
  for (std::size_t at = 0; at < rows.lists[0].items.size(); at += 4)
    std::memcpy(&rows.lists[0].items[at], &at, 4);
  return rows;
}

TEST(pack, sorts_no_more_than_low_padding_needs_and_gives_the_same_on_threads) {
  const random_rows equal = many_rows([](auto&) { return 3; });
  EXPECT_EQ(pack(equal.view()).sort_window(), 1U);

  const random_rows even = many_rows([](auto& random) { return 12 + random() % 9; });
  const dynamic_packed windowed = pack(even.view());
  EXPECT_LE(windowed.sort_window(), 1024U);
  EXPECT_LT(windowed.padding_ratio(), 1.02);

  const random_rows skewed = many_rows([](auto& random) {
    return static_cast<std::size_t>(
        std::min(2000.0, std::lognormal_distribution(3.6, 1.0)(random)));
  });
  const dynamic_packed packed = pack(skewed.view(), {.threads = 5});
  EXPECT_LT(packed.padding_ratio(), 1.05);
  EXPECT_GT(pack(skewed.view(), {.sort_window = 1024}).padding_ratio(), 1.3);
  expect_packed(packed, skewed);
  // These tiles are large enough to be written past the cache.
  for (const unsigned lanes : {8, 16, 32, 64}) {
    const dynamic_packed widest = pack(skewed.view(), {.lanes = lanes});
    const auto expected = widest.bytes();
    detail::with_each_simd_target([&] {
      const dynamic_packed again = pack(skewed.view(), {.lanes = lanes});
      ASSERT_EQ(again.bytes().size(), expected.size());
      EXPECT_EQ(std::memcmp(again.bytes().data(), expected.data(), expected.size()), 0) << lanes;
    });
  }
}

TEST(pack, joins_windows_that_end_inside_tiles_over_many_records) {
  const random_rows rows = many_rows([](auto& random) { return random() % 7; }, 20'011);
  for (const std::size_t window : {96, 101, 8191, 9000}) {
    SCOPED_TRACE(window);
    expect_packed(pack(rows.view(), {.sort_window = window}), rows);
  }
}

TEST(pack, finds_a_wrong_offset_among_many) {
  const std::vector<float> values(1000);
  const auto check = [&]<class Offset>(Offset wrong) {
    for (const int at : {1, 31, 32, 255, 256, 257, 700}) {
      std::vector<Offset> offsets(701);
      std::iota(offsets.begin(), offsets.end(), 1);
      offsets[at] = wrong;
      EXPECT_THAT(message_of([&] { pack(csr_view{.lists = {{"x", offsets, values}}}); }),
                  HasSubstr("record " + std::to_string(at - 1) + " of list"));
    }
  };
  check(std::int32_t{-1});
  check(std::uint32_t{0});
  check(std::uint32_t{1001});
  check(std::int64_t{INT64_MIN});
  check((std::int64_t{1} << 32) + 300);
}

TEST(pack, refuses_a_list_whose_length_or_words_pass_32_bits) {
  // Nothing reads the items before their lengths are checked.
  const double item = 0;
  for (const std::int64_t length : {std::int64_t{1} << 31, std::int64_t{1} << 32}) {
    const std::vector<std::int64_t> offsets = {0, 0, length};
    const dynamic_view starts("at:i64", "aos", offsets.data(), offsets.size());
    const dynamic_view values("v:f64", "aos", &item, length);
    EXPECT_THAT(message_of([&] { pack(csr_view{.lists = {{"x", starts, values}}}); }),
                HasSubstr("list \"x\" of record 1 is too long"));
  }
}

TEST(pack, takes_fields_in_any_layout_and_offsets_of_four_bytes) {
  const random_rows rows = [] {
    unsigned seed = 0;
    for (;; ++seed) {
      random_rows found(seed);
      if (found.has_fields && found.count > 64 && found.lists.size() == 1) return found;
    }
  }();
  const std::vector<std::int32_t> narrow(rows.lists[0].offsets.begin(),
                                         rows.lists[0].offsets.end());
  for (const char* rule : {"soa", "aosoa:7"}) {
    csr_view source = rows.view();
    dynamic_vector fields(rows.record, rule, rows.count);
    convert(*source.records, fields);
    source.records = fields.view();
    source.lists[0].offsets = dynamic_view("at:i32", "aos", narrow.data(), narrow.size());
    expect_packed(pack(source, rows.options), rows);
  }
}

TEST(pack, leaves_copies_alone_when_it_packs_again) {
  const std::vector<int> offsets = {0, 1, 3};
  const std::vector<float> one = {1, 2, 3};
  const std::vector<float> other = {4, 5, 6};
  dynamic_packed packed = pack(csr_view{.lists = {{"x", offsets, one}}});
  const dynamic_packed copy = packed;
  packed.assign({.lists = {{"x", offsets, other}}});
  EXPECT_EQ(items_in<float>(unpack(copy).lists[0].values), one);
  EXPECT_EQ(items_in<float>(unpack(packed).lists[0].values), other);
  // One row of lengths and two of items, for two lengths and three items.
  EXPECT_DOUBLE_EQ(packed.padding_ratio(), 3 * 128 / 20.0);
}

TEST(pack, keeps_its_records_when_assign_refuses_the_next) {
  const std::vector<int> offsets = {0, 1, 3};
  const std::vector<int> falling = {0, 3, 1};
  const std::vector<float> items = {1, 2, 3};
  dynamic_packed packed = pack(csr_view{.lists = {{"x", offsets, items}}});
  const std::byte* memory = packed.bytes().data();
  EXPECT_THROW(packed.assign({.lists = {{"x", falling, items}}}), argument_error);
  EXPECT_EQ(items_in<float>(unpack(packed).lists[0].values), items);
  packed.assign({.lists = {{"y", offsets, items}}});
  EXPECT_EQ(packed.bytes().data(), memory);
}

TEST(pack, takes_a_dynamic_vector_as_its_records_and_not_as_bytes) {
  const std::vector<int> offsets = {0, 1, 3};
  const std::vector<float> items = {1, 2, 3};
  const table rows = unpack(pack(csr_view{.lists = {{"x", offsets, items}}}));
  const list_field& list = rows.lists[0];
  const dynamic_packed again = pack(csr_view{.lists = {{"x", list.offsets, list.values}}});
  EXPECT_EQ(items_in<float>(unpack(again).lists[0].values), items);
  static_assert(!std::is_constructible_v<csr_list, std::string, const std::vector<int>&,
                                         const dynamic_vector&>);
}

TEST(pack, names_what_is_wrong_with_its_arrays) {
  const std::vector<float> values(5);
  const auto refusal = [&](const auto& offsets, const pack_options& options = {}) {
    return message_of([&] { pack(csr_view{.lists = {{"x", offsets, values}}}, options); });
  };
  EXPECT_THAT(refusal(std::vector{0, 3, 2}),
              HasSubstr("record 1 of list \"x\" runs from offset 3 to 2"));
  EXPECT_THAT(refusal(std::vector{0, 6}), HasSubstr("within the 5 values"));
  EXPECT_THAT(refusal(std::vector{-1, 2}), HasSubstr("from offset -1"));
  EXPECT_THAT(refusal(std::vector<int>()), HasSubstr("has 0 offsets"));
  EXPECT_THAT(refusal(std::vector{0.F, 1.F}), HasSubstr("integers of 4 or 8 bytes"));
  EXPECT_THAT(refusal(std::vector{0, 1}, {.lanes = 24}), HasSubstr("not in 24"));
  EXPECT_THAT(message_of([] { pack(csr_view()); }), HasSubstr("no field or list"));
  const std::vector<int> two = {0, 1, 2};
  const std::vector<int> one = {0, 1};
  EXPECT_THAT(
      message_of([&] { pack(csr_view{.lists = {{"x", two, values}, {"y", one, values}}}); }),
      HasSubstr("list \"y\" has 2 offsets, but 2 records need 3"));
  EXPECT_THAT(
      message_of([&] { pack(csr_view{.lists = {{"x", two, values}, {"x", two, values}}}); }),
      HasSubstr("two fields are named \"x\""));
}

TEST(sliced_ell, is_column_major_in_each_slice_with_minus_one_for_padding) {
  const std::vector<int> offsets = {0, 1, 1, 3, 3, 3, 3, 3, 3, 4};
  const std::vector<std::uint16_t> columns = {5, 0, 2, 1};
  const std::vector<float> values = {1, 2, 3, 4};
  const csr_view source{.lists = {{"indices", offsets, columns}, {"values", offsets, values}}};
  const sliced_ell matrix = to_sliced_ell(pack(source, {.lanes = 8, .sort_window = 1}));
  EXPECT_EQ(std::tuple(matrix.rows, matrix.columns, matrix.entries, matrix.slice_size),
            std::tuple(9U, 6U, 4U, 8U));
  EXPECT_EQ(items_in<int>(matrix.offsets), (std::vector{0, 16, 24}));
  std::vector<int> indices(24, -1);
  std::vector<float> numbers(24);
  for (const auto& [at, entry] : {std::pair{0, 0}, {2, 1}, {10, 2}, {16, 3}}) {
    indices[at] = columns[entry];
    numbers[at] = values[entry];
  }
  EXPECT_EQ(items_in<int>(matrix.indices), indices);
  EXPECT_EQ(items_in<float>(matrix.values), numbers);

  const sliced_ell sorted = to_sliced_ell(pack(source, {8, sort_all}), {.values = ""});
  EXPECT_EQ(items_in<int>(sorted.offsets), (std::vector{0, 16, 16}));
  EXPECT_EQ(items_in<double>(sorted.values)[2], 1);
  EXPECT_THAT(message_of([&] { to_sliced_ell(pack(source), {.indices = "values"}); }),
              HasSubstr("indices are integers"));
}

TEST(packed_files, load_as_they_were_saved) {
  const auto path = std::filesystem::path(testing::TempDir()) /
                    ("packed" + std::to_string(std::random_device()()) + ".safetensors");
  for (unsigned seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const random_rows rows(seed);
    save(path, pack(rows.view(), rows.options));
    expect_packed(load_packed(path), rows);
    expect_unpacked(load(path).tables[0], rows);
  }
  EXPECT_THAT(message_of([&] { load_packed(path, {.table = "face"}); }),
              HasSubstr("name one of its packed"));
  save(path, load(path));
  EXPECT_THAT(message_of([&] { load_packed(path); }), HasSubstr("no table is packed"));
  std::filesystem::remove(path);
}

TEST(real_files, give_their_row_sums) {
  if (real_sparse_files().empty()) GTEST_SKIP() << "the real files are not here";
  for (const auto& path : real_sparse_files()) {
    SCOPED_TRACE(path);
    const table rows = load(path).tables[0];
    for (const std::size_t lanes : {8, 64}) {
      std::vector<double> sums(rows.size(), -1);
      with_file_rows(pack(rows, {.lanes = lanes}), [&]<class Row>(auto view, Row) {
        reduce_each<&Row::indices>(view, sums.data(), 0, weigh_entry());
      });
      expect_close(sums, weighed_rows(rows));
    }
  }
}

}  // namespace
}  // namespace interlane::test
