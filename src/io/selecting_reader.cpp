#include "io/selecting_reader.hpp"

#include <algorithm>
#include <utility>

#include "interlane/container/dynamic_vector.hpp"
#include "io/transfer.hpp"
#include "record/selection.hpp"
#include "view/storage.hpp"

namespace interlane::detail {
namespace {

/// Constants are selected from records too, so a table of lists alone gets records of this.
constexpr const char* placeholder_name = "\x01";
schema placeholder_record() {
  return schema(std::vector{field{placeholder_name, leaf_type::of(scalar::boolean)}});
}

bool is_same_view(const dynamic_view& a, const dynamic_view& b) {
  const records first = view_access::records_of(view_access::stored(a));
  const records second = view_access::records_of(view_access::stored(b));
  return first.bases == second.bases && first.first == second.first && a.size() == b.size() &&
         view_access::shown(a) == view_access::shown(b);
}

/// Its batches are views of the stored ones, and nothing moves. Only what one view cannot show
/// passes through a buffer first: an array of fields in both byte orders, and a change of values
/// that have been changed already.
class selecting_reader final : public table_reader {
 public:
  selecting_reader(std::unique_ptr<table_reader> stored, const table_selection& chosen,
                   cuda_stream stream)
      : stored_(std::move(stored)), chosen_(chosen), stream_(stream), result_(chosen.result) {}

  batch next(std::size_t most) override {
    const std::optional<schema>& record = chosen_.stored.record;
    batch read = stored_->next(batch_capacity(record ? record->size() : 1, most, most_bytes));
    if (!read.records) read.records = no_fields(read.count);
    if (read.records->schema() != resolved_for_) resolve_for(read.records->schema());
    if (needs_native_order_ || (read.records->changes_values() && result_.changes_values()))
      read.records = plain_copy(*read.records);
    // Most readers give the same buffer again and again.
    if (!last_ || !is_same_view(last_->first, *read.records)) {
      if (read.records->schema() != selected_access::bytes(result_)->source)
        result_ = chosen_.resolve(read.records->schema());
      last_.emplace(*read.records, read.records->select(result_));
    }
    read.records = last_->second;
    return read;
  }

  std::unique_ptr<table_reader> part(std::size_t first, std::size_t count,
                                     device target) const override {
    std::unique_ptr<table_reader> stored = stored_->part(first, count, target);
    return stored ? selecting_records(std::move(stored), chosen_, stream_) : nullptr;
  }

  void skip(std::size_t count) override { stored_->skip(count); }

 private:
  /// The largest batch, which bounds `copy_`. A smaller one would cut up the 32 MiB that a file of
  /// thousands of columns reads at a time.
  static constexpr std::size_t most_bytes = 8 * batch_bytes;

  /// These records all share one byte, which nothing reads.
  static dynamic_view no_fields(std::size_t count) {
    static const std::byte unread{};
    return {placeholder_record(), {strided(&unread, 0)}, count};
  }

  void resolve_for(const schema& record) {
    resolved_for_ = record;
    needs_native_order_ = false;
    if (record == selected_access::bytes(result_)->source) return;
    try {
      result_ = chosen_.resolve(record);
    } catch (const argument_error&) {
      if (record.is_native()) throw;
      needs_native_order_ = true;
    }
  }

  dynamic_view plain_copy(const dynamic_view& from) {
    const schema record = from.schema().native();
    if (!copy_ || copy_->size() < from.size() || copy_->schema() != record)
      copy_.emplace(record, "aos", from.size());
    const dynamic_view to = copy_->view().slice(0, from.size());
    to_copy_.run(from, to);
    return to;
  }

  std::unique_ptr<table_reader> stored_;
  const table_selection& chosen_;
  cuda_stream stream_;
  selected result_;
  std::optional<schema> resolved_for_;  ///< That of the last stored batch.
  bool needs_native_order_ = false;
  std::optional<std::pair<dynamic_view, dynamic_view>> last_;  ///< A batch, and its selection.
  std::optional<dynamic_vector> copy_;
  batch_plan to_copy_{{.threads = 1, .stream = stream_}};
};

/// The values of a list can be taken only once, so it keeps those of a batch.
class repeating_reader final : public table_reader {
 public:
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

}  // namespace

table_selection::table_selection(table_info table, selection chosen)
    : stored(std::move(table)),
      fields(std::move(chosen)),
      result(resolve(stored.record ? std::optional(stored.record->native()) : std::nullopt)) {}

selected table_selection::resolve(const std::optional<schema>& record) const {
  const auto has_missing = [](const selection_entry& entry) {
    return entry.change.missing.has_value();
  };
  if (stored.record || std::ranges::none_of(fields.entries(), has_missing))
    return fields.resolve(record, {.lists = names_of(stored.lists)});
  // As a mask, the placeholder is out of the reach of names and stars.
  return fields.resolve(
      placeholder_record(),
      {.lists = names_of(stored.lists), .null_masks = {{placeholder_name, placeholder_name}}});
}

std::unique_ptr<table_reader> selecting_records(std::unique_ptr<table_reader> stored,
                                                const table_selection& chosen, cuda_stream stream) {
  return std::make_unique<selecting_reader>(std::move(stored), chosen, stream);
}

std::unique_ptr<table_reader> repeating_lists(std::unique_ptr<table_reader> stored,
                                              std::vector<list_info> lists,
                                              std::vector<std::size_t> places) {
  return std::make_unique<repeating_reader>(std::move(stored), std::move(lists), std::move(places));
}

}  // namespace interlane::detail
