#pragma once

// header_test.cpp both compiles this file and reads it with libclang.

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "interlane/record/record.hpp"

namespace header_records {
struct axes {
  float x, y, z;
};
}  // namespace header_records
INTERLANE_SPLIT(header_records::axes);

namespace header_records {

/// As glm spells its vectors. It never has the macro.
struct spelled_twice {
  union {
    float x, r;
  };
  union {
    float y, g;
  };
};

/// A library's type, with the macro though it is in a system header.
using division = std::div_t;

template <class Real, int Count>
struct point {
  Real at[Count];
};
INTERLANE_TEMPLATE_RECORD((class Real, int Count), (point<Real, Count>), at);

struct variant {
  char kind;
  union {
    double real;
    std::int64_t bits;
  };
};
INTERLANE_UNCHECKED_RECORD(variant, kind, bits);

#pragma pack(push, 1)
struct packed {
  char tag;
  double value;
};
#pragma pack(pop)

struct pair {
  float first, second;
};

enum class colour : std::uint16_t { red };

struct alignas(64) mixture {
  bool alive;
  spelled_twice whole;
  std::array<point<double, 2>, 3> corners[2];
  variant chosen;
  division divided;
  packed tight;
  pair pairs[2];
  colour shade;
  std::byte flags;
  char8_t letter;
  wchar_t wide_letter;
  std::complex<float> phase;
  std::array<int, 0> nothing;
  long double precise;
  const pair* next;
  axes split;
  std::array<axes, 2> splits[4];
};

#ifndef WITHOUT_LINES
INTERLANE_RECORD(header_records::packed, tag, value);
INTERLANE_RECORD(header_records::pair, first, second);
INTERLANE_RECORD(header_records::mixture, alive, whole, corners, chosen, divided, tight, pairs,
                 shade, flags, letter, wide_letter, phase, nothing, precise, next, split, splits);
#endif

struct plain {
  float x, y, z;
};

/// Its `plain` could have the macro, but has none.
struct keeps_whole {
  plain position;
  spelled_twice whole;
  float mass;
};
INTERLANE_RECORD(keeps_whole, position, whole, mass);

}  // namespace header_records

namespace interlane {
INTERLANE_RECORD(std::div_t, quot, rem);
}  // namespace interlane
