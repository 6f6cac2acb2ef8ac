#include <cuda_runtime.h>

#include <vector>

#include "interlane/device/cuda.hpp"
#include "record/number_cases.hpp"

namespace interlane::test {
namespace {

template <class To, class From>
__global__ void convert_numbers(const From* inputs, converted_number<To>* results, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) results[i] = convert_and_check<To>(inputs[i]);
}

TEST(NumbersOnGpu, EveryConversionRoundsOnceAndClamps) {
  if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
  constexpr std::size_t half = 2 << 20;  // No type has more than 65,536 inputs.
  std::byte* memory = nullptr;
  ASSERT_EQ(cudaMallocHost(&memory, 2 * half), cudaSuccess);
  expect_every_conversion([&]<class To, class From>(To, const std::vector<From>& inputs) {
    const auto count = static_cast<unsigned>(inputs.size());
    auto* given = reinterpret_cast<From*>(memory);
    auto* results = reinterpret_cast<converted_number<To>*>(memory + half);
    std::copy(inputs.begin(), inputs.end(), given);
    convert_numbers<<<(count + 255) / 256, 256>>>(given, results, count);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    return std::vector(results, results + count);
  });
  cudaFreeHost(memory);
}

}  // namespace
}  // namespace interlane::test
