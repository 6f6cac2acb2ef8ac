#pragma once

// Turns the arguments of the typed algorithms into views.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>

#include "interlane/algorithm/for_each.hpp"
#include "interlane/algorithm/key_code.hpp"
#include "interlane/container/device_vector.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/device/scratch.hpp"

namespace interlane::detail {

/// The containers of a zip, or just one.
using view_list = std::span<const dynamic_view>;

template <class... Arguments>
concept all_dynamic = (std::is_convertible_v<Arguments&, dynamic_view> && ...);

template <class Pointer>
concept is_number_pointer =
    std::is_pointer_v<Pointer> && (std::is_arithmetic_v<std::remove_pointer_t<Pointer>> ||
                                   narrow_float<std::remove_cv_t<std::remove_pointer_t<Pointer>>> ||
                                   std::is_enum_v<std::remove_pointer_t<Pointer>>);

template <class Array>
concept number_array = is_number_pointer<decltype(std::data(std::declval<Array&>()))>;

template <class Vector>
concept thrust_numbers = is_number_pointer<decltype(std::declval<Vector&>().data().get())>;

template <class Numbers>
concept any_numbers = all_dynamic<Numbers> || number_array<Numbers> || thrust_numbers<Numbers>;

/// Where a pointer that may be to the GPU points.
device device_of(const void* data);

dynamic_view view_of_numbers(const leaf_type& type, const void* data, std::size_t count,
                             device where, bool writable);

template <class Number>
dynamic_view view_of_numbers(Number* data, std::size_t count, device where) {
  return view_of_numbers(type_of_leaf<std::remove_const_t<Number>>(), data, count, where,
                         !std::is_const_v<Number>);
}

/// Beside records on the GPU, a plain array may lie on either side.
template <any_numbers Numbers>
dynamic_view describe_numbers(Numbers& numbers, device beside) {
  if constexpr (all_dynamic<Numbers>) {
    return numbers;
  } else if constexpr (thrust_numbers<Numbers>) {
    return view_of_numbers(numbers.data().get(), numbers.size(), device::cuda);
  } else {
    require_no_gaps(numbers);
    const device where = beside == device::cuda ? device_of(std::data(numbers)) : device::cpu;
    return view_of_numbers(std::data(numbers), std::size(numbers), where);
  }
}

template <class T, class Layout>
void accept_device_records(const device_view<T, Layout>& records);
template <class T, class Layout>
void accept_device_records(const device_vector<T, Layout>& records);

/// Records whose type says that they are on the GPU.
template <class Records>
concept device_records = requires(Records& records) { accept_device_records(records); } ||
                         is_record_pointer<decltype(std::declval<Records&>().data().get())>;

/// The kernels that call a user's function. interlane/cuda.hpp defines it for nvcc. The parameter
/// only puts off the look-up until then.
template <class Function>
struct record_kernels;

template <class Function>
constexpr auto kernels_for() {
  static_assert(
      requires { sizeof(record_kernels<Function>); },
      "interlane: a function of records on the GPU needs nvcc and <interlane/cuda.hpp>");
  return record_kernels<Function>();
}

template <class Records>
auto read_only_view(Records& records) {
  using given = decltype(view_in(records));
  return view<const typename given::value_type, typename given::layout_type>(view_in(records));
}

// What becomes of a function's result. The host cannot ask a __device__ lambda for its type.

struct as_mark {
  using type = bool;
  template <class Result>
  INTERLANE_HOST_DEVICE static type from(const Result& result) {
    return static_cast<bool>(result);
  }
};

struct as_bin {
  using type = std::int64_t;
  template <class Result>
  INTERLANE_HOST_DEVICE static type from(const Result& result) {
    using number = std::remove_cvref_t<typename plain_type<Result>::type>;  // If it is packed.
    static_assert(!std::is_floating_point_v<number> && !narrow_float<number>,
                  "interlane: a bin must be an integer");
    return static_cast<type>(result);
  }
};

struct as_sort_key {
  using type = std::uint64_t;
  template <class Result>
  INTERLANE_HOST_DEVICE static type from(const Result& result) {
    if constexpr (requires { typename Result::value_type; }) {
      return from<typename Result::value_type>(result);  // A leaf of a packed struct.
    } else {
      constexpr scalar kind = scalar_of<Result>();
      static_assert(kind != scalar::bytes, "interlane: a key must be a number");
      type bits = 0;
      static_assert(std::endian::native == std::endian::little);
      __builtin_memcpy(&bits, &result, sizeof result);
      constexpr key_code code{key_code_of<kind>.sign, key_code_of<kind>.infinity};
      return code.encode(bits);
    }
  }
};

template <class Reader>
concept tiled_view = (Reader::tile_width > 1);

/// The loop over a whole tile's lanes is vectorised, as one over indices would not be.
template <class As, class Function, class View>
void evaluate_tiles(Function& function, const View records, typename As::type* __restrict out) {
  for (std::size_t index = 0; index < records.tile_count(); ++index) {
    const auto tile = records.tile(index);
    if (tile.size() == View::tile_width) {
      for (std::size_t lane = 0; lane < View::tile_width; ++lane)
        out[lane] = As::from(function(tile[lane]));
    } else {
      for (std::size_t i = 0; i < tile.size(); ++i)
        out[i] = As::from(function(tile[tile.first_lane() + i]));
    }
    out += tile.size();
  }
}

/// Calls `use(view)` with what `function(readers[i]...)` gives for each of `count` records. A
/// reader is a read-only view, or a pointer.
template <class As, bool OnGpu, class Function, class Use, class... Readers>
auto with_results(Function& given, std::size_t count, const convert_options& options,
                  const Use& use, const Readers&... readers) {
  using number = typename As::type;
  constexpr device where = OnGpu ? device::cuda : device::cpu;
  const std::shared_ptr<std::byte> memory =
      borrow_memory(count * sizeof(number), where, options.stream);
  auto* results = reinterpret_cast<number*>(memory.get());
  if constexpr (OnGpu) {
    kernels_for<Function>().template evaluate<As>(given, results, count, options.stream,
                                                  readers...);
  } else {
    const auto evaluate = [&](std::size_t first, std::size_t end) {
      [&](std::decay_t<Function> function, number* __restrict out, const Readers... local) {
        if constexpr (sizeof...(Readers) == 1 && (tiled_view<Readers> && ...)) {
          evaluate_tiles<As>(function, local.slice(first, end - first)..., out + first);
        } else {
          for (std::size_t i = first; i < end; ++i) out[i] = As::from(function(local[i]...));
        }
      }(given, results, readers...);
    };
    options.threads > 1 ? in_slices(count, 1, options.threads, evaluate) : evaluate(0, count);
  }
  return use(view_of_numbers(static_cast<const number*>(results), count, where));
}

/// Calls `use(view)` with an array of numbers, or with those that a function gives for the records.
template <class As, class Given, class Records, class Use>
auto with_numbers(Given& given, Records& records, const convert_options& options, const Use& use) {
  if constexpr (any_numbers<Given>) {
    return use(describe_numbers(given, describe_records(records).device()));
  } else {
    static_assert(typed_records<Records>, "interlane: a function needs typed records");
    const auto all = read_only_view(records);
    require(device_records<Records> || all.device() == device::cpu,
            "these records are on the GPU; a function needs a device_vector or a device_view");
    return with_results<As, device_records<Records>>(given, all.size(), options, use, all);
  }
}

/// Indices, keys, masks or offsets as an operand. Their place matters only to a call that takes
/// the stream of a container, so no other looks it up.
template <class Given, class... Records>
call_operand numbers_beside([[maybe_unused]] Given& given,
                            [[maybe_unused]] const Records&... records) {
  if constexpr (any_numbers<Given>) {
    if (((own_stream(records) || vector_stream_of(records) != nullptr) || ...))
      return {describe_numbers(given, device::cuda).device()};
  }
  return {};
}

/// Calls `work(options)` with the stream that on_streams_of() chooses.
template <class Work, class... Operands>
void in_order_of(const convert_options& options, const Work& work, const Operands&... operands) {
  on_streams_of(
      options.stream, [&](cuda_stream stream) { work(convert_options{options.threads, stream}); },
      operands...);
}

template <class Records>
concept resizable = requires(Records& records) { records.resize(std::size_t()); };

/// Records that it adds are about to be overwritten.
template <resizable Records>
void resize_to_overwrite(Records& records, std::size_t count) {
  if constexpr (requires { typename Records::layout_type; }) {
    records.resize(count, uninitialized);
  } else {
    records.resize(count);
  }
}

/// Lets work on `stream` use the block that a container has just allocated on a stream of its own.
template <class Records>
void follow_new_block(Records& records, cuda_stream stream) {
  const optional_stream own = own_stream(records);
  if (own && *own != stream) order_streams(*own, stream);
}

/// Gives a view of at least that many records to overwrite.
using room_maker = std::function<dynamic_view(std::size_t count)>;

}  // namespace interlane::detail
