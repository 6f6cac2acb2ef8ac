#pragma once

// The suite's records and some others, as real structs. On the GPU, `each` replaces every leaf `n`
// that `op.takes(n)` by `op(leaf)`, alike for a struct and for a reference into a container.

#include <cstdint>
#include <utility>

#include "interlane/record/record.hpp"

namespace interlane::bench::structs {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#ifdef __CUDACC__
template <int Count, class Step>
__device__ __forceinline__ void unrolled(const Step& step) {
  [&]<int... Each>(std::integer_sequence<int, Each...>) {
    (step(Each), ...);
  }(std::make_integer_sequence<int, Count>());
}

#define BENCH_LEAF(Type, leaf) \
  if (op.takes(n++)) leaf = op(static_cast<Type>(leaf))
#define BENCH_ARRAY(Type, array, count) unrolled<count>([&](int k) { BENCH_LEAF(Type, array[k]); })
#define BENCH_EACH(...)                                              \
  template <class Record, class Op>                                  \
  __device__ __forceinline__ static void each(Record&& p, Op&& op) { \
    int n = 0;                                                       \
    __VA_ARGS__;                                                     \
  }
#else
#define BENCH_EACH(...)
#endif

#define BENCH_ARRAY_RECORD(name, Type, count) \
  struct name {                               \
    Type f[count];                            \
    BENCH_EACH(BENCH_ARRAY(Type, p.f, count)) \
  };                                          \
  INTERLANE_RECORD(name, f)

// NOLINTEND(bugprone-macro-parentheses)

BENCH_ARRAY_RECORD(abc, float, 3);
BENCH_ARRAY_RECORD(pair6, double, 6);
BENCH_ARRAY_RECORD(wide16, float, 16);
BENCH_ARRAY_RECORD(splat, float, 62);
BENCH_ARRAY_RECORD(words11, float, 11);
BENCH_ARRAY_RECORD(words37, float, 37);
BENCH_ARRAY_RECORD(kilobyte, double, 128);
BENCH_ARRAY_RECORD(bytes3, std::uint8_t, 3);
BENCH_ARRAY_RECORD(bytes4, std::uint8_t, 4);
BENCH_ARRAY_RECORD(halves2, std::uint16_t, 2);
BENCH_ARRAY_RECORD(halves3, std::uint16_t, 3);
BENCH_ARRAY_RECORD(halves7, std::uint16_t, 7);

struct __attribute__((packed)) xyzrgb {
  float x, y, z;
  std::uint8_t rgb[3];
  BENCH_EACH(BENCH_LEAF(float, p.x); BENCH_LEAF(float, p.y); BENCH_LEAF(float, p.z);
             BENCH_ARRAY(std::uint8_t, p.rgb, 3))
};
INTERLANE_RECORD(xyzrgb, x, y, z, rgb);

struct particle {
  float pos[3], vel[3], mass;
  BENCH_EACH(BENCH_ARRAY(float, p.pos, 3); BENCH_ARRAY(float, p.vel, 3); BENCH_LEAF(float, p.mass))
};
INTERLANE_RECORD(particle, pos, vel, mass);

struct mixed {
  double t;
  float q[4];
  std::uint16_t id;
  std::uint8_t a, b;
  std::int32_t count;
  BENCH_EACH(BENCH_LEAF(double, p.t); BENCH_ARRAY(float, p.q, 4); BENCH_LEAF(std::uint16_t, p.id);
             BENCH_LEAF(std::uint8_t, p.a); BENCH_LEAF(std::uint8_t, p.b);
             BENCH_LEAF(std::int32_t, p.count))
};
INTERLANE_RECORD(mixed, t, q, id, a, b, count);

struct __attribute__((packed)) lidar {
  std::int32_t xyz[3];
  std::uint16_t intensity;
  std::uint8_t flags[4];
  std::uint16_t source;
  double time;
  std::uint16_t rgb[3];
  BENCH_EACH(BENCH_ARRAY(std::int32_t, p.xyz, 3); BENCH_LEAF(std::uint16_t, p.intensity);
             BENCH_ARRAY(std::uint8_t, p.flags, 4); BENCH_LEAF(std::uint16_t, p.source);
             BENCH_LEAF(double, p.time); BENCH_ARRAY(std::uint16_t, p.rgb, 3))
};
INTERLANE_RECORD(lidar, xyz, intensity, flags, source, time, rgb);

/// Its floats are misaligned within the struct.
struct __attribute__((packed)) packed73 {
  std::uint8_t kind;
  float values[18];
  BENCH_EACH(BENCH_LEAF(std::uint8_t, p.kind); BENCH_ARRAY(float, p.values, 18))
};
INTERLANE_RECORD(packed73, kind, values);

/// A Gaussian splat by its fields, one of which is a wide row in `columns`.
struct gaussian {
  float pos[3], harmonics[48], opacity, scale[3], rotation[4];
  BENCH_EACH(BENCH_ARRAY(float, p.pos, 3); BENCH_ARRAY(float, p.harmonics, 48);
             BENCH_LEAF(float, p.opacity); BENCH_ARRAY(float, p.scale, 3);
             BENCH_ARRAY(float, p.rotation, 4))
};
INTERLANE_RECORD(gaussian, pos, harmonics, opacity, scale, rotation);

struct padded {
  std::uint8_t alive;
  double energy[4];
  std::uint16_t kind;
  float weight[3];
  BENCH_EACH(BENCH_LEAF(std::uint8_t, p.alive); BENCH_ARRAY(double, p.energy, 4);
             BENCH_LEAF(std::uint16_t, p.kind); BENCH_ARRAY(float, p.weight, 3))
};
INTERLANE_RECORD(padded, alive, energy, kind, weight);

}  // namespace interlane::bench::structs
