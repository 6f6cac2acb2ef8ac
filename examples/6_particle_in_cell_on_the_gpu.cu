// The loop of the fifth example with its particles on the GPU, which gives the same ones again.

#include <interlane/cuda.hpp>

#include "particle_in_cell.hpp"

template <class Layout>
using particles = il::device_vector<particle, Layout>;

int main() {
  return run_and_compare<particles<il::aos>, particles<il::soa>, particles<il::aosoa<>>>();
}
