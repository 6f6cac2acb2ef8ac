#pragma once

// Looks into a file, and reads all or some of it:
//
//   const reader file("scan.ply");
//   std::size_t count = file.contents().tables[0].count;
//   dataset some = file.select("xyz=(x,y,z)").slice(1000, 500).read({.layout = "columns"});
//   for (table& batch : file.main_table().batches(65536)) use(*batch.records);

#include <cstddef>
#include <filesystem>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "interlane/base/device.hpp"
#include "interlane/io/contents.hpp"
#include "interlane/io/dataset.hpp"
#include "interlane/record/selection.hpp"

namespace interlane {

namespace detail {
class batch_state;
struct reader_access;
struct reader_state;
}  // namespace detail

/// How a file is opened for reading.
struct open_options {
  /// What a file of raw bytes holds, one record after another.
  std::optional<schema> record = {};
  /// Without one, the ending or the content decides. `raw` reads any file as `record`.
  std::optional<file_format> format = {};
  /// For opening and reading. As in convert_options.
  unsigned threads = 0;
  /// LIBSVM and Matrix Market are parsed once and held in memory, as by load(). Otherwise opening
  /// parses them to count their rows, and reading parses them again.
  bool hold_sparse_rows = false;
};

/// The layout and the device of the records that are read.
struct read_options {
  /// Without one, the records keep the layout that they have in the file.
  std::optional<interlane::layout> layout = {};
  interlane::device device = interlane::device::cpu;
};

/// One pass over a table. Each batch owns its memory, and stays valid while it is held. Batches for
/// a GPU are read ahead, up to 256 MiB or one batch at a time, by a thread with a stream of its
/// own.
class batch_reader {
 public:
  /// Nothing after the last batch, and after a call that threw.
  std::optional<table> next();

  /// For a range-based loop, which may move from its batch.
  class iterator {
   public:
    using value_type = table;
    using difference_type = std::ptrdiff_t;

    table& operator*() const { return *batches_->current_; }
    iterator& operator++() {
      batches_->current_.reset();  // Two batches at once would double the memory.
      batches_->current_ = batches_->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !batches_->current_; }

   private:
    friend batch_reader;
    explicit iterator(batch_reader& batches) : batches_(&batches) {}

    batch_reader* batches_;
  };

  iterator begin() { return ++iterator(*this); }
  static std::default_sentinel_t end() { return {}; }

  batch_reader(batch_reader&& other) noexcept;
  batch_reader& operator=(batch_reader&& other) noexcept;
  ~batch_reader();

 private:
  friend detail::batch_state;
  explicit batch_reader(std::unique_ptr<detail::batch_state> state);

  std::unique_ptr<detail::batch_state> state_;
  std::optional<table> current_;
};

/// An open file, or a part of one. Immutable, and cheap to copy: the functions that choose a part
/// give another reader, which shares the file.
///
/// Any function throws file_error if the file is unreadable, is malformed or changes meanwhile, and
/// argument_error if its arguments do not fit the file. A value_error has the record's index in the
/// file's table, and not in the slice or the batch.
class reader {
 public:
  /// Reads the header, and checks it against the file's size. The body is read only where that is
  /// the way to count it: of text, of a PLY with lists, and of packed tables.
  explicit reader(const std::filesystem::path& path, const open_options& options = {});

  // There is no move, so that every reader can be asked.
  reader(const reader&) = default;
  reader& operator=(const reader&) = default;

  /// The tables of this part, and the notes so far. Reading may add notes.
  file_contents contents() const;

  /// Only these tables, in the file's order. No names leave nothing out.
  reader select_tables(const std::vector<std::string>& names) const;

  /// Only these fields and lists, and only the tables that have one of them. `vertex.x` names a
  /// field of one table. An entry that makes new names is for the tables that have all its sources.
  reader select(const selection& fields) const;

  /// One table, with these fields: of those that have any of them, `vertex`, or else the only one
  /// with records. Without fields, a note names the file's other tables that have records.
  reader main_table(const selection& fields = {}) const;

  /// Records `first` to `first + count` of the only table that has any, or as many as there are.
  /// Text, and a PLY with lists, must be parsed up to there; other files are not.
  reader slice(std::size_t first, std::size_t count) const;

  /// The only table that has records, and then that of another file, which has the same fields.
  /// The name and the metadata are this file's, and a note names what that leaves out.
  reader followed_by(const reader& next) const;

  /// Values arrive in this machine's byte order, and are in place on return. Packed tables arrive
  /// unpacked.
  dataset read(const read_options& options = {}) const&;
  /// The same, and sparse rows that are held are handed over rather than copied. Those cannot be
  /// read again.
  dataset read(const read_options& options = {}) &&;

  /// The only table that has records, `count` at a time. The last batch may have fewer.
  batch_reader batches(std::size_t count, const read_options& options = {}) const;

  /// The only table that has records, where it lies in the file: in the file's layout and byte
  /// order, and with a selection's changes still to be made. The system reads a page when it is
  /// first used. Writes change the memory, and never the file. The owner points to the file's first
  /// byte. Text, a PLY's lists and packed tables cannot be mapped.
  ///
  /// As with any mapping, the process ends with SIGBUS if the file is cut short meanwhile. Saving
  /// over it with this library is safe, since that replaces the file.
  table_view map() const;

 private:
  friend detail::reader_access;
  explicit reader(std::shared_ptr<const detail::reader_state> state);

  std::shared_ptr<const detail::reader_state> state_;
};

/// The same for records in memory, on either device, which must stay as they are meanwhile.
batch_reader batches(const table_view& rows, std::size_t count, const read_options& options = {},
                     unsigned threads = 0);

}  // namespace interlane
