// A change of layout within the block of the package's Records. Their attribute `_stored` is the
// tuple (record, arrangement, block, count). The bytes and the tuple change in one call, so no
// Python code, and thus no interrupt, comes between them.

#include "interlane/algorithm/in_place.hpp"

#include "memory.hpp"
#include "work.hpp"

namespace interlane::python {
namespace {

constexpr const char* stored_name = "_stored";

/// Whether anything but the records holds their block: an array, or a call on another thread.
bool is_shared(nb::handle records) {
  const nb::object stored = nb::getattr(records, stored_name, nb::none());
  return stored.is_none() || Py_REFCNT(stored.ptr()) > 2 ||
         Py_REFCNT(PyTuple_GetItem(stored.ptr(), 2)) > 1;
}

void change_layout(nb::handle records, nb::handle wanted, ordered_work& call) {
  if (is_shared(records)) {
    throw argument_error(
        "an array shares the memory of these records, or another thread is using them, and would "
        "find them scrambled; delete the array, or use convert()");
  }
  const auto before = nb::cast<nb::tuple>(nb::getattr(records, stored_name));
  const nb::tuple after = nb::make_tuple(before[0], wanted, before[2], before[3]);
  const auto& from = nb::cast<const arrangement&>(before[1]);
  const auto& to = nb::cast<const arrangement&>(wanted);
  auto& held = nb::cast<block&>(before[2]);
  const auto count = nb::cast<std::size_t>(before[3]);

  call.use_block(nb::object(before[2]));
  nb::delattr(records, stored_name);  // Other threads run meanwhile, and must find no description.
  try {
    call.await_blocks();
    const gil_released released;
    const gpu_scope scope(call.gpu);
    convert_in_place(held, from, to, count, call.options());
  } catch (const std::exception&) {
    nb::setattr(records, stored_name, before);
    throw;
  }
  nb::setattr(records, stored_name, after);
}

}  // namespace

void bind_in_place(nb::module_& module) {
  module.def("is_shared", is_shared);
  module.def("change_layout", change_layout);
}

}  // namespace interlane::python
