#include "interlane/container/device_vector.hpp"

#include "device/cuda.hpp"

namespace interlane::detail {

std::shared_ptr<std::byte> upload_record(const void* value, std::size_t size, std::size_t alignment,
                                         cuda_stream stream) {
  // A copy of its own is in ordinary memory, which CUDA has read when the call returns.
  const auto* bytes = static_cast<const std::byte*>(value);
  const std::vector<std::byte> kept(bytes, bytes + size);
  std::shared_ptr<std::byte> one = allocate_on_stream(size, alignment, stream);
  upload_bytes(one.get(), kept.data(), size, stream);
  return one;
}

void fill_on_device(const dynamic_view& records, std::byte* value, cuda_stream stream) {
  const schema& record = records.schema();
  std::vector<strided> repeated;
  repeated.reserve(record.fields().size());
  for (const field& member : record.fields()) repeated.emplace_back(value + *member.offset, 0);
  convert(dynamic_view(record, repeated, records.size(), device::cuda), records,
          {.stream = stream});
}

}  // namespace interlane::detail
