#include "record/name_patterns.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/scanner.hpp"

namespace interlane::detail {
namespace {

/// What each star of the pattern stands for in the name, if the name fits. Each takes as little as
/// it can.
std::optional<std::vector<std::string_view>> fit_stars(std::string_view pattern,
                                                       std::string_view name) {
  const std::string_view start = pattern.substr(0, pattern.find('*'));
  const std::string_view end = pattern.substr(pattern.rfind('*') + 1);
  if (name.size() < start.size() + end.size() || !name.starts_with(start) || !name.ends_with(end))
    return std::nullopt;
  name = name.substr(start.size(), name.size() - start.size() - end.size());
  pattern = pattern.substr(start.size() + 1, pattern.size() - start.size() - end.size() - 1);
  std::vector<std::string_view> taken;
  while (!pattern.empty()) {
    const std::string_view between = pattern.substr(0, pattern.find('*'));
    const std::size_t at = name.find(between);
    if (at == std::string_view::npos) return std::nullopt;
    taken.push_back(name.substr(0, at));
    name.remove_prefix(at + between.size());
    pattern.remove_prefix(between.size() + 1);
  }
  taken.push_back(name);
  return taken;
}

/// Numbers of any size, each as its length and its digits, which sort as the numbers do. The key is
/// empty if one of the texts is not a number.
using number_key = std::vector<std::pair<std::size_t, std::string_view>>;

number_key as_numbers(const std::vector<std::string_view>& texts) {
  number_key key;
  for (std::string_view digits : texts) {
    if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos)
      return {};
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    key.emplace_back(digits.size(), digits);
  }
  return key;
}

/// The indices at the start of a path, such as 1 and 12 in `[1][12].x`.
std::vector<std::string_view> leading_indices(std::string_view path) {
  std::vector<std::string_view> indices;
  for (std::size_t end = 0; path.starts_with('[') && (end = path.find(']')) != path.npos;) {
    indices.push_back(path.substr(1, end - 1));
    path.remove_prefix(end + 1);
  }
  return indices;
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

/// Adds the names of nested fields, with the first element standing for each array.
void append_nested_names(std::vector<std::string>& names, const schema& record,
                         const std::string& prefix) {
  for (const field& member : record.fields()) {
    std::string name = prefix + member.name;
    for (std::size_t axis = 0; axis < member.extents.size(); ++axis) name += "[0]";
    if (name != member.name) names.push_back(name);
    if (const auto* nested = std::get_if<schema>(&member.element))
      append_nested_names(names, *nested, name + '.');
  }
}

/// Empty if none is near.
std::string_view nearest_name(const std::vector<std::string>& names, std::string_view wanted) {
  constexpr std::size_t compared_bytes = 64;
  const std::string typed = lower_case(wanted.substr(0, compared_bytes));
  std::string_view nearest;
  // An edit counts 2, and up to half of the name may be wrong.
  std::size_t least = std::max<std::size_t>(typed.size(), 3) + 1;
  for (const std::string& name : names) {
    const std::string known = lower_case(std::string_view(name).substr(0, compared_bytes));
    // `velocity` is nearer to `vel` than the count of edits says.
    const bool extends = known.size() > 1 && typed.find_first_of(".[") == std::string::npos &&
                         (typed.starts_with(known) || known.starts_with(typed));
    const bool is_last_part = known.ends_with('.' + typed);
    const std::size_t distance = is_last_part ? 1
                                              : std::min(2 * edit_distance(typed, known),
                                                         extends ? std::size_t{3} : SIZE_MAX);
    if (distance < least) least = distance, nearest = name;
  }
  return nearest;
}

/// Whether each record is a row of structs with this member, as in a NumPy array of two axes.
bool has_rows_of_structs_with(const schema& record, std::string_view name) {
  const field& row = record.fields()[0];
  const auto* element = std::get_if<schema>(&row.element);
  if (record.fields().size() > 1 || !element || row.extents.empty()) return false;
  const std::vector<std::string> members = names_of(element->fields());
  return element->find(name) || !name_index(members).fitting(name).empty();
}

}  // namespace

name_index::name_index(std::span<const std::string> names) : names_(names), sorted_(names.size()) {
  std::iota(sorted_.begin(), sorted_.end(), 0);
  std::ranges::sort(sorted_, [&](std::size_t a, std::size_t b) { return names[a] < names[b]; });
}

std::span<const std::size_t> name_index::starting_with(std::string_view start) const {
  const auto first = std::partition_point(sorted_.begin(), sorted_.end(),
                                          [&](std::size_t i) { return names_[i] < start; });
  return {first, std::partition_point(first, sorted_.end(),
                                      [&](std::size_t i) { return names_[i].starts_with(start); })};
}

std::optional<std::size_t> name_index::find(std::string_view name) const {
  const auto found = starting_with(name);
  return !found.empty() && names_[found[0]] == name ? std::optional(found[0]) : std::nullopt;
}

std::vector<std::size_t> name_index::fitting(std::string_view pattern) const {
  std::vector<std::pair<number_key, std::size_t>> fits;
  if (const std::size_t star = pattern.find('*'); star != std::string_view::npos) {
    for (const std::size_t i : starting_with(pattern.substr(0, star))) {
      if (const auto taken = fit_stars(pattern, names_[i]))
        fits.emplace_back(as_numbers(*taken), i);
    }
  } else {
    for (const char sequel : {'.', '['}) {
      for (const std::size_t i : starting_with(std::string(pattern) + sequel)) {
        const std::string_view rest = std::string_view(names_[i]).substr(pattern.size());
        fits.emplace_back(as_numbers(leading_indices(rest)), i);
      }
    }
  }
  if (std::ranges::any_of(fits, [](const auto& fit) { return fit.first.empty(); })) {
    for (auto& fit : fits) fit.first.clear();
  }
  std::ranges::sort(fits);
  std::vector<std::size_t> found;
  found.reserve(fits.size());
  for (const auto& fit : fits) found.push_back(fit.second);
  return found;
}

std::vector<std::size_t> name_index::owners(std::string_view path) const {
  std::vector<std::size_t> found;
  for (std::size_t cut = 1; (cut = path.find_first_of(".[", cut)) != std::string_view::npos;
       ++cut) {
    if (starting_with(path.substr(0, cut)).empty()) break;
    if (const auto owner = find(path.substr(0, cut))) found.push_back(*owner);
  }
  return found;
}

void refuse_unknown_field(std::string_view name, const std::vector<std::string>& names,
                          const std::optional<schema>& record) {
  if (record && has_rows_of_structs_with(*record, name)) {
    const std::string& row = record->fields()[0].name;
    fail<unknown_field_error>(
        "there is no field {}: each record is a row of structs named {}; take {}, or flatten the "
        "array first",
        excerpt(name), excerpt(row), excerpt(row + '.' + std::string(name)));
  }
  if (const std::size_t colon = name.rfind(':');
      colon != std::string_view::npos && std::ranges::count(names, name.substr(0, colon)) > 0) {
    fail<unknown_field_error>(
        "there is no field {}; in the text of a selection, a type is written like f32, i16 or u8",
        excerpt(name));
  }
  std::vector<std::string> candidates = names;
  if (record) append_nested_names(candidates, *record, "");
  const std::string_view nearest = nearest_name(candidates, name);
  const std::string advice =
      name.find_first_of(",=") != std::string_view::npos
          ? "that was given as one name, and not as the text of a selection. The"
      : nearest.empty() ? "the"
                        : fmt::format("did you mean {}? The", excerpt(nearest));
  fail<unknown_field_error>("there is no field {}; {} fields are {}", excerpt(name), advice,
                            list_names(names));
}

}  // namespace interlane::detail
