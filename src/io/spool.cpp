#include "io/spool.hpp"

#include <utility>

#include "io/block.hpp"
#include "io/list_arrays.hpp"
#include "io/memory.hpp"

namespace interlane::detail {
namespace {

class spooled_records final : public table_reader {
 public:
  spooled_records(array_reader bytes, const schema& record, std::size_t count)
      : bytes_(std::move(bytes)), buffer_(record, "aos", batch_capacity(record.size(), count)) {}

  batch next(std::size_t most) override {
    const std::size_t count = std::min(most, buffer_.size());
    const std::size_t size = count * buffer_.schema().size();
    bytes_(std::exchange(done_, done_ + size), {buffer_.data(), size});
    return {count, buffer_.view().slice(0, count)};
  }

 private:
  array_reader bytes_;
  dynamic_vector buffer_;
  std::size_t done_ = 0;  ///< In bytes.
};

}  // namespace

spool::spool(const std::string& path, std::map<std::string, std::string> metadata) : file_(path) {
  contents_.metadata = std::move(metadata);
}

const table_info* spool::table_named(const std::string& name) const {
  const auto found = indices_.find(name);
  return found == indices_.end() ? nullptr : &contents_.tables[found->second];
}

std::unique_ptr<table_writer> spool::append(const table_info& batch) {
  const auto [found, is_new] = indices_.try_emplace(batch.name, indices_.size());
  if (is_new) {
    contents_.tables.push_back(batch);
    batches_.emplace_back();
  } else {
    add_batch(contents_.tables[found->second], batch);
  }
  if (batch.empty()) return nullptr;

  stored_batch& place = batches_[found->second].emplace_back(stored_batch{batch.count});
  std::unique_ptr<table_writer> records;
  if (const std::optional<schema>& record = contents_.tables[found->second].record) {
    place.records = file_.extend(batch.count * record->size());
    records = write_block(file_, {arrange(*record, "aos"), batch.count, {place.records}});
  }
  const auto writer_at = [this](std::size_t start) -> array_writer {
    return [this, start](std::size_t offset, auto bytes) { file_.write(start + offset, bytes); };
  };
  std::vector<list_arrays<array_writer>> lists;
  for (const list_info& list : batch.lists) {
    const std::size_t offsets = file_.extend((batch.count + 1) * sizeof(std::int64_t));
    const std::size_t values = file_.extend(list.values * list.type.size);
    place.lists.push_back({offsets, values, list.values});
    lists.push_back({writer_at(offsets), writer_at(values)});
  }
  return write_lists_beside(std::move(records), batch, std::move(lists));
}

std::unique_ptr<table_reader> spool::read(const table_info& wanted) const {
  const std::size_t index = indices_.at(wanted.name);
  std::vector<std::size_t> counts;
  counts.reserve(batches_[index].size());
  for (const stored_batch& place : batches_[index]) counts.push_back(place.count);
  return read_batches(std::move(counts), [this, index](std::size_t i) {
    return read_batch(contents_.tables[index], batches_[index][i]);
  });
}

std::unique_ptr<table_reader> spool::read_batch(table_info rows, const stored_batch& place) const {
  const auto reader_at = [this](std::size_t start) -> array_reader {
    return [this, start](std::size_t offset, auto bytes) { file_.read(start + offset, bytes); };
  };
  rows.count = place.count;
  std::vector<list_arrays<array_reader>> lists;
  for (std::size_t k = 0; k < rows.lists.size(); ++k) {
    rows.lists[k].values = place.lists[k].value_count;
    lists.push_back({reader_at(place.lists[k].offsets), reader_at(place.lists[k].values)});
  }
  std::unique_ptr<table_reader> records;
  if (rows.record)
    records = std::make_unique<spooled_records>(reader_at(place.records), *rows.record, rows.count);
  return read_lists_beside(std::move(records), rows, std::move(lists));
}

}  // namespace interlane::detail
