#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "device/cuda.hpp"
#include "interlane/interlane.hpp"
#include "interlane/view/pyfr.hpp"
#include "support/samples.hpp"

namespace interlane::test {
namespace {

class dirty_pyfr_buffer : public on_each_device {
 protected:
  dynamic_vector placed(const std::vector<float>& items) const {
    dynamic_vector copy("value:f32", "aos", items.size(), where);
    convert(dynamic_view(copy.schema(), "aos", items.data(), items.size()), copy);
    return copy;
  }

  /// The buffer's items after `fill(plain, packed)`. They start as `dirt`, and one more follows.
  template <class Fill>
  std::vector<float> filled(const pyfr_matrix& matrix, float dirt, const Fill& fill) const {
    std::vector<float> items(matrix.size() * matrix.schema().leaves().size());
    std::iota(items.begin(), items.end(), 1.0F);
    dynamic_vector plain = placed(items);
    items.assign(matrix.size_bytes() / sizeof(float) + 1, dirt);
    dynamic_vector packed = placed(items);
    fill(matrix.plain(plain.data(), where), matrix.packed(packed.data(), where));
    convert(packed, dynamic_view(packed.schema(), "aos", items.data(), items.size()));
    EXPECT_EQ(items.back(), dirt);
    items.pop_back();
    return items;
  }
};
INTERLANE_TEST_ON_EACH_DEVICE(dirty_pyfr_buffer);

TEST_P(dirty_pyfr_buffer, ends_as_a_clean_one_does) {
  const auto converts = [](const dynamic_view& from, const dynamic_view& to) { convert(from, to); };
  const auto gathers = [](const dynamic_view& from, const dynamic_view& to) {
    std::vector<int> all(from.size());
    std::iota(all.begin(), all.end(), 0);
    gather(from, numbers_in(all), to);
  };
  for (const pyfr_backend backend : {pyfr_backend::cuda, pyfr_backend::hip, pyfr_backend::openmp}) {
    for (const std::size_t elements : {1, 64, 70}) {
      const pyfr_matrix matrix(scalar::f32, {4, 5, elements}, {.backend = backend});
      const std::vector<float> clean = filled(matrix, 0, converts);
      EXPECT_EQ(clean.size() - std::ranges::count(clean, 0), 20 * elements);
      EXPECT_EQ(filled(matrix, -1, converts), clean);
      EXPECT_EQ(filled(matrix, -1, gathers), clean);
    }
  }
}

TEST_P(dirty_pyfr_buffer, keeps_the_elements_after_a_slice) {
  const auto converts_some = [](const dynamic_view& from, const dynamic_view& to) {
    convert(from.slice(0, 69), to.slice(0, 69));
  };
  const std::vector<float> items = filled({scalar::f32, {4, 5, 70}}, -1, converts_some);
  EXPECT_EQ(items.size() - std::ranges::count(items, -1), 20 * 69);
}

}  // namespace
}  // namespace interlane::test
