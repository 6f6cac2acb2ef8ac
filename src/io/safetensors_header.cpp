#include "io/safetensors_header.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "base/fail.hpp"
#include "interlane/base/arithmetic.hpp"
#include "io/contents.hpp"
#include "io/json.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

constexpr const char* version_key = "interlane.version";
constexpr const char* tables_key = "interlane.tables";

void check_metadata_size(std::size_t keys) {
  constexpr std::size_t most_keys = 65536;
  if (keys > most_keys) fail("the metadata has at most {} keys, and this has {}", most_keys, keys);
}

unsigned parse_version(const std::string& text) {
  unsigned version = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), version);
  if (version > safetensors_version) {
    fail(
        "the file has interlane's format version {}, and this release reads up to version {}; "
        "update interlane",
        version, safetensors_version);
  }
  if (version == 0 || read.ptr != text.data() + text.size()) {
    fail("{} is {}, which is no format version", version_key, excerpt(text));
  }
  return version;
}

stored_packing parse_stored_packing(const json_members& members) {
  if (const std::size_t version = members.number("version"); version != packing_version) {
    fail(
        "the records are packed in version {} of the layout, and this release reads version {}; "
        "update interlane",
        version, packing_version);
  }
  return {members.number("lanes"), members.number("sort_window"), members.string("tiles"),
          members.string("sections"), members.string("order")};
}

std::vector<stored_table> parse_stored_tables(const std::string& text) {
  const json_document parsed = parse_json(text, tables_key);
  const auto* entries = parsed.root().as<json_value::array>();
  if (entries == nullptr) fail("{} must be a JSON array", tables_key);
  check_totals(entries->size(), 0);
  std::vector<stored_table> tables;
  for (const json_value* entry : *entries) {
    const json_members members(*entry, fmt::format("entry {} of {}", tables.size(), tables_key));
    stored_table table{percent_decode(members.string("name")), members.number("count")};
    if (members.has("packed")) table.packed = parse_stored_packing(members.object("packed"));
    if (members.has("record")) table.record = percent_decode(members.string("record"));
    if (members.has("record") && !table.packed) {
      table.layout = percent_decode(members.string("layout"));
      table.groups = members.strings("groups");
    }
    if (members.has("lists")) {
      for (const json_value* item : members.array("lists")) {
        const json_members list(*item, fmt::format("a list of table {}", excerpt(table.name)));
        table.lists.push_back({percent_decode(list.string("name")),
                               percent_decode(list.string("type")),
                               table.packed ? "" : list.string("offsets"),
                               table.packed ? "" : list.string("values")});
      }
    }
    tables.push_back(std::move(table));
  }
  return tables;
}

void parse_metadata(const json_value& metadata, safetensors_header& header) {
  const auto* object = metadata.as<json_value::object>();
  if (object == nullptr) fail("__metadata__ must be a JSON object");
  check_metadata_size(object->size());
  for (const auto& [key, value] : *object) {
    if (!value->as<std::string>()) fail("the metadata {} must be text", excerpt(key));
    header.metadata[key] = *value->as<std::string>();
  }
  const auto version = header.metadata.extract(version_key);
  const auto tables = header.metadata.extract(tables_key);
  if (version) header.version = parse_version(version.mapped());
  if (version.empty() != tables.empty()) {
    fail("the metadata has only one of {} and {}", version_key, tables_key);
  }
  if (tables) header.tables = parse_stored_tables(tables.mapped());
  for (auto& [key, value] : header.metadata) {
    if (key.starts_with(reserved_prefix)) value = percent_decode(value);
  }
}

std::size_t shape_bytes(const leaf_type& type, const std::vector<std::size_t>& shape) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  std::size_t product = type.size;
  for (const std::size_t extent : shape) product = checked_multiply(product, extent);
  return product;
}

tensor parse_tensor(const std::string& name, const json_value& entry) {
  const json_members members(entry, "tensor " + excerpt(name));
  const std::string dtype = members.string("dtype");
  const std::vector<std::size_t> range = members.numbers("data_offsets");
  if (range.size() != 2 || range[0] > range[1]) {
    fail("tensor {} must have a start and an end in \"data_offsets\"", excerpt(name));
  }
  tensor parsed{{name, dtype, members.numbers("shape")}, range[0], range[1] - range[0]};
  if (const auto type = leaf_of_dtype(dtype);
      type && shape_bytes(*type, parsed.shape) != parsed.bytes) {
    fail("tensor {} takes {} bytes by its shape, but {} by its data_offsets", excerpt(name),
         shape_bytes(*type, parsed.shape), parsed.bytes);
  }
  return parsed;
}

void check_tensors_fill(const std::vector<tensor>& tensors, std::size_t data_bytes) {
  std::size_t end = 0;
  for (const tensor& next : tensors) {
    if (next.begin != end) {
      fail("tensor {} starts at byte {} of the data, but the one before it ends at {}",
           excerpt(next.name), next.begin, end);
    }
    end = checked_add(end, next.bytes);
    if (end > data_bytes) {
      fail("tensor {} ends at byte {} of the data, but only {} bytes follow the header",
           excerpt(next.name), end, data_bytes);
    }
  }
  if (end < data_bytes)
    fail("the tensors take {} bytes, but {} follow the header", end, data_bytes);
}

// Text is written directly: nlohmann::json sorts keys, and ordered_json takes quadratic time.

template <class Item, class Print>
std::string json_array(const std::vector<Item>& items, const Print& print) {
  std::vector<std::string> parts(items.size());
  std::transform(items.begin(), items.end(), parts.begin(), print);
  return fmt::format("[{}]", join(parts, ","));
}

std::string print_stored_list(const stored_list& list) {
  if (list.offsets.empty()) {
    return fmt::format(R"({{"name":{},"type":{}}})", json_bytes(list.name), json_bytes(list.type));
  }
  return fmt::format(R"({{"name":{},"type":{},"offsets":{},"values":{}}})", json_bytes(list.name),
                     json_bytes(list.type), json_string(list.offsets), json_string(list.values));
}

std::string print_stored_table(const stored_table& table) {
  std::string text = fmt::format(R"({{"name":{},"count":{})", json_bytes(table.name), table.count);
  if (!table.record.empty()) text += R"(,"record":)" + json_bytes(table.record);
  if (const auto& packed = table.packed) {
    text += fmt::format(
        R"(,"packed":{{"version":{},"lanes":{},"sort_window":{},"tiles":{},"sections":{},"order":{}}})",
        packing_version, packed->lanes, packed->sort_window, json_string(packed->tiles),
        json_string(packed->sections), json_string(packed->order));
  } else if (!table.record.empty()) {
    text += fmt::format(R"(,"layout":{},"groups":{})", json_bytes(table.layout),
                        json_array(table.groups, json_string));
  }
  if (!table.lists.empty()) text += R"(,"lists":)" + json_array(table.lists, print_stored_list);
  return text + '}';
}

safetensors_header parse_safetensors_header(std::string_view text, std::size_t data_bytes) {
  const json_document parsed = parse_json(text, "the header");
  const auto* root = parsed.root().as<json_value::object>();
  if (root == nullptr) fail("the header must be a JSON object");
  safetensors_header header;
  // The version comes first: a later one may have tensors that this release would find fault with.
  if (const auto metadata = root->find("__metadata__");
      metadata != root->end() && !metadata->second->as<std::nullptr_t>()) {
    parse_metadata(*metadata->second, header);
  }
  for (const auto& [name, entry] : *root) {
    if (name != "__metadata__") header.tensors.push_back(parse_tensor(name, *entry));
  }
  std::stable_sort(header.tensors.begin(), header.tensors.end(), [](auto& a, auto& b) {
    return std::pair(a.begin, a.bytes) < std::pair(b.begin, b.bytes);
  });
  check_tensors_fill(header.tensors, data_bytes);
  return header;
}

}  // namespace

std::optional<leaf_type> leaf_of_dtype(std::string_view dtype) {
  if (dtype == "C64") return leaf_type::of(meaning::complex, 8);
  const auto kind = scalar_named(dtype, &scalar_traits::safetensors);
  return kind ? std::optional(leaf_type::of(*kind)) : std::nullopt;
}

std::string_view dtype_of_leaf(const leaf_type& type) {
  const bool is_complex64 = type.meaning == meaning::complex && type.size == 8;
  return is_complex64 ? "C64" : traits_of(type.kind).safetensors;
}

tensor make_tensor(std::string name, std::string dtype, std::vector<std::size_t> shape) {
  const std::size_t bytes = shape_bytes(leaf_of_dtype(dtype).value(), shape);
  return {{std::move(name), std::move(dtype), std::move(shape)}, 0, bytes};
}

safetensors_header read_safetensors_header(const input_file& file) {
  std::size_t length = 0;
  const std::string front = file.read_text(0, sizeof length + 1);
  if (front.size() <= sizeof length || front.back() != '{') {
    fail("this is not a .safetensors file: it starts with {}", excerpt(front));
  }
  std::memcpy(&length, front.data(), sizeof length);
  if (length > max_header_bytes) {
    fail("a header takes at most 16 MiB, and this one declares {} bytes", length);
  }
  const std::size_t data_start = sizeof length + length;
  if (data_start > file.size()) {
    fail("the header should end at byte {}, but the file has {} bytes", data_start, file.size());
  }
  safetensors_header header =
      parse_safetensors_header(file.read_text(sizeof length, length), file.size() - data_start);
  header.data_start = data_start;
  return header;
}

std::string print_safetensors_header(const safetensors_header& header) {
  check_metadata_size(header.metadata.size() + 2);  // The version and the tables.
  std::string text =
      fmt::format(R"({{"__metadata__":{{"{}":"{}","{}":{})", version_key, header.version,
                  tables_key, json_string(json_array(header.tables.value(), print_stored_table)));
  for (const auto& [key, value] : header.metadata) {
    if (key == version_key || key == tables_key) fail("the metadata key {} is reserved", key);
    const bool ours = key.starts_with(reserved_prefix);
    if (!is_utf8(key) || (!ours && !is_utf8(value))) {
      fail("the metadata {} is not valid UTF-8", excerpt(key));
    }
    text += fmt::format(",{}:{}", json_string(key), ours ? json_bytes(value) : json_string(value));
  }
  text += '}';
  for (const tensor& next : header.tensors) {
    text += fmt::format(R"(,{}:{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})",
                        json_string(next.name), next.dtype,
                        json_array(next.shape, [](std::size_t n) { return std::to_string(n); }),
                        next.begin, next.begin + next.bytes);
  }
  return text + '}';
}

}  // namespace interlane::detail
