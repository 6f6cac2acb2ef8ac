#include <utility>

#include "interlane/record/schema_of.hpp"

namespace interlane::detail {

std::string_view take_name(std::string_view& names) {
  names.remove_prefix(names.find_first_not_of(", "));
  const std::string_view name = names.substr(0, names.find_first_of(", "));
  names.remove_prefix(name.size());
  return name;
}

schema name_fields(std::vector<field> fields, std::string_view names, std::size_t size,
                   std::size_t alignment) {
  for (field& member : fields) {
    member.name = take_name(names);
  }
  return schema(std::move(fields), {.size = size, .alignment = alignment});
}

field unnamed_field(const field_constants& type, std::size_t offset) {
  if (type.element != nullptr) {
    field made = unnamed_field(*type.element, offset);
    made.extents.insert(made.extents.begin(), type.extent);
    return made;
  }
  if (type.nested != nullptr) return {{}, type.nested(), {}, offset};
  return {{},
          leaf_type{type.kind, type.size, type.kind == scalar::bytes ? type.alignment : type.size},
          {},
          offset};
}

schema typed_schema(std::span<const placed_constants> fields, const char* names, std::size_t size,
                    std::size_t alignment) {
  std::vector<field> made;
  made.reserve(fields.size());
  for (const auto& [type, offset] : fields) made.push_back(unnamed_field(*type, offset));
  return name_fields(std::move(made), names, size, alignment);
}

}  // namespace interlane::detail
