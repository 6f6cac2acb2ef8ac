#include "advise/header.hpp"

#include <algorithm>
#include <bit>

#include "advise/cpp_type.hpp"
#include "advise/libclang.hpp"
#include "base/scanner.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

CXType plain_type_of(CXCursor cursor) { return clang().canonical(clang().type_of(cursor)); }

std::size_t bytes_of(CXType type) { return clang().size_of(type); }

leaf_type leaf_for(CXType type) {
  const std::size_t size = bytes_of(type);
  const auto sized = [&](scalar one_byte) {
    return leaf_type::of(static_cast<scalar>(static_cast<int>(one_byte) + std::countr_zero(size)));
  };
  const std::string name = clang().name_of(clang().declaration(type));
  if (type.kind == CXType_Enum) {
    return leaf_for(clang().canonical(clang().enum_type(clang().declaration(type))));
  }
  if (type.kind >= CXType_Char_U && type.kind <= CXType_ULongLong) return sized(scalar::u8);
  if (type.kind >= CXType_Char_S && type.kind <= CXType_LongLong) return sized(scalar::i8);
  if (type.kind == CXType_Bool) return leaf_type::of(scalar::boolean);
  if (type.kind == CXType_Float) return leaf_type::of(scalar::f32);
  if (type.kind == CXType_Double) return leaf_type::of(scalar::f64);
  if (type.kind == CXType_Float16 || name == "__half") return leaf_type::of(scalar::f16);
  if (name == "__nv_bfloat16") return leaf_type::of(scalar::bf16);
  return leaf_type::bytes(size, clang().alignment_of(type));
}

std::vector<CXType> bases_of(CXType type);

/// An empty member with [[no_unique_address]], which libclang calls an unexposed attribute.
bool takes_no_room(const CXCursor& member) {
  const CXType type = plain_type_of(member);
  const std::vector<CXCursor> children = clang().children(member);
  return std::ranges::count(children, CXCursor_UnexposedAttr, &CXCursor::kind) > 0 &&
         type.kind == CXType_Record && bytes_of(type) == 1 && clang().fields(type).empty() &&
         bases_of(type).empty();
}

std::vector<CXCursor> data_members(CXType type) {
  std::vector<CXCursor> members = clang().fields(type);
  std::erase_if(members, takes_no_room);
  return members;
}

/// The types of a struct's bases that hold data.
std::vector<CXType> bases_of(CXType type) {
  std::vector<CXType> bases;
  for (const CXCursor& child : clang().children(clang().declaration(type))) {
    if (child.kind != CXCursor_CXXBaseSpecifier) continue;
    const CXType base = plain_type_of(child);
    const std::vector<CXCursor> members = data_members(base);
    const bool inherits = !bases_of(base).empty();
    // libclang does not list the bases of a template's instance.
    if (!inherits && (members.empty() ? bytes_of(base) > 1 : clang().bit_offset(members[0]) > 0)) {
      fail(
          "its base {} starts with bytes that are no member's, as for virtual functions or a "
          "template's base",
          quote(clang().name_of(clang().declaration(base))));
    }
    if (inherits || !members.empty()) bases.push_back(base);
  }
  return bases;
}

/// Whether INTERLANE_RECORD could list its members. A library's type, such as `float4`, stays
/// whole.
bool is_nested_record(CXType type) {
  const CXCursor declared = clang().declaration(type);
  if (type.kind != CXType_Record || declared.kind == CXCursor_UnionDecl ||
      clang().is_in_system_header(clang().place(declared)) != 0) {
    return false;
  }
  const std::vector<CXCursor> members = data_members(type);
  const auto is_plain = [](const CXCursor& member) {
    return clang().is_bit_field(member) == 0 && clang().access(member) == CX_CXXPublic;
  };
  return !members.empty() && clang().bit_offset(members[0]) == 0 &&
         std::all_of(members.begin(), members.end(), is_plain);
}

bool is_std_array(CXType type) {
  const CXCursor declared = clang().declaration(type);
  return clang().name_of(declared) == "array" &&
         clang().is_in_system_header(clang().place(declared)) != 0 &&
         clang().template_argument(type, 0).kind != CXType_Invalid;
}

schema record_for(CXType type, std::vector<field> fields, std::size_t depth);

field field_for(const std::string& name, CXType type, std::size_t offset, std::size_t depth) {
  if (type.kind == CXType_LValueReference || type.kind == CXType_RValueReference ||
      clang().size_of(type) <= 0) {
    fail("member {} is a reference or has no fixed size", quote(name));
  }
  field member{name, leaf_type{}, {}, offset};
  while (type.kind == CXType_ConstantArray || is_std_array(type)) {
    const CXType element =
        clang().canonical(type.kind == CXType_ConstantArray ? clang().element_type(type)
                                                            : clang().template_argument(type, 0));
    if (bytes_of(type) < bytes_of(element)) break;  // An std::array of no elements has a byte.
    member.extents.push_back(bytes_of(type) / bytes_of(element));
    type = element;
  }
  if (is_nested_record(type)) {
    member.element = record_for(type, {}, depth + 1);
  } else {
    member.element = leaf_for(type);
  }
  return member;
}

/// An anonymous struct lends its members to the owner, and an anonymous union its largest.
void append_fields(std::vector<field>& fields, CXType owner, std::size_t start, std::size_t depth) {
  std::vector<CXCursor> members = data_members(owner);
  if (clang().declaration(owner).kind == CXCursor_UnionDecl && !members.empty()) {
    members = {*std::ranges::max_element(
        members, {}, [](const CXCursor& member) { return bytes_of(plain_type_of(member)); })};
  }
  for (const CXCursor& member : members) {
    const std::string name = clang().name_of(member);
    if (clang().is_bit_field(member) != 0) {
      fail("member {} is a bit-field, which no layout can place", quote(name));
    }
    const std::size_t offset = start + clang().bit_offset(member) / 8;
    // Since version 16, libclang names an anonymous member by its place, in parentheses.
    if (name.empty() || name.find('(') != std::string::npos) {
      append_fields(fields, plain_type_of(member), offset, depth);
    } else {
      fields.push_back(field_for(name, plain_type_of(member), offset, depth));
    }
  }
}

/// `fields` are those that it inherits.
schema record_for(CXType type, std::vector<field> fields, std::size_t depth) {
  if (depth > max_nesting) fail("records nest at most {} deep", max_nesting);
  append_fields(fields, type, 0, depth);
  if (fields.empty()) fail("it has no data members");
  if (std::ranges::count(fields, std::size_t{0}, &field::offset) == 0) {
    fail(
        "it starts with bytes that are no member's, as for virtual functions or a template's base");
  }
  return schema(std::move(fields),
                {.size = bytes_of(type), .alignment = clang().alignment_of(type)});
}

void append_inherited(std::vector<field>& fields, CXType type) {
  for (const CXType base : bases_of(type)) {
    append_inherited(fields, base);
    append_fields(fields, base, 0, 1);
  }
}

/// libclang cannot say where a base lies, so the compiler is asked for each member's offset.
std::vector<field> inherited_fields(const header_query& query, const std::string& alias,
                                    CXType type) {
  std::vector<field> fields;
  append_inherited(fields, type);
  if (fields.empty()) return fields;
  std::vector<field> own;
  append_fields(own, type, 0, 1);
  for (const field& member : own) {
    if (std::ranges::count(fields, member.name, &field::name) > 0)
      fail("member {} hides one of a base", quote(member.name));
  }
  std::string source = alias + "enum class interlane_offsets : unsigned long long {";
  for (std::size_t i = 0; i < fields.size(); ++i) {
    source += fmt::format("at{} = __builtin_offsetof(interlane_wanted, {}),", i, fields[i].name);
  }
  const parsed_header header(query, source + "};");
  std::size_t next = 0;
  for (const CXCursor& offset : clang().children(header.last())) {
    if (offset.kind == CXCursor_EnumConstantDecl)
      fields.at(next++).offset = clang().enum_value(offset);
  }
  return fields;
}

}  // namespace

schema read_header(const header_query& query) {
  check_type_name(query.type);
  const std::string alias = fmt::format("using interlane_wanted = {};\n", query.type);
  // A variable needs the whole type, and so instantiates a template.
  const parsed_header header(
      query, alias + "extern interlane_wanted interlane_one[sizeof(interlane_wanted) > 0];");
  const CXType type = clang().canonical(clang().element_type(plain_type_of(header.last())));
  try {
    if (type.kind != CXType_Record || clang().declaration(type).kind == CXCursor_UnionDecl) {
      fail("it is no struct");
    }
    return record_for(type, inherited_fields(query, alias, type), 1);
  } catch (const argument_error& fault) {
    fail<file_error>("{}: {} is no record: {}", query.path, query.type, fault.what());
  }
}

}  // namespace interlane::detail
