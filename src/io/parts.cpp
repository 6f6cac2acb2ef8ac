#include "io/parts.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "interlane/base/interruption.hpp"
#include "interlane/ragged/rows.hpp"
#include "io/memory.hpp"
#include "io/sparse_rows.hpp"
#include "io/table_metadata.hpp"
#include "io/text.hpp"
#include "io/transfer.hpp"
#include "layout/geometry.hpp"
#include "ragged/table.hpp"

namespace interlane::detail {
namespace {

/// A stored table, with only the fields and lists of `wanted`.
table_info with_parts_of(table_info whole, const table_info& wanted) {
  std::vector<list_info> lists;
  lists.reserve(wanted.lists.size());
  for (const list_info& list : wanted.lists)
    lists.push_back(whole.lists[index_of(whole.lists, list.name)]);
  whole.lists = std::move(lists);
  whole.record = wanted.record;
  return whole;
}

/// Starts with the contents of another source, and passes reads on to it.
class derived_source : public source {
 public:
  explicit derived_source(shared_source all) : all_(std::move(all)) {
    contents_ = all_->contents();
  }

  std::unique_ptr<table_reader> read(const table_info& wanted) const override {
    return all_->read(wanted);
  }

  std::optional<csr_view> mapped(const std::string& table, std::byte* file) const override {
    return all_->mapped(table, file);
  }

 protected:
  shared_source all_;
};

class some_tables final : public derived_source {
 public:
  some_tables(shared_source all, const std::vector<std::string>& names)
      : derived_source(std::move(all)) {
    std::set<std::string_view> unseen(names.begin(), names.end());
    std::erase_if(contents_.tables,
                  [&](const table_info& table) { return unseen.erase(table.name) == 0; });
    if (!unseen.empty()) {
      fail("there is no table {}; the tables are {}", excerpt(*unseen.begin()),
           list_names(names_of(all_->contents().tables)));
    }
    narrow_metadata(contents_);
  }
};

class some_rows final : public derived_source {
 public:
  some_rows(shared_source all, std::size_t first, std::size_t count, const std::string& path)
      : derived_source(std::move(all)), first_(first) {
    table_info& table = contents_.tables[0];
    const bool has_all = count == std::exchange(table.count, count);
    table.packed.reset();
    contents_.first_record += first;
    if (!has_all)
      counting_in_file(path, table, contents_.first_record, [&] { count_values(table); });
    if (!contents_.metadata.contains(comments_key)) return;
    // A comment line belongs to the record after it, and those at the end to the last.
    const bool has_last = first + count == all_->contents().tables[0].count;
    std::vector<comment_line> comments = kept_comments(contents_.metadata);
    std::erase_if(comments, [&](const comment_line& line) {
      return line.record < first || (line.record >= first + count && !has_last);
    });
    for (comment_line& line : comments) line.record -= first;
    contents_.metadata.erase(comments_key);
    keep_comments(comments, contents_.metadata);
  }

  std::unique_ptr<table_reader> read(const table_info& wanted) const override {
    const table_info whole = with_parts_of(all_->contents().tables[0], wanted);
    return std::make_unique<range_reader>(all_->read(whole), first_, wanted.count);
  }

  std::optional<csr_view> mapped(const std::string& table, std::byte* file) const override {
    const std::optional<csr_view> rows = all_->mapped(table, file);
    return rows ? std::optional(slice(*rows, first_, contents_.tables[0].count)) : std::nullopt;
  }

  /// Some of these rows, straight from their source. A chain of slices would need a buffer for
  /// each.
  shared_source narrowed(std::size_t first, std::size_t count, const std::string& path) const {
    return std::make_shared<some_rows>(all_, first_ + first, count, path);
  }

 private:
  class range_reader final : public table_reader {
   public:
    range_reader(std::unique_ptr<table_reader> whole, std::size_t first, std::size_t count)
        : whole_(std::move(whole)), own_(whole_->part(first, count, device::cpu)), first_(first) {
      if (!own_) whole_->skip(first);
    }

    batch next(std::size_t most) override { return (own_ ? own_ : whole_)->next(most); }
    std::size_t read_as_it_is(const dynamic_view& room) override {
      return (own_ ? own_ : whole_)->read_as_it_is(room);
    }
    void skip(std::size_t count) override { (own_ ? own_ : whole_)->skip(count); }
    std::unique_ptr<table_reader> part(std::size_t first, std::size_t count,
                                       device target) const override {
      return whole_->part(first_ + first, count, target);
    }

   private:
    std::unique_ptr<table_reader> whole_;
    std::unique_ptr<table_reader> own_;  ///< If there can be one that reads no further.
    std::size_t first_;
  };

  void count_values(table_info& table) const {
    for (list_info& list : table.lists) list.values = list.longest = 0;
    if (table.lists.empty() || table.count == 0) return;
    const auto rows = read({.name = table.name, .count = table.count, .lists = table.lists});
    for (std::size_t left = table.count; left > 0;) {
      poll_interruption();
      const batch next = rows->next(left);
      for (std::size_t k = 0; k < table.lists.size(); ++k) {
        list_info& list = table.lists[k];
        for (const std::size_t length : next.lists[k].lengths) {
          list.values += length;
          list.longest = std::max(list.longest, length);
        }
        counting_from(table.count - left,
                      [&] { take_values(next.lists[k], list.type.size, [](auto /*bytes*/) {}); });
      }
      left -= next.count;
    }
  }

  std::size_t first_;
};

/// The only tables of two sources, as one.
class joined_rows final : public source {
 public:
  joined_rows(shared_source first, shared_source second)
      : parts_{std::move(first), std::move(second)} {
    contents_ = parts_[0]->contents();
    const detail::contents& more = parts_[1]->contents();
    table_info& table = contents_.tables[0];
    require_same_fields("the file before it", {table.record, table.lists},
                        {more.tables[0].record, more.tables[0].lists}, "this one");
    keep_comments(kept_comments(more.metadata), contents_.metadata, table.count);
    const auto columns_of = [](const detail::contents& held) {
      return file_contents{.path = {}, .metadata = held.metadata}.columns();
    };
    if (columns_of(contents_) && columns_of(more) > columns_of(contents_))
      contents_.metadata[columns_key] = more.metadata.at(columns_key);
    contents_.read_from_libsvm &= more.read_from_libsvm;
    table.packed.reset();
    add_batch(table, more.tables[0]);
  }

  std::unique_ptr<table_reader> read(const table_info& wanted) const override {
    const auto open = [parts = parts_, wanted](std::size_t i) {
      return parts[i]->read(with_parts_of(parts[i]->contents().tables[0], wanted));
    };
    return read_batches(
        {parts_[0]->contents().tables[0].count, parts_[1]->contents().tables[0].count}, open);
  }

 private:
  std::array<shared_source, 2> parts_;
};

class unpacking_source final : public derived_source {
 public:
  unpacking_source(shared_source all, unsigned threads)
      : derived_source(std::move(all)), threads_(threads) {}

  std::unique_ptr<table_reader> read(const table_info& wanted) const override {
    const auto& packed = contents_.tables[index_of(contents_.tables, wanted.name)].packed;
    if (!packed) return all_->read(wanted);
    table_view rows = share(unpack(*packed, {.threads = threads_}));
    rows.name = wanted.name;
    return memory_source({std::move(rows)}, {}, nullptr)->read(wanted);
  }

 private:
  unsigned threads_;
};

}  // namespace

shared_source with_tables(shared_source all, const std::vector<std::string>& names) {
  const bool is_slice = dynamic_cast<const some_rows*>(all.get()) != nullptr;
  if (is_slice && names == std::vector{all->contents().tables[0].name}) return all;
  return std::make_shared<some_tables>(std::move(all), names);
}

shared_source with_rows(shared_source all, std::size_t first, std::size_t count,
                        const std::string& path) {
  if (const auto* rows = dynamic_cast<const some_rows*>(all.get()))
    return rows->narrowed(first, count, path);
  return std::make_shared<some_rows>(std::move(all), first, count, path);
}

shared_source joined(shared_source first, shared_source second) {
  return std::make_shared<joined_rows>(std::move(first), std::move(second));
}

shared_source with_unpacking(shared_source all, unsigned threads) {
  return std::make_shared<unpacking_source>(std::move(all), threads);
}

void set_layout(contents& data, const layout& rule) {
  std::vector<std::string> names;
  for (table_info& table : data.tables) {
    table.layout = rule.restricted_to(table.record);
    if (!table.record) continue;
    for (const field& member : table.record->fields()) names.push_back(member.name);
  }
  const std::set<std::string_view> known(names.begin(), names.end());
  for (const auto& group : rule.groups()) {
    for (const std::string& name : group) {
      if (known.contains(name)) continue;
      fail("there is no field {} of fixed size to put in a group; the fields are {}", excerpt(name),
           list_names(names));
    }
  }
  check_contents(data);
}

layout fitting_layout(const layout& rule, const std::optional<schema>& record) {
  if (!record || record->leaf_count() <= max_leaves) return rule;
  try {
    return *arrange(*record, rule)->rule;
  } catch (const argument_error&) {
    return default_layout(*record);
  }
}

}  // namespace interlane::detail
