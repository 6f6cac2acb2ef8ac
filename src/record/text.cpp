#include "record/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "record/rules.hpp"

namespace interlane {
namespace detail {
namespace {

// In the order of `scalar`.
constexpr std::array<std::string_view, 14> scalar_names = {"i8",  "i16", "i32",  "i64",  "u8",
                                                           "u16", "u32", "u64",  "f16",  "bf16",
                                                           "f32", "f64", "bool", "bytes"};

class record_parser {
 public:
  explicit record_parser(std::string_view text) : in_("record text", text) {}

  schema parse() {
    schema record = read_record(false, 1);
    if (!in_.at_end()) in_.fail("this '}' closes nothing");
    return record;
  }

 private:
  schema read_record(bool inside_packed, std::size_t depth) {
    if (depth > max_nesting) in_.fail(fmt::format("records nest at most {} deep", max_nesting));
    schema_options options{.packed = inside_packed};
    if (in_.accept_keyword("packed")) {
      options.packed = true;
    } else if (in_.accept_keyword("aligned")) {
      options.packed = false;
    }
    std::vector<field> fields;
    while (!in_.at_end() && !in_.next_is('}')) {
      if (in_.accept_keyword("size")) {
        options.size = read_setting("the record's size");
      } else if (in_.accept_keyword("align")) {
        options.alignment = read_setting("the record's alignment");
      } else {
        fields.push_back(read_field(options.packed, depth));
      }
      in_.accept(',');
    }
    return schema(std::move(fields), options);
  }

  std::size_t read_setting(std::string_view purpose) {
    in_.expect('=', fmt::format("before {}", purpose));
    return in_.number(purpose);
  }

  field read_field(bool packed, std::size_t depth) {
    const std::size_t leaves_before = leaves_;
    field member{in_.name(), leaf_type{}};
    in_.expect(':', R"(between a field's name and its type, as in x:f32 or "two words":f32)");
    if (in_.accept('{')) {
      member.element = read_record(packed, depth + 1);
      in_.expect('}', "to close the nested record");
    } else {
      member.element = read_leaf_type();
      ++leaves_;
    }
    while (in_.accept('[')) {
      member.extents.push_back(in_.number("the array's length"));
      in_.expect(']', "after the array's length");
      leaves_ = leaves_before + std::min(leaves_ - leaves_before, max_leaves + 1) *
                                    std::min(member.extents.back(), max_leaves + 1);
    }
    // Counting here, across all levels, refuses a huge record before its parts are built.
    if (leaves_ > max_leaves) in_.fail(fmt::format("a record has at most {} leaves", max_leaves));
    if (in_.accept('@')) member.offset = in_.number("the field's offset");
    return member;
  }

  leaf_type read_leaf_type() {
    const std::string word = lower_case(in_.word());
    if (word.starts_with("bytes")) return read_opaque_type(word.substr(5));
    const auto* found = std::find(scalar_names.begin(), scalar_names.end(), word);
    if (found == scalar_names.end()) {
      in_.fail("expected a type: i8 to i64, u8 to u64, f16, bf16, f32, f64, bool, bytesN or {...}");
    }
    return leaf_type::of(static_cast<scalar>(found - scalar_names.begin()));
  }

  leaf_type read_opaque_type(std::string_view digits) {
    leaf_type type = leaf_type::bytes(0);
    const char* end = digits.data() + digits.size();
    const auto read = std::from_chars(digits.data(), end, type.size);
    if (read.ec != std::errc() || read.ptr != end) in_.fail("bytes needs a size, as in bytes12");
    if (in_.accept('(')) {
      if (!in_.accept_keyword("align")) in_.fail("expected align=N");
      type.alignment = read_setting("the leaf's alignment");
      in_.expect(')', "after the leaf's alignment");
    }
    return type;
  }

  scanner in_;
  std::size_t leaves_ = 0;
};

void append_record(std::string& out, std::span<const field> fields, std::size_t size,
                   std::size_t alignment, bool inside_packed) {
  // Where no field is aligned both rules agree, and the one in force needs no keyword.
  const bool packed =
      default_alignment(fields, false) == 1 ? inside_packed : is_packed(fields, alignment);
  if (packed != inside_packed) out += packed ? "packed " : "aligned ";
  std::size_t cursor = 0;
  for (const field& member : fields) {
    if (&member != fields.data()) out += ' ';
    out += quote_if_needed(member.name) + ':';
    if (const auto* nested = std::get_if<schema>(&member.element)) {
      out += '{';
      append_record(out, nested->fields(), nested->size(), nested->alignment(), packed);
      out += '}';
    } else {
      out += to_string(std::get<leaf_type>(member.element));
    }
    for (const std::size_t extent : member.extents) out += fmt::format("[{}]", extent);
    if (*member.offset != default_offset(member, cursor, packed)) {
      out += fmt::format("@{}", *member.offset);
    }
    cursor = *member.offset + field_size(member);
  }
  if (size != default_size(fields, alignment)) out += fmt::format(" size={}", size);
  if (alignment != default_alignment(fields, packed)) out += fmt::format(" align={}", alignment);
}

}  // namespace

schema parse_record(std::string_view text) { return record_parser(text).parse(); }

std::string type_text(const field& member) {
  const auto* nested = std::get_if<schema>(&member.element);
  std::string type =
      nested ? '{' + nested->text() + '}' : to_string(std::get<leaf_type>(member.element));
  for (const std::size_t extent : member.extents) type += fmt::format("[{}]", extent);
  return type;
}

std::string print_record(std::span<const field> fields, std::size_t size, std::size_t alignment) {
  std::string text;
  append_record(text, fields, size, alignment, false);
  return text;
}

}  // namespace detail

std::string to_string(const leaf_type& type) {
  std::string text(detail::scalar_names.at(static_cast<std::size_t>(type.kind)));
  if (type.kind != scalar::bytes) return text;
  text += std::to_string(type.size);
  if (type.alignment != 1) text += fmt::format("(align={})", type.alignment);
  return text;
}

}  // namespace interlane
