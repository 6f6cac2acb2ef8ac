#include "record/text.hpp"

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "record/leaf_type.hpp"
#include "record/rules.hpp"

namespace interlane {
namespace detail {
namespace {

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
    field member{in_.name(), leaf_type{}};
    in_.expect(':', R"(between a field's name and its type, as in x:f32 or "two words":f32)");
    if (in_.accept('{')) {
      member.element = read_record(packed, depth + 1);
      in_.expect('}', "to close the nested record");
    } else {
      member.element = read_leaf_type(in_);
      // Counting here, across all levels, refuses a huge record before its parts are built.
      if (++fields_ > max_fields)
        in_.fail(fmt::format("a record has at most {} fields", max_fields));
    }
    while (in_.accept('[')) {
      member.extents.push_back(in_.number("the array's length"));
      in_.expect(']', "after the array's length");
    }
    if (in_.accept('@')) member.offset = in_.number("the field's offset");
    return member;
  }

  scanner in_;
  std::size_t fields_ = 0;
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
    cursor = *member.offset + member.size();
  }
  if (size != default_size(fields, alignment)) out += fmt::format(" size={}", size);
  if (alignment != default_alignment(fields, packed)) out += fmt::format(" align={}", alignment);
}

}  // namespace

schema parse_record(std::string_view text) { return record_parser(text).parse(); }

std::string print_record(std::span<const field> fields, std::size_t size, std::size_t alignment) {
  std::string text;
  append_record(text, fields, size, alignment, false);
  return text;
}

}  // namespace detail

std::string type_text(const field& member) {
  const auto* nested = std::get_if<schema>(&member.element);
  std::string type =
      nested ? '{' + nested->text() + '}' : to_string(std::get<leaf_type>(member.element));
  for (const std::size_t extent : member.extents) type += fmt::format("[{}]", extent);
  return type;
}

}  // namespace interlane
