#pragma once

// What the text and the page of a program's advice both say.

#include "interlane/profile/program_advice.hpp"

namespace interlane::detail {

/// The arrays of one family, with what the kernels do to any of them.
struct shown_family {
  const array_advice* first;
  std::string title;  ///< Like `particle: 4,000,000 records of 48 bytes, 93% of the traffic`.
  std::vector<array_use> uses;
};

std::vector<shown_family> families_to_show(const program_advice& given);

/// Like `sph on the NVIDIA H100: 4 kernels, 160 calls, 230 ms`.
std::string program_heading(const program_advice& given);

/// Like `clustered, 4 visits`.
std::string order_phrase(const array_use& use);

/// Like `fluid.cu:128,130 vec.h:7`, with only the first few.
std::string lines_phrase(const array_use& use);

/// On the kernels that update() would speed up, or nothing.
std::string update_sentence(const program_advice& given);

}  // namespace interlane::detail
