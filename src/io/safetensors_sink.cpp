#include <algorithm>
#include <map>
#include <utility>

#include "interlane/base/arithmetic.hpp"
#include "io/block.hpp"
#include "io/formats.hpp"
#include "io/json.hpp"
#include "io/list_arrays.hpp"
#include "io/safetensors_header.hpp"
#include "io/safetensors_tensors.hpp"
#include "io/safetensors_version_1.hpp"
#include "io/text.hpp"
#include "ragged/state.hpp"

namespace interlane::detail {
namespace {

/// A reader that maps the file then finds every tensor aligned to its type.
constexpr std::size_t tensor_data_alignment = 8;

class safetensors_output final : public sink {
 public:
  safetensors_output(output_file& file, const contents& data)
      : file_(file), data_(data), header_{{}, std::vector<stored_table>(), data.metadata} {
    if (const auto kept = data.metadata.find(comments_key);
        kept != data.metadata.end() && kept->second.size() > max_header_bytes / 2) {
      fail(
          "the comment lines take {} bytes, and a header has room for 8 MiB of them; remove them "
          "from the input",
          kept->second.size());
    }
    // The layouts may have changed since the data was read, and with them the cost of reading it.
    check_contents(data);
    header_.version = fits_version_1(data) ? 1 : safetensors_version;
    for (const table_info& table : data.tables) header_.tables->push_back(add_tensors(table));
    // Holes are not allowed, so only this order keeps every tensor aligned.
    std::stable_sort(header_.tensors.begin(), header_.tensors.end(), [](auto& a, auto& b) {
      return leaf_of_dtype(a.dtype)->size > leaf_of_dtype(b.dtype)->size;
    });
    std::size_t data_bytes = 0;
    for (tensor& next : header_.tensors) {
      begins_[next.name] = next.begin = data_bytes;
      data_bytes = checked_add(data_bytes, next.bytes);
    }

    std::string text = print_safetensors_header(header_);
    const std::size_t length = round_up(text.size(), tensor_data_alignment);
    check_header_size(length);
    check_json_size(text, "the header");
    text.resize(length, ' ');
    file.write(0, std::as_bytes(std::span(&length, 1)));
    file.append(text);
    data_start_ = file.extend(data_bytes);
  }

  std::unique_ptr<table_writer> write(std::size_t index) override {
    const table_info& table = data_.tables[index];
    const stored_table& stored = (*header_.tables)[index];
    std::unique_ptr<table_writer> records;
    if (table.record) {
      file_block block{arrange(*table.record, table.layout), table.count, {}};
      for (const std::string& name : stored.groups) block.starts.push_back(start_of(name));
      records = write_block(file_, std::move(block));
    }
    std::vector<list_arrays<array_writer>> lists;
    lists.reserve(stored.lists.size());
    for (const stored_list& list : stored.lists) {
      lists.push_back({tensor_writer(list.offsets), tensor_writer(list.values)});
    }
    return write_lists_beside(std::move(records), table, std::move(lists));
  }

  void finish() override {
    for (std::size_t index = 0; index < data_.tables.size(); ++index) {
      if (const auto& packed = data_.tables[index].packed)
        write_packed(packed->to(device::cpu), *(*header_.tables)[index].packed);
    }
  }

 private:
  void write_packed(const dynamic_packed& packed, const stored_packing& stored) {
    const reusable_block& sections = state_of(packed).sections;
    const std::vector<std::size_t> order = packed.permutation();
    file_.write(start_of(stored.tiles), packed.bytes());
    file_.write(start_of(stored.sections), {sections.data(), sections.size()});
    file_.write(start_of(stored.order), std::as_bytes(std::span(order)));
  }

  stored_table add_packed_tensors(const table_info& table) {
    const packed_state& state = state_of(*table.packed);
    const std::size_t rows = state.tiles.size() / state.shape.row_bytes();
    stored_table stored{table.name, table.count, table.record ? table.record->text() : ""};
    for (const list_info& list : table.lists)
      stored.lists.push_back({list.name, item_text(list), {}, {}});
    stored.packed = {state.shape.lanes, state.window,
                     add(table, make_tensor("tiles", "U32", {rows, state.shape.lanes})),
                     add(table, make_tensor("sections", "I64", {state.section_count() + 1})),
                     add(table, make_tensor("order", "I64", {table.count}))};
    return stored;
  }

  stored_table add_tensors(const table_info& table) {
    if (table.packed) return add_packed_tensors(table);
    stored_table stored{table.name, table.count};
    if (table.record) {
      stored.record = table.record->text();
      stored.layout = table.layout.text();
      for (tensor& group : group_tensors(*arrange(*table.record, table.layout), table.count))
        stored.groups.push_back(add(table, std::move(group)));
    }
    for (const list_info& list : table.lists) {
      stored.lists.push_back(
          {list.name, item_text(list),
           add(table, make_tensor(list.name + ".offsets", "I64", {table.count + 1})),
           add(table, values_tensor(list))});
    }
    return stored;
  }

  /// Returns the tensor's name in the file, which is valid UTF-8 and no other's.
  std::string add(const table_info& table, tensor next) {
    std::string name = table.name.empty() ? next.name : table.name + '.' + next.name;
    if (!is_utf8(name)) name = percent_encode(name);
    while (name == "__metadata__" || !begins_.emplace(name, 0).second) name += '_';
    next.name = name;
    header_.tensors.push_back(std::move(next));
    return name;
  }

  std::size_t start_of(const std::string& name) const { return data_start_ + begins_.at(name); }

  array_writer tensor_writer(const std::string& name) {
    return [this, start = start_of(name)](std::size_t offset, std::span<const std::byte> bytes) {
      file_.write(start + offset, bytes);
    };
  }

  output_file& file_;
  const contents& data_;
  safetensors_header header_;
  std::map<std::string, std::size_t> begins_;  ///< Of each tensor, by name.
  std::size_t data_start_ = 0;
};

bool is_safetensors(const file_ends& file) {
  constexpr std::size_t length_bytes = 8;
  if (!file.has(length_bytes, "{")) return false;
  const std::string_view header = file.front().substr(length_bytes, file.number(0, length_bytes));
  return header.find("\"data_offsets\"") != header.npos ||
         header.find("\"__metadata__\"") != header.npos;
}

std::unique_ptr<sink> safetensors_sink(output_file& file, const contents& data,
                                       const save_options& /*options*/) {
  return std::make_unique<safetensors_output>(file, data);
}

}  // namespace

constinit const format_traits safetensors_format = {
    .id = file_format::safetensors,
    .name = "safetensors",
    .endings = ".safetensors",
    .recognises = is_safetensors,
    .source_of = safetensors_source,
    .sink_of = safetensors_sink,
    .holds = {.several_tables = true, .any_metadata = true},
    .takes = {.layout = true},
};

}  // namespace interlane::detail
