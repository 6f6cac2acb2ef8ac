// Checks a csr_view, and hands it to the packer of its device.

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "device/cuda.hpp"
#include "device/vector_streams.hpp"
#include "interlane/convert/convert.hpp"
#include "ragged/packers.hpp"
#include "view/storage.hpp"

namespace interlane::detail {
namespace {

/// The start of a view that is a plain array of one leaf.
const std::byte* plain_start(const dynamic_view& array, const char* role, const std::string& list) {
  const geometry& shape = *view_access::shape(array);
  const auto leaves = array.schema().leaves();
  if (leaves.size() != 1 ||
      (array.size() > 1 && static_cast<std::size_t>(shape.groups[0].tile_stride) !=
                               shape.width * leaves[0].type.size)) {
    fail("the {} of list {} must be one leaf with no gaps between, and are {}", role, quote(list),
         quote(array.schema().text()));
  }
  return array.empty() ? nullptr : static_cast<const std::byte*>(array.address(0, 0));
}

csr_arrays arrays_of(const csr_list& list, std::size_t count, device where) {
  const std::byte* offsets = plain_start(list.offsets, "offsets", list.name);
  const std::byte* values = plain_start(list.values, "values", list.name);
  const leaf_type offset = list.offsets.schema().leaves()[0].type;
  if (offset.kind != scalar::i32 && offset.kind != scalar::u32 && offset.kind != scalar::i64 &&
      offset.kind != scalar::u64) {
    fail("the offsets of list {} are {}, and must be integers of 4 or 8 bytes", quote(list.name),
         to_string(offset));
  }
  if (list.offsets.size() != count + 1) {
    fail("list {} has {} offsets, but {} records need {}", quote(list.name), list.offsets.size(),
         count, count + 1);
  }
  if (list.offsets.device() != where || list.values.device() != where) {
    fail("the arrays to pack must be all on the host or all on the GPU, and list {} differs",
         quote(list.name));
  }
  if (where == device::cuda && reinterpret_cast<std::uintptr_t>(offsets) % offset.size != 0) {
    fail("the offsets of list {} must be aligned to {} bytes on the GPU", quote(list.name),
         offset.size);
  }
  return {offsets, values, list.values.size(),
          static_cast<std::uint32_t>(list.values.schema().leaves()[0].type.size), offset.kind};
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

/// Returns the fixed fields laid out as in a lane. Records in any other layout are first converted
/// into `spare`.
field_array lane_fields(const dynamic_view& records, const schema& in_lane,
                        std::optional<dynamic_vector>& spare, const pack_options& options) {
  if (records.empty()) return {};
  const geometry& shape = *view_access::shape(records);
  const auto* first = static_cast<const std::byte*>(records.address(0, 0));
  bool as_in_lane = shape.width == 1 && shape.groups.size() == 1 &&
                    shape.groups[0].leaf_bytes == in_lane.size() && shape.groups[0].tile_stride > 0;
  for (std::size_t i = 0; as_in_lane && i < in_lane.leaves().size(); ++i)
    as_in_lane = records.address(i, 0) == first + in_lane.leaves()[i].offset;
  if (as_in_lane) return {first, static_cast<std::size_t>(shape.groups[0].tile_stride)};
  spare.emplace(in_lane, "aos", records.size(), records.device());
  convert(records, *spare, {.threads = options.threads, .stream = options.stream});
  return {spare->data(), in_lane.size()};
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
  const std::size_t count = leader.size() - (source.records || leader.empty() ? 0 : 1);
  const device where = leader.device();
  const gpu_scope scope(where == device::cuda ? admit_to_gpu(source, options.stream) : any_gpu);
  if (where == device::cuda) require_cuda();

  std::vector<csr_arrays> arrays;
  std::vector<list_info> lists;
  for (const csr_list& list : source.lists) {
    arrays.push_back(arrays_of(list, count, where));
    lists.push_back({list.name, list.values.schema().leaves()[0].type});
  }
  packed.describe(source.records ? std::optional(source.records->schema()) : std::nullopt,
                  std::move(lists), count, options.lanes, where);
  std::optional<dynamic_vector> spare;
  const field_array fields = source.records
                                 ? lane_fields(*source.records, *packed.in_lane, spare, options)
                                 : field_array{};
  if (where == device::cuda) return pack_on_gpu(packed, arrays, fields, options);
  pack_on_cpu(packed, arrays, fields, options);
}

}  // namespace interlane::detail
