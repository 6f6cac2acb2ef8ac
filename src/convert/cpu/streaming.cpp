#include "convert/cpu/streaming.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

#include "convert/cpu/prefetch_plan.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cpu {
namespace {

line_span lines_at(const std::byte* from, std::size_t bytes, const std::byte* to) {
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

/// The source is prefetched a *stretch* at a time. That is one block, or several if it has more
/// columns than the processor follows, since DRAM is slow at short bursts from those.
std::size_t blocks_in_stretch(const geometry& from, std::span<const std::size_t> groups,
                              std::size_t block, const block_sizes& sizes) {
  constexpr std::size_t least_burst_bytes = 2048;
  if (groups.size() <= most_followed_streams) return 1;
  std::size_t bytes = 0;
  for (const std::size_t group : groups) bytes += from.group_bytes(group, block);
  return std::max<std::size_t>(
      1, std::min(least_burst_bytes * groups.size(), sizes.stretch_bytes) / bytes);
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
  const std::size_t stretch =
      blocks_in_stretch(*from.shape, prefetched_groups, block_records, sizes);
  prefetch_plan ahead;
  memory_work work{.streams = true};
  for (std::size_t n = 0, stretch_end = 0; n < blocks; ++n) {
    convert(n, images.image(n % 2), work);
    // Only the first block can tell how many turns its kernels take.
    if (n == 0)
      ahead = {streams_of(from.from(block_records), prefetched_groups, stretch * block_records),
               stretch * work.idle_turns};
    kernels.drain(work, n == stretch_end);
    if (n == stretch_end) {
      stretch_end += stretch;
      if (stretch_end + 1 < blocks) ahead.start_round(work.prefetches);
    }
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
  memory_work work{true,
                   {address_of(from + head + ahead), address_of(from + tail)},
                   {.current = lines_at(from + head, tail - head, to + head)}};
  std::memcpy(to, from, head);
  kernels.drain(work, false);
  std::memcpy(to + tail, from + tail, bytes - tail);
  kernels.finish_streaming();
}

}  // namespace interlane::detail::cpu
