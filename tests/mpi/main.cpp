// Every rank runs every test. A test must not leave early on one rank, so none uses ASSERT.

#include <gtest/gtest.h>
#include <mpi.h>

int main(int argc, char** argv) {
  int granted = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &granted);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
