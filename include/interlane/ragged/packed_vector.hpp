#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

#include "interlane/ragged/dynamic_packed.hpp"

namespace interlane {
namespace detail {

template <class Range>
using range_element = decltype(*std::begin(std::declval<Range&>()));

template <class Range, class Projection>
using projected = std::invoke_result_t<const Projection&, range_element<Range>&>;

template <class Range, class Projection>
using projected_record = std::remove_cvref_t<projected<Range, Projection>>;

/// The packer comes back to each record, in any order. What does not allow that is kept first.
template <class T, class Range, class Projection>
void assign_range(dynamic_packed& packed, Range& records, const Projection& projection,
                  const pack_options& options) {
  using iterator = decltype(std::begin(records));
  if constexpr (!std::forward_iterator<iterator> ||
                !std::is_lvalue_reference_v<range_element<Range>>) {
    std::vector<std::iter_value_t<iterator>> kept;
    for (auto&& one : records) kept.push_back(std::forward<decltype(one)>(one));
    assign_range<T>(packed, kept, projection, options);
  } else if constexpr (anywhere_in<is_owning_list, T>() &&
                       !std::is_reference_v<projected<Range, Projection>>) {
    std::vector<T> kept;
    // NOLINTNEXTLINE(performance-inefficient-vector-operation): the range may have no size
    for (auto& one : records) kept.push_back(std::invoke(projection, one));
    assign_range<T>(packed, kept, std::identity(), options);
  } else if constexpr (!std::random_access_iterator<iterator> ||
                       !std::sized_sentinel_for<decltype(std::end(records)), iterator>) {
    std::vector<std::remove_reference_t<range_element<Range>>*> kept;
    for (auto& one : records) kept.push_back(&one);
    const auto follow = [&](auto* one) -> decltype(auto) { return std::invoke(projection, *one); };
    assign_range<T>(packed, kept, follow, options);
  } else {
    const std::pair<iterator, const Projection&> shared(std::begin(records), projection);
    const auto fetch = [](const void* context, const record_request& request) {
      const auto& [first, project] = *static_cast<decltype(&shared)>(context);
      for (std::size_t i = 0; i < request.count; ++i) {
        auto& one = first[static_cast<std::ptrdiff_t>(request.indices[i])];
        answer_request<T>(std::invoke(project, one), request, i);
      }
    };
    const auto count = static_cast<std::size_t>(std::end(records) - shared.first);
    assign_records(packed, members_of<T>(), {count, &shared, fetch}, options);
  }
}

}  // namespace detail

/// A dynamic_packed whose records are known to be `T`.
template <class T>
class packed_vector : private dynamic_packed {
 public:
  using reference = typename packed_view<T>::reference;

  packed_vector() = default;

  /// Throws argument_error unless each member of `T` matches a field or list in name and type.
  explicit packed_vector(const dynamic_packed& packed)
      : dynamic_packed(packed), view_(packed.view<T>()) {}

  /// As dynamic_packed::assign(), from what pack() takes.
  template <class Range, class Projection>
  void assign(Range&& records, const Projection& projection, const pack_options& options = {})
    requires std::is_same_v<detail::projected_record<Range, Projection>, T>
  {
    try {
      detail::assign_range<T>(static_cast<dynamic_packed&>(*this), records, projection, options);
    } catch (...) {
      if (empty()) view_ = {};
      throw;
    }
    view_ = dynamic_packed::view<T>();
  }
  template <class Range>
  void assign(Range&& records, const pack_options& options = {}) {
    assign(records, std::identity(), options);
  }

  packed_vector to(interlane::device where) const {
    // One that was never filled has no members to match.
    return !schema() && lists().empty() ? *this : packed_vector(dynamic_packed::to(where));
  }
  const dynamic_packed& dynamic() const noexcept { return *this; }
  packed_view<T> view() const noexcept { return view_; }

  /// As in packed_view, for records on the host. Both are checked.
  reference operator[](std::size_t index) const { return view_[checked(index)]; }
  reference slot(std::size_t t) const { return view_.slot(checked(t)); }

  using dynamic_packed::bytes;
  using dynamic_packed::device;
  using dynamic_packed::empty;
  using dynamic_packed::lanes;
  using dynamic_packed::padding_ratio;
  using dynamic_packed::permutation;
  using dynamic_packed::size;
  using dynamic_packed::sort_window;
  using dynamic_packed::tile_offsets;

 private:
  std::size_t checked(std::size_t i) const {
    if (i >= view_.size() || detail::packed_access::parts(view_).where != interlane::device::cpu)
      detail::fail_packed_lookup(i, *this);
    return i;
  }

  packed_view<T> view_;
};

/// Packs `projection(element)` for each element of a range in host memory. The projection may be
/// called more than once for an element, and from several threads. Its spans must outlast the call.
template <class Range, class Projection, class T = detail::projected_record<Range, Projection>>
packed_vector<typename detail::packable<T>::type> pack(Range&& records,
                                                       const Projection& projection,
                                                       const pack_options& options = {}) {
  packed_vector<T> packed;
  packed.assign(records, projection, options);
  return packed;
}

/// Packs records whose lists are std::span, std::vector, std::string or std::string_view.
template <class Range, class T = detail::projected_record<Range, std::identity>>
auto pack(Range&& records, const pack_options& options = {}) {
  return interlane::pack(records, std::identity(), options);
}

}  // namespace interlane
