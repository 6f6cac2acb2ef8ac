#include "io/text_lines.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/interruption.hpp"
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
  if (std::fabs(value) < 0x1p53) return false;
  text.remove_prefix(std::min(text.find_first_not_of("-0"), text.size()));
  if (text.find_first_not_of("0123456789") != std::string_view::npos) return false;
  std::string shortest = fmt::format("{}", std::fabs(value));
  shortest.resize(std::min(shortest.find('e'), shortest.size()));
  std::erase(shortest, '.');
  shortest.resize(text.size(), '0');
  return text != shortest && text != fmt::format("{:.0f}", std::fabs(value));
}

std::string_view hint_for(std::string_view no_number) {
  if (no_number.find(byte_order_mark) != std::string_view::npos)
    return "; it has a byte-order mark, which belongs only at the start of a file";
  if (no_number.find(',') != std::string_view::npos)
    return "; decimals follow a point, and spaces part the numbers";
  return "";
}

/// Lines are counted only for a message, so that no thread needs to know where its piece begins.
std::size_t line_at(const input_file& file, std::size_t offset) {
  std::size_t line = 1;
  char before = 0;
  for (std::size_t at = 0; at < offset; at += text_piece_bytes) {
    for (const char c : file.read_text(at, std::min(text_piece_bytes, offset - at))) {
      line += c == '\r' || (c == '\n' && before != '\r') ? 1 : 0;
      before = c;
    }
  }
  return line;
}

[[noreturn]] void fail_in_line(const input_file& file, std::size_t offset, std::string_view cause) {
  file.fail("line {}: {}", line_at(file, offset), cause);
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
      if (first >= nominal - 1) return text().substr(0, 0);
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
  const auto end_from = [&](const char* from) {
    return std::find_if(from, end_, [&](char c) { return ends_number(c, followers); });
  };
  std::string_view written(at_, end_from(at_));
  // In `1.#INF` the mark starts no comment.
  if (const char* mark = at_ + written.size();
      written.ends_with("1.") && *mark == '#' && !is_space(mark[1])) {
    written = {at_, end_from(mark + 1)};
  }
  if (written.empty()) fail(fmt::format("the {} is missing", role));
  const auto refuse = [&](std::string_view reason) {
    fail(fmt::format("the {} is {}, which {}", role, excerpt(written), reason));
  };

  using wide = std::conditional_t<std::is_integral_v<Number>, long double, double>;
  const auto parsed = parse_unusual_real<wide>(written);
  if (!parsed) refuse(fmt::format("is not a number{}", hint_for(written)));
  const auto [value, too_large] = *parsed;
  if constexpr (std::is_integral_v<Number>) {
    if (value != std::floor(value)) refuse("is not a whole number");
    if (value < 0 && std::is_unsigned_v<Number>) refuse("is negative");
    if (value < std::numeric_limits<Number>::min() || value > std::numeric_limits<Number>::max())
      refuse(std::is_signed_v<Number> ? "does not fit 64 bits with a sign"
                                      : "does not fit 64 bits");
  } else if (too_large) {
    notice(oddity::too_large, written);
  } else if (is_rounded_integer(without_plus(written), value)) {
    notice(oddity::rounded_integer, written);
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
  return front == byte_order_mark ? front.size() : 0;
}

void scan_header(const input_file& file, std::size_t start,
                 const std::function<bool(line_scanner&, bool)>& scan) {
  for (std::size_t bytes = 4096;; bytes *= 16) {
    if (bytes > max_header_bytes) file.fail("a header takes at most 16 MiB");
    std::string text = file.read_text(start, bytes);
    const bool whole = start + text.size() == file.size();
    if (whole) text += '\n';
    text.resize(text.find_last_of(line_endings) + 1);
    line_scanner lines(text);
    try {
      if (scan(lines, whole)) return;
    } catch (const line_fault& fault) {
      fail_in_line(file, start + (fault.at - text.data()), fault.cause);
    }
    if (whole) file.fail("the file ends within its header");
  }
}

text_pieces::text_pieces(const input_file& file, std::size_t start, unsigned threads, pace speed)
    : file_(&file),
      start_(start),
      threads_(threads_for(file.size(), threads)),
      count_(divide_up(file.size() - start, text_piece_bytes)),
      step_(count_) {
  if (speed == pace::at_once) return;
  // A parsed piece takes up to ten times its text, and each thread's heap 64 MiB of address space.
  constexpr unsigned most_threads = 8;
  threads_ = std::min(threads_, most_threads);
  step_ = std::size_t{2} * threads_;
}

void text_pieces::scan(std::size_t pieces,
                       const std::function<void(std::size_t, line_scanner&)>& visit) {
  const std::size_t first = std::exchange(next_, next_ + pieces);
  std::atomic<std::size_t> next = 0;
  std::mutex reporting;
  std::optional<std::pair<std::size_t, std::string>> first_fault;
  run_parallel(threads_, [&](unsigned) {
    piece_reader reader(*file_, start_);
    try {
      for (std::size_t i = 0; (i = next++) < pieces;) {
        poll_interruption();
        const std::string_view text = reader.read(first + i);
        line_scanner lines(text);
        visit(i, lines);
        const std::scoped_lock lock(reporting);
        noticed_.merge(lines.noticed(), reader.offset_of(text.data()));
      }
    } catch (const line_fault& fault) {
      next = pieces;
      const std::scoped_lock lock(reporting);
      const std::size_t offset = reader.offset_of(fault.at);
      if (!first_fault || offset < first_fault->first) first_fault = {offset, fault.cause};
    } catch (...) {
      next = pieces;  // The other threads stop too.
      throw;
    }
  });
  if (first_fault) fail_in_line(*file_, first_fault->first, first_fault->second);
}

void text_pieces::note_oddities() const {
  noticed_.note(*file_, [&](std::size_t offset) { return line_at(*file_, offset); });
}

}  // namespace interlane::detail
