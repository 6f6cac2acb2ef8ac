// The program of docs/tutorial.md: sparks that fly, burn out, and are saved.

#include <cmath>
#include <cstdio>
#include <exception>
#include <functional>
#include <interlane/interlane.hpp>
#include <vector>

namespace il = interlane;

struct vec2 {
  float x, y;
};
INTERLANE_RECORD(vec2, x, y);

struct spark {
  vec2 pos, vel;
  float heat;
  int id;

  INTERLANE_HOST_DEVICE void fly() {
    pos.x += vel.x;
    pos.y += vel.y;
    heat -= 50;
  }
};
INTERLANE_RECORD(spark, pos, vel, heat, id);

int main() try {
  std::vector<spark> structs;
  for (int id = 0; id < 1000; ++id) {
    const auto angle = static_cast<float>(id);
    structs.push_back({{0, 0}, {std::cos(angle), std::sin(angle)}, angle, id});
  }

  il::update(structs, [](spark& s) { s.fly(); });

  il::vector<spark, il::soa> sparks(structs.size());
  il::convert(structs, sparks);
  il::update(sparks, [](spark& s) { s.fly(); });

  sparks[7].pos.x += 1;
  const spark copy = sparks[999];
  sparks.push_back(copy);

  const float heat =
      il::transform_reduce(sparks, 0.0F, std::plus<>(), [](const spark& s) { return s.heat; });
  std::printf("the heat adds up to %g\n", heat);

  il::erase_if(sparks, [](const auto& s) { return s.heat < 0; });
  il::sort_by_key([](const auto& s) { return -s.heat; }, sparks);

  il::save("sparks.safetensors", il::as_dynamic(sparks));
  std::printf("%zu sparks, and the hottest is number %d\n", sparks.size(), sparks[0].id);
  return 0;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
