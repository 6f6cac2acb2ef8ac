#include "advise/names.hpp"

#include <algorithm>
#include <numeric>

#include "base/fail.hpp"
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

/// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string_view nearest_name(const schema& record, std::string_view wanted) {
  constexpr std::size_t compared_bytes = 64;
  const std::string typed = lower_case(wanted.substr(0, compared_bytes));
  std::string_view nearest;
  std::size_t least = SIZE_MAX;
  const auto consider = [&](std::string_view name) {
    const std::string known = lower_case(name.substr(0, compared_bytes));
    // `velocity` is nearer to `vel` than the count of edits says.
    const bool extends = known.size() > 1 && typed.find_first_of(".[") == std::string::npos &&
                         (typed.starts_with(known) || known.starts_with(typed));
    const bool is_last_part = known.ends_with('.' + typed);
    const std::size_t distance = is_last_part ? 1
                                              : std::min(2 * edit_distance(typed, known),
                                                         extends ? std::size_t{3} : SIZE_MAX);
    if (distance < least) least = distance, nearest = name;
  };
  for (const field& member : record.fields()) consider(member.name);
  for (const leaf& value : record.leaves()) consider(value.name);
  return nearest;
}

/// A field that is called `all` hides the keyword.
std::vector<std::size_t> leaves_covered(const schema& record, std::string_view name) {
  if (const auto exact = record.find_leaf(name)) return {*exact};
  std::vector<std::size_t> found = leaves_inside(record, name);
  if (const auto whole = find_field(record, name))
    std::erase_if(found, [&](std::size_t i) { return record.leaves()[i].field != *whole; });
  if (!found.empty() || lower_case(name) != "all") return found;
  if (name != "all") return leaves_covered(record, "all");
  found.resize(record.leaves().size());
  std::iota(found.begin(), found.end(), 0);
  return found;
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
  std::vector<bool> marked(record.leaves().size());
  for (const std::string& name : names) {
    const std::vector<std::size_t> covered = leaves_covered(record, name);
    for (const std::size_t i : covered) marked[i] = true;
    if (!covered.empty()) continue;
    fail("the record has no field {}; did you mean {}? Its fields are {}", excerpt(name),
         quote(nearest_name(record, name)), list_fields(record));
  }
  std::vector<std::size_t> leaves;
  for (std::size_t i = 0; i < marked.size(); ++i) {
    if (marked[i]) leaves.push_back(i);
  }
  return leaves;
}

}  // namespace interlane::detail
