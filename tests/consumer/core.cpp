#include <algorithm>
#include <cstdio>
#include <exception>
#include <interlane/core.hpp>

namespace il = interlane;

struct vec2 {
  float x, y;
};
INTERLANE_RECORD(vec2, x, y);

struct sample {
  vec2 at[5];
  int id;
};
INTERLANE_RECORD(sample, at, id);

template <class Layout>
bool sorts() {
  il::vector<sample, Layout> all;
  for (const int id : {3, 1, 2}) all.push_back({{}, id});
  il::for_each(all, [](auto r) { r.at[4].y = static_cast<float>(r.id); });
  std::ranges::sort(all, {}, [](const auto& r) { return r.id; });
  return all[0].at[4].y == 1 && all[2].at[4].y == 3;
}

int main() try {
  const bool right = sorts<il::aos>() && sorts<il::soa>() && sorts<il::aosoa<2>>() &&
                     sorts<il::groups<il::group<&sample::id>>>();
  std::puts(right ? "the header-only core sorts" : "the core lost a record");
  return right ? 0 : 1;
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}
