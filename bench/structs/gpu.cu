// Times the algorithms on structs for the record that BENCH_RECORD names. Each record is a program
// of its own, since their kernels take minutes to compile.

#include <cstdio>
#include <exception>

#include "gpu_cases.cuh"

#ifndef BENCH_RECORD
#define BENCH_RECORD abc
#endif
#define BENCH_TEXT(name) #name
#define BENCH_NAME(name) BENCH_TEXT(name)

int main() {
  namespace structs = interlane::bench::structs;
  try {
    std::puts("record\tlayout\tcount\tfunction\tus\tover by hand\tof a copy\tby hand, of a copy");
    structs::run_record<structs::BENCH_RECORD>(BENCH_NAME(BENCH_RECORD));
    return 0;
  } catch (const std::exception& fault) {
    std::fprintf(stderr, "%s\n", fault.what());
    return 1;
  }
}
