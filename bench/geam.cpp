#include "geam.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "interlane/base/error.hpp"

namespace interlane::bench {
namespace {

using cublas_handle = void*;
constexpr int as_it_is = 0;
constexpr int transposed = 1;

template <class T>
using geam_function = int(cublas_handle, int, int, int, int, const T*, const T*, int, const T*,
                          const T*, int, T*, int);

struct cublas {
  void* library = dlopen(fmt::format("libcublas.so.{}", CUDART_VERSION / 1000).c_str(), RTLD_LAZY);
  cublas_handle handle = nullptr;

  cublas() {
    if (library && find<int(cublas_handle*)>("cublasCreate_v2")(&handle) != 0) handle = nullptr;
  }

  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(library, name));
  }
};

template <class T>
action transposition(const char* name, const dynamic_view& from, const dynamic_view& to,
                     bool to_soa, cuda_stream stream) {
  static const cublas loaded;
  if (!loaded.handle) return {};
  loaded.find<int(cublas_handle, cuda_stream)>("cublasSetStream_v2")(loaded.handle, stream);
  const dynamic_view& soa = to_soa ? to : from;
  const auto pitch =
      static_cast<int>(static_cast<T*>(soa.address(1, 0)) - static_cast<T*>(soa.address(0, 0)));
  const auto leaves = static_cast<int>(from.schema().leaves().size());
  const auto count = static_cast<int>(from.size());
  const auto* source = static_cast<const T*>(from.address(0, 0));
  auto* target = static_cast<T*>(to.address(0, 0));
  return [=, geam = loaded.find<geam_function<T>>(name)] {
    const T one = 1;
    const T zero = 0;
    const int target_pitch = to_soa ? pitch : leaves;
    const int status = geam(loaded.handle, transposed, as_it_is, to_soa ? count : leaves,
                            to_soa ? leaves : count, &one, source, to_soa ? leaves : pitch, &zero,
                            target, target_pitch, target, target_pitch);
    if (status != 0) throw device_error(fmt::format("cuBLAS geam failed with status {}", status));
  };
}

}  // namespace

action cublas_geam(const dynamic_view& from, const dynamic_view& to, cuda_stream stream) {
  const bool to_soa = from.layout() == "aos" && to.layout() == "soa";
  const bool to_aos = from.layout() == "soa" && to.layout() == "aos";
  if (!to_soa && !to_aos) return {};
  const auto leaves = from.schema().leaves();
  const auto all_are = [&](scalar kind) {
    return std::all_of(leaves.begin(), leaves.end(),
                       [&](const leaf& value) { return value.type.kind == kind; });
  };
  const bool dense = from.schema().size() == leaves.size() * leaves[0].type.size;
  if (!dense || leaves.size() < 2 || from.size() > INT_MAX / 2) return {};
  if (all_are(scalar::f32)) return transposition<float>("cublasSgeam", from, to, to_soa, stream);
  if (all_are(scalar::f64)) return transposition<double>("cublasDgeam", from, to, to_soa, stream);
  return {};
}

}  // namespace interlane::bench
