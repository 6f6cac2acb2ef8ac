#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "convert/cpu/column_change.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "io/block.hpp"
#include "io/cursor.hpp"
#include "io/formats.hpp"
#include "io/ply_header.hpp"
#include "io/text.hpp"
#include "io/text_numbers.hpp"
#include "io/text_writer.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

/// Values come in the file's byte order.
class ply_binary_encoder {
 public:
  ply_binary_encoder(output_file& file, const ply_header& header, unsigned /*threads*/)
      : out_(file), encoding_(header.encoding) {}

  void write(const ply_property& /*first*/, std::span<const std::byte> values) {
    // A face's corners are too short for a call of memcpy, so they go as two words that overlap.
    constexpr std::size_t word = 8;
    if (const std::size_t size = values.size(); size >= word && size <= 2 * word) {
      char* bytes = out_.reserve(size);
      out_.advance(size);
      std::memcpy(bytes, values.data(), word);
      std::memcpy(bytes + size - word, values.data() + size - word, word);
      return;
    }
    while (!values.empty()) {
      const std::size_t bytes = std::min(values.size(), cursor_bytes);
      std::memcpy(out_.reserve(bytes), values.data(), bytes);
      out_.advance(bytes);
      values = values.subspan(bytes);
    }
  }

  void write_length(const ply_property& list, std::size_t length) {
    const std::size_t size = traits_of(*list.length_type).size;
    char* bytes = out_.reserve(size);
    out_.advance(size);
    if (size == 1) {
      *bytes = static_cast<char>(length);
      return;
    }
    for (std::size_t i = 0; i < size; ++i)
      bytes[i] = static_cast<char>(length >> ply_length_shift(encoding_, size, i));
  }

  void end_record() {}
  void flush() { out_.flush(); }

 private:
  write_cursor out_;
  ply_encoding encoding_;
};

class ply_text_encoder {
 public:
  ply_text_encoder(output_file& file, const ply_header& header, unsigned threads)
      : file_(file), out_(file, threads), newline_(header.newline) {}

  void write(const ply_property& first, std::span<const std::byte> values) {
    with_ply_type(first.type, [&](auto value) {
      for (std::size_t i = 0; i < values.size() / sizeof value; ++i) {
        std::memcpy(&value, values.data() + i * sizeof value, sizeof value);
        if (has_payload(value)) {
          fail("{}: property {} has a NaN whose bits text cannot hold; choose a binary encoding",
               file_.path(), excerpt((&first)[first.length_type ? 0 : i].name));
        }
        write_number(value);
      }
    });
  }

  void write_length(const ply_property& /*list*/, std::size_t length) { write_number(length); }

  void end_record() {
    out_.put(newline_);
    inside_record_ = false;
  }

  void flush() { out_.flush(); }

 private:
  template <class Number>
  void write_number(Number value) {
    if (std::exchange(inside_record_, true)) out_.put(' ');
    out_.put_number(value);
  }

  const output_file& file_;
  text_writer out_;
  std::string_view newline_;
  bool inside_record_ = false;
};

/// Hands out a batch's values of one list in the file's byte order. It fetches and changes many at
/// a time, since most records have only a few.
class ply_list_values {
 public:
  ply_list_values(std::size_t size, ply_encoding encoding, std::size_t buffer_bytes)
      : size_(size),
        reversed_size_(ply_reversed_size(encoding, size)),
        capacity_(buffer_bytes / size) {}

  void start(const list_batch& list) {
    list_ = &list;
    unfetched_ = std::reduce(list.lengths.begin(), list.lengths.end());
  }

  /// At least one value, and at most so many bytes.
  std::span<const std::byte> take(std::size_t most_bytes) {
    if (taken_ == buffer_.size()) fetch();
    const std::size_t bytes = std::min(most_bytes, buffer_.size() - taken_);
    return std::span(buffer_).subspan(std::exchange(taken_, taken_ + bytes), bytes);
  }

 private:
  void fetch() {
    const auto values = list_->take(std::min(unfetched_, capacity_));
    unfetched_ -= values.size() / size_;
    buffer_.resize(values.size());
    cpu::reverse_numbers(reversed_size_, values.data(), buffer_.data(), values.size());
    taken_ = 0;
  }

  std::size_t size_;
  std::size_t reversed_size_;
  std::size_t capacity_;  ///< In values.
  const list_batch* list_ = nullptr;
  std::size_t unfetched_ = 0;
  std::vector<std::byte> buffer_;
  std::size_t taken_ = 0;  ///< Bytes of the buffer.
};

template <class Encoder>
class ply_writer final : public table_writer {
 public:
  ply_writer(output_file& file, const ply_header& header, const ply_element& element,
             const table_info& table, unsigned threads)
      : out_(file, header, threads), runs_(ply_runs(element)) {
    if (const auto record = ply_record(element, header.encoding)) {
      records_.emplace(*record, "aos", batch_capacity(record->size(), element.count));
    }
    for (const list_info& list : table.lists)
      lists_.emplace_back(list.type.size, header.encoding, batch_bytes / table.lists.size());
    for (ply_run& run : runs_) {
      if (run.first->length_type) run.place = index_of(table.lists, run.first->name);
    }
  }

  std::optional<dynamic_view> room() override {
    return records_ ? std::optional(records_->view()) : std::nullopt;
  }

  void commit(const batch& read) override {
    const std::size_t record_bytes = records_ ? records_->schema().size() : 0;
    for (std::size_t k = 0; k < lists_.size(); ++k) lists_[k].start(read.lists[k]);
    for (std::size_t i = 0; i < read.count; ++i) {
      for (const ply_run& run : runs_) {
        if (run.first->length_type) {
          write_list(run, read.lists[run.place].lengths[i]);
        } else {
          out_.write(*run.first,
                     {records_->data() + i * record_bytes + run.place, run.count * run.size});
        }
      }
      out_.end_record();
    }
    out_.flush();
  }

 private:
  void write_list(const ply_run& run, std::size_t length) {
    out_.write_length(*run.first, length);
    for (std::size_t bytes = length * run.size; bytes > 0;) {
      const auto values = lists_[run.place].take(bytes);
      out_.write(*run.first, values);
      bytes -= values.size();
    }
  }

  Encoder out_;
  std::vector<ply_run> runs_;
  std::vector<ply_list_values> lists_;
  std::optional<dynamic_vector> records_;
};

bool holds_length(scalar type, std::size_t length) {
  return with_ply_type(type, [&](auto zero) {
    return static_cast<long double>(length) <= std::numeric_limits<decltype(zero)>::max();
  });
}

/// Each leaf becomes a property.
void check_leaf_count(const schema& record) {
  if (record.leaf_count() <= max_leaves) return;
  const field& largest = *std::ranges::max_element(record.fields(), {}, [](const field& member) {
    return member.element_count() * leaves_in_element(member);
  });
  refuse_field(fmt::format("PLY has a property for each element of an array, and with field {} "
                           "there would be {}, of at most {}",
                           excerpt(largest.name), record.leaf_count(), max_leaves),
               ".safetensors or .npy");
}

/// The element for a table. It follows `kept`, the one that the table came from, where that fits.
ply_element element_for(const table_info& table, const ply_element& kept) {
  const auto checked = [&](const std::string& name) {
    if (name.find_first_of(" \t\r\n") != std::string::npos) {
      fail("a name in a PLY cannot have white space, and {} has", excerpt(name));
    }
    return name;
  };
  ply_element element{checked(kept.name), table.count};
  // A dataset does not count records that have no fields.
  if (!table.record && table.lists.empty() && kept.properties.empty()) {
    element.count = std::max(table.count, kept.count);
  }
  std::unordered_map<std::string_view, const ply_property*> was;
  for (const ply_property& property : kept.properties) was[property.name] = &property;

  bool all_kept = true;
  const auto add = [&](const std::string& name, const leaf_type& type) {
    const ply_property* before = was.contains(name) ? was[name] : nullptr;
    all_kept &= before != nullptr;
    // Most readers refuse 64-bit integers, so they go only where a PLY had them.
    const bool unusual = type.kind == scalar::i64 || type.kind == scalar::u64;
    if (ply_type_name(type.kind).empty() || (unusual && (!before || before->type != type.kind))) {
      refuse_field(
          fmt::format("PLY has no type for field {}, which is {}", excerpt(name), to_string(type)),
          ".safetensors or .npy", /*may_cast=*/type.kind != scalar::bytes);
    }
    element.properties.push_back({checked(name), type.kind});
    return before;
  };
  if (table.record) check_leaf_count(*table.record);
  const ply_property* previous = nullptr;
  for (const leaf& value : table.record ? table.record->leaves() : std::span<const leaf>()) {
    const ply_property* before = add(value.name, value.type);
    all_kept &= std::less<>()(std::exchange(previous, before), before);
  }
  for (const list_info& list : table.lists) {
    const ply_property* before = add(list.name, list.type);
    scalar length_type = before ? before->length_type.value_or(scalar::u8) : scalar::u8;
    for (const scalar wider : {scalar::u32, scalar::u64}) {
      if (!holds_length(length_type, list.longest)) length_type = wider;
    }
    element.properties.back().length_type = length_type;
  }
  // Lists go back between the other properties, unless those have changed.
  if (all_kept) {
    std::sort(element.properties.begin(), element.properties.end(),
              [&](const auto& a, const auto& b) { return was[a.name] < was[b.name]; });
  }
  return element;
}

class ply_output final : public sink {
 public:
  ply_output(output_file& file, const contents& data, const save_options& options)
      : file_(file), data_(data), threads_(options.threads) {
    const ply_header kept = kept_ply_header(data).value_or(ply_header{});
    header_ = {.encoding = options.ply_encoding.value_or(kept.encoding), .comments = kept.comments};
    std::size_t properties = 0;
    for (const table_info& table : data.tables) {
      const ply_element fresh{table.name.empty() ? "vertex" : table.name};
      if (index_of(header_.elements, fresh.name) < header_.elements.size()) {
        fail("a table without a name becomes \"vertex\", and there already is one");
      }
      // Plain records on their own are points, so to call them vertices makes nothing up.
      if (table.name.empty() && (!table.lists.empty() || data.tables.size() > 1))
        file.note("the table has no name, and is written as \"vertex\"");
      const std::size_t index = index_of(kept.elements, fresh.name);
      header_.elements.push_back(
          element_for(table, index < kept.elements.size() ? kept.elements[index] : fresh));
      check_totals(header_.elements.size(),
                   properties += header_.elements.back().properties.size());
    }
    if (kept.size > 0 && kept.encoding == header_.encoding && kept.elements == header_.elements) {
      const std::string_view text = data.metadata.at(ply_header_key);
      file.append(text.substr(0, kept.size));
      trailer_ = text.substr(kept.size);
      header_.newline = kept.newline;
    } else {
      file.append(print_ply_header(header_));
    }
    check_header_size(file.size());
  }

  std::unique_ptr<table_writer> write(std::size_t index) override {
    const ply_element& element = header_.elements[index];
    const table_info& table = data_.tables[index];
    if (header_.encoding == ply_encoding::ascii) {
      return std::make_unique<ply_writer<ply_text_encoder>>(file_, header_, element, table,
                                                            threads_);
    }
    if (!table.lists.empty()) {
      return std::make_unique<ply_writer<ply_binary_encoder>>(file_, header_, element, table,
                                                              threads_);
    }
    const schema record = *ply_record(element, header_.encoding);
    const std::size_t start = file_.extend(checked_multiply(table.count, record.size()));
    return write_block(file_, {arrange(record, "aos"), table.count, {start}});
  }

  void finish() override { file_.append(trailer_); }

 private:
  output_file& file_;
  const contents& data_;
  unsigned threads_;
  ply_header header_;
  std::string_view trailer_;
};

bool is_ply(const file_ends& file) {
  const std::string text = file.first_words();
  return text.starts_with("ply") && text.find("format") != std::string::npos;
}

std::unique_ptr<sink> ply_sink(output_file& file, const contents& data,
                               const save_options& options) {
  return std::make_unique<ply_output>(file, data, options);
}

}  // namespace

constinit const format_traits ply_format = {
    .id = file_format::ply,
    .name = "ply",
    .endings = ".ply",
    .recognises = is_ply,
    .source_of = ply_source,
    .sink_of = ply_sink,
    .name_for_unnamed_table = "vertex",
    .holds = {.several_tables = true, .ply_comments = true, .matrix_width = false},
    .takes = {.ply_encoding = true},
};

}  // namespace interlane::detail
