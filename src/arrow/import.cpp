// Finds where the values of Arrow's arrays lie, and describes that memory as a view.
//
// A column becomes runs (view/strided.hpp): one for numbers, however many fixed-size lists they are
// in, and one for each member of a struct. Values that Arrow stores unlike a record are copied
// first. Offsets add up on the way down: value i of an array is at `offset + i` in its buffers, and
// that is also the index, or for a fixed-size list the row, at which its children are asked.

#include <algorithm>
#include <bit>
#include <cerrno>
#include <set>

#include "arrow/columns.hpp"
#include "arrow/conventions.hpp"
#include "arrow/slice.hpp"
#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "device/host_memory.hpp"
#include "interlane/arrow/arrow.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/base/trace.hpp"
#include "layout/runs.hpp"
#include "ragged/table.hpp"
#include "view/strided.hpp"

namespace interlane {
namespace detail {
namespace {

/// An array of structs that would take more runs than this is copied into one.
constexpr std::size_t most_runs_in_array = 1024;

void refuse_nulls(const arrow_column& column, const arrow_slice& values) {
  if (!values.has_nulls()) return;
  refuse_column<argument_error>(column.path,
                                "has nulls, which have no place in a record; fill or drop them");
}

/// Returns false if the leaf, which is all zeros, cannot hold the text.
bool store_text(std::string_view text, const leaf_type& type, std::byte* leaf) {
  if (text.ends_with('\0')) return false;
  if (type.meaning == meaning::string) {
    if (text.size() > type.size) return false;
    std::ranges::copy(std::as_bytes(std::span(text)), leaf);
    return true;
  }
  for (std::size_t at = 0; !text.empty(); at += sizeof(char32_t)) {
    const character next = take_character(text);
    if (!next.valid || at == type.size) return false;
    std::memcpy(leaf + at, &next.code, sizeof next.code);
  }
  return true;
}

/// What an imported table's views point into.
struct imported_memory {
  std::vector<arrow_handle<ArrowArray>> batches;
  std::vector<std::shared_ptr<std::byte>> copies;
};

class column_locator {
 public:
  explicit column_locator(imported_memory& memory) : memory_(memory) {}

  /// Appends the runs of a field that starts at `offset` in the record. `values` is not empty.
  void locate(std::vector<located_run>& runs, const arrow_column& column, const arrow_slice& values,
              std::size_t offset) {
    if (column.storage != arrow_storage::times) refuse_nulls(column, values);
    if (column.storage == arrow_storage::fixed_list)
      return locate_array(runs, column, values, offset);
    if (column.storage != arrow_storage::structs)
      return runs.push_back(dense_run(offset, column.type.size(), leaves(column, values)));
    for (std::size_t i = 0; i < column.children.size(); ++i) {
      const arrow_column& member = column.children[i];
      locate(runs, member, {values.child(i), values.first(), values.size(), member.path}, offset);
      offset += member.type.size();
    }
  }

  /// The offsets are shared if they start at 0, and the items if they are one run.
  csr_list list(const arrow_column& column, const schema& item, const arrow_slice& values) {
    refuse_nulls(column, values);
    const std::size_t size = column.number_size;
    values.check_offsets(size);
    const std::int64_t first = values.integer(0, size);
    const std::byte* offsets = values.buffer(1) + values.first() * size;
    if (first != 0) {
      std::byte* moved = allocate(values.size() + 1, size);
      for (std::size_t i = 0; i <= values.size(); ++i) {
        const std::int64_t offset = values.integer(i, size) - first;
        std::memcpy(moved + i * size, &offset, size);  // The low bytes come first.
      }
      offsets = moved;
    }
    const arrow_slice items(values.child(0), first, values.integer(values.size(), size) - first,
                            column.path);
    std::vector<located_run> runs;
    if (items.size() > 0) locate(runs, column.children[0], items, 0);
    return {
        column.type.name,
        offsets_view(column, offsets, values.size()),
        {item, "aos", runs.empty() ? nullptr : as_array(item, runs, items.size()), items.size()}};
  }

  static dynamic_view offsets_view(const arrow_column& column, const void* offsets,
                                   std::size_t count) {
    const leaf_type type = leaf_type::of(column.number_size == 4 ? scalar::i32 : scalar::i64);
    return view_of_array(type, offsets, count + 1, device::cpu);
  }

 private:
  static located_run dense_run(std::size_t offset, std::size_t size, const void* first) {
    return {offset, size, reinterpret_cast<std::uintptr_t>(first),
            static_cast<std::ptrdiff_t>(size)};
  }

  std::byte* allocate(std::size_t count, std::size_t size) {
    return memory_.copies.emplace_back(allocate_host(checked_multiply(count, size), 64)).get();
  }

  /// The records that `runs` describe, as a C array.
  const void* as_array(const schema& record, const std::vector<located_run>& runs,
                       std::size_t count) {
    if (runs.size() == 1) return reinterpret_cast<const void*>(runs[0].address);
    std::byte* copy = allocate(count, record.size());
    convert(describe(record, runs, count, device::cpu, false), {record, "aos", copy, count});
    return copy;
  }

  void locate_array(std::vector<located_run>& runs, const arrow_column& column,
                    const arrow_slice& values, std::size_t offset) {
    const arrow_column& item = column.children[0];
    const std::size_t item_size = item.type.size();
    const std::size_t length = column.type.size() / item_size;
    const arrow_slice items(values.child(0), checked_multiply(values.first(), length),
                            checked_multiply(values.size(), length), column.path);
    std::vector<located_run> of_item;
    locate(of_item, item, items, 0);
    if (of_item.size() == 1 || of_item.size() * length > most_runs_in_array) {
      const void* first = of_item.size() == 1
                              ? reinterpret_cast<const void*>(of_item[0].address)
                              : as_array(schema::dense({item.type}), of_item, items.size());
      return runs.push_back(dense_run(offset, column.type.size(), first));
    }
    for (std::size_t i = 0; i < length; ++i) {
      for (const located_run& run : of_item) {
        runs.push_back({offset + i * item_size + run.offset, run.size, run.address + i * run.stride,
                        run.stride * static_cast<std::ptrdiff_t>(length)});
      }
    }
    check_run_count(runs.size());
  }

  /// The values of a column of leaves, as a C array.
  const std::byte* leaves(const arrow_column& column, const arrow_slice& values) {
    const std::byte* stored = values.buffer(1);
    const auto& type = std::get<leaf_type>(column.type.element);
    const bool is_time = column.storage == arrow_storage::times;
    const std::byte* valid = is_time && values.has_nulls() ? values.buffer(0) : nullptr;
    if (column.storage == arrow_storage::plain ||
        (is_time && column.number_size == type.size && valid == nullptr))
      return stored + checked_multiply(values.first(), type.size);

    const std::size_t first = values.first();
    const std::size_t count = values.size();
    std::byte* copy = allocate(count, type.size);
    if (column.storage == arrow_storage::bits) {
      expand_bits(stored, first, count, copy);
    } else if (is_time) {
      copy_times(values, column.number_size, valid, reinterpret_cast<std::int64_t*>(copy));
    } else {
      copy_strings(column, values, copy);
    }
    return copy;
  }

  static void copy_times(const arrow_slice& values, std::size_t stored_size, const std::byte* valid,
                         std::int64_t* times) {
    const std::byte* stored = values.buffer(1);
    const auto copy = [=, first = values.first(), count = values.size()](auto type) {
      for (std::size_t i = 0; i < count; ++i)
        times[i] = value_at<decltype(type)>(stored, first + i);
      // A byte of the bitmap at a time, since most have no null.
      for (std::size_t i = first; valid != nullptr && i < first + count; i += 8 - i % 8) {
        for (unsigned nulls = std::to_integer<unsigned>(~valid[i / 8]) >> i % 8; nulls != 0;
             nulls &= nulls - 1) {
          if (const std::size_t at = i - first + std::countr_zero(nulls); at < count)
            times[at] = no_time;
        }
      }
    };
    stored_size == 4 ? copy(std::int32_t{}) : copy(std::int64_t{});
  }

  static void expand_bits(const std::byte* bits, std::size_t first, std::size_t count,
                          std::byte* bools) {
    for (std::size_t i = 0; i < count;) {
      if ((first + i) % 8 != 0 || count - i < 8) {
        bools[i] = static_cast<std::byte>(bit_at(bits, first + i));
        ++i;
        continue;
      }
      // Byte k of the word keeps bit k, and adding 0x7F carries that into the byte's top bit.
      constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
      const auto byte = std::to_integer<std::uint64_t>(bits[(first + i) / 8]);
      const std::uint64_t eight = ((byte * ones & 0x8040'2010'0804'0201) + 0x7F * ones) >> 7 & ones;
      std::memcpy(bools + i, &eight, sizeof eight);
      i += 8;
    }
  }

  static void copy_strings(const arrow_column& column, const arrow_slice& values, std::byte* copy) {
    const auto& type = std::get<leaf_type>(column.type.element);
    values.check_offsets(column.number_size);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::int64_t start = values.integer(i, column.number_size);
      const std::size_t size = values.integer(i + 1, column.number_size) - start;
      if (size == 0) continue;
      const std::string_view text(reinterpret_cast<const char*>(values.buffer(2)) + start, size);
      if (!store_text(text, type, copy + i * type.size)) {
        fail("field {} has a string that {} cannot hold: {}", quote(column.path), to_string(type),
             excerpt(text));
      }
    }
  }

  imported_memory& memory_;
};

/// The chosen columns of one type of table.
class table_importer {
 public:
  table_importer(const ArrowSchema& type, const arrow_options& options)
      : has_columns_(options.column.empty() && std::string_view(type.format) == "+s") {
    const std::vector<std::string> names =
        has_columns_ ? column_names(type)
                     : std::vector{options.column.empty() ? "value" : options.column};
    if (names.empty()) fail("there are no fields");
    const std::vector<std::string> needed = options.fields.needs(names);
    const std::set<std::string_view> is_needed(needed.begin(), needed.end());
    std::set<std::string_view> seen;
    std::vector<field> fields;
    selection_options table;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!is_needed.contains(names[i])) continue;
      if (names[i].empty()) fail("a field's name cannot be empty");
      if (!seen.insert(names[i]).second)
        fail("two fields have the same name, {}; rename one", quote(names[i]));
      arrow_column column = read_column(has_columns_ ? *type.children[i] : type, names[i]);
      if (column.storage == arrow_storage::list) {
        table.lists.push_back(names[i]);
        const schema item = schema::dense({column.children[0].type});
        lists_.emplace(names[i], list_column{i, std::move(column), item});
      } else {
        fields.push_back(column.type);
        fixed_.emplace_back(i, std::move(column));
      }
    }
    if (!fields.empty()) record_ = schema::dense(std::move(fields));
    chosen_ = options.fields.resolve(record_, table);
    selects_ = !options.fields.empty();
    if (has_columns_) metadata_ = users_metadata(arrow_metadata(&type));
  }

  /// The caller gives the result its owner.
  table_view read(std::span<const ArrowArray* const> arrays, imported_memory& memory) const {
    table_view rows{.metadata = metadata_};
    column_locator locator(memory);
    for (const ArrowArray* array : arrays) {
      if (array->length != 0) rows.batches.push_back(batch(*array, locator));
    }
    if (rows.batches.empty()) rows.batches.push_back(empty_batch());
    return rows;
  }

 private:
  struct list_column {
    std::size_t index;
    arrow_column column;
    schema item;
  };

  csr_view batch(const ArrowArray& array, column_locator& locator) const {
    const std::string no_path;
    const arrow_slice rows(&array, 0, array.length, no_path);
    if (has_columns_ && rows.has_nulls())
      fail("the array of structs has nulls, which have no place in a record; fill or drop them");
    const auto values_of = [&](std::size_t i, const arrow_column& column) {
      return has_columns_ ? arrow_slice(rows.child(i), rows.first(), rows.size(), column.path)
                          : arrow_slice(&array, 0, rows.size(), column.path);
    };
    csr_view made;
    if (chosen_->record()) {
      std::vector<located_run> runs;
      std::size_t offset = 0;
      for (const auto& [i, column] : fixed_) {
        locator.locate(runs, column, values_of(i, column), offset);
        offset += column.type.size();
      }
      made.records = describe(*record_, runs, rows.size(), device::cpu, false);
      if (selects_) made.records = made.records->select(*chosen_);
    }
    for (const auto& [from, to] : chosen_->lists()) {
      const auto& [i, column, item] = lists_.at(from);
      made.lists.push_back(locator.list(column, item, values_of(i, column)));
      made.lists.back().name = to;
    }
    return made;
  }

  /// The buffers of an empty array may all be missing.
  csr_view empty_batch() const {
    static constexpr std::int64_t zero = 0;
    const void* nothing = nullptr;
    csr_view made;
    if (chosen_->record()) made.records.emplace(*chosen_->record(), "aos", nothing, 0);
    for (const auto& [from, to] : chosen_->lists()) {
      const list_column& list = lists_.at(from);
      made.lists.emplace_back(to, column_locator::offsets_view(list.column, &zero, 0),
                              dynamic_view(list.item, "aos", nothing, 0));
    }
    return made;
  }

  bool has_columns_;  ///< Or else the array is the one column.
  bool selects_ = false;
  std::vector<std::pair<std::size_t, arrow_column>> fixed_;  ///< With their children's indices.
  std::map<std::string, list_column> lists_;
  std::optional<schema> record_;  ///< Of `fixed_`.
  std::optional<selected> chosen_;
  arrow_entries metadata_;
};

template <class Struct>
arrow_handle<Struct> fetch_from(ArrowArrayStream* stream, int (*get)(ArrowArrayStream*, Struct*)) {
  Struct fetched = {};
  const int code = get(stream, &fetched);
  if (code == 0) return arrow_handle<Struct>(&fetched);
  const char* cause = stream->get_last_error(stream);
  if (code == ENOMEM && cause == nullptr) throw std::bad_alloc();
  fail("the Arrow stream failed: {}", cause == nullptr ? "it gives no reason" : cause);
}

}  // namespace
}  // namespace detail

table_view from_arrow(const ArrowSchema* type, ArrowArray* array, const arrow_options& options) {
  const trace_range traced("from_arrow");
  if (array == nullptr || array->release == nullptr)
    detail::fail("the ArrowArray has been released");
  const auto memory = std::make_shared<detail::imported_memory>();
  const detail::table_importer importer(detail::checked_type(type), options);
  table_view rows = importer.read({&array, 1}, *memory);
  memory->batches.emplace_back(array);
  rows.owner = memory;
  return rows;
}

table_view from_arrow(ArrowArrayStream* stream, const arrow_options& options) {
  const trace_range traced("from_arrow");
  if (stream == nullptr || stream->release == nullptr)
    detail::fail("the ArrowArrayStream has been released");
  const detail::table_importer importer(
      detail::checked_type(detail::fetch_from(stream, stream->get_schema).get()), options);
  const auto memory = std::make_shared<detail::imported_memory>();
  // The stream is read to its end before any batch is checked. If a refusal left it half read, a
  // second attempt would take the remaining batches for the whole table.
  arrow_handle<ArrowArrayStream> taken(stream);
  while (auto next = detail::fetch_from(taken.get(), taken->get_next))
    memory->batches.push_back(std::move(next));
  std::vector<const ArrowArray*> arrays;
  for (arrow_handle<ArrowArray>& batch : memory->batches) arrays.push_back(batch.get());
  table_view rows = importer.read(arrays, *memory);
  rows.owner = memory;
  return rows;
}

}  // namespace interlane
