// Variable-length records.

#include "interlane/device/gpu_scope.hpp"
#include "interlane/ragged/dynamic_packed.hpp"
#include "tables.hpp"

namespace interlane::python {
namespace {

template <std::vector<std::size_t> (dynamic_packed::*Get)() const>
block numbers_of(const dynamic_packed& packed) {
  const auto numbers = std::make_shared<std::vector<std::size_t>>((packed.*Get)());
  return {std::shared_ptr<std::byte>(numbers, reinterpret_cast<std::byte*>(numbers->data())),
          numbers->size() * sizeof(std::size_t), no_gpu};
}

block bytes_of(const dynamic_packed& packed, int gpu) {
  const std::span<const std::byte> bytes = packed.bytes();
  return {std::shared_ptr<std::byte>(std::make_shared<dynamic_packed>(packed),
                                     const_cast<std::byte*>(bytes.data())),
          bytes.size(), gpu};
}

nb::tuple unpack_table(const dynamic_packed& packed) {
  std::optional<discardable> released(std::in_place);
  table rows = unpack(packed);
  released.reset();
  return hand_over(std::move(rows), no_gpu);
}

}  // namespace

void bind_packing(nb::module_& module) {
  nb::class_<dynamic_packed>(module, "Packed")
      .def("__len__", &dynamic_packed::size)
      .def_prop_ro("lanes", &dynamic_packed::lanes)
      .def_prop_ro("sort_window", &dynamic_packed::sort_window)
      .def_prop_ro("padding_ratio", &dynamic_packed::padding_ratio)
      .def("bytes", bytes_of)
      .def("tile_offsets", numbers_of<&dynamic_packed::tile_offsets>, without_gil())
      .def("permutation", numbers_of<&dynamic_packed::permutation>, without_gil())
      .def("unpack", unpack_table)
      .def(
          "to",
          [](const dynamic_packed& self, int gpu, const work& call) {
            const gpu_scope scope(call.gpu);
            return self.to(device_of(gpu));
          },
          without_gil());

  module.def(
      "pack",
      [](const table_view& rows, std::size_t lanes, std::size_t window, const work& call) {
        const gpu_scope scope(call.gpu);
        return pack(rows.batches.at(0), {lanes, window, call.threads, call.stream()});
      },
      nb::call_guard<discardable>());
}

}  // namespace interlane::python
