#include "layout/rule.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "interlane/layout/formula.hpp"

namespace interlane::detail {
namespace {

using family = layout_rule::family;

// In the order of `family`.
constexpr std::array<std::string_view, 5> family_names = {"aos", "soa", "columns", "aosoa",
                                                          "groups"};

family read_family(scanner& in) {
  const std::string word = lower_case(in.word());
  const auto* found = std::find(family_names.begin(), family_names.end(), word);
  if (found == family_names.end()) {
    in.fail("expected aos, soa, columns, aosoa, aosoa:K or groups:x,y/z");
  }
  return static_cast<family>(found - family_names.begin());
}

std::size_t read_width(scanner& in) {
  const std::size_t width = in.number("the tile width");
  if (width == 0 || width > max_width) in.fail("the tile width must be from 1 to 2^30");
  return width;
}

}  // namespace

layout_rule parse_layout(std::string_view text) {
  scanner in("layout text", text);
  layout_rule rule;
  rule.kind = read_family(in);
  if (rule.kind == family::aosoa) rule.width = in.accept(':') ? read_width(in) : default_width;
  if (rule.kind == family::groups) {
    in.expect(':', "before the groups, as in groups:x,y/z");
    do {
      auto& names = rule.groups.emplace_back();
      do {
        names.push_back(in.name());
      } while (in.accept(','));
    } while (in.accept('/'));
    if (in.accept('@')) rule.width = read_width(in);
  }
  if (!in.at_end()) in.fail("expected the end of the layout");
  return rule;
}

std::string print_layout(const layout_rule& rule) {
  std::string text(family_names[static_cast<std::size_t>(rule.kind)]);
  if (rule.kind == family::aosoa) return fmt::format("{}:{}", text, rule.width);
  char separator = ':';
  for (const auto& names : rule.groups) {
    for (const std::string& name : names) {
      text += separator + quote_if_needed(name);
      separator = ',';
    }
    separator = '/';
  }
  return rule.width == 1 ? text : fmt::format("{}@{}", text, rule.width);
}

}  // namespace interlane::detail
