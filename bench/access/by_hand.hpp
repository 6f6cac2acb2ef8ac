#pragma once

// A particle in five layouts as people write it with raw pointers, and three kernels for both
// styles.

#include <cmath>
#include <cstddef>

#include "interlane/core.hpp"

#define BENCH_INLINE INTERLANE_HOST_DEVICE inline __attribute__((always_inline))

namespace interlane::bench {

struct vec3 {
  float x, y, z;
};
INTERLANE_RECORD(vec3, x, y, z);

struct particle {
  vec3 pos, vel;
  float mass;
};
INTERLANE_RECORD(particle, pos, vel, mass);

// Each of these takes the memory of a view. `at` calls a body with the seven floats of one record,
// and `each` with those of every record, in the loop that suits the layout.

struct hand_aos {
  using layout = aos;
  static constexpr const char* name = "aos";
  particle* all;

  explicit hand_aos(view<particle, layout> v) : all(v.as_span().data()) {}

  template <class Body>
  BENCH_INLINE void at(std::size_t i, Body&& body) const {
    particle& p = all[i];
    body(p.pos.x, p.pos.y, p.pos.z, p.vel.x, p.vel.y, p.vel.z, p.mass);
  }

  template <class Body>
  [[gnu::noinline]] void each(std::size_t count, Body body) const {
    const hand_aos local = *this;
    for (std::size_t i = 0; i < count; ++i) local.at(i, body);
  }
};

struct hand_soa {
  using layout = soa;
  static constexpr const char* name = "soa";
  float *x, *y, *z, *vx, *vy, *vz, *mass;

  explicit hand_soa(view<particle, layout> v)
      : x(&v[0].pos.x),
        y(&v[0].pos.y),
        z(&v[0].pos.z),
        vx(&v[0].vel.x),
        vy(&v[0].vel.y),
        vz(&v[0].vel.z),
        mass(&v[0].mass) {}

  template <class Body>
  BENCH_INLINE void at(std::size_t i, Body&& body) const {
    body(x[i], y[i], z[i], vx[i], vy[i], vz[i], mass[i]);
  }

  template <class Body>
  void each(std::size_t count, Body body) const {
    loop(count, body, x, y, z, vx, vy, vz, mass);
  }

  template <class Body>
  [[gnu::noinline]] static void loop(std::size_t count, Body body, float* __restrict x,
                                     float* __restrict y, float* __restrict z, float* __restrict vx,
                                     float* __restrict vy, float* __restrict vz,
                                     float* __restrict mass) {
    for (std::size_t i = 0; i < count; ++i) body(x[i], y[i], z[i], vx[i], vy[i], vz[i], mass[i]);
  }
};

struct hand_columns {
  using layout = columns;
  static constexpr const char* name = "columns";
  vec3 *pos, *vel;
  float* mass;

  explicit hand_columns(view<particle, layout> v)
      : pos(v.column<&particle::pos>().data()),
        vel(v.column<&particle::vel>().data()),
        mass(&v[0].mass) {}

  template <class Body>
  BENCH_INLINE void at(std::size_t i, Body&& body) const {
    body(pos[i].x, pos[i].y, pos[i].z, vel[i].x, vel[i].y, vel[i].z, mass[i]);
  }

  template <class Body>
  void each(std::size_t count, Body body) const {
    loop(count, body, pos, vel, mass);
  }

  template <class Body>
  [[gnu::noinline]] static void loop(std::size_t count, Body body, vec3* __restrict pos,
                                     vec3* __restrict vel, float* __restrict mass) {
    for (std::size_t i = 0; i < count; ++i)
      body(pos[i].x, pos[i].y, pos[i].z, vel[i].x, vel[i].y, vel[i].z, mass[i]);
  }
};

struct hand_aosoa {
  static constexpr std::size_t k = 32;
  using layout = aosoa<k>;
  static constexpr const char* name = "aosoa:32";
  struct tile {
    float x[k], y[k], z[k], vx[k], vy[k], vz[k], mass[k];
  }* tiles;

  explicit hand_aosoa(view<particle, layout> v) : tiles(reinterpret_cast<tile*>(&v[0].pos.x)) {}

  template <class Body>
  BENCH_INLINE static void in_tile(tile& t, std::size_t l, Body&& body) {
    body(t.x[l], t.y[l], t.z[l], t.vx[l], t.vy[l], t.vz[l], t.mass[l]);
  }

  template <class Body>
  BENCH_INLINE void at(std::size_t i, Body&& body) const {
    in_tile(tiles[i / k], i % k, body);
  }

  template <class Body>
  [[gnu::noinline]] void each(std::size_t count, Body body) const {
    tile* const all = tiles;
    for (std::size_t t = 0; t < count / k; ++t) {
      for (std::size_t l = 0; l < k; ++l) in_tile(all[t], l, body);
    }
    for (std::size_t l = 0; l < count % k; ++l) in_tile(all[count / k], l, body);
  }
};

struct hand_groups {
  using layout = groups<group<&particle::pos, &particle::mass>>;
  static constexpr const char* name = "groups:pos,mass";
  struct source {
    float x, y, z, mass;
  }* sources;
  vec3* vel;

  explicit hand_groups(view<particle, layout> v)
      : sources(reinterpret_cast<source*>(&v[0].pos.x)), vel(v.column<&particle::vel>().data()) {}

  template <class Body>
  BENCH_INLINE void at(std::size_t i, Body&& body) const {
    body(sources[i].x, sources[i].y, sources[i].z, vel[i].x, vel[i].y, vel[i].z, sources[i].mass);
  }

  template <class Body>
  void each(std::size_t count, Body body) const {
    loop(count, body, sources, vel);
  }

  template <class Body>
  [[gnu::noinline]] static void loop(std::size_t count, Body body, source* __restrict s,
                                     vec3* __restrict vel) {
    for (std::size_t i = 0; i < count; ++i)
      body(s[i].x, s[i].y, s[i].z, vel[i].x, vel[i].y, vel[i].z, s[i].mass);
  }
};

template <class Visit>
void for_each_hand_layout(const Visit& visit) {
  visit(std::type_identity<hand_aos>());
  visit(std::type_identity<hand_soa>());
  visit(std::type_identity<hand_columns>());
  visit(std::type_identity<hand_aosoa>());
  visit(std::type_identity<hand_groups>());
}

// The kernels take a reference, or the seven floats.

struct write_all {
  float value;

  template <class Reference>
  BENCH_INLINE void operator()(Reference r) const {
    r.pos.x = value, r.pos.y = value + 1, r.pos.z = value + 2;
    r.vel.x = value + 3, r.vel.y = value + 4, r.vel.z = value + 5;
    r.mass = value + 6;
  }
  BENCH_INLINE void operator()(float& x, float& y, float& z, float& vx, float& vy, float& vz,
                               float& mass) const {
    x = value, y = value + 1, z = value + 2;
    vx = value + 3, vy = value + 4, vz = value + 5;
    mass = value + 6;
  }
};

struct update_three {
  float dt;

  template <class Reference>
  BENCH_INLINE void operator()(Reference r) const {
    r.pos.x += dt * r.vel.x, r.pos.y += dt * r.vel.y, r.pos.z += dt * r.vel.z;
  }
  BENCH_INLINE void operator()(float& x, float& y, float& z, float& vx, float& vy, float& vz,
                               float& /*mass*/) const {
    x += dt * vx, y += dt * vy, z += dt * vz;
  }
};

BENCH_INLINE void attract(vec3& pull, float dx, float dy, float dz, float mass) {
  const float square = dx * dx + dy * dy + dz * dz + 0.01F;
#ifdef __CUDA_ARCH__
  const float strength = mass * rsqrtf(square * square * square);
#else
  const float strength = mass / std::sqrt(square * square * square);
#endif
  pull.x += strength * dx, pull.y += strength * dy, pull.z += strength * dz;
}

template <class Layout>
struct n_body {
  view<const particle, Layout> all;

  template <class Reference>
  BENCH_INLINE void operator()(Reference r) const {
    vec3 pull{};
    for (std::size_t j = 0; j < all.size(); ++j) {
      attract(pull, all[j].pos.x - r.pos.x, all[j].pos.y - r.pos.y, all[j].pos.z - r.pos.z,
              all[j].mass);
    }
    r.vel.x += pull.x, r.vel.y += pull.y, r.vel.z += pull.z;
  }
};

template <class Hand>
struct n_body_by_hand {
  Hand all;
  std::size_t count;

  BENCH_INLINE void operator()(float& x, float& y, float& z, float& vx, float& vy, float& vz,
                               float& /*mass*/) const {
    vec3 pull{};
    for (std::size_t j = 0; j < count; ++j) {
      all.at(j, [&](float& ox, float& oy, float& oz, float&, float&, float&, float& mass) {
        attract(pull, ox - x, oy - y, oz - z, mass);
      });
    }
    vx += pull.x, vy += pull.y, vz += pull.z;
  }
};

inline std::vector<particle> spread_particles(std::size_t count) {
  std::vector<particle> all(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto n = static_cast<float>(i % 1009);
    all[i] = {{n, n / 3, static_cast<float>(i % 7)}, {1, -n, 2}, 1 + n / 100};
  }
  return all;
}

}  // namespace interlane::bench
