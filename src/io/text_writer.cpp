#include "io/text_writer.hpp"

#include <cstring>
#include <span>

#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {
namespace {

// Printing a real takes about as long as converting this many bytes.
constexpr std::size_t bytes_like_a_real = 512;
constexpr std::size_t piece_holes = 2048;
// The text between two reals is mostly no longer than this, and one fixed copy beats a call.
constexpr std::size_t short_text_bytes = 16;

}  // namespace

text_writer::text_writer(output_file& file, unsigned threads)
    : file_(file),
      threads_(threads),
      text_(std::make_unique_for_overwrite<char[]>(cursor_bytes + short_text_bytes)) {}

std::string_view text_writer::fill(std::size_t first, std::size_t count) const {
  std::size_t done = text_before(first);
  char* const start = &printed_[done + first * most_number_bytes];
  char* next = start;
  for (const auto& [value, place, is_float] : std::span(holes_).subspan(first, count)) {
    const std::size_t bytes = place - done;
    bytes <= short_text_bytes ? std::memcpy(next, &text_[done], short_text_bytes)
                              : std::memcpy(next, &text_[done], bytes);
    next += bytes;
    done = place;
    char* const end = next + most_number_bytes;
    next = is_float ? std::to_chars(next, end, static_cast<float>(value)).ptr
                    : std::to_chars(next, end, value).ptr;
  }
  return {start, next};
}

void text_writer::flush() {
  const std::size_t count = holes_.size();
  if (const std::size_t bytes = text_before(count) + count * most_number_bytes;
      bytes > printed_bytes_) {
    printed_ = std::make_unique_for_overwrite<char[]>(2 * bytes);
    printed_bytes_ = 2 * bytes;
  }
  std::vector<std::string_view> pieces(divide_up(count, piece_holes));
  run_chunks(threads_for(count * bytes_like_a_real, threads_), count, piece_holes,
             [&](std::size_t first, std::size_t size) {
               pieces[first / piece_holes] = fill(first, size);
             });
  for (const std::string_view piece : pieces) file_.append(piece);
  file_.append({&text_[text_before(count)], &text_[used_]});
  holes_.clear();
  used_ = 0;
}

}  // namespace interlane::detail
