#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "convert/change_cases.hpp"

namespace interlane::test {
namespace {

using extent_list = std::vector<std::size_t>;

struct image_case {
  extent_list extents;
  field_change change;
  /// For each element of the result, the source's, and its scale.
  std::vector<std::pair<std::size_t, double>> origins;
};

image_case random_image(random_engine& random, bool is_huge) {
  image_case made{{is_huge ? 150 + random() % 9 : 16 + random() % 9, is_huge ? 151U : 17U}, {}, {}};
  extent_list& extents = made.extents;
  for (std::size_t more = 1 + random() % (is_huge ? 1 : 2); more > 0; --more) {
    const auto place = static_cast<std::ptrdiff_t>(random() % 2 * extents.size());
    extents.insert(extents.begin() + place, is_huge ? 3 : 1 + random() % 4);
  }
  extent_list& axes = made.change.axes;
  axes.resize(extents.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (random() % 4 == 0) {
    std::ranges::shuffle(axes, random);
  } else {
    std::ranges::rotate(axes, axes.begin() + static_cast<std::ptrdiff_t>(random() % axes.size()));
  }
  // The scale varies along the shortest axis, or not at all.
  const std::size_t shortest = std::ranges::min_element(extents) - extents.begin();
  const bool scales = random() % 3 != 0;
  const std::size_t elements = std::reduce(extents.begin(), extents.end(), 1U, std::multiplies());
  for (std::size_t element = 0; element < elements; ++element) {
    extent_list index(extents.size());
    for (std::size_t i = axes.size(), rest = element; i-- > 0; rest /= extents[axes[i]])
      index[axes[i]] = rest % extents[axes[i]];
    std::size_t source = 0;
    for (std::size_t i = 0; i < extents.size(); ++i) source = source * extents[i] + index[i];
    made.origins.emplace_back(source, scales ? 0.5 * static_cast<double>(1 + index[shortest]) : 1);
    if (scales && (axes.back() != shortest || element < extents[shortest]))
      made.change.scale.push_back(made.origins.back().second);
  }
  if (scales || random() % 2 == 0) made.change.type = scalar::f32;
  return made;
}

}  // namespace

void expect_images_changed(const changing_engine& convert, std::uint64_t rounds) {
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    random_engine random(seed);
    const bool is_huge = seed % 6 == 0;
    const image_case task = random_image(random, is_huge);
    const auto any_layout = [&] {
      return std::array{"aos", "columns", "aosoa:4"}[random() % (is_huge ? 2 : 3)];
    };
    const std::string array = fmt::format("[{}]", fmt::join(task.extents, "]["));
    const schema record("id:i16 image:i16" + array);
    const schema stored(seed % 5 == 0 ? "id:i16 image:>i16" + array : record.text());
    const selection fields({{.sources = {"image"}, .change = task.change}, {{"id"}}}, {});
    const std::size_t count = 1 + random() % 3;
    const std::size_t each = 1 + task.origins.size();
    std::vector<std::int16_t> numbers(count * each);
    for (std::int16_t& number : numbers) number = static_cast<std::int16_t>(random());
    const dynamic_view original(record, "aos", numbers.data(), count);

    const char* rule = any_layout();
    dynamic_vector source(stored, rule, count);
    interlane::convert(original, source);
    const dynamic_view changing = source.view().select(fields);
    const char* new_rule = any_layout();
    dynamic_vector result(changing.schema(), new_rule, count);
    SCOPED_TRACE(fmt::format("seed {}: {} from {} to {}", seed, stored.text(), rule, new_rule));
    ASSERT_TRUE(convert(changing, result));
    const dynamic_view as_doubles = result.view().select("id:f64, image:f64");
    std::vector<double> got(count * each);
    interlane::convert(as_doubles, dynamic_view(as_doubles.schema(), "aos", got.data(), count));
    for (std::size_t i = 0; i < got.size(); ++i) {
      const std::size_t first = i / each * each;
      const auto [origin, scale] = task.origins[i == first ? 0 : i - first - 1];
      ASSERT_EQ(got[i], i == first ? numbers[i] : numbers[first + 1 + origin] * scale) << i;
    }

    dynamic_vector again(stored, rule, count);
    ASSERT_TRUE(convert(result, again.view().select(fields)));
    std::vector<std::int16_t> written(numbers.size());
    interlane::convert(again, dynamic_view(record, "aos", written.data(), count));
    ASSERT_TRUE(written == numbers);
  }
}

}  // namespace interlane::test
