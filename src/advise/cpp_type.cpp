// The C++ type to paste. A user's names reach it only as identifiers.

#include <algorithm>
#include <set>

#include "advise/type_name.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/scanner.hpp"
#include "interlane/advise/advise.hpp"
#include "layout/rule.hpp"
#include "record/rules.hpp"

namespace interlane {
namespace detail {
namespace {

constexpr std::string_view cpp_keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " return short signed sizeof static static_assert static_cast struct switch template this"
    " thread_local throw true try typedef typeid typename union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq ";

bool is_digit(char32_t code) { return code >= '0' && code <= '9'; }

/// Of what C++ allows past ASCII, these are the letters of the common alphabets.
bool is_identifier_character(const character& each) {
  const char32_t code = each.code;
  const bool ascii = (code | 0x20) >= 'a' && (code | 0x20) <= 'z';
  const bool other = (code >= 0xC0 && code <= 0x2C1 && code != 0xD7 && code != 0xF7) ||
                     (code >= 0x391 && code <= 0x481) || (code >= 0x3041 && code <= 0xD7A3);
  return each.valid && (ascii || other || is_digit(code) || code == '_');
}

std::string identifier_for(std::string_view name) {
  std::string spelled = is_digit(name[0]) ? "_" : "";
  while (!name.empty()) {
    const character each = take_character(name);
    spelled += is_identifier_character(each) ? each.bytes : "_";
  }
  return cpp_keywords.find(' ' + spelled + ' ') == std::string_view::npos ? spelled : spelled + '_';
}

std::string groups_type(const schema& record, const layout_rule& rule, std::string_view type_name) {
  std::set<std::string> taken;
  for (const field& member : record.fields()) taken.insert(member.name);
  std::vector<std::string> arguments;
  if (rule.width != 1) arguments.push_back(std::to_string(rule.width));
  for (const std::vector<std::string>& names : rule.groups) {
    std::vector<std::string> members;
    for (const std::string& name : names) {
      std::string member = identifier_for(record.fields()[field_index(record, name)].name);
      while (member != name && !taken.insert(member).second) {
        member += fmt::format("_{}", taken.size());
      }
      members.push_back(fmt::format("&{}::{}", type_name, member));
    }
    arguments.push_back(fmt::format("il::group<{}>", join(members, ", ")));
  }
  return fmt::format("il::{}groups<{}>", rule.width == 1 ? "" : "tiled_", join(arguments, ", "));
}

}  // namespace

void check_type_name(std::string_view name) {
  bool valid = !name.empty() && !is_digit(name[0]);
  int depth = 0;
  for (std::string_view rest = name; valid && !rest.empty();) {
    const character each = take_character(rest);
    depth += each.code == '<' ? 1 : each.code == '>' ? -1 : 0;
    const std::string_view marks = depth > 0 ? ":<>, *-" : ":>";
    valid = depth >= 0 &&
            (is_identifier_character(each) || marks.find(each.bytes) != std::string_view::npos);
  }
  if (!valid || depth != 0) fail("{} is no name of a C++ type, like sim::Particle", excerpt(name));
}

}  // namespace detail

std::string cpp_type(const schema& record, const layout& rule, std::string_view type_name) {
  using namespace detail;
  check_type_name(type_name);
  const layout_rule parsed = parse_layout(rule.text());
  std::string type = fmt::format("il::{}", parsed.family.name);
  if (parsed.family.usual_width > 1) type += fmt::format("<{}>", parsed.width);
  if (!parsed.groups.empty()) type = groups_type(record, parsed, type_name);
  return fmt::format("il::device_vector<{}, {}>", type_name, type);
}

}  // namespace interlane
