// Packing on the CPU, beside the fastest copy of the same bytes.

#include <fmt/core.h>

#include "measure.hpp"
#include "ragged/row_set.hpp"

namespace interlane::bench {

void bench_on_cpu(const row_set* set) {
  constexpr auto line = "{:>8}{:>7.3f}{:>9.1f}{:>9.2f}{:>12.2f}{:>12.2f}\n";
  if (!set) {
    fmt::print("{:>8}{:>7}{:>9}{:>9}{:>12}{:>12}\n", "window", "size", "copy", "pack", "new memory",
               "every core");
    return;
  }
  const csr_view source = set->view();
  dynamic_packed packed = pack(source);
  check_packed(packed, set->rows);
  const std::size_t bytes = set->bytes();
  dynamic_vector from = make_buffer(bytes);
  dynamic_vector to = make_buffer(bytes);
  fill_randomly(from.data(), bytes);
  const auto seconds =
      beside_fastest(host_copies(to.data(), from.data(), bytes),
                     {[&] { packed.assign(source, {.threads = 1}); },
                      [&] { pack(source, {.threads = 1}); }, [&] { packed.assign(source); }});
  check_packed(packed, set->rows);
  fmt::print(line, packed.sort_window(), whole_size_ratio(packed, *set),
             2e-9 * static_cast<double>(bytes) / *seconds[0], *seconds[0] / *seconds[1],
             *seconds[0] / *seconds[2], *seconds[0] / *seconds[3]);
}

}  // namespace interlane::bench
