#pragma once

// Chooses the form of a kernel (struct_threads.cuh), and launches it in the order of the
// containers' streams.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "interlane/algorithm/for_each.hpp"
#include "interlane/algorithm/launch.cuh"
#include "interlane/algorithm/struct_kernels.cuh"
#include "interlane/device/call_order.hpp"
#include "interlane/device/scratch.hpp"

namespace interlane::detail {

inline constexpr unsigned narrow_run = 4;

template <class Operand>
inline constexpr bool has_narrow_rows =
    has_only_numbers<Operand> && sizes_of_leaves<typename Operand::value>().most <= 2 &&
    (Operand::map::width == 1 || Operand::map::width % narrow_run == 0);

/// Enough for 16 bytes of loads in flight, even if the function reads only the smallest leaf. In
/// `aos` a load brings the whole sector.
template <class... Operands>
constexpr unsigned records_per_thread() {
  constexpr std::size_t bytes = (sizeof(typename Operands::value) + ...);
  std::size_t least = 16;
  for (const std::size_t size :
       {is_in_aos<Operands> ? sizeof(typename Operands::value)
                            : sizes_of_leaves<typename Operands::value>().least...})
    least = size < least ? size : least;
  unsigned count = least <= 2 ? 8 : least <= 4 ? 4 : least < 16 ? 2 : 1;
  // The function is inlined once for each, which takes the compiler's time.
  while (count > 2 && count * bytes > 512) count /= 2;
  return bytes > 1024 ? 1 : count;
}

/// With fewer threads than this, a large GPU is not full.
inline constexpr std::size_t filling_threads = std::size_t{1} << 19;
/// With more, fewer than half of a multiprocessor's threads can run.
inline constexpr int ample_registers = 64;

template <class Kernel>
cudaFuncAttributes attributes_of(Kernel kernel) {
  cudaFuncAttributes found{};
  check_launch(cudaFuncGetAttributes(&found, kernel), "a kernel");
  return found;
}

/// The plain form of a kernel, and what a large launch takes. `kernel_in(form)` gives each.
template <class Kernel>
struct kernel_choice {
  Kernel plain;
  Kernel large = plain;
  unsigned count = 1;  ///< The records that a thread of `large` takes.
  unsigned threads = struct_threads;
};

/// What the types say of the operands that a kernel loads.
template <class... Operands>
struct loaded_bytes {
  static constexpr std::size_t wide =
      (0 + ... + (is_wide<Operands> ? sizeof(typename Operands::value) : 0));
  static constexpr std::size_t uncounted =
      (0 + ... + (is_counted<Operands> ? 0 : sizeof(typename Operands::value)));
};

/// If a function uses more of a record, one record a thread has enough loads in flight. A load that
/// only a rare branch needs is then made only there.
inline constexpr std::size_t few_used_bytes = 8;

template <class Loaded, class Several, class KernelIn>
auto choose_for_large_launch(const KernelIn& kernel_in) {
  static const auto chosen = [&] {
    kernel_choice<decltype(kernel_in(kernel_form<>()))> choice{kernel_in(kernel_form<>())};
    const auto used_bytes = [&](auto counted) {
      return attributes_of(kernel_in(counted)).sharedSizeBytes -
             attributes_of(choice.plain).sharedSizeBytes;
    };
    using counted = kernel_form<1, 1, form_loads::counted>;
    if constexpr (Loaded::wide > 0) {
      if (4 * used_bytes(counted()) >= 3 * Loaded::wide)
        choice.large = kernel_in(kernel_form<1, 1, form_loads::together>());
    } else if constexpr (Several::count > 1 && Loaded::uncounted <= few_used_bytes) {
      const cudaFuncAttributes several = attributes_of(kernel_in(Several()));
      bool gains = several.localSizeBytes == 0 && several.numRegs <= 2 * ample_registers;
      if constexpr (Several::run == 1) {
        gains = gains && several.numRegs <= ample_registers &&
                Loaded::uncounted + used_bytes(counted()) <= few_used_bytes;
      }
      if (gains) return decltype(choice){choice.plain, kernel_in(Several()), Several::count};
    }
    // Small blocks then fill the registers, and some load while others store.
    if (attributes_of(choice.large).numRegs > ample_registers) choice.threads = 2 * warp_lanes;
    return choice;
  }();
  return chosen;
}

template <class... Parameters>
void launch_blocks(void (*kernel)(Parameters...), std::size_t blocks, unsigned threads,
                   cuda_stream stream, const char* name,
                   const std::type_identity_t<Parameters>&... arguments) {
  require(blocks < (std::size_t{1} << 31), "these are too many records for one kernel");
  const void* addresses[] = {static_cast<const void*>(&arguments)...};
  check_launch(
      cudaLaunchKernel(reinterpret_cast<const void*>(kernel), static_cast<unsigned>(blocks),
                       threads, const_cast<void**>(addresses), 0, stream),
      name);
}

/// Whether the leaves of the run that starts at record `i` are aligned for moving as one.
template <class Operand>
bool starts_run(const Operand& all, std::size_t i) {
  constexpr std::size_t width = Operand::map::width;
  bool aligned = width == 1 || (all.first + i) % narrow_run == 0;
  visit_pieces<1>(all.place(i), 0, [&](const auto& piece) {
    aligned &= reinterpret_cast<std::uintptr_t>(piece.address) % (piece.size * narrow_run) == 0;
  });
  return aligned;
}

/// Covers all records with calls of `start(kernel, blocks, threads, range)`.
template <class Loaded, class KernelIn, class Start, class... Operands>
void launch_on_records(const KernelIn& kernel_in, const Start& start, std::size_t count,
                       const Operands&... operands) {
  constexpr unsigned each = records_per_thread<Operands...>();
  constexpr unsigned run =
      each >= narrow_run && (has_narrow_rows<Operands> && ...) ? narrow_run : 1;
  const auto launch = [&](auto kernel, index_range range, unsigned threads, unsigned per_thread) {
    const auto blocks = divide_up<std::size_t>(range.last - range.first, threads * per_thread);
    if (blocks > 0) start(kernel, blocks, threads, range);
  };
  const auto plain = kernel_in(kernel_form<>());
  if (count < (Loaded::wide > 0 ? 1 : each) * filling_threads)
    return launch(plain, {0, count}, struct_threads, 1);

  const auto choice = choose_for_large_launch<Loaded, kernel_form<each, run>>(kernel_in);
  if (choice.count == 1) return launch(choice.large, {0, count}, choice.threads, 1);
  std::size_t first = 0;
  if constexpr (run > 1) {
    while (first < run && !(starts_run(operands, first) && ...)) ++first;
    if (first == run) first = count;
  }
  const std::size_t last = count - (count - first) % (each * struct_threads);
  launch(plain, {0, first}, struct_threads, 1);
  launch(choice.large, {first, last}, struct_threads, each);
  launch(plain, {last, count}, struct_threads, 1);
}

template <class Function, class... Operands>
void launch_update(cuda_stream stream, std::size_t count, const Function& function,
                   const Operands&... operands) {
  const auto kernel_in = []<class Form>(Form) {
    return &update_kernel<Form, Function, Operands...>;
  };
  const auto start = [&](auto kernel, std::size_t blocks, unsigned threads, index_range range) {
    launch_blocks(kernel, blocks, threads, stream, "update", range, function,
                  pack_operands(operands...));
  };
  launch_on_records<loaded_bytes<Operands...>>(kernel_in, start, count, operands...);
}

template <class Function, class... Targets, class... Sources>
void launch_transform(cuda_stream stream, const char* name, std::size_t count,
                      const Function& function, const operand_pack<Targets...>& to,
                      const Sources&... sources) {
  static_assert(!(std::is_const_v<typename Targets::element> || ...),
                "interlane: the destination is read-only");
  const auto kernel_in = []<class Form>(Form) {
    return &transform_kernel<Form, Function, operand_pack<Targets...>, operand_pack<Sources...>>;
  };
  const auto start = [&](auto kernel, std::size_t blocks, unsigned threads, index_range range) {
    launch_blocks(kernel, blocks, threads, stream, name, range, function, to,
                  pack_operands(sources...));
  };
  to.apply([&](const Targets&... targets) {
    launch_on_records<loaded_bytes<Sources...>>(kernel_in, start, count, targets..., sources...);
  });
}

template <class Value, class Reduce, class Function, class... Operands>
void reduce_on_gpu(cuda_stream stream, std::size_t count, Value& total, const Reduce& reduce,
                   const Function& function, const Operands&... operands) {
  // The order of the sums follows from this number and the count, whatever the GPU and the layout.
  constexpr std::size_t most_blocks = 2048;
  constexpr const char* name = "transform_reduce";
  const auto kernel_in = []<class Form>(Form) {
    return &reduce_kernel<Form, Value, Reduce, Function, Operands...>;
  };
  const auto needed = divide_up<std::size_t>(count, struct_threads);
  const std::size_t blocks = needed < most_blocks ? needed : most_blocks;
  using several = kernel_form<records_per_thread<Operands...>()>;
  const auto kernel =
      needed > blocks ? choose_for_large_launch<loaded_bytes<Operands...>, several>(kernel_in).large
                      : kernel_in(kernel_form<>());
  const auto memory = borrow_memory(blocks * sizeof(Value), device::cuda, stream);
  auto* totals = reinterpret_cast<Value*>(memory.get());
  launch_blocks(kernel, blocks, struct_threads, stream, name, count, totals, reduce, function,
                pack_operands(operands...));
  launch_blocks(join_totals_kernel<Value, Reduce>, 1, struct_threads, stream, name, blocks, totals,
                reduce, total);
  check_launch(cudaMemcpyAsync(&total, totals, sizeof(Value), cudaMemcpyDeviceToHost, stream),
               name);
  check_launch(cudaStreamSynchronize(stream), name);
}

template <class Records>
const void* memory_of(Records& records) {
  return detail::operand_in(records).bases.pointers[0];
}

template <class Records>
call_operand struct_call_operand(Records& records, cuda_stream given) {
  if constexpr (any_view<Records> || has_view<Records>) {
    return operand_of(records, given);
  } else {
    return {device::cuda, gpu_of_memory(memory_of(records))};
  }
}

template <class Records>
bool is_on_own_gpu([[maybe_unused]] Records& records) {
  if constexpr (any_view<Records>) {
    return parts_of(records).reach == reachable_from::device;
  } else {
    return has_view<Records>;
  }
}

/// Calls `launch(stream, count)` in the order of the containers' streams, unless they
/// are empty.
template <class Launch, class... Records>
void launch_in_order(const for_each_options& options, const char* name, const Launch& launch,
                     Records&... records) {
  const std::size_t count = detail::common_count(detail::operand_in(records)...);
  if (count == 0) return;
  const auto work = [&](cuda_stream stream) {
    launch(stream, count);
    if (options.stream != nullptr) return;
    if (((!is_on_own_gpu(records) && is_shared_memory(memory_of(records))) || ...))
      finish_unless_captured(stream, name);
  };
  detail::on_streams_of(options.stream, work, struct_call_operand(records, options.stream)...);
}

}  // namespace interlane::detail
