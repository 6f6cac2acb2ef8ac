#include <map>
#include <set>
#include <utility>

#include "io/block.hpp"
#include "io/formats.hpp"
#include "io/list_arrays.hpp"
#include "io/safetensors_header.hpp"
#include "io/safetensors_tensors.hpp"
#include "io/safetensors_version_1.hpp"
#include "io/text.hpp"
#include "ragged/adopt.hpp"

namespace interlane::detail {
namespace {

schema parse_stored_record(const std::string& text) {
  const schema record = text;
  if (!record.is_native()) fail("{} is big-endian, and no tensor is", excerpt(text));
  return record;
}

list_info parse_stored_list(const stored_list& list) {
  list_info info = list_info::of(list.name, parse_stored_record("value:" + list.type));
  if (item_text(info) != list.type) {
    fail("list {} has the type {}, which is not that of one field", excerpt(list.name),
         excerpt(list.type));
  }
  return info;
}

table_info parse_stored_table(const stored_table& stored) {
  if (stored.lists.size() > max_lists) fail("a table has at most {} lists", max_lists);
  table_info table{stored.name, stored.count};
  if (!stored.record.empty()) table.record = parse_stored_record(stored.record);
  if (!stored.record.empty() && !stored.packed) table.layout = stored.layout;
  for (const stored_list& list : stored.lists) table.lists.push_back(parse_stored_list(list));
  return table;
}

/// `first` is the tensor that sets the number of records.
field field_of_tensor(const tensor& column, const tensor& first) {
  const std::optional<leaf_type> type = leaf_of_dtype(column.dtype);
  if (!type) {
    fail("tensor {} has the dtype {}, which interlane lacks", excerpt(column.name),
         excerpt(column.dtype));
  }
  if (column.shape.empty()) {
    fail("tensor {} has no dimensions, so it cannot be a field of records", excerpt(column.name));
  }
  if (column.shape[0] != first.shape[0]) {
    fail(
        "tensors must share their first dimension to be fields of the same records, but {} has {} "
        "and {} has {}",
        excerpt(first.name), first.shape[0], excerpt(column.name), column.shape[0]);
  }
  return {column.name, *type, std::vector(column.shape.begin() + 1, column.shape.end())};
}

class safetensors_file final : public source {
 public:
  explicit safetensors_file(const input_file& file) : file_(file) {
    safetensors_header header = read_safetensors_header(file);
    data_start_ = header.data_start;
    tensors_ = std::move(header.tensors);
    contents_.metadata = std::move(header.metadata);
    if (!header.tables) {
      try_plain_table(tensors_, "choose the tensors to read");
      return;
    }
    unclaimed_tensors unclaimed;
    for (const tensor& next : tensors_) unclaimed[next.name] = &next;
    std::optional<version_1_types> old_types;
    if (header.version == 1) old_types.emplace(contents_.metadata, header.tables->size());
    std::size_t parts = 0;
    for (const stored_table& stored : *header.tables) {
      try {
        table_info table = parse_stored_table(stored);
        if (old_types) old_types->move_into(table, file);
        if (header.tables->size() > 1)
          check_totals(places_.size() + 1, parts += count_parts(table));
        stored.packed ? add_packed_table(std::move(table), *stored.packed, unclaimed)
                      : add_table(std::move(table), stored, unclaimed);
      } catch (const argument_error& fault) {
        fail("in {}, {}", table_label({stored.name}), fault.what());
      }
    }
    for (const auto& [name, held] : unclaimed) loose_.emplace_back(name);
    if (!loose_.empty()) {
      obstacle_ = fmt::format(
                      "tensor {} belongs to no table; if another program added it, save the file "
                      "without the interlane.* metadata, or choose the fields to read with ",
                      excerpt(loose_[0])) +
                  hint(file_option::fields);
    }
  }

  std::vector<tensor_info> tensors() const override { return {tensors_.begin(), tensors_.end()}; }
  std::vector<std::string> loose_tensors() const override { return loose_; }
  std::optional<hinted_text> obstacle() const override { return obstacle_; }

  void choose_fields(const std::vector<std::string>& fields) override {
    if (obstacle_ && !fields.empty()) {
      obstacle_.reset();
      loose_.clear();
      if (contents_.tables.empty()) try_plain_table(tensors_for(fields), "choose other tensors");
    }
    if (obstacle_) file_.fail_with(*obstacle_);
  }

  std::unique_ptr<table_reader> read(const table_info& wanted) const override {
    const std::size_t index = index_of(contents_.tables, wanted.name);
    const table_place& place = places_[index];
    std::vector<list_arrays<array_reader>> lists;
    lists.reserve(wanted.lists.size());
    for (const list_info& list : wanted.lists) {
      const auto [offsets, values] =
          place.lists[index_of(contents_.tables[index].lists, list.name)];
      lists.push_back({reader_at(offsets), reader_at(values)});
    }
    return read_lists_beside(
        wanted.record ? read_block(file_, place.records, *wanted.record) : nullptr, wanted,
        std::move(lists));
  }

  std::optional<csr_view> mapped(const std::string& table, std::byte* file) const override {
    const std::size_t index = index_of(contents_.tables, table);
    const table_info& stored = contents_.tables[index];
    const table_place& place = places_[index];
    if (stored.packed) return std::nullopt;
    csr_view rows;
    if (stored.record) rows.records = view_of_block(place.records, file);
    for (std::size_t k = 0; k < stored.lists.size(); ++k) {
      const list_info& list = stored.lists[k];
      rows.lists.emplace_back(
          list.name,
          dynamic_view("offset:i64", "aos", file + place.lists[k].offsets, stored.count + 1),
          dynamic_view(list.values_schema(), "aos", file + place.lists[k].values, list.values));
    }
    return rows;
  }

 private:
  using unclaimed_tensors = std::map<std::string_view, const tensor*>;

  struct table_place {
    file_block records{};
    std::vector<list_arrays<std::size_t>> lists;  ///< Where their arrays start in the file.
  };

  void try_plain_table(const std::vector<tensor>& tensors, std::string_view way_out) {
    try {
      add_plain_table(tensors);
    } catch (const argument_error& fault) {
      obstacle_ = fmt::format("{}; {} with ", fault.what(), way_out) + hint(file_option::fields);
      loose_ = names_of(tensors);
    }
  }

  /// In another program's file, each tensor is a field and its first dimension counts the records.
  void add_plain_table(const std::vector<tensor>& tensors) {
    if (tensors.empty()) return;
    std::vector<field> fields;
    std::vector<std::size_t> starts;
    for (const tensor& column : tensors) {
      fields.push_back(field_of_tensor(column, tensors[0]));
      starts.push_back(data_start_ + column.begin);
    }
    const schema record = schema::dense(std::move(fields));
    const std::size_t count = tensors[0].shape[0];
    places_.push_back({{arrange(record, "columns"), count, std::move(starts)}, {}});
    contents_.tables.push_back({"", count, record, "columns"});
  }

  /// In the file's order.
  std::vector<tensor> tensors_for(const std::vector<std::string>& names) const {
    const std::set<std::string_view> wanted(names.begin(), names.end());
    std::vector<tensor> chosen = tensors_;
    std::erase_if(chosen, [&](const tensor& held) { return !wanted.contains(held.name); });
    return chosen;
  }

  void add_table(table_info table, const stored_table& stored, unclaimed_tensors& unclaimed) {
    table_place& place = places_.emplace_back();
    if (table.record) place.records = locate_groups(table, stored.groups, unclaimed);
    for (std::size_t i = 0; i < table.lists.size(); ++i) {
      const stored_list& list = stored.lists[i];
      list_info& info = table.lists[i];
      const tensor& offsets = claim(list.offsets, unclaimed);
      if (offsets.dtype != "I64" || offsets.bytes == 0 ||
          offsets.bytes / sizeof(std::int64_t) - 1 != table.count) {
        fail("tensor {} must be I64, with one offset more than the {}", excerpt(offsets.name),
             count_of(table.count, "record"));
      }
      const tensor& values = claim(list.values, unclaimed);
      info.values = values.bytes / info.type.size;
      check_tensor(values, info.values_schema().leaf_at(0).type, info.values * info.type.size);
      place.lists.push_back({data_start_ + offsets.begin, data_start_ + values.begin});
      info.longest = check_offsets(info, table.count, tensor_reader(offsets));
    }
    contents_.tables.push_back(std::move(table));
  }

  void add_packed_table(table_info table, const stored_packing& packing,
                        unclaimed_tensors& unclaimed) {
    packed_state state;
    state.describe(table.record, std::move(table.lists), table.count, packing.lanes, device::cpu);
    state.window = packing.sort_window;

    const tensor& order = claim(packing.order, unclaimed);
    const tensor& sections = claim(packing.sections, unclaimed);
    const tensor& tiles = claim(packing.tiles, unclaimed);
    check_tensor(order, leaf_type::of(scalar::i64),
                 checked_multiply(table.count, sizeof(std::int64_t)));
    check_tensor(sections, leaf_type::of(scalar::i64),
                 (state.section_count() + 1) * sizeof(std::int64_t));
    check_tensor(tiles, leaf_type::of(scalar::u32), tiles.bytes);
    state.allocate_tables();
    state.tiles.resize(tiles.bytes, device::cpu);
    std::vector<std::int64_t> indices(table.count);
    tensor_reader(order)(0, std::as_writable_bytes(std::span(indices)));
    tensor_reader(sections)(0, {state.sections.data(), state.sections.size()});
    tensor_reader(tiles)(0, {state.tiles.data(), state.tiles.size()});
    contents_.tables.push_back(packed_table(table.name, adopt(std::move(state), indices)));
    places_.emplace_back();
  }

  file_block locate_groups(const table_info& table, const std::vector<std::string>& names,
                           unclaimed_tensors& unclaimed) const {
    file_block block{arrange(*table.record, table.layout), table.count, {}};
    const geometry& shape = *block.shape;
    if (names.size() != shape.groups.size()) {
      fail("the layout has {}, but the metadata names {}", count_of(shape.groups.size(), "group"),
           count_of(names.size(), "tensor"));
    }
    const std::vector<group_summary> groups = summarize_groups(shape);
    for (std::size_t group = 0; group < names.size(); ++group) {
      const tensor& held = claim(names[group], unclaimed);
      check_tensor(held, *groups[group].first_type, shape.group_bytes(group, table.count));
      block.starts.push_back(data_start_ + held.begin);
    }
    return block;
  }

  static const tensor& claim(const std::string& name, unclaimed_tensors& unclaimed) {
    const auto found = unclaimed.extract(name);
    if (!found) fail("tensor {} is missing, or is named twice in the metadata", excerpt(name));
    return *found.mapped();
  }

  static void check_tensor(const tensor& held, const leaf_type& type, std::size_t bytes) {
    if (held.bytes != bytes) {
      fail("tensor {} has {} bytes, but its records take {}", excerpt(held.name), held.bytes,
           bytes);
    }
    const auto stored = leaf_of_dtype(held.dtype);
    const bool fits = stored && stored->kind == type.kind && type.size % stored->size == 0;
    if (!fits && held.dtype != "U8") {
      fail("tensor {} is {}, which is not the type that the metadata gives it", excerpt(held.name),
           stored ? to_string(*stored) : excerpt(held.dtype));
    }
  }

  array_reader reader_at(std::size_t start) const {
    return [this, start](std::size_t offset, std::span<std::byte> bytes) {
      file_.read(start + offset, bytes);
    };
  }

  array_reader tensor_reader(const tensor& array) const {
    return reader_at(data_start_ + array.begin);
  }

  const input_file& file_;
  std::size_t data_start_ = 0;
  std::vector<tensor> tensors_;
  std::vector<std::string> loose_;
  std::optional<hinted_text> obstacle_;
  std::vector<table_place> places_;
};

}  // namespace

std::unique_ptr<source> safetensors_source(const input_file& file, const load_options& /*options*/,
                                           reading /*way*/) {
  return std::make_unique<safetensors_file>(file);
}

}  // namespace interlane::detail
