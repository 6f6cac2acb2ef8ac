// Advice as a table for the terminal.

#include <ostream>

#include "advise/reasons.hpp"
#include "advise/words.hpp"
#include "base/names.hpp"
#include "interlane/base/printable.hpp"

namespace interlane {
namespace detail {
namespace {

std::string advice_heading(const advice& ranked) {
  std::string text =
      fmt::format("{} of {}, predicted for the {}", count_of_records(ranked.count),
                  count_of(advised_record(ranked).size(), "byte"), printable(ranked.gpu));
  if (ranked.measured_on == ranked.gpu) {
    text += " and measured on it";
  } else if (!ranked.measured_on.empty()) {
    text += fmt::format(" but measured on the {}, which a calibration would model",
                        printable(ranked.measured_on));
  }
  for (std::size_t i = 0; i < ranked.kernels.size(); ++i)
    text += fmt::format("\nkernel {}: {}", i + 1, printable(ranked.kernels[i].text()));
  return text;
}

std::string advice_row(const ranking_row& each, const layout_advice& best) {
  std::string times = fmt::format("{:>9}  {:>7.2f}x  ", readable_time(each.predicted_us),
                                  each.predicted_us / best.predicted_us);
  if (each.measured) {
    times += fmt::format("{:>8}  {:>5.1f}%  ", readable_time(each.measured->median_us),
                         100 * each.measured->noise);
  } else if (best.measured) {
    times += fmt::format("{:>8}  {:>6}  ", "-", "-");
  }
  return fmt::format("{0}{1}\n{2}{3}\n{2}{4}\n", times, printable(each.title),
                     std::string(times.size() + 2, ' '), each.reason, printable(each.code));
}

}  // namespace
}  // namespace detail

std::string advice::text() const {
  std::string text = detail::advice_heading(*this);
  text += fmt::format("\n\npredicted  relative  {}layout\n",
                      best().measured ? "measured   noise  " : "");
  for (const detail::ranking_row& each : detail::ranking_rows(*this))
    text += detail::advice_row(each, best());
  text += '\n';
  for (const std::string& note : notes) text += printable(note) + '\n';
  return text;
}

std::ostream& operator<<(std::ostream& out, const advice& ranked) { return out << ranked.text(); }

}  // namespace interlane
