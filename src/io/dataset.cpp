#include "interlane/io/dataset.hpp"

#include <utility>

#include "base/fail.hpp"
#include "io/contents.hpp"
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

}  // namespace interlane
