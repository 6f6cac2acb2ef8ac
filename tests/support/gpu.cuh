#pragma once

#include <gtest/gtest.h>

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
};

template <class Records>
std::vector<typename Records::value_type> downloaded(const Records& records) {
  std::vector<typename Records::value_type> copy(records.size());
  convert(records, copy);
  return copy;
}

}  // namespace interlane::test
