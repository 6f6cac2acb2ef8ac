#include "io/list_casts.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "interlane/container/dynamic_vector.hpp"
#include "io/transfer.hpp"

namespace interlane::detail {
namespace {

/// A record of one item, which has the list's name so that an error names the list.
schema item_record(const list_info& list) {
  const schema values = list.values_schema();
  field item = values.fields()[0];
  item.name = list.name;
  return schema({item}, {.size = values.size(), .alignment = values.alignment()});
}

/// Nothing if the items stay as they are.
std::optional<selected> item_cast(const list_info& list, const selection_defaults& defaults) {
  // LIBSVM's comments are text.
  const bool is_text = list.name == "comment" && list.type.kind == scalar::u8;
  if (!defaults.type || is_text) return std::nullopt;
  const selection cast({}, {.type = defaults.type, .overflow = defaults.overflow});
  selected items = cast.resolve(item_record(list));
  return items.changes_values() ? std::optional(std::move(items)) : std::nullopt;
}

/// Takes the values of one list from a batch, and gives them cast.
class list_caster {
 public:
  list_caster(const list_info& list, selected cast)
      : stored_(item_record(list)),
        cast_(std::move(cast)),
        buffer_(*cast_.record(), "aos",
                batch_capacity(cast_.record()->size(), list.values, bytes)) {}

  void attach(list_batch& list) {
    list.take = [this, take = std::move(list.take), lengths = list.lengths,
                 taken = std::size_t{0}](std::size_t most) mutable {
      const std::span<const std::byte> values = take(std::min(most, buffer_.size()));
      const std::size_t count = values.size() / stored_.size();
      try {
        steps_.run(dynamic_view(stored_, "aos", values, count).select(cast_),
                   buffer_.view().slice(0, count));
      } catch (const value_error& fault) {
        throw fault.at(record_of_value(lengths, taken + fault.record()));
      }
      taken += count;
      return std::span<const std::byte>(buffer_.data(), count * buffer_.schema().size());
    };
  }

 private:
  /// Of the buffer, which stays in the core's cache until its values have been used.
  static constexpr std::size_t bytes = std::size_t{128} << 10;

  static std::size_t record_of_value(std::span<const std::size_t> lengths, std::size_t value) {
    std::size_t record = 0;
    for (; value >= lengths[record]; ++record) value -= lengths[record];
    return record;
  }

  schema stored_;
  selected cast_;
  dynamic_vector buffer_;
  batch_plan steps_{{.threads = 1}};
};

class casting_reader final : public table_reader {
 public:
  casting_reader(std::unique_ptr<table_reader> stored, std::map<std::size_t, list_caster> casters)
      : stored_(std::move(stored)), casters_(std::move(casters)) {}

  batch next(std::size_t most) override {
    batch read = stored_->next(most);
    for (auto& [index, caster] : casters_) caster.attach(read.lists[index]);
    return read;
  }

  void skip(std::size_t count) override { stored_->skip(count); }

 private:
  std::unique_ptr<table_reader> stored_;
  std::map<std::size_t, list_caster> casters_;  ///< By the list's index.
};

}  // namespace

list_info cast_list(const list_info& stored, const selection_defaults& defaults) {
  const std::optional<selected> cast = item_cast(stored, defaults);
  if (!cast) return stored;
  list_info made = list_info::of(stored.name, *cast->record());
  made.values = stored.values;
  made.longest = stored.longest;
  return made;
}

std::unique_ptr<table_reader> casting_lists(std::unique_ptr<table_reader> stored,
                                            const std::vector<list_info>& lists,
                                            const selection_defaults& defaults) {
  std::map<std::size_t, list_caster> casters;
  for (std::size_t k = 0; k < lists.size(); ++k) {
    if (auto cast = item_cast(lists[k], defaults))
      casters.try_emplace(k, lists[k], *std::move(cast));
  }
  if (casters.empty()) return stored;
  return std::make_unique<casting_reader>(std::move(stored), std::move(casters));
}

}  // namespace interlane::detail
