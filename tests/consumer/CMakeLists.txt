# A project outside interlane's build. ./dev test builds it against an installed copy.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(interlane 0.1 REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE interlane::interlane)
