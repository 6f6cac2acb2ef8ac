#include "interlane/ragged/sliced_ell.hpp"

#include <algorithm>
#include <cstring>

#include "ragged/numbers.hpp"
#include "ragged/state.hpp"
#include "ragged/table.hpp"

namespace interlane {
namespace detail {
namespace {

class slicer {
 public:
  slicer(const dynamic_packed& packed, const sliced_ell_options& options)
      : lanes_(packed.lanes()),
        order_(packed.permutation()),
        rows_(unpack(packed)),
        indices_(rows_.lists[list_number(state_of(packed), options.indices)]),
        values_(options.values.empty()
                    ? nullptr
                    : &rows_.lists[list_number(state_of(packed), options.values)]) {
    if (values_ && std::memcmp(values_->offsets.data(), indices_.offsets.data(),
                               indices_.offsets.size_bytes()) != 0) {
      fail("lists {} and {} differ in length, so they are no sparse matrix", quote(indices_.name),
           quote(values_->name));
    }
  }

  sliced_ell make() const {
    std::size_t columns = 0;
    for (std::size_t i = 0; i < indices_.values.size(); ++i) {
      if (column(i) >= INT64_MAX) fail("the index {} is too large for cuSPARSE", column(i));
      columns = std::max<std::size_t>(columns, column(i) + 1);
    }
    std::vector<std::size_t> starts = {0};
    for (std::size_t first = 0; first < order_.size(); first += lanes_) {
      std::size_t longest = 0;
      for (std::size_t slot = first; slot < std::min(first + lanes_, order_.size()); ++slot)
        longest = std::max(longest, offsets_[order_[slot] + 1] - offsets_[order_[slot]]);
      starts.push_back(starts.back() + longest * lanes_);
    }
    return std::max({columns, starts.back(), order_.size()}) > INT32_MAX
               ? fill<std::int64_t>(columns, starts)
               : fill<std::int32_t>(columns, starts);
  }

 private:
  static leaf_type type_of(const list_field& list) {
    return list_info::of(list.name, list.values.schema()).type;
  }

  std::uint64_t column(std::size_t i) const {
    return index_at(indices_.values.data(), index_type_, i, indices_.name);
  }

  bool keeps_values() const {
    return values_ && traits_of(value_type_.kind).family == scalar_family::floating;
  }

  double widened_value(std::size_t i) const {
    if (!values_) return 1;
    const long double exact = number_at(values_->values.data(), value_type_, i, values_->name);
    const auto value = static_cast<double>(exact);
    if (value != exact)
      fail("list {} has the value {:.0f}, which no f64 holds", quote(values_->name), exact);
    return value;
  }

  template <class Index>
  sliced_ell fill(std::size_t columns, const std::vector<std::size_t>& starts) const {
    const bool kept = keeps_values();
    const leaf_type value_type = kept ? value_type_ : leaf_type::of(scalar::f64);
    sliced_ell matrix{order_.size(),
                      columns,
                      indices_.values.size(),
                      lanes_,
                      make_array(type_of_leaf<Index>(), starts.size()),
                      make_array(type_of_leaf<Index>(), starts.back()),
                      make_array(value_type, starts.back())};
    std::transform(starts.begin(), starts.end(), items_of<Index>(matrix.offsets),
                   [](std::size_t start) { return static_cast<Index>(start); });
    std::fill_n(items_of<Index>(matrix.indices), starts.back(), -1);
    for (std::size_t slot = 0; slot < order_.size(); ++slot) {
      std::size_t to = starts[slot / lanes_] + slot % lanes_;
      for (std::size_t i = offsets_[order_[slot]]; i < offsets_[order_[slot] + 1];
           ++i, to += lanes_) {
        items_of<Index>(matrix.indices)[to] = static_cast<Index>(column(i));
        if (kept) {
          std::memcpy(matrix.values.data() + to * value_type.size,
                      values_->values.data() + i * value_type.size, value_type.size);
        } else {
          items_of<double>(matrix.values)[to] = widened_value(i);
        }
      }
    }
    return matrix;
  }

  std::size_t lanes_;
  std::vector<std::size_t> order_;
  table rows_;
  const list_field& indices_;
  const list_field* values_;
  leaf_type index_type_ = type_of(indices_);
  leaf_type value_type_ = values_ ? type_of(*values_) : leaf_type::of(scalar::f64);
  const std::size_t* offsets_ = items_of<std::size_t>(indices_.offsets);
};

}  // namespace
}  // namespace detail

sliced_ell to_sliced_ell(const dynamic_packed& packed, const sliced_ell_options& options) {
  sliced_ell matrix = detail::slicer(packed, options).make();
  if (packed.device() == device::cpu) return matrix;
  const gpu_scope scope(detail::gpu_of_memory(detail::state_of(packed).sections.data()));
  for (dynamic_vector* array : {&matrix.offsets, &matrix.indices, &matrix.values}) {
    dynamic_vector moved(array->schema(), "aos", array->size(), device::cuda);
    detail::copy_memory(moved.data(), device::cuda, array->data(), device::cpu,
                        array->size() * array->schema().size());
    *array = std::move(moved);
  }
  return matrix;
}

}  // namespace interlane
