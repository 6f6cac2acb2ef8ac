#pragma once

// From records whose type is known at compile time to their run-time description.

#include <cstddef>
#include <string>
#include <type_traits>
#include <vector>

#include "interlane/record/schema_of.hpp"
#include "interlane/view/dynamic_view.hpp"
#include "interlane/view/view.hpp"

struct CUstream_st;  // NOLINT(readability-identifier-naming): CUDA's own name

namespace interlane {
namespace detail {

template <class T>
std::string layout_text(aos /*layout*/) {
  return "aos";
}

template <class T>
std::string layout_text(soa /*layout*/) {
  return "soa";
}

template <class T>
std::string layout_text(columns /*layout*/) {
  return "columns";
}

template <class T, std::size_t Width>
std::string layout_text(aosoa<Width> /*layout*/) {
  return "aosoa:" + std::to_string(Width);
}

template <class T, auto... Members>
std::vector<std::size_t> listed_fields(group<Members...> /*listed*/) {
  return {field_number<T, offset_of<T, Members>>...};
}

std::string groups_text(const schema& record, const std::vector<std::vector<std::size_t>>& groups,
                        std::size_t width);

template <class T, std::size_t Width, class... Groups>
std::string layout_text(tiled_groups<Width, Groups...> /*layout*/) {
  return groups_text(schema_of<T>(), {listed_fields<T>(Groups())...}, Width);
}

/// Other records, arranged like those of `model`.
dynamic_view relocate(const dynamic_view& model, std::vector<std::byte*> groups, std::size_t first,
                      std::size_t count, device where, bool writable, CUstream_st* vector_stream);

template <class T, class Layout>
view<T, Layout> view_in(const view<T, Layout>& records) {
  return records;
}

template <class Container>
  requires requires(Container& records) { view_in(records.view()); }
auto view_in(Container& records) {
  return view_in(records.view());
}

template <class Pointer>
concept is_record_pointer =
    std::is_pointer_v<Pointer> && record<std::remove_const_t<std::remove_pointer_t<Pointer>>>;

template <class T>
view<T, aos> view_from(T* records, std::size_t count, device where) {
  return {records, count, where};
}

/// std::vector, std::span, std::array and the like.
template <class Array>
  requires is_record_pointer<decltype(std::data(std::declval<Array&>()))>
auto view_in(Array& records) {
  return view_from(std::data(records), std::size(records), device::cpu);
}

/// Thrust's vectors, whose pointers are wrapped.
template <class Vector>
  requires is_record_pointer<decltype(std::declval<Vector&>().data().get())>
auto view_in(Vector& records) {
  return view_from(records.data().get(), records.size(), device::cuda);
}

template <class Records>
concept typed_records = requires(Records& records) { detail::view_in(records); };

/// The stream of the device_vector that holds the records, or null.
template <class Records>
CUstream_st* vector_stream_of([[maybe_unused]] const Records& records) {
  if constexpr (requires { records.vector_stream(); }) {
    return records.vector_stream();
  } else if constexpr (requires { records.view().vector_stream(); }) {
    return records.view().vector_stream();
  } else {
    return nullptr;
  }
}

}  // namespace detail

/// The run-time form of a layout of `T`.
template <class T, class Layout>
const layout& layout_of() {
  static const layout made = detail::layout_text<std::remove_const_t<T>>(Layout());
  return made;
}

namespace detail {

/// It is compiled once for a record and a layout, whatever holds them.
template <class T, class Layout>
dynamic_view describe_parts(const view_parts<T, Layout>& parts, bool writable,
                            CUstream_st* vector_stream) {
  using map = mapping<T, Layout>;
  static const dynamic_view model(schema_of<T>(), layout_of<T, Layout>(), std::span<std::byte>(),
                                  0);
  std::vector<std::byte*> groups(map::group_count);
  std::size_t next = 0;
  map::for_each_group(parts.bases, [&](std::byte* start, std::size_t) { groups[next++] = start; });
  return relocate(model, std::move(groups), parts.first, parts.count, parts.where, writable,
                  vector_stream);
}

}  // namespace detail

/// The same records as a dynamic_view, for whatever takes one. It accepts a view, any of our
/// containers, a contiguous array of records or a thrust::device_vector.
template <detail::typed_records Records>
dynamic_view as_dynamic(Records&& records) {
  const auto typed = detail::view_in(records);
  return detail::describe_parts(detail::parts_of(typed),
                                !std::is_const_v<typename decltype(typed)::element_type>,
                                detail::vector_stream_of(records));
}

}  // namespace interlane
