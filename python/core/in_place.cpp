// A change of layout within the block of the package's Records. The bytes and their description
// change in one call, so no Python code, and thus no interrupt, comes between them.

#include "interlane/algorithm/in_place.hpp"

#include "stored.hpp"
#include "work.hpp"

namespace interlane::python {
namespace {

/// Whether anything but the records holds their block: an array, a slice, or a call on another
/// thread.
bool is_shared(nb::handle records) {
  const nb::object stored = nb::getattr(records, stored_attribute(), nb::none());
  return stored.is_none() || Py_REFCNT(stored.ptr()) > 2 ||
         Py_REFCNT(nb::inst_ptr<stored_records>(stored)->memory.ptr()) > 1;
}

void change_layout(nb::handle records, const nb::object& wanted, ordered_work& call) {
  if (is_shared(records)) {
    throw argument_error(
        "an array shares the memory of these records, or a slice, or another thread is using them, "
        "and would find them scrambled; delete it, or use convert()");
  }
  const nb::object before = nb::getattr(records, stored_attribute());
  const auto& old = nb::cast<const stored_records&>(before);
  if (!old.is_whole)
    throw argument_error("a slice or a mapped file cannot change its layout; use convert()");
  const std::size_t count = old.view.size();
  const nb::object after = nb::cast(stored_records::whole(old.record, wanted, old.memory, count));
  const auto& from = nb::cast<const arrangement&>(old.arranged);
  const auto& to = nb::cast<const arrangement&>(wanted);
  block& held = old.held();

  call.use(old.memory);
  nb::delattr(records, stored_attribute());  // Other threads run meanwhile, and must find none.
  try {
    call.start();
    const gil_released released;
    const gpu_scope scope(call.gpu);
    convert_in_place(held, from, to, count, call.options());
  } catch (const std::exception&) {
    nb::setattr(records, stored_attribute(), before);
    throw;
  }
  nb::inst_ptr<stored_records>(after)->view = to.view(held.data(), count, held.device());
  nb::setattr(records, stored_attribute(), after);
}

}  // namespace

void bind_in_place(nb::module_& module) {
  module.def("is_shared", is_shared);
  module.def("change_layout", change_layout);
}

}  // namespace interlane::python
