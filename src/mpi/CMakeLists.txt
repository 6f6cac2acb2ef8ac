# A library of its own, so that the rest never needs MPI.
interlane_add_library(interlane_mpi)
add_library(interlane::mpi ALIAS interlane_mpi)
target_sources(interlane_mpi PRIVATE departure.cpp exchange.cpp halo.cpp migrate.cpp staging.cpp team.cpp)
target_link_libraries(interlane_mpi PUBLIC interlane MPI::MPI_CXX PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
set_target_properties(interlane_mpi PROPERTIES EXPORT_NAME mpi INSTALL_RPATH $ORIGIN)
