#include "io/memory.hpp"

#include <utility>

#include "base/fail.hpp"
#include "device/cuda.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/device/cuda_memory.hpp"
#include "interlane/device/gpu_scope.hpp"
#include "io/list_arrays.hpp"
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

array_reader view_bytes_reader(const dynamic_view& array, cuda_stream stream) {
  return [array, stream](std::size_t offset, std::span<std::byte> bytes) {
    if (bytes.empty()) return;
    copy_bytes(static_cast<const std::byte*>(array.address(0, 0)) + offset, array.device(),
               bytes.data(), device::cpu, bytes.size(), stream);
  };
}

array_writer vector_writer(dynamic_vector& array) {
  return [&array](std::size_t offset, std::span<const std::byte> bytes) {
    copy_bytes(bytes.data(), device::cpu, array.data() + offset, array.device(), bytes.size(),
               nullptr);
  };
}

/// The type of records that are a plain array in every layout.
std::optional<leaf_type> plain_array_type(const dynamic_view& array) {
  const auto leaves = array.schema().leaves();
  if (leaves.size() != 1 || leaves[0].type.size != array.schema().size()) return std::nullopt;
  return leaves[0].type;
}

/// A view does not know the stream of its container, so without a stream we wait for them all.
void wait_for_writers(const dynamic_view& array, cuda_stream stream) {
  if (stream != nullptr || array.device() != device::cuda) return;
  const gpu_scope scope(gpu_of_records(array));
  wait_unless_ordered(std::nullopt);
}

list_info describe_list(const csr_list& list, std::size_t count, cuda_stream stream) {
  const auto type = plain_array_type(list.values);
  if (!type || plain_array_type(list.offsets) != leaf_type::of(scalar::i64)) {
    fail("list {} needs offsets of one i64 leaf and values of one leaf, not {} and {}",
         excerpt(list.name), excerpt(list.offsets.schema().text()),
         excerpt(list.values.schema().text()));
  }
  if (list.offsets.size() != count + 1) {
    fail("list {} has {}, but a table of {} needs {}", excerpt(list.name),
         count_of(list.offsets.size(), "offset"), count_of(count, "record"), count + 1);
  }
  list_info info{list.name, *type, list.values.size()};
  info.longest = check_offsets(info, count, view_bytes_reader(list.offsets, stream));
  return info;
}

class view_reader final : public table_reader {
 public:
  explicit view_reader(const dynamic_view& records) : records_(records) {}

  batch next(std::size_t most) override {
    return {most, records_.slice(std::exchange(done_, done_ + most), most)};
  }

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

class view_source final : public source {
 public:
  view_source(std::vector<borrowed_table> tables, std::map<std::string, std::string> metadata,
              cuda_stream stream)
      : tables_(std::move(tables)), stream_(stream) {
    contents_.metadata = std::move(metadata);
    for (const auto& [name, count, arrays] : tables_) {
      table_info& info = contents_.tables.emplace_back(table_info{name, count});
      if (arrays.records) {
        wait_for_writers(*arrays.records, stream);
        info.record = arrays.records->schema();
        info.layout = arrays.records->layout().value_or("columns");
      }
      for (const csr_list& list : arrays.lists) {
        wait_for_writers(list.values, stream);
        info.lists.push_back(describe_list(list, count, stream));
      }
    }
    check_contents(contents_);
  }

  std::unique_ptr<table_reader> read(const table_info& wanted) const override {
    const csr_view& held = tables_[index_of(tables_, wanted.name)].arrays;
    std::vector<list_arrays<array_reader>> lists;
    for (const list_info& info : wanted.lists) {
      const csr_list& list = held.lists[index_of(held.lists, info.name)];
      lists.push_back(
          {view_bytes_reader(list.offsets, stream_), view_bytes_reader(list.values, stream_)});
    }
    return read_lists_beside(wanted.record ? std::make_unique<view_reader>(*held.records) : nullptr,
                             wanted, std::move(lists));
  }

 private:
  std::vector<borrowed_table> tables_;
  cuda_stream stream_;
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

std::unique_ptr<source> memory_source(std::vector<borrowed_table> tables,
                                      std::map<std::string, std::string> metadata,
                                      cuda_stream stream) {
  return std::make_unique<view_source>(std::move(tables), std::move(metadata), stream);
}

std::unique_ptr<source> memory_source(const dataset& data, cuda_stream stream) {
  std::vector<borrowed_table> tables;
  for (const table& held : data.tables) {
    csr_view& arrays = tables.emplace_back(borrowed_table{held.name, held.size(), {}}).arrays;
    if (held.records) arrays.records = held.records->view();
    for (const list_field& list : held.lists)
      arrays.lists.emplace_back(list.name, list.offsets.view(), list.values.view());
  }
  return memory_source(std::move(tables), data.metadata, stream);
}

std::unique_ptr<source> owning_source(dataset data) {
  return std::make_unique<owned_dataset>(std::move(data));
}

dataset allocate_dataset(const contents& wanted, device where) {
  dataset data{.tables = {}, .metadata = wanted.metadata};
  for (const table_info& info : wanted.tables) {
    table& held = data.tables.emplace_back(table{info.name, std::nullopt});
    if (info.record) held.records.emplace(*info.record, info.layout, info.count, where);
    for (const list_info& list : info.lists) {
      held.lists.push_back(make_list(list.name, list.type, info.count, list.values, where));
    }
  }
  return data;
}

std::unique_ptr<sink> memory_sink(dataset& data, const contents& wanted) {
  return std::make_unique<dataset_sink>(data, wanted);
}

}  // namespace interlane::detail
