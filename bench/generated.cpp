// Records that nobody has tuned for.

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <random>

#include "benchmark.hpp"

namespace interlane::bench {
namespace {

constexpr int generated_count = 12;
constexpr double least_bytes = 5;
constexpr double most_bytes = 1024;

struct number_type {
  const char* name;
  std::size_t size;
};

constexpr std::array<number_type, 10> number_types = {{{"u8", 1},
                                                       {"bool", 1},
                                                       {"u16", 2},
                                                       {"f16", 2},
                                                       {"i32", 4},
                                                       {"f32", 4},
                                                       {"f32", 4},
                                                       {"f32", 4},
                                                       {"u64", 8},
                                                       {"f64", 8}}};

/// Its values take `bytes`. The engine's own numbers are the same everywhere, unlike those of a
/// distribution.
std::string record_text(std::mt19937& random, std::size_t bytes) {
  std::string text = random() % 2 == 0 ? "packed" : "";
  for (std::size_t left = bytes, number = 0; left > 0;) {
    const auto& [name, size] = number_types[random() % number_types.size()];
    if (size > left) continue;
    const std::size_t longest = std::min(left / size, std::max<std::size_t>(4, bytes / 16));
    const std::size_t length = random() % 3 == 0 ? 1 + random() % longest : 1;
    text += fmt::format("{}f{}:{}", text.empty() ? "" : " ", number++, name);
    if (length > 1) text += fmt::format("[{}]", length);
    left -= length * size;
  }
  return text;
}

}  // namespace

std::vector<subject> generated_subjects(std::uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<subject> all;
  for (int i = 0; i < generated_count; ++i) {
    // One size from each of some equal steps of the logarithm.
    const double step = (i + static_cast<double>(random() % 1000) / 1000) / generated_count;
    const double bytes = least_bytes * std::pow(most_bytes / least_bytes, step);
    const std::string text = record_text(random, static_cast<std::size_t>(bytes));
    all.push_back({text, text});
  }
  return all;
}

}  // namespace interlane::bench
