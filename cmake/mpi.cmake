# Sets INTERLANE_HAS_MPI, and says how tests start their ranks.

set(INTERLANE_HAS_MPI OFF)
if(INTERLANE_MPI AND NOT CMAKE_CROSSCOMPILING)
  option(MPI_CXX_SKIP_MPICXX "Leave out the C++ bindings that MPI 3 removed" ON)
  find_package(MPI 3.0 QUIET COMPONENTS CXX)
  set(INTERLANE_HAS_MPI ${MPI_CXX_FOUND})
endif()
if(NOT INTERLANE_HAS_MPI)
  if(INTERLANE_MPI AND NOT INTERLANE_MPI STREQUAL "AUTO")
    message(FATAL_ERROR "INTERLANE_MPI needs MPI 3 or later, such as Debian's libopenmpi-dev")
  endif()
  message(STATUS "interlane: building without MPI, and so without interlane::mpi")
endif()

# A test of `target` on this machine alone, which reports itself skipped without MPI.
function(interlane_add_mpi_test name ranks target)
  if(NOT INTERLANE_HAS_MPI OR NOT MPIEXEC_EXECUTABLE)
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: this build has no MPI")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "^skipped")
    return()
  endif()
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/mpi/run.sh ${ranks}
    $<TARGET_FILE:${target}> ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT MPIEXEC=${MPIEXEC_EXECUTABLE} TIMEOUT 120)
endfunction()
