#include "io/npy_header.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "base/fail.hpp"
#include "io/hints.hpp"
#include "io/python_literal.hpp"
#include "io/text.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

std::string npy_path(const std::string& parent, const std::string& name) {
  return parent.empty() ? name : parent + '.' + name;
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
    const std::size_t count = shape.empty() ? 1 : shape[0];
    const auto* structured = std::get_if<schema>(&item.element);
    if (structured && shape.size() <= 1)
      return {{*structured, std::move(titles_), false, shape.empty()}, count, false};

    std::map<std::string, std::string> titles;
    for (auto& [path, title] : titles_) titles[npy_path(plain_field, path)] = std::move(title);
    item.name = plain_field;
    if (!shape.empty()) item.extents.assign(shape.begin() + 1, shape.end());
    const bool transposed = fortran_order && shape.size() > 1;
    return {{schema(std::vector{std::move(item)}), std::move(titles), true, shape.empty()},
            count,
            transposed};
  }

  /// A field without its name: a type's string, a list of fields, or a type with a shape.
  field read_type(const std::string& path, std::size_t depth, bool unnamed = false) {
    if (depth > max_nesting) in_.fail(fmt::format("records nest at most {} deep", max_nesting));
    if (in_.accept("[")) return {"", read_record(path, depth + 1)};
    if (in_.accept("(")) return read_type_and_shape(path, depth + 1, unnamed);
    const std::string text = in_.string();
    leaf_type type = parse_numpy_type(text);
    if (unnamed && text.find('V') > 1) in_.fail("a field has no name");
    // Counting here, across all levels, refuses a huge record before its parts are built.
    if (!unnamed && ++fields_ > max_fields)
      in_.fail(fmt::format("a record has at most {} fields", max_fields));
    return {"", std::move(type)};
  }

  /// The rest of a tuple, up to its closing bracket.
  field read_type_and_shape(const std::string& path, std::size_t depth, bool unnamed) {
    field member = read_type(path, depth, unnamed);
    if (!in_.accept(",")) {
      in_.expect(")");
    } else {
      in_.items(")", [&] {
        const std::vector<std::size_t> outer = in_.numbers();
        member.extents.insert(member.extents.begin(), outer.begin(), outer.end());
        if (member.extents.size() > 2 * max_nesting) in_.fail("there are too many dimensions");
      });
    }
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
      titles_[npy_path(path, name)] = std::move(title);
    }
    return name;
  }

  python_scanner in_;
  std::map<std::string, std::string> titles_;
  std::size_t fields_ = 0;
};

std::string print_npy_record(const schema& record, const std::string& path, const numpy_form& form);

std::string print_npy_element(const field& member, const std::string& path,
                              const numpy_form& form) {
  const auto* nested = std::get_if<schema>(&member.element);
  if (nested) return print_npy_record(*nested, path, form);
  try {
    return python_string(numpy_type(std::get<leaf_type>(member.element), path));
  } catch (const argument_error& fault) {
    refuse_field(fault.what());
  }
}

std::string print_npy_record(const schema& record, const std::string& path,
                             const numpy_form& form) {
  std::vector<std::string> entries;
  std::size_t cursor = 0;
  const auto pad_to = [&](std::size_t offset) {
    if (offset > cursor) entries.push_back(fmt::format("('', '|V{}')", offset - cursor));
  };
  for (const field& member : record.fields()) {
    pad_to(*member.offset);
    const std::string inner = npy_path(path, member.name);
    std::string name = python_string(member.name);
    if (const auto title = form.titles.find(inner); title != form.titles.end())
      name = fmt::format("({}, {})", python_string(title->second), name);
    entries.push_back(
        fmt::format("({}, {}{})", name, print_npy_element(member, inner, form),
                    member.extents.empty() ? "" : ", " + python_tuple(member.extents)));
    cursor = *member.offset + member.size();
  }
  pad_to(record.size());
  return fmt::format("[{}]", join(entries, ", "));
}

/// NumPy gives a struct's size but not its alignment, so what `alignas` adds looks like a hole. A
/// long array of structs is one run only without holes, so this finds alignments that explain them.
schema with_holes_as_padding(const schema& record) {
  std::vector<field> fields(record.fields().begin(), record.fields().end());
  for (field& member : fields) {
    if (auto* nested = std::get_if<schema>(&member.element))
      *nested = with_holes_as_padding(*nested);
  }
  const std::size_t size = record.size();
  const std::size_t least = default_alignment(fields, false);
  const std::size_t most = std::min(max_alignment, std::size_t{1} << std::countr_zero(size));
  if (has_default_offsets(fields, false) && default_size(fields, least) < size &&
      default_size(fields, most) == size && most > least)
    return schema(std::move(fields), {.alignment = most});
  return schema::as_placed(std::move(fields), size);
}

bool is_in_order(const schema& record) {
  const auto holds_order = [](const field& member) {
    const auto* nested = std::get_if<schema>(&member.element);
    return !nested || is_in_order(*nested);
  };
  return std::ranges::is_sorted(record.fields(), {}, &field::offset) &&
         std::ranges::all_of(record.fields(), holds_order);
}

}  // namespace

npy_header parse_npy_header(std::string_view dictionary) {
  npy_header header = npy_header_parser(dictionary).parse();
  schema& record = header.form.record;
  if (record.leaf_count() > max_leaves && has_holes(record)) record = with_holes_as_padding(record);
  return header;
}

schema npy_record(const schema& record) {
  if (is_in_order(record)) return record;
  std::vector<field> fields(record.fields().begin(), record.fields().end());
  for (field& member : fields) {
    if (auto* nested = std::get_if<schema>(&member.element)) *nested = npy_record(*nested);
  }
  return schema::dense(std::move(fields));
}

std::string print_npy_header(const numpy_form& form, std::size_t count) {
  const field& first = form.record.fields()[0];
  std::vector<std::size_t> shape = {count};
  if (form.plain) shape.insert(shape.end(), first.extents.begin(), first.extents.end());
  if (form.dimensionless && shape == std::vector<std::size_t>{1}) shape.clear();
  // NumPy leaves room for the first dimension to grow in place.
  const std::size_t spare = shape.empty() ? 0 : 21 - std::to_string(count).size();
  return fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}{}",
                     form.plain ? print_npy_element(first, first.name, form)
                                : print_npy_record(form.record, "", form),
                     python_tuple(shape), std::string(spare, ' '));
}

}  // namespace interlane::detail
