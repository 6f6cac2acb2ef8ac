#pragma once

#include "measure.hpp"

namespace interlane::bench {

/// The kernel that a programmer would write for one of the suite's conversions.
action thread_per_record(const dynamic_view& from, const dynamic_view& to, cuda_stream stream);

void fill_randomly_on_gpu(std::byte* data, std::size_t bytes, cuda_stream stream);

/// Throws unless two device views hold the same bits.
void check_equal_on_gpu(const dynamic_view& a, const dynamic_view& b, const std::string& contender,
                        cuda_stream stream);

}  // namespace interlane::bench
