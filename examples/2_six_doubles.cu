// Writing six doubles in four layouts, a field at a time and through generate. By fields, the
// layout matters several times over for many records. Through generate it hardly matters.

#include <cstdio>
#include <exception>
#include <functional>
#include <interlane/cuda.hpp>

namespace il = interlane;

struct pair {
  double x1, y1, x2, y2, distance, energy;
};
INTERLANE_RECORD(pair, x1, y1, x2, y2, distance, energy);

/// Whether both ways write the right values.
template <class Layout>
bool time_writes(const char* name, std::size_t count) {
  il::device_vector<pair, Layout> pairs(count, il::uninitialized);
  const auto is_right = [] __device__(const pair& p) {
    return p.x1 == 1 && p.y1 == 2 && p.x2 == 4 && p.y2 == 6 && p.distance == 5 && p.energy == 0.2;
  };
  const auto write = [] __device__(auto p) {
    p.x1 = 1, p.y1 = 2, p.x2 = 4, p.y2 = 6;
    p.distance = 5, p.energy = 0.2;
  };
  il::for_each(pairs, write);
  std::size_t right = il::transform_reduce(pairs, std::size_t{0}, std::plus<>(), is_right);

  pairs.fill({});
  const auto make = [] __device__(std::size_t) { return pair{1, 2, 4, 6, 5, 0.2}; };
  il::generate(pairs, make);
  right = il::transform_reduce(pairs, right, std::plus<>(), is_right);

  const auto by_fields = [&] { il::for_each(pairs, write); };
  const auto whole = [&] { il::generate(pairs, make); };
  const auto times = il::time_in_turns({{by_fields}, {whole}}, {.clock = il::gpu_stopwatch()});
  std::printf("%10zu  %-10s%10.1f us%10.1f us%s\n", count, name, times[0].median_us,
              times[1].median_us, right == 2 * count ? "" : "  wrong values");
  return right == 2 * count;
}

int main() try {
  if (!il::cuda_available()) {
    std::printf("skipped: %s\n", il::cuda_unavailable_reason().c_str());
    return 0;
  }
  using two_two_one_one = il::groups<il::group<&pair::x1, &pair::y1>,
                                     il::group<&pair::x2, &pair::y2>, il::group<&pair::distance>>;
  std::printf("%10s  %-10s%13s%13s\n", "records", "layout", "for_each", "generate");
  bool right = true;
  for (const std::size_t count : {10'000, 20'000'000}) {
    right &= time_writes<il::aos>("aos", count);
    right &= time_writes<il::soa>("soa", count);
    right &= time_writes<two_two_one_one>("2+2+1+1", count);
    right &= time_writes<il::aosoa<>>("aosoa", count);
  }
  return right ? 0 : 1;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
