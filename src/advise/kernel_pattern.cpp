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

/// In the order of `access_order`.
constexpr std::string_view order_names[] = {"linear", "random", "strided", "uniform", "clustered"};

std::size_t read_repeats(scanner& in, const char* subject, std::size_t least) {
  const std::size_t number = parse_count(in.unspaced()).value_or(0);
  if (number < least || number > most_repeats)
    in.fail(fmt::format("{} must be a whole number from {} to 1e9", subject, least));
  return number;
}

void read_order(scanner& in, kernel_pattern& kernel) {
  const auto* name = std::ranges::find(order_names, lower_case(in.word()));
  if (name == std::end(order_names))
    in.fail("expected strided, uniform, clustered, linear or random");
  kernel.order = static_cast<access_order>(name - std::begin(order_names));
  if (kernel.order == access_order::strided && in.accept_adjacent(':'))
    kernel.stride = read_repeats(in, "the stride", 2);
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
  return key == "read" || key == "write" || key == "order" || key == "weight" || key == "visits";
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

std::string_view to_string(access_order order) {
  return detail::order_names[static_cast<std::size_t>(order)];
}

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
          "expected read=, write=, order=, visits= or weight={}",
          after_name ? "; commas separate names, and one with spaces goes in double quotes" : ""));
    }
    if (std::count(given.begin(), given.end(), key) > 0) in.fail("this is given twice");
    given.push_back(key);
    in.expect('=', fmt::format("after {}", key));
    if (key == "order") {
      read_order(in, kernel);
    } else if (key == "visits") {
      kernel.visits = read_repeats(in, "the visits", 1);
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
  printed += fmt::format("order={}", to_string(order));
  if (order == access_order::strided) printed += fmt::format(":{}", stride);
  if (visits != 1) printed += fmt::format(" visits={}", visits);
  return weight == 1 ? printed : fmt::format("{} weight={}", printed, weight);
}

}  // namespace interlane
