#pragma once

// Turns rows, one in the registers of each lane, into the order in which a warp stores them:
//
//   lane r holds words 0 to Words - 1 of row r   <->   register j of lane l holds word 32 j + l
//
// A shuffle gives each lane one register of another, so every step must send each word to a
// different lane. With g = gcd(Words, 32), rows that are 32 / g apart would collide; in step s, row
// r therefore sends word s + r / (32 / g). What lane l needs for register j then arrives in step
//
//   l + 32 j - j / (Words / g)
//
// which is a rotation by l, and a permutation that costs nothing.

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
  /// Of `odd_words`, modulo `period`: any odd number to the 8th power is 1 modulo 32.
  static constexpr unsigned inverse =
      odd_words * odd_words * odd_words * odd_words * odd_words * odd_words * odd_words;

  /// By `turns`, which is below `Limit`, a bit at a time: an index into registers must be constant.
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
