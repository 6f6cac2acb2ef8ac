// The text of a selection, in both directions:
//
//   selection = entry ["," entry]...
//   entry     = [names "="] names [change] | change
//   names     = name | "(" name ["," name]... ")"
//
// change_text.hpp has the change. One that stands alone holds the defaults.
//
// A name is bare text, quoted text, or pieces of both, as in `"red channel"[0]`. Bare text ends at
// a comma, an equals sign, a change or a parenthesis that it did not open, so `Temp (C)` needs no
// quotes.

#include <algorithm>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "record/change_text.hpp"
#include "record/selection.hpp"

namespace interlane {
namespace detail {
namespace {

std::string read_selection_name(scanner& in, name_spaces spaces) {
  if (in.next_is('(')) in.fail("expected a field's name; quote one that starts with a parenthesis");
  in.refuse_curly_quote();
  std::string name;
  const bool is_quoted = in.next_is('"');
  std::size_t open = 0;
  for (std::string_view gap;; gap = in.space()) {
    if (in.at_end() || in.next_is(',') || in.next_is('=') || (in.next_is(')') && open == 0)) break;
    if (!gap.empty() && spaces == name_spaces::end_selection) break;
    if (is_at_change(in)) break;
    name += gap;
    // A quote inside a word is part of it, as in `size_5"`.
    if (in.next_is('"') && (name.empty() || name.back() == '.')) {
      name += in.name();
    } else if (in.accept('(')) {
      name += '(';
      ++open;
    } else if (in.accept(')')) {
      name += ')';
      --open;
    } else if (in.accept(':')) {
      name += ':';
    } else {
      name += in.unspaced(",=().:");
      if (in.accept_adjacent('.')) name += '.';
    }
  }
  if (name.empty() && !is_quoted) in.fail("expected a field's name");
  return name;
}

struct name_list {
  std::vector<std::string> names;
  bool in_parentheses;
};

name_list read_name_list(scanner& in, name_spaces spaces) {
  name_list read{{}, in.accept('(')};
  do {
    read.names.push_back(
        read_selection_name(in, read.in_parentheses ? name_spaces::allowed : spaces));
  } while (read.in_parentheses && in.accept(','));
  if (read.in_parentheses) in.expect(')', "after the names");
  return read;
}

std::string print_name_list(const std::vector<std::string>& names, bool in_parentheses,
                            name_spaces spaces) {
  std::vector<std::string> spelled;
  spelled.reserve(names.size());
  for (const std::string& name : names) spelled.push_back(print_selection_name(name, spaces));
  return in_parentheses ? '(' + join(spelled, ",") + ')' : spelled[0];
}

}  // namespace

selection_entry read_selection_entry(scanner& in, name_spaces spaces) {
  selection_entry entry;
  name_list read = read_name_list(in, spaces);
  if (in.accept('=')) {
    entry.names = std::move(read.names);
    entry.splits = read.in_parentheses;
    read = read_name_list(in, spaces);
  }
  entry.sources = std::move(read.names);
  entry.stacks = read.in_parentheses;
  if (!is_at_change(in)) return entry;
  entry.change = read_change(in);
  if (in.next_is('=')) in.fail("a type goes last, as in v=(x,y,z):f16; quote a name that has one");
  return entry;
}

std::string print_selection_name(std::string_view name, name_spaces spaces) {
  std::string quoted = quote(name);
  const bool has_space = name.find(' ') != std::string_view::npos;
  const bool bare = quoted.size() == name.size() + 2 && !name.empty() &&
                    name.find_first_of(",=():") == std::string_view::npos &&
                    !starts_with_curly_quote(name) && name.front() != ' ' && name.back() != ' ' &&
                    (!has_space || spaces == name_spaces::allowed);
  return bare ? std::string(name) : quoted;
}

std::string print_selection(const selection& chosen, name_spaces spaces) {
  std::vector<std::string> entries;
  for (const selection_entry& entry : chosen.entries()) {
    const std::string names =
        entry.names.empty() ? "" : print_name_list(entry.names, entry.splits, spaces) + '=';
    entries.push_back(names + print_name_list(entry.sources, entry.stacks, spaces) +
                      print_change(entry.change, spaces == name_spaces::allowed ? " " : ","));
  }
  if (chosen.defaults() != selection_defaults())
    entries.push_back(print_defaults(chosen.defaults()));
  return join(entries, spaces == name_spaces::allowed ? ", " : ",");
}

}  // namespace detail

selection selection::parse(std::string_view text) {
  detail::scanner in("selection text", text);
  std::vector<selection_entry> entries;
  std::optional<selection_defaults> defaults;
  do {
    if (!detail::is_at_change(in)) {
      entries.push_back(detail::read_selection_entry(in, detail::name_spaces::allowed));
    } else if (!defaults) {
      defaults = detail::read_defaults(in);
    } else {
      in.fail("only one entry can hold the defaults");
    }
  } while (in.accept(',') && !in.at_end());
  if (in.next_is(':')) in.fail("expected a type of number after the colon, such as f16 or u8");
  if (!in.at_end()) in.fail("expected a comma; quote a name that has this character");
  return selection(std::move(entries), defaults.value_or(selection_defaults()));
}

std::string selection::text() const {
  return detail::print_selection(*this, detail::name_spaces::allowed);
}

}  // namespace interlane
