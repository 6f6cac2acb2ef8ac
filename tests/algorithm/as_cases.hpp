#pragma once

// Records for the tests of il::as on both processors, and what a step must make of them.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "interlane/core.hpp"

namespace interlane::test {

/// As a vector type of another library, it has no macro.
struct plain_axes {
  float x, y, z;
};

enum class matter : int { solid, liquid };

struct wide_heat {
  float now;
  int steps;
};
INTERLANE_RECORD(wide_heat, now, steps);

struct wide_grain {
  plain_axes pos;
  float time;
  float serial;
  wide_heat heat;
  matter kind;
};
INTERLANE_RECORD(wide_grain, pos, time, serial, heat, kind);

struct stored_heat {
  std::int8_t steps;
  std::uint8_t extra;
  bf16 now;
};
INTERLANE_RECORD(stored_heat, steps, extra, now);

/// It has no padding, so memcmp compares it.
struct stored_grain {
  double time;
  std::int64_t serial;
  stored_heat heat;
  std::uint32_t visits;
  f16 pos[3];
  std::uint16_t kind;

  friend bool operator==(const stored_grain& a, const stored_grain& b) {
    return std::memcmp(&a, &b, sizeof a) == 0;  // NOLINT(bugprone-suspicious-memory-comparison)
  }
};
INTERLANE_RECORD(stored_grain, time, serial, heat, visits, pos, kind);

/// A float holds neither its time nor its serial, and `pos[2]` is a signalling NaN with a payload.
inline std::vector<stored_grain> numbered_grains(std::size_t count) {
  std::vector<stored_grain> all(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto n = static_cast<int>(i % 64);
    all[i] = {n + 0x1p-40,
              INT64_MAX - n,
              {static_cast<std::int8_t>(n), 7, n},
              static_cast<std::uint32_t>(i),
              {n, 2048, f16::from_bits(0xFC55)},
              0};
  }
  return all;
}

struct grain_step {
  INTERLANE_HOST_DEVICE void operator()(std::size_t i, wide_grain& g) const {
    g.pos.x += 0.5F;
    // An f16 would lose each of these, and with every fourth record loses their sum.
    g.pos.y += 0.75F;
    if (i % 4 != 0) g.pos.y += 0.75F;
    if (i % 3 == 0) g.time += 2;
    g.heat.now *= 2;
    g.heat.steps -= 100;
    g.kind = matter::liquid;
  }
};

inline std::vector<stored_grain> stepped_grains(std::size_t count) {
  std::vector<stored_grain> all = numbered_grains(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto n = static_cast<int>(i % 64);
    all[i].pos[0] = n + 0.5;
    if (i % 4 != 0) all[i].pos[1] = 2050;
    if (i % 3 == 0) all[i].time = n + 2;
    all[i].heat = {static_cast<std::int8_t>(n - 100), 7, 2 * n};
    all[i].kind = 1;
  }
  return all;
}

struct grain_maker {
  INTERLANE_HOST_DEVICE wide_grain operator()(std::size_t i) const {
    const auto n = static_cast<float>(i % 64);
    return {{n, 2049, 1e6F}, n, n + 0.5F, {257, -3}, matter::liquid};
  }
};

/// The fields that wide_grain lacks are those of numbered_grains().
inline std::vector<stored_grain> made_grains(std::size_t count) {
  std::vector<stored_grain> all(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto n = static_cast<int>(i % 64);
    all[i] = {static_cast<double>(n),
              n + n % 2,
              {-3, 7, 256},
              static_cast<std::uint32_t>(i),
              {n, 2048, f16::from_bits(0x7C00)},
              1};
  }
  return all;
}

}  // namespace interlane::test
