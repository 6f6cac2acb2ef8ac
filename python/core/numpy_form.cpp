#include "interlane/io/numpy_form.hpp"

#include "binding.hpp"

namespace interlane::python {

void bind_numpy_form(nb::module_& module) {
  using strings = std::map<std::string, std::string>;
  module.def("numpy_form", [](const schema& record, const strings& metadata) {
    numpy_form form = numpy_form::of(record, metadata);
    return std::tuple(form.record, form.plain, std::move(form.titles));
  });
  module.def("numpy_metadata", [](const schema& record, bool plain, strings titles) {
    strings metadata;
    numpy_form{record, std::move(titles), plain}.keep_in(metadata);
    return metadata;
  });
}

}  // namespace interlane::python
