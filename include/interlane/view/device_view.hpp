#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include "interlane/view/view.hpp"

#ifdef __CUDACC__
// Thrust's own header for these two declarations would double the time that a small file takes to
// compile.
#include <thrust/detail/config/namespace.h>

THRUST_NAMESPACE_BEGIN
template <class Iterator>
struct iterator_system;
namespace cuda_cub {
struct tag;
}
THRUST_NAMESPACE_END

template <class T, class Layout>
struct thrust::iterator_system<
    interlane::detail::record_iterator<T, Layout, interlane::detail::reference_role::loose>> {
  using type = thrust::cuda_cub::tag;
};
#endif

struct CUstream_st;  // NOLINT(readability-identifier-naming): CUDA's own name

namespace interlane {

/// A view whose type says that it is on the GPU, so that for_each launches a kernel and Thrust runs
/// on the device. A kernel may take it as a plain view.
template <class T, class Layout>
class device_view : public view<T, Layout> {
  using base = view<T, Layout>;

 public:
  /// Its references can be copied, which Thrust and CUB need.
  using iterator = detail::record_iterator<T, Layout, detail::reference_role::loose>;

  INTERLANE_HOST_DEVICE device_view() noexcept { detail::parts_of(*this).where = device::cuda; }

  /// Structs that stay where they are, in memory that a kernel can reach.
  INTERLANE_HOST_DEVICE device_view(T* structs, std::size_t count)
    requires std::is_same_v<Layout, aos>
      : base(structs, count, device::cuda) {}
  explicit device_view(std::span<T> structs)
    requires std::is_same_v<Layout, aos>
      : device_view(structs.data(), structs.size()) {}

  INTERLANE_HOST_DEVICE device_view(const pointer<T, Layout>& first, std::size_t count)
      : base(first, count, device::cuda) {}

  /// `records` must have been made with device::cuda.
  INTERLANE_HOST_DEVICE explicit device_view(const base& records) : base(records) {
    detail::require(records.device() == device::cuda,
                    "a device_view needs a view that was made with device::cuda");
  }

  template <class Mutable>
    requires std::is_same_v<const Mutable, T> && (!std::is_const_v<Mutable>)
  INTERLANE_HOST_DEVICE device_view(const device_view<Mutable, Layout>& other)
      : base(other), vector_stream_(other.vector_stream_) {}

  /// The stream of the device_vector that the view comes from, or null. A call that names no stream
  /// is ordered on it.
  CUstream_st* vector_stream() const noexcept { return vector_stream_; }

  INTERLANE_DETAIL_INLINE iterator begin() const noexcept {
    return {detail::parts_of(*this).bases, detail::parts_of(*this).first};
  }
  INTERLANE_DETAIL_INLINE iterator end() const noexcept {
    return begin() + static_cast<std::ptrdiff_t>(this->size());
  }

  INTERLANE_HOST_DEVICE device_view slice(std::size_t first, std::size_t count) const {
    device_view part = *this;
    static_cast<base&>(part) = base::slice(first, count);
    return part;
  }

 private:
  template <class, class>
  friend class device_view;
  template <class, class>
  friend class device_vector;

  CUstream_st* vector_stream_ = nullptr;
};

template <class T>
device_view(T*, std::size_t) -> device_view<T, aos>;
template <class T, std::size_t Extent>
device_view(std::span<T, Extent>) -> device_view<T, aos>;
template <class T, class Layout>
device_view(pointer<T, Layout>, std::size_t) -> device_view<T, Layout>;

}  // namespace interlane
