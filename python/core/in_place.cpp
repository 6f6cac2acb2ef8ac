// A change of layout within the block of the package's Records. Their attribute `_stored` is the
// tuple (record, arrangement, block, count). The bytes and the tuple change in one call, so no
// Python code, and thus no interrupt, comes between them.

#include "interlane/algorithm/in_place.hpp"

#include <cstring>

#include "base/fail.hpp"
#include "memory.hpp"
#include "view/storage.hpp"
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

/// They hold what the old layout had there.
void clear_unused_lanes(const block& held, const detail::geometry& shape, std::size_t count,
                        cuda_stream stream) {
  const std::size_t used = count % shape.width;
  if (used == 0) return;
  const std::vector<std::size_t> starts = shape.block_offsets(count);
  for (std::size_t i = 0; i < shape.record.leaves().size(); ++i) {
    const auto [group, offset] = shape.place_of_leaf(i);
    const std::size_t size = shape.record.leaves()[i].type.size;
    std::byte* tile =
        held.memory.get() + starts[group] + count / shape.width * shape.groups[group].tile_stride;
    std::byte* unused = tile + offset + used * size;
    if (held.gpu == no_gpu) {
      std::memset(unused, 0, (shape.width - used) * size);
    } else {
      detail::clear_on_gpu(unused, (shape.width - used) * size, stream);
    }
  }
}

/// Returns false, with nothing done, for a small block that the new layout outgrows.
bool change_layout(nb::handle records, nb::handle wanted, ordered_work& call) {
  if (is_shared(records)) {
    detail::fail(
        "an array shares the memory of these records, or another thread is using them, and would "
        "find them scrambled; delete the array, or use convert()");
  }
  const auto before = nb::cast<nb::tuple>(nb::getattr(records, stored_name));
  const nb::tuple after = nb::make_tuple(before[0], wanted, before[2], before[3]);
  const detail::geometry& from =
      *detail::view_access::shape(nb::cast<const arrangement&>(before[1]));
  const detail::geometry& to = *detail::view_access::shape(nb::cast<const arrangement&>(wanted));
  auto& held = nb::cast<block&>(before[2]);
  const auto count = nb::cast<std::size_t>(before[3]);
  const std::size_t size = to.block_bytes(count);
  if (size > held.capacity && held.size <= detail::least_scratch_bytes) return false;

  call.use_block(nb::object(before[2]));
  nb::delattr(records, stored_name);  // Other threads run meanwhile, and must find no description.
  try {
    call.await_blocks();
    const gil_released released;
    const gpu_scope scope(call.gpu);
    convert_in_place(from.record, *from.rule, *to.rule, {held.memory.get(), held.capacity}, count,
                     device_of(held.gpu), call.options());
  } catch (const std::exception&) {
    nb::setattr(records, stored_name, before);
    throw;
  }
  held.size = size;
  nb::setattr(records, stored_name, after);
  const gpu_scope scope(call.gpu);
  clear_unused_lanes(held, to, count, call.stream());
  return true;
}

}  // namespace

void bind_in_place(nb::module_& module) {
  module.def("is_shared", is_shared);
  module.def("change_layout", change_layout);
}

}  // namespace interlane::python
