#pragma once

// Everything in interlane.hpp, and the exchange of records between ranks. Link interlane::mpi.

#include "interlane/interlane.hpp"
#include "interlane/mpi/halo.hpp"
#include "interlane/mpi/migrate.hpp"
