#pragma once

// The page's inline SVG. Its classes are those of page_style.hpp.

#include <cstddef>
#include <string>
#include <string_view>

#include "advise/picture.hpp"

namespace interlane::detail {

/// Any bytes as text of an element or a quoted attribute.
std::string html_text(std::string_view text);

/// The class that colours a leaf: by its field, or by itself if the record has only one.
std::string colour_class(const schema& record, std::size_t leaf);

std::string sector_figure(const picture_state& picture);
std::string bank_figure(const picture_state& picture);

/// The shares are of the chart's width, and `measured` is 0 if there is no such time.
std::string bar_figure(double predicted, double measured);

}  // namespace interlane::detail
