#pragma once

#include "measure.hpp"

namespace interlane::bench {

/// The kernel that a programmer would write for one of the suite's conversions.
action thread_per_record(const dynamic_view& from, const dynamic_view& to, cuda_stream stream);

/// cudaMemcpyAsync(), and a kernel, which is faster for few bytes. Both addresses are aligned to
/// 16 bytes, and the kernel leaves out a last, shorter word.
std::vector<action> gpu_copies(std::byte* to, const std::byte* from, std::size_t bytes,
                               cuda_stream stream);

void fill_randomly_on_gpu(std::byte* data, std::size_t bytes, cuda_stream stream);

/// Throws unless two device views hold the same bits.
void check_equal_on_gpu(const dynamic_view& a, const dynamic_view& b, const std::string& contender,
                        cuda_stream stream);

}  // namespace interlane::bench
