#pragma once

// What the benchmarks share.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "benchmark.hpp"
#include "check.hpp"
#include "interlane/advise/timing.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "suite.hpp"

namespace interlane::bench {

inline constexpr std::size_t page_bytes = 4096;

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

/// The items that each of several threads takes, as a multiple of `unit`.
constexpr std::size_t share_of(std::size_t items, unsigned threads, std::size_t unit) {
  return round_up(items, threads * unit) / threads;
}

/// Empty for a contender that cannot do a conversion.
using action = std::function<void()>;

/// The median time of one call of each action. They take turns, so that noise hits all alike.
std::vector<std::optional<double>> median_seconds(const std::vector<action>& actions,
                                                  const stopwatch& clock = wall_stopwatch);

/// memcpy, memcpy in pieces that fit the cache, and a copy with streaming stores. Which is the
/// fastest depends on the machine and the size.
std::vector<action> host_copies(std::byte* to, const std::byte* from, std::size_t bytes,
                                unsigned threads = 1);

/// As median_seconds(), with the time of the fastest of the copies before those of the actions.
std::vector<std::optional<double>> beside_fastest(std::vector<action> copies,
                                                  const std::vector<action>& actions,
                                                  const stopwatch& clock = wall_stopwatch);

/// The size of a buffer that holds any of the subjects in any of the layouts.
std::size_t buffer_bytes(const settings& asked);

/// Zeroed memory. On the host it starts a page.
dynamic_vector make_buffer(std::size_t bytes, device where = device::cpu);

/// A view of a buffer of that size.
inline dynamic_view view_of(const schema& record, const layout& rule, std::byte* buffer,
                            std::size_t count, device where = device::cpu) {
  return {record, rule, std::span(buffer, rule.size_bytes(record, count)), count, where};
}

void fill_randomly(std::byte* data, std::size_t bytes);

/// Calls `make(record, from, to)` with the suite's constants for these views, if it has them.
template <class Make>
action if_in_suite(const dynamic_view& from, const dynamic_view& to, const Make& make) {
  action found;
  for_each_suite_record([&](const char*, const char* text, auto record) {
    if (from.schema().text() != text) return;
    for_each_suite_conversion([&](const char* source, const char* target, auto a, auto b) {
      if (from.layout()->text() == source && to.layout()->text() == target)
        found = make(record, a, b);
    });
  });
  return found;
}

std::string processor_name();
std::string gpu_name();

}  // namespace interlane::bench
