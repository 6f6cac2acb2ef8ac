#include "interlane/convert/simd.hpp"

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/scanner.hpp"
#include "convert/cpu/kernels.hpp"

namespace interlane {

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const auto* kernels : detail::cpu::supported_kernels()) names.emplace_back(kernels->name);
  return names;
}

std::string simd_target() { return detail::cpu::active_kernels().name; }

void use_simd_target(std::string_view name) {
  for (const auto* kernels : detail::cpu::supported_kernels()) {
    if (kernels->name == name) return detail::cpu::choose_kernels(*kernels);
  }
  detail::fail("this processor has no SIMD target {}; choose from {}", detail::excerpt(name),
               detail::join(simd_targets(), ", "));
}

}  // namespace interlane
