#include "io/list_arrays.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "io/padding.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t offset_bytes = sizeof(std::int64_t);
static_assert(sizeof(std::size_t) == offset_bytes);

[[noreturn]] void fail_list_changed(const list_info& list) {
  fail<file_error>("list {} changed while it was being read", excerpt(list.name));
}

class list_array_reader {
 public:
  list_array_reader(list_info list, list_arrays<array_reader> arrays, std::size_t buffer_bytes)
      : list_(std::move(list)),
        arrays_(std::move(arrays)),
        capacity_(std::max<std::size_t>(1, buffer_bytes / list_.type.size)) {}

  list_batch next(std::size_t first, std::size_t count) {
    first_ = first;
    lengths_.resize(count + 1);
    arrays_.offsets(first * offset_bytes, std::as_writable_bytes(std::span(lengths_)));
    // The values in the buffer are of no use if records were passed over.
    if (lengths_[0] != loaded_ - (buffer_.size() - taken_) / list_.type.size) {
      loaded_ = std::min(lengths_[0], list_.values);
      taken_ = buffer_.size();
    }
    for (std::size_t i = 0; i < count; ++i) lengths_[i] = lengths_[i + 1] - lengths_[i];
    return {std::span(lengths_).first(count), [this](std::size_t most) { return take(most); }};
  }

 private:
  std::span<const std::byte> take(std::size_t most) {
    const std::size_t size = list_.type.size;
    if (taken_ == buffer_.size()) {
      const std::size_t count = std::min(capacity_, list_.values - loaded_);
      if (count == 0) fail_list_changed(list_);
      buffer_.resize(count * size);
      try {
        arrays_.values(loaded_ * size, buffer_);
      } catch (const value_error& fault) {
        throw fault.at(records_before(loaded_ + fault.record()));
      }
      loaded_ += count;
      taken_ = 0;
    }
    const std::size_t bytes = std::min(std::min(most, capacity_) * size, buffer_.size() - taken_);
    return std::span(buffer_).subspan(std::exchange(taken_, taken_ + bytes), bytes);
  }

  /// From the batch's first record up to the one that has this value, which may be in a later
  /// batch.
  std::size_t records_before(std::size_t value) const {
    for (std::size_t record = first_, end = 0;; ++record) {
      arrays_.offsets((record + 1) * offset_bytes, std::as_writable_bytes(std::span(&end, 1)));
      if (value < end) return record - first_;
    }
  }

  list_info list_;
  list_arrays<array_reader> arrays_;
  std::size_t capacity_;  ///< Of the buffer, in values.
  std::vector<std::size_t> lengths_;
  std::vector<std::byte> buffer_;
  std::size_t first_ = 0;   ///< The batch's first record.
  std::size_t loaded_ = 0;  ///< Values of the array.
  std::size_t taken_ = 0;   ///< Bytes of the buffer.
};

class reader_with_lists final : public table_reader {
 public:
  reader_with_lists(std::unique_ptr<table_reader> records, const table_info& table,
                    std::vector<list_arrays<array_reader>> lists)
      : records_(std::move(records)),
        capacity_(batch_capacity(lists.size() * offset_bytes, table.count)) {
    for (std::size_t i = 0; i < lists.size(); ++i) {
      lists_.emplace_back(table.lists[i], std::move(lists[i]), batch_bytes / lists.size());
    }
  }

  batch next(std::size_t most) override {
    most = std::min(most, capacity_);
    batch read = records_ ? records_->next(most) : batch{most};
    for (list_array_reader& list : lists_) read.lists.push_back(list.next(done_, read.count));
    done_ += read.count;
    return read;
  }

  void skip(std::size_t count) override {
    if (records_) records_->skip(count);
    done_ += count;
  }

 private:
  std::unique_ptr<table_reader> records_;
  std::size_t capacity_;
  std::vector<list_array_reader> lists_;
  std::size_t done_ = 0;
};

class writer_with_lists final : public table_writer {
 public:
  writer_with_lists(std::unique_ptr<table_writer> records, const table_info& table,
                    std::vector<list_arrays<array_writer>> arrays)
      : records_(std::move(records)),
        lists_(table.lists),
        arrays_(std::move(arrays)),
        written_(lists_.size()) {}

  std::optional<dynamic_view> room() override { return records_ ? records_->room() : std::nullopt; }

  void commit(const batch& read) override {
    if (records_) records_->commit(read);
    for (std::size_t i = 0; i < lists_.size(); ++i) write_list(i, read.lists[i]);
    done_ += read.count;
  }

 private:
  void write_list(std::size_t i, const list_batch& list) {
    offsets_.assign(1, written_[i]);
    offsets_.insert(offsets_.end(), list.lengths.begin(), list.lengths.end());
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    if (offsets_.back() > lists_[i].values) fail_list_changed(lists_[i]);
    arrays_[i].offsets(done_ * offset_bytes, std::as_bytes(std::span(offsets_)));

    const std::size_t size = lists_[i].type.size;
    while (written_[i] < offsets_.back()) {
      const auto values = without_padding(lists_[i], list.take(offsets_.back() - written_[i]));
      arrays_[i].values(written_[i] * size, values);
      written_[i] += values.size() / size;
    }
  }

  /// The same items with zeros for the padding of their structs.
  std::span<const std::byte> without_padding(const list_info& list,
                                             std::span<const std::byte> items) {
    if (!list.item || list.item->value_bytes() == list.item->size()) return items;
    cleared_.assign(items.begin(), items.end());
    const shared_geometry shape = arrange(*list.item, "aos");
    tile_padding(*shape, 1).clear(std::array{cleared_.data()}, 0, items.size() / list.type.size);
    return cleared_;
  }

  std::unique_ptr<table_writer> records_;
  std::vector<list_info> lists_;
  std::vector<list_arrays<array_writer>> arrays_;
  std::vector<std::size_t> written_;  ///< Values of each list.
  std::vector<std::size_t> offsets_;
  std::vector<std::byte> cleared_;
  std::size_t done_ = 0;
};

}  // namespace

std::size_t check_offsets(const list_info& list, std::size_t count, const array_reader& offsets) {
  std::vector<std::int64_t> piece;
  std::int64_t previous = 0;
  std::int64_t longest = 0;
  for (std::size_t i = 0; i <= count;) {
    piece.resize(batch_capacity(offset_bytes, count + 1 - i));
    offsets(i * offset_bytes, std::as_writable_bytes(std::span(piece)));
    for (const std::int64_t offset : piece) {
      if (offset < previous || (i == 0 && offset != 0)) {
        fail("offset {} of list {} is {}, but offsets start at 0 and never fall", i,
             excerpt(list.name), offset);
      }
      longest = std::max(longest, offset - std::exchange(previous, offset));
      ++i;
    }
  }
  if (static_cast<std::size_t>(previous) != list.values) {
    fail("the last offset of list {} is {}, but it has {}", excerpt(list.name), previous,
         count_of(list.values, "value"));
  }
  return static_cast<std::size_t>(longest);
}

std::unique_ptr<table_reader> read_lists_beside(std::unique_ptr<table_reader> records,
                                                const table_info& table,
                                                std::vector<list_arrays<array_reader>> lists) {
  if (lists.empty()) return records;
  return std::make_unique<reader_with_lists>(std::move(records), table, std::move(lists));
}

std::unique_ptr<table_writer> write_lists_beside(std::unique_ptr<table_writer> records,
                                                 const table_info& table,
                                                 std::vector<list_arrays<array_writer>> lists) {
  if (lists.empty()) return records;
  return std::make_unique<writer_with_lists>(std::move(records), table, std::move(lists));
}

}  // namespace interlane::detail
