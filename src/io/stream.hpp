#pragma once

// Every format, and memory, is a source and a sink of tables. A table passes between them in
// batches, so any pairing works in bounded memory:
//
//   file --> reader's buffer --plan--> writer's buffer --> file      (fields of fixed size)
//   file --> lengths, values ------------------------------> file    (lists)

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "interlane/io/dataset.hpp"
#include "interlane/view/dynamic_view.hpp"
#include "io/contents.hpp"
#include "io/hints.hpp"

namespace interlane::detail {

/// Large enough to make system calls cheap, and small enough to stay in the last-level cache from
/// the read to the write.
inline constexpr std::size_t batch_bytes = std::size_t{4} << 20;

/// The records that make a batch, when each needs this many bytes of buffer.
inline std::size_t batch_capacity(std::size_t record_bytes, std::size_t count,
                                  std::size_t bytes = batch_bytes) {
  return std::min(count, std::max<std::size_t>(1, bytes / record_bytes));
}

/// Each list of a batch may take system calls of its own, so hundreds of them need a larger one.
inline std::size_t batch_bytes_with(std::size_t lists) {
  constexpr std::size_t bytes_for_list = std::size_t{16} << 10;
  return std::clamp(lists * bytes_for_list, batch_bytes, 4 * batch_bytes);
}

struct list_batch {
  std::span<const std::size_t> lengths;
  /// Takes the next values: at least one and at most `most`, valid until the next call. They are
  /// pulled piece by piece because one record's list may be larger than memory.
  std::function<std::span<const std::byte>(std::size_t most)> take;
};

/// Consecutive records of a table, valid until the reader's next batch.
struct batch {
  std::size_t count = 0;
  std::optional<dynamic_view> records = {};
  std::vector<list_batch> lists = {};
};

class table_reader {
 public:
  virtual ~table_reader() = default;

  /// At least one record and at most `most`, which is no more than remain.
  virtual batch next(std::size_t most) = 0;

  /// Reads the next records straight into the start of `room`, if they lie there as they do in the
  /// file. Returns how many it read, or 0 if next() must.
  virtual std::size_t read_as_it_is(const dynamic_view& /*room*/) { return 0; }

  /// Passes over records, no more than remain.
  virtual void skip(std::size_t count) {
    while (count > 0) count -= next(count).count;
  }

  /// Another reader, of these records alone, which may run on another thread. Null for a table with
  /// lists, and unless the reader can start there.
  virtual std::unique_ptr<table_reader> part(std::size_t /*first*/, std::size_t /*count*/,
                                             device /*target*/) const {
    return nullptr;
  }
};

class table_writer {
 public:
  virtual ~table_writer() = default;

  /// Room for the fixed fields of the next records, if the table has any. The first is the largest.
  virtual std::optional<dynamic_view> room() = 0;

  /// Accepts the records that were put at the start of room(), and takes their lists from `read`.
  virtual void commit(const batch& read) = 0;

  /// In place of commit(), writes a batch straight from its memory if it lies there as it will in
  /// the file. Says whether it did.
  virtual bool write_as_it_is(const batch& /*read*/) { return false; }
};

class source {
 public:
  virtual ~source() = default;

  const detail::contents& contents() const { return contents_; }

  /// Reads the table of this name, which is not empty. Batches have the lists of `wanted`, and at
  /// least its leaves.
  virtual std::unique_ptr<table_reader> read(const table_info& wanted) const = 0;

  /// The table of this name where it lies in a mapping of the file that starts at `file`, with all
  /// its fields and lists. Nothing if it would have to be decoded.
  virtual std::optional<csr_view> mapped(const std::string& /*table*/, std::byte* /*file*/) const {
    return std::nullopt;
  }

  /// The tensors of a .safetensors file, and the names of those that belong to no table. While
  /// there are any such, obstacle() says why the file cannot be read whole, and what to do.
  virtual std::vector<tensor_info> tensors() const { return {}; }
  virtual std::vector<std::string> loose_tensors() const { return {}; }
  virtual std::optional<hinted_text> obstacle() const { return std::nullopt; }

  /// Leaves out the loose tensors but for these, which become a table if the file has none. Throws
  /// file_error if an obstacle remains.
  virtual void choose_fields(const std::vector<std::string>& /*fields*/) {}

  /// All that it holds, if that is in host memory already. It must not be read afterwards.
  virtual std::optional<dataset> release() { return std::nullopt; }

 protected:
  detail::contents contents_;
};

class sink {
 public:
  virtual ~sink() = default;

  /// Called in order for each table that is neither empty nor packed, once the one before it is
  /// written.
  virtual std::unique_ptr<table_writer> write(std::size_t table) = 0;

  virtual void finish() {}
};

}  // namespace interlane::detail
