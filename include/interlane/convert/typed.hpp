#pragma once

// convert() for whatever as_dynamic() takes, on one side or both.

#include <type_traits>

#include "interlane/convert/convert.hpp"
#include "interlane/device/call_order.hpp"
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

/// Calls `run(source, target, options)`. `beside` stands for any other argument on the GPU.
template <class From, class To, class Run>
void convert_records(From& from, To& to, const convert_options& options, const Run& run,
                     const call_operand& beside = {}) {
  if constexpr (typed_records<To>) {
    static_assert(!std::is_const_v<typename decltype(view_in(to))::element_type>,
                  "interlane: the destination is read-only");
  }
  const auto work = [&](cuda_stream stream) {
    run(describe_records(from), describe_records(to), convert_options{options.threads, stream});
  };
  on_streams_of(options.stream, work, to, from, beside);
}

}  // namespace detail

/// Between two typed sides, the plan is made on the first call and kept.
template <class From, class To>
  requires detail::partly_typed<From, To>
void convert(From&& from, To&& to, const convert_options& options = {}) {
  detail::convert_records(
      from, to, options,
      [](const dynamic_view& source, const dynamic_view& target, const convert_options& chosen) {
        if constexpr (detail::typed_records<From> && detail::typed_records<To>) {
          static const plan planned(source, target);
          planned.run(source, target, chosen);
        } else {
          convert(source, target, chosen);
        }
      });
}

template <class From, class To>
  requires detail::partly_typed<From, To>
void convert(From&& from, To&& to, const field_map& map, const convert_options& options) {
  detail::convert_records(
      from, to, options,
      [&](const dynamic_view& source, const dynamic_view& target, const convert_options& chosen) {
        convert(source, target, map, chosen);
      });
}

}  // namespace interlane
