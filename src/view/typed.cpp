#include "interlane/view/typed.hpp"

#include <utility>

#include "layout/rule.hpp"
#include "view/storage.hpp"

namespace interlane::detail {

std::string groups_text(const schema& record, const std::vector<std::vector<std::size_t>>& groups,
                        std::size_t width) {
  std::vector<std::vector<std::string>> listed;
  for (const auto& fields : groups) {
    auto& names = listed.emplace_back();
    for (const std::size_t index : fields) names.push_back(record.fields()[index].name);
  }
  return print_layout(rule_of_groups(std::move(listed), width));
}

dynamic_view relocate(const dynamic_view& model, std::vector<std::byte*> groups, std::size_t first,
                      std::size_t count, device where, bool writable, CUstream_st* vector_stream) {
  storage held{.shape = view_access::shape(model),
               .bases = std::move(groups),
               .where = where,
               .vector_stream = vector_stream};
  return view_access::make(std::move(held), first + count, writable).slice(first, count);
}

}  // namespace interlane::detail
