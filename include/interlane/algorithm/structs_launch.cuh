#pragma once

// Chooses the form of a kernel (struct_threads.cuh), and launches it in the order of the
// containers' streams.

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <type_traits>

#include "interlane/algorithm/for_each.hpp"
#include "interlane/algorithm/launch.cuh"
#include "interlane/algorithm/struct_kernels.cuh"
#include "interlane/device/call_order.hpp"
#include "interlane/device/scratch.hpp"

namespace interlane::detail {

/// Whether a run is aligned in every tile if it is in one. Narrow tiles of mixed leaves may be only
/// as far apart as their largest leaf needs.
template <class Map>
constexpr bool tiles_keep_alignment(std::size_t run_bytes) {
  if constexpr (Map::width > 1) {
    constexpr auto table = Map::table();
    for (const std::size_t stride : table.tile_stride) {
      if (stride % run_bytes != 0) return false;
    }
  }
  return true;
}

/// The longest run that an operand allows.
template <class Operand>
constexpr unsigned longest_run() {
  if (has_whole_groups<Operand>) return rows_of<Operand>.longest_run;
  using map = typename Operand::map;
  constexpr std::size_t largest = sizes_of_leaves<typename Operand::value>().most;
  constexpr unsigned run = run_of_numbers(largest);
  const bool fits = largest <= 8 && (map::width == 1 || map::width % run == 0) &&
                    tiles_keep_alignment<map>(largest * run);
  return fits ? run : 1;
}

/// Only short rows and leaves of 1 or 2 bytes gain from runs.
template <class... Operands>
constexpr unsigned run_for() {
  const bool gains = ((rows_of<Operands>.short_bytes > 0 ||
                       sizes_of_leaves<typename Operands::value>().least <= 2) ||
                      ...);
  unsigned run = gains ? 4 : 1;
  for (const unsigned limit : {longest_run<Operands>()...}) run = limit < run ? limit : run;
  return run;
}

/// Enough for 8 to 16 bytes of loads in flight, even if the function reads only the smallest leaf.
/// In `aos` a load brings the whole sector.
template <class... Operands>
constexpr unsigned records_per_thread() {
  constexpr std::size_t bytes = (sizeof(typename Operands::value) + ...);
  std::size_t least = 16;
  for (const std::size_t size :
       {is_in_aos<Operands> ? sizeof(typename Operands::value)
                            : sizes_of_leaves<typename Operands::value>().least...})
    least = size < least ? size : least;
  unsigned count = least == 1 ? 8 : least <= 4 ? 4 : least < 16 ? 2 : 1;
  // The function is inlined once for each, which takes the compiler's time.
  while (count > 2 && count * bytes > 512) count /= 2;
  return bytes > 1024 ? 1 : count;
}

/// With fewer threads than this, a large GPU is not full.
inline constexpr std::size_t filling_threads = std::size_t{1} << 19;
/// Fewer bytes come from the cache, and staging has less to gain.
inline constexpr std::size_t least_staged_bytes = std::size_t{32} << 20;
/// With more registers a thread, a multiprocessor runs fewer than half of its threads.
inline constexpr int ample_registers = 64;
/// If a function uses more of a record, one record a thread has enough loads in flight.
inline constexpr std::size_t few_used_bytes = 8;

/// What the types say of a kernel's form for large launches. The kernel loads `Sources`, and
/// overwrites `Targets`. update has only sources.
template <class Targets, class Sources, bool TakesRuns = true>
struct large_launch;

template <class... Targets, class... Sources, bool TakesRuns>
struct large_launch<operand_pack<Targets...>, operand_pack<Sources...>, TakesRuns> {
  static constexpr std::size_t wide_targets = (0 + ... + rows_of<Targets>.wide_bytes);
  static constexpr std::size_t wide_sources = (0 + ... + rows_of<Sources>.wide_bytes);
  static constexpr std::size_t uncounted =
      (0 + ... + (is_counted<Sources> ? 0 : sizeof(typename Sources::value)));

  /// A function may well use only a narrow group beside a wide one, and then wants the other form.
  static constexpr bool may_stage = wide_targets > 0 || ((rows_of<Sources>.only_wide() > 0) || ...);

  /// A warp's shared memory. A destination shares that of a source with its index and size.
  static constexpr std::size_t staged = [] {
    [[maybe_unused]] const std::size_t sources[sizeof...(Sources) + sizeof...(Targets)] = {
        rows_of<Sources>.only_wide()...};
    std::size_t bytes = (0 + ... + rows_of<Sources>.staged_bytes);
    std::size_t index = 0;
    for (const row_survey& target : {rows_of<Targets>..., row_survey()}) {
      if (target.only_wide() == 0 || target.only_wide() != sources[index])
        bytes += target.staged_bytes;
      ++index;
    }
    return bytes;
  }();
  /// A block has 48 KB of shared memory, and the other operands may need 4 KB for each warp.
  static constexpr bool stages = may_stage && staged <= 44 * 1024;
  static constexpr unsigned staging_warps = staged <= 4096 ? 4 : staged <= 8192 ? 2 : 1;

  static constexpr unsigned run = TakesRuns ? run_for<Targets..., Sources...>() : 1;
  static constexpr std::size_t source_bytes = (0 + ... + sizeof(typename Sources::value));
  static constexpr bool joins_short_rows =
      run > 1 &&
      2 * ((0 + ... + rows_of<Targets>.short_bytes) + ... + rows_of<Sources>.short_bytes) >=
          (source_bytes + ... + sizeof(typename Targets::value));
  static constexpr unsigned each = [] {
    const unsigned count = may_stage ? 1 : records_per_thread<Targets..., Sources...>();
    return joins_short_rows && count < run ? run : count;
  }();
  using form =
      std::conditional_t<stages, kernel_form<form_kind::staged, 1, 1, staging_warps * warp_lanes>,
                         kernel_form<form_kind::direct, each, (run < each ? run : each)>>;
  /// Such runs save instructions, even if the function uses all of a record.
  static constexpr bool saves_instructions = form::run == 4 || joins_short_rows;
  /// A few changes in a run of rows of over 8 bytes touch twice the sectors that they would alone.
  static constexpr bool needs_most =
      sizeof...(Targets) == 0 && ((rows_of<Sources>.longest_short > 8) || ...);
  static constexpr bool may_gain =
      stages || saves_instructions || (form::count > 1 && uncounted <= few_used_bytes);

  /// A shorter launch takes the plain form.
  static constexpr std::size_t least_count =
      stages ? least_staged_bytes / (wide_targets + wide_sources) : filling_threads * each;
};

template <class Kernel>
cudaFuncAttributes attributes_of(Kernel kernel) {
  cudaFuncAttributes found{};
  check_launch(cudaFuncGetAttributes(&found, kernel), "a kernel");
  return found;
}

/// Whether the large form suits the function. `kernel_in(form)` gives the kernel in each form.
template <class Large, class KernelIn>
bool gains_from_large_form(const KernelIn& kernel_in) {
  using form = typename Large::form;
  const auto used_bytes = [&](auto counting) {
    return attributes_of(kernel_in(counting)).sharedSizeBytes;
  };
  using counting = kernel_form<form_kind::counting>;
  if constexpr (Large::stages && Large::wide_sources == 0) {
    return true;
  } else if constexpr (Large::stages) {
    return 4 * (used_bytes(counting()) + Large::wide_targets) >=
           3 * (Large::wide_sources + Large::wide_targets);
  } else {
    const cudaFuncAttributes several = attributes_of(kernel_in(form()));
    if (several.localSizeBytes > 0) return false;
    if constexpr (Large::saves_instructions) {
      if constexpr (Large::needs_most) {
        if (4 * (Large::uncounted + used_bytes(counting())) < 3 * Large::source_bytes) return false;
      }
      return several.numRegs <= 2 * ample_registers;
    } else {
      return several.numRegs <= ample_registers &&
             Large::uncounted + used_bytes(counting()) <= few_used_bytes;
    }
  }
}

/// How to run a large launch.
template <class Kernel>
struct kernel_choice {
  Kernel large;  ///< Null if the plain form is better.
  unsigned plain_threads;
};

template <class Large, class KernelIn>
auto choose_for_large_launch(const KernelIn& kernel_in) {
  static const auto chosen = [&] {
    const auto plain = kernel_in(plain_form());
    // With many registers, few threads fit. In small blocks, some of them load while others store.
    const bool is_heavy = attributes_of(plain).numRegs > ample_registers;
    kernel_choice<std::remove_const_t<decltype(plain)>> choice{
        nullptr, is_heavy ? 2 * warp_lanes : struct_threads};
    if constexpr (Large::may_gain) {
      if (gains_from_large_form<Large>(kernel_in)) choice.large = kernel_in(typename Large::form());
    }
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

/// Whether record `i` has the alignment that the form needs of its first.
template <class Form, class Operand>
bool can_start_at(const Operand& all, std::size_t i) {
  const auto is_aligned = [](const std::byte* address, std::size_t alignment) {
    return reinterpret_cast<std::uintptr_t>(address) % alignment == 0;
  };
  constexpr bool stages = Form::kind == form_kind::staged && is_wide<Operand>;
  if constexpr (stages || (Form::run > 1 && has_whole_groups<Operand>)) {
    bool aligned = true;
    Operand::map::for_each_group(all.bases, [&](const std::byte* start, std::size_t row_size) {
      if (stages && row_size <= most_direct_row_bytes) return;
      aligned &= is_aligned(start + (all.first + i) * row_size,
                            stages ? chunk_bytes : std::gcd(row_size * Form::run, chunk_bytes));
    });
    return aligned;
  } else if constexpr (Form::run > 1) {
    bool aligned = Operand::map::width == 1 || (all.first + i) % Form::run == 0;
    visit_pieces<1>(all.place(i), 0, [&](const auto& piece) {
      aligned &= is_aligned(piece.address, piece.size * Form::run);
    });
    return aligned;
  } else {
    return true;
  }
}

/// Covers all records with calls of `start(kernel, blocks, threads, range)`. The plain form takes
/// those before and after the large form's.
template <class Large, class KernelIn, class Start, class... Operands>
void launch_on_records(const KernelIn& kernel_in, const Start& start, std::size_t count,
                       const Operands&... operands) {
  using form = typename Large::form;
  const auto launch = [&](auto kernel, index_range range, unsigned threads, unsigned per_thread) {
    const auto blocks = divide_up<std::size_t>(range.last - range.first, threads * per_thread);
    if (blocks > 0) start(kernel, blocks, threads, range);
  };
  const auto plain = kernel_in(plain_form());
  if (count < Large::least_count) return launch(plain, {0, count}, struct_threads, 1);

  const auto choice = choose_for_large_launch<Large>(kernel_in);
  // Alignments repeat after at most this many records.
  constexpr std::size_t period = chunk_bytes;
  std::size_t first = 0;
  while (first < period && !(can_start_at<form>(operands, first) && ...)) ++first;
  if (choice.large == nullptr || first == period)
    return launch(plain, {0, count}, choice.plain_threads, 1);
  const std::size_t unit = form::count > 1 ? form::count * form::threads : 1;
  const std::size_t last = count - (count - first) % unit;
  launch(plain, {0, first}, struct_threads, 1);
  launch(choice.large, {first, last}, form::threads, form::count);
  launch(plain, {last, count}, struct_threads, 1);
}

// These give a kernel in each form. A lambda would also be compiled for the device, where nvcc 13.0
// fails at the address of a kernel if a parameter has its own copy constructor, as Eigen's types
// do.

template <class Function, class... Operands>
struct update_kernels {
  template <class Form>
  auto operator()(Form /*form*/) const {
    return &update_kernel<Form, Function, Operands...>;
  }
};

template <class Function, class Targets, class Sources>
struct transform_kernels {
  template <class Form>
  auto operator()(Form /*form*/) const {
    return &transform_kernel<Form, Function, Targets, Sources>;
  }
};

template <class Value, class Reduce, class Function, class... Operands>
struct reduce_kernels {
  template <class Form>
  auto operator()(Form /*form*/) const {
    return &reduce_kernel<Form, Value, Reduce, Function, Operands...>;
  }
};

template <class Function, class... Operands>
void launch_update(cuda_stream stream, std::size_t count, const Function& function,
                   const Operands&... operands) {
  const update_kernels<Function, Operands...> kernel_in;
  const auto start = [&](auto kernel, std::size_t blocks, unsigned threads, index_range range) {
    launch_blocks(kernel, blocks, threads, stream, "update", range, range.first, function,
                  pack_operands(operands...));
  };
  using large = large_launch<operand_pack<>, operand_pack<Operands...>>;
  launch_on_records<large>(kernel_in, start, count, operands...);
}

template <class Function, class... Targets, class... Sources>
void launch_transform(cuda_stream stream, const char* name, std::size_t count,
                      const Function& function, const operand_pack<Targets...>& to,
                      const Sources&... sources) {
  static_assert(!(std::is_const_v<typename Targets::element> || ...),
                "interlane: the destination is read-only");
  const transform_kernels<Function, operand_pack<Targets...>, operand_pack<Sources...>> kernel_in;
  const auto start = [&](auto kernel, std::size_t blocks, unsigned threads, index_range range) {
    launch_blocks(kernel, blocks, threads, stream, name, range, function, to,
                  pack_operands(sources...));
  };
  using large = large_launch<operand_pack<Targets...>, operand_pack<Sources...>>;
  to.apply([&](const Targets&... targets) {
    launch_on_records<large>(kernel_in, start, count, targets..., sources...);
  });
}

template <class Value, class Reduce, class Function, class... Operands>
void reduce_on_gpu(cuda_stream stream, std::size_t count, Value& total, const Reduce& reduce,
                   const Function& function, const Operands&... operands) {
  constexpr const char* name = "transform_reduce";
  require(!is_captured(stream, name),
          "transform_reduce waits for its result, so a CUDA graph cannot capture it");
  const reduce_kernels<Value, Reduce, Function, Operands...> kernel_in;
  using large = large_launch<operand_pack<>, operand_pack<Operands...>, false>;
  auto kernel = kernel_in(plain_form());
  unsigned block_threads = struct_threads;
  if (count >= large::least_count && (can_start_at<typename large::form>(operands, 0) && ...)) {
    if (const auto chosen = choose_for_large_launch<large>(kernel_in).large) {
      kernel = chosen;
      block_threads = large::form::threads;
    }
  }
  // The order of the sums follows from this number and the count, whatever the GPU and the layout.
  const auto threads = static_cast<unsigned>(count < filling_threads ? count : filling_threads);
  const unsigned warps = divide_up(threads, warp_lanes);
  const auto memory = borrow_memory(warps * sizeof(Value), device::cuda, stream);
  auto* totals = reinterpret_cast<Value*>(memory.get());
  launch_blocks(kernel, divide_up(threads, block_threads), block_threads, stream, name, count,
                totals, reduce, function, pack_operands(operands...));
  launch_blocks(join_totals_kernel<Value, Reduce>, 1, joining_threads, stream, name, warps, totals,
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
