// A warp's picture for the terminal.

#include <fmt/core.h>

#include "advise/picture.hpp"
#include "base/names.hpp"
#include "interlane/base/printable.hpp"

namespace interlane {
namespace detail {
namespace {

constexpr std::size_t map_columns = 64;
constexpr std::string_view lane_marks = "0123456789abcdefghijklmnopqrstuv";

/// A row of text that changes its colour only where it must.
class painted_row {
 public:
  painted_row(std::string_view label, bool coloured)
      : text_(fmt::format("{:>8}  ", label)), coloured_(coloured) {}

  /// `style` is the parameter of an ANSI escape, or empty.
  void add(std::string_view marks, std::string_view style = "") {
    if (coloured_ && style != style_)
      text_ += fmt::format("\x1b[0{}{}m", style.empty() ? "" : ";", style);
    style_ = style;
    text_ += marks;
  }

  std::string finish() {
    add("");
    return text_.substr(0, text_.find_last_not_of(' ') + 1) + '\n';
  }

 private:
  std::string text_;
  std::string_view style_;
  bool coloured_;
};

/// Each mark stands for `step` bytes, from byte `first` of the line on.
std::string map_row(const line_picture& line, std::size_t first, std::size_t step, bool coloured) {
  constexpr std::string_view lane_styles[] = {"30;46", "30;42", "30;43", "30;45"};
  painted_row row(std::to_string(line.address + first), coloured);
  for (std::size_t byte = first; byte < first + map_columns * step; byte += step) {
    if (byte % sector_bytes == 0) row.add("|", "2");
    const int lane = line.bytes[byte].lane;
    if (lane != byte_picture::none) {
      row.add(lane_marks.substr(lane, 1), lane_styles[lane % 4]);
    } else {
      line.fetches(byte) ? row.add(".", "31") : row.add(" ");
    }
  }
  row.add("|", "2");
  return row.finish();
}

/// A bank has two columns, which under a whole line are those of its word.
std::string bank_row(const picture_state& picture, bool coloured) {
  painted_row row("banks", coloured);
  for (std::size_t bank = 0; bank < shared_banks; ++bank) {
    if (bank % 8 == 0) row.add("|", "2");
    const std::size_t words = picture.bank_words[bank];
    words == 0 ? row.add("  ") : row.add(fmt::format("{:<2}", words), words > 1 ? "1;31" : "32");
  }
  row.add("|", "2");
  return row.finish();
}

/// The bytes that each lane loads, then the banks.
std::string warp_map(const picture_state& picture, bool coloured) {
  const std::size_t step = picture.narrowest_piece == 1 ? 1 : 2;
  std::string text;
  for (const line_picture& line : picture.lines) {
    for (std::size_t first = 0; first < gpu_line_bytes; first += map_columns * step) {
      if (step == 2 || line.fetches(first) || line.fetches(first + sector_bytes)) {
        text += map_row(line, first, step, coloured);
      }
    }
  }
  if (picture.lines_left_out > 0) {
    text += fmt::format("{:10}and {} of 128 bytes\n", "",
                        count_of(picture.lines_left_out, "more line"));
  }
  return text + '\n' + bank_row(picture, coloured) +
         fmt::format(
             "\nBetween two bars is a sector, and a mark is {}: 0 to v for the lane that loads it, "
             "or a dot\n"
             "if it is fetched unused. The last row counts the words in each bank, where they "
             "clash most.\n",
             count_of(step, "byte"));
}

}  // namespace
}  // namespace detail

std::string warp_picture::text(bool coloured) const {
  using namespace detail;
  const warp_cost& cost = state_->cost;
  std::string text = fmt::format("Each lane loads {}, in {}.\n\n", printable(state_->caption),
                                 count_of(cost.requests, "request"));
  text += fmt::format("global memory  {} of 32 bytes, {:.3g}% used",
                      count_of(cost.global_sectors, "sector"), 100 * cost.used_share());
  if (cost.distinct_sectors != cost.global_sectors) {
    text += fmt::format("; without repeats {}, {:.3g}% used", cost.distinct_sectors,
                        state_->percent_of_distinct_used());
  }
  text += fmt::format("\nshared memory  {} pass{}, {}\n\n", cost.shared_passes,
                      cost.shared_passes == 1 ? "" : "es",
                      cost.shared_conflicts == 0
                          ? "no conflict"
                          : fmt::format("{} of them for bank conflicts", cost.shared_conflicts));
  return text + warp_map(*state_, coloured);
}

}  // namespace interlane
