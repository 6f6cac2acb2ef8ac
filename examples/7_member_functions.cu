// Bouncing balls, whose step is a member function over glm's vectors. update runs it as it is: on
// the CPU, on structs on the GPU, and on columns.

#include <cstdio>

#if __has_include(<glm/glm.hpp>)

#pragma nv_diag_suppress 20012  // glm 0.9.9 marks its defaulted functions, and nvcc warns.

#include <algorithm>
#include <exception>
#include <glm/glm.hpp>
#include <interlane/kernels.hpp>
#include <vector>

namespace il = interlane;

struct ball {
  glm::vec3 pos, vel;
  float radius;
  int bounces;

  __host__ __device__ void bounce() {
    pos.y = 2 * radius - pos.y;
    vel = glm::reflect(vel, glm::vec3(0, 1, 0));
    ++bounces;
  }
  __host__ __device__ void advance(float dt) {
    vel += glm::vec3(0, -8, 0) * dt;
    pos += vel * dt;
    if (pos.y < radius) bounce();
  }
};
INTERLANE_SPLIT(glm::vec3);  // Optional: it gives x, y and z a column each in soa.
INTERLANE_RECORD(ball, pos, vel, radius, bounces);

// All numbers here are short binary fractions, so nothing is rounded and every run gives the same.
constexpr float dt = 1.0F / 64;
constexpr int steps = 100;

std::vector<ball> on_the_cpu(std::vector<ball> balls) {
  for (int i = 0; i < steps; ++i) il::update(balls, [](ball& b) { b.advance(dt); });
  return balls;
}

template <class Layout>
std::vector<ball> on_the_gpu(std::vector<ball> start) {
  il::device_vector<ball, Layout> balls(start);
  for (int i = 0; i < steps; ++i) il::update(balls, [] __device__(ball & b) { b.advance(dt); });
  il::convert(balls, start);
  return start;
}

int main() try {
  std::vector<ball> start(10'000);
  il::generate(start, [](std::size_t i) {
    return ball{glm::vec3(0, 1 + i % 20, 0), glm::vec3(i % 7, i % 5, -1), 0.25F, 0};
  });
  std::vector<ball> expected = start;
  for (ball& b : expected) {
    for (int i = 0; i < steps; ++i) b.advance(dt);
  }

  const auto check = [&](const char* name, const std::vector<ball>& found) {
    const bool same = std::ranges::equal(found, expected, [](const ball& a, const ball& b) {
      return a.pos == b.pos && a.vel == b.vel && a.bounces == b.bounces;
    });
    std::printf("%s: the first ball has bounced %d times, and %s a plain loop's\n", name,
                found[0].bounces, same ? "all equal" : "some differ from");
    return same;
  };
  bool right = check("CPU", on_the_cpu(start));
  if (il::cuda_available()) {
    right &= check("GPU, aos", on_the_gpu<il::aos>(start));
    right &= check("GPU, soa", on_the_gpu<il::soa>(start));
  } else {
    std::printf("GPU: skipped: %s\n", il::cuda_unavailable_reason().c_str());
  }
  return right ? 0 : 1;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}

#else

int main() { std::puts("skipped: glm is not installed; on Debian it is libglm-dev"); }

#endif
