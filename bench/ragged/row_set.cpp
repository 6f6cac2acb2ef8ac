#include "ragged/row_set.hpp"

#include <algorithm>
#include <cstring>
#include <random>

#include "base/fail.hpp"
#include "io/sparse_rows.hpp"
#include "measure.hpp"
#include "ragged/state.hpp"
#include "ragged/table.hpp"

namespace interlane::bench {
namespace {

using detail::items_of;

template <class First, class Second>
table empty_rows(const std::vector<std::size_t>& offsets) {
  const std::size_t count = offsets.size() - 1;
  table rows{"", dynamic_vector("label:u16", "aos", count)};
  fill_randomly(rows.records->data(), 2 * count);
  rows.lists.push_back(
      detail::make_list("first", detail::type_of_leaf<First>(), count, offsets.back()));
  rows.lists.push_back(
      detail::make_list("second", detail::type_of_leaf<Second>(), count, offsets.back()));
  for (list_field& list : rows.lists)
    std::copy(offsets.begin(), offsets.end(), items_of<std::size_t>(list.offsets));
  return rows;
}

bool same_bytes(const dynamic_vector& a, const dynamic_vector& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * a.schema().size()) == 0;
}

}  // namespace

csr_view row_set::view() const {
  return {rows.records->view(),
          {{"first", first().offsets.view(), first().values.view()},
           {"second", first().offsets.view(), second().values.view()}}};
}

row_set generated_rows(lengths kind, std::size_t count) {
  std::mt19937_64 random(1);
  std::uniform_int_distribution<std::size_t> even(48, 80);
  std::lognormal_distribution<double> skewed(3.6, 1);
  std::vector<std::size_t> offsets = {0};
  while (offsets.size() <= count) {
    std::size_t length = even(random);
    if (kind == lengths::log_normal)
      length = static_cast<std::size_t>(std::min(2000.0, skewed(random)));
    if (kind == lengths::few_long && random() % 2000 == 0) length *= 100;
    offsets.push_back(offsets.back() + length);
  }
  table rows = empty_rows<char, std::uint32_t>(offsets);
  for (list_field& list : rows.lists)
    fill_randomly(list.values.data(), list.values.size() * list.values.schema().size());
  return {std::move(rows), true};
}

row_set repeated_rows(const std::string& path) {
  constexpr std::size_t entries = 640'000'000 / 12;
  const dataset file = load(path);
  const table& source = file.tables.at(0);
  const detail::row_numbers indices(source, "indices");
  const detail::row_numbers values(source, "values");
  const std::size_t once = indices.start(source.size());
  if (once == 0) detail::fail("{} has no sparse entries", path);
  std::vector<std::size_t> offsets = {0};
  for (std::size_t i = 0; offsets.back() < entries; ++i)
    offsets.push_back(offsets.back() + indices.length(i % source.size()));
  table rows = empty_rows<std::uint32_t, double>(offsets);
  auto* first = items_of<std::uint32_t>(rows.lists[0].values);
  auto* second = items_of<double>(rows.lists[1].values);
  for (std::size_t j = 0; j < offsets.back(); ++j) {
    first[j] = j >= once ? first[j - once] : static_cast<std::uint32_t>(indices.index(j));
    second[j] = j >= once ? second[j - once] : values ? static_cast<double>(values.value(j)) : 1;
  }
  return {std::move(rows), false};
}

double whole_size_ratio(const dynamic_packed& packed, const row_set& set) {
  const detail::packed_state& state = detail::state_of(packed);
  return detail::padding_ratio(
      state.tiles.size() + state.sections.size() + state.to_index.size() + state.to_slot.size(),
      set.bytes());
}

void check_packed(const dynamic_packed& packed, const table& rows) {
  const table back = unpack(packed);
  bool same = same_bytes(*back.records, *rows.records);
  for (std::size_t k = 0; k < rows.lists.size(); ++k) {
    same = same && same_bytes(back.lists[k].offsets, rows.lists[k].offsets) &&
           same_bytes(back.lists[k].values, rows.lists[k].values);
  }
  if (!same) detail::fail<error>("the packed records differ from their source");
}

}  // namespace interlane::bench
