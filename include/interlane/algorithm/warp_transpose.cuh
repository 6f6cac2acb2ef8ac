#pragma once

// Transposes between rows, one in the registers of each lane, and the order in which a warp
// accesses them in memory. It takes one shuffle for each word of a row, and no shared memory:
//
//   lane r holds words 0 to Words - 1 of row r   <->   register j of lane l holds word 32 j + l
//
// In one shuffle each lane sends one register and receives one, so the 32 words of a step must be
// bound for 32 different lanes. With g = gcd(Words, 32), the same word of rows that are 32 / g
// apart is bound for the same lane. In step s, row r therefore sends word s + r / (32 / g), modulo
// Words. What lane l needs for register j then arrives, again modulo Words, in step
//
//   l + 32 j - j / (Words / g)
//
// so the lane finishes by rotating its registers by l, and permuting them in an order that is known
// at compile time and so costs nothing.

#include <cstdint>
#include <numeric>

#include "interlane/algorithm/warp_sums.cuh"
#include "interlane/device/cuda.hpp"

namespace interlane::detail {

template <unsigned Words>
class warp_transpose {
 public:
  using row = std::uint32_t[Words];

  __device__ __forceinline__ static void to_memory_order(row& words, unsigned lane) {
    rotate<true, shared_lanes>(words, lane / period);
#pragma unroll
    for (unsigned step = 0; step < Words; ++step) {
      const unsigned turn = (lane - step) % shared_lanes;
      const unsigned word = step + turn < Words ? step + turn : step + turn - Words;
      words[step] = __shfl_sync(whole_warp, words[step],
                                turn * period + (lane - word) / shared_lanes * inverse % period);
    }
    rotate<true, most_turns>(words, lane % Words);
    permute<true>(words);
  }

  __device__ __forceinline__ static void to_rows(row& words, unsigned lane) {
    permute<false>(words);
    rotate<false, most_turns>(words, lane % Words);
#pragma unroll
    for (unsigned step = 0; step < Words; ++step) {
      const unsigned word =
          step + lane / period < Words ? step + lane / period : step + lane / period - Words;
      words[step] = __shfl_sync(whole_warp, words[step], (lane * Words + word) % warp_lanes);
    }
    rotate<false, shared_lanes>(words, lane / period);
  }

 private:
  static constexpr unsigned shared_lanes = std::gcd(Words, warp_lanes);
  static constexpr unsigned period = warp_lanes / shared_lanes;
  static constexpr unsigned odd_words = Words / shared_lanes;
  static constexpr unsigned most_turns = Words < warp_lanes ? Words : warp_lanes;
  /// The inverse of `odd_words` modulo `period`. It is the 7th power, since any odd number to the
  /// 8th is 1 modulo 32.
  static constexpr unsigned inverse =
      odd_words * odd_words * odd_words * odd_words * odd_words * odd_words * odd_words;

  /// Rotates the words by `turns`, which is below `Limit`. Registers cannot be indexed at run time,
  /// so each bit of `turns` selects a rotation by a constant.
  template <bool Left, unsigned Limit>
  __device__ __forceinline__ static void rotate(row& words, unsigned turns) {
#pragma unroll
    for (unsigned bit = 1; bit < Limit; bit *= 2) {
      row turned;
#pragma unroll
      for (unsigned i = 0; i < Words; ++i)
        turned[i] = words[(i + (Left ? bit : Words - bit)) % Words];
#pragma unroll
      for (unsigned i = 0; i < Words; ++i) words[i] = (turns & bit) != 0 ? turned[i] : words[i];
    }
  }

  template <bool FromSteps>
  __device__ __forceinline__ static void permute(row& words) {
    row moved;
#pragma unroll
    for (unsigned j = 0; j < Words; ++j) {
      const unsigned step = (warp_lanes * j - j / odd_words) % Words;
      moved[FromSteps ? j : step] = words[FromSteps ? step : j];
    }
#pragma unroll
    for (unsigned j = 0; j < Words; ++j) words[j] = moved[j];
  }
};

}  // namespace interlane::detail
