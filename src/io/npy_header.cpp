#include "io/npy_header.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <optional>
#include <utility>

#include "base/fail.hpp"
#include "io/contents.hpp"
#include "io/hints.hpp"
#include "io/python_literal.hpp"
#include "io/text.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

constexpr const char* npy_row_field = "value";

// In the order of `scalar`. NumPy has no bf16.
constexpr std::array<std::string_view, 13> npy_scalar_names = {
    "|i1", "<i2", "<i4", "<i8", "|u1", "<u2", "<u4", "<u8", "<f2", "", "<f4", "<f8", "|b1"};

struct npy_type {
  leaf_type leaf;
  std::size_t swap;
};

npy_type parse_npy_type(std::string_view text) {
  std::string_view rest = text;
  if (rest.find_first_of("<>|=") == 0) rest.remove_prefix(1);
  if (rest.starts_with('O')) {
    fail(
        "the array holds Python objects, which are pickled and have no fixed size; give them a "
        "type such as 'f8' or 'U16' with astype() and save it again");
  }
  const auto swap = [&](std::size_t number) { return text.starts_with('>') ? number : 1; };
  for (std::size_t i = 0; i < npy_scalar_names.size(); ++i) {
    if (npy_scalar_names[i].empty() || rest != npy_scalar_names[i].substr(1)) continue;
    const leaf_type type = leaf_type::of(static_cast<scalar>(i));
    return {type, swap(type.size)};
  }

  const char kind = rest.empty() ? '?' : rest[0];
  const bool time = kind == 'M' || kind == 'm';
  if (time && rest.ends_with(']')) rest = rest.substr(0, rest.find('['));
  std::size_t size = 0;
  const char* end = rest.data() + rest.size();
  const bool sized = rest.size() > 1 && std::from_chars(rest.data() + 1, end, size).ptr == end;
  const std::size_t number = kind == 'S' || kind == 'V'                         ? 1
                             : kind == 'U'                                      ? 4
                             : kind == 'c' && size % 2 == 0                     ? size / 2
                             : (kind == 'f' && size > 8) || (time && size == 8) ? size
                                                                                : 0;
  if (!sized || number == 0 || number > 16) fail("the type {} is unknown", excerpt(text));
  if (kind == 'U') size = std::min(size, max_record_bytes) * number;
  if (size > max_record_bytes) fail("a record takes at most 16 MiB, and {} is more", excerpt(text));
  return {leaf_type::bytes(size, std::has_single_bit(number) ? number : 1), swap(number)};
}

std::string npy_path(const std::string& parent, const std::string& name) {
  return parent.empty() ? name : parent + '.' + name;
}

/// Nothing for an unknown key.
const std::string* npy_detail(const std::map<std::string, std::string>& details,
                              const std::string& path) {
  const auto found = details.find(path);
  return found == details.end() ? nullptr : &found->second;
}

class npy_header_parser {
 public:
  explicit npy_header_parser(std::string_view text) : in_(text) {}

  npy_header parse() {
    std::optional<field> item;
    std::optional<bool> fortran_order;
    std::optional<std::vector<std::size_t>> shape;
    in_.expect("{");
    in_.items("}", [&] {
      const std::string key = in_.string();
      in_.expect(":");
      if (key == "descr" && !item) {
        item = read_type("", 0);
      } else if (key == "fortran_order") {
        fortran_order = in_.boolean();
      } else if (key == "shape") {
        shape = in_.numbers();
      } else {
        in_.fail(fmt::format("the key {} is unknown or repeated", excerpt(key)));
      }
    });
    if (!in_.at_end()) in_.fail("expected the end of the header");
    if (!item || !fortran_order || !shape) {
      fail("the header lacks one of 'descr', 'fortran_order' and 'shape'");
    }
    if (!item->extents.empty()) fail("'descr' is itself an array, which NumPy never writes");
    return assemble(std::move(*item), *shape, *fortran_order);
  }

 private:
  npy_header assemble(field item, const std::vector<std::size_t>& shape, bool fortran_order) {
    details_.dimensionless = shape.empty();
    const std::size_t count = shape.empty() ? 1 : shape[0];
    const auto* structured = std::get_if<schema>(&item.element);
    if (structured && shape.size() <= 1) return {*structured, count, false, std::move(details_)};

    details_.rows = true;
    for (auto* by_path : {&details_.types, &details_.titles}) {
      for (auto& [path, text] : std::exchange(*by_path, {})) {
        by_path->emplace(path.empty() ? npy_row_field : npy_path(npy_row_field, path), text);
      }
    }
    item.name = npy_row_field;
    if (!shape.empty()) item.extents.assign(shape.begin() + 1, shape.end());
    return {schema(std::vector{std::move(item)}), count, fortran_order && shape.size() > 1,
            std::move(details_)};
  }

  /// A field without its name: a type's string, a list of fields, or a type with a shape.
  field read_type(const std::string& path, std::size_t depth, bool unnamed = false) {
    if (depth > max_nesting) in_.fail(fmt::format("records nest at most {} deep", max_nesting));
    if (in_.accept("[")) return {"", read_record(path, depth + 1)};
    if (in_.accept("(")) return read_type_and_shape(path, depth + 1, unnamed);
    const std::string text = in_.string();
    const leaf_type type = parse_npy_type(text).leaf;
    if (unnamed && text.find('V') > 1) in_.fail("a field has no name");
    if (!unnamed && !details_.types.emplace(path, text).second) {
      in_.fail(fmt::format("two fields are both named {}", excerpt(path)));
    }
    leaves_ += unnamed ? 0 : 1;
    return {"", type};
  }

  /// The rest of a tuple, up to its closing bracket.
  field read_type_and_shape(const std::string& path, std::size_t depth, bool unnamed) {
    const std::size_t leaves_before = leaves_;
    field member = read_type(path, depth, unnamed);
    if (!in_.accept(",")) {
      in_.expect(")");
    } else {
      in_.items(")", [&] {
        const std::vector<std::size_t> outer = in_.numbers();
        member.extents.insert(member.extents.begin(), outer.begin(), outer.end());
        if (member.extents.size() > 2 * max_nesting) in_.fail("there are too many dimensions");
        // Counting here, across all levels, refuses a huge record before its parts are built.
        for (const std::size_t extent : outer) {
          leaves_ = leaves_before + std::min(leaves_ - leaves_before, max_leaves + 1) *
                                        std::min(extent, max_leaves + 1);
        }
      });
    }
    if (leaves_ > max_leaves) in_.fail(fmt::format("a record has at most {} leaves", max_leaves));
    return member;
  }

  schema read_record(const std::string& path, std::size_t depth) {
    std::vector<field> fields;
    std::size_t size = 0;
    in_.items("]", [&] {
      in_.expect("(");
      std::string name = read_name(path);
      in_.expect(",");
      field member = read_type_and_shape(npy_path(path, name), depth, name.empty());
      std::size_t bytes = member.element_size();
      for (const std::size_t extent : member.extents) {
        bytes = std::min(bytes * std::min(extent, max_record_bytes + 1), max_record_bytes + 1);
      }
      member.offset = std::exchange(size, size + bytes);
      if (size > max_record_bytes) in_.fail("a record takes at most 16 MiB");
      const bool padding = name.empty() && std::holds_alternative<leaf_type>(member.element);
      member.name = std::move(name);
      if (!padding) fields.push_back(std::move(member));
    });
    return schema::as_placed(std::move(fields), size);
  }

  /// A name, or a title and a name.
  std::string read_name(const std::string& path) {
    const bool titled = in_.accept("(");
    std::string title = titled ? in_.string() : "";
    if (titled) in_.expect(",");
    std::string name = in_.string();
    if (path.size() + name.size() > max_leaf_name_bytes) {
      in_.fail(fmt::format("a leaf's name takes at most {} bytes", max_leaf_name_bytes));
    }
    if (titled) {
      in_.expect(")");
      details_.titles[npy_path(path, name)] = std::move(title);
    }
    return name;
  }

  python_scanner in_;
  npy_details details_;
  std::size_t leaves_ = 0;
};

std::string_view kept_npy_type(const leaf_type& type, const std::string& path,
                               const npy_details& details) {
  const std::string* kept = npy_detail(details.types, path);
  // A leaf that was selected from an array has become a field with the index in its name.
  if (kept == nullptr) kept = npy_detail(details.types, without_indices(path));
  if (kept == nullptr) return {};
  const leaf_type was = parse_npy_type(*kept).leaf;
  return was.kind == type.kind && was.size == type.size ? *kept : std::string_view();
}

std::string npy_type_of(const leaf_type& type, const std::string& path,
                        const npy_details& details) {
  if (const auto kept = kept_npy_type(type, path, details); !kept.empty()) return std::string(kept);
  if (type.kind == scalar::bytes) return fmt::format("|V{}", type.size);
  if (type.kind == scalar::bf16)
    refuse_field(fmt::format("NumPy has no type for field {}, which is bf16", excerpt(path)));
  return std::string(npy_scalar_names[static_cast<std::size_t>(type.kind)]);
}

std::string print_npy_record(const schema& record, const std::string& path,
                             const npy_details& details);

std::string print_npy_element(const field& member, const std::string& path,
                              const npy_details& details) {
  const auto* nested = std::get_if<schema>(&member.element);
  return nested ? print_npy_record(*nested, path, details)
                : python_string(npy_type_of(std::get<leaf_type>(member.element), path, details));
}

std::string print_npy_record(const schema& record, const std::string& path,
                             const npy_details& details) {
  std::vector<std::string> entries;
  std::size_t cursor = 0;
  const auto pad_to = [&](std::size_t offset) {
    if (offset > cursor) entries.push_back(fmt::format("('', '|V{}')", offset - cursor));
  };
  for (const field& member : record.fields()) {
    pad_to(*member.offset);
    const std::string inner = npy_path(path, member.name);
    std::string name = python_string(member.name);
    if (const std::string* title = npy_detail(details.titles, inner)) {
      name = fmt::format("({}, {})", python_string(*title), name);
    }
    entries.push_back(
        fmt::format("({}, {}{})", name, print_npy_element(member, inner, details),
                    member.extents.empty() ? "" : ", " + python_tuple(member.extents)));
    cursor = *member.offset + member.size();
  }
  pad_to(record.size());
  return fmt::format("[{}]", join(entries, ", "));
}

void append_kept_types(std::vector<std::string_view>& types, const schema& record,
                       const std::string& path, const npy_details& details) {
  for (const field& member : record.fields()) {
    const std::string inner = npy_path(path, member.name);
    std::vector<std::string_view> element;
    if (const auto* nested = std::get_if<schema>(&member.element)) {
      append_kept_types(element, *nested, inner, details);
    } else {
      element.push_back(kept_npy_type(std::get<leaf_type>(member.element), inner, details));
    }
    for (std::size_t i = 0; i < member.element_count(); ++i) {
      types.insert(types.end(), element.begin(), element.end());
    }
  }
}

}  // namespace

std::string without_indices(std::string path) {
  for (std::size_t open = 0; (open = path.find('[', open)) != std::string::npos;) {
    const std::size_t close = path.find_first_not_of("0123456789", open + 1);
    if (close != std::string::npos && path[close] == ']') {
      path.erase(open, close + 1 - open);
    } else {
      ++open;
    }
  }
  return path;
}

npy_header parse_npy_header(std::string_view dictionary) {
  return npy_header_parser(dictionary).parse();
}

schema npy_record(const schema& record) {
  const auto leaves = record.leaves();
  const auto by_offset = [](const leaf& a, const leaf& b) { return a.offset < b.offset; };
  if (std::is_sorted(leaves.begin(), leaves.end(), by_offset)) return record;
  std::vector<field> fields(record.fields().begin(), record.fields().end());
  for (field& member : fields) {
    if (auto* nested = std::get_if<schema>(&member.element)) *nested = npy_record(*nested);
  }
  return schema::dense(std::move(fields));
}

std::string print_npy_header(const schema& record, std::size_t count, const npy_details& details) {
  const field& first = record.fields()[0];
  const bool rows = details.rows && first.name == npy_row_field && first.size() == record.size();
  std::vector<std::size_t> shape = {count};
  if (rows) shape.insert(shape.end(), first.extents.begin(), first.extents.end());
  if (details.dimensionless && shape == std::vector<std::size_t>{1}) shape.clear();
  // NumPy leaves room for the first dimension to grow in place.
  const std::size_t spare = shape.empty() ? 0 : 21 - std::to_string(count).size();
  return fmt::format(
      "{{'descr': {}, 'fortran_order': False, 'shape': {}, }}{}",
      rows ? print_npy_element(first, first.name, details) : print_npy_record(record, "", details),
      python_tuple(shape), std::string(spare, ' '));
}

std::vector<std::string_view> kept_leaf_types(const schema& record, const npy_details& details) {
  std::vector<std::string_view> types;
  append_kept_types(types, record, "", details);
  return types;
}

std::vector<std::size_t> npy_swaps(const schema& record, const npy_details& details) {
  std::vector<std::size_t> swaps;
  for (const std::string_view type : kept_leaf_types(record, details))
    swaps.push_back(type.starts_with('>') ? parse_npy_type(type).swap : 1);
  if (*std::max_element(swaps.begin(), swaps.end()) == 1) swaps.clear();
  return swaps;
}

}  // namespace interlane::detail
