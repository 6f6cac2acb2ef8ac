#include "io/declared_leaves.hpp"

#include <utility>
#include <vector>

namespace interlane::detail {

void for_each_declared_leaf(const schema& record,
                            function_ref<void(const std::string& path, const leaf_type&)> visit) {
  for (const field& member : record.fields()) {
    if (const auto* nested = std::get_if<schema>(&member.element)) {
      for_each_declared_leaf(*nested, [&](const std::string& path, const leaf_type& type) {
        visit(member.name + '.' + path, type);
      });
    } else {
      visit(member.name, std::get<leaf_type>(member.element));
    }
  }
}

schema with_leaf_types(const schema& record,
                       function_ref<void(const std::string& path, leaf_type&)> change) {
  std::vector<field> fields(record.fields().begin(), record.fields().end());
  for (field& member : fields) {
    if (auto* nested = std::get_if<schema>(&member.element)) {
      *nested = with_leaf_types(*nested, [&](const std::string& path, leaf_type& type) {
        change(member.name + '.' + path, type);
      });
    } else {
      change(member.name, std::get<leaf_type>(member.element));
    }
  }
  return schema(std::move(fields), {.size = record.size(), .alignment = record.alignment()});
}

std::string without_indices(std::string name) {
  for (std::size_t open = 0; (open = name.find('[', open)) != std::string::npos;) {
    const std::size_t close = name.find_first_not_of("0123456789", open + 1);
    if (close != std::string::npos && name[close] == ']') {
      name.erase(open, close + 1 - open);
    } else {
      ++open;
    }
  }
  return name;
}

}  // namespace interlane::detail
