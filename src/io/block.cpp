// The block passes through a buffer of a few megabytes. It holds whole tiles, so each group is one
// read or write. Where one tile is too large for that, the buffer is `soa` over some lanes of a
// tile, and each leaf is one read or write.

#include "io/block.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "container/block_to_fill.hpp"
#include "convert/plan_state.hpp"
#include "interlane/layout/formula.hpp"
#include "io/padding.hpp"
#include "record/pieces.hpp"
#include "view/storage.hpp"

namespace interlane::detail {
namespace {

/// Only a buffer for thousands of groups is larger.
constexpr std::size_t large_buffer_bytes = std::size_t{32} << 20;

/// With less than this in each read or write, the system calls cost more than the copying.
constexpr std::size_t least_piece_bytes = std::size_t{128} << 10;

/// Pieces of less than a page cost as much as whole ones, which justifies more memory.
constexpr std::size_t page_piece_bytes = std::size_t{4} << 10;

/// A conversion finds the address of every run anew for each batch, so each run gets at least this
/// much of a batch to pay for that.
constexpr std::size_t least_run_bytes = 256;

struct buffer_limits {
  std::size_t least;
  std::size_t most;
};

/// A buffer holds at least one tile, which is at most large_buffer_bytes. A reader's buffer and a
/// writer's together stay below 256 MB.
constexpr buffer_limits table_buffer{batch_bytes, std::size_t{112} << 20};

/// One thread reads and converts a part, so its buffer should stay in that core's own cache.
constexpr buffer_limits part_buffer{std::size_t{256} << 10, large_buffer_bytes};

/// Each upload takes several of CUDA's calls, for which the threads queue.
constexpr buffer_limits uploaded_part_buffer{std::size_t{3} << 19, large_buffer_bytes / 2};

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
                shape.runs.size() * least_run_bytes});
  const std::size_t bytes = std::clamp(wanted, limits.least, limits.most);
  return std::min(count, std::max<std::size_t>(1, bytes / tile_bytes(shape)) * shape.width);
}

/// Holds one range of a block's records at a time.
class block_buffer {
 public:
  /// For the records from `first` on.
  explicit block_buffer(file_block block, std::size_t first = 0,
                        buffer_limits limits = table_buffer)
      : block_(std::move(block)),
        by_leaf_(block_.shape->width > 1 && tile_bytes(*block_.shape) > large_buffer_bytes),
        shape_(by_leaf_ ? arrange(block_.shape->record, "soa") : block_.shape),
        first_(first - first % shape_->width),
        capacity_(buffer_capacity(*shape_, block_.count - first_, limits)),
        memory_(host_block_to_fill(*shape_, capacity_)),
        view_(view_access::make_block(shape_, memory_.get(), capacity_)) {
    if (!by_leaf_) return;
    leaf_places_.resize(shape_->groups.size());
    for (const leaf_run& run : shape_->runs)
      leaf_places_[run.place.group] = block_.shape->place_at(run.offset);
  }

  const file_block& block() const { return block_; }
  const geometry& shape() const { return *shape_; }
  /// The number in the block of the record after the present ones.
  std::size_t end() const { return first_ + size_; }
  std::size_t size() const { return size_; }
  const dynamic_view& view() const { return view_; }
  /// `first` is a record's number in the block.
  dynamic_view slice(std::size_t first, std::size_t count) const {
    return view_.slice(first - first_, count);
  }

  /// Makes room for this record, the rest of its tile, and as many after it as fit.
  void move_to(std::size_t record) {
    first_ = record - record % shape_->width;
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
    const leaf_place place = by_leaf_ ? leaf_places_[group] : leaf_place{group, 0};
    const std::size_t lane_bytes = by_leaf_ ? shape_->groups[group].leaf_bytes : 0;
    return block_.starts[place.group] + place.offset +
           lane_offset(first_, stored.width, stored.groups[place.group].tile_stride, lane_bytes);
  }

 private:
  file_block block_;
  bool by_leaf_;
  shared_geometry shape_;
  std::vector<leaf_place> leaf_places_;  ///< By leaf: where each group lies in a tile of the file.
  std::size_t first_;
  std::size_t capacity_;
  std::shared_ptr<std::byte> memory_;
  dynamic_view view_;
  std::size_t size_ = 0;
};

/// The plan between the buffer and other memory, if it is one plain copy for each group.
shared_plan plain_plan(const dynamic_view& from, const dynamic_view& to) {
  if (from.device() != device::cpu || to.device() != device::cpu) return nullptr;
  shared_plan planned = kept_plan(from, to);
  const routing& routes = planned->in_order().routes();
  const auto is_one_copy = [&](const route& path) { return is_contiguous(routes, path); };
  return !routes.changes_values && std::ranges::all_of(routes.routes, is_one_copy) ? planned
                                                                                   : nullptr;
}

std::span<std::byte> bytes_at(const dynamic_view& all, const leaf_place& place, std::size_t size) {
  return {view_access::stored_records(all).tile(place.group, 0) + place.offset, size * all.size()};
}

std::size_t offset_of_record(const file_block& block, std::size_t group, std::size_t record) {
  return block.starts[group] + record * block.shape->groups[group].tile_stride;
}

std::vector<bool> needed_groups(const geometry& shape, const schema& wanted) {
  const bool needs_all = shape.groups.size() == 1 || wanted == shape.record;
  std::vector<bool> needed(shape.groups.size(), needs_all);
  if (needs_all) return needed;
  for (const field& member : wanted.fields()) {
    const std::optional<part> held = shape.record.find(member.name);
    // A conversion can also fill a field from several that are named like its parts.
    if (!held) return std::vector<bool>(needed.size(), true);
    const std::size_t end = element_offset(*held, held->element_count() - 1) + held->element_size();
    shape.for_each_run(*held->offset, end - *held->offset,
                       [&](const leaf_run& run) { needed[run.place.group] = true; });
  }
  return needed;
}

class block_reader final : public table_reader {
 public:
  block_reader(const input_file& file, file_block block, const schema& wanted,
               std::size_t first = 0, buffer_limits limits = table_buffer)
      : file_(file),
        wanted_(wanted),
        buffer_(std::move(block), first, limits),
        needed_(needed_groups(buffer_.shape(), wanted)),
        next_(first) {}

  batch next(std::size_t most) override {
    if (next_ >= buffer_.end()) {
      buffer_.move_to(next_);
      for (std::size_t group = 0; group < needed_.size(); ++group) {
        if (needed_[group]) file_.read_unchecked(buffer_.file_offset(group), buffer_.bytes(group));
      }
      file_.check_unchanged();
    }
    const std::size_t count = std::min(most, buffer_.end() - next_);
    return {count, buffer_.slice(std::exchange(next_, next_ + count), count)};
  }

  std::size_t read_as_it_is(const dynamic_view& room) override {
    if (buffer_.block().shape->width > 1) return 0;
    const shared_plan planned = plain_plan(buffer_.view(), room);
    if (!planned) return 0;
    const std::size_t direct_bytes = std::max(batch_bytes / 4, needed_.size() * least_piece_bytes);
    const std::size_t most = batch_capacity(room.schema().size(), room.size(), direct_bytes);
    const dynamic_view some = room.slice(0, most);
    for (const route& path : planned->in_order().routes().routes) {
      file_.read_unchecked(offset_of_record(buffer_.block(), path.from.group, next_),
                           bytes_at(some, path.to, path.size));
    }
    file_.check_unchanged();
    next_ += most;
    return most;
  }

  void skip(std::size_t count) override { next_ += count; }

  std::unique_ptr<table_reader> part(std::size_t first, std::size_t count,
                                     device target) const override {
    file_block block = buffer_.block();
    block.count = first_ + first + count;
    return std::make_unique<block_reader>(
        file_, std::move(block), wanted_, first_ + first,
        target == device::cpu ? part_buffer : uploaded_part_buffer);
  }

 private:
  const input_file& file_;
  schema wanted_;
  block_buffer buffer_;
  std::vector<bool> needed_;
  std::size_t next_;
  std::size_t first_ = next_;
};

class block_writer final : public table_writer {
 public:
  block_writer(output_file& file, file_block block)
      : file_(file), buffer_(std::move(block)), padding_(buffer_.shape(), buffer_.shape().width) {
    buffer_.move_to(0);
  }

  std::optional<dynamic_view> room() override {
    return buffer_.slice(next_, buffer_.end() - next_);
  }

  void commit(const batch& read) override {
    next_ += read.count;
    if (next_ < buffer_.end()) return;
    const geometry& shape = buffer_.shape();
    std::vector<std::byte*> groups(shape.groups.size());
    for (std::size_t group = 0; group < groups.size(); ++group)
      groups[group] = buffer_.bytes(group).data();
    // A conversion may carry padding over from its source, and the buffer is used again and again.
    const std::size_t whole_tiles = buffer_.size() / shape.width;
    padding_.clear(groups, 0, whole_tiles);
    if (const std::size_t lanes = buffer_.size() % shape.width; lanes != 0)
      tile_padding(shape, lanes).clear(groups, whole_tiles, 1);
    for (std::size_t group = 0; group < groups.size(); ++group)
      file_.write(buffer_.file_offset(group), buffer_.bytes(group));
    buffer_.move_to(next_);
  }

  bool write_as_it_is(const batch& read) override {
    // The buffer would be written over this later, unless this takes the place of all of it.
    if (buffer_.block().shape->width > 1 || read.count != buffer_.size() || !padding_.empty())
      return false;
    const shared_plan planned = plain_plan(*read.records, buffer_.view());
    if (!planned) return false;
    for (const route& path : planned->in_order().routes().routes) {
      file_.write(offset_of_record(buffer_.block(), path.to.group, next_),
                  bytes_at(*read.records, path.from, path.size));
    }
    buffer_.move_to(next_ += read.count);
    return true;
  }

 private:
  output_file& file_;
  block_buffer buffer_;
  tile_padding padding_;
  std::size_t next_ = 0;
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

dynamic_view view_of_block(const file_block& block, std::byte* file) {
  std::vector<std::byte*> bases;
  bases.reserve(block.starts.size());
  for (const std::size_t start : block.starts) bases.push_back(file + start);
  return view_access::make(block.shape, std::move(bases), block.count);
}

std::unique_ptr<table_writer> write_block(output_file& file, file_block block) {
  return std::make_unique<block_writer>(file, std::move(block));
}

std::unique_ptr<sink> block_sink(output_file& file, file_block block) {
  return std::make_unique<one_block_sink>(file, std::move(block));
}

}  // namespace interlane::detail
