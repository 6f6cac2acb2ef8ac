#include "advise/page_figures.hpp"

#include <algorithm>

#include "advise/words.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t colours = 8;
// In the figures' own units.
constexpr std::size_t byte_width = 3;
constexpr std::size_t sector_gap = 4;
constexpr std::size_t row_height = 12;
constexpr std::size_t row_pitch = 16;
constexpr std::size_t figure_width = gpu_line_bytes * byte_width + 3 * sector_gap + 2;

std::size_t x_of_byte(std::size_t byte) {
  return 1 + byte * byte_width + byte / sector_bytes * sector_gap;
}

/// Bytes `first` to `end` of a line, which are alike and in one sector.
std::string run_figure(const line_picture& line, std::size_t first, std::size_t end, std::size_t y,
                       const std::optional<schema>& record) {
  const auto [lane, leaf] = line.bytes[first];
  const bool used = lane != byte_picture::none;
  const bool named = record && leaf != byte_picture::none;
  const std::size_t width = (end - first) * byte_width;
  std::string tip = named ? html_text(record->leaves()[leaf].name) : used ? "loaded" : "";
  if (used) tip += fmt::format(", lane {}", lane);
  std::string svg = fmt::format(
      R"(<rect class="{} {}" x="{}" y="{}" width="{}.4" height="{}"><title>{}</title></rect>)",
      named  ? colour_class(*record, leaf)
      : used ? "c0"
             : "gap",
      used                  ? "used"
      : line.fetches(first) ? "wasted"
                            : "spared",
      x_of_byte(first), y, width - 1, row_height, tip.empty() ? "unused" : tip);
  if (used && end - first >= 4) {
    svg += fmt::format(R"(<text class="lane" x="{}" y="{}">{}</text>)",
                       x_of_byte(first) + width / 2, y + 9, lane);
  }
  return svg;
}

std::string open_figure(std::string_view label, std::size_t height) {
  return fmt::format(R"(<svg role="img" aria-label="{}" viewBox="0 0 {} {}">)", label, figure_width,
                     height);
}

}  // namespace

std::string html_text(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const auto [code, bytes, valid] = take_character(text);
    const bool turns_text =
        (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    if (!valid || code < 0x20 || (code >= 0x7F && code < 0xA0) || turns_text) {
      for (const char byte : bytes)
        escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    } else if (std::string_view("&<>\"'").find(bytes) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<unsigned>(code));
    } else {
      escaped += bytes;
    }
  }
  return escaped;
}

std::string colour_class(const schema& record, std::size_t leaf) {
  return fmt::format("c{}",
                     (record.fields().size() > 1 ? record.leaves()[leaf].field : leaf) % colours);
}

std::string sector_figure(const picture_state& picture) {
  std::string svg = open_figure("The bytes that a warp loads", picture.lines.size() * row_pitch);
  std::size_t y = 2;
  for (const line_picture& line : picture.lines) {
    for (std::size_t first = 0, end = 1; end <= gpu_line_bytes; ++end) {
      if (end % sector_bytes != 0 && line.bytes[end] == line.bytes[first]) continue;
      svg += run_figure(line, first, end, y, picture.record);
      first = end;
    }
    for (std::size_t byte = 0; byte < gpu_line_bytes; byte += sector_bytes) {
      if (!line.fetches(byte)) continue;
      svg += fmt::format(
          R"(<rect class="sector" x="{}.4" y="{}.4" width="{}.6" height="{}.2" rx="1.5"/>)",
          x_of_byte(byte) - 1, y - 1, sector_bytes * byte_width, row_height + 1);
    }
    y += row_pitch;
  }
  return svg + "</svg>";
}

std::string bank_figure(const picture_state& picture) {
  const std::size_t most = *std::max_element(picture.bank_words.begin(), picture.bank_words.end());
  const std::size_t step = std::clamp<std::size_t>(64 / most, 2, 8);
  const std::size_t floor = std::max<std::size_t>(most * step, 16);
  std::string svg = open_figure("The words that a warp asks of each bank", floor + 14);
  for (std::size_t bank = 0; bank < shared_banks; ++bank) {
    const std::size_t words = picture.bank_words[bank];
    const std::size_t x = x_of_byte(bank * bank_bytes);
    svg += fmt::format(
        R"(<g><title>bank {}: {}</title><rect class="floor" x="{}" y="{}" width="11" height="1.5"/>)",
        bank, count_of(words, "word"), x, floor + 1);
    for (std::size_t word = 0; word < words; ++word) {
      svg += fmt::format(R"(<rect class="{}" x="{}" y="{}" width="11" height="{}.3"/>)",
                         word == 0 ? "word" : "conflict", x, floor - (word + 1) * step, step - 1);
    }
    if (bank % 8 == 0 || bank + 1 == shared_banks) {
      svg +=
          fmt::format(R"(<text class="axis" x="{}.5" y="{}">{}</text>)", x + 5, floor + 12, bank);
    }
    svg += "</g>";
  }
  return svg + "</svg>";
}

std::string bar_figure(double predicted, double measured) {
  const auto bar = [](const char* kind, double share, int y, int height) {
    return fmt::format(R"(<rect class="{}" y="{}" width="{:.2f}%" height="{}" rx="3"/>)", kind, y,
                       std::max(0.5, 100 * share), height);
  };
  return R"(<svg class="bar" aria-hidden="true">)" +
         (measured > 0 ? bar("predicted", predicted, 0, 10) + bar("measured", measured, 12, 6)
                       : bar("predicted", predicted, 0, 18)) +
         "</svg>";
}

}  // namespace interlane::detail
