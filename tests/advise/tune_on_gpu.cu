// tune on the GPU. It has no test framework, which nvcc is slow to compile.

#include <cstdio>

#include "interlane/cuda.hpp"

namespace il = interlane;

struct segment {
  double from[3], to[3];
};
INTERLANE_RECORD(segment, from, to);

namespace {

/// Counts the records that hold what it expects.
struct count_marked {
  unsigned* marked;

  template <class Record>
  __host__ __device__ void operator()([[maybe_unused]] Record r) const {
#ifdef __CUDA_ARCH__
    if (r.to[2] == 5) atomicAdd(marked, 1);
    r.to[2] = 0;
#endif
  }
};

bool tunes_a_lambda() {
  const auto shift = [] __device__(auto s) {
    for (int k = 0; k < 3; ++k) s.to[k] = s.from[k] + 1;
  };
#ifdef __NVCC__
  const il::tuning ranking = il::tune<segment>(4'000'000, shift);
#else
  const il::tuning ranking = il::tune_on_gpu<segment>(4'000'000, shift);
#endif
  std::printf("%s", ranking.text().c_str());
  const auto shift_struct = [] __device__(segment & s) { s.to[0] = s.from[0] + 1; };
  const il::tuning of_structs = il::tune_on_gpu<segment, il::aos>(4'000'000, shift_struct);
  return of_structs.layouts.size() == 1 && ranking.layouts.size() == 4 &&
         ranking.best().measured.median_us > 0;
}

struct count_marked_structs {
  unsigned* marked;

  __device__ void operator()(segment& s) const { count_marked{marked}.operator()<segment&>(s); }
};

template <class Function>
bool tunes_a_functor_on_given_records() {
  constexpr unsigned count = 1001;
  constexpr unsigned samples = 3 + 2;
  unsigned* marked = nullptr;
  cudaStream_t stream = nullptr;
  cudaMalloc(&marked, sizeof(unsigned));
  cudaMemset(marked, 0, sizeof(unsigned));
  cudaStreamCreate(&stream);
  const il::device_vector<segment, il::aos> given(count, segment{{}, {0, 0, 5}});
  il::tune_on_gpu<segment, il::soa>(given, Function{marked}, {.stream = stream, .rounds = 3});
  unsigned total = 0;
  cudaMemcpy(&total, marked, sizeof total, cudaMemcpyDeviceToHost);
  cudaStreamDestroy(stream);
  cudaFree(marked);
  return total == count * samples;
}

}  // namespace

int main() {
  if (!il::cuda_available()) {
    std::puts("skipped: there is no GPU");
    return 77;
  }
  try {
    if (!tunes_a_lambda()) throw il::error("the ranking of a __device__ lambda is wrong");
    if (!tunes_a_functor_on_given_records<count_marked>() ||
        !tunes_a_functor_on_given_records<count_marked_structs>())
      throw il::error("a sample missed the given records");
    return 0;
  } catch (const std::exception& fault) {
    std::fprintf(stderr, "%s\n", fault.what());
    return 1;
  }
}
