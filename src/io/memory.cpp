#include "io/memory.hpp"

#include <cstring>
#include <utility>

#include "base/fail.hpp"
#include "container/block_to_fill.hpp"
#include "device/cuda.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/device/cuda_memory.hpp"
#include "interlane/device/gpu_scope.hpp"
#include "io/list_arrays.hpp"
#include "io/parts.hpp"
#include "io/text.hpp"
#include "ragged/table.hpp"

namespace interlane::detail {
namespace {

/// Copies between host and device memory in any pairing, and waits until that is done.
void copy_bytes(const std::byte* from, device from_device, std::byte* to, device to_device,
                std::size_t size, cuda_stream stream) {
  static const schema one_byte = "byte:u8";
  convert({one_byte, "aos", from, size, from_device}, {one_byte, "aos", to, size, to_device},
          {.stream = stream});
  if (from_device == device::cuda || to_device == device::cuda) synchronize(stream);
}

/// A view does not know the stream of its container, so without a stream we wait for them all.
void wait_for_writers(const dynamic_view& array, cuda_stream stream) {
  if (stream != nullptr || array.device() != device::cuda) return;
  const gpu_scope scope(gpu_of_records(array));
  wait_unless_ordered(std::nullopt);
}

/// Reads a plain array of any stride, byte order and device as native bytes on the host.
array_reader items_reader(const dynamic_view& array, cuda_stream stream) {
  return [items = as_items(array), stream](std::size_t offset, std::span<std::byte> bytes) {
    if (bytes.empty()) return;
    const schema& item = items.schema();
    const dynamic_view some = items.slice(offset / item.size(), bytes.size() / item.size());
    const bool is_plain = items.device() == device::cpu && item.is_native();
    if (const std::byte* start = is_plain ? array_start(some) : nullptr) {
      std::memcpy(bytes.data(), start, bytes.size());
      return;
    }
    convert(some, {item.native(), "aos", bytes, some.size()},
            {.stream = stream, .keeps_destination = false});
    if (items.device() == device::cuda) synchronize(stream);
  };
}

/// Reads offsets of any type as `i64`, less `start`.
array_reader offsets_reader(const csr_list& list, std::size_t count, std::int64_t start,
                            cuda_stream stream) {
  return [stored = items_reader(list.offsets, stream), type = offset_type(list, count), start](
             std::size_t offset, std::span<std::byte> bytes) {
    const auto widen = [&]<class Stored>(Stored value) {
      const std::size_t size = bytes.size() / sizeof start;
      stored(offset / sizeof start * sizeof value, bytes.first(size * sizeof value));
      // From the end, so that no offset is overwritten before it is read.
      for (std::size_t i = size; i-- > 0 && (start != 0 || sizeof value < sizeof start);) {
        std::memcpy(&value, bytes.data() + i * sizeof value, sizeof value);
        const auto wide = static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(start);
        std::memcpy(bytes.data() + i * sizeof wide, &wide, sizeof wide);
      }
    };
    if (type == scalar::i32) return widen(std::int32_t{});
    type == scalar::u32 ? widen(std::uint32_t{}) : widen(std::int64_t{});
  };
}

class view_reader final : public table_reader {
 public:
  explicit view_reader(const dynamic_view& records) : records_(records) {}

  batch next(std::size_t most) override {
    return {most, records_.slice(std::exchange(done_, done_ + most), most)};
  }
  void skip(std::size_t count) override { done_ += count; }

 private:
  dynamic_view records_;
  std::size_t done_ = 0;
};

class view_writer final : public table_writer {
 public:
  explicit view_writer(const dynamic_view& records) : rest_(records) {}

  std::optional<dynamic_view> room() override { return rest_; }
  void commit(const batch& read) override {
    rest_ = rest_.slice(read.count, rest_.size() - read.count);
  }

 private:
  dynamic_view rest_;
};

class reader_of_batches final : public table_reader {
 public:
  reader_of_batches(std::vector<std::size_t> counts, batch_opener open)
      : counts_(std::move(counts)), open_(std::move(open)) {}

  batch next(std::size_t most) override {
    batch read = current().next(std::min(most, left_));
    left_ -= read.count;
    return read;
  }

  void skip(std::size_t count) override {
    while (count > 0) {
      table_reader& rows = current();
      const std::size_t skipped = std::min(count, left_);
      if (skipped < left_) rows.skip(skipped);
      left_ -= skipped;
      count -= skipped;
    }
  }

 private:
  table_reader& current() {
    for (; left_ == 0; ++next_) {
      left_ = counts_[next_];
      if (left_ > 0) current_ = open_(next_);
    }
    return *current_;
  }

  std::vector<std::size_t> counts_;
  batch_opener open_;
  std::unique_ptr<table_reader> current_;
  std::size_t next_ = 0;  ///< The batch after the current one.
  std::size_t left_ = 0;  ///< Records of the current one.
};

/// A batch whose lists have been checked.
struct checked_batch {
  table_info info;
  std::optional<dynamic_view> records;
  std::vector<list_arrays<array_reader>> lists;

  std::unique_ptr<table_reader> read(const table_info& wanted) const {
    table_info part{.name = info.name, .count = info.count, .record = wanted.record};
    std::vector<list_arrays<array_reader>> arrays;
    for (const list_info& list : wanted.lists) {
      const std::size_t k = index_of(info.lists, list.name);
      part.lists.push_back(info.lists[k]);
      arrays.push_back(lists[k]);
    }
    return read_lists_beside(wanted.record ? std::make_unique<view_reader>(*records) : nullptr,
                             part, std::move(arrays));
  }
};

/// Whether the offsets of a list span all its values, as in a list_field, or may span some.
enum class list_span { all_values, any_values };

checked_batch check_batch(const csr_view& arrays, const std::string& name, list_span span,
                          cuda_stream stream) {
  checked_batch made{{name, arrays.size()}, arrays.records, {}};
  const std::size_t count = made.info.count;
  if (arrays.records) {
    wait_for_writers(*arrays.records, stream);
    made.info.record = arrays.records->schema();
    made.info.layout =
        fitting_layout(arrays.records->layout().value_or("columns"), made.info.record);
  }
  for (const csr_list& list : arrays.lists) {
    wait_for_writers(list.offsets, stream);
    wait_for_writers(list.values, stream);
    const auto values = static_cast<std::int64_t>(list.values.size());
    std::int64_t first = 0;
    std::int64_t end = values;
    if (span == list_span::any_values) {
      const array_reader offsets = offsets_reader(list, count, 0, stream);
      offsets(0, std::as_writable_bytes(std::span(&first, 1)));
      offsets(count * sizeof end, std::as_writable_bytes(std::span(&end, 1)));
    }
    if (first < 0 || end < first || end > values) {
      fail("the offsets of list {} run from {} to {}, but it has {}", excerpt(list.name), first,
           end, count_of(list.values.size(), "value"));
    }
    list_info& info =
        made.info.lists.emplace_back(list_info::of(list.name, list.values.schema().native()));
    info.values = static_cast<std::size_t>(end - first);
    made.lists.push_back(
        {offsets_reader(list, count, first, stream),
         items_reader(list.values.slice(static_cast<std::size_t>(first), info.values), stream)});
    info.longest = check_offsets(info, count, made.lists.back().offsets);
  }
  return made;
}

class view_source final : public source {
 public:
  view_source(const std::vector<table_view>& tables, std::map<std::string, std::string> metadata,
              list_span span, cuda_stream stream) {
    contents_.metadata = std::move(metadata);
    for (const table_view& rows : tables) {
      if (rows.batches.empty()) fail("a table_view needs a batch, which may be empty");
      const auto held = std::make_shared<checked_table>(checked_table{{}, rows.owner});
      for (const csr_view& arrays : rows.batches) {
        const table_info& info =
            held->batches.emplace_back(check_batch(arrays, rows.name, span, stream)).info;
        if (held->batches.size() == 1) {
          contents_.tables.push_back(info);
        } else {
          add_batch(contents_.tables.back(), info);
        }
      }
      tables_.emplace(rows.name, held);
    }
    check_contents(contents_);
  }

  std::unique_ptr<table_reader> read(const table_info& wanted) const override {
    const std::shared_ptr<const checked_table> held = tables_.at(wanted.name);
    std::vector<std::size_t> counts;
    counts.reserve(held->batches.size());
    for (const checked_batch& next : held->batches) counts.push_back(next.info.count);
    return read_batches(std::move(counts),
                        [held, wanted](std::size_t i) { return held->batches[i].read(wanted); });
  }

 private:
  struct checked_table {
    std::vector<checked_batch> batches;
    std::shared_ptr<const void> owner;
  };

  std::map<std::string, std::shared_ptr<const checked_table>> tables_;
};

class owned_dataset final : public source {
 public:
  explicit owned_dataset(dataset data) : data_(std::move(data)) { contents_ = reader_->contents(); }

  std::unique_ptr<table_reader> read(const table_info& wanted) const override {
    return reader_->read(wanted);
  }
  std::optional<dataset> release() override { return std::move(data_); }

 private:
  dataset data_;
  std::unique_ptr<source> reader_ = memory_source(data_, nullptr);
};

class dataset_sink final : public sink {
 public:
  dataset_sink(dataset& data, const contents& wanted) : data_(data), wanted_(wanted) {}

  std::unique_ptr<table_writer> write(std::size_t index) override {
    table& held = data_.tables[index];
    std::vector<list_arrays<array_writer>> lists;
    lists.reserve(held.lists.size());
    for (list_field& list : held.lists) {
      lists.push_back({vector_writer(list.offsets), vector_writer(list.values)});
    }
    return write_lists_beside(held.records ? std::make_unique<view_writer>(*held.records) : nullptr,
                              wanted_.tables[index], std::move(lists));
  }

 private:
  dataset& data_;
  const contents& wanted_;
};

}  // namespace

array_writer vector_writer(dynamic_vector& array) {
  return [&array](std::size_t offset, std::span<const std::byte> bytes) {
    if (bytes.empty()) return;
    copy_bytes(bytes.data(), device::cpu, array.data() + offset, array.device(), bytes.size(),
               nullptr);
  };
}

void require_same_fields(const table_info& table, const table_info& batch) {
  require_same_fields(table_label(table), {table.record, table.lists}, {batch.record, batch.lists});
}

void add_batch(table_info& table, const table_info& batch) {
  require_same_fields(table, batch);
  table.count += batch.count;
  for (std::size_t k = 0; k < table.lists.size(); ++k) {
    table.lists[k].values += batch.lists[k].values;
    table.lists[k].longest = std::max(table.lists[k].longest, batch.lists[k].longest);
  }
}

std::unique_ptr<table_reader> read_batches(std::vector<std::size_t> counts, batch_opener open) {
  return std::make_unique<reader_of_batches>(std::move(counts), std::move(open));
}

std::unique_ptr<source> memory_source(const std::vector<table_view>& tables,
                                      std::map<std::string, std::string> metadata,
                                      cuda_stream stream) {
  return std::make_unique<view_source>(tables, std::move(metadata), list_span::any_values, stream);
}

std::unique_ptr<source> memory_source(const dataset& data, cuda_stream stream) {
  std::vector<table_view> tables;
  tables.reserve(data.tables.size());
  for (const table& held : data.tables) tables.push_back({held.name, {held.view()}});
  return std::make_unique<view_source>(tables, data.metadata, list_span::all_values, stream);
}

std::unique_ptr<source> owning_source(dataset data) {
  return std::make_unique<owned_dataset>(std::move(data));
}

dataset allocate_dataset(const contents& wanted, device where) {
  dataset data{.tables = {}, .metadata = wanted.metadata};
  for (const table_info& info : wanted.tables) {
    table& held = data.tables.emplace_back(table{info.name, std::nullopt});
    if (info.record) {
      held.records =
          vector_to_fill(arrange(info.record->native(), info.layout), info.count, where, nullptr);
    }
    for (const list_info& list : info.lists) {
      held.lists.push_back(make_list(list, info.count, where));
    }
  }
  return data;
}

std::unique_ptr<sink> memory_sink(dataset& data, const contents& wanted) {
  return std::make_unique<dataset_sink>(data, wanted);
}

}  // namespace interlane::detail
