#include "plain_loop.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "interlane/device/threads.hpp"

#ifdef __clang__
#define INTERLANE_NO_ALIASING _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define INTERLANE_NO_ALIASING _Pragma("GCC ivdep")
#endif

namespace interlane::bench {
namespace {

// More would not fit the registers.
constexpr std::size_t leaves_at_once = 8;

template <class Record, fixed_layout From, fixed_layout To>
struct hand_written {
  fixed_arrays<Record, From> from;
  fixed_arrays<Record, To> to;

  /// All loads come before the stores, which lets the compiler join neighbouring ones.
  template <std::size_t First, std::size_t... Leaves>
  [[gnu::always_inline]] void move(std::size_t first, std::size_t i,
                                   std::index_sequence<Leaves...> /*some*/) const {
    std::tuple<bits_of<Record::size_of(First + Leaves)>...> values;
    (std::memcpy(&std::get<Leaves>(values), from.template at<First + Leaves>(first, i),
                 Record::size_of(First + Leaves)),
     ...);
    (std::memcpy(to.template at<First + Leaves>(first, i), &std::get<Leaves>(values),
                 Record::size_of(First + Leaves)),
     ...);
  }

  template <std::size_t... Parts>
  [[gnu::always_inline]] void lanes(std::size_t first, std::size_t count,
                                    std::index_sequence<Parts...> /*all*/) const {
    INTERLANE_NO_ALIASING
    for (std::size_t i = 0; i < count; ++i) {
      (move<Parts * leaves_at_once>(
           first, i,
           std::make_index_sequence<std::min(leaves_at_once,
                                             Record::leaves - Parts * leaves_at_once)>()),
       ...);
    }
  }

  /// Tiles and then lanes, which compilers vectorise, unlike `i / 32` and `i % 32`.
  [[gnu::always_inline]] static void loop(const hand_written self, std::size_t first,
                                          std::size_t end) {
    const bool tiled = From == fixed_layout::aosoa || To == fixed_layout::aosoa;
    const std::size_t step = tiled ? suite_width : end - first;
    for (; first < end; first += step) {
      self.lanes(
          first, std::min(step, end - first),
          std::make_index_sequence<round_up(Record::leaves, leaves_at_once) / leaves_at_once>());
    }
  }

  void for_baseline(std::size_t first, std::size_t end) const { loop(*this, first, end); }
#ifdef __x86_64__
  [[gnu::target("avx2,bmi2")]] void for_avx2(std::size_t first, std::size_t end) const {
    loop(*this, first, end);
  }
  [[gnu::target("avx512f,avx512vl,avx512bw,avx512dq,bmi2")]] void for_avx512(
      std::size_t first, std::size_t end) const {
    loop(*this, first, end);
  }
#endif

  static auto compiled_for([[maybe_unused]] std::string_view simd) {
#ifdef __x86_64__
    if (simd == "avx2") return &hand_written::for_avx2;
    if (simd == "avx512") return &hand_written::for_avx512;
#endif
    return &hand_written::for_baseline;
  }
};

}  // namespace

action plain_loop(const dynamic_view& from, const dynamic_view& to, std::string_view simd,
                  unsigned threads) {
  const std::size_t count = from.size();
  const std::size_t share = share_of(count, threads, suite_width);
  return if_in_suite(from, to, [&]<class Record>(Record, auto source, auto target) -> action {
    using code = hand_written<Record, decltype(source)::value, decltype(target)::value>;
    const code arrays{decltype(code::from)(from), decltype(code::to)(to)};
    const std::function<void(unsigned)> part = [=, loop = code::compiled_for(simd)](unsigned i) {
      (arrays.*loop)(std::min(count, i * share), std::min(count, (i + 1) * share));
    };
    return [=] { run_parallel(threads, part); };
  });
}

}  // namespace interlane::bench
