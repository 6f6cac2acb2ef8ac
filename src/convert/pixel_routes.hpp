#pragma once

// A route whose change has a pixel map (record/pixel_map.hpp), as routes between its pixels.

#include <cstddef>
#include <optional>
#include <vector>

#include "convert/routes.hpp"
#include "view/storage.hpp"

namespace interlane::detail {

class pixel_routes {
 public:
  /// Whether the pixels of all records can be one row of records: on each side the channels are
  /// planes, or the array lies alone in its group with each pixel's channels together.
  static bool can_span_records(const routing& outer, const route& path);

  pixel_routes(const routing& outer, const route& path, bool spans_records);

  const routing& routes() const { return routes_; }
  std::size_t pixels() const { return path_.change.pixels->pixels; }

  /// A record's pixels on one side. They borrow `bases`, which must have room for each group. A
  /// side without bases gives pixels without any.
  records source(const records& outer, std::vector<std::byte*>& bases) const;
  records target(const records& outer, std::vector<std::byte*>& bases) const;

 private:
  route path_;
  routing routes_;
};

/// The other routes, which must run first and leave the bytes of those with pixels alone.
routing without_pixels(const routing& routes);

}  // namespace interlane::detail
