// DLPack capsules, in and out. The package agrees on streams and versions with the other side.

#include <nanobind/ndarray.h>

#include "binding.hpp"

namespace interlane::python {
namespace {

/// The code, the bits and the lanes of an item.
using item_type = std::tuple<std::uint8_t, std::uint8_t, std::uint16_t>;

/// Gives the address, the shape, the strides in bytes, the item type, whether it may be written,
/// and an object that keeps the memory alive.
nb::tuple open_capsule(nb::handle capsule) {
  nb::ndarray<> writable;
  nb::ndarray<nb::ro> tensor;
  if (nb::try_cast(capsule, writable, false)) {
    tensor = nb::ndarray<nb::ro>(writable);
  } else if (!nb::try_cast(capsule, tensor, false)) {
    throw nb::type_error("its __dlpack__() gave no unused DLPack capsule");
  }
  const nb::dlpack::dtype type = tensor.dtype();
  nb::list shape;
  nb::list strides;
  for (std::size_t axis = 0; axis < tensor.ndim(); ++axis) {
    shape.append(tensor.shape(axis));
    strides.append(tensor.stride(axis) * (type.bits / 8));
  }
  const nb::capsule owner(new nb::ndarray<nb::ro>(tensor), [](void* kept) noexcept {
    delete static_cast<nb::ndarray<nb::ro>*>(kept);
  });
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(tensor.data()), nb::tuple(shape),
                        nb::tuple(strides), item_type(type.code, type.bits, type.lanes),
                        writable.is_valid(), owner);
}

/// An object whose __dlpack__() makes capsules. The strides count items.
nb::object make_tensor(std::uintptr_t address, const std::vector<std::size_t>& shape,
                       const std::vector<std::int64_t>& strides, const item_type& item, int gpu,
                       bool writable, nb::handle owner) {
  const auto make = [&]<class... Traits>() {
    const auto [code, bits, lanes] = item;
    return nb::ndarray<nb::array_api, Traits...>(
               reinterpret_cast<void*>(address), shape.size(), shape.data(), owner, strides.data(),
               {code, bits, lanes},
               gpu == no_gpu ? nb::device::cpu::value : nb::device::cuda::value, std::max(gpu, 0))
        .cast();
  };
  if (writable) return make();
  return make.operator()<nb::ro>();
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  module.def("open_capsule", open_capsule);
  module.def("make_tensor", make_tensor);
}

}  // namespace interlane::python
