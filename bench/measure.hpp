#pragma once

// What the benchmarks share.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "benchmark.hpp"
#include "suite.hpp"

namespace interlane::bench {

/// Empty for a contender that cannot do a conversion.
using action = std::function<void()>;

/// Returns the seconds that `repeats` calls of an action take.
using stopwatch = std::function<double(const action&, std::size_t repeats)>;

double wall_seconds(const action& work, std::size_t repeats);

/// The median time of one call of each action. They take turns, so that noise hits all alike.
std::vector<std::optional<double>> median_seconds(const std::vector<action>& actions,
                                                  const stopwatch& time);

/// The size of a buffer that holds any of the subjects in any of the layouts.
std::size_t buffer_bytes(const settings& asked);

/// A view of a buffer of that size.
inline dynamic_view view_of(const schema& record, const layout& rule, std::byte* buffer,
                            std::size_t count, device where = device::cpu) {
  return {record, rule, std::span(buffer, rule.size_bytes(record, count)), count, where};
}

void fill_randomly(std::byte* data, std::size_t bytes);

/// A leaf's place by the layout formula.
struct leaf_run {
  const std::byte* base;
  std::size_t width;
  std::ptrdiff_t tile_stride;
};

leaf_run run_of(const dynamic_view& view, std::size_t leaf);

/// Throws unless two host views hold the same bits.
void check_equal(const dynamic_view& a, const dynamic_view& b, const std::string& contender);

[[noreturn]] void report_wrong(const dynamic_view& a, const dynamic_view& b,
                               const std::string& contender);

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
