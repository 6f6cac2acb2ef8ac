// Compiled and not run. The lambda and the span need the flags that interlane::core brings.

#include <interlane/cuda.hpp>

namespace il = interlane;

struct point {
  float x, y;
};
INTERLANE_RECORD(point, x, y);

void mirror(il::device_view<point, il::soa> points) {
  il::for_each(points, [points] __device__(auto p) { p.y = points.column<&point::x>()[0]; });
}
