// Makes a coloured point cloud as plain structs, turns it into columns, and saves it.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <interlane/interlane.hpp>
#include <iostream>
#include <numbers>
#include <vector>

namespace il = interlane;

struct point {
  float x, y, z;
  std::uint8_t red, green, blue;
};

/// Points spread evenly over a sphere, coloured by their place.
std::vector<point> sphere(std::size_t count) {
  const auto shade = [](double value) { return static_cast<std::uint8_t>(127.5 * (value + 1)); };
  std::vector<point> points(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double z = 1 - (2.0 * static_cast<double>(i) + 1) / static_cast<double>(count);
    const double angle = 2 * std::numbers::pi * std::numbers::phi * static_cast<double>(i);
    const double x = std::sqrt(1 - z * z) * std::cos(angle);
    const double y = std::sqrt(1 - z * z) * std::sin(angle);
    points[i] = {static_cast<float>(x),
                 static_cast<float>(y),
                 static_cast<float>(z),
                 shade(x),
                 shade(y),
                 shade(z)};
  }
  return points;
}

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: point_cloud OUT.ply\n";
    return 2;
  }
  const std::vector<point> points = sphere(4'000'001);
  const il::schema record = "x:f32 y:f32 z:f32 red:u8 green:u8 blue:u8";
  const il::dynamic_view structs(record, "aos", points.data(), points.size());

  il::dynamic_vector columns(record, "soa", points.size());
  il::convert(structs, columns);
  il::save(argv[1], columns);
  return 0;
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
