#include "arrow/columns.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "arrow/conventions.hpp"
#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "interlane/arrow/arrow.hpp"
#include "interlane/base/arithmetic.hpp"
#include "io/json.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

constexpr std::string_view tensor_extension = "arrow.fixed_shape_tensor";

/// What a format that no field can hold stands for, by how it starts.
constexpr std::pair<std::string_view, std::string_view> unsupported_formats[] = {
    {"u", "strings of varying length"},
    {"z", "strings of varying length"},
    {"vu", "strings of varying length"},
    {"vz", "strings of varying length"},
    {"+l", "lists of varying length, which must be plain ones at the top level"},
    {"+vl", "lists of varying length, which must be plain ones at the top level"},
    {"+m", "maps, which are lists of varying length"},
    {"d:", "decimals"},
    {"+r", "run-end encoded values"},
    {"+u", "unions"},
    {"ti", "intervals"},
    {"_pli128", "128-bit integers"},
    {"_plu128", "128-bit integers"},
};

[[noreturn]] void refuse_arrow_format(std::string_view format, const std::string& path) {
  if (format == "n") refuse_column<argument_error>(path, "has only nulls; give missing=");
  std::string held = "values that no record can hold";
  for (const auto& [start, words] : unsupported_formats) {
    if (lower_case(format).starts_with(start)) held = words;
  }
  refuse_column<unsupported_type_error>(
      path, fmt::format("holds {} (Arrow's type {}); cast it", held, excerpt(format)));
}

/// Nothing unless the text is `prefix` and then a number.
std::optional<std::size_t> number_after(std::string_view prefix, std::string_view text) {
  if (!text.starts_with(prefix)) return std::nullopt;
  std::uint32_t number = 0;
  const char* end = text.data() + text.size();
  const auto read = std::from_chars(text.data() + prefix.size(), end, number);
  return read.ec == std::errc() && read.ptr == end ? std::optional(number) : std::nullopt;
}

/// Dates (`td`), timestamps (`ts`), times of day (`tt`) and durations (`tD`).
std::optional<leaf_type> time_type(std::string_view format) {
  if (format.size() < 3 || format[0] != 't') return std::nullopt;
  const bool is_instant = format[1] == 'd' || format[1] == 's';
  leaf_type type = leaf_type::of(is_instant ? meaning::datetime : meaning::duration, 8);
  if (format == "tdD") {
    type.labels[label::unit] = "D";
    return type;
  }
  const std::size_t unit = arrow_unit_letters.find(format[2]);
  if (unit == std::string_view::npos) return std::nullopt;
  type.labels[label::unit] = arrow_unit_labels[unit];
  if (format[1] == 's' && format.substr(3).starts_with(':')) {
    if (format.size() > 4) type.labels[label::timezone] = format.substr(4);
  } else if (format == "tdm" || (format.size() == 3 && format[1] == 't')) {
    type.labels[label::arrow] = format;
  } else if (format.size() > 3 || format[1] != 'D') {
    return std::nullopt;
  }
  return type;
}

/// A list of whole numbers in a JSON object. It is empty if there is none.
std::vector<std::size_t> json_numbers(const json_document& parsed, std::string_view key) {
  const auto* object = parsed.fault() ? nullptr : parsed.root().as<json_value::object>();
  if (object == nullptr || !object->contains(key)) return {};
  const auto* array = object->find(key)->second->as<json_value::array>();
  if (array == nullptr) return {};
  std::vector<std::size_t> numbers;
  for (const json_value* item : *array)
    numbers.push_back(item->as<std::uint64_t>() ? *item->as<std::uint64_t>() : SIZE_MAX);
  return numbers;
}

void mark_as_in_list(arrow_column& column) {
  column.is_in_list = true;
  for (arrow_column& child : column.children) mark_as_in_list(child);
}

class column_reader {
 public:
  column_reader(const ArrowSchema& type, std::string path, std::size_t depth,
                const column_options& options)
      : type_(type), path_(std::move(path)), depth_(depth), options_(options) {
    // Each level of a record may be a struct in a list.
    if (depth > 2 * max_nesting) fail("records nest at most {} deep", max_nesting);
    // What an extension type stores, such as a period's ordinal, is not what it shows.
    const bool is_tensor = extension_ == tensor_extension && format_.starts_with("+w:");
    if (!extension_.empty() && !is_tensor && !is_leaf_extension(extension_, format_)) {
      refuse_column<unsupported_type_error>(
          path_, fmt::format("has the extension type {}, whose meaning would be lost; take its "
                             "storage",
                             excerpt(extension_)));
    }
    if (type.dictionary != nullptr && !options.codes) {
      refuse_column<unsupported_type_error>(path_,
                                            "is dictionary-encoded; take its `codes`, decode it");
    }
  }

  arrow_column read(const std::string& name) const {
    arrow_column column = unnamed();
    column.type.name = name;
    // A time has a unit of its own.
    auto* leaf = std::get_if<leaf_type>(&column.type.element);
    const std::string unit = entry(label::unit);
    if (leaf != nullptr && !unit.empty() && column.storage != arrow_storage::list)
      leaf->labels.try_emplace(label::unit, unit);
    return column;
  }

 private:
  std::string entry(const char* key) const {
    const auto found = metadata_.find(key);
    return found == metadata_.end() ? std::string() : found->second;
  }

  arrow_column unnamed() const {
    if (type_.dictionary != nullptr) return codes();
    if (format_ == "n" && options_.nulls)
      return {path_, arrow_storage::nothing, {{}, leaf_type::of(scalar::f64)}};
    if (format_ == "+s") return structs();
    if (const auto size = number_after("+w:", format_)) return fixed_list(*size);
    if (depth_ == 0 && (format_ == "+l" || format_ == "+L"))
      return with_items(arrow_storage::list, format_ == "+l" ? 4 : 8);
    if (const auto time = time_type(format_)) {
      return {.path = path_,
              .storage = arrow_storage::times,
              .type = {{}, *time},
              .number_size = is_narrow_time(format_) ? 4U : 8U,
              .has_null_value = !options_.casts_times};
    }
    const std::string lowered = lower_case(format_);
    if (const auto length = number_after("", entry(string_length_key));
        length && (lowered == "u" || lowered == "z")) {
      const leaf_type text = lowered == "u" ? leaf_type::of(meaning::unicode, 4 * *length)
                                            : leaf_type::of(meaning::string, *length);
      return {path_, arrow_storage::strings, {{}, text}, format_ == lowered ? 4U : 8U};
    }
    const auto kind = scalar_named(format_, &scalar_traits::arrow);
    const auto size = number_after("w:", format_);
    if (!kind && !size) refuse_arrow_format(format_, path_);
    leaf_type leaf = kind ? leaf_type::of(*kind) : leaf_type::bytes(*size);
    if (!extension_.empty()) leaf.labels[label::arrow] = extension_;
    return {
        path_, kind == scalar::boolean ? arrow_storage::bits : arrow_storage::plain, {{}, leaf}};
  }

  arrow_column codes() const {
    const auto index = scalar_named(format_, &scalar_traits::arrow);
    if (!index || traits_of(*index).family > scalar_family::unsigned_integer)
      fail("field {} is malformed: its indices have the type {}", quote(path_), excerpt(format_));
    const column_reader values(checked_type(type_.dictionary), path_, depth_ + 1, {.nulls = true});
    return {.path = path_,
            .storage = arrow_storage::codes,
            .type = {{}, leaf_type::of(scalar::i32)},
            .children = {values.dictionary_values()},
            .index_type = *index,
            .is_ordered = (type_.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0};
  }

  arrow_column dictionary_values() const {
    const std::string lowered = lower_case(format_);
    const bool has_views = format_ == "vu" || format_ == "vz";
    if (has_views || lowered == "u" || lowered == "z") {
      const meaning text = lowered.ends_with('u') ? meaning::unicode : meaning::string;
      return {path_,
              has_views ? arrow_storage::string_views : arrow_storage::varying_strings,
              {{}, leaf_type::of(text, 4)},
              format_ == lowered ? 4U : 8U};
    }
    if (format_.starts_with('+'))
      refuse_column<unsupported_type_error>(path_, "has a dictionary of nested values; decode it");
    return read("value");
  }

  arrow_column structs() const {
    std::vector<arrow_column> children;
    std::vector<field> members;
    for (const std::string& name : column_names(type_)) {
      const column_reader child(*type_.children[children.size()], path_ + '.' + name, depth_ + 1,
                                options_);
      members.push_back(children.emplace_back(child.read(name)).type);
    }
    return {path_, arrow_storage::structs, {{}, schema::dense(members)}, 0, std::move(children)};
  }

  arrow_column with_items(arrow_storage storage, std::size_t offset_size) const {
    if (type_.n_children != 1)
      fail("field {} is malformed: a list has one child, not {}", quote(path_), type_.n_children);
    const column_reader items(checked_type(type_.children[0]), path_, depth_ + 1, options_);
    arrow_column item = items.read("value");
    arrow_column column{path_, storage, item.type, offset_size};
    column.children.push_back(std::move(item));
    if (storage == arrow_storage::list) mark_as_in_list(column);
    return column;
  }

  arrow_column fixed_list(std::size_t size) const {
    arrow_column column = with_items(arrow_storage::fixed_list, 0);
    const std::vector<std::size_t> shape =
        extension_.empty() ? std::vector{size} : tensor_shape(size);
    column.type.extents.insert(column.type.extents.begin(), shape.begin(), shape.end());
    return column;
  }

  std::vector<std::size_t> tensor_shape(std::size_t size) const {
    const std::string text = entry(extension_metadata_key);
    check_json_size(text, "a tensor's metadata");
    const json_document parsed(text);
    if (!std::ranges::is_sorted(json_numbers(parsed, "permutation")))
      refuse_column<argument_error>(path_, "holds tensors whose axes are permuted; transpose them");
    std::vector<std::size_t> shape = json_numbers(parsed, "shape");
    std::size_t product = 1;
    for (const std::size_t extent : shape) product = checked_multiply(product, extent);
    if (product != size) {
      fail("field {} is malformed: its tensors have {} values, but are described as {}",
           quote(path_), size, excerpt(text));
    }
    return shape;
  }

  const ArrowSchema& type_;
  std::string path_;
  std::size_t depth_;
  column_options options_;
  std::string_view format_ = type_.format;
  arrow_entries metadata_ = arrow_metadata(&type_);
  std::string extension_ = entry(extension_name_key);
};

}  // namespace

arrow_column read_column(const ArrowSchema& type, const std::string& name,
                         const column_options& options) {
  return column_reader(type, name, 0, options).read(name);
}

std::vector<std::string> column_names(const ArrowSchema& type) {
  const column_reader without_extension(type, "value", 0, {});
  std::vector<std::string> names;
  for (std::int64_t i = 0; i < type.n_children; ++i) {
    const char* name = checked_type(type.children[i]).name;
    names.emplace_back(name == nullptr ? "" : name);
  }
  return names;
}

const ArrowSchema& checked_type(const ArrowSchema* type) {
  if (type == nullptr || type->release == nullptr) fail("the ArrowSchema has been released");
  if (type->format == nullptr || type->n_children < 0 ||
      (type->n_children > 0 && type->children == nullptr))
    fail("the ArrowSchema is malformed: it lacks its format or its children");
  return *type;
}

template <class Error>
void refuse_column(const std::string& path, const std::string& cause) {
  const std::string start = fmt::format("field {} {}, or leave it out with ", quote(path), cause);
  const std::string option = "arrow_options::fields";
  const option_hint hint{.option = file_option::fields, .at = start.size(), .size = option.size()};
  throw Error(start + option, {&hint, 1});
}

template void refuse_column<argument_error>(const std::string&, const std::string&);
template void refuse_column<unsupported_type_error>(const std::string&, const std::string&);

}  // namespace interlane::detail
