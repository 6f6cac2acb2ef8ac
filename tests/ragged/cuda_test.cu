#include <cusparse.h>

#include <numeric>

#include "ragged/rows.hpp"
#include "support/errors.hpp"
#include "support/gpu.cuh"
#include "support/scratch_folder.hpp"

namespace interlane::test {

struct mixed_row {
  std::int16_t weight;
  std::vector<std::int8_t> small;
  std::vector<std::uint64_t> wide;
};
INTERLANE_RECORD(mixed_row, weight, small, wide);

struct weigh_small {
  __device__ std::uint64_t operator()(const packed_reference<mixed_row>& row, std::size_t j) const {
    return row.small[j] * row.weight * (j + 1);
  }
};

/// Adds, so that a record which is visited twice gets a wrong sum.
struct add_up_row {
  __device__ void operator()(const packed_reference<mixed_row>& row) const {
    std::uint64_t sum = 0;
    for (std::size_t j = 0; j < row.small.size(); ++j) sum += weigh_small()(row, j);
    if (with_wide) {
      for (const std::uint64_t item : row.wide) sum += item;
    }
    sums[row.index()] += sum;
  }

  std::uint64_t* sums;
  bool with_wide;
};

/// Each block goes round twice, to use its buffer again. Odd bytes of the buffer misalign it.
__global__ void sum_staged(packed_view<mixed_row> rows, std::size_t bytes, std::uint64_t* sums,
                           unsigned* staged_count) {
  extern __shared__ std::byte buffer[];
  for (unsigned round = 0; round < 2; ++round) {
    const std::size_t first = std::size_t{2 * blockIdx.x + round} * blockDim.x;
    const auto staged = stage(rows, first, {buffer + bytes % 2, bytes - bytes % 2});
    const std::size_t t = first + threadIdx.x;
    if (t >= staged.size()) continue;
    const auto row = staged.slot(t);
    std::uint64_t sum = 0;
    for (std::size_t j = 0; j < row.small.size(); ++j) sum += weigh_small()(row, j);
    for (const std::uint64_t item : row.wide) sum += item;
    sums[row.index()] = sum;
    if (staged.in_shared_memory(t)) atomicAdd(staged_count, 1);
  }
}

namespace {

using testing::HasSubstr;
using packed_on_gpu = needs_gpu;

/// Copies in allocations of their exact sizes, less `shift` bytes at the front of all but offsets.
class uploaded_csr {
 public:
  explicit uploaded_csr(const csr_view& source, std::size_t shift = 0) {
    if (source.records) view.records = upload(*source.records, shift);
    for (const csr_list& list : source.lists) {
      const bool shared = !view.lists.empty() &&
                          list.offsets.address(0, 0) == source.lists[0].offsets.address(0, 0);
      const dynamic_view offsets = shared ? view.lists[0].offsets : upload(list.offsets, 0);
      view.lists.emplace_back(list.name, offsets, upload(list.values, shift));
    }
  }

  csr_view view;

 private:
  dynamic_view upload(const dynamic_view& array, std::size_t shift) {
    const std::size_t bytes = array.size() * array.schema().size();
    std::byte* start = memory_.emplace_back(detail::allocate_on_stream(bytes + shift, 1, {})).get();
    const dynamic_view copy(array.schema(), "aos", start + shift, array.size(), device::cuda);
    convert(array, copy);
    return copy;
  }

  std::vector<std::shared_ptr<std::byte>> memory_;
};

void expect_as_on_the_cpu(dynamic_packed& packed, const csr_view& source,
                          const pack_options& options, std::size_t shift) {
  packed.assign(uploaded_csr(source, shift).view, options);
  const dynamic_packed expected = pack(source, options);
  ASSERT_EQ(packed.device(), device::cuda);
  ASSERT_EQ(packed.sort_window(), expected.sort_window());
  ASSERT_EQ(packed.permutation(), expected.permutation());
  ASSERT_EQ(packed.tile_offsets(), expected.tile_offsets());
  EXPECT_TRUE(bytes_of(packed) == bytes_of(expected));
  for (std::size_t k = 0; k < source.lists.size(); ++k) {
    EXPECT_EQ(packed.lists()[k].values, expected.lists()[k].values);
    EXPECT_EQ(packed.lists()[k].longest, expected.lists()[k].longest);
  }
}

TEST_F(packed_on_gpu, has_the_bytes_that_the_cpu_gives) {
  dynamic_packed reused;
  for (unsigned seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const random_rows rows(seed);
    expect_as_on_the_cpu(reused, rows.view(), rows.options, seed % 5 % 4);
  }
}

/// Two lists on one array of offsets, as in a matrix. The first record is `longest` long.
template <class Offset>
struct matrix_rows {
  matrix_rows(std::size_t count, Offset longest) : offsets{0, longest} {
    std::mt19937 random(count);
    while (offsets.size() <= count) offsets.push_back(offsets.back() + random() % 11);
    narrow.resize(offsets.back());
    wide.resize(offsets.back());
    std::iota(narrow.begin(), narrow.end(), 1);
    std::iota(wide.begin(), wide.end(), 1);
  }

  csr_view view() const {
    return {.lists = {{"narrow", offsets, narrow}, {"wide", offsets, wide}}};
  }

  std::vector<Offset> offsets;
  std::vector<std::uint8_t> narrow;
  std::vector<std::uint64_t> wide;
};

TEST_F(packed_on_gpu, sorts_windows_of_any_size_by_keys_of_any_length) {
  dynamic_packed reused;
  for (const std::int32_t longest : {9, 300, 40'000}) {
    const matrix_rows rows(20'011, longest);
    for (const std::size_t window : {0, 31, 33, 100, 512, 513, 8192, 8193, 20'000, 30'000}) {
      SCOPED_TRACE(testing::Message() << "longest " << longest << ", window " << window);
      const std::size_t lanes = window == 100 ? 64 : window == 513 ? 8 : 32;
      expect_as_on_the_cpu(reused, rows.view(), {.lanes = lanes, .sort_window = window}, 0);
    }
  }
}

TEST_F(packed_on_gpu, sorts_by_keys_of_four_bytes) {
  dynamic_packed packed;
  expect_as_on_the_cpu(packed, matrix_rows(9000, 7'500'000).view(),
                       {.lanes = 8, .sort_window = sort_all}, 0);
}

TEST_F(packed_on_gpu, takes_fields_of_any_size_from_any_address) {
  dynamic_packed reused;
  const matrix_rows rows(333, 9);
  for (const std::size_t bytes : {1, 3, 8, 13, 33, 128, 131, 301}) {
    std::vector<std::uint8_t> fields(333 * bytes);
    std::generate(fields.begin(), fields.end(), std::mt19937(bytes));
    csr_view source = rows.view();
    source.records = dynamic_view("b:u8[" + std::to_string(bytes) + "]", "aos", fields.data(), 333);
    for (const std::size_t shift : {0, 1, 3}) {
      SCOPED_TRACE(testing::Message() << bytes << " bytes, shifted by " << shift);
      expect_as_on_the_cpu(reused, source, {.lanes = shift == 1 ? 64U : 32U, .sort_window = 100},
                           shift);
    }
  }
}

TEST_F(packed_on_gpu, checks_shared_offsets_against_each_list) {
  matrix_rows rows(3000, std::int64_t{5});
  const auto message = [&] { return message_of([&] { pack(uploaded_csr(rows.view()).view); }); };
  rows.wide.pop_back();
  EXPECT_THAT(message(), HasSubstr("list \"wide\""));
  EXPECT_EQ(message(), message_of([&] { pack(rows.view()); }));
  rows.offsets[0] = -1;
  EXPECT_THAT(message(), HasSubstr("record 0 of list \"narrow\""));
}

TEST_F(packed_on_gpu, arrives_from_a_file_and_when_empty) {
  const scratch_folder folder;
  const random_rows rows(1);
  const dynamic_packed saved = pack(rows.view(), rows.options);
  save(folder / "rows.safetensors", saved);
  const dynamic_packed loaded = load_packed(folder / "rows.safetensors", {.device = device::cuda});
  EXPECT_EQ(loaded.device(), device::cuda);
  const dynamic_packed back = loaded.to(device::cpu);
  EXPECT_TRUE(std::equal(back.bytes().begin(), back.bytes().end(), saved.bytes().begin(),
                         saved.bytes().end()));
  EXPECT_EQ(pack(std::vector<mixed_row>()).to(device::cuda).device(), device::cuda);
}

TEST_F(packed_on_gpu, is_looked_up_by_index_and_reports_bad_offsets) {
  std::vector<std::uint32_t> offsets = {0};
  for (std::uint32_t i = 0; i < 70'001; ++i) offsets.push_back(offsets.back() + i * 7919 % 13);
  const std::vector<std::uint32_t> items(offsets.back(), 5);
  const csr_view source{.lists = {{"indices", offsets, items}}};
  dynamic_packed packed;
  expect_as_on_the_cpu(packed, source, {.sort_window = 1000}, 0);
  const packed_vector<pattern_row> there(packed);
  const packed_vector<pattern_row> here = there.to(device::cpu);
  for (std::size_t i = 0; i < here.size(); ++i) ASSERT_EQ(here[i].indices.size(), i * 7919 % 13);
  EXPECT_THAT(message_of([&] { there[0]; }), HasSubstr("on the GPU"));

  offsets[60'000] = offsets[50'001] = 1;
  EXPECT_THAT(message_of([&] { packed.assign(uploaded_csr(source).view); }),
              HasSubstr("record 50000 of list \"indices\" runs from offset"));
  EXPECT_TRUE(std::ranges::equal(packed.to(device::cpu).bytes(), here.bytes()));
}

/// Mostly short, with runs of long ones and a few that are very long.
std::vector<mixed_row> mixed_rows(std::size_t count, bool with_long_ones) {
  std::mt19937_64 random(count);
  std::vector<mixed_row> rows(count);
  for (std::size_t i = 0; i < count; ++i) {
    std::size_t most = 30;
    if (with_long_ones) most = random() % 50 == 0 ? 9000 : i / 40 % 9 == 1 ? 700 : most;
    rows[i].weight = static_cast<std::int16_t>(random());
    rows[i].small.resize(random() % most);
    rows[i].wide.resize(random() % 9);
    for (std::int8_t& item : rows[i].small) item = static_cast<std::int8_t>(random());
    for (std::uint64_t& item : rows[i].wide) item = random();
  }
  return rows;
}

std::vector<std::uint64_t> expected_sums(const std::vector<mixed_row>& rows, bool with_wide) {
  std::vector<std::uint64_t> sums;
  for (const mixed_row& row : rows) {
    std::uint64_t& sum = sums.emplace_back();
    for (std::size_t j = 0; j < row.small.size(); ++j) sum += row.small[j] * row.weight * (j + 1);
    for (const std::uint64_t item : row.wide) sum += with_wide ? item : 0;
  }
  return sums;
}

template <class Item>
Item* data_of(dynamic_vector& array) {
  return reinterpret_cast<Item*>(array.data());
}

TEST_F(packed_on_gpu, is_reduced_whatever_its_lengths) {
  for (const auto& [count, with_long_ones] :
       {std::pair{1, false}, {1003, false}, {45, true}, {1003, true}, {40'001, true}}) {
    const std::vector<mixed_row> rows = mixed_rows(count, with_long_ones);
    for (const pack_options options : {pack_options{8, 1}, {16, 0}, {32, 1}, {32, 0}, {64, 100}}) {
      const auto packed = pack(rows, options).to(device::cuda);
      dynamic_vector sums("sum:u64", "aos", rows.size(), device::cuda);
      reduce_each_on_gpu<&mixed_row::small>(packed.view(), data_of<std::uint64_t>(sums), 0,
                                            weigh_small());
      ASSERT_EQ(items_in<std::uint64_t>(sums), expected_sums(rows, false))
          << count << " records in " << options.lanes << " lanes";
    }
  }
  EXPECT_THAT(message_of([] {
                std::uint64_t sum = 0;
                reduce_each_on_gpu<&mixed_row::small>(pack(mixed_rows(1, false)).view(), &sum, 0,
                                                      weigh_small());
              }),
              HasSubstr("on the host"));
}

TEST_F(packed_on_gpu, is_visited_once_whatever_its_lengths) {
  for (const auto& [count, with_long_ones] :
       {std::pair{1, false}, {1003, false}, {45, true}, {1003, true}, {4001, true}}) {
    const std::vector<mixed_row> rows = mixed_rows(count, with_long_ones);
    for (const pack_options options : {pack_options{8, 1}, {32, 1}, {32, 0}, {64, 100}}) {
      const auto packed = pack(rows, options).to(device::cuda);
      for (const bool with_wide : {false, true}) {
        dynamic_vector sums("sum:u64", "aos", rows.size(), device::cuda);
        for_each(on_gpu, packed.view(), add_up_row{data_of<std::uint64_t>(sums), with_wide});
        ASSERT_EQ(items_in<std::uint64_t>(sums), expected_sums(rows, with_wide))
            << count << " records in " << options.lanes << " lanes";
      }
    }
  }
  const auto on_host = pack(mixed_rows(1, false));
  EXPECT_THAT(message_of([&] { for_each(on_gpu, on_host.view(), add_up_row()); }),
              HasSubstr("on the host"));
  EXPECT_THAT(message_of([&] { for_each(on_host.to(device::cuda).view(), [](const auto&) {}); }),
              HasSubstr("on the GPU"));
}

TEST_F(packed_on_gpu, is_staged_as_far_as_it_fits) {
  const std::vector<mixed_row> rows = mixed_rows(1003, false);
  for (const std::size_t lanes : {8, 32, 64}) {
    const auto packed = pack(rows, {.lanes = lanes}).to(device::cuda);
    for (const std::size_t bytes : {0, 8001, 40'000}) {
      dynamic_vector sums("sum:u64", "aos", rows.size(), device::cuda);
      dynamic_vector staged("count:u32", "aos", 1, device::cuda);
      sum_staged<<<7, 96, bytes>>>(packed.view(), bytes, data_of<std::uint64_t>(sums),
                                   data_of<unsigned>(staged));
      ASSERT_EQ(items_in<std::uint64_t>(sums), expected_sums(rows, true));
      const unsigned count = items_in<unsigned>(staged)[0];
      EXPECT_EQ(count == 0, bytes == 0);
      EXPECT_EQ(count == rows.size(), bytes == 40'000);
    }
  }
}

/// cuSPARSE's product with the vector 1, 2, 3, ..., in the records' original order.
std::vector<double> sliced_product(const dynamic_packed& packed) {
  sliced_ell matrix = to_sliced_ell(packed, {.values = packed.lists().size() > 1 ? "values" : ""});
  std::vector<double> ramp(matrix.columns);
  std::iota(ramp.begin(), ramp.end(), 1);
  dynamic_vector x("x:f64", "aos", ramp.size(), device::cuda);
  dynamic_vector y("y:f64", "aos", matrix.rows, device::cuda);
  convert(dynamic_view("x:f64", "aos", ramp.data(), ramp.size()), x);

  const auto check = [](cusparseStatus_t status) { EXPECT_EQ(status, CUSPARSE_STATUS_SUCCESS); };
  const auto size = [](std::size_t n) { return static_cast<std::int64_t>(n); };
  const auto index = matrix.indices.schema().size() == 4 ? CUSPARSE_INDEX_32I : CUSPARSE_INDEX_64I;
  cusparseHandle_t handle = nullptr;
  cusparseSpMatDescr_t a = nullptr;
  cusparseDnVecDescr_t in = nullptr;
  cusparseDnVecDescr_t out = nullptr;
  check(cusparseCreate(&handle));
  check(cusparseCreateSlicedEll(&a, size(matrix.rows), size(matrix.columns), size(matrix.entries),
                                size(matrix.values.size()), size(matrix.slice_size),
                                matrix.offsets.data(), matrix.indices.data(), matrix.values.data(),
                                index, index, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  check(cusparseCreateDnVec(&in, size(x.size()), x.data(), CUDA_R_64F));
  check(cusparseCreateDnVec(&out, size(y.size()), y.data(), CUDA_R_64F));
  const double one = 1;
  const double zero = 0;
  const auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  std::size_t bytes = 0;
  check(cusparseSpMV_bufferSize(handle, plain, &one, a, in, &zero, out, CUDA_R_64F,
                                CUSPARSE_SPMV_SELL_ALG1, &bytes));
  const auto work = detail::allocate_on_stream(bytes + 1, 1, {});
  check(cusparseSpMV(handle, plain, &one, a, in, &zero, out, CUDA_R_64F, CUSPARSE_SPMV_SELL_ALG1,
                     work.get()));
  const std::vector<double> by_slot = items_in<double>(y);
  cusparseDestroyDnVec(in);
  cusparseDestroyDnVec(out);
  cusparseDestroySpMat(a);
  cusparseDestroy(handle);

  std::vector<double> by_index(by_slot.size());
  const std::vector<std::size_t> order = packed.permutation();
  for (std::size_t t = 0; t < order.size(); ++t) by_index[order[t]] = by_slot[t];
  return by_index;
}

TEST_F(packed_on_gpu, is_a_matrix_for_cusparse) {
  std::mt19937 random(3);
  std::vector<sparse_row<double>> rows(333);
  std::vector<std::uint32_t> indices(100);
  std::vector<double> values(100);
  for (std::uint32_t& index : indices) index = random() % 500;
  for (double& value : values) value = random() % 9 - 4.0;
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = {std::span(indices).subspan(i % 50, i % 41),
               std::span(values).subspan(i % 30, i % 41)};
  for (const pack_options options : {pack_options{8, 0}, {32, 1}, {64, sort_all}}) {
    const dynamic_packed packed = pack(rows, options).dynamic();
    expect_close(sliced_product(packed.to(device::cuda)), weighed_rows(unpack(packed)));
  }
}

TEST_F(packed_on_gpu, gives_the_row_sums_of_real_files) {
  if (real_sparse_files().empty()) GTEST_SKIP() << "the real files are not here";
  for (const auto& path : real_sparse_files()) {
    SCOPED_TRACE(path);
    const table rows = load(path).tables[0];
    const dynamic_packed packed = pack(load(path, {.device = device::cuda}).tables[0]);
    EXPECT_TRUE(bytes_of(packed) == bytes_of(pack(rows)));
    dynamic_vector sums("sum:f64", "aos", rows.size(), device::cuda);
    with_file_rows(packed, [&](auto view, auto row) {
      reduce_each_on_gpu<&decltype(row)::indices>(view, data_of<double>(sums), 0, weigh_entry());
    });
    expect_close(items_in<double>(sums), weighed_rows(rows));
    expect_close(sliced_product(packed), weighed_rows(rows));
  }
}

}  // namespace
}  // namespace interlane::test
