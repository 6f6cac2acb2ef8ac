#pragma once

// A particle-in-cell loop for any container of particles. Each rank owns some rows of a square
// grid, and a crowded cell pushes its particles away from its centre.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <interlane/mpi.hpp>
#include <random>
#include <vector>

namespace il = interlane;

inline constexpr int side = 32;

struct particle {
  float pos[2], vel[2];
  std::uint32_t id;
  std::uint16_t cell, rank;

  bool operator==(const particle&) const = default;
};
INTERLANE_RECORD(particle, pos, vel, id, cell, rank);

struct push {
  const std::uint32_t* cell_starts;
  int ranks;

  // With fma spelled out, every processor rounds alike.
  template <class Particle>
  INTERLANE_HOST_DEVICE void operator()(Particle p) const {
    const auto crowd = static_cast<float>(cell_starts[p.cell + 1] - cell_starts[p.cell]);
    for (int axis = 0; axis < 2; ++axis) {
      const float from_centre = p.pos[axis] - floorf(p.pos[axis]) - 0.5F;
      p.vel[axis] = fmaf(from_centre, 0.01F * crowd, p.vel[axis]);
      p.pos[axis] = fmaf(p.vel[axis], 0.25F, p.pos[axis]);
    }
    const int row = static_cast<int>(p.pos[1]);
    p.cell = static_cast<std::uint16_t>(row * side + static_cast<int>(p.pos[0]));
    p.rank = static_cast<std::uint16_t>(row * ranks / side);
  }
};

struct has_escaped {
  template <class Particle>
  INTERLANE_HOST_DEVICE bool operator()(const Particle& p) const {
    return p.pos[0] < 0 || p.pos[0] >= side || p.pos[1] < 0 || p.pos[1] >= side;
  }
};

inline std::vector<particle> first_particles() {
  std::mt19937 random(1);
  const auto below = [&](float limit) {
    return static_cast<float>(random() >> 8) * 0x1p-24F * limit;
  };
  std::vector<particle> all(20'000);
  for (std::uint32_t id = 0; id < all.size(); ++id)
    all[id] = {{below(side), below(side)}, {below(2) - 1, below(2) - 1}, id, 0, 0};
  return all;
}

/// Returns the particles that are left to rank 0, by id.
template <class Particles>
std::vector<particle> simulate(MPI_Comm comm) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  const std::vector<particle> start = rank == 0 ? first_particles() : std::vector<particle>();
  Particles particles(start.size());
  il::convert(start, particles);
  const auto field = [&](const char* name) { return il::as_dynamic(particles).select({name}); };
  il::dynamic_vector starts("start:u32", "aos", side * side + 1, particles.view().device());
  const auto* cell_starts = reinterpret_cast<const std::uint32_t*>(starts.data());

  for (int step = 0; step < 20; ++step) {
    il::for_each(particles, push{cell_starts, ranks});
    il::erase_if(particles, has_escaped());
    il::mpi::migrate(particles, field("rank"), comm);
    il::bin_by_key(field("cell"), particles, starts);
  }

  il::mpi::migrate(particles, std::vector<int>(particles.size(), 0), comm);
  il::sort_by_key(field("id"), particles);
  std::vector<particle> left(particles.size());
  il::convert(particles, left);
  for (particle& p : left) p.rank = 0;
  return left;
}

/// Compares all ranks together, in each of these containers, with one rank by itself on the CPU.
template <class... Containers>
int run_and_compare() try {
  // The library has threads of its own, which make no MPI calls.
  int granted = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const std::vector<particle> alone =
      rank == 0 ? simulate<il::vector<particle, il::aos>>(MPI_COMM_SELF) : std::vector<particle>();
  int faults = 0;
  const auto compare = [&](const il::layout& layout, const std::vector<particle>& left) {
    faults += left == alone ? 0 : 1;
    if (rank != 0) return;
    std::printf("%-9s on %d ranks: %zu particles are left, %s one rank's\n", layout.text().c_str(),
                ranks, left.size(), left == alone ? "the same as" : "UNLIKE");
  };
  (compare(il::layout_of<particle, typename Containers::layout_type>(),
           simulate<Containers>(MPI_COMM_WORLD)),
   ...);
  MPI_Finalize();
  return faults;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
