include(FetchContent)

# Takes the installed package, or else fetches a release. Further arguments switch off options of
# the fetched project. This is a macro so that the package's variables stay visible.
macro(interlane_require package minimum repository tag)
  find_package(${package} ${minimum} CONFIG QUIET)
  if(NOT ${package}_FOUND)
    message(STATUS "interlane: ${package} is not installed, fetching ${repository} ${tag}")
    interlane_fetch(${package} ${repository} ${tag} ${ARGN})
  endif()
endmacro()

function(interlane_fetch package repository tag)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(BUILD_SHARED_LIBS OFF)
  foreach(option IN LISTS ARGN)
    set(${option} OFF CACHE BOOL "")
  endforeach()
  FetchContent_Declare(${package}
    GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} SYSTEM)
  FetchContent_MakeAvailable(${package})
endfunction()

find_package(Threads REQUIRED)
interlane_require(hwy 1.0.3 google/highway 1.2.0
  HWY_ENABLE_CONTRIB HWY_ENABLE_EXAMPLES HWY_ENABLE_TESTS)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()
interlane_require(fmt 8.1 fmtlib/fmt 10.2.1 FMT_INSTALL)
interlane_require(nlohmann_json 3.10 nlohmann/json v3.11.3)

if(INTERLANE_BUILD_CLI)
  interlane_require(CLI11 2.1 CLIUtils/CLI11 v2.4.2)
endif()
if(INTERLANE_BUILD_TESTS)
  interlane_require(GTest 1.11 google/googletest v1.14.0 INSTALL_GTEST)
endif()
