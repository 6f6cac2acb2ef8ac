#include "interlane/io/dataset.hpp"

#include <utility>

#include "base/fail.hpp"
#include "io/contents.hpp"
#include "io/table_metadata.hpp"
#include "io/text.hpp"

namespace interlane {

const table& dataset::at(std::string_view name) const {
  const std::size_t index = detail::index_of(tables, name);
  if (index == tables.size()) {
    detail::fail("there is no table {}; the tables are {}", detail::excerpt(name),
                 detail::list_names(detail::names_of(tables)));
  }
  return tables[index];
}

table& dataset::at(std::string_view name) {
  return const_cast<table&>(std::as_const(*this).at(name));
}

std::map<std::string, std::map<std::string, std::string>> take_table_metadata(
    std::map<std::string, std::string>& metadata) {
  auto by_table = detail::own_metadata(metadata);
  std::erase_if(metadata,
                [](const auto& entry) { return detail::split_table_key(entry.first).has_value(); });
  return by_table;
}

}  // namespace interlane
