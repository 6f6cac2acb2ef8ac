# CMake 3.25.0 and 3.25.1, of which Debian 12 has the second, do not know that nvcc has C++20, and
# silently compile as C++17. The cache carries the option to the user's own folders too.
if(CMAKE_VERSION VERSION_LESS 3.25.2)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
endif()
