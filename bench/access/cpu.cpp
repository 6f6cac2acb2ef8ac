// for_each beside the same loop with raw pointers, and push_back beside std::vector's.
//
// With --once, each loop runs one time between calls of a marker, for callgrind to count.

#include <fmt/core.h>

#include <cstring>
#include <string_view>

#include "access/by_hand.hpp"
#include "interlane/convert/typed.hpp"
#include "measure.hpp"

/// scripts/access_costs.py has callgrind report at each call.
extern "C" [[gnu::noinline]] void interlane_bench_marker() { asm volatile(""); }

namespace interlane::bench {
namespace {

template <class Hand, class Ours, class Theirs>
void compare_loops(const char* kernel, std::size_t count, bool once, const Ours& ours,
                   const Theirs& theirs) {
  const std::vector<particle> start = spread_particles(count);
  vector<particle, typename Hand::layout> records(count);
  const Hand raw(records);
  const action by_us = [&] { for_each(records, ours(records.view())); };
  const action by_hand = [&] { raw.each(count, theirs(raw)); };

  std::vector<particle> results[2] = {start, start};
  for (const int i : {0, 1}) {
    convert(start, records);
    interlane_bench_marker();
    (i == 0 ? by_us : by_hand)();
    interlane_bench_marker();
    convert(records, results[i]);
  }
  check_equal(as_dynamic(results[0]), as_dynamic(results[1]), "for_each");
  if (once) return fmt::print("{}\t{}\n", kernel, Hand::name);
  const auto seconds = median_seconds({by_us, by_hand});
  fmt::print("{:<14}{:<18}{:>10.1f} us{:>8.2f}\n", kernel, Hand::name, *seconds[1] * 1e6,
             *seconds[0] / *seconds[1]);
}

template <class Vector>
void push_ten_million() {
  Vector all;
  for (int i = 0; i < 10'000'000; ++i) {
    const auto n = static_cast<float>(i);
    all.push_back({{n, n, n}, {1, 2, 3}, n});
  }
  asm volatile("" : : "r"(&all) : "memory");
}

void run_access_bench(bool once) {
  if (!once)
    fmt::print("{}\n\n{:<14}{:<18}{:>13}{:>8}\n", processor_name(), "kernel", "layout", "by hand",
               "ratio");
  for_each_hand_layout([&]<class Hand>(std::type_identity<Hand>) {
    constexpr std::size_t many = 10'001;
    constexpr std::size_t bodies = 501;
    const auto same = [](auto kernel) { return [kernel](const auto&) { return kernel; }; };
    // Not constants, or the compiler would fold them into one style's loop only.
    volatile float value = 0.5F;
    compare_loops<Hand>("write all", many, once, same(write_all{value}), same(write_all{value}));
    compare_loops<Hand>("update 3 of 7", many, once, same(update_three{value}),
                        same(update_three{value}));
    compare_loops<Hand>(
        "n-body", bodies, once, [](auto all) { return n_body<typename Hand::layout>{all}; },
        [](const Hand& raw) { return n_body_by_hand<Hand>{raw, bodies}; });
  });
  if (once) return;
  for_each_hand_layout([]<class Hand>(std::type_identity<Hand>) {
    const auto seconds = median_seconds({push_ten_million<vector<particle, typename Hand::layout>>,
                                         push_ten_million<std::vector<particle>>});
    fmt::print("{:<14}{:<18}{:>10.1f} ms{:>8.2f}\n", "push_back", Hand::name, *seconds[1] * 1e3,
               *seconds[0] / *seconds[1]);
  });
}

}  // namespace
}  // namespace interlane::bench

int main(int argc, char** argv) try {
  interlane::bench::run_access_bench(argc > 1 && argv[1] == std::string_view("--once"));
  return 0;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
