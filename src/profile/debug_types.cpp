#include "profile/debug_types.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "base/names.hpp"
#include "profile/arrays.hpp"
#include "profile/dwarf.hpp"
#include "profile/signature.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t most_kept_types = 256;
/// Entries that one struct may lead to. Damaged information can lead in a circle.
constexpr std::size_t most_followed_entries = 20'000;

bool is_struct(const dwarf_entry& entry) {
  return entry.tag == dwarf_tag::structure || entry.tag == dwarf_tag::class_type;
}

/// The members and bases that hold a struct's data.
std::vector<const dwarf_entry*> parts_of(const dwarf_entry& type) {
  std::vector<const dwarf_entry*> parts = type.children;
  std::erase_if(parts, [](const dwarf_entry* each) {
    return (each->tag != dwarf_tag::member && each->tag != dwarf_tag::base_class) ||
           each->is_declaration;
  });
  return parts;
}

bool is_public(const dwarf_entry& part, const dwarf_entry& owner) {
  return part.access == 1 || (part.access == 0 && owner.tag != dwarf_tag::class_type);
}

bool is_from_a_library(const dwarf_entry& type, const dwarf_unit& unit) {
  const std::string file = type.file < unit.files.size() ? unit.files[type.file] : "";
  const std::size_t headers = file.rfind("/include/");
  return headers != std::string::npos &&
         (file.starts_with("/usr/include/") || file.starts_with("/usr/lib/") ||
          file.starts_with("/usr/local/include/") || file.ends_with("/vector_types.h") ||
          file.find("/cuda") < headers || file.find("/nvidia/") < headers);
}

/// Makes the record of one struct. It throws argument_error for one that no record describes.
class debug_record_reader {
 public:
  explicit debug_record_reader(const dwarf_unit& unit) : unit_(unit) {}

  schema record_of(const dwarf_entry& type, const std::string& name, std::size_t depth) {
    std::vector<field> fields;
    add_fields(type, name, 0, depth, fields);
    const std::string line = fmt::format(
        "INTERLANE_RECORD({}, {});", name.find(',') == std::string::npos ? name : '(' + name + ')',
        join(names_of(fields), ", "));
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
    if (type.alignment == 0) return schema::as_placed(std::move(fields), type.size);
    return schema(std::move(fields), {.size = type.size, .alignment = type.alignment});
  }

  std::vector<std::string> lines;
  bool has_hidden_members = false;

 private:
  /// Of a member or an array's items, without aliases and `const`.
  const dwarf_entry& type_of(const dwarf_entry& owner) {
    for (const dwarf_entry* type = &owner;;) {
      const auto next = unit_.entries.find(type->type.value_or(SIZE_MAX));
      if (next == unit_.entries.end() || ++followed_ > most_followed_entries)
        fail("a member has no type");
      type = &next->second;
      if (type->tag != dwarf_tag::type_alias && type->tag != dwarf_tag::constant &&
          type->tag != dwarf_tag::volatile_type && type->tag != dwarf_tag::restricted)
        return *type;
    }
  }

  static std::size_t size_of(const dwarf_entry& type) {
    return type.tag == dwarf_tag::pointer ? sizeof(void*) : type.size;
  }

  std::size_t alignment_of(const dwarf_entry& type, std::size_t depth) {
    if (depth > max_nesting) fail("records nest too deep");
    if (type.alignment != 0) return type.alignment;
    if (type.tag == dwarf_tag::array) return alignment_of(type_of(type), depth + 1);
    const std::size_t most = std::size_t{1} << std::countr_zero(size_of(type) | 16);
    std::size_t alignment = parts_of(type).empty() ? most : 1;
    for (const dwarf_entry* part : parts_of(type))
      alignment = std::max(alignment, alignment_of(type_of(*part), depth + 1));
    return std::min(alignment, most);
  }

  leaf_type leaf_of(const dwarf_entry& type) {
    if (type.name == "__half") return leaf_type::of(scalar::f16);
    if (type.name == "__nv_bfloat16") return leaf_type::of(scalar::bf16);
    const dwarf_entry& held =
        type.tag == dwarf_tag::enumeration && type.type ? type_of(type) : type;
    // By DWARF's encodings: boolean, float, and the signed and unsigned integers and characters.
    constexpr std::string_view letters = "  b fiiuu";
    const char letter =
        held.encoding < letters.size() && held.size <= 8 ? letters[held.encoding] : ' ';
    if (letter == 'b') return leaf_type::of(scalar::boolean);
    if (letter != ' ') return leaf_type::parse(fmt::format("{}{}", letter, 8 * held.size));
    leaf_type whole = leaf_type::bytes(size_of(type), alignment_of(type, 0));
    if (const std::string_view name = global_name(type); !name.empty())
      whole.labels.emplace(label::type, name);
    return whole;
  }

  bool is_nested_record(const dwarf_entry& type) const {
    const std::vector<const dwarf_entry*> parts = parts_of(type);
    return is_struct(type) && !is_from_a_library(type, unit_) && !parts.empty() &&
           std::ranges::none_of(parts, [&](const dwarf_entry* part) {
             return part->name.empty() || part->is_bit_field || !is_public(*part, type);
           });
  }

  void add_fields(const dwarf_entry& owner, const std::string& name, std::size_t start,
                  std::size_t depth, std::vector<field>& fields) {
    if (depth > max_nesting) fail("records nest too deep");
    for (const dwarf_entry* part : parts_of(owner)) {
      if (part->is_bit_field) fail("a member is a bit-field");
      if (part->name.starts_with("_vptr")) fail("it has virtual functions");
      has_hidden_members = has_hidden_members || !is_public(*part, owner);
      const dwarf_entry* type = &type_of(*part);
      if (part->name.empty()) {
        if (!is_struct(*type)) fail("a member is an anonymous union");
        add_fields(*type, name, start + part->offset, depth + 1, fields);
        continue;
      }
      field made{std::string(part->name), leaf_type{}, {}, start + part->offset};
      for (; type->tag == dwarf_tag::array; type = &type_of(*type)) {
        for (const dwarf_entry* each : type->children) made.extents.push_back(each->count);
      }
      if (is_nested_record(*type)) {
        made.element = record_of(*type, inner_name(*type, name, made), depth + 1);
      } else {
        made.element = leaf_of(*type);
      }
      fields.push_back(std::move(made));
    }
  }

  /// Its own or that of a `typedef`. Empty if neither stands outside all namespaces and classes.
  std::string_view global_name(const dwarf_entry& type) const {
    for (const dwarf_entry* each : unit_.entries.begin()->second.children) {
      if (!type.name.empty()) {
        if (each == &type) return type.name;
      } else if (each->tag == dwarf_tag::type_alias) {
        const auto named = unit_.entries.find(each->type.value_or(SIZE_MAX));
        if (named != unit_.entries.end() && &named->second == &type) return each->name;
      }
    }
    return {};
  }

  /// An entry does not know its namespaces, but the first member that has the type names it in any
  /// case.
  std::string inner_name(const dwarf_entry& type, const std::string& owner, const field& member) {
    std::string name(global_name(type));
    if (name.empty())
      name = fmt::format("std::remove_all_extents_t<decltype({}::{})>", owner, member.name);
    return inner_names_.try_emplace(&type, name).first->second;
  }

  const dwarf_unit& unit_;
  std::size_t followed_ = 0;
  std::map<const dwarf_entry*, std::string> inner_names_;
};

struct debug_type_search {
  const type_filter& wanted;
  std::set<std::string> seen = {};
  std::vector<traced_type> found = {};

  void search(const dwarf_unit& unit, const dwarf_entry& scope, const std::string& prefix,
              std::size_t depth) {
    if (depth > max_nesting) return;
    for (const dwarf_entry* each : scope.children) {
      const std::string name = prefix + std::string(each->name);
      if (each->tag == dwarf_tag::name_space && !is_library(each->name)) {
        search(unit, *each, each->name.empty() ? prefix : name + "::", depth + 1);
      } else if (each->tag == dwarf_tag::type_alias) {
        // As in `typedef struct { ... } point;`.
        const auto type = unit.entries.find(each->type.value_or(SIZE_MAX));
        if (type != unit.entries.end() && is_struct(type->second) && type->second.name.empty())
          consider(unit, type->second, name);
      } else if (is_struct(*each) && !each->name.empty()) {
        consider(unit, *each, name);
        search(unit, *each, name + "::", depth + 1);
      }
    }
  }

  static bool is_library(std::string_view space) {
    return space.starts_with("__") || space == "std" || space == "cuda" || space == "cub" ||
           space == "thrust" || space == "interlane";
  }

  void consider(const dwarf_unit& unit, const dwarf_entry& type, const std::string& name) {
    if (type.is_declaration || name.find("__va_list") != std::string::npos ||
        found.size() == most_kept_types || !seen.insert(name).second ||
        !wanted(name, type.size, is_from_a_library(type, unit)))
      return;
    try {
      debug_record_reader reader(unit);
      const schema record = reader.record_of(type, name, 0);
      if (reader.has_hidden_members) reader.lines = {"// Its members are not all public."};
      found.push_back({name, record, reader.lines});
    } catch (const argument_error&) {  // NOLINT(bugprone-empty-catch): its fields go by offset.
    }
  }
};

}  // namespace

std::vector<traced_type> debug_types(const std::filesystem::path& program,
                                     const type_filter& wanted) {
  debug_type_search search{wanted};
  for_each_unit(dwarf_sections(elf_file(program)), [&](const dwarf_unit& unit) {
    search.search(unit, unit.entries.begin()->second, "", 0);
  });
  return search.found;
}

void add_debug_types(trace_data& traced, const std::filesystem::path& program) {
  std::set<std::size_t> sizes;
  for (const found_array& each : find_arrays(traced, {}, 0)) {
    if (each.holds_structs) sizes.insert(each.record_bytes);
  }
  const auto may_be_a_record = [&](const std::string& name, std::size_t size, bool is_a_librarys) {
    return std::ranges::any_of(traced.kernels,
                               [&](const traced_kernel& kernel) {
                                 return !kernel.launches.empty() &&
                                        mentions_type(kernel.name, name);
                               }) ||
           (!is_a_librarys && sizes.contains(size));
  };
  try {
    traced.types = debug_types(program, may_be_a_record);
  } catch (const error& fault) {
    traced.notes.push_back(fmt::format("The names of its fields were not read: {}.", fault.what()));
  }
}

}  // namespace interlane::detail
