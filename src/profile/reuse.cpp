#include "profile/reuse.hpp"

#include <algorithm>

#include "advise/warp.hpp"
#include "profile/records.hpp"

namespace interlane::detail {

void add_claim(cache_claim& claim, const access_stream& stream, const geometry& shape,
               double bytes) {
  std::set<byte_span> spans = stream.read;
  spans.insert(stream.written.begin(), stream.written.end());
  cache_claim stripes;
  double total = 0;
  for (const std::size_t leaf : leaves_under(shape.record, spans)) {
    const placed_leaf place(shape, leaf);
    const auto tile = static_cast<std::size_t>(place.tile_stride);
    const std::size_t end = place.offset + place.size * place.width;
    for (std::size_t line = place.offset / gpu_line_bytes; line * gpu_line_bytes < end; ++line) {
      const auto size = static_cast<double>(std::min(gpu_line_bytes, tile - line * gpu_line_bytes));
      if (stripes.try_emplace({place.group, line}, size).second) total += size;
    }
  }
  for (const auto& [stripe, size] : stripes)
    claim[stripe] = std::max(claim[stripe], size * (bytes / total));
}

std::map<std::size_t, std::vector<reuse>> reuses_of(const call_claims& own,
                                                    std::span<const call_claims> earlier) {
  struct stripe_state {
    double own = 0;
    double passed = 0;  ///< The most that one of the calls so far has claimed.
    // A line in the middle of a sweep has seen half of the call that used it, and half of this one.
    double distance() const { return (std::max(own, passed) + passed) / 2; }
  };
  struct array_state {
    double own = 0;
    std::map<cache_claim::key_type, stripe_state> stripes = {};
  };
  std::map<std::size_t, array_state> arrays;
  double distance = 0;
  for (const auto& [array, claim] : own) {
    array_state& state = arrays[array];
    for (const auto& [stripe, bytes] : *claim) state.own += state.stripes[stripe].own = bytes;
    distance += state.own / 2;
  }
  std::map<std::size_t, std::vector<reuse>> reuses;
  for (std::size_t step = 0; step <= earlier.size(); ++step) {
    std::vector<std::pair<std::size_t, double>> shares;
    for (const auto& [array, claim] : step < earlier.size() ? earlier[step] : own) {
      array_state& state = arrays[array];
      double met = 0;
      for (const auto& [stripe, bytes] : *claim) {
        stripe_state& now = state.stripes[stripe];
        const stripe_state before = now;
        now.passed = std::max(now.passed, bytes);
        distance += now.distance() - before.distance();
        met += std::min(now.own, now.passed) - std::min(now.own, before.passed);
      }
      if (met > 0) shares.emplace_back(array, met / state.own);
    }
    for (const auto& [array, share] : shares) reuses[array].push_back({share, distance});
  }
  return reuses;
}

std::vector<std::size_t> kernels_between(std::span<const traced_kernel> kernels, std::size_t own) {
  const traced_kernel& kernel = kernels[own];
  const auto runs = [](const traced_kernel& each) { return each.calls - each.repeats; };
  std::vector<std::size_t> between;
  for (std::size_t i = 0; i < kernels.size() && runs(kernel) > 1; ++i) {
    const traced_kernel& other = kernels[i];
    const double overlap = static_cast<double>(std::min(other.last_ns, kernel.last_ns)) -
                           static_cast<double>(std::max(other.first_ns, kernel.first_ns));
    if (i != own && !other.launches.empty() && 2 * runs(other) >= runs(kernel) &&
        2 * overlap > static_cast<double>(kernel.last_ns - kernel.first_ns))
      between.push_back(i);
  }
  // For those that start later, the difference wraps around.
  std::ranges::sort(between, {},
                    [&](std::size_t i) { return kernel.first_ns - kernels[i].first_ns; });
  return between;
}

}  // namespace interlane::detail
