#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>

#include "interlane/interlane.hpp"
#include "support/errors.hpp"

namespace interlane::test {
namespace {

/// Packs the items 1, 2, 3 and so on, and checks that they come back.
template <class Real>
std::vector<Real> pack_counting(const pyfr_matrix& matrix) {
  std::vector<Real> plain(matrix.size() * matrix.schema().leaves().size());
  std::iota(plain.begin(), plain.end(), Real{1});
  std::vector<Real> packed(matrix.size_bytes() / sizeof(Real));
  convert(matrix.plain(std::as_const(plain).data()), matrix.packed(packed.data()));
  std::vector<Real> back(plain.size());
  convert(matrix.packed(std::as_const(packed).data()), matrix.plain(back.data()));
  EXPECT_EQ(back, plain);
  return packed;
}

template <class Real>
std::string packed_bytes(const pyfr_matrix& matrix) {
  const std::vector<Real> packed = pack_counting<Real>(matrix);
  return {reinterpret_cast<const char*>(packed.data()), packed.size() * sizeof(Real)};
}

TEST(pyfr, puts_an_item_where_each_back_end_has_it) {
  const float item = (1 * 5 + 2) * 70 + 40 + 1;
  EXPECT_EQ(pack_counting<float>({scalar::f32, {4, 5, 70}})[712], item);
  EXPECT_EQ(pack_counting<float>({scalar::f32, {4, 5, 70}, {.backend = pyfr_backend::hip}})[808],
            item);
  EXPECT_EQ(
      pack_counting<float>(
          {scalar::f32, {4, 5, 70}, {.backend = pyfr_backend::openmp, .precision_bytes = 4}})[760],
      item);
}

TEST(pyfr, refuses_what_pyfr_does_not_interleave) {
  EXPECT_THAT(message_of([] { return pyfr_matrix(scalar::f32, {4, 70}); }),
              testing::HasSubstr("3 or 4 dimensions"));
  EXPECT_THAT(message_of([] {
                return pyfr_matrix(scalar::f32, {4, 5, 70},
                                   {.backend = pyfr_backend::hip, .wavefront = 48});
              }),
              testing::HasSubstr("not 48"));
  EXPECT_THAT(message_of([] { return pyfr_matrix(scalar::f32, {4, 0, 70}); }),
              testing::HasSubstr("length 0"));
}

TEST(pyfr, equals_the_buffers_that_pyfr_packed) {
  const std::filesystem::path folder = INTERLANE_SHARED_FOLDER "/golden/pyfr";
  std::ifstream index(folder / "index.tsv");
  if (!index) GTEST_SKIP() << "there is no " << folder;
  std::string line;
  std::getline(index, line);
  int files = 0;
  for (; std::getline(index, line); ++files) {
    std::istringstream row(line);
    std::string name, extents, type, unused;
    std::size_t width = 0, alignment = 0, leading = 0, blocks = 0;
    row >> name >> extents >> type >> width >> unused >> alignment >> unused >> unused >> leading >>
        blocks;
    std::vector<std::size_t> shape;
    std::istringstream numbers(extents);
    for (std::string number; std::getline(numbers, number, ',');)
      shape.push_back(std::stoul(number));

    const bool single = type == "float32";
    const pyfr_backend backend = name.starts_with("cuda")  ? pyfr_backend::cuda
                                 : name.starts_with("hip") ? pyfr_backend::hip
                                                           : pyfr_backend::openmp;
    const pyfr_matrix matrix(
        single ? scalar::f32 : scalar::f64, shape,
        {.backend = backend, .alignment = alignment, .precision_bytes = single ? 4U : 8U});
    const dataset golden = load(folder / name);
    const dynamic_vector& items = *golden.tables[0].records;
    EXPECT_TRUE((single ? packed_bytes<float>(matrix) : packed_bytes<double>(matrix)) ==
                std::string(reinterpret_cast<const char*>(items.data()), items.size_bytes()))
        << name;
    EXPECT_EQ(std::tuple(matrix.tile_width(), matrix.leading_dimension(), matrix.blocks()),
              std::tuple(width, leading, blocks))
        << name;
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace interlane::test
