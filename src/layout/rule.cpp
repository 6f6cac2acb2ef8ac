#include "layout/rule.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/scanner.hpp"
#include "interlane/layout/formula.hpp"

namespace interlane::detail {
namespace {

constexpr layout_family layout_families[] = {
    {"aos", grouping::as_struct},    {"soa", grouping::by_leaf},
    {"columns", grouping::by_field}, {"aosoa", grouping::together, default_width},
    {"groups", grouping::listed},
};

const layout_family& read_family(scanner& in) {
  const std::string word = lower_case(in.word());
  const auto* found = std::ranges::find(layout_families, word, &layout_family::name);
  if (found != std::end(layout_families)) return *found;
  std::vector<std::string> forms;
  for (const auto& [name, grouping, usual_width] : layout_families) {
    forms.push_back(std::string(name) + (grouping == grouping::listed ? ":x,y/z" : ""));
    if (usual_width > 1) forms.push_back(std::string(name) + ":K");
  }
  const std::string last = forms.back();
  forms.pop_back();
  in.fail(fmt::format("expected {} or {}", join(forms, ", "), last));
}

std::size_t read_width(scanner& in) {
  const std::size_t width = in.number("the tile width");
  if (width == 0 || width > max_width) in.fail("the tile width must be from 1 to 2^30");
  return width;
}

}  // namespace

layout_rule parse_layout(std::string_view text) {
  scanner in("layout text", text);
  layout_rule rule{read_family(in)};
  rule.width = rule.family.usual_width;
  if (rule.width > 1 && in.accept(':')) rule.width = read_width(in);
  if (rule.family.grouping == grouping::listed) {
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
  std::string text(rule.family.name);
  if (rule.family.usual_width > 1) return fmt::format("{}:{}", text, rule.width);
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

layout_rule rule_of_groups(std::vector<std::vector<std::string>> groups, std::size_t width) {
  const grouping wanted = groups.empty() ? grouping::together : grouping::listed;
  return {*std::ranges::find(layout_families, wanted, &layout_family::grouping), width,
          std::move(groups)};
}

}  // namespace interlane::detail
