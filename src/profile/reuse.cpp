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
      if (stripes.try_emplace({stream.array, place.group, line}, size).second) total += size;
    }
  }
  for (auto& [stripe, size] : stripes) size *= bytes / total;
  add_claim(claim, stripes);
}

void add_claim(cache_claim& claim, const cache_claim& other) {
  for (const auto& [stripe, bytes] : other) claim[stripe] = std::max(claim[stripe], bytes);
}

std::map<std::size_t, std::vector<reuse>> reuses_of(const cache_claim& own,
                                                    std::span<const cache_claim> earlier) {
  std::map<std::size_t, double> totals;
  for (const auto& [stripe, bytes] : own) totals[std::get<0>(stripe)] += bytes;
  std::map<std::size_t, std::vector<reuse>> reuses;
  cache_claim passed;
  cache_claim found;
  for (std::size_t step = 0; step <= earlier.size(); ++step) {
    const cache_claim& call = step < earlier.size() ? earlier[step] : own;
    add_claim(passed, call);
    // A line in the middle of a sweep has seen half of the call that used it, and half of this one.
    cache_claim both = passed;
    add_claim(both, own);
    double distance = 0;
    for (const auto& [stripe, bytes] : both) {
      const auto before = passed.find(stripe);
      distance += before == passed.end() ? bytes / 2 : (bytes + before->second) / 2;
    }
    std::map<std::size_t, double> met;
    for (const auto& [stripe, bytes] : own) {
      const auto used = call.find(stripe);
      if (used == call.end() || std::min(bytes, used->second) <= found[stripe]) continue;
      met[std::get<0>(stripe)] += std::min(bytes, used->second) - found[stripe];
      found[stripe] = std::min(bytes, used->second);
    }
    for (const auto& [array, bytes] : met)
      reuses[array].push_back({bytes / totals[array], distance});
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
