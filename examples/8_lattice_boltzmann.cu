// A lattice-Boltzmann fluid (D2Q9) on a periodic grid, on the CPU and the GPU. A shear wave must
// keep its mass, and fade as its viscosity says.

#include <cmath>
#include <cstdio>
#include <exception>
#include <interlane/kernels.hpp>
#include <numbers>
#include <vector>

namespace il = interlane;

/// `f[k]` is the fluid that moves by `k % 3 - 1` columns and `k / 3 - 1` rows in a step.
struct cell {
  double f[9];

  struct flow {
    double density, u, v;
  };

  __host__ __device__ flow moments() const {
    flow sum{};
    for (int k = 0; k < 9; ++k) {
      const int dx = k % 3 - 1, dy = k / 3 - 1;
      sum.density += f[k];
      sum.u += f[k] * dx;
      sum.v += f[k] * dy;
    }
    return {sum.density, sum.u / sum.density, sum.v / sum.density};
  }

  /// Goes this share of the way to the equilibrium of a flow.
  __host__ __device__ void relax(flow to, double share) {
    for (int k = 0; k < 9; ++k) {
      const int dx = k % 3 - 1, dy = k / 3 - 1;
      const double weight = (dx == 0 ? 4 : 1) * (dy == 0 ? 4 : 1) / 36.0;
      const double along = 3 * (dx * to.u + dy * to.v);
      const double shape = 1 + along + along * along / 2 - 1.5 * (to.u * to.u + to.v * to.v);
      f[k] += share * (weight * to.density * shape - f[k]);
    }
  }
};
INTERLANE_RECORD(cell, f);

using layout = il::soa;  // Or il::aos, il::aosoa<32>.

constexpr int rows = 64, columns = 96, steps = 200;
constexpr double relaxation = 1.25;
constexpr double viscosity = (1 / relaxation - 0.5) / 3;
constexpr double wave_number = 2 * std::numbers::pi / rows;

/// Each cell takes what its neighbours send it, and lets that collide.
struct stream_and_collide {
  il::grid<il::view<const cell, layout>, 2> from;
  il::grid<il::view<cell, layout>, 2> to;

  __host__ __device__ void operator()(std::size_t i) const {
    const std::size_t y = i / columns, x = i % columns;
    cell c;
    for (int k = 0; k < 9; ++k)
      c.f[k] = from((y + rows + 1 - k / 3) % rows, (x + columns + 1 - k % 3) % columns).f[k];
    c.relax(c.moments(), relaxation);
    to(y, x) = c;
  }
};

/// `where` is il::on_gpu, or nothing for the CPU.
template <class Cells>
std::vector<cell> simulate(std::vector<cell> cells, auto... where) {
  Cells now(cells.size()), next(cells.size());
  il::convert(cells, now);
  for (int i = 0; i < steps; ++i) {
    il::parallel_for(
        where..., 0, cells.size(),
        stream_and_collide{now.view().reshape(rows, columns), next.view().reshape(rows, columns)});
    now.swap(next);
  }
  il::convert(now, cells);
  return cells;
}

bool check(const char* name, const std::vector<cell>& cells, double start_speed) {
  double density = 0;
  for (const cell& c : cells) density += c.moments().density / (rows * columns);
  const double faded = cells[rows / 4 * columns].moments().u / start_speed;
  const double theory = std::exp(-viscosity * wave_number * wave_number * steps);
  std::printf("%s: the mean density is %.12f, and the wave is at %.4f of its speed (theory %.4f)\n",
              name, density, faded, theory);
  return std::abs(density - 1) < 1e-11 && std::abs(faded - theory) < 0.002;
}

int main() try {
  constexpr double speed = 0.02;
  std::vector<cell> start(rows * columns);
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x)
      start[y * columns + x].relax({1, speed * std::sin(wave_number * y), 0}, 1);
  }

  bool right = check("CPU", simulate<il::vector<cell, layout>>(start), speed);
  if (il::cuda_available()) {
    right &= check("GPU", simulate<il::device_vector<cell, layout>>(start, il::on_gpu), speed);
  } else {
    std::printf("GPU: skipped: %s\n", il::cuda_unavailable_reason().c_str());
  }
  return right ? 0 : 1;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
