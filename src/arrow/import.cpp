// Describes the memory of Arrow's arrays as views of records.
//
// A column that has a null in any batch gets a field of bools beside it in every batch, for the
// selection to read. All batches then have one record, and one plan converts them.

#include <algorithm>
#include <cerrno>
#include <set>

#include "arrow/conventions.hpp"
#include "arrow/locator.hpp"
#include "interlane/arrow/arrow.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/base/trace.hpp"

namespace interlane {
namespace detail {
namespace {

bool fills_nulls(const selection& fields) {
  return fields.defaults().missing ||
         std::ranges::any_of(fields.entries(), [](const selection_entry& entry) {
           return entry.change.missing.has_value();
         });
}

/// Calls `visit` for each column of leaves in this one.
void for_each_leaf_column(const arrow_column& column, const auto& visit) {
  if (column.children.empty() || column.storage == arrow_storage::codes) return visit(column);
  for (const arrow_column& child : column.children) for_each_leaf_column(child, visit);
}

/// A batch before its record is known, which depends on the nulls of all batches.
struct located_batch {
  std::size_t count;
  std::vector<located_run> runs = {};
  batch_nulls nulls = {};
  std::vector<csr_list> lists = {};
};

/// The chosen columns of one type of table.
class table_importer {
 public:
  table_importer(const ArrowSchema& type, const arrow_options& options)
      : options_(options),
        has_columns_(options.column.empty() && std::string_view(type.format) == "+s"),
        takes_nulls_(!options.applies_fields || fills_nulls(options.fields)) {
    const std::vector<std::string> names =
        has_columns_ ? column_names(type)
                     : std::vector{options.column.empty() ? "value" : options.column};
    if (names.empty()) fail("there are no fields");
    read_columns(type, names);
    std::vector<field> fields;
    fields.reserve(fixed_.size());
    for (const indexed_column& each : fixed_) fields.push_back(each.column.type);
    if (!fields.empty()) record_ = schema::dense(std::move(fields));
    if (options.applies_fields) chosen_ = options.fields.resolve(record_, table_);
    if (has_columns_) metadata_ = users_metadata(arrow_metadata(&type));
  }

  /// The caller gives the result its owner.
  table_view read(std::span<const ArrowArray* const> arrays, imported_memory& memory) && {
    column_locator locator(memory);
    std::vector<located_batch> batches;
    for (const ArrowArray* array : arrays) {
      if (array->length != 0) batches.push_back(locate_batch(*array, locator));
    }
    add_null_masks(batches, memory);
    table_view rows{.metadata = std::move(metadata_)};
    for (const located_batch& batch : batches) rows.batches.push_back(view_of(batch));
    if (rows.batches.empty()) rows.batches.push_back(view_of(empty_batch()));
    if (!options_.applies_fields) rows.null_masks = table_.null_masks;
    for (const std::vector<indexed_column>* columns : {&fixed_, &lists_}) {
      for (const indexed_column& each : *columns) {
        for_each_leaf_column(each.column, [&](const arrow_column& leaves) {
          if (leaves.storage == arrow_storage::codes)
            rows.vocabularies.emplace(leaves.path, locator.vocabulary_of(leaves));
        });
      }
    }
    return rows;
  }

 private:
  struct indexed_column {
    std::size_t index;  ///< Among the children of a batch.
    arrow_column column;
  };

  void read_columns(const ArrowSchema& type, const std::vector<std::string>& names) {
    const std::vector<std::string> needed = options_.fields.needs(names);
    const std::vector<std::string> coded = coded_columns(options_.fields, names);
    const std::set<std::string_view> is_needed(needed.begin(), needed.end());
    const std::set<std::string_view> is_coded(coded.begin(), coded.end());
    const std::vector<std::string> cast = cast_columns(options_.fields, names);
    const std::set<std::string_view> is_cast(cast.begin(), cast.end());
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!is_needed.contains(names[i])) continue;
      if (names[i].empty()) fail("a field's name cannot be empty");
      if (!names_.insert(names[i]).second)
        fail("two fields have the same name, {}; rename one", quote(names[i]));
      arrow_column column = read_column(has_columns_ ? *type.children[i] : type, names[i],
                                        {.codes = is_coded.contains(names[i]),
                                         .nulls = takes_nulls_,
                                         .casts_times = is_cast.contains(names[i])});
      if (column.storage == arrow_storage::list) {
        list_numbers_[names[i]] = lists_.size();
        table_.lists.push_back(names[i]);
        items_.push_back(schema::dense({column.children[0].type}));
      }
      (column.storage == arrow_storage::list ? lists_ : fixed_).push_back({i, std::move(column)});
    }
  }

  std::string free_name(std::string name) {
    while (!names_.insert(name).second) name += '\'';
    return name;
  }

  located_batch locate_batch(const ArrowArray& array, column_locator& locator) const {
    const std::string no_path;
    const arrow_slice rows(&array, 0, array.length, no_path);
    if (has_columns_ && rows.has_nulls() && (!takes_nulls_ || !lists_.empty())) {
      fail("the array of structs has nulls, which have no place in a record; {}drop them",
           lists_.empty() ? "give missing=, or " : "fill or ");
    }
    const auto values_of = [&](const indexed_column& each) {
      const std::string& path = each.column.path;
      return has_columns_ ? arrow_slice(rows.child(each.index), rows.first(), rows.size(), path)
                          : arrow_slice(&array, 0, rows.size(), path);
    };
    located_batch made{rows.size()};
    std::size_t offset = 0;
    for (const indexed_column& each : fixed_) {
      locator.locate(made.runs, each.column, values_of(each), offset,
                     takes_nulls_ ? &made.nulls : nullptr);
      offset += each.column.type.size();
    }
    if (has_columns_ && rows.has_nulls()) {
      for (const indexed_column& each : fixed_) {
        for_each_leaf_column(each.column, [&](const arrow_column& leaves) {
          made.nulls[&leaves].push_back({rows.buffer(0), rows.first(), rows.size()});
        });
      }
    }
    for (std::size_t i = 0; i < lists_.size(); ++i)
      made.lists.push_back(locator.list(lists_[i].column, items_[i], values_of(lists_[i])));
    return made;
  }

  /// The buffers of an empty array may all be missing.
  located_batch empty_batch() const {
    static constexpr std::int64_t zero = 0;
    const void* nothing = nullptr;
    located_batch made{0};
    for (std::size_t i = 0; i < lists_.size(); ++i) {
      made.lists.emplace_back(table_.lists[i], offsets_view(lists_[i].column, &zero, 0),
                              dynamic_view(items_[i], "aos", nothing, 0));
    }
    return made;
  }

  /// A bool for each record if only whole records are null, and otherwise one for each element.
  field mask_field(const arrow_column& leaves, const std::vector<located_batch>& batches) {
    field mask{free_name("nulls of " + leaves.path), leaf_type::of(scalar::boolean)};
    for (const located_batch& batch : batches) {
      const auto found = batch.nulls.find(&leaves);
      const auto is_finer = [&](const validity& bitmap) { return bitmap.count > batch.count; };
      if (found != batch.nulls.end() && std::ranges::any_of(found->second, is_finer)) {
        mask.extents = record_->find(leaves.path).value().extents;
        break;
      }
    }
    return mask;
  }

  /// The columns of leaves that have a null in any batch, in their order.
  std::vector<const arrow_column*> columns_with_nulls(std::span<located_batch> batches) const {
    std::set<const arrow_column*> has_nulls;
    for (const located_batch& batch : batches) {
      for (const auto& [leaves, bitmaps] : batch.nulls) has_nulls.insert(leaves);
    }
    if (has_nulls.empty()) return {};
    std::vector<const arrow_column*> found;
    for (const indexed_column& each : fixed_) {
      for_each_leaf_column(each.column, [&](const arrow_column& leaves) {
        if (has_nulls.contains(&leaves)) found.push_back(&leaves);
      });
    }
    return found;
  }

  void add_null_masks(std::vector<located_batch>& batches, imported_memory& memory) {
    const std::vector<const arrow_column*> columns = columns_with_nulls(batches);
    if (columns.empty()) return;
    std::vector<field> fields;
    fields.reserve(fixed_.size() + columns.size());
    for (const indexed_column& each : fixed_) fields.push_back(each.column.type);
    const std::size_t longest = std::ranges::max_element(batches, {}, &located_batch::count)->count;
    std::size_t offset = record_->size();
    for (const arrow_column* leaves : columns) {
      const field& mask = fields.emplace_back(mask_field(*leaves, batches));
      table_.null_masks.push_back({leaves->path, mask.name});
      std::byte* no_nulls = nullptr;  // For all batches without any.
      for (located_batch& batch : batches) {
        const auto found = batch.nulls.find(leaves);
        std::byte* bools = nullptr;
        if (found != batch.nulls.end()) {
          bools = memory.allocate(batch.count, mask.size());
          for (const validity& bitmap : found->second)
            mark_nulls(bitmap, {bools, batch.count * mask.size()});
        } else {
          bools = no_nulls = no_nulls ? no_nulls : memory.allocate(longest, mask.size());
        }
        batch.runs.push_back(dense_run(offset, mask.size(), bools));
      }
      offset += mask.size();
    }
    record_ = schema::dense(std::move(fields));
    if (options_.applies_fields) chosen_ = options_.fields.resolve(record_, table_);
  }

  csr_view view_of(const located_batch& batch) const {
    csr_view made;
    if (record_) {
      made.records = batch.count == 0
                         ? dynamic_view(*record_, "aos", static_cast<const void*>(nullptr), 0)
                         : describe(*record_, batch.runs, batch.count, device::cpu, false);
    }
    if (!options_.applies_fields || options_.fields.empty()) {
      made.lists = batch.lists;
      return made;
    }
    if (made.records)
      made.records =
          chosen_->record() ? std::optional(made.records->select(*chosen_)) : std::nullopt;
    for (const auto& [from, to] : chosen_->lists())
      made.lists.emplace_back(batch.lists[list_numbers_.at(from)]).name = to;
    return made;
  }

  const arrow_options& options_;
  bool has_columns_;  ///< Or else the array is the one column.
  bool takes_nulls_;
  std::set<std::string> names_;  ///< Of the fields and the lists.
  std::vector<indexed_column> fixed_;
  std::vector<indexed_column> lists_;
  std::vector<schema> items_;  ///< Of `lists_`.
  std::map<std::string, std::size_t> list_numbers_;
  std::optional<schema> record_;  ///< Of `fixed_`, and then the masks.
  selection_options table_;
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

std::vector<std::string> coded_columns(const selection& fields,
                                       const std::vector<std::string>& names) {
  if (fields.defaults().codes) return fields.needs(names);
  std::vector<selection_entry> with;
  std::vector<selection_entry> without;
  const auto has_codes = [](const selection_entry& entry) { return entry.change.codes; };
  if (std::ranges::none_of(fields.entries(), has_codes)) return {};
  for (const selection_entry& entry : fields.entries())
    (has_codes(entry) ? with : without).push_back(entry);
  std::vector<std::string> coded = selection(std::move(with)).needs(names);
  if (without.empty()) return coded;
  // Entries whose sources are all absent take the first name, to count the rows.
  std::vector<std::string> after_a_blank = {""};
  after_a_blank.insert(after_a_blank.end(), names.begin(), names.end());
  const std::set<std::string_view> is_coded(coded.begin(), coded.end());
  for (const std::string& name : selection(std::move(without)).needs(after_a_blank)) {
    if (is_coded.contains(name))
      detail::fail("column {} is taken both as codes and as values", detail::excerpt(name));
  }
  return coded;
}

std::vector<std::string> cast_columns(const selection& fields,
                                      const std::vector<std::string>& names) {
  std::vector<selection_entry> casts;
  for (const selection_entry& entry : fields.entries()) {
    const field_change& change = entry.change;
    if (change.type || change.bits || !change.scale.empty() || !change.offset.empty())
      casts.push_back(entry);
  }
  return casts.empty() ? std::vector<std::string>() : selection(std::move(casts)).needs(names);
}

table_view from_arrow(const ArrowSchema* type, ArrowArray* array, const arrow_options& options) {
  const trace_range traced("from_arrow");
  if (array == nullptr || array->release == nullptr)
    detail::fail("the ArrowArray has been released");
  const auto memory = std::make_shared<detail::imported_memory>();
  detail::table_importer importer(detail::checked_type(type), options);
  table_view rows = std::move(importer).read({&array, 1}, *memory);
  memory->batches.emplace_back(array);
  rows.owner = memory;
  return rows;
}

table_view from_arrow(ArrowArrayStream* stream, const arrow_options& options) {
  const trace_range traced("from_arrow");
  if (stream == nullptr || stream->release == nullptr)
    detail::fail("the ArrowArrayStream has been released");
  detail::table_importer importer(
      detail::checked_type(detail::fetch_from(stream, stream->get_schema).get()), options);
  const auto memory = std::make_shared<detail::imported_memory>();
  // The stream is read to its end before any batch is checked. If a refusal left it half read, a
  // second attempt would take the remaining batches for the whole table.
  arrow_handle<ArrowArrayStream> taken(stream);
  while (auto next = detail::fetch_from(taken.get(), taken->get_next))
    memory->batches.push_back(std::move(next));
  std::vector<const ArrowArray*> arrays;
  for (arrow_handle<ArrowArray>& batch : memory->batches) arrays.push_back(batch.get());
  table_view rows = std::move(importer).read(arrays, *memory);
  rows.owner = memory;
  return rows;
}

}  // namespace interlane
