// Checks a csr_view, and hands it to the packer of its device.

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "device/cuda.hpp"
#include "device/vector_streams.hpp"
#include "interlane/convert/convert.hpp"
#include "ragged/packers.hpp"
#include "ragged/table.hpp"
#include "view/storage.hpp"

namespace interlane::detail {
namespace {

/// Copies of the arrays that a packer cannot read as they are.
class spare_arrays {
 public:
  explicit spare_arrays(const pack_options& options)
      : options_{.threads = options.threads, .stream = options.stream, .keeps_destination = false} {
  }

  /// Offsets or values as a C array in this machine's byte order.
  const std::byte* items(const dynamic_view& array) {
    if (array.empty()) return nullptr;
    const schema& record = array.schema();
    const bool is_all_item =
        record.fields().size() > 1 || record.fields()[0].size() == record.size();
    if (const std::byte* start = array_start(array); start && is_all_item && record.is_native())
      return start;
    return copies_.emplace_back(copy_of_items(array, array.device(), options_)).data();
  }

  /// The fields of fixed size, laid out as in a lane.
  field_array fields(const dynamic_view& records, const schema& in_lane) {
    if (records.empty()) return {};
    if (records.changes_values()) return copy_in_lane(records, in_lane);
    const geometry& shape = *view_access::shape(records);
    bool as_in_lane = shape.width == 1 && shape.groups.size() == 1 &&
                      shape.groups[0].tile_stride > 0 && shape.record.is_native() &&
                      in_lane.value_bytes() == in_lane.size();
    for (std::size_t i = 0; as_in_lane && i < in_lane.fields().size(); ++i) {
      const field& given = shape.record.fields()[i];
      const std::size_t place = shape.groups[0].begin + *in_lane.fields()[i].offset;
      shape.for_each_run(*given.offset, given.size(), [&](const leaf_run& run) {
        as_in_lane &= run.place.offset == place + run.offset - *given.offset;
      });
    }
    if (as_in_lane) {
      return {view_access::records_of(records).first_byte(0),
              static_cast<std::size_t>(shape.groups[0].tile_stride)};
    }
    return copy_in_lane(records, in_lane);
  }

 private:
  field_array copy_in_lane(const dynamic_view& records, const schema& in_lane) {
    dynamic_vector& copy = copies_.emplace_back(in_lane, "aos", records.size(), records.device());
    convert(records, copy, options_);
    return {copy.data(), in_lane.size()};
  }

  convert_options options_;
  std::vector<dynamic_vector> copies_;
};

csr_arrays arrays_of(const csr_list& list, const list_info& info, std::size_t count, device where,
                     spare_arrays& spare) {
  const scalar kind = offset_type(list, count);
  if (list.offsets.device() != where || list.values.device() != where) {
    fail("the arrays to pack must be all on the host or all on the GPU, and list {} differs",
         quote(list.name));
  }
  const std::byte* offsets = spare.items(list.offsets);
  const std::size_t size = traits_of(kind).size;
  if (where == device::cuda && reinterpret_cast<std::uintptr_t>(offsets) % size != 0)
    fail("the offsets of list {} must be aligned to {} bytes on the GPU", quote(list.name), size);
  return {offsets, spare.items(list.values), list.values.size(),
          static_cast<std::uint32_t>(info.type.size), kind};
}

/// Returns the GPU to pack on, after the work on the streams of the arrays' vectors.
int admit_to_gpu(const csr_view& source, cuda_stream stream) {
  int found = any_gpu;
  const auto add = [&](const dynamic_view& array) {
    if (array.device() == device::cpu) return;
    const int gpu = locate_records(array, "arrays to pack").gpu;
    if (found != any_gpu && gpu != any_gpu && gpu != found)
      fail("the arrays to pack must be on one GPU, and are on GPUs {} and {}", found, gpu);
    if (gpu != any_gpu) found = gpu;
    await_vector_stream(array, stream);
  };
  if (source.records) add(*source.records);
  for (const csr_list& list : source.lists) {
    add(list.offsets);
    add(list.values);
  }
  return found == any_gpu ? gpu_of_stream(stream) : found;
}

}  // namespace

void fail_offsets(const list_info& list, const csr_arrays& arrays, std::size_t index,
                  offset_pair run) {
  fail(
      "record {} of list {} runs from offset {} to {}, but offsets never fall and stay within the "
      "{} values",
      index, quote(list.name), run.first, run.end, arrays.value_count);
}

void assign_csr(packed_state& packed, const csr_view& source, const pack_options& options) {
  if (!source.records && source.lists.empty()) fail("there is no field or list to pack");
  const dynamic_view& leader = source.records ? *source.records : source.lists[0].offsets;
  const std::size_t count = source.size();
  const device where = leader.device();
  const gpu_scope scope(where == device::cuda ? admit_to_gpu(source, options.stream) : any_gpu);
  if (where == device::cuda) require_cuda();

  spare_arrays spare(options);
  std::vector<csr_arrays> arrays;
  std::vector<list_info> lists;
  for (const csr_list& list : source.lists) {
    lists.push_back(list_info::of(list.name, list.values.schema().native()));
    arrays.push_back(arrays_of(list, lists.back(), count, where, spare));
  }
  packed.describe(source.records ? std::optional(source.records->schema().native()) : std::nullopt,
                  std::move(lists), count, options.lanes, where);
  const field_array fields =
      source.records ? spare.fields(*source.records, *packed.in_lane) : field_array{};
  if (where == device::cuda) return pack_on_gpu(packed, arrays, fields, options);
  pack_on_cpu(packed, arrays, fields, options);
}

}  // namespace interlane::detail
