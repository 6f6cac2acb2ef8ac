#include "convert/cpu/streaming.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cpu {
namespace {

constexpr line_span no_lines{};

line_span lines_at(const std::byte* from, std::size_t bytes, const std::byte* to = nullptr) {
  return {address_of(from), address_of(from) + bytes, address_of(to) - address_of(from)};
}

std::size_t bytes_into_line(const std::byte* at) { return address_of(at) % line_bytes; }

std::size_t bytes_to_line(const std::byte* at) {
  return (line_bytes - bytes_into_line(at)) % line_bytes;
}

/// The bytes of an image that fit its first page, which also holds the spare line before the image.
constexpr std::size_t first_page_bytes = page_bytes - line_bytes;

/// The offset in a page at which an image of `block` records must start so that no store crosses a
/// page boundary: the image either ends in that page, or crosses to the next between two records.
std::size_t unsplit_start(std::size_t stride, std::size_t block) {
  if (block * stride + segment_bytes <= first_page_bytes) return line_bytes;
  const std::size_t whole_lines = std::lcm(stride, line_bytes);
  const std::size_t aligned = first_page_bytes / whole_lines * whole_lines;
  const bool rest_fits = block * stride <= aligned + page_bytes;
  return page_bytes - (rest_fits ? aligned : first_page_bytes / stride * stride);
}

/// The two images of a block of the destination, and for each the lines to stream. Only aligned
/// lines can be streamed, so if a group of the destination is misaligned, its first line starts
/// before the image, with the last bytes of the previous block.
class block_images {
 public:
  block_images(const records& to, std::size_t block) : shape_(to.shape) {
    const std::size_t groups = to.bases ? to.shape->groups.size() : 0;
    // A spare line before each group holds those bytes of the previous block, and one after it
    // absorbs stores that pass the last record.
    std::size_t bytes = 0;
    for (std::size_t group = 0; group < groups; ++group) {
      bytes += to.shape->group_bytes(group, block) + 2 * line_bytes;
    }
    const bool unsplit = block <= unsplit_records(*shape_);
    memory_.resize(2 * (bytes + (unsplit ? page_bytes : 0)) + line_bytes);
    std::byte* next = memory_.data() + bytes_to_line(memory_.data());
    for (std::size_t image = 0; image < 2; ++image) {
      for (std::size_t group = 0; group < groups; ++group) {
        const std::size_t size = to.shape->group_bytes(group, block);
        std::byte* start = to.tile(group, 0);
        const std::size_t lead = bytes_into_line(start);
        next += line_bytes;
        if (unsplit) next += (unsplit_start(size / block, block) - address_of(next)) % page_bytes;
        bases_[image].push_back(next);
        lines_[image].push_back(lines_at(next - lead, size, start - lead + image * size));
        if (image == 0 && lead != 0) {
          std::memcpy(next - lead, start - lead, lead);
          misaligned_.push_back(group);
        }
        next += size + line_bytes;
      }
      lines_[image].push_back(no_lines);
    }
  }

  records image(std::size_t index) const { return {shape_, bases_[index].data(), 0}; }
  const line_span* lines(std::size_t index) const { return lines_[index].data(); }

  /// Call this once an image has been streamed. It points the image's lines two blocks further on,
  /// and carries its last bytes over to the front of the other image.
  void recycle(std::size_t index) {
    for (line_span& span : lines_[index]) span.distance += 2 * (span.end - span.from);
    for (const std::size_t group : misaligned_) {
      const line_span& span = lines_[index][group];
      const std::byte* end = bases_[index][group] + (span.end - span.from);
      std::memcpy(bases_[1 - index][group] - line_bytes, end - line_bytes, line_bytes);
    }
  }

  /// Ends the stream: writes the bytes that were carried over to the front of image `index`.
  void write_rest(std::size_t index) const {
    for (const std::size_t group : misaligned_) {
      const line_span& span = lines_[index][group];
      const std::size_t lead = address_of(bases_[index][group]) - span.from;
      std::memcpy(reinterpret_cast<void*>(span.from + span.distance), bases_[index][group] - lead,
                  lead);
    }
  }

 private:
  const geometry* shape_;
  std::vector<std::byte> memory_;
  std::array<std::vector<std::byte*>, 2> bases_;
  std::array<std::vector<line_span>, 2> lines_;
  std::vector<std::size_t> misaligned_;
};

/// The source's lines to prefetch. They come a stretch at a time, which is one block, or several if
/// the source has many columns.
class source_lines {
 public:
  source_lines(const records& from, std::span<const std::size_t> groups, std::size_t block,
               std::size_t most_stretch_bytes) {
    // DRAM is slow at short bursts from more streams than a processor's own prefetcher follows.
    constexpr std::size_t most_followed_streams = 24;
    constexpr std::size_t least_burst_bytes = 2048;
    for (const std::size_t group : groups) block_bytes_ += from.shape->group_bytes(group, block);
    if (groups.size() > most_followed_streams) {
      blocks_ = std::max<std::size_t>(
          1, std::min(least_burst_bytes * groups.size(), most_stretch_bytes) / block_bytes_);
    }
    for (const std::size_t group : groups) {
      const std::size_t bytes = from.shape->group_bytes(group, block * blocks_);
      spans_.push_back(lines_at(from.tile(group, 0), round_up(bytes, line_bytes)));
      spans_.back().distance = bytes;
    }
    spans_.push_back(no_lines);
  }

  std::size_t block_bytes() const { return block_bytes_; }
  std::size_t stretch_blocks() const { return blocks_; }

  const line_span* next_stretch() {
    for (line_span& span : spans_)
      span = {span.from + span.distance, span.end + span.distance, span.distance};
    return spans_.data();
  }

 private:
  std::size_t block_bytes_ = 0;
  std::size_t blocks_ = 1;
  std::vector<line_span> spans_;  ///< Their distance is that to the next stretch.
};

/// Converts the first block, and finds how far each turn must move the prefetches for those of a
/// block to last to its end. Idle prefetches that move on by a byte count the turns.
void convert_first(block_converter convert, const records& image, std::size_t prefetched_bytes,
                   memory_work& work) {
  const std::uintptr_t start = address_of(&no_lines);
  const line_queue queue = std::exchange(work.prefetches, {&no_lines, {start, UINTPTR_MAX}});
  work.prefetch_step = 1;
  convert(0, image, work);
  const std::size_t turns = std::exchange(work.prefetches, queue).current.from - start;
  work.prefetch_step = std::min(line_bytes, prefetched_bytes / (turns + 1) + 1);
}

}  // namespace

std::vector<std::size_t> dense_groups(const routing& routes) {
  const geometry& from = *routes.from;
  std::vector<std::ptrdiff_t> used(from.groups.size(), 0);
  for (const route& path : routes.routes)
    used[path.from.group] += static_cast<std::ptrdiff_t>(path.source_size() * from.width);
  std::vector<std::size_t> groups;
  for (std::size_t group = 0; group < used.size(); ++group) {
    const std::ptrdiff_t stride = from.groups[group].tile_stride;
    if (used[group] > 0 && stride > 0 &&
        stride <= 2 * std::max<std::ptrdiff_t>(used[group], line_bytes))
      groups.push_back(group);
  }
  return groups;
}

std::size_t whole_line_records(const geometry& shape) {
  std::size_t tiles = 1;
  for (const group_geometry& group : shape.groups)
    tiles = std::max(tiles, line_bytes / std::gcd<std::size_t>(group.tile_stride, line_bytes));
  return shape.width * tiles;
}

std::size_t unsplit_records(const geometry& to) {
  if (to.width > 1 || to.groups.size() > 1) return 0;
  const auto stride = static_cast<std::size_t>(to.groups[0].tile_stride);
  if (stride % segment_bytes == 0) return 0;
  // The segment of a short record spills into the next, so no page may end between them.
  return stride < segment_bytes ? (first_page_bytes - segment_bytes) / stride
                                : first_page_bytes / stride + page_bytes / stride;
}

void stream_blocks(const kernel_set& kernels, const step_list& steps, block shape,
                   std::size_t blocks, const records& from, const records& to,
                   std::span<const std::size_t> prefetched_groups, const block_sizes& sizes) {
  scratch_columns scratch;
  std::array<call_list, 2> calls = {call_list(kernels, scratch), call_list(kernels, scratch)};
  stream_blocks(kernels, shape.size(), blocks, from, to, prefetched_groups, sizes,
                [&](std::size_t n, const records& image, memory_work& work) {
                  if (n < 2) calls[n].bind(steps, shape.length, from, image, owner::target);
                  calls[n % 2].run(shape, work);
                  shape.first_run += static_cast<std::ptrdiff_t>(shape.runs);
                });
}

void stream_blocks(const kernel_set& kernels, std::size_t block_records, std::size_t blocks,
                   const records& from, const records& to,
                   std::span<const std::size_t> prefetched_groups, const block_sizes& sizes,
                   block_converter convert) {
  block_images images(to, block_records);
  source_lines ahead(from, prefetched_groups, block_records, sizes.stretch_bytes);
  memory_work work{true, {&no_lines}, {&no_lines}};
  std::size_t left_in_stretch = 0;
  for (std::size_t n = 0; n < blocks; ++n) {
    if (left_in_stretch == 0) {
      left_in_stretch = ahead.stretch_blocks();
      if (n + left_in_stretch < blocks) work.prefetches.next = ahead.next_stretch();
    }
    n == 0 ? convert_first(convert, images.image(0), ahead.block_bytes(), work)
           : convert(n, images.image(n % 2), work);
    kernels.drain(work, --left_in_stretch == 0);
    if (n > 0) images.recycle((n - 1) % 2);
    work.writes.next = images.lines(n % 2);
  }
  kernels.drain(work, false);
  images.recycle((blocks - 1) % 2);
  images.write_rest(blocks % 2);
  kernels.finish_streaming();
}

void stream_bytes(const kernel_set& kernels, std::byte* to, const std::byte* from,
                  std::size_t bytes) {
  const std::size_t head = std::min(bytes, bytes_to_line(to));
  const std::size_t tail = head + (bytes - head) / line_bytes * line_bytes;
  const std::size_t ahead = std::min<std::size_t>(tail - head, 2048);
  const std::array<line_span, 2> prefetches = {lines_at(from + head + ahead, tail - head - ahead),
                                               no_lines};
  const std::array<line_span, 2> writes = {lines_at(from + head, tail - head, to + head), no_lines};
  memory_work work{true, {prefetches.data()}, {writes.data()}};
  std::memcpy(to, from, head);
  kernels.drain(work, false);
  std::memcpy(to + tail, from + tail, bytes - tail);
  kernels.finish_streaming();
}

}  // namespace interlane::detail::cpu
