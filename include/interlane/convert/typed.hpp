#pragma once

// convert() for whatever as_dynamic() takes, on one side or both.

#include <type_traits>

#include "interlane/convert/convert.hpp"
#include "interlane/view/typed.hpp"

namespace interlane {
namespace detail {

template <class Records>
concept any_records = typed_records<Records> || std::is_convertible_v<Records&, dynamic_view>;

template <class From, class To>
concept partly_typed =
    any_records<From> && any_records<To> && (typed_records<From> || typed_records<To>);

template <class Records>
dynamic_view describe_records(Records& records) {
  if constexpr (typed_records<Records>) {
    return as_dynamic(records);
  } else {
    return records;
  }
}

/// `given`, or in its absence the stream that a device_vector was made on.
template <class Records>
cuda_stream stream_for(const Records& records, cuda_stream given) {
  if constexpr (requires { records.stream().value_or(given); }) {
    if (given == nullptr) return records.stream().value_or(given);
  }
  return given;
}

template <class From, class To>
convert_options options_for(const From& from, const To& to, convert_options options) {
  if constexpr (typed_records<To>) {
    static_assert(
        requires(To& records) { view_in(records)[0] = view_in(records)[0]; },
        "interlane: the destination is read-only");
  }
  options.stream = stream_for(from, stream_for(to, options.stream));
  return options;
}

}  // namespace detail

/// Between two typed sides, the plan is made on the first call and kept.
template <class From, class To>
  requires detail::partly_typed<From, To>
void convert(From&& from, To&& to, const convert_options& options = {}) {
  const dynamic_view source = detail::describe_records(from);
  const dynamic_view target = detail::describe_records(to);
  const convert_options chosen = detail::options_for<From, To>(from, to, options);
  if constexpr (detail::typed_records<From> && detail::typed_records<To>) {
    static const plan planned(source, target);
    planned.run(source, target, chosen);
  } else {
    convert(source, target, chosen);
  }
}

template <class From, class To>
  requires detail::partly_typed<From, To>
void convert(From&& from, To&& to, const field_map& map, const convert_options& options) {
  convert(detail::describe_records(from), detail::describe_records(to), map,
          detail::options_for<From, To>(from, to, options));
}

}  // namespace interlane
