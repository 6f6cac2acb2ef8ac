#include "io/sparse_rows.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "io/formats.hpp"
#include "io/memory.hpp"
#include "io/text.hpp"
#include "ragged/numbers.hpp"
#include "ragged/table.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t most_number_bytes = 32;

class collecting_sink final : public sink {
 public:
  collecting_sink(const contents& wanted, std::size_t table,
                  std::function<void(const dataset&, const interlane::table&)> write)
      : wanted_(as_aos(wanted)), table_(table), write_(std::move(write)) {}

  std::unique_ptr<table_writer> write(std::size_t table) override { return memory_->write(table); }
  void finish() override { write_(data_, data_.tables[table_]); }

 private:
  static contents as_aos(contents data) {
    for (table_info& table : data.tables) table.layout = "aos";
    return data;
  }

  contents wanted_;
  std::size_t table_;
  std::function<void(const dataset&, const table&)> write_;
  dataset data_ = allocate_dataset(wanted_, device::cpu);
  std::unique_ptr<sink> memory_ = memory_sink(data_, wanted_);
};

template <class Number>
bool has_payload(Number value) {
  if constexpr (std::is_floating_point_v<Number>) {
    using bits = std::conditional_t<sizeof value == 4, std::uint32_t, std::uint64_t>;
    return std::isnan(value) && std::bit_cast<bits>(std::fabs(value)) !=
                                    std::bit_cast<bits>(std::numeric_limits<Number>::quiet_NaN());
  } else {
    return false;
  }
}

template <class Number>
bool survives_as(scalar type, Number value) {
  const auto exact = static_cast<long double>(value);
  if (type == scalar::i64)
    return exact >= -0x1p63L && exact < 0x1p63L && exact == std::floor(exact);
  return !std::is_integral_v<Number> || static_cast<double>(value) == exact;
}

}  // namespace

void keep_comments(const std::vector<comment_line>& comments, dataset& data) {
  for (const auto& [record, text] : comments)
    data.metadata[comments_key] += fmt::format("{} {}\n", record, text);
}

std::vector<comment_line> kept_comments(const std::map<std::string, std::string>& metadata) {
  std::vector<comment_line> comments;
  const auto kept = metadata.find(comments_key);
  for (std::string_view rest = kept == metadata.end() ? std::string_view() : kept->second;
       !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find_first_of("\n\r"));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    std::size_t record = 0;
    line.remove_prefix(std::from_chars(line.data(), line.data() + line.size(), record).ptr -
                       line.data());
    comments.push_back({record, std::string(line.substr(line.starts_with(' ') ? 1 : 0))});
  }
  return comments;
}

std::size_t kept_columns(const std::map<std::string, std::string>& metadata) {
  std::size_t columns = 0;
  if (const auto kept = metadata.find(columns_key); kept != metadata.end())
    std::from_chars(kept->second.data(), kept->second.data() + kept->second.size(), columns);
  return columns;
}

std::unique_ptr<sink> sparse_rows_sink(
    const contents& data, std::string_view format, std::initializer_list<std::string_view> names,
    std::function<void(const dataset& data, const table& rows)> write) {
  const table_info& rows = only_filled_table(format, data);
  if (index_of(rows.lists, "indices") == rows.lists.size()) {
    fail("{} files hold sparse rows, and {} has no list \"indices\"", format, table_label(rows));
  }
  std::vector<std::string> held = names_of(rows.lists);
  if (rows.record) {
    for (const leaf& value : rows.record->leaves()) held.push_back(value.name);
  }
  for (const std::string& name : held) {
    if (std::find(names.begin(), names.end(), name) != names.end()) continue;
    fail("{} files have no place for {}; leave it out with --fields, or write a .safetensors file",
         format, excerpt(name));
  }
  return std::make_unique<collecting_sink>(data, &rows - data.tables.data(), std::move(write));
}

row_numbers::row_numbers(const table& rows, const std::string& name) : name_(name) {
  if (const std::size_t k = index_of(rows.lists, name); k < rows.lists.size()) {
    const list_field& list = rows.lists[k];
    present_ = true;
    type_ = list.values.schema().leaves()[0].type;
    offsets_ = items_of<std::size_t>(list.offsets);
    values_ = list.values.data();
    pitch_ = type_.size;
  } else if (const auto found =
                 rows.records ? rows.records->schema().find_leaf(name) : std::nullopt) {
    const leaf& value = rows.records->schema().leaves()[*found];
    present_ = true;
    type_ = value.type;
    if (!rows.records->empty()) values_ = rows.records->data() + value.offset;
    pitch_ = rows.records->schema().size();
  }
}

std::uint64_t row_numbers::index(std::size_t j) const { return index_at(at(j), type_, 0, name_); }
long double row_numbers::value(std::size_t j) const { return number_at(at(j), type_, 0, name_); }

void row_numbers::require_lengths_of(const row_numbers& other, std::size_t count) const {
  for (std::size_t i = 0; present_ && i < count; ++i) {
    if (length(i) == other.length(i)) continue;
    fail("record {} has {} in {}, but {} in {}", i, count_of(length(i), "number"), excerpt(name_),
         other.length(i), excerpt(other.name_));
  }
}

void text_writer::put(std::string_view text) {
  for (const char c : text) put(c);
}

void text_writer::put_index(std::uint64_t index) {
  char* room = out_.reserve(most_number_bytes);
  out_.advance(std::to_chars(room, room + most_number_bytes, index).ptr - room);
}

void text_writer::put(const row_numbers& list, std::size_t j, scalar read_as) {
  with_number_type(list.type(), list.name(), [&](auto value) {
    std::memcpy(&value, list.at(j), sizeof value);
    if (has_payload(value)) {
      fail("{} holds a NaN with a payload, which text cannot keep", excerpt(list.name()));
    }
    if (!survives_as(read_as, value)) {
      fail("{} holds {}, which this format would read back as {}; write a .safetensors file",
           excerpt(list.name()), value, to_string(leaf_type::of(read_as)));
    }
    char* room = out_.reserve(most_number_bytes);
    char* const end = room + most_number_bytes;
    if constexpr (std::is_floating_point_v<decltype(value)>) {
      // The shortest form of 100000 is 1e+05, which a reader of integer labels would refuse.
      if (std::fabs(value) < 1e15 && value == std::floor(value))
        return out_.advance(std::to_chars(room, end, value, std::chars_format::fixed).ptr - room);
    }
    out_.advance(std::to_chars(room, end, value).ptr - room);
  });
}

}  // namespace interlane::detail
