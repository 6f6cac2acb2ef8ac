#pragma once

// The parts of the pages. They take plain text and escape it, but for whole_page(), which takes
// HTML.

#include <string>
#include <string_view>

#include "advise/workload.hpp"

namespace interlane::detail {

std::string whole_page(std::string_view title, std::string_view header, std::string_view body);

/// A line of a chart. The shares are as for bar_figure().
std::string bar_row(std::string_view title, double share, double measured_share,
                    double microseconds, double factor, bool stands_out, std::string_view remark);

/// The colours of a record's fields.
std::string legend_of(const schema& record);

/// One warp of a kernel in `aos`, in `soa` and in a third layout.
std::string kernel_section(const schema& record, const kernel_pattern& kernel,
                           std::string_view name, const layout& third);

}  // namespace interlane::detail
