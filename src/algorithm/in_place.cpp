#include "interlane/algorithm/in_place.hpp"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "algorithm/block_conversion.hpp"
#include "base/fail.hpp"
#include "device/cuda.hpp"
#include "device/sharing.hpp"
#include "interlane/algorithm/typed_in_place.hpp"
#include "interlane/base/interruption.hpp"
#include "interlane/base/trace.hpp"
#include "interlane/device/scratch.hpp"

namespace interlane {
namespace detail {
namespace {

// A block of this size is converted from a copy, which takes less time than planning its pages.
constexpr std::size_t most_copied_bytes = std::size_t{4} << 20;

dynamic_view view_of_first(const shared_geometry& shape, std::byte* block, std::size_t capacity,
                           std::size_t count) {
  std::vector<std::byte*> bases;
  for (const std::size_t offset : shape->block_offsets(capacity)) bases.push_back(block + offset);
  bases.pop_back();  // The block's end.
  return view_access::make(shape, std::move(bases), count);
}

/// The records start their block, which is laid out for `from_capacity` and then for `to_capacity`.
void convert_block(const dynamic_view& all, std::size_t from_capacity, const shared_geometry& to,
                   std::size_t to_capacity, const convert_options& options) {
  const trace_range traced("convert_in_place");
  const shared_geometry& from = view_access::shape(all);
  if (all.empty() || (*from == *to && from_capacity == to_capacity)) return;
  std::byte* block = view_access::records_of(all).bases[0];
  if (all.device() == device::cpu && from->block_bytes(from_capacity) <= most_copied_bytes) {
    const std::size_t size = from->block_bytes(from_capacity);
    const std::shared_ptr<std::byte> copy = borrow_memory(size, device::cpu, nullptr);
    std::memcpy(copy.get(), block, size);
    const interruption_scope must_finish(nullptr);
    return convert(view_of_first(from, copy.get(), from_capacity, all.size()),
                   view_of_first(to, block, to_capacity, all.size()), options);
  }
  const routing routes = find_routes(from, to);
  const std::size_t bytes = all.size() * routes.record_bytes;
  const view_place place =
      all.device() == device::cuda ? locate_records(all, "block") : view_place();
  const gpu_scope scope(place.gpu, all.device() == device::cuda ? options.stream : nullptr);
  const auto worker = all.device() == device::cuda ? make_cuda_worker(routes, options)
                                                   : make_cpu_worker(routes, bytes, options);
  block_conversion({*from, from->block_offsets(from_capacity)},
                   {*to, to->block_offsets(to_capacity)}, all.size(), *worker,
                   scratch_allowance(bytes))
      .run(block, all.device(), options.stream);
  if (place.is_shared) finish_with_shared_memory(options.stream);
}

/// Whether records can be converted in an allocation. Throws if they neither can nor may move.
bool fits_allocation(const dynamic_view& all, const geometry& to, std::size_t bytes,
                     const char* advice) {
  const std::size_t needed = to.block_bytes(all.size());
  if (needed <= bytes && !all.empty()) return true;
  if (view_access::shape(all)->block_bytes(all.size()) <= least_scratch_bytes) return false;
  fail("{} records in {} take {} bytes, but their container has only {}; {}", all.size(),
       to.rule->text(), needed, bytes, advice);
}

/// After a conversion in place they hold what the old layout had there. `starts` are the groups'
/// offsets in the block.
void clear_last_lanes(std::byte* block, const geometry& shape, std::span<const std::size_t> starts,
                      std::size_t count, device where, cuda_stream stream) {
  const std::size_t used = count % shape.width;
  if (used == 0) return;
  const gpu_scope scope(where == device::cuda ? gpu_of_memory(block) : any_gpu);
  for (const auto& [offset, size, place] : shape.runs) {
    std::byte* tile =
        block + starts[place.group] + count / shape.width * shape.groups[place.group].tile_stride;
    std::byte* unused = tile + place.offset + used * size;
    if (where == device::cuda) {
      clear_on_gpu(unused, (shape.width - used) * size, stream);
    } else {
      std::memset(unused, 0, (shape.width - used) * size);
    }
  }
}

}  // namespace

std::optional<std::size_t> convert_allocation(const dynamic_view& records, std::size_t capacity,
                                              std::size_t bytes, const layout& to,
                                              const convert_options& options) {
  const shared_geometry shape = arrange(records.schema(), to);
  if (!fits_allocation(records, *shape, bytes, "reserve more while it is filled, or use convert"))
    return std::nullopt;
  std::size_t fitting = records.size();
  for (std::size_t step = std::bit_floor(capacity); step > 0; step /= 2) {
    if (fitting + step <= capacity && shape->block_bytes(fitting + step) <= bytes) fitting += step;
  }
  convert_block(records, capacity, shape, fitting, options);
  return fitting;
}

struct dynamic_vector_access {
  static void convert_in_place(dynamic_vector& all, const layout& to,
                               const convert_options& options) {
    const shared_geometry shape = arrange(all.schema(), to);
    if (!fits_allocation(all, *shape, all.allocated_bytes_, "convert them into a new one")) {
      const gpu_scope scope(gpu_of_records(all));
      dynamic_vector moved(all.schema(), to, all.size(), all.device());
      convert(all, moved, options);
      if (all.device() == device::cuda) synchronize(options.stream);
      all = std::move(moved);
      return;
    }
    const dynamic_view converted =
        view_access::make_block(shape, all.data(), all.size(), all.device());
    const std::size_t bytes = shape->block_bytes(all.size());
    convert_block(all, all.size(), shape, all.size(), options);
    all.view_ = converted;
    all.size_bytes_ = bytes;
  }
};

struct buffer_access {
  static dynamic_view convert_in_place(buffer& memory, const dynamic_view& all,
                                       const arrangement& to, const convert_options& options) {
    const shared_geometry& shape = view_access::shape(to);
    const device where = memory.device();
    if (!fits_allocation(all, *shape, memory.capacity_, "convert them into a new one")) {
      const gpu_scope scope(gpu_of_records(all));
      buffer moved(to, all.size(), where, options.stream);
      const dynamic_view converted = to.view(moved.data(), all.size(), where);
      convert(all, converted, options);
      if (where == device::cuda) memory.set_last_use(stream_point(options.stream));
      memory = std::move(moved);
      return converted;
    }
    // Nothing may run out of memory once the records have changed.
    const dynamic_view converted = to.view(memory.data(), all.size(), where);
    const std::vector<std::size_t> starts = shape->block_offsets(all.size());
    convert_block(all, all.size(), shape, all.size(), options);
    memory.size_ = starts.back();
    clear_last_lanes(memory.data(), *shape, starts, all.size(), where, options.stream);
    return converted;
  }
};

}  // namespace detail

dynamic_view convert_in_place(const schema& record, const layout& from, const layout& to,
                              std::span<std::byte> block, std::size_t count, device where,
                              const convert_options& options) {
  for (const layout* rule : {&from, &to}) {
    const std::size_t needed = rule->size_bytes(record, count);
    if (block.size() < needed) {
      detail::fail(
          "{} records in {} take {} bytes, but the block has {}; it must hold either layout", count,
          rule->text(), needed, block.size());
    }
  }
  const dynamic_view converted(record, to, block, count, where);
  detail::convert_block(dynamic_view(record, from, block, count, where), count,
                        detail::view_access::shape(converted), count, options);
  return converted;
}

void convert_in_place(dynamic_vector& records, const layout& to, const convert_options& options) {
  detail::dynamic_vector_access::convert_in_place(records, to, options);
}

dynamic_view convert_in_place(buffer& memory, const arrangement& from, const arrangement& to,
                              std::size_t count, const convert_options& options) {
  if (from.schema() != to.schema())
    detail::fail("the two schemas differ, and only the layout can change in place; use convert");
  if (from.size_bytes(count) > memory.size()) {
    detail::fail("{} records in {} take {} bytes, but the buffer has {}", count,
                 from.layout().text(), from.size_bytes(count), memory.size());
  }
  const dynamic_view all = from.view(memory.data(), count, memory.device());
  return detail::buffer_access::convert_in_place(memory, all, to, options);
}

}  // namespace interlane
