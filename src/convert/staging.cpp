#include "convert/staging.hpp"

#include <algorithm>
#include <cstring>

#include "convert/cpu/kernels.hpp"

namespace interlane::detail {

staging::staging(const routing& routes) : columns(routes.routes) {
  std::ranges::stable_sort(columns, {}, [](const route& path) { return path.change.swapped_size; });
  // The record only names the chunk. Its runs are the routes, one after another.
  geometry shape{.record = routes.to->record, .rule = std::nullopt};
  std::vector<route> inward;
  std::vector<route> outward;
  std::size_t offset = 0;
  for (const route& path : columns) {
    const leaf_place column{shape.groups.size(), 0};
    shape.groups.push_back({.tile_stride = static_cast<std::ptrdiff_t>(path.size)});
    shape.runs.push_back({offset, path.size, column});
    inward.push_back({path.from, column, path.size});
    outward.push_back({column, path.to, path.size});
    offset += path.size;
  }
  shape.finish();
  chunk = std::make_shared<const geometry>(std::move(shape));
  in = join_routes(routes.from, chunk, std::move(inward));
  out = join_routes(chunk, routes.to, std::move(outward));
}

void change_on_host(const value_change& change, const std::byte* from, std::byte* to,
                    std::size_t bytes) {
  if (!change.is_none()) return cpu::active_kernels().reverse(from, to, bytes, change.swapped_size);
  if (to != from) std::memcpy(to, from, bytes);
}

void change_on_host(const staging& steps, const records& chunk, std::size_t count) {
  for (std::size_t i = 0; i < steps.columns.size(); ++i) {
    std::byte* column = chunk.tile(i, 0);
    change_on_host(steps.columns[i].change, column, column, count * steps.columns[i].size);
  }
}

}  // namespace interlane::detail
