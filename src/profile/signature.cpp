#include "profile/signature.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>

namespace interlane::detail {
namespace {

constexpr std::size_t most_brief_bytes = 40;

int bracket_step(char symbol) {
  if (std::string_view("(<[{").find(symbol) != std::string_view::npos) return 1;
  return std::string_view(")>]}").find(symbol) != std::string_view::npos ? -1 : 0;
}

/// Where the bracket opens that the text's last character closes, or the text's size.
std::size_t last_group(std::string_view text, char closing) {
  if (!text.ends_with(closing)) return text.size();
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    depth += bracket_step(text[at]);
    if (depth == 0) return at;
  }
  return text.size();
}

/// Separators inside brackets do not count.
std::vector<std::string_view> split_outside_brackets(std::string_view text,
                                                     std::string_view separator) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    depth += bracket_step(text[at]);
    if (depth != 0 || at < start || !text.substr(at).starts_with(separator)) continue;
    parts.push_back(text.substr(start, at - start));
    start = at + separator.size();
  }
  parts.push_back(text.substr(start));
  return parts;
}

std::string_view without_qualifiers(std::string_view type) {
  for (const std::string_view word : {" restrict", " __restrict", " volatile", " const"}) {
    if (type.ends_with(word)) return without_qualifiers(type.substr(0, type.size() - word.size()));
  }
  return type;
}

}  // namespace

std::string demangled(const std::string& symbol) {
  // A name like `f` would be read as a type.
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  std::string name = text ? text.get() : symbol;
  constexpr std::string_view unnamed_namespace = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(unnamed_namespace, at)) != std::string::npos;)
    name.erase(at, unnamed_namespace.size());
  return name;
}

std::string bare_name(std::string_view signature) {
  if (signature.starts_with("void ")) signature.remove_prefix(5);
  return std::string(signature.substr(0, last_group(signature, ')')));
}

std::string brief_name(std::string_view signature) {
  const std::string whole = bare_name(signature);
  const std::string_view name = split_outside_brackets(whole, "::").back();
  if (name.size() <= most_brief_bytes || !name.ends_with('>')) return std::string(name);
  const std::size_t open = last_group(name, '>');
  if (!is_from_thrust(signature) || name.substr(0, open) != "static_kernel")
    return std::string(name.substr(0, open)) + "<...>";
  const auto last_argument = [](std::string_view type, std::size_t from_end) {
    const std::size_t start = std::min(last_group(type, '>') + 1, type.size());
    const auto all = split_outside_brackets(type.substr(start, type.size() - start - 1), ", ");
    const std::string_view chosen = all[all.size() - std::min(from_end, all.size())];
    return chosen.substr(0, chosen.find_last_not_of(' ') + 1);
  };
  std::string_view function = last_argument(name, 1);
  if (function.find("op_wrapper_t<") != std::string_view::npos)
    function = last_argument(function, 2);
  const auto parts = split_outside_brackets(function.substr(0, last_group(function, '>')), "::");
  // As in `__swap_ranges::swap_f`.
  const bool is_inner = parts.size() > 1 && parts[parts.size() - 2].starts_with("__");
  return "thrust " + std::string(is_inner ? parts[parts.size() - 2].substr(2) : parts.back());
}

bool is_from_thrust(std::string_view signature) {
  return signature.starts_with("void cub::") || signature.starts_with("void thrust::");
}

bool is_thrusts_own_work(std::string_view signature) {
  return is_from_thrust(signature) && !mentions_type(signature, "op_wrapper_t");
}

std::vector<pointer_parameter> pointer_parameters(std::string_view signature) {
  const std::size_t open = last_group(signature, ')');
  if (open == signature.size() || signature[open] != '(') return {};
  const std::string_view list = signature.substr(open + 1, signature.size() - open - 2);
  // The collector reads the arguments at these indices. An expression may hold a lone `<` or `>`,
  // and an empty pack may leave a comma.
  for (const std::string_view odd : {"decltype", "operator", "->", ")<", ")>(", "...", ", ,"}) {
    if (list.find(odd) != std::string_view::npos) return {};
  }
  std::vector<pointer_parameter> pointers;
  std::uint32_t index = 0;
  for (std::string_view type : split_outside_brackets(list, ", ")) {
    if (type.empty()) return {};
    type = without_qualifiers(type);
    if (type.ends_with('*'))
      pointers.push_back({index, std::string(without_qualifiers(type.substr(0, type.size() - 1)))});
    ++index;
  }
  return pointers;
}

bool mentions_type(std::string_view signature, std::string_view type) {
  const auto is_letter = [&](std::size_t at) {
    return at < signature.size() &&
           (std::isalnum(static_cast<unsigned char>(signature[at])) != 0 || signature[at] == '_');
  };
  for (std::size_t at = 0; !type.empty() && (at = signature.find(type, at)) != std::string::npos;
       ++at) {
    if (!is_letter(at - 1) && !is_letter(at + type.size())) return true;
  }
  return false;
}

}  // namespace interlane::detail
