#include "advise/header_struct.hpp"

#include <algorithm>
#include <bit>

#include "advise/header_macro.hpp"
#include "base/scanner.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

std::size_t bytes_of(CXType type) { return clang().size_of(type); }

/// With its namespaces and template arguments, and without `const`.
std::string full_name(CXType type) {
  const CXType bare =
      type.kind == CXType_Record ? clang().plain_type_of(clang().declaration(type)) : type;
  return clang().text(clang().type_spelling(bare));
}

/// As `scalar_of` has it.
leaf_type leaf_for(CXType type) {
  const std::size_t size = bytes_of(type);
  const auto sized = [&](scalar one_byte) {
    return leaf_type::of(static_cast<scalar>(static_cast<int>(one_byte) + std::countr_zero(size)));
  };
  const std::string name = full_name(type);
  if (type.kind == CXType_Enum) {
    return leaf_for(clang().canonical(clang().enum_type(clang().declaration(type))));
  }
  if (type.kind >= CXType_Char_U && type.kind <= CXType_ULongLong) return sized(scalar::u8);
  if (type.kind >= CXType_Char_S && type.kind <= CXType_LongLong) return sized(scalar::i8);
  if (name == "char8_t" || name == "const char8_t") return leaf_type::of(scalar::u8);
  if (type.kind == CXType_Bool) return leaf_type::of(scalar::boolean);
  if (type.kind == CXType_Float) return leaf_type::of(scalar::f32);
  if (type.kind == CXType_Double) return leaf_type::of(scalar::f64);
  if (name == "interlane::f16" || name == "__half") return leaf_type::of(scalar::f16);
  if (name == "interlane::bf16" || name == "__nv_bfloat16") return leaf_type::of(scalar::bf16);
  return leaf_type::bytes(size, clang().alignment_of(type));
}

std::vector<CXType> bases_of(CXType type);

/// An empty member with [[no_unique_address]], which libclang calls an unexposed attribute.
bool takes_no_room(const CXCursor& member) {
  const CXType type = clang().plain_type_of(member);
  return clang().has_child(member, CXCursor_UnexposedAttr) && type.kind == CXType_Record &&
         bytes_of(type) == 1 && clang().fields(type).empty() && bases_of(type).empty();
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
    const CXType base = clang().plain_type_of(child);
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

bool is_anonymous(const CXCursor& member) {
  // Since version 16, libclang names an anonymous member by its place, in parentheses.
  const std::string name = clang().name_of(member);
  return name.empty() || name.find('(') != std::string::npos;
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
    return clang().is_bit_field(member) == 0 && clang().access(member) == CX_CXXPublic &&
           !is_anonymous(member);
  };
  return !members.empty() && clang().bit_offset(members[0]) == 0 &&
         std::all_of(members.begin(), members.end(), is_plain);
}

/// A container takes no other class for an array: not cuda::std::array, nor one of no items.
bool is_std_array(CXType type) {
  const std::string name = full_name(type);
  return type.kind == CXType_Record && name.starts_with("std::array<") && !name.ends_with(", 0>");
}

/// The type of an array's items, however many extents it has. It adds those to `extents`.
CXType innermost(CXType type, std::vector<std::size_t>& extents) {
  while (type.kind == CXType_ConstantArray || is_std_array(type)) {
    const CXType element =
        clang().canonical(type.kind == CXType_ConstantArray ? clang().element_type(type)
                                                            : clang().template_argument(type, 0));
    extents.push_back(bytes_of(type) / bytes_of(element));
    type = element;
  }
  return type;
}

struct listed_member {
  std::string name;
  CXType element;
  std::vector<std::size_t> extents;
  std::size_t offset;  ///< From the start of the struct that declares it.
  bool is_public;
  bool is_inherited = false;
  bool is_lent = false;  ///< By an anonymous struct or union.
};

/// An anonymous struct lends its members to the owner, and an anonymous union its largest.
std::vector<listed_member> own_members(CXType owner) {
  std::vector<CXCursor> members = data_members(owner);
  if (clang().declaration(owner).kind == CXCursor_UnionDecl && !members.empty()) {
    members = {*std::ranges::max_element(members, {}, [](const CXCursor& member) {
      return bytes_of(clang().plain_type_of(member));
    })};
  }
  std::vector<listed_member> listed;
  for (const CXCursor& member : members) {
    const std::string name = clang().name_of(member);
    const CXType type = clang().plain_type_of(member);
    const std::size_t offset = clang().bit_offset(member) / 8;
    const bool is_public = clang().access(member) == CX_CXXPublic;
    if (clang().is_bit_field(member) != 0) {
      fail("member {} is a bit-field, which no layout can place", quote(name));
    }
    if (type.kind == CXType_LValueReference || type.kind == CXType_RValueReference ||
        clang().size_of(type) <= 0) {
      fail("member {} is a reference or has no fixed size", quote(name));
    }
    if (is_anonymous(member)) {
      for (listed_member lent : own_members(type)) {
        lent.offset += offset;
        lent.is_public = lent.is_public && is_public;
        lent.is_lent = true;
        listed.push_back(lent);
      }
    } else {
      std::vector<std::size_t> extents;
      const CXType element = innermost(type, extents);
      listed.push_back({name, element, extents, offset, is_public});
    }
  }
  return listed;
}

/// Those of its bases come first.
std::vector<listed_member> all_members(CXType type) {
  std::vector<listed_member> members;
  for (const CXType base : bases_of(type)) {
    for (const listed_member& member : all_members(base)) {
      members.push_back(member);
      members.back().is_inherited = true;
    }
  }
  const std::vector<listed_member> own = own_members(type);
  for (const listed_member& member : own) {
    if (std::ranges::count(members, member.name, &listed_member::name) > 0)
      fail("member {} hides one of a base", quote(member.name));
  }
  members.insert(members.end(), own.begin(), own.end());
  return members;
}

// In these three, `owner` is source text for the struct that has the member.

std::string element_text(const std::string& owner, const listed_member& member) {
  return fmt::format("interlane_element<decltype({}::{})>", owner, member.name);
}

std::string shape_question(const std::string& owner, const listed_member& member) {
  return fmt::format("interlane_shape<{}>", element_text(owner, member));
}

/// libclang cannot say where a base lies.
std::string offset_question(const std::string& owner, const listed_member& member) {
  return fmt::format("interlane_numbers<__builtin_offsetof({}, {})>", owner, member.name);
}

void add_shape_questions(CXType type, const std::string& text, std::size_t depth,
                         std::vector<std::string>& questions) {
  for (const listed_member& member : all_members(type)) {
    if (member.element.kind != CXType_Record || !member.is_public) continue;
    questions.push_back(shape_question(text, member));
    if (is_nested_record(member.element) && depth < max_nesting)
      add_shape_questions(member.element, element_text(text, member), depth + 1, questions);
  }
}

/// What the user calls a struct. `otherwise` is for one without a name.
std::string name_in_source(CXType type, const std::string& otherwise) {
  constexpr std::string_view unnamed_namespace = "(anonymous namespace)::";
  std::string name = full_name(type);
  for (std::size_t at = 0; (at = name.find(unnamed_namespace)) != std::string::npos;)
    name.erase(at, unnamed_namespace.size());
  return name.find('(') == std::string::npos ? name : otherwise;
}

std::string macro_line(CXType type, const std::string& name,
                       const std::vector<listed_member>& members) {
  const bool unchecked = std::ranges::count(members, true, &listed_member::is_lent) > 0 ||
                         std::ranges::any_of(clang().fields(type), takes_no_room);
  std::string line = unchecked ? "INTERLANE_UNCHECKED_RECORD(" : "INTERLANE_RECORD(";
  line += name.find(',') == std::string::npos ? name : '(' + name + ')';
  for (const listed_member& member : members) line += ", " + member.name;
  return line + ");";
}

struct header_reader {
  const compiler_answers& answers;
  std::vector<std::string> missing_lines = {};

  /// `text` names the type in questions, and `name` to the user.
  schema record_for(CXType type, const std::string& text, const std::string& name,
                    std::size_t depth) {
    if (depth > max_nesting) fail("records nest at most {} deep", max_nesting);
    const std::vector<listed_member> members = all_members(type);
    std::vector<field> fields;
    for (const listed_member& member : members) {
      const std::size_t offset =
          member.is_inherited ? answers(offset_question(text, member)).at(0) : member.offset;
      field& made = fields.emplace_back(field{member.name, leaf_type{}, member.extents, offset});
      if (const auto described = field_of_shape(answers(shape_question(text, member)))) {
        made.element = described->element;
        made.extents.insert(made.extents.end(), described->extents.begin(),
                            described->extents.end());
      } else if (is_nested_record(member.element)) {
        const std::string declared =
            fmt::format("std::remove_all_extents_t<decltype({}::{})>", name, member.name);
        made.element = record_for(member.element, element_text(text, member),
                                  name_in_source(member.element, declared), depth + 1);
      } else {
        made.element = leaf_for(member.element);
      }
    }
    if (fields.empty()) fail("it has no data members");
    if (std::ranges::count(fields, std::size_t{0}, &field::offset) == 0) {
      fail(
          "it starts with bytes that are no member's, as for virtual functions or a template's "
          "base");
    }
    const std::string line = macro_line(type, name, members);
    if (std::ranges::count(missing_lines, line) == 0) missing_lines.push_back(line);
    return schema(std::move(fields),
                  {.size = bytes_of(type), .alignment = clang().alignment_of(type)});
  }
};

/// Whether it is more than a C struct, by the rules of C++98.
bool is_class_like(CXType type) {
  const CXCursor declared = clang().declaration(type);
  const CXCursor pattern = clang().template_of(declared);
  return clang().is_pod(type) == 0 || clang().has_child(declared, CXCursor_Constructor) ||
         clang().has_child(declared, CXCursor_CXXBaseSpecifier) ||
         (pattern.kind == CXCursor_ClassTemplate &&
          clang().has_child(pattern, CXCursor_Constructor));
}

}  // namespace

std::vector<std::string> questions_on(CXType type, bool may_have_macros) {
  std::vector<std::string> questions;
  for (const listed_member& member : all_members(type)) {
    if (member.is_inherited) questions.push_back(offset_question("interlane_wanted", member));
  }
  if (may_have_macros) add_shape_questions(type, "interlane_wanted", 1, questions);
  return questions;
}

header_record read_struct(CXType type, const compiler_answers& answers) {
  header_reader reader{answers};
  const schema record = reader.record_for(type, "interlane_wanted", name_in_source(type, ""), 1);
  return {record, reader.missing_lines};
}

void check_packing(CXType type) {
  const auto is_packed = [](CXCursor cursor) {
    return clang().has_child(cursor, CXCursor_PackedAttr);
  };
  for (const CXCursor& child : clang().children(clang().declaration(type))) {
    if (child.kind == CXCursor_CXXBaseSpecifier) check_packing(clang().plain_type_of(child));
  }
  for (const CXCursor& member : clang().fields(type)) {
    CXType element = clang().plain_type_of(member);
    while (element.kind == CXType_ConstantArray) element = clang().element_type(element);
    if (element.kind != CXType_Record) continue;
    check_packing(element);
    // GCC leaves such a member aligned, and so does clang from version 16 on.
    const long long alignment = clang().alignment_of(element);
    if (is_packed(clang().declaration(type)) && !is_packed(member) && is_class_like(element) &&
        (clang().bit_offset(member) / 8 % alignment != 0 ||
         clang().alignment_of(type) < alignment)) {
      fail(
          "compilers disagree on whether the packed attribute applies to member {}, which is no "
          "plain C struct; use #pragma pack instead",
          quote(clang().name_of(member)));
    }
  }
}

}  // namespace interlane::detail
