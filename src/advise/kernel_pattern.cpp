#include "interlane/advise/kernel_pattern.hpp"

#include <algorithm>

#include "advise/names.hpp"
#include "advise/workload.hpp"
#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "io/text.hpp"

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

std::string print_names(const std::vector<std::string>& names) {
  std::vector<std::string> printed;
  printed.reserve(names.size());
  for (const std::string& name : names) printed.push_back(print_name(name));
  return join(printed, ",");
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
    if (key != "read" && key != "write" && key != "order" && key != "weight") {
      const bool after_name = !given.empty() && (given.back() == "read" || given.back() == "write");
      in.fail(fmt::format(
          "expected read=, write=, order= or weight={}",
          after_name ? "; commas part names, and one with spaces goes in double quotes" : ""));
    }
    if (std::count(given.begin(), given.end(), key) > 0) in.fail("this is given twice");
    given.push_back(key);
    in.expect('=', fmt::format("after {}", key));
    if (key == "order") {
      kernel.order = read_order(in);
    } else if (key == "weight") {
      kernel.weight = read_weight(in);
    } else {
      (key == "read" ? kernel.read : kernel.write) = read_names(in);
    }
  }
  if (kernel.read.empty() && kernel.write.empty()) in.fail("expected read= or write=");
  return kernel;
}

std::string kernel_pattern::text() const {
  std::string printed;
  if (!read.empty()) printed += "read=" + detail::print_names(read) + ' ';
  if (!write.empty()) printed += "write=" + detail::print_names(write) + ' ';
  printed += order == access_order::linear ? "order=linear" : "order=random";
  return weight == 1 ? printed : fmt::format("{} weight={}", printed, weight);
}

}  // namespace interlane
