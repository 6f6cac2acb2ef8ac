#pragma once

// The book is the GPU memory in which patch.cu logs one launch. It has the range of addresses of
// each instruction and the time that leads up to it, and for a few warps how often they ran it, and
// the addresses of the first times.

#include <cstdint>

namespace interlane::detail {

inline constexpr std::uint32_t logged_lanes = 32;
/// Blocks from all over the grid. Two neighbouring warps of each show what a block shares.
inline constexpr std::uint32_t logged_blocks = 16;
inline constexpr std::uint32_t logged_warps = 2 * logged_blocks;
inline constexpr std::uint32_t instruction_slots = 4096;
/// Of one instruction in one warp, so that a long loop leaves room for what follows it.
inline constexpr std::uint32_t logged_executions = 16;
inline constexpr std::uint32_t requests_of_a_warp = 2048;

inline constexpr std::uint32_t stamped_multiprocessors = 256;
inline constexpr std::uint32_t stamped_warps = 64;  ///< Of each.

inline constexpr std::uint32_t reads_flag = 1;
inline constexpr std::uint32_t writes_flag = 2;

/// CUDA's atomics take this type, and not std::uint64_t.
using book_address = unsigned long long;

struct logged_instruction {
  book_address pc;            ///< 0 in an empty slot.
  book_address inverted_low;  ///< So that a book of zeros is empty.
  book_address high;
  std::uint32_t bytes;
  std::uint32_t flags;
  std::uint32_t used_bytes;  ///< A bit for each. A wide load may fetch some that nothing uses.
  /// The fewest cycles, inverted, that any warp took to get here from its last access: from an
  /// earlier instruction, and round a loop. 0 if none came that way.
  std::uint32_t inverted_cycles[2];
  std::uint32_t unused;
};

struct logged_request {
  std::uint32_t instruction;
  std::uint32_t lanes;  ///< A bit for each that took part.
  book_address addresses[logged_lanes];
};

/// When a warp last left our code.
struct alignas(16) warp_stamp {
  std::uint32_t owner;  ///< Its block, from 1.
  std::uint32_t pc;
  std::uint32_t clock;
  std::uint32_t unused;
};

struct book_settings {
  std::uint32_t block_step;  ///< The block in the middle of every so many is logged.
  std::uint32_t range_step;  ///< Every so many blocks add to the ranges and the times.
  std::uint32_t last_block;
  std::uint32_t block_warps;
};

/// The part of a book that starts as zeros.
struct book_index {
  book_settings settings;
  std::uint32_t requests[logged_warps];
  logged_instruction instructions[instruction_slots];
  std::uint32_t executions[logged_warps][instruction_slots];
  warp_stamp stamps[stamped_multiprocessors][stamped_warps];
};

struct book {
  book_index index;
  logged_request requests[logged_warps][requests_of_a_warp];
};

}  // namespace interlane::detail
