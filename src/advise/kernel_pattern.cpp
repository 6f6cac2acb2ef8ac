#include "interlane/advise/kernel_pattern.hpp"

#include <algorithm>

#include "advise/workload.hpp"
#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "io/text.hpp"
#include "record/selection.hpp"

namespace interlane {
namespace detail {
namespace {

access_order read_order(scanner& in) {
  const std::string word = lower_case(in.word());
  if (word != "linear" && word != "random") in.fail("expected linear or random");
  return word == "linear" ? access_order::linear : access_order::random;
}

double read_weight(scanner& in) {
  const std::string_view number = in.unspaced();
  const double weight = parse_real(number).value_or(0);
  if (!is_weight(weight)) {
    in.fail(fmt::format("the weight must be a number from 1e-9 to 1e12{}",
                        number.find(',') == std::string_view::npos
                            ? ""
                            : ", with no comma; decimals follow a point"));
  }
  return weight;
}

bool is_setting(std::string_view word) {
  const std::string key = lower_case(word);
  return key == "read" || key == "write" || key == "order" || key == "weight";
}

selection read_kernel_fields(scanner& in) {
  std::vector<selection_entry> entries;
  do {
    // Otherwise `read=x, write=y` would read y under the new name `write`.
    if (scanner ahead = in; is_setting(ahead.word()) && ahead.next_is('='))
      ahead.fail("a field's name is missing before this setting");
    entries.push_back(read_selection_entry(in, name_spaces::end_selection));
  } while (in.accept(','));
  return selection(std::move(entries));
}

std::string print_kernel_fields(const selection& fields) {
  std::vector<std::string> entries;
  for (const selection_entry& entry : fields.entries()) {
    std::string& text = entries.emplace_back(
        print_selection(selection(std::vector{entry}), name_spaces::end_selection));
    if (!entry.names.empty() && !entry.splits && is_setting(entry.names[0]))
      text.replace(0, entry.names[0].size(), quote(entry.names[0]));
  }
  return join(entries, ",");
}

}  // namespace
}  // namespace detail

kernel_pattern kernel_pattern::parse(std::string_view text) {
  using namespace detail;
  scanner in("kernel text", text);
  kernel_pattern kernel;
  std::vector<std::string> given;
  while (!in.at_end()) {
    const std::string key = lower_case(in.word());
    if (!is_setting(key)) {
      const bool after_name = !given.empty() && (given.back() == "read" || given.back() == "write");
      in.fail(fmt::format(
          "expected read=, write=, order= or weight={}",
          after_name ? "; commas separate names, and one with spaces goes in double quotes" : ""));
    }
    if (std::count(given.begin(), given.end(), key) > 0) in.fail("this is given twice");
    given.push_back(key);
    in.expect('=', fmt::format("after {}", key));
    if (key == "order") {
      kernel.order = read_order(in);
    } else if (key == "weight") {
      kernel.weight = read_weight(in);
    } else {
      (key == "read" ? kernel.read : kernel.write) = read_kernel_fields(in);
    }
  }
  if (kernel.read.empty() && kernel.write.empty()) in.fail("expected read= or write=");
  return kernel;
}

std::string kernel_pattern::text() const {
  std::string printed;
  if (!read.empty()) printed += "read=" + detail::print_kernel_fields(read) + ' ';
  if (!write.empty()) printed += "write=" + detail::print_kernel_fields(write) + ' ';
  printed += order == access_order::linear ? "order=linear" : "order=random";
  return weight == 1 ? printed : fmt::format("{} weight={}", printed, weight);
}

}  // namespace interlane
