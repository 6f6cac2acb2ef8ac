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

}  // namespace interlane::detail
