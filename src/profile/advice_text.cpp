// A program's advice for the terminal.

#include <algorithm>
#include <map>
#include <ostream>

#include "advise/words.hpp"
#include "base/names.hpp"
#include "interlane/base/printable.hpp"
#include "profile/phrases.hpp"
#include "profile/signature.hpp"

namespace interlane {
namespace detail {
namespace {

// The text is short. JSON and the page have everything.
constexpr std::size_t most_listed_kernels = 12;
constexpr std::size_t most_listed_families = 6;
constexpr std::size_t most_listed_names = 10;
constexpr std::size_t most_listed_lines = 4;

std::string some_names(std::vector<std::string> names) {
  if (names.size() > most_listed_names) {
    const std::size_t more = names.size() - most_listed_names + 1;
    names.resize(most_listed_names);
    names.back() = fmt::format("and {} more", more);
  }
  return join(names, ", ");
}

std::string kernel_table(const program_advice& given) {
  std::string text = " measured  predicted     calls  limited by  kernel\n";
  const std::size_t listed = std::min(given.kernels.size(), most_listed_kernels);
  for (const kernel_advice& each : std::span(given.kernels).first(listed)) {
    text +=
        fmt::format("{:>9}  {:>9}  {:>8}  {:<10}  {}\n", readable_time(each.measured_us),
                    readable_time(each.predicted_us), each.calls,
                    each.limit.empty() ? "-" : each.limit, printable(brief_name(each.signature)));
  }
  if (listed < given.kernels.size())
    text += fmt::format("and {}\n", count_of(given.kernels.size() - listed, "shorter kernel"));
  return text;
}

std::string use_line(const program_advice& given, const array_use& use) {
  std::vector<std::string> parts;
  if (!use.read.empty()) parts.push_back("reads " + some_names(use.read));
  if (!use.written.empty()) parts.push_back("writes " + some_names(use.written));
  parts.push_back(order_phrase(use));
  const std::string lines = lines_phrase(use);
  return fmt::format("{}: {}{}", brief_name(given.kernels.at(use.kernel).signature),
                     join(parts, "; "), lines.empty() ? "" : " (" + lines + ')');
}

std::string family_text(const program_advice& given, const shown_family& family) {
  std::string text = '\n' + printable(family.title) + '\n';
  for (const array_use& use : family.uses) {
    if (use.kernel < most_listed_kernels) text += "  " + printable(use_line(given, use)) + '\n';
  }
  const array_advice& array = *family.first;
  const auto aos = std::ranges::find(array.layouts, layout("aos"), &layout_advice::layout);
  for (const layout_advice& each : array.layouts) {
    text += fmt::format("{} {:>8}  {:>5.2f}x  {}\n", each.layout == array.best ? "  >" : "   ",
                        readable_time(each.predicted_us), aos->predicted_us / each.predicted_us,
                        printable(each.layout.text()));
  }
  for (const std::string& line : array.code) text += "  " + printable(line) + '\n';
  return text;
}

}  // namespace

std::vector<shown_family> families_to_show(const program_advice& given) {
  std::vector<std::vector<const array_advice*>> families;
  std::map<std::size_t, std::size_t> places;
  for (const array_advice& each : given.arrays) {
    const auto [place, is_new] = places.try_emplace(each.family, families.size());
    if (is_new) families.emplace_back();
    families[place->second].push_back(&each);
  }
  std::vector<shown_family> shown;
  for (const std::vector<const array_advice*>& arrays : families) {
    const array_advice& first = *arrays[0];
    shown_family& made = shown.emplace_back(shown_family{&first, {}, {}});
    double share = 0;
    std::size_t most = 0;
    for (const array_advice* array : arrays) {
      share += array->traffic_share;
      most = std::max(most, array->count);
      for (const array_use& use : array->uses) {
        const auto is_alike = [&](const array_use& other) {
          return std::tie(use.kernel, use.read, use.written, use.order) ==
                 std::tie(other.kernel, other.read, other.written, other.order);
        };
        if (std::ranges::none_of(made.uses, is_alike)) made.uses.push_back(use);
      }
    }
    std::ranges::stable_sort(made.uses, {}, &array_use::kernel);
    const bool are_equal =
        std::ranges::count(arrays, most, &array_advice::count) == std::ssize(arrays);
    made.title =
        fmt::format("{}{}{} of {}, {:.0f}% of the traffic",
                    first.type_name.empty() ? "" : first.type_name + ": ",
                    arrays.size() == 1
                        ? ""
                        : fmt::format("{} arrays of {}", arrays.size(), are_equal ? "" : "up to "),
                    count_of_records(most), count_of(first.record.size(), "byte"), 100 * share);
  }
  return shown;
}

std::string program_heading(const program_advice& given) {
  std::size_t calls = 0;
  double us = 0;
  for (const kernel_advice& each : given.kernels) {
    calls += each.calls;
    us += each.measured_us;
  }
  return fmt::format("{} on the {}{}: {}, {}, {}", given.program, given.gpu,
                     given.partial ? " (partial)" : "", count_of(given.kernels.size(), "kernel"),
                     count_of(calls, "call"), readable_time(us));
}

std::string order_phrase(const array_use& use) {
  std::string phrase(to_string(use.order));
  if (use.order == access_order::strided) phrase += fmt::format(":{}", use.stride);
  return use.visits < 1.05 ? phrase : phrase + ", " + amount(use.visits, "visit");
}

std::string lines_phrase(const array_use& use) {
  std::string phrase;
  std::string file;
  for (std::size_t i = 0; i < use.lines.size(); ++i) {
    if (i == most_listed_lines) return phrase + ",...";
    const std::string& line = use.lines[i];
    const std::size_t number = line.rfind(':') + 1;
    phrase += i > 0 && line.substr(0, number) == file ? ',' + line.substr(number)
                                                      : (i > 0 ? " " : "") + line;
    file = line.substr(0, number);
  }
  return phrase;
}

std::string update_sentence(const program_advice& given) {
  std::vector<std::string> gains;
  double measured = 0;
  double updated = 0;
  for (const kernel_advice& each : given.kernels) {
    measured += each.measured_us;
    updated += each.through_update_us.value_or(each.measured_us);
    if (each.through_update_us)
      gains.push_back(fmt::format("{} {:.2f}x", brief_name(each.signature),
                                  each.measured_us / *each.through_update_us));
  }
  if (gains.empty()) return {};
  const double gain = measured / updated;
  return fmt::format("With no change of layout, il::update would speed up {}{}.", some_names(gains),
                     gain < 1.005 ? ", which the total would not show"
                                  : fmt::format(", and so all kernels {:.2f}x", gain));
}

}  // namespace detail

std::string program_advice::text() const {
  using namespace detail;
  std::string text = printable(program_heading(*this)) + "\n\n" + kernel_table(*this);
  std::size_t left_out = 0;
  const std::vector<shown_family> families = families_to_show(*this);
  for (std::size_t i = 0; i < families.size(); ++i) {
    if (i < most_listed_families || families[i].first->best != "aos") {
      text += family_text(*this, families[i]);
    } else {
      ++left_out;
    }
  }
  if (left_out > 0)
    text += fmt::format("\nand {} with less traffic, to leave as it is\n",
                        count_of(left_out, "more struct"));
  text += '\n' + printable(verdict) + '\n';
  if (const std::string update = update_sentence(*this); !update.empty())
    text += printable(update) + '\n';
  for (const std::string& note : notes) text += printable(note) + '\n';
  return text;
}

std::ostream& operator<<(std::ostream& out, const program_advice& given) {
  return out << given.text();
}

}  // namespace interlane
