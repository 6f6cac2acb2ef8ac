// An n-body step whose layout is one word. It needs only the header-only core.

#include <cmath>
#include <cstdio>
#include <exception>
#include <interlane/core.hpp>

namespace il = interlane;

struct vec3 {
  float x, y, z;

  vec3& operator+=(vec3 b) { return *this = {x + b.x, y + b.y, z + b.z}; }
  vec3 operator-(vec3 b) const { return {x - b.x, y - b.y, z - b.z}; }
  vec3 operator*(float s) const { return {x * s, y * s, z * s}; }
};
INTERLANE_RECORD(vec3, x, y, z);

struct body {
  vec3 pos, vel;
  float mass;
};
INTERLANE_RECORD(body, pos, vel, mass);

using body_vector = il::vector<body, il::soa>;  // Or il::aos, il::columns, il::aosoa<8>.

void step(body_vector& bodies, float dt) {
  for (const auto source : bodies) {
    const vec3 from = source.pos;
    il::for_each(bodies, [from, pull = dt * source.mass](auto b) {
      const vec3 d = from - b.pos;
      const float square = d.x * d.x + d.y * d.y + d.z * d.z + 0.01F;
      b.vel += d * (pull / (square * std::sqrt(square)));
    });
  }
  il::for_each(bodies, [dt](auto b) { b.pos += b.vel * dt; });
}

int main() try {
  body_vector bodies;
  for (int i = 0; i < 1000; ++i) {
    const auto angle = static_cast<float>(i);
    bodies.push_back({{std::cos(angle), std::sin(angle), 0}, {}, 0.001F});
  }
  for (int i = 0; i < 10; ++i) step(bodies, 0.01F);
  std::printf("the first body has fallen from x = 1 to %g\n", bodies[0].pos.x);
  return bodies[0].pos.x < 1 ? 0 : 1;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
