// A source under a selection. Its batches are the stored ones, seen as the selected record, so the
// one conversion that follows also renames, stacks and splits.

#include <algorithm>
#include <map>
#include <utility>

#include "io/parts.hpp"
#include "io/table_choice.hpp"
#include "io/table_metadata.hpp"
#include "io/transfer.hpp"
#include "record/selection.hpp"
#include "view/storage.hpp"

namespace interlane::detail {
namespace {

/// A selection, and what it makes of one table.
struct table_selection {
  table_info stored;
  selection fields;
  selected result;
};

selected resolve_in(const table_info& table, const selection& fields,
                    const std::optional<schema>& record) {
  return fields.resolve(record, {.lists = names_of(table.lists)});
}

/// The fields of the stored record that a selection takes bytes from. Where the layout keeps the
/// leaves apart, a field that is taken in part gives just those leaves.
schema needed_fields(const table_info& stored, const selected& result) {
  std::map<std::size_t, std::size_t> ends;  // Of the ranges that are taken, by their starts.
  for (const piece& bytes : selected_access::bytes(result)->pieces)
    ends[bytes.from] = std::max(ends[bytes.from], bytes.from + bytes.size);
  std::size_t furthest = 0;
  for (auto& [start, end] : ends) end = furthest = std::max(furthest, end);
  const auto reach_before = [&](std::size_t offset) {
    const auto after = ends.lower_bound(offset);
    return after == ends.begin() ? 0 : std::prev(after)->second;
  };

  const bool by_leaf = stored.record->leaf_count() <= max_leaves &&
                       (stored.layout == layout("soa") || stored.layout.width() > 1);
  std::vector<field> needed;
  for (const field& member : stored.record->fields()) {
    const std::size_t end = *member.offset + member.size();
    if (reach_before(end) <= *member.offset) continue;
    if (!by_leaf || reach_before(*member.offset + 1) >= end) {
      needed.push_back({member.name, member.element, member.extents});
      continue;
    }
    std::vector<leaf> leaves;
    append_leaves(leaves, part_of(member), member.name);
    for (const leaf& value : leaves) {
      if (reach_before(value.offset + 1) > value.offset) needed.push_back({value.name, value.type});
    }
  }
  return schema::dense(std::move(needed));
}

/// Gives the batches of another reader the selected record. That moves nothing, unless they are in
/// another byte order.
class selecting_reader final : public table_reader {
 public:
  selecting_reader(std::unique_ptr<table_reader> stored, const table_selection& chosen,
                   cuda_stream stream)
      : stored_(std::move(stored)), chosen_(chosen), stream_(stream), result_(chosen.result) {}

  batch next(std::size_t most) override {
    const schema& record = *chosen_.stored.record;
    batch read = stored_->next(batch_capacity(record.size(), most, most_bytes));
    if (!read.records->schema().is_native()) read.records = in_native_order(*read.records);
    // Most readers give the same buffer again and again.
    if (!last_ || !is_same_view(last_->first, *read.records)) {
      if (read.records->schema() != selected_access::bytes(result_)->source)
        result_ = resolve_in(chosen_.stored, chosen_.fields, read.records->schema());
      last_.emplace(*read.records, read.records->select(result_));
    }
    read.records = last_->second;
    return read;
  }

  std::unique_ptr<table_reader> part(std::size_t first, std::size_t count) const override {
    std::unique_ptr<table_reader> stored = stored_->part(first, count);
    return stored ? std::make_unique<selecting_reader>(std::move(stored), chosen_, stream_)
                  : nullptr;
  }

  void skip(std::size_t count) override { stored_->skip(count); }

 private:
  /// The largest batch, which bounds `native_`. A smaller one would cut up the 32 MiB that a file
  /// of thousands of columns reads at a time.
  static constexpr std::size_t most_bytes = 8 * batch_bytes;

  static bool is_same_view(const dynamic_view& a, const dynamic_view& b) {
    const records first = view_access::records_of(a);
    const records second = view_access::records_of(b);
    return first.bases == second.bases && first.first == second.first && a.size() == b.size();
  }

  /// Fields of two byte orders could not be stacked as they are.
  dynamic_view in_native_order(const dynamic_view& from) {
    const schema record = from.schema().native();
    if (!native_ || native_->size() < from.size() || native_->schema() != record)
      native_.emplace(record, "aos", from.size());
    const dynamic_view to = native_->view().slice(0, from.size());
    to_native_.run(from, to);
    return to;
  }

  std::unique_ptr<table_reader> stored_;
  const table_selection& chosen_;
  cuda_stream stream_;
  selected result_;
  std::optional<std::pair<dynamic_view, dynamic_view>> last_;  ///< A batch, and its selection.
  std::optional<dynamic_vector> native_;
  batch_plan to_native_{{.threads = 1, .stream = stream_}};
};

/// Gives some lists of another reader more than once. Their values can be taken only once, so it
/// keeps those of a batch.
class repeating_reader final : public table_reader {
 public:
  /// `places` says which of the reader's `lists` each of ours is.
  repeating_reader(std::unique_ptr<table_reader> stored, std::vector<list_info> lists,
                   std::vector<std::size_t> places)
      : stored_(std::move(stored)),
        lists_(std::move(lists)),
        places_(std::move(places)),
        values_(lists_.size()) {}

  batch next(std::size_t most) override {
    constexpr std::size_t most_rows = 1024;
    const batch read = stored_->next(std::min(most, most_rows));
    for (std::size_t k = 0; k < lists_.size(); ++k) {
      values_[k].clear();
      take_values(read.lists[k], lists_[k].type.size, [&](std::span<const std::byte> bytes) {
        values_[k].insert(values_[k].end(), bytes.begin(), bytes.end());
      });
    }
    batch made{read.count, read.records};
    for (const std::size_t k : places_) {
      const auto take = [at = values_[k].data(),
                         size = lists_[k].type.size](std::size_t count) mutable {
        return std::span<const std::byte>(std::exchange(at, at + count * size), count * size);
      };
      made.lists.push_back({read.lists[k].lengths, take});
    }
    return made;
  }

  void skip(std::size_t count) override { stored_->skip(count); }

 private:
  std::unique_ptr<table_reader> stored_;
  std::vector<list_info> lists_;
  std::vector<std::size_t> places_;
  std::vector<std::vector<std::byte>> values_;
};

class some_fields final : public source {
 public:
  some_fields(shared_source all, const selection& fields, cuda_stream stream)
      : all_(std::move(all)), stream_(stream) {
    const detail::contents& held = all_->contents();
    contents_ = {{}, held.metadata, held.read_from_libsvm};
    for (auto& [index, entries] : entries_by_table(held, fields))
      add(held.tables[index], selection(std::move(entries)));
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
    needed.record.reset();
    if (wanted.record) needed.record = needed_fields(chosen.stored, chosen.result);
    std::unique_ptr<table_reader> stored = all_->read(needed);
    if (places.size() > needed.lists.size())
      stored = std::make_unique<repeating_reader>(std::move(stored), needed.lists, places);
    if (!wanted.record) return stored;
    return std::make_unique<selecting_reader>(std::move(stored), chosen, stream_);
  }

 private:
  void add(const table_info& stored, const selection& fields) {
    const selected result = resolve_in(
        stored, fields, stored.record ? std::optional(stored.record->native()) : std::nullopt);
    table_info& made = contents_.tables.emplace_back(table_info{stored.name, stored.count});
    made.record = result.record();
    made.layout = fitting_layout(stored.layout.restricted_to(made.record), made.record);
    for (const auto& [from, to] : result.lists())
      made.lists.emplace_back(stored.lists[index_of(stored.lists, from)]).name = to;
    chosen_.emplace(stored.name, table_selection{stored, fields, result});
  }

  shared_source all_;
  cuda_stream stream_;
  std::map<std::string, table_selection> chosen_;
};

}  // namespace

shared_source with_fields(shared_source all, const selection& fields, cuda_stream stream) {
  if (fields.empty()) return all;
  return std::make_shared<some_fields>(std::move(all), fields, stream);
}

}  // namespace interlane::detail
