// A source under a selection. Its batches are the stored ones, seen as the selected record, so the
// one conversion that follows also renames, stacks, splits and changes values.

#include <algorithm>
#include <map>
#include <utility>

#include "interlane/io/numpy_form.hpp"
#include "io/list_casts.hpp"
#include "io/parts.hpp"
#include "io/selecting_reader.hpp"
#include "io/table_choice.hpp"
#include "io/table_metadata.hpp"
#include "io/writing_back.hpp"
#include "layout/geometry.hpp"
#include "record/selection.hpp"

namespace interlane::detail {
namespace {

/// The fields of the stored record that a selection takes bytes from. Where the layout keeps the
/// leaves apart, a field that is taken in part gives just those leaves.
schema needed_fields(const table_info& stored, const selected& result) {
  std::map<std::size_t, std::size_t> ends;  // Of the ranges that are taken, by their starts.
  for (const piece& bytes : selected_access::bytes(result)->pieces) {
    if (bytes.change.is_constant()) continue;
    ends[bytes.from] = std::max(ends[bytes.from], bytes.from + bytes.source_size());
  }
  // A selection of nothing but constants still needs records to count.
  const field& first = stored.record->fields()[0];
  if (ends.empty()) ends[*first.offset] = *first.offset + first.size();
  std::size_t furthest = 0;
  for (auto& [start, end] : ends) end = furthest = std::max(furthest, end);
  const auto reach_before = [&](std::size_t offset) {
    const auto after = ends.lower_bound(offset);
    return after == ends.begin() ? 0 : std::prev(after)->second;
  };

  const bool by_leaf = stored.record->leaf_count() <= max_leaves &&
                       (stored.layout == layout("soa") || stored.layout.width() > 1);
  std::vector<field> needed;
  std::size_t whole_fields = 0;
  for (const field& member : stored.record->fields()) {
    const std::size_t end = *member.offset + member.size();
    if (reach_before(end) <= *member.offset) continue;
    if (!by_leaf || reach_before(*member.offset + 1) >= end) {
      needed.push_back({member.name, member.element, member.extents});
      ++whole_fields;
      continue;
    }
    std::vector<leaf> leaves;
    append_leaves(leaves, part_of(member), member.name);
    for (const leaf& value : leaves) {
      if (reach_before(value.offset + 1) > value.offset) needed.push_back({value.name, value.type});
    }
  }
  if (whole_fields == stored.record->fields().size()) return *stored.record;
  return schema::dense(std::move(needed));
}

/// Reading notes in the metadata what it changed, for writing back.
enum class purpose { reading, saving };

class some_fields final : public source {
 public:
  some_fields(shared_source all, const selection& fields, purpose use, cuda_stream stream)
      : all_(std::move(all)), stream_(stream) {
    const detail::contents& held = all_->contents();
    contents_ = {{}, held.metadata, held.read_from_libsvm, held.first_record};
    outdate_metadata(contents_.metadata, fields);
    const std::vector<table_outline> outlines = outlines_of(held);
    bool changes_values = false;
    for (auto& [index, entries] : entries_by_table(held, fields)) {
      const table_selection& chosen =
          add(held.tables[index], selection(std::move(entries), fields.defaults()));
      changes_values |= chosen.result.changes_values();
      if (auto text = text_to_remember(chosen.fields, outlines[index], use == purpose::reading))
        contents_.metadata[table_key(chosen.stored.name, selection_key)] = *std::move(text);
    }
    if (changes_values) drop_byte_orders();
    narrow_metadata(contents_);
    check_contents(contents_);
  }

  std::unique_ptr<table_reader> read(const table_info& wanted) const override {
    const table_selection& chosen = chosen_.at(wanted.name);
    table_info needed = chosen.stored;
    needed.lists.clear();
    std::vector<std::size_t> places;
    for (const list_info& list : wanted.lists) {
      const auto pair = std::ranges::find(chosen.result.lists(), list.name, &field_pair::to);
      if (places.emplace_back(index_of(needed.lists, pair->from)) == needed.lists.size())
        needed.lists.push_back(chosen.stored.lists[index_of(chosen.stored.lists, pair->from)]);
    }
    if (!wanted.record) needed.record.reset();
    if (needed.record) needed.record = needed_fields(chosen.stored, chosen.result);
    // A table of lists alone is counted by one of them.
    const bool only_counts = !needed.record && needed.lists.empty();
    if (only_counts) needed.lists.push_back(chosen.stored.lists[0]);
    std::unique_ptr<table_reader> stored = all_->read(needed);
    if (places.size() != needed.lists.size())
      stored = repeating_lists(std::move(stored), needed.lists, places);
    std::vector<list_info> lists;
    lists.reserve(places.size());
    for (const std::size_t k : places) lists.push_back(needed.lists[k]);
    stored = casting_lists(std::move(stored), lists, chosen.fields.defaults());
    if (!wanted.record) return stored;
    return selecting_records(std::move(stored), chosen, stream_);
  }

  std::optional<csr_view> mapped(const std::string& table, std::byte* file) const override {
    const table_selection& chosen = chosen_.at(table);
    const std::optional<csr_view> stored = all_->mapped(table, file);
    if (!stored || (chosen.result.record() && !stored->records)) return std::nullopt;
    csr_view rows;
    if (chosen.result.record())
      rows.records = stored->records->select(chosen.resolve(stored->records->schema()));
    for (const auto& [from, to] : chosen.result.lists()) {
      const list_info& list = chosen.stored.lists[index_of(chosen.stored.lists, from)];
      if (cast_list(list, chosen.fields.defaults()).values_schema() != list.values_schema())
        return std::nullopt;
      rows.lists.emplace_back(stored->lists[index_of(stored->lists, from)]).name = to;
    }
    return rows;
  }

 private:
  const table_selection& add(const table_info& stored, const selection& fields) {
    const table_selection& chosen = chosen_.try_emplace(stored.name, stored, fields).first->second;
    const selection_defaults& defaults = chosen.fields.defaults();
    table_info& made = contents_.tables.emplace_back(table_info{stored.name, stored.count});
    made.record = chosen.result.record();
    made.layout = defaults.matrix.empty()
                      ? fitting_layout(stored.layout.restricted_to(made.record), made.record)
                      : layout("columns");
    for (const auto& [from, to] : chosen.result.lists())
      made.lists.emplace_back(cast_list(stored.lists[index_of(stored.lists, from)], defaults))
          .name = to;
    return chosen;
  }

  /// Computed numbers have this machine's byte order, whatever the file's had.
  void drop_byte_orders() {
    metadata_map forms;
    for (const table_info& table : contents_.tables) {
      metadata_map own = one_key_of_table(contents_.metadata, table.name, numpy_key);
      if (own.empty() || !table.record) continue;
      numpy_form form = numpy_form::of(*table.record, own);
      if (chosen_.at(table.name).result.changes_values()) form.record = *table.record;
      form.keep_in(own);
      if (!own.empty()) forms[table_key(table.name, numpy_key)] = own.at(numpy_key);
    }
    erase_key(contents_.metadata, numpy_key);
    contents_.metadata.merge(forms);
  }

  shared_source all_;
  cuda_stream stream_;
  std::map<std::string, table_selection> chosen_;
};

}  // namespace

shared_source with_fields(shared_source all, const selection& fields) {
  if (fields.empty()) return all;
  return std::make_shared<some_fields>(std::move(all), fields, purpose::reading, nullptr);
}

shared_source with_fields_to_save(shared_source all, const selection& fields, file_format format,
                                  cuda_stream stream) {
  if (fields.empty()) return all;
  const selection applied = choose_direction(fields, outlines_of(all->contents()), format).fields;
  return std::make_shared<some_fields>(std::move(all), applied, purpose::saving, stream);
}

}  // namespace interlane::detail
