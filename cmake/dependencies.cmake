include(FetchContent)

# Takes the installed package, or else fetches a release. Further arguments, NAME=VALUE, set options
# of the fetched project. This is a macro so that the package's variables stay visible.
macro(interlane_require package minimum repository tag)
  find_package(${package} ${minimum} CONFIG QUIET)
  if(NOT ${package}_FOUND)
    message(STATUS "interlane: ${package} is not installed, fetching ${repository} ${tag}")
    interlane_fetch(${package} ${repository} ${tag} ${ARGN})
  endif()
endmacro()

function(interlane_fetch package repository tag)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)  # CMake 4 refuses projects that ask for less.
  set(BUILD_SHARED_LIBS OFF)
  foreach(setting IN LISTS ARGN)
    string(REGEX MATCH "^([^=]+)=(.*)$" matched ${setting})
    set(${CMAKE_MATCH_1} ${CMAKE_MATCH_2} CACHE BOOL "" FORCE)
  endforeach()
  FetchContent_Declare(${package}
    GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON)
  FetchContent_MakeAvailable(${package})
endfunction()

# Keeps this project's warnings out of the headers of fetched targets. FetchContent's own SYSTEM
# would need CMake 3.25.
function(interlane_mark_system)
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
      set_property(TARGET ${target} APPEND PROPERTY INTERFACE_SYSTEM_INCLUDE_DIRECTORIES
        "$<BUILD_INTERFACE:${folders}>")
    endif()
  endforeach()
endfunction()

# Users of a static library link its dependencies too, so fetched ones are installed beside it.
set(install_fetched OFF)
if(INTERLANE_INSTALL AND NOT INTERLANE_SHARED)
  set(install_fetched ON)
endif()

find_package(Threads REQUIRED)
# A fetched Highway is always installed: 1.0.3, for one, fails with HWY_ENABLE_INSTALL off.
interlane_require(hwy 1.0.3 google/highway 1.2.0
  HWY_ENABLE_CONTRIB=OFF HWY_ENABLE_EXAMPLES=OFF HWY_ENABLE_TESTS=OFF)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()
interlane_require(fmt 8.1 fmtlib/fmt 10.2.1 FMT_INSTALL=${install_fetched})
interlane_require(nlohmann_json 3.10 nlohmann/json v3.11.3)

if(INTERLANE_BUILD_CLI)
  interlane_require(CLI11 2.1 CLIUtils/CLI11 v2.4.2 CLI11_INSTALL=OFF)
endif()
if(INTERLANE_BUILD_TESTS)
  interlane_require(GTest 1.11 google/googletest v1.14.0 INSTALL_GTEST=OFF)
endif()
interlane_mark_system(hwy fmt nlohmann_json CLI11)

# libclang is too large to fetch. Without it, only reading a record from a header is missing.
option(INTERLANE_LIBCLANG "Read records from C++ headers, if libclang is installed" ON)
set(INTERLANE_HAS_LIBCLANG OFF)
if(INTERLANE_LIBCLANG AND NOT CMAKE_CROSSCOMPILING)
  file(GLOB llvm_folders /usr/lib/llvm-*)
  list(SORT llvm_folders COMPARE NATURAL ORDER DESCENDING)
  find_path(INTERLANE_LIBCLANG_INCLUDE clang-c/Index.h PATHS ${llvm_folders} PATH_SUFFIXES include)
  if(INTERLANE_LIBCLANG_INCLUDE)
    find_library(INTERLANE_LIBCLANG_LIBRARY clang HINTS ${INTERLANE_LIBCLANG_INCLUDE}/../lib)
  endif()
  if(INTERLANE_LIBCLANG_LIBRARY)
    set(INTERLANE_HAS_LIBCLANG ON)
  endif()
endif()
if(NOT INTERLANE_HAS_LIBCLANG)
  message(STATUS "interlane: building without libclang, and so without --header")
endif()
