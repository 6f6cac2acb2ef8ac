#!/usr/bin/env bash
# tests/mpi/run.sh RANKS PROGRAM [ARGUMENT...] starts ranks on this machine alone.
set -euo pipefail
# Open MPI must be allowed more ranks than cores, and to run as root in a container.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
# Shared memory and loopback only.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
exec "${MPIEXEC:-mpirun}" -n "$@"
