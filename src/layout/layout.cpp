#include "interlane/layout/layout.hpp"

#include "interlane/base/error.hpp"
#include "layout/geometry.hpp"
#include "layout/rule.hpp"

namespace interlane {

std::string layout::canonical(std::string_view text) {
  return detail::print_layout(detail::parse_layout(text));
}

std::size_t layout::width() const { return detail::parse_layout(text_).width; }

std::vector<std::vector<std::string>> layout::groups() const {
  return detail::parse_layout(text_).groups;
}

layout layout::restricted_to(const std::optional<schema>& record) const {
  std::vector<std::vector<std::string>> listed = groups();
  if (listed.empty()) return *this;
  for (auto& group : listed)
    std::erase_if(group, [&](const auto& name) { return !record || !record->find_field(name); });
  std::erase_if(listed, [](const auto& group) { return group.empty(); });
  return detail::print_layout(detail::rule_of_groups(std::move(listed), width()));
}

layout default_layout(const schema& record) {
  if (record.leaf_count() <= max_leaves) return "soa";
  try {
    return *detail::arrange(record, "columns")->rule;
  } catch (const argument_error&) {
    return "aos";
  }
}

std::size_t layout::size_bytes(const schema& record, std::size_t count) const {
  return detail::arrange(record, *this)->block_bytes(count);
}

}  // namespace interlane
