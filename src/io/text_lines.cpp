#include "io/text_lines.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"
#include "io/contents.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

/// It stays in the L2 cache between the read and the parse.
constexpr std::size_t text_piece_bytes = std::size_t{512} << 10;
constexpr std::string_view line_endings = "\n\r";

/// Whether `text` is an integer that neither is `value` nor has its shortest digits.
bool is_rounded_integer(std::string_view text, double value) {
  text.remove_prefix(std::min(text.find_first_not_of("-0"), text.size()));
  if (std::fabs(value) < 0x1p53 || text.find_first_not_of("0123456789") != std::string_view::npos)
    return false;
  std::string shortest = fmt::format("{}", std::fabs(value));
  shortest.resize(std::min(shortest.find('e'), shortest.size()));
  std::erase(shortest, '.');
  shortest.resize(text.size(), '0');
  return text != shortest && text != fmt::format("{:.0f}", std::fabs(value));
}

/// Lines are counted only for an error, so that no thread needs to know where its piece begins.
[[noreturn]] void fail_in_line(const input_file& file, std::size_t offset, std::string_view cause) {
  std::size_t line = 1;
  char before = 0;
  for (std::size_t at = 0; at < offset; at += text_piece_bytes) {
    for (const char c : file.read_text(at, std::min(text_piece_bytes, offset - at))) {
      line += c == '\r' || (c == '\n' && before != '\r') ? 1 : 0;
      before = c;
    }
  }
  file.fail("line {}: {}", line, cause);
}

/// The lines that start in a piece, read into a buffer that is kept for the next.
class piece_reader {
 public:
  piece_reader(const input_file& file, std::size_t start) : file_(file), start_(start) {}

  std::string_view read(std::size_t piece) {
    // The byte before the piece says whether a line starts with it.
    offset_ = start_ + piece * text_piece_bytes - (piece == 0 ? 0 : 1);
    size_ = 0;
    append(text_piece_bytes + (piece == 0 ? 0 : 1));
    const std::size_t nominal = size_;
    std::size_t first = 0;
    if (piece != 0) {
      first = text().find_first_of(line_endings);
      if (first >= nominal - 1) return {};
    }
    std::size_t last = nominal - 1;
    for (std::size_t searched = last, more = 4096;
         (last = text().find_first_of(line_endings, searched)) == std::string_view::npos;
         more *= 2) {
      searched = size_;
      append(more);
    }
    return text().substr(first, last + 1 - first);
  }

  std::size_t offset_of(const char* at) const { return offset_ + (at - buffer_.data()); }

 private:
  std::string_view text() const { return {buffer_.data(), size_}; }

  /// At the end of the file it adds a line ending instead.
  void append(std::size_t bytes) {
    bytes = std::min(bytes, file_.size() - (offset_ + size_));
    if (buffer_.size() <= size_ + bytes) buffer_.resize(size_ + bytes + 1);
    file_.read(offset_ + size_, std::as_writable_bytes(std::span(buffer_).subspan(size_, bytes)));
    size_ += bytes;
    if (bytes == 0) buffer_[size_++] = '\n';
  }

  const input_file& file_;
  std::size_t start_;
  std::vector<char> buffer_;
  std::size_t offset_ = 0;
  std::size_t size_ = 0;
};

}  // namespace

std::string_view line_scanner::word() const { return {at_, std::find_if(at_, end_, is_space)}; }

std::string_view line_scanner::rest_of_line() {
  const char* start = at_;
  while (*at_ != '\n' && *at_ != '\r') ++at_;
  return {start, at_};
}

void line_scanner::fail(std::string cause) const {
  throw line_fault{at_ == end_ ? at_ - 1 : at_, std::move(cause)};
}

template <class Number>
Number line_scanner::unusual_number(const char* role, std::string_view followers) {
  const std::string_view written(
      at_, std::find_if(at_, end_, [&](char c) { return ends_number(c, followers); }));
  if (written.empty()) fail(fmt::format("the {} is missing", role));
  std::string text(without_plus(written));
  std::replace_if(text.begin(), text.end(), [](char c) { return c == 'd' || c == 'D'; }, 'e');

  using wide = std::conditional_t<std::is_integral_v<Number>, long double, double>;
  wide value = 0;
  const auto [after, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  const auto refuse = [&](std::string_view reason) {
    fail(fmt::format("the {} is {}, which {}", role, excerpt(written), reason));
  };
  if (status == std::errc::invalid_argument || after != text.data() + text.size()) {
    refuse(text.find(',') == std::string::npos
               ? "is not a number"
               : "is not a number; decimals follow a point, and spaces part the numbers");
  }
  if constexpr (std::is_integral_v<Number>) {
    if (value != std::floor(value)) refuse("is not a whole number");
    if (value < 0 && std::is_unsigned_v<Number>) refuse("is negative");
    if (status != std::errc() || value < std::numeric_limits<Number>::min() ||
        value > std::numeric_limits<Number>::max()) {
      refuse("does not fit 64 bits");
    }
  } else if (status != std::errc()) {
    refuse("is beyond the range of f64");
  } else if (is_rounded_integer(text, value)) {
    refuse("has more digits than f64 keeps; to have it rounded, add a point");
  }
  at_ += written.size();
  return static_cast<Number>(value);
}

template double line_scanner::unusual_number(const char*, std::string_view);
template std::int64_t line_scanner::unusual_number(const char*, std::string_view);
template std::uint64_t line_scanner::unusual_number(const char*, std::string_view);

std::size_t text_start(const input_file& file) {
  const std::string front = file.read_text(0, 3);
  if (front.starts_with("\xFF\xFE") || front.starts_with("\xFE\xFF")) {
    file.fail("the text is UTF-16; save it as UTF-8");
  }
  if (front.starts_with("\x1F\x8B") || front == "BZh" || front == "\xFD\x37z") {
    file.fail("the file is compressed; expand it first");
  }
  return front == "\xEF\xBB\xBF" ? front.size() : 0;
}

std::size_t scan_header(const input_file& file, std::size_t start,
                        const std::function<bool(line_scanner&)>& scan) {
  for (std::size_t bytes = 4096;; bytes *= 16) {
    if (bytes > max_header_bytes) file.fail("a header takes at most 16 MiB");
    std::string text = file.read_text(start, bytes);
    const bool whole = start + text.size() == file.size();
    if (whole) text += '\n';
    text.resize(text.find_last_of(line_endings) + 1);
    line_scanner lines(text);
    try {
      if (scan(lines)) return start + (lines.position() - text.data());
    } catch (const line_fault& fault) {
      fail_in_line(file, start + (fault.at - text.data()), fault.cause);
    }
    if (whole) file.fail("the file ends within its header");
  }
}

std::size_t piece_count(const input_file& file, std::size_t start) {
  return divide_up(file.size() - start, text_piece_bytes);
}

void scan_lines(const input_file& file, std::size_t start, unsigned threads,
                const std::function<void(std::size_t, line_scanner&)>& scan) {
  const std::size_t pieces = piece_count(file, start);
  std::atomic<std::size_t> next = 0;
  std::mutex reporting;
  std::optional<std::pair<std::size_t, std::string>> first_fault;
  run_parallel(threads_for(file.size(), threads), [&](unsigned) {
    piece_reader reader(file, start);
    try {
      for (std::size_t piece = 0; (piece = next++) < pieces;) {
        line_scanner lines(reader.read(piece));
        scan(piece, lines);
      }
    } catch (const line_fault& fault) {
      next = pieces;
      const std::scoped_lock lock(reporting);
      const std::size_t offset = reader.offset_of(fault.at);
      if (!first_fault || offset < first_fault->first) first_fault = {offset, fault.cause};
    }
  });
  if (first_fault) fail_in_line(file, first_fault->first, first_fault->second);
}

}  // namespace interlane::detail
