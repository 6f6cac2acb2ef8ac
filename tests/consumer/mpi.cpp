// It is only linked: the tests of tests/mpi run the same library.

#include <interlane/mpi.hpp>

void send_records(interlane::dynamic_vector& records) {
  interlane::mpi::migrate(records, records.view().select({"rank"}), MPI_COMM_WORLD);
}

int main() { return 0; }
