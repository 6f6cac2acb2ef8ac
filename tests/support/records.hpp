#pragma once

// Records of every kind, and the layouts to try them in.

#include <gtest/gtest.h>

#include <array>
#include <cstdint>

#include "interlane/core.hpp"

namespace interlane::test {

template <class T>
struct vec3 {
  T x, y, z;

  INTERLANE_HOST_DEVICE vec3& operator+=(const vec3& other) { return *this = *this + other; }
  INTERLANE_HOST_DEVICE vec3 operator+(const vec3& other) const {
    return {x + other.x, y + other.y, z + other.z};
  }
  INTERLANE_HOST_DEVICE vec3 operator-() const { return {-x, -y, -z}; }
  bool operator==(const vec3&) const = default;
};
INTERLANE_TEMPLATE_RECORD((class T), vec3<T>, x, y, z);

template <class T>
INTERLANE_HOST_DEVICE vec3<T> operator*(T factor, const vec3<T>& v) {
  return {factor * v.x, factor * v.y, factor * v.z};
}

enum class species : std::uint8_t { dust, gas = 7 };

struct particle {
  vec3<float> pos, vel;
  float mass = 1;
  species kind;

  bool operator==(const particle&) const = default;
};
INTERLANE_RECORD(particle, pos, vel, mass, kind);

inline particle numbered_particle(std::size_t i) {
  const auto n = static_cast<float>(i);
  return {{n, n + 1, n + 2}, {-n, 2 * n, 3}, n / 2, i % 2 == 0 ? species::dust : species::gas};
}

struct pair_record {
  int id;
  int twice;

  INTERLANE_HOST_DEVICE bool operator==(const pair_record& other) const {
    return id == other.id && twice == other.twice;
  }
  INTERLANE_HOST_DEVICE bool operator<(const pair_record& other) const { return id < other.id; }
};
INTERLANE_RECORD(pair_record, id, twice);

struct __attribute__((packed)) packed_by_attribute {
  float x, y, z;
  std::uint8_t rgb[3];
};
INTERLANE_RECORD(packed_by_attribute, x, y, z, rgb);

#pragma pack(push, 1)
struct packed_by_pragma {
  float x, y, z;
  std::uint8_t rgb[3];
};
#pragma pack(pop)
INTERLANE_RECORD(packed_by_pragma, x, y, z, rgb);

struct uneven {
  std::uint8_t first;
  double middle;
  std::uint16_t last;
};
INTERLANE_RECORD(uneven, first, middle, last);

/// Arrays both shorter and longer than soa's limit for free pointers, some of records with padding.
struct arrays {
  bool flag;
  uneven few[2];
  float m[3][3];
  std::array<std::int16_t, 3> small;
  std::array<uneven, 4> many;
  std::uint8_t bytes[2][11];
};
INTERLANE_RECORD(arrays, flag, few, m, small, many, bytes);

/// A layout for records whose first two members are these.
template <auto First, auto Second>
using layouts_for = testing::Types<aos, soa, columns, aosoa<8>, aosoa<3>, groups<group<Second>>,
                                   tiled_groups<4, group<Second, First>>>;

}  // namespace interlane::test
