#pragma once

// The algorithms on floats that are stored as f16 or bf16, beside the same on stored floats.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "interlane/kernels.hpp"

namespace interlane::bench::narrow {

template <class Number, int Count>
struct row {
  Number f[Count];
};
INTERLANE_TEMPLATE_RECORD((class Number, int Count), (row<Number, Count>), f);

/// Every narrow type holds these values, also after `flip`.
template <int Count>
struct make {
  INTERLANE_HOST_DEVICE row<float, Count> operator()(std::size_t i) const {
    row<float, Count> made;
    for (int k = 0; k < Count; ++k) made.f[k] = static_cast<float>(static_cast<int>(i) % 32 + k);
    return made;
  }
};

/// Changes the first `Leaves` of a record.
template <int Leaves>
struct flip {
  float around = 127;

  template <int Count>
  INTERLANE_HOST_DEVICE void operator()(row<float, Count>& r) const {
    for (int k = 0; k < Leaves; ++k) r.f[k] = around - r.f[k];
  }
};

struct flipped {
  float around = 127;

  template <int Count>
  INTERLANE_HOST_DEVICE row<float, Count> operator()(row<float, Count> r) const {
    flip<Count>{around}(r);
    return r;
  }
};

/// Changes every float by so little that most narrow leaves keep their bits.
struct nudge {
  float step = 0x1p-12F;

  template <int Count>
  INTERLANE_HOST_DEVICE void operator()(row<float, Count>& r) const {
    for (float& value : r.f) value += step;
  }
};

struct total {
  template <int Count>
  INTERLANE_HOST_DEVICE float operator()(const row<float, Count>& r) const {
    float sum = 0;
    for (const float value : r.f) sum += value;
    return sum;
  }
};

/// Prints a line of speed-ups. `Side` has the container, and `seconds(work)`.
template <class Side, class Narrow, int Count, class Layout>
void compare(const char* layout, std::size_t float_bytes) {
  using wide = row<float, Count>;
  const std::size_t count = float_bytes / sizeof(wide);
  typename Side::template container<wide, Layout> floats(count), other_floats(count);
  typename Side::template container<row<Narrow, Count>, Layout> halves(count), other_halves(count);
  const auto sum_of = [](const auto& records) {
    return transform_reduce(records, 0.0, std::plus<>(), total());
  };
  const auto run = [&](const auto& work) {
    const auto once = [&](auto&& from, auto&& to) {
      generate(from, make<Count>());
      work(from, to);
      return sum_of(from) + sum_of(to);
    };
    const double expected = once(floats, other_floats);
    if (!(std::abs(once(as<wide>(halves), as<wide>(other_halves)) - expected) < 1e-4 * expected))
      throw std::runtime_error("the narrow records are wrong");
    double on_floats = 1e9;
    double on_halves = 1e9;
    for (int round = 0; round < Side::rounds; ++round) {
      on_floats = std::min(on_floats, Side::seconds([&] { work(floats, other_floats); }));
      on_halves = std::min(on_halves,
                           Side::seconds([&] { work(as<wide>(halves), as<wide>(other_halves)); }));
    }
    std::printf("%8.2f (%6.0f)", on_floats / on_halves, on_floats * 1e6);
  };
  std::printf("%-5s%3d  %-6s", std::is_same_v<Narrow, f16> ? "f16" : "bf16", Count, layout);
  run([](auto&& from, auto&&) { update(from, flip<Count>()); });
  run([](auto&& from, auto&&) { update(from, nudge()); });
  run([](auto&& from, auto&&) { update(from, flip<1>()); });
  run([](auto&&, auto&& to) { generate(to, make<Count>()); });
  run([](auto&& from, auto&& to) { transform(from, to, flipped()); });
  run([&](auto&& from, auto&&) { static_cast<void>(sum_of(from)); });
  std::printf("\n");
}

template <class Side, class Narrow, int Count>
void compare_layouts(std::size_t float_bytes) {
  compare<Side, Narrow, Count, aos>("aos", float_bytes);
  compare<Side, Narrow, Count, soa>("soa", float_bytes);
  compare<Side, Narrow, Count, aosoa<32>>("aosoa", float_bytes);
}

inline void print_heading() {
  std::puts("The time on stored floats over that on narrow ones, and the former in microseconds");
  std::printf("%16s", "");
  for (const char* name :
       {"update all", "by a little", "update one", "generate", "transform", "transform_reduce"})
    std::printf("%17s", name);
  std::printf("\n");
}

}  // namespace interlane::bench::narrow
