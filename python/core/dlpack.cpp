// DLPack capsules, in and out. The package agrees on streams and versions with the other side.

#include <nanobind/ndarray.h>

#include "binding.hpp"

namespace interlane::python {
namespace {

/// How DLPack's versioned tensor begins. nanobind does not show its flags.
struct versioned_header {
  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void (*deleter)(void*);
  std::uint64_t flags;
};

constexpr std::uint64_t is_copied_flag = 2;

/// Null for a legacy capsule, and for one that has been used.
versioned_header* header_of(nb::handle capsule) {
  constexpr const char* name = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  return static_cast<versioned_header*>(PyCapsule_GetPointer(capsule.ptr(), name));
}

/// Gives the address, the shape, the strides in bytes, the item type, whether it may be written,
/// an object that keeps the memory alive, and whether that memory is a copy.
nb::tuple open_capsule(nb::handle capsule) {
  const versioned_header* header = header_of(capsule);
  const bool copied = header != nullptr && (header->flags & is_copied_flag) != 0;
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
                        nb::tuple(strides), dlpack_item(type.code, type.bits, type.lanes),
                        writable.is_valid(), owner, copied);
}

/// An object whose __dlpack__() makes capsules. The strides count items.
nb::object make_tensor(std::uintptr_t address, const std::vector<std::size_t>& shape,
                       const std::vector<std::int64_t>& strides, const dlpack_item& item, int gpu,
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
  module.def("flag_as_copied", [](nb::handle capsule) {
    if (versioned_header* header = header_of(capsule)) header->flags |= is_copied_flag;
  });
}

}  // namespace interlane::python
