// The block passes through a buffer of a few megabytes. It holds whole tiles, so each group is one
// read or write. Where one tile is too large for that, the buffer is `soa` over some lanes of a
// tile, and each leaf is one read or write.

#include "io/block.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "device/host_memory.hpp"
#include "interlane/layout/formula.hpp"
#include "io/byte_order.hpp"
#include "view/storage.hpp"

namespace interlane::detail {
namespace {

/// Only a buffer for thousands of groups is larger.
constexpr std::size_t large_buffer_bytes = std::size_t{32} << 20;

/// With less than this in each read or write, the system calls cost more than the copying.
constexpr std::size_t least_piece_bytes = std::size_t{128} << 10;

/// Pieces of less than a page cost as much as whole ones, which justifies more memory.
constexpr std::size_t page_piece_bytes = std::size_t{4} << 10;

/// Each conversion of a batch finds the address of every leaf anew.
constexpr std::size_t least_leaf_bytes = 256;

struct buffer_limits {
  std::size_t least;
  std::size_t most;
};

/// A reader's buffer and a writer's together stay below 256 MB.
constexpr buffer_limits table_buffer{batch_bytes, std::size_t{112} << 20};

/// One thread reads and converts a part, so its buffer should stay in that core's own cache.
constexpr buffer_limits part_buffer{std::size_t{256} << 10, large_buffer_bytes};

/// The bytes of one tile of every group.
std::size_t tile_bytes(const geometry& shape) {
  std::size_t bytes = 0;
  for (const group_geometry& group : shape.groups) bytes += group.tile_stride;
  return bytes;
}

std::size_t buffer_capacity(const geometry& shape, std::size_t count, buffer_limits limits) {
  const std::size_t groups = shape.groups.size();
  const std::size_t wanted =
      std::max({std::min(groups * least_piece_bytes, large_buffer_bytes), groups * page_piece_bytes,
                shape.record.leaves().size() * least_leaf_bytes});
  const std::size_t bytes = std::clamp(wanted, limits.least, limits.most);
  return std::min(count, std::max<std::size_t>(1, bytes / tile_bytes(shape)) * shape.width);
}

class block_buffer {
 public:
  explicit block_buffer(file_block block, buffer_limits limits = table_buffer)
      : block_(std::move(block)),
        by_leaf_(block_.shape->width > 1 && tile_bytes(*block_.shape) > large_buffer_bytes),
        shape_(by_leaf_ ? arrange(block_.shape->record, "soa") : block_.shape),
        capacity_(buffer_capacity(*shape_, block_.count, limits)),
        memory_(allocate_host(shape_->block_bytes(capacity_), shape_->block_alignment())),
        view_(view_access::make_block(shape_, memory_.get(), capacity_)) {}

  const file_block& block() const { return block_; }
  const geometry& shape() const { return *shape_; }
  std::size_t size() const { return size_; }
  dynamic_view slice(std::size_t first, std::size_t count) const {
    return view_.slice(first, count);
  }

  /// Moves on to the records after the present ones.
  void advance() {
    first_ += size_;
    size_ = std::min(capacity_, block_.count - first_);
    const std::size_t width = block_.shape->width;
    if (by_leaf_) size_ = std::min(size_, width - first_ % width);
  }

  /// A group of the buffer, and where those bytes belong in the file.
  std::span<std::byte> bytes(std::size_t group) const {
    return {view_access::records_of(view_).bases[group], shape_->group_bytes(group, size_)};
  }
  std::size_t file_offset(std::size_t group) const {
    const geometry& stored = *block_.shape;
    const leaf_place place = by_leaf_ ? stored.place_of_leaf(group) : leaf_place{group, 0};
    const std::size_t lane_bytes = by_leaf_ ? stored.record.leaves()[group].type.size : 0;
    return block_.starts[place.group] + place.offset +
           lane_offset(first_, stored.width, stored.groups[place.group].tile_stride, lane_bytes);
  }

  void swap_bytes() const {
    // Each leaf is a pass over the records, so take as many at a time as stay in the L1 cache.
    const std::size_t step = std::max<std::size_t>(16, (16 << 10) / shape_->record.size());
    for (std::size_t first = 0; first < size_ && !block_.swaps.empty(); first += step) {
      for (std::size_t i = 0; i < block_.swaps.size(); ++i) {
        swap_leaf(i, first, std::min(step, size_ - first));
      }
    }
  }

 private:
  void swap_leaf(std::size_t index, std::size_t first, std::size_t count) const {
    const std::size_t number = block_.swaps[index];
    if (number == 1) return;
    const auto [group, offset] = shape_->place_of_leaf(index);
    std::byte* start = view_access::records_of(view_).tile(group, first) + offset;
    for (std::size_t at = 0; at < shape_->record.leaves()[index].type.size; at += number) {
      reverse_bytes(start + at, number, shape_->groups[group].tile_stride, count);
    }
  }

  file_block block_;
  bool by_leaf_;
  shared_geometry shape_;
  std::size_t capacity_;
  std::shared_ptr<std::byte> memory_;
  dynamic_view view_;
  std::size_t first_ = 0;
  std::size_t size_ = 0;
};

class block_reader final : public table_reader {
 public:
  block_reader(const input_file& file, file_block block, const schema& wanted,
               buffer_limits limits = table_buffer)
      : file_(file),
        wanted_(wanted),
        buffer_(std::move(block), limits),
        needed_(buffer_.shape().groups.size()) {
    const geometry& shape = buffer_.shape();
    for (std::size_t i = 0; i < shape.record.leaves().size(); ++i) {
      if (wanted.find_leaf(shape.record.leaves()[i].name))
        needed_[shape.place_of_leaf(i).group] = true;
    }
  }

  batch next(std::size_t most) override {
    if (taken_ == buffer_.size()) {
      buffer_.advance();
      for (std::size_t group = 0; group < needed_.size(); ++group) {
        if (needed_[group]) file_.read_unchecked(buffer_.file_offset(group), buffer_.bytes(group));
      }
      file_.check_unchanged();
      buffer_.swap_bytes();
      taken_ = 0;
    }
    const std::size_t count = std::min(most, buffer_.size() - taken_);
    return {count, buffer_.slice(std::exchange(taken_, taken_ + count), count)};
  }

  std::unique_ptr<table_reader> part(std::size_t first, std::size_t count) const override {
    file_block block = buffer_.block();
    if (first % block.shape->width != 0) return nullptr;
    block.count = count;
    for (std::size_t group = 0; group < block.starts.size(); ++group)
      block.starts[group] += block.shape->group_bytes(group, first);
    return std::make_unique<block_reader>(file_, std::move(block), wanted_, part_buffer);
  }

 private:
  const input_file& file_;
  schema wanted_;
  block_buffer buffer_;
  std::vector<bool> needed_;
  std::size_t taken_ = 0;
};

struct tile_gap {
  leaf_place start;
  std::size_t size;
};

/// The bytes of a tile that its first `lanes` records do not use.
std::vector<tile_gap> find_gaps(const geometry& shape, std::size_t lanes) {
  std::vector<tile_gap> used;
  used.reserve(shape.record.leaves().size() + shape.groups.size());
  for (std::size_t i = 0; i < shape.record.leaves().size(); ++i) {
    used.push_back({shape.place_of_leaf(i), lanes * shape.record.leaves()[i].type.size});
  }
  for (std::size_t group = 0; group < shape.groups.size(); ++group) {
    used.push_back({{group, static_cast<std::size_t>(shape.groups[group].tile_stride)}, 0});
  }
  std::sort(used.begin(), used.end(), [](auto& a, auto& b) { return a.start < b.start; });

  std::vector<tile_gap> gaps;
  leaf_place cursor;
  for (const auto& [start, size] : used) {
    if (start.group != cursor.group) cursor = {start.group, 0};
    if (start.offset > cursor.offset) gaps.push_back({cursor, start.offset - cursor.offset});
    cursor.offset = start.offset + size;
  }
  return gaps;
}

class block_writer final : public table_writer {
 public:
  block_writer(output_file& file, file_block block)
      : file_(file),
        buffer_(std::move(block)),
        padding_(find_gaps(buffer_.shape(), buffer_.shape().width)) {
    buffer_.advance();
  }

  std::optional<dynamic_view> room() override {
    return buffer_.slice(filled_, buffer_.size() - filled_);
  }

  void commit(const batch& read) override {
    filled_ += read.count;
    if (filled_ < buffer_.size()) return;
    const geometry& shape = buffer_.shape();
    const std::size_t whole_tiles = filled_ / shape.width;
    // A conversion may carry padding over from its source, and the buffer is used again and again.
    clear(padding_, 0, whole_tiles);
    if (filled_ % shape.width != 0) clear(find_gaps(shape, filled_ % shape.width), whole_tiles, 1);
    buffer_.swap_bytes();
    for (std::size_t group = 0; group < shape.groups.size(); ++group) {
      file_.write(buffer_.file_offset(group), buffer_.bytes(group));
    }
    buffer_.advance();
    filled_ = 0;
  }

 private:
  void clear(const std::vector<tile_gap>& gaps, std::size_t first_tile, std::size_t tiles) const {
    for (const auto& [start, size] : gaps) {
      const std::size_t stride = buffer_.shape().groups[start.group].tile_stride;
      std::byte* gap = buffer_.bytes(start.group).data() + start.offset;
      for (std::size_t tile = first_tile; tile < first_tile + tiles; ++tile) {
        std::memset(gap + tile * stride, 0, size);
      }
    }
  }

  output_file& file_;
  block_buffer buffer_;
  std::vector<tile_gap> padding_;
  std::size_t filled_ = 0;
};

class one_block_sink final : public sink {
 public:
  one_block_sink(output_file& file, file_block block) : file_(file), block_(std::move(block)) {}

  std::unique_ptr<table_writer> write(std::size_t /*table*/) override {
    return write_block(file_, block_);
  }

 private:
  output_file& file_;
  file_block block_;
};

}  // namespace

std::unique_ptr<table_reader> read_block(const input_file& file, file_block block,
                                         const schema& wanted) {
  return std::make_unique<block_reader>(file, std::move(block), wanted);
}

std::unique_ptr<table_writer> write_block(output_file& file, file_block block) {
  return std::make_unique<block_writer>(file, std::move(block));
}

std::unique_ptr<sink> block_sink(output_file& file, file_block block) {
  return std::make_unique<one_block_sink>(file, std::move(block));
}

}  // namespace interlane::detail
