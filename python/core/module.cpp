#include <array>

#include "binding.hpp"

namespace interlane::python {
namespace {

std::string keyword_for(const option_hint& hint) {
  // In the order of `file_option`.
  constexpr std::array keywords = {"record=", "fields=", "table=", "format=", "format="};
  const std::string keyword = keywords.at(static_cast<std::size_t>(hint.option));
  return hint.value.empty() ? keyword : keyword + '\'' + std::string(hint.value) + '\'';
}

/// A message may quote a file, whose bytes need not be UTF-8.
nb::object message_of(const error& fault) {
  const std::string text = fault.message(keyword_for);
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

template <class Error>
void translate(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& fault) {
    nb::object arguments = message_of(fault);
    if (!arguments.is_valid()) return;
    if constexpr (std::is_same_v<Error, value_error>)
      arguments = nb::make_tuple(arguments, fault.record());
    PyErr_SetObject(static_cast<PyObject*>(type), arguments.ptr());
  }
}

void bind_errors() {
  const nb::module_ errors = nb::module_::import_("interlane._errors");
  const auto named = [&](const char* name) { return nb::getattr(errors, name).release().ptr(); };
  nb::register_exception_translator(translate<argument_error>, PyExc_ValueError);
  nb::register_exception_translator(translate<unknown_field_error>, named("UnknownFieldError"));
  nb::register_exception_translator(translate<unsupported_type_error>, PyExc_TypeError);
  nb::register_exception_translator(translate<value_error>, named("RangeError"));
  nb::register_exception_translator(translate<file_error>, named("FileError"));
  nb::register_exception_translator(translate<device_error>, named("DeviceError"));
}

}  // namespace
}  // namespace interlane::python

NB_MODULE(_core, module) {
  using namespace interlane::python;
  // Other libraries' arrays may still hold our memory when the interpreter ends.
  nb::set_leak_warnings(false);
  module.attr("version") = INTERLANE_VERSION;
  bind_errors();
  bind_schemas(module);
  bind_selections(module);
  bind_work(module);
  bind_memory(module);
  bind_views(module);
  bind_ndarrays(module);
  bind_stored(module);
  bind_jobs(module);
  bind_recipes(module);
  bind_batches(module);
  bind_in_place(module);
  bind_dlpack(module);
  bind_arrow(module);
  bind_packing(module);
  bind_files(module);
  bind_numpy_form(module);
  bind_advice(module);
}
