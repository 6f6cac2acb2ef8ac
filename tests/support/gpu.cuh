#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <thread>
#include <vector>

#include "interlane/cuda.hpp"

namespace interlane::test {

class needs_gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
  }
  void TearDown() override {
    if (cuda_available()) EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  }

  static void keep_busy(cudaStream_t busy) {
    const auto sleep = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
    ASSERT_EQ(cudaLaunchHostFunc(busy, sleep, nullptr), cudaSuccess);
  }
};

template <class Records>
std::vector<typename Records::value_type> downloaded(const Records& records) {
  std::vector<typename Records::value_type> copy(records.size());
  convert(records, copy);
  return copy;
}

}  // namespace interlane::test
