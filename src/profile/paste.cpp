#include "profile/paste.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <locale>
#include <set>

#include "advise/type_name.hpp"
#include "interlane/advise/advise.hpp"
#include "interlane/base/error.hpp"

namespace interlane::detail {
namespace {

bool is_split(std::string_view line) { return line.starts_with("INTERLANE_SPLIT("); }

/// Whether it is one call of one of our macros, with only names for arguments.
bool is_macro_call(std::string_view line) {
  if (!is_split(line) && !line.starts_with("INTERLANE_RECORD(") &&
      !line.starts_with("INTERLANE_UNCHECKED_RECORD("))
    return false;
  if (!line.ends_with(");")) return false;
  line.remove_prefix(line.find('(') + 1);
  line.remove_suffix(2);
  int depth = 0;
  for (const char each : line) {
    depth += each == '(' ? 1 : each == ')' ? -1 : 0;
    const bool is_in_name = std::isalnum(each, std::locale::classic()) || (each & 0x80) != 0;
    if (depth < 0 ||
        (!is_in_name && std::string_view("_:<>,() *-").find(each) == std::string_view::npos))
      return false;
  }
  return depth == 0;
}

/// At global scope, the macro is found only for a struct that is global too.
std::string for_global_scope(const std::string& line) {
  return line.find("::") == std::string::npos ? line : "namespace interlane { " + line + " }";
}

}  // namespace

std::string type_to_paste(const std::string& name) {
  try {
    check_type_name(name);
    return name;
  } catch (const argument_error&) {
    return "Record";
  }
}

std::vector<std::vector<std::string>> code_to_paste(std::span<const array_family> families,
                                                    const layout_choice& advised,
                                                    std::span<const std::size_t> shown) {
  std::vector<std::vector<std::string>> code(families.size());
  std::vector<std::string> splits;
  std::set<std::string> pasted;
  for (const std::size_t family : shown) {
    const layout& rule = advised[family];
    if (rule == "aos") continue;
    const traced_type& type = families[family].type;
    const std::string name = type_to_paste(type.name);
    // Only a layout that splits arrays tells a vector's numbers apart.
    const bool splits_arrays = arrange(type.record, rule)->width > 1 || rule == "soa";
    if (!families[family].has_names || !std::ranges::all_of(type.lines, is_macro_call)) {
      code[family].push_back(fmt::format(
          "// First list the members of {} in INTERLANE_RECORD, as public ones.", name));
    } else {
      for (const std::string& line : type.lines) {
        if ((is_split(line) && !splits_arrays) || !pasted.insert(line).second) continue;
        if (is_split(line)) {
          splits.push_back(line);
        } else {
          code[family].push_back(for_global_scope(line));
        }
      }
    }
    code[family].push_back(cpp_type(type.record, rule, name));
  }
  const auto first =
      std::ranges::find_if(shown, [&](std::size_t family) { return !code[family].empty(); });
  if (first != shown.end()) code[*first].insert(code[*first].begin(), splits.begin(), splits.end());
  return code;
}

}  // namespace interlane::detail
