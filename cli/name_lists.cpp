#include "name_lists.hpp"

#include "base/scanner.hpp"
#include "commands.hpp"

namespace interlane::cli {
namespace {

std::string read_listed_name(detail::scanner& in) {
  if (in.next_is('"')) return in.name();
  const std::string_view first = in.unspaced(",");
  std::string_view last = first;
  while (!in.at_end() && !in.next_is(',')) last = in.unspaced(",");
  return {first.data(), last.data() + last.size()};
}

}  // namespace

std::vector<std::string> split_names(const std::vector<std::string>& lists) {
  std::vector<std::string> names;
  for (const std::string& list : lists) {
    as_usage([&] {
      detail::scanner in("the list of names", list);
      do {
        names.push_back(read_listed_name(in));
      } while (in.accept(',') && !in.at_end());
      if (!in.at_end()) in.fail("expected a comma");
    });
  }
  return names;
}

}  // namespace interlane::cli
