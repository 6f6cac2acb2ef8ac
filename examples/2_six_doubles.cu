// One kernel writes six doubles in four layouts. The layout matters little for a few records, and
// several times over for many.

#include <cstdio>
#include <interlane/cuda.hpp>

namespace il = interlane;

struct pair {
  double x1, y1, x2, y2, distance, energy;
};
INTERLANE_RECORD(pair, x1, y1, x2, y2, distance, energy);

template <class Layout>
void time_writes(const char* name, std::size_t count) {
  il::device_vector<pair, Layout> pairs(count, il::uninitialized);
  const auto write = [] __device__(auto p) {
    p.x1 = 1, p.y1 = 2, p.x2 = 4, p.y2 = 6;
    p.distance = 5, p.energy = 0.2;
  };
  il::for_each(pairs, write);

  const auto run = [&] { il::for_each(pairs, write); };
  const il::timing time = il::time_in_turns({{run}}, {.clock = il::gpu_stopwatch()})[0];
  std::printf("%10zu  %-10s%10.1f us\n", count, name, time.median_us);
}

int main() try {
  using two_two_one_one = il::groups<il::group<&pair::x1, &pair::y1>,
                                     il::group<&pair::x2, &pair::y2>, il::group<&pair::distance>>;
  for (const std::size_t count : {10'000, 20'000'000}) {
    time_writes<il::aos>("aos", count);
    time_writes<il::soa>("soa", count);
    time_writes<two_two_one_one>("2+2+1+1", count);
    time_writes<il::aosoa<>>("aosoa", count);
  }
  return 0;
} catch (const il::error& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
