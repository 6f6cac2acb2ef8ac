#include "advise/names.hpp"

#include <algorithm>
#include <numeric>

#include "base/fail.hpp"
#include "interlane/record/selection.hpp"
#include "io/text.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

std::string read_name(scanner& in) {
  std::string name = in.name();
  while (in.next_is('.') || in.next_is('[')) {
    if (in.accept('.')) {
      name += '.' + in.name();
    } else {
      in.accept('[');
      name += fmt::format("[{}]", in.number("an index"));
      in.expect(']', "after the index");
    }
  }
  return name;
}

}  // namespace

std::vector<std::string> read_names(scanner& in) {
  std::vector<std::string> names;
  do {
    names.push_back(read_name(in));
    if (in.next_is('=')) in.fail("a field's name is missing before this setting");
  } while (in.accept(','));
  return names;
}

std::string print_name(std::string_view name) {
  try {
    scanner in("name", name);
    return read_name(in) == name ? std::string(name) : quote(name);
  } catch (const argument_error&) {
    return quote(name);
  }
}

std::vector<std::size_t> leaves_named(const schema& record, const std::vector<std::string>& names) {
  if (names.empty()) return {};
  selection chosen;
  for (const std::string& name : names) {
    // A field that is called `all` hides the keyword.
    const bool is_keyword = lower_case(name) == "all" && !record.find(name);
    chosen.push_back(!is_keyword ? name : record.find("all") ? "all" : "*");
  }
  return chosen.leaves(record);
}

}  // namespace interlane::detail
