#include "interlane/advise/kernel_pattern.hpp"

#include <algorithm>
#include <charconv>

#include "advise/names.hpp"
#include "advise/workload.hpp"
#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "io/text.hpp"

namespace interlane {
namespace detail {
namespace {

access_order read_order(scanner& in) {
  const std::string_view word = in.word();
  if (word != "linear" && word != "random") in.fail("expected linear or random");
  return word == "linear" ? access_order::linear : access_order::random;
}

double read_weight(scanner& in, std::string_view text) {
  const std::string_view rest = text.substr(in.word().data() - text.data());
  const std::string_view number = rest.substr(0, rest.find_first_of(" \t\r\n"));
  double weight = 0;
  const auto [end, status] = std::from_chars(number.data(), number.data() + number.size(), weight);
  if (status != std::errc() || end != number.data() + number.size() || !is_weight(weight)) {
    in.fail("the weight must be a number from 1e-9 to 1e12");
  }
  // To the scanner, a number like 1.5e-3 is several words.
  for (std::size_t i = 0; i < number.size(); ++i) {
    if (std::string_view(".+-").find(number[i]) == std::string_view::npos) continue;
    in.accept(number[i]);
    if (i + 1 < number.size()) in.word();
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
  std::vector<std::string_view> given;
  while (!in.at_end()) {
    const std::string_view key = in.word();
    if (key != "read" && key != "write" && key != "order" && key != "weight") {
      in.fail("expected read=, write=, order= or weight=");
    }
    if (std::count(given.begin(), given.end(), key) > 0) in.fail("this is given twice");
    given.push_back(key);
    in.expect('=', fmt::format("after {}", key));
    if (key == "order") {
      kernel.order = read_order(in);
    } else if (key == "weight") {
      kernel.weight = read_weight(in, text);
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
