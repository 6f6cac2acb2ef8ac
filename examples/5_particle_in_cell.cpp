// mpirun -n 4 5_particle_in_cell gives the same particles in every layout, on any number of ranks.

#include "particle_in_cell.hpp"

template <class Layout>
using particles = il::vector<particle, Layout>;

int main() {
  return run_and_compare<particles<il::aos>, particles<il::soa>, particles<il::columns>,
                         particles<il::aosoa<8>>,
                         particles<il::groups<il::group<&particle::pos>>>>();
}
