#include <utility>

#include "interlane/record/schema_of.hpp"

namespace interlane::detail {

schema name_fields(std::vector<field> fields, std::string_view names, std::size_t size,
                   std::size_t alignment) {
  for (field& member : fields) {
    names.remove_prefix(names.find_first_not_of(", "));
    member.name = names.substr(0, names.find_first_of(", "));
    names.remove_prefix(member.name.size());
  }
  return schema(std::move(fields), {.size = size, .alignment = alignment});
}

}  // namespace interlane::detail
