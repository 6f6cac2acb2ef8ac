#include "interlane/layout/layout.hpp"

#include "layout/geometry.hpp"
#include "layout/rule.hpp"

namespace interlane {

std::string layout::canonical(std::string_view text) {
  return detail::print_layout(detail::parse_layout(text));
}

std::size_t layout::size_bytes(const schema& record, std::size_t count) const {
  return detail::arrange(record, *this)->block_bytes(count);
}

}  // namespace interlane
